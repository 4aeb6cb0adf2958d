"""The rows of the lists: a block for each memory, session or *hit* (a message that a search found).

A row's second argument to `Block` is its key, by which it stays selected when the list is loaded again. A *subagent* is
an agent that another one started.
"""

import re
from datetime import datetime

from rich.text import Text

from memd.display.labels import kind_label, other_actor, project_name
from memd.display.text import pluralize
from memd.protocol import Hit, Memory, Session
from memd_tui.draw.blocks import Block
from memd_tui.draw.messages import draw_speaker
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import hard_wrap, one_line

_LIVE_SECONDS = 120  # A session that was written to this recently is marked as live.
_TITLE_CHARS_COMPARED = 30  # A title is left out if this much of it equals the start of the snippet.
_MEMORY_CHARS = 16_000  # How much of a memory's text is searched for a match to show.
_MAX_INDENT_LEVELS = 6
# How many lines' worth of characters are sure to fit in an excerpt's two lines. Other scripts may be twice as wide.
_ASCII_REACH = 1.5
_WIDE_REACH = 0.8


def hit_row(hit: Hit) -> Block:
    """Return a row with who said a message, where and when, above the part of it that matched."""

    def draw(renderer: Renderer) -> list[Text]:
        repeats_snippet = hit["title"][:_TITLE_CHARS_COMPARED] == hit["snippet"][:_TITLE_CHARS_COMPARED]
        facts = renderer.join(
            draw_speaker(renderer, hit["role"], hit),
            None if hit["role"] == "assistant" else hit["agent"],
            hit["project"] and project_name(hit["project"]),
            _machine_label(hit),
            None if repeats_snippet else hit["title"],
        )
        excerpt = _draw_excerpt(renderer, hit["snippet"], hit["highlights"])
        return [renderer.fit_line(facts, renderer.format_age(hit["time"])), *excerpt]

    return Block(draw, f"message {hit['id']}", gap=True, message=hit)


def memory_row(memory: Memory, highlights: re.Pattern[str] | None = None) -> Block:
    """Return a row with two lines of a memory's text at most, above its badges, kind and project."""

    def draw(renderer: Renderer) -> list[Text]:
        text = one_line(memory["text"], _MEMORY_CHARS)
        (highlighted,) = renderer.highlight([Text(text)], highlights)
        excerpt = _draw_excerpt(renderer, text, [[span.start, span.end] for span in highlighted.spans])
        for line in excerpt:
            line.style = "" if memory["state"] == "active" else renderer.palette.dim
        facts = renderer.join(
            *draw_badges(renderer, memory),
            draw_kind(renderer, memory),
            project_name(memory["project"]) if memory["project"] else "all projects",
            other_actor(memory["actor"]),
        )
        return [*excerpt, renderer.fit_line(facts, renderer.format_age(memory["time"]))]

    return Block(draw, f"memory {memory['id']}", gap=True, memory=memory)


def session_row(session: Session, *, subagent_count: int, unfolded: bool) -> Block:
    """Return a row with a session's title and facts. *unfolded* says whether its subagents are listed below it."""

    def draw(renderer: Renderer) -> list[Text]:
        facts = renderer.join(
            renderer.agent_name(session["agent"]),
            session["project"] and project_name(session["project"]),
            other_actor(session["actor"]),
            _machine_label(session),
            pluralize(session["messages"], "message"),
            "subagent" if session["parent"] else None,
        )
        arrow = "▾" if unfolded else "▸"
        subagents = f"{arrow} {pluralize(subagent_count, 'subagent')}" if subagent_count else ""
        return [
            renderer.fit_line(Text(_title_of(session)), _draw_last_activity(renderer, session)),
            renderer.fit_line(facts, Text(subagents, renderer.palette.secondary)),
        ]

    return Block(draw, f"session {session['id']}", gap=True, session=session)


def subagent_row(session: Session, depth: int) -> Block:
    """Return the one-line row of a subagent's session, indented by its *depth* below the top session."""

    def draw(renderer: Renderer) -> list[Text]:
        indent = "  " * min(depth, _MAX_INDENT_LEVELS)
        title = Text.assemble((f"{indent}↳ ", renderer.palette.secondary), _title_of(session))
        return [renderer.fit_line(title, f"{session['messages']:,}")]

    return Block(draw, f"session {session['id']}", session=session)


def draw_kind(renderer: Renderer, memory: Memory) -> Text:
    """Return a memory's kind, in that kind's colour."""
    palette = renderer.palette
    styles = {
        "fact": palette.primary,
        "preference": palette.secondary,
        "decision": palette.success,
        "open_item": palette.warning,
    }
    return Text(kind_label(memory["kind"]), styles[memory["kind"]])


def draw_badges(renderer: Renderer, memory: Memory) -> list[Text]:
    """Return a label for each thing that sets a memory apart, such as a conflict or a pin."""
    palette = renderer.palette
    badges = []
    if memory["conflict"]:
        badges.append(Text("! conflict", palette.error))
    if memory["state"] == "suggested":
        badges.append(Text("? suggested", palette.warning))
    if is_new(memory):
        badges.append(Text("● new", palette.accent))
    if memory["pinned"]:
        badges.append(Text("★ pinned", palette.warning))
    if memory["state"] == "done":
        badges.append(Text("✓ done", palette.dim))
    if memory["state"] == "archived":
        badges.append(Text("archived", palette.dim))
    return badges


def awaits_review(memory: Memory) -> bool:
    """Return whether the person has yet to keep or reject a memory: it is a suggestion, or it is new."""
    return memory["state"] == "suggested" or is_new(memory)


def is_new(memory: Memory) -> bool:
    """Return whether agents already get a memory that the person has not reviewed."""
    return memory["state"] == "active" and not memory["reviewed"]


def _title_of(session: Session) -> str:
    return one_line(session["title"]) or "(no title)"


def _machine_label(record: Hit | Session) -> str | None:
    return record["machine"] and f"on {record['machine']}"


def _draw_last_activity(renderer: Renderer, session: Session) -> Text:
    idle_seconds = (renderer.now - datetime.fromisoformat(session["updated"])).total_seconds()
    if 0 <= idle_seconds < _LIVE_SECONDS:
        return Text("● live", renderer.palette.success)
    return Text(renderer.format_age(session["updated"]), renderer.palette.dim)


def _draw_excerpt(renderer: Renderer, text: str, matches: list[list[int]]) -> list[Text]:
    """Return two lines of *text* at most, which hold the first of the `[start, end]` *matches*."""
    styled = Text(text)
    for match_start, match_end in matches:
        styled.stylize(renderer.palette.match, match_start, match_end)
    start = _excerpt_start(text, matches[0], renderer.width) if matches else 0
    # More than two lines' worth is taken, so that the second line ends in an ellipsis if the text goes on.
    excerpt = Text.assemble("…" if start else "", styled[start : start + 3 * renderer.width])
    first_end = len(hard_wrap(excerpt.plain, renderer.width)[0])
    if first_end >= len(excerpt):
        return [excerpt]
    second_start = first_end + 1 if excerpt.plain[first_end] == " " else first_end
    return [excerpt[:first_end], renderer.fit_line(excerpt[second_start:])]


def _excerpt_start(text: str, match: list[int], width: int) -> int:
    """Return 0 if the match is in view from there, and otherwise the start of a word shortly before the match."""
    match_start, match_end = match
    reach = _ASCII_REACH if text.isascii() else _WIDE_REACH
    if match_end <= reach * width:
        return 0
    start = max(0, match_start - width // 3)
    space = text.find(" ", start, match_start)
    return space + 1 if space >= 0 else start
