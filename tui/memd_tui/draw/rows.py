"""The rows of the lists: a block for each memory, session or *hit* (a message that a search found).

A row's second argument to `Block` is its key, by which it stays selected when the list is loaded again. A *subagent* is
an agent that another one started.
"""

import re
from collections.abc import Sequence
from datetime import datetime

from rich.text import Text

from memd.display.labels import kind_label, other_actor, project_name
from memd.display.text import pluralize
from memd.protocol import Hit, Memory, Session
from memd_tui.draw.blocks import Block
from memd_tui.draw.messages import draw_speaker
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.snippets import with_relative_paths, without_markup
from memd_tui.draw.text import one_line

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
        return [renderer.fit_line(facts, renderer.format_age(hit["time"])), *draw_snippet(renderer, hit)]

    return Block(draw, f"message {hit['id']}", gap=True, message=hit)


def draw_snippet(renderer: Renderer, hit: Hit, checkouts: Sequence[str] = ()) -> list[Text]:
    """Return two lines of a hit at most, with its paths given from its project or from one of its *checkouts*."""
    text = Text(hit["snippet"])
    for start, end in hit["highlights"]:
        text.stylize(renderer.palette.match, start, end)
    text = with_relative_paths(text, [hit["project"], *checkouts])
    return _draw_excerpt(renderer, text if hit["role"] == "tool" else without_markup(text, renderer.palette))


def memory_row(memory: Memory, highlights: re.Pattern[str] | None = None) -> Block:
    """Return a row with two lines of a memory's text at most, above its badges, kind and project."""

    def draw(renderer: Renderer) -> list[Text]:
        (text,) = renderer.highlight([Text(one_line(memory["text"], _MEMORY_CHARS))], highlights)
        excerpt = _draw_excerpt(renderer, text)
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
            renderer.fit_line(Text(session_title(session)), _draw_last_activity(renderer, session)),
            renderer.fit_line(facts, Text(subagents, renderer.palette.secondary)),
        ]

    return Block(draw, f"session {session['id']}", gap=True, session=session)


def subagent_row(session: Session, depth: int) -> Block:
    """Return the one-line row of a subagent's session, indented by its *depth* below the top session."""

    def draw(renderer: Renderer) -> list[Text]:
        indent = "  " * min(depth, _MAX_INDENT_LEVELS)
        title = Text.assemble((f"{indent}↳ ", renderer.palette.secondary), session_title(session))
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


def session_title(session: Session) -> str:
    """Return what to call a session, with a note if a program wrote its prompts."""
    title = one_line(session["title"]) or "(no title)"
    return f"(scripted) {title}" if session["scripted"] else title


def _machine_label(record: Hit | Session) -> str | None:
    return record["machine"] and f"on {record['machine']}"


def _draw_last_activity(renderer: Renderer, session: Session) -> Text:
    idle_seconds = (renderer.now - datetime.fromisoformat(session["updated"])).total_seconds()
    if 0 <= idle_seconds < _LIVE_SECONDS:
        return Text("● live", renderer.palette.success)
    return Text(renderer.format_age(session["updated"]), renderer.palette.dim)


def _draw_excerpt(renderer: Renderer, text: Text) -> list[Text]:
    """Return two lines of *text* at most, which hold its first highlighted match."""
    matches = [[span.start, span.end] for span in text.spans if span.style == renderer.palette.match]
    start = _excerpt_start(text.plain, min(matches), renderer.width) if matches else 0
    return renderer.wrap_styled(Text.assemble("…", text[start:]) if start else text, max_lines=2)


def _excerpt_start(text: str, match: list[int], width: int) -> int:
    """Return 0 if the match is in view from there, and otherwise the start of a word shortly before the match."""
    match_start, match_end = match
    reach = _ASCII_REACH if text.isascii() else _WIDE_REACH
    if match_end <= reach * width:
        return 0
    start = max(0, match_start - width // 3)
    space = text.find(" ", start, match_start)
    return space + 1 if space >= 0 else start
