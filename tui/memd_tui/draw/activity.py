"""Draw the Status tab's bar charts of how many messages each agent has had, day by day."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from math import ceil, sqrt
from typing import NamedTuple

from rich.style import Style
from rich.text import Text

from memd.protocol import Activity
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.status import LABEL_WIDTH, draw_labelled

_BLOCKS = "▁▂▃▄▅▆▇█"  # One for each eighth of a line's height.
_HEADROOM_EIGHTHS = 2  # So that the tallest bar does not touch the chart above.
_MIN_DAYS = 14
_MIN_CHART_WIDTH = 10
_TOTAL_WIDTH = 10  # The columns for an agent's total, at the right of its chart.
_AGENTS_SHOWN = 8


class _Axis(NamedTuple):
    """How the days up to today are divided among the bars."""

    bar_count: int
    bar_width: int
    days_per_bar: int


def draw_activity(renderer: Renderer, activity: Sequence[Activity]) -> list[Text]:
    """Return a chart for each of the busiest agents, from *activity* that is sorted by day.

    All share one square-root scale, so that quiet days still show.
    """
    if not activity:
        return [Text("Nothing has been said yet.", renderer.palette.dim)]
    today = renderer.now.date()
    axis = _choose_axis(_days_ago(activity[0], today) + 1, renderer.width)
    counts: defaultdict[str, Counter[int]] = defaultdict(Counter)  # By agent, and by bar counted from the right.
    for entry in activity:
        counts[entry["agent"]][_days_ago(entry, today) // axis.days_per_bar] += entry["messages"]
    peak = max(max(by_bar.values()) for by_bar in counts.values())
    height = _chart_height(len(counts))
    full_eighths = len(_BLOCKS) * height - _HEADROOM_EIGHTHS

    lines = []
    for agent in sorted(counts, key=lambda agent: (-counts[agent].total(), agent))[:_AGENTS_SHOWN]:
        eighths = [ceil(full_eighths * sqrt(counts[agent][bar] / peak)) for bar in reversed(range(axis.bar_count))]
        style = renderer.palette.agent_style(agent)
        for row in reversed(range(height)):
            bars = _draw_bars(renderer, eighths, row=row, bar_width=axis.bar_width, style=style)
            if row:
                lines.append(draw_labelled(renderer, "", bars, label_style=style))
            else:
                baseline = draw_labelled(renderer, agent, bars, label_style=style)
                lines.append(renderer.fit_line(baseline, f"{counts[agent].total():,}"))
    return [*lines, _draw_axis(renderer, axis)]


def _days_ago(entry: Activity, today: date) -> int:
    return max(0, (today - date.fromisoformat(entry["day"])).days)


def _choose_axis(days: int, width: int) -> _Axis:
    days = max(_MIN_DAYS, days)
    room = max(_MIN_CHART_WIDTH, width - LABEL_WIDTH - _TOTAL_WIDTH)
    bar_width = max(1, room // days)
    return _Axis(bar_count=room // bar_width, bar_width=bar_width, days_per_bar=ceil(days / room))


def _chart_height(agent_count: int) -> int:
    """Return the lines for each chart: the more agents, the fewer."""
    if agent_count <= 2:
        return 3
    return 2 if agent_count <= 4 else 1


def _draw_bars(renderer: Renderer, eighths: list[int], *, row: int, bar_width: int, style: Style) -> Text:
    """Return one line of a chart, where *row* 0 is the lowest, for bars that are so many *eighths* of a line high."""
    line = Text()
    for height in eighths:
        filled = min(len(_BLOCKS), height - len(_BLOCKS) * row)
        if filled > 0:
            bar = _BLOCKS[filled - 1] * max(1, bar_width - 1)
            line.append(bar.ljust(bar_width), style)
        else:
            filler = "" if row else "·"
            line.append(filler.ljust(bar_width), renderer.palette.faint)
    return line


def _draw_axis(renderer: Renderer, axis: _Axis) -> Text:
    first_day = renderer.now.date() - timedelta(days=axis.bar_count * axis.days_per_bar - 1)
    start = f"{first_day.day} {first_day:%b %Y}"
    end = "today"
    unit = "messages per day" if axis.days_per_bar == 1 else f"messages per {axis.days_per_bar} days"
    room = max(0, axis.bar_count * axis.bar_width - len(start) - len(end))
    return Text(" " * LABEL_WIDTH + start + unit.center(room) + end, renderer.palette.dim)
