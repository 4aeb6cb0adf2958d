"""The `Renderer`, which lays text out for a given width, theme and time. Every drawing function is handed one."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import accumulate, zip_longest

from rich.style import Style
from rich.text import Text

from memd.text.words import fold
from memd_tui.draw.palette import BOLD, Palette
from memd_tui.draw.text import clean_text, hard_wrap, one_line

_GAP = "  "
_SIDE_BY_SIDE_MIN_WIDTH = 100
_SIDE_BY_SIDE_GAP = 4
_MINUTE = 60  # In seconds.
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR
_WEEK = 7 * _DAY
_DAY_NAMES = {0: "Today", 1: "Yesterday"}  # By how many days ago.


@dataclass(frozen=True)
class Renderer:
    """Makes styled lines that are at most *width* columns wide. Ages are counted from *now*."""

    width: int
    palette: Palette
    now: datetime

    def narrow(self, columns: int) -> "Renderer":
        """Return a renderer for lines that are so many *columns* shorter, as for text that will be indented."""
        return replace(self, width=self.width - columns)

    def wrap(self, text: str, style: Style | str = "", *, prefix: str = "") -> list[Text]:
        """Break *text* into lines. The first starts with *prefix*, and the others are indented as far."""
        pieces = []
        for line in clean_text(text).split("\n"):
            pieces += hard_wrap(line, self.width - len(prefix))
        first, *rest = pieces
        indent = " " * len(prefix)
        return [Text(prefix + first, style), *(Text(indent + piece, style) for piece in rest)]

    def wrap_styled(self, text: Text, max_lines: int) -> list[Text]:
        """Break a styled line into *max_lines* at most. If there is more, the last ends in an ellipsis."""
        lines: list[Text] = []
        rest = text[: (max_lines + 1) * self.width]
        while len(lines) < max_lines - 1:
            end = len(hard_wrap(rest.plain, self.width)[0])
            if end >= len(rest):
                break
            lines.append(rest[:end])
            rest = rest[end + 1 if rest.plain[end] == " " else end :]
        return [*lines, self.fit_line(rest)]

    def fit_line(self, left: Text, right: Text | str = "") -> Text:
        """Return one line with *right* at its end, and as much of *left* as fits. A plain string is drawn dim."""
        if isinstance(right, str):
            right = Text(right, self.palette.dim)
        line = Text.assemble(left)  # A copy, whose style does not spread to the padding.
        if not right:
            line.truncate(max(1, self.width), overflow="ellipsis")
            return line
        line.truncate(max(1, self.width - right.cell_len - len(_GAP)), overflow="ellipsis", pad=True)
        return Text.assemble(line, _GAP, right)

    def join(self, *parts: Text | str | None) -> Text:
        """Join the parts that are not empty, with dots between them. A plain string is drawn dim."""
        pieces: list[Text | tuple[str, Style]] = []
        for part in filter(None, parts):
            if pieces:
                pieces.append((" · ", self.palette.faint))
            pieces.append(Text(one_line(part), self.palette.dim) if isinstance(part, str) else part)
        return Text.assemble(*pieces)

    def rule(self, title: str, note: str = "") -> Text:
        """Return a heading, followed by a dim *note* and a line out to the right edge."""
        line = Text.assemble((title, self.palette.accent + BOLD))
        if note:
            line.append(f" {note}", self.palette.dim)
        line.append(" ")
        return line.append("─" * max(0, self.width - line.cell_len), self.palette.faint)

    def side_by_side(
        self, draw_left: Callable[["Renderer"], list[Text]], draw_right: Callable[["Renderer"], list[Text]]
    ) -> list[Text]:
        """Draw two things beside each other if there is room, and otherwise the first above the second."""
        if self.width < _SIDE_BY_SIDE_MIN_WIDTH:
            return [*draw_left(self), Text(), *draw_right(self)]
        half = replace(self, width=(self.width - _SIDE_BY_SIDE_GAP) // 2)
        right_start = self.width - half.width
        pairs = zip_longest(draw_left(half), draw_right(half), fillvalue=Text())
        return [Text.assemble(left, " " * (right_start - left.cell_len), right) for left, right in pairs]

    def highlight(self, lines: Sequence[Text], pattern: re.Pattern[str] | None) -> list[Text]:
        """Return the lines with each match of *pattern* highlighted, also a match that goes on in the next line.

        The lines that are passed in are not changed, since they may be cached.
        """
        result = list(lines)
        if not pattern:
            return result
        line_starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
        for match in pattern.finditer(fold("\n".join(line.plain for line in lines))):
            first_line = bisect_right(line_starts, match.start()) - 1
            for number in range(first_line, bisect_left(line_starts, match.end())):
                if result[number] is lines[number]:
                    result[number] = lines[number].copy()
                line = result[number]
                indent = len(line) - len(line.plain.lstrip())
                start = max(indent, match.start() - line_starts[number])
                line.stylize(self.palette.match, start, match.end() - line_starts[number])
        return result

    def agent_name(self, agent: str) -> Text:
        """Return an agent's name in that agent's colour."""
        return Text(one_line(agent), self.palette.agent_style(agent))

    def format_age(self, iso_time: str) -> str:
        """Return "now", "5m ago", "3h ago" or "2d ago" for a time in the last week, and otherwise its date."""
        moment = datetime.fromisoformat(iso_time).astimezone()
        seconds = (self.now - moment).total_seconds()
        if not -_MINUTE < seconds < _WEEK:  # A time up to a minute in the future counts as now.
            return self._format_date(moment)
        for unit, suffix in ((_DAY, "d"), (_HOUR, "h"), (_MINUTE, "m")):
            if seconds >= unit:
                return f"{seconds // unit:.0f}{suffix} ago"
        return "now"

    def format_time(self, iso_time: str) -> str:
        """Return a time as "6 May 15:30", with its year unless that is the current one."""
        moment = datetime.fromisoformat(iso_time).astimezone()
        return f"{self._format_date(moment)} {moment:%H:%M}"

    def format_day(self, iso_time: str) -> str:
        """Return "Today", "Yesterday" or a time's date."""
        moment = datetime.fromisoformat(iso_time).astimezone()
        days_ago = (self.now.date() - moment.date()).days
        return _DAY_NAMES.get(days_ago) or self._format_date(moment)

    def _format_date(self, moment: datetime) -> str:
        day = f"{moment.day} {moment:%b}"
        return day if moment.year == self.now.year else f"{day} {moment.year}"
