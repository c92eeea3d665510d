"""`python -m benchmarks.chart FILE...` prints the manual's chart, as SVG, from what `--json` saved."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.scenarios.drain import RATE

_PANELS = ("drain", "growth")
_WIDTH, _ROW, _BARS_LEFT, _LONGEST_BAR = 640, 26, 140, 400
_OUR_COLOUR, _PEER_COLOUR = "#3556d4", "#9aa3b2"


def _rows(scenario: dict[str, Any]) -> Iterator[str]:
    rates = {label: figures[RATE]["median"] for label, figures in scenario["figures"].items()}
    yield f'<text x="16" font-weight="bold">{scenario["title"]}</text>'
    for label, rate in rates.items():
        length = round(_LONGEST_BAR * rate / max(rates.values()))
        colour = _OUR_COLOUR if "pools" in scenario["settings"][label] else _PEER_COLOUR
        yield (
            f'<text x="16">{"Scheduler Admin" if label == "ours" else label}</text>'
            f'<rect x="{_BARS_LEFT}" y="-13" width="{length}" height="17" rx="2" fill="{colour}"/>'
            f'<text x="{_BARS_LEFT + length + 8}">{rate:,.0f} {RATE}</text>'
        )
    yield ""


def as_svg(scenarios: dict[str, Any]) -> str:
    rows = [row for name in _PANELS for row in _rows(scenarios[name])]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_ROW * len(rows)}"'
            ' font-family="sans-serif" font-size="13" fill="#1b2130">',
            '<rect width="100%" height="100%" rx="8" fill="#fff"/>',
            *(
                f'<g transform="translate(0 {_ROW * place})">{row}</g>'
                for place, row in enumerate(rows, 1)
                if row
            ),
            "</svg>",
        ]
    )


if __name__ == "__main__":
    saved = [json.loads(Path(path).read_text())["scenarios"] for path in sys.argv[1:]]
    print(as_svg({name: scenario for each in saved for name, scenario in each.items()}))
