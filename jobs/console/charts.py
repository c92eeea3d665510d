"""Geometry for the bar charts that templates/console/parts/chart.html draws as SVG."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Bar(NamedTuple):
    value: float
    title: str  # Shown on hover, and read out for a bar that is a link.
    bad: float = 0  # How much of `value` is drawn as failure.
    url: str = ""
    tick: str = ""  # A label on the axis, under this bar.


def bar_chart(
    bars: Sequence[Bar], label: str, unit: Callable[[float], str] = "{:,.0f}".format, least_bars: int = 1
) -> dict[str, Any]:
    """Sizes are percentages, as text, so that the chart fills any width and no locale changes them."""
    top = max((bar.value for bar in bars), default=0) or 1
    step = 100 / max(len(bars), least_bars)

    def column(value: float) -> dict[str, str]:
        height = max(100 * value / top, 3) if value else 0
        return {"y": f"{100 - height:.2f}%", "height": f"{height:.2f}%"}

    return {
        "label": label,
        "top": unit(top),
        "width": f"{step * 0.8:.3f}%",
        "bars": [
            {
                "bar": bar,
                "x": f"{step * (place + 0.1):.3f}%",
                "all": column(bar.value),
                "bad": column(bar.bad),
            }
            for place, bar in enumerate(bars)
        ],
    }
