"""HttpRequest."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, Literal

from jobs import __version__
from jobs.api import Run, RunFailed, Secret, command
from jobs.builtin.endpoints import Endpoint
from jobs.builtin.listed import bad, needs, require_listed
from jobs.domain.credentials import masked

if TYPE_CHECKING:
    import httpx

MOST_REDIRECTS = 5
BODY_KEPT = 500_000
_CONNECT_SECONDS = 10
_HEADER_NAME = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"
# These choose another site or path on the same server, or say where the request ends.
_FIXED_HEADERS = (
    "host",
    "x-forwarded-host",
    "x-original-url",
    "x-rewrite-url",
    "content-length",
    "transfer-encoding",
)


def _read_header(parameter: str, line: str) -> tuple[str, str]:
    match = re.fullmatch(rf"({_HEADER_NAME}):([^\x00-\x08\x0a-\x1f\x7f]*)", line.strip())
    if not match:
        raise bad(parameter, "a header must look like Name: value, on one line.")
    if (name := match[1].lower()) in _FIXED_HEADERS:
        raise bad(parameter, f"a job cannot set {match[1]}.")
    return name, match[2].strip()


def _validate(arguments: dict[str, Any]) -> None:
    require_listed("endpoint", arguments["endpoint"], "endpoints")
    Endpoint(arguments["endpoint"]).address(arguments.get("path", ""), arguments.get("query", ()))
    for line in arguments.get("header", ()):
        _read_header("header", line)
    if name := arguments.get("token_header"):
        _read_header("token_header", f"{name}:")
    if not 0 < arguments.get("wait", 1) < 10**9:
        raise bad("wait", "give a number of seconds above 0.")


@command(
    "HttpRequest", disabled=needs("endpoints", "shop=https://shop.example.com/api,..."), validate=_validate
)
def http_request(
    run: Run,
    endpoint: str,
    path: str = "",
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"] = "GET",
    query: Sequence[str] = (),
    header: Sequence[str] = (),
    body: str = "",
    token: Secret | None = None,
    token_header: str = "",
    wait: float = 300,
) -> int:
    """Request a path under a listed endpoint. Each `query` is name=value, and each `header` Name: value."""
    import httpx  # Large, and an idle node should stay small.

    target = Endpoint(endpoint)
    headers = {"user-agent": f"scheduler-admin/{__version__}", "accept-encoding": "identity"}
    if body:
        headers["content-type"] = "application/json" if _is_json(body) else "text/plain; charset=utf-8"
    if target.authorization:
        headers["authorization"] = target.authorization
    headers |= (_read_header("header", line) for line in header)
    if token:
        line = f"{token_header}: {token}" if token_header else f"Authorization: Bearer {token}"
        headers |= [_read_header("token", line)]

    what = f"{method} /{path.removeprefix('/')} at {endpoint}"
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    try:
        timeout = httpx.Timeout(wait, connect=min(wait, _CONNECT_SECONDS))
        with _unlogged(), httpx.Client(timeout=timeout, headers=encoded) as client:
            request = client.build_request(method, target.address(path, query), content=body.encode())
            with closing(_follow(client, request, target, what)) as response:
                outcome = f"{what} answered {response.status_code} {response.reason_phrase}".strip()
                print(masked(f"{outcome}\n\n{_read_body(response)}".rstrip(), target.credentials))
    except httpx.ReadTimeout:
        raise RunFailed(
            f"{what} was silent for {wait:g} s. Raise the parameter wait if it needs longer."
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise RunFailed(
            f"{what} failed: {type(error).__name__}: {masked(str(error), target.credentials)}"
        ) from None
    if response.status_code >= 400:
        raise RunFailed(masked(f"{outcome}.", target.credentials))
    return response.status_code


def _follow(
    client: "httpx.Client", request: "httpx.Request", target: Endpoint, what: str
) -> "httpx.Response":
    for _ in range(MOST_REDIRECTS + 1):
        response = client.send(request, stream=True)
        if response.next_request is None:
            return response
        response.close()
        request = response.next_request
        if not target.holds(str(request.url)):
            place = masked(str(request.url.copy_with(userinfo=b"", query=None)), target.credentials)
            raise RunFailed(f"{what} was redirected out of the endpoint, to {place}, and did not follow.")
    raise RunFailed(f"{what} was redirected more than {MOST_REDIRECTS} times.")


def _read_body(response: "httpx.Response") -> str:
    """All of it is read, since a server may stop its work when the client leaves."""
    kept, size = bytearray(), 0
    for chunk in response.iter_bytes():
        kept += chunk[: BODY_KEPT - len(kept)]
        size += len(chunk)
    text = kept.decode(response.encoding or "utf-8", errors="replace")
    return text if size == len(kept) else f"{text}\n[… {size - len(kept):,} more bytes …]"


def _is_json(body: str) -> bool:
    try:
        return isinstance(json.loads(body), dict | list)
    except (ValueError, RecursionError):
        return False


@contextmanager
def _unlogged() -> Iterator[None]:
    """httpx logs each whole URL, and a job's log lines are its output."""
    logger = logging.getLogger("httpx")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
