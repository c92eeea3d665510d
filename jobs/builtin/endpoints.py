"""Addresses under a listed endpoint, and nowhere else."""

import re
from base64 import b64encode
from collections.abc import Sequence
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit, urlunsplit

from jobs.builtin.listed import bad
from jobs.conf import config
from jobs.domain.credentials import credentials_in

_USUAL_PORTS = {"http": 80, "https": 443}
_MOST_DECODINGS = 5


class Endpoint:
    def __init__(self, name: str) -> None:
        url = config().endpoints[name]
        try:
            self._url, self._origin = urlsplit(url), _origin(url)
        except ValueError:
            raise bad(
                "endpoint",
                f"the URL of {name} in SCHEDULER_ENDPOINTS is malformed. Percent-encode its password.",
            ) from None
        self._base = self._url.path.rstrip("/")
        self.credentials = credentials_in(url)
        self.authorization = None
        if self._url.username or self._url.password:
            login = b64encode(unquote(f"{self._url.username}:{self._url.password or ''}").encode()).decode()
            self.authorization = f"Basic {login}"
            self.credentials.insert(0, login)

    def address(self, path: str, query: Sequence[str]) -> str:
        """The URL for a job's `path` and `query`, without the endpoint's login. Raises Invalid."""
        path, _, inline = path.partition("?")
        if re.match(r"//|\w+://", path) or _may_climb(path):
            raise bad("path", "give a path under the endpoint, without a host, `..` or a backslash.")
        if not all(entry.partition("=")[0] and "=" in entry for entry in query):
            raise bad("query", "each must look like name=value.")
        pairs = [tuple(entry.split("=", 1)) for entry in query]
        given = "&".join(filter(None, (_quoted(inline), urlencode(pairs, quote_via=quote))))  # type: ignore[arg-type]
        if fixed := _names(self._url.query) & _names(given):
            raise bad("query", f"the endpoint sets {min(fixed)} itself.")
        return urlunsplit(
            (
                self._url.scheme,
                self._url.netloc.rpartition("@")[2],
                f"{self._base}/{_quoted(path.removeprefix('/'))}" if path else self._url.path,
                "&".join(filter(None, (self._url.query, given))),
                "",
            )
        )

    def holds(self, url: str) -> bool:
        path = urlsplit(url).path
        return (
            _origin(url) == self._origin
            and f"{path}/".startswith(f"{_quoted(self._base)}/")
            and not _may_climb(path)
        )


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or _USUAL_PORTS.get(parts.scheme)


def _names(query: str) -> set[str]:
    return {name for name, _ in parse_qsl(query, keep_blank_values=True)}


def _quoted(text: str) -> str:
    """Escapes that are there already stay as they are."""
    return quote(re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", text), safe="%/:@!$&'()*+,;=?")


def _may_climb(path: str) -> bool:
    """Whether any server could read a step upwards in it. Some decode twice, or drop `;x` and blanks."""
    for _ in range(_MOST_DECODINGS):
        if re.search(r"[\\\x00-\x1f]|(^|/) *\.\.[. ]*([/;?#]|$)", path):
            return True
        if path == (path := unquote(path)):
            return False
    return True
