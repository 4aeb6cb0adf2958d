"""Draw the very text that an agent is told, with a row for each of its items.

An *item* is a line such as "- [label] text". The *brief* is what a session is told at its start.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rich.text import Text

from memd.protocol import Command, Context, Episode, Lesson
from memd.text import envelope, work_facts
from memd_tui.draw.blocks import Block
from memd_tui.draw.palette import BOLD
from memd_tui.draw.renderer import Renderer

_BETWEEN_COMMANDS = re.compile(r"(?:(?<=session\),)|(?<=sessions\),)) (?=`)")  # `make` (2 sessions), `tox` (1 session)
_SESSION_LABEL = re.compile(r"- \[[^\]]*, session (?P<id>[0-9a-f]+)\] ")  # - [2026-03-09, codex, session 5be1c07a]


def told_blocks(
    context: Context,
    *,
    commands: Sequence[Command] = (),
    lessons: Sequence[Lesson] = (),
    episodes: Sequence[Episode] = (),
) -> list[Block]:
    """Return a block for each line of a context. An item's block carries the record that it tells of, if that is known.

    The daemon names each item's memory or message. Any other record is looked for among those that are given.
    """
    memories = {memory["id"]: memory for memory in context["memories"]}
    hits = {hit["id"]: hit for hit in context["hits"]}
    blocks = []
    for line, cited_id in zip(context["text"].split("\n"), context["lines"], strict=False):
        draw = partial(_draw_line, line)
        item = Block(draw, f"told {line}", told=line)
        if cited_id in memories:
            blocks.append(replace(item, key=f"memory {cited_id}", memory=memories[cited_id]))
        elif cited_id in hits:
            blocks.append(replace(item, key=f"message {cited_id}", message=hits[cited_id]))
        elif not line.startswith("- ["):
            blocks.append(Block(draw))
        elif lesson := _lesson_in(line, lessons):
            blocks.append(replace(item, lesson=lesson))
        elif _command_in(line, commands):
            blocks += _command_blocks(line, commands)
        else:
            episode = _episode_in(line, episodes)
            blocks.append(replace(item, episode=episode, open_item=_open_item_in(line, episode)))
    return blocks


def _command_blocks(line: str, commands: Sequence[Command]) -> list[Block]:
    """Return a block for each of the commands that one item lists."""
    return [
        Block(partial(_draw_line, part), f"told {part}", told=line, command=_command_in(part, commands))
        for part in _BETWEEN_COMMANDS.split(line)
    ]


def _command_in(text: str, commands: Sequence[Command]) -> Command | None:
    for command in commands:
        if envelope.escape_tags(f"`{command['command']}` ({work_facts.count(command['sessions'], 'session')})") in text:
            return command
    return None


def _lesson_in(line: str, lessons: Sequence[Lesson]) -> Lesson | None:
    for lesson in lessons:
        if line.endswith("] " + envelope.escape_tags(work_facts.lesson_text(lesson))):
            return lesson
    return None


def _episode_in(line: str, episodes: Sequence[Episode]) -> Episode | None:
    """Return the episode of the item's session whose title, commit or open item it tells."""
    label = _SESSION_LABEL.match(line)
    if not label:
        return None
    for episode in episodes:
        texts = [episode["title"], *(commit["subject"] for commit in episode["commits"]), *episode["open_items"]]
        is_told = any(line.startswith(envelope.escape_tags(text), label.end()) for text in texts if text)
        if is_told and episode["session"].startswith(label["id"]):
            return episode
    return None


def _open_item_in(line: str, episode: Episode | None) -> str | None:
    texts = episode["open_items"] if episode else []
    return next((text for text in texts if line.endswith("] " + envelope.escape_tags(text))), None)


def _draw_line(line: str, renderer: Renderer) -> list[Text]:
    """Draw a heading, a further command of an item, a plain line, or an item, whose label is dim."""
    palette = renderer.palette
    if line.startswith("## "):
        return renderer.wrap(line, palette.primary + BOLD)
    if line.startswith("`"):
        return renderer.wrap(line, prefix="  ")
    if not line.startswith("- ["):
        return renderer.wrap(line, palette.dim)
    pieces = renderer.wrap(line.removeprefix("- "), prefix="- ")
    label_end = line.find("] ") + 1
    for piece in pieces:
        piece.stylize(palette.dim, 0, max(0, label_end))
        label_end -= len(piece) - 1  # The next piece gains an indent of two, and loses the space at the break.
    return pieces
