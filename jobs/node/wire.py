"""Messages between the node and a worker: marshalled tuples, each after its length."""

import marshal
from typing import Any, NamedTuple

_HEADER = 4
RESULT, PROGRESS, GAVE_UP = range(3)


class Order(NamedTuple):
    """What a worker is to call."""

    is_check: bool
    name: str
    query: str | None
    job_id: int
    run_id: int
    due: float
    attempt: int
    store_id: int
    store_name: str
    member_id: int
    not_before: float  # On the monotonic clock.


def frame(message: tuple[Any, ...]) -> bytes:
    body = marshal.dumps(message)
    return len(body).to_bytes(_HEADER) + body


def unframe(data: bytes) -> tuple[list[Any], bytes]:
    """The whole messages in `data`, and what is left over."""
    messages, position = [], 0
    while (end := position + _HEADER + int.from_bytes(data[position : position + _HEADER])) <= len(data):
        messages.append(marshal.loads(data[position + _HEADER : end]))
        position = end
    return messages, data[position:]
