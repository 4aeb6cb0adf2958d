"""The `Block`, which is the unit of everything that scrolls, and blocks for headings and advice.

A `Pager` is the widget that scrolls through blocks. A `Hit` is a message that a search found.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import NamedTuple

from rich.text import Text

from memd.protocol import Command, Episode, Hit, Lesson, Memory, Message, Session
from memd_tui.draw.palette import BOLD
from memd_tui.draw.renderer import Renderer

_NO_BREAK_SPACE = "\xa0"
_IN_BACKTICKS = re.compile("`.*?`")


class Subject(NamedTuple):
    """What a list of episodes is about: a project (None for all), and in it perhaps one file or one commit."""

    project: str | None
    file: str | None = None
    commit: str | None = None


@dataclass(frozen=True)
class Block:
    """Some lines in a `Pager`, such as a list's row, and the record that they stand for."""

    draw: Callable[[Renderer], Sequence[Text]]
    """Makes the lines. It is called when they first come into view."""
    key: str | None = None
    """Identifies the block from one load to the next. Only a block with a key can be selected."""
    gap: bool = False
    """Whether an empty line stands before it."""
    memory: Memory | None = None
    message: Message | Hit | None = None
    session: Session | None = None
    episode: Episode | None = None
    command: Command | None = None
    lesson: Lesson | None = None
    open_item: str | None = None
    """The one of the episode's open items that the block stands for."""
    project: str | None = None
    subject: Subject | None = None
    """Enter lists the episodes about it."""
    told: str | None = None
    """The line of an agent's context that the block shows, or shows a part of."""
    action: str | None = None
    """The screen's action that Enter runs, such as "connect"."""


NO_BLOCK = Block(lambda _: [])
"""Stands in for the selected block when nothing is selected."""


def heading(title: str, note: str = "") -> Block:
    """Return a section's heading, with a dim *note* after the title."""
    return Block(lambda renderer: [renderer.rule(title, note)], gap=True)


def paragraph(text: str, *, strong: bool = False) -> Block:
    """Return a paragraph of interface text. `Backticks` mark a key or a command, which is coloured and kept whole."""

    def draw(renderer: Renderer) -> list[Text]:
        palette = renderer.palette
        styles = (palette.strong if strong else palette.dim, palette.accent + BOLD)
        lines = []
        for line in renderer.wrap(_IN_BACKTICKS.sub(lambda match: keep_together(match[0]), text)):
            parts = line.plain.replace(_NO_BREAK_SPACE, " ").split("`")
            lines.append(Text.assemble(*zip(parts, cycle(styles), strict=False)))
        return lines

    return Block(draw, gap=True)


def section(title: str, rows: Sequence[Block], note: str = "") -> list[Block]:
    """Return rows under a heading, or nothing if there are none."""
    if not rows:
        return []
    first, *rest = rows
    return [heading(title, note), replace(first, gap=False), *rest]


def keep_together(words: str) -> str:
    """Return *words* in a form that `paragraph` does not break across lines."""
    return words.replace(" ", _NO_BREAK_SPACE)


def empty_state(title: str, *advice: str) -> list[Block]:
    """Return what a list shows when it has no rows: why, and a paragraph for each piece of advice."""
    return [paragraph(title, strong=True), *map(paragraph, advice)]
