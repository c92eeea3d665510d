"""A run's output on its way to the database: masked, readable and bounded."""

import codecs
import re
from collections.abc import Sequence

from jobs.catalog.secrets import MASK
from jobs.store.output import KEPT_AT_EACH_END, Piece

_PIECE = 16 * 1024


class Capture:
    def __init__(self, secrets: Sequence[bytes]) -> None:
        self._secrets = secrets  # Longest first.
        self._undecided = b""  # May turn out to be the start of a secret.
        self._length = 0
        self._taken = 0
        self._start = bytearray()  # Not yet taken, from within the first KEPT_AT_EACH_END bytes.
        self._end = bytearray()  # Not yet taken, from the latest of the rest.
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def feed(self, data: bytes) -> None:
        if self._secrets:
            data = self._undecided + data
            data = self._masked(data, min(_unfinished(secret, data) for secret in self._secrets))
        self._keep(data)

    def take(self, *, final: bool = False) -> list[Piece]:
        """What has come since the last call."""
        if final and self._undecided:
            self._keep(self._masked(self._undecided, len(self._undecided)))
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

    def _masked(self, data: bytes, decided: int) -> bytes:
        """Mask the secrets that begin before `decided`, and hold back what follows both."""
        parts, done = [], 0
        if present := [secret for secret in self._secrets if secret in data]:
            for match in re.finditer(b"|".join(map(re.escape, present)), data):
                if match.start() >= decided:
                    break
                parts += [data[done : match.start()], MASK.encode()]
                done = match.end()
        self._undecided = data[max(done, decided) :]
        return b"".join([*parts, data[done:decided]])


def _unfinished(secret: bytes, data: bytes) -> int:
    """Where the start of the secret runs into the end of the data; else the data's length."""
    start = data.find(secret[0], max(len(data) - len(secret) + 1, 0))
    while start >= 0 and not secret.startswith(data[start:]):
        start = data.find(secret[0], start + 1)
    return start if start >= 0 else len(data)
