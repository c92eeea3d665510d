"""A run's output on its way to the database: masked, readable and bounded."""

import codecs
from collections.abc import Sequence

from jobs.catalog.secrets import MASK
from jobs.store.output import KEPT_AT_EACH_END, Piece

_PIECE = 16 * 1024


class Capture:
    def __init__(self, secrets: Sequence[bytes]) -> None:
        self._secrets = secrets
        self._undecided = b""  # May turn out to be the start of a secret.
        self._length = 0
        self._taken = 0
        self._start = bytearray()  # Not yet taken, from within the first KEPT_AT_EACH_END bytes.
        self._end = bytearray()  # Not yet taken, from the latest of the rest.
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def feed(self, data: bytes) -> None:
        if self._secrets:
            data = self._masked(self._undecided + data)
        self._keep(data)

    def take(self, *, final: bool = False) -> list[Piece]:
        """What has come since the last call."""
        if final:
            self._keep(self._replaced(self._undecided))
            self._undecided = b""
        del self._end[:-KEPT_AT_EACH_END]
        pieces = self._pieces(self._taken, self._start) + self._pieces(
            self._length - len(self._end), self._end
        )
        if final and (rest := self._decoder.decode(b"", final=True)):
            pieces.append(Piece(self._length, self._length + 1, rest))
        return pieces

    def _keep(self, data: bytes) -> None:
        room = max(KEPT_AT_EACH_END - self._length, 0)
        self._start += data[:room]
        self._end += data[room:]
        self._length += len(data)
        if len(self._end) > 2 * KEPT_AT_EACH_END:
            del self._end[:-KEPT_AT_EACH_END]

    def _pieces(self, position: int, data: bytearray) -> list[Piece]:
        if data and position != self._taken:
            self._decoder.reset()
        pieces = []
        for offset in range(0, len(data), _PIECE):
            part = data[offset : offset + _PIECE]
            self._taken = position + offset + len(part)
            pieces.append(
                Piece(position + offset, self._taken, self._decoder.decode(part).replace("\0", "\u2400"))
            )
        data.clear()
        return pieces

    def _masked(self, data: bytes) -> bytes:
        # Hold back from where a secret may be arriving, and any whole secret that reaches into that part.
        held = next(
            (
                start
                for start in range(max(len(data) - len(self._secrets[0]) + 1, 0), len(data))
                if any(
                    len(data) - start < len(secret) and secret.startswith(data[start:])
                    for secret in self._secrets
                )
            ),
            len(data),
        )
        for secret in self._secrets:
            if (found := data.find(secret, max(held - len(secret) + 1, 0))) in range(held):
                held = found
        self._undecided = data[held:]
        return self._replaced(data[:held])

    def _replaced(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, MASK.encode())
        return data
