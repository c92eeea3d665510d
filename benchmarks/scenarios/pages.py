"""Whether pages, Django admin and the HTTP API are as quick in a large database as in a tenth of it."""

import json
import sys
from base64 import urlsafe_b64encode
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from urllib.parse import quote

from benchmarks.addresses import EXPORTS, PAGES
from benchmarks.bench import Bench, Filler
from benchmarks.busy_site import LARGE_STORE, SITES, SMALL_STORE
from benchmarks.contenders import OURS, Contender
from benchmarks.scenario import Case, Comparison, Figures, Scenario
from benchmarks.trial import Trial

_QUERIES = "queries a page, at most"
_SLOWEST = "ms for the slowest page"
_SMALL, _LARGE = SITES


def request_pages(trial: Trial, pages: Sequence[str], exports: Sequence[str]) -> Any:
    oldest = trial.value("SELECT min(scsactlstart) FROM schstatus WHERE scsstore = 0")
    blanks = {
        "large": LARGE_STORE,
        "small": SMALL_STORE,
        "broadcast": trial.value("SELECT max(jobrefnum) FROM schbrdcst"),
        "deep_run": trial.value("SELECT min(scsinstrefnum) + 1000 FROM schstatus"),
        "deep_time": quote((oldest + timedelta(hours=1)).isoformat()),
        "deep_id": _cursor(200, 200),
        "deep_start": _cursor(str(oldest + timedelta(hours=1)), 0),
        "deep_title": _cursor("report 98", 0),
        "yesterday": datetime.now(UTC).date() - timedelta(days=1),
    }
    wanted = {
        "pages": [each.format(**blanks) for each in pages],
        "exports": [each.format(**blanks) for each in exports],
    }
    return json.loads(trial.run([sys.executable, "-m", "benchmarks.programs.pages"], wanted))


def _cursor(sort_key: object, row_id: int) -> str:
    """Where following Next for a long time would lead."""
    return quote(urlsafe_b64encode(json.dumps([False, sort_key, row_id]).encode()))


def _measure(bench: Bench, contender: Contender, fill: Filler) -> Figures:
    with bench.trial(contender, fill) as trial:
        found = request_pages(trial, PAGES, EXPORTS)
    return {
        **{f"ms for {address}": ms for address, (ms, _) in zip(PAGES, found["pages"], strict=True)},
        **{f"MiB for {address}": peak for address, peak in zip(EXPORTS, found["exports"], strict=True)},
        _QUERIES: max(count for _, count in found["pages"]),
        _SLOWEST: max(ms for ms, _ in found["pages"]),
    }


SCENARIO = Scenario(
    "pages",
    "Pages at 100,000 jobs and 5 million runs, against a tenth of that",
    [Case(label, OURS, partial(_measure, fill=fill)) for label, fill in SITES.items()],
    [
        *(Comparison(_LARGE, f"ms for {address}", _SMALL, ("at most", 1.5)) for address in PAGES),
        *(Comparison(_LARGE, f"MiB for {address}", _SMALL, ("at most", 1.5)) for address in EXPORTS),
        Comparison(_LARGE, _QUERIES, _SMALL, ("at most", 1)),
        Comparison(_LARGE, _SLOWEST, target=("at most", 100)),
    ],
)
