"""What everything is drawn with: a width, a clock and the theme's colours."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from itertools import accumulate, zip_longest
from zlib import crc32

from rich.cells import cell_len, chop_cells
from rich.style import Style
from rich.text import Text
from textual.color import Color

from memd.display.text import strip_controls
from memd.protocol import Hit, Memory, Message, Session
from memd.text.words import STOP_WORDS, fold

_SIDE_BY_SIDE = 100


@dataclass(frozen=True, eq=False)
class Inks:
    dark: bool
    dim: Style
    faint: Style
    strong: Style
    accent: Style
    primary: Style
    secondary: Style
    good: Style
    warning: Style
    bad: Style
    mark: Style
    """A match of the query."""
    shade: Style
    """The background of code."""
    cursor: Style
    """The background of the selected row."""

    def agent(self, name: str) -> Style:
        own = {"claude": self.warning, "codex": self.primary, "gemini": self.secondary, "strands": self.good}
        return own.get(name) or [self.accent, *own.values()][crc32(name.encode()) % 5]


def inks_of(variables: Mapping[str, str], *, dark: bool) -> Inks:
    names = ("foreground", "background", "accent", "primary", "secondary", "success", "warning", "error")
    return _inks(dark, *(variables[name] for name in names), variables["text-primary"], variables["text-secondary"])


@lru_cache(4)
def _inks(dark: bool, *colours: str) -> Inks:
    text, paper, accent, primary, secondary, good, warning, bad, *legible = map(Color.parse, colours)
    # Some themes mean these two as backgrounds.
    primary, secondary = (
        own if abs(own.brightness - paper.brightness) > 0.4 else other
        for own, other in zip((primary, secondary), legible, strict=True)
    )
    plain = [text.blend(paper, 0.38), text.blend(paper, 0.72), text, accent, primary, secondary, good, warning, bad]
    dim, faint, strong, *named = (Style(color=colour.rich_color) for colour in plain)
    mark = Style(color=text.rich_color, bgcolor=paper.blend(warning, 0.35).rich_color, bold=True, underline=True)
    shade, cursor = (Style(bgcolor=paper.blend(*tint).rich_color) for tint in ((text, 0.07), (primary, 0.14)))
    return Inks(
        dark,
        dim,
        faint,
        strong + Style(bold=True),
        named[0],
        named[1],
        named[2],
        named[3],
        named[4],
        named[5],
        mark,
        shade,
        cursor,
    )


@dataclass(frozen=True)
class Pen:
    width: int
    inks: Inks
    now: datetime

    def wrap(self, text: str, style: Style | str = "", *, first: str = "", rest: str | None = None) -> list[Text]:
        """Return *text* broken at spaces, behind a prefix for the first line and one for the others."""
        rest = " " * len(first) if rest is None else rest
        lines = [line for given in plain(text).split("\n") for line in broken(given, self.width - len(rest))]
        return [Text((rest if number else first) + line, style) for number, line in enumerate(lines)]

    def spread(self, left: Text, right: Text | str = "") -> Text:
        """Return one line with *right* at its end, and as much of *left* as fits."""
        right = Text(right, self.inks.dim) if isinstance(right, str) else right
        room = max(1, self.width - right.cell_len - 2 * bool(right))
        line = Text.assemble(left)
        line.truncate(room, overflow="ellipsis", pad=bool(right))
        return Text.assemble(line, "  ", right) if right else line

    def joined(self, *parts: Text | str | None) -> Text:
        """Return the parts that are there, with dots between. A plain string is dim."""
        shown = [Text(flat(part), self.inks.dim) if isinstance(part, str) else part for part in parts if part]
        return Text.assemble(*[each for part in shown for each in ((" · ", self.inks.faint), part)][1:])

    def rule(self, title: str, note: str = "") -> Text:
        line = Text.assemble(
            (title, self.inks.accent + Style(bold=True)), (f" {note}" * bool(note), self.inks.dim), " "
        )
        return line.append("─" * max(0, self.width - line.cell_len), self.inks.faint)

    def columns(self, left: Callable[["Pen"], list[Text]], right: Callable[["Pen"], list[Text]]) -> list[Text]:
        """Draw two things side by side if there is room, and else one over the other."""
        if self.width < _SIDE_BY_SIDE:
            return [*left(self), Text(), *right(self)]
        half = replace(self, width=(self.width - 4) // 2)
        pairs = zip_longest(left(half), right(half), fillvalue=Text())
        return [Text.assemble(a, " " * (self.width - half.width - a.cell_len), b) for a, b in pairs]

    def marked(self, lines: Sequence[Text], marks: re.Pattern[str] | None) -> list[Text]:
        """Return the lines with each match highlighted, also one that goes on in the next line."""
        found = list(lines)
        starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
        for match in marks.finditer(fold("\n".join(line.plain for line in lines))) if marks else ():
            for number in range(bisect_right(starts, match.start()) - 1, bisect_left(starts, match.end())):
                found[number] = line = lines[number].copy() if found[number] is lines[number] else found[number]
                indent = len(line) - len(line.plain.lstrip())
                line.stylize(self.inks.mark, max(indent, match.start() - starts[number]), match.end() - starts[number])
        return found

    def ago(self, time: str) -> str:
        moment = datetime.fromisoformat(time).astimezone()
        seconds = (self.now - moment).total_seconds()
        for most, unit, name in ((3600, 60, "m"), (86_400, 3600, "h"), (7 * 86_400, 86_400, "d")):
            if -60 < seconds < most:
                return f"{seconds // unit:.0f}{name} ago" if seconds >= 60 else "now"
        return f"{moment.day} {moment:%b}" + (f" {moment.year}" if moment.year != self.now.year else "")

    def when(self, time: str) -> str:
        moment = datetime.fromisoformat(time).astimezone()
        return f"{moment.day} {moment:%b}{f' {moment.year}' if moment.year != self.now.year else ''} {moment:%H:%M}"


@dataclass(frozen=True)
class Block:
    """Some lines in a pager, drawn when they first come into view. Only a block with a key can be selected."""

    draw: Callable[[Pen], Sequence[Text]]
    key: str | None = None
    gap: bool = False
    """Whether an empty line stands before it."""
    memory: Memory | None = None
    message: Message | Hit | None = None
    session: Session | None = None


def heading(title: str, note: str = "") -> Block:
    return Block(lambda pen: [pen.rule(title, note)], gap=True)


def prose(text: str, *, strong: bool = False, gap: bool = True) -> Block:
    """Return a paragraph in memd's own words, in which `backticks` mark a key or a command."""

    def draw(pen: Pen) -> list[Text]:
        lines = pen.wrap(re.sub("`.*?`", lambda key: key[0].replace(" ", "\xa0"), text))
        ink, key = pen.inks.strong if strong else pen.inks.dim, pen.inks.accent + Style(bold=True)
        split = (line.plain.replace("\xa0", " ").split("`") for line in lines)
        return [Text.assemble(*((part, key if n % 2 else ink) for n, part in enumerate(parts))) for parts in split]

    return Block(draw, gap=gap)


def plain(text: str) -> str:
    """Return *text* with nothing in it that moves a terminal's cursor but line breaks."""
    return strip_controls(text.replace("\u2028", "\n").replace("\u2029", "\n")).expandtabs(4)


def flat(text: str, limit: int = 2000) -> str:
    return strip_controls(" ".join(text[:limit].split()))


def broken(line: str, width: int) -> list[str]:
    """Break a line at spaces. Rich does that too, but takes seconds over a megabyte of tool output."""
    width, lines, start = max(width, 4), list[str](), 0
    while True:
        piece = line[start : start + width]
        if not piece.isascii() and cell_len(piece) > width:
            piece = chop_cells(piece, width)[0]
        end = start + len(piece)
        if end >= len(line):
            return [*lines, piece]
        if (space := line.rfind(" ", start + len(piece) // 2, end + 1)) > start:
            piece, end = line[start:space], space + 1
        lines.append(piece)
        start = end


def marks_for(words: str, exact: Sequence[str] = ()) -> re.Pattern[str] | None:
    """Return a pattern, over folded text, for what starts as a word of a query does, and for the *exact* texts."""
    found = re.findall(r"[^\W_]+", fold(words))[:64]
    telling = [word for word in found if word not in STOP_WORDS and (len(word) > 1 or not word.isascii())] or found
    stems = (re.sub(r"(?<=\w{4})(?:ing|ed|es|s|e)$", "", word) for word in telling)
    starts = [rf"(?<![a-z0-9]){re.escape(stem)}[a-z0-9]*" if stem.isascii() else re.escape(stem) for stem in stems]
    parts = [*starts, *(re.escape(fold(text)) for text in exact if len(text) > 3 or not text.isascii())]
    return re.compile("|".join(parts)) if parts else None
