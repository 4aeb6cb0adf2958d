"""Draw a memory that awaits review, and its *evidence*: each message that it came from, amid its conversation."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from rich.text import Text

from memd.display.labels import origin_label, other_actor, project_name
from memd.protocol import Memory, Message, Session
from memd_tui.draw import rows
from memd_tui.draw.blocks import Block, empty_state, paragraph
from memd_tui.draw.messages import draw_speaker
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.snippets import without_markup
from memd_tui.draw.text import one_line

_MARGIN = "│ "
_NEIGHBOUR_CHARS = 180
_LINES_BEFORE_QUOTE = 2
_CITED_LINES = 8
_CHARS_SEARCHED = 50_000
_OPENING_CHARS = 30
_NEXT_SHOWN = 8


class Scene(NamedTuple):
    """A message that a memory cites, with what was said just before and after it."""

    session: Session
    before: Message | None
    cited: Message
    after: Message | None


def card_blocks(memory: Memory, following: Sequence[Memory] = ()) -> list[Block]:
    """Return a memory's text, what keeping it would mean, and a line for each of the first that are *following*."""

    def draw_facts(renderer: Renderer) -> list[Text]:
        facts = renderer.join(
            rows.draw_kind(renderer, memory),
            Text(one_line(f"holds in {project_name(memory['project']) if memory['project'] else 'all projects'}")),
            other_actor(memory["actor"]),
            Text("! conflict", renderer.palette.error) if memory["conflict"] else None,
        )
        return renderer.wrap_styled(facts, max_lines=2)

    is_suggested = memory["state"] == "suggested"
    blocks = [
        Block(lambda renderer: renderer.wrap(memory["text"], renderer.palette.strong)),
        Block(draw_facts, gap=True),
        Block(paragraph("No agent gets this unless you keep it." if is_suggested else "Agents already get this.").draw),
    ]
    if following:
        blocks.append(Block(lambda renderer: [renderer.rule("Next")], gap=True))
        blocks += [Block(partial(_draw_following, later)) for later in following[:_NEXT_SHOWN]]
    return blocks


def evidence_blocks(memory: Memory, scenes: Sequence[Scene]) -> list[Block]:
    """Return each scene under its session's title, with the memory's words highlighted."""
    if not scenes:
        return empty_state("No stored message says this.", f"It was {origin_label(memory['origin'], memory['model'])}.")
    blocks = []
    for scene in scenes:
        blocks.append(Block(partial(_draw_place, scene), gap=True))
        if scene.before:
            blocks.append(Block(partial(_draw_neighbour, scene.before, scene.session, True)))
        blocks.append(Block(partial(_draw_cited, memory, scene)))
        if scene.after:
            blocks.append(Block(partial(_draw_neighbour, scene.after, scene.session, False)))
    return blocks


def _draw_following(memory: Memory, renderer: Renderer) -> list[Text]:
    return [renderer.fit_line(Text(one_line(memory["text"]), renderer.palette.dim))]


def _draw_place(scene: Scene, renderer: Renderer) -> list[Text]:
    session = scene.session
    facts = renderer.join(session["project"] and project_name(session["project"]), Text(rows.session_title(session)))
    return [renderer.fit_line(facts, renderer.format_time(scene.cited["time"]))]


def _draw_neighbour(message: Message, session: Session, shows_end: bool, renderer: Renderer) -> list[Text]:
    """Return the start of a message, or with *shows_end* its end, which is what the next one answers."""
    inner = renderer.narrow(len(_MARGIN))
    text = without_markup(Text(one_line(message["text"], _CHARS_SEARCHED)), renderer.palette).plain
    if shows_end:
        text = _from_word_at(text, len(text) - _NEIGHBOUR_CHARS)
    lines = inner.wrap_styled(Text(text, renderer.palette.dim), _NEIGHBOUR_CHARS // inner.width + 1)
    return _quote(renderer, draw_speaker(renderer, message["role"], session), lines)


def _draw_cited(memory: Memory, scene: Scene, renderer: Renderer) -> list[Text]:
    inner = renderer.narrow(len(_MARGIN))
    words = one_line(memory["text"]).rstrip(".")
    text = one_line(scene.cited["text"], _CHARS_SEARCHED)
    opening = re.search(re.escape(words[:_OPENING_CHARS]), text, re.IGNORECASE)
    if opening:
        text = _from_word_at(text, opening.start() - _LINES_BEFORE_QUOTE * inner.width)
    quote = Text(text)
    if words:
        quote.highlight_words([words], renderer.palette.match, case_sensitive=False)
    lines = inner.wrap_styled(quote, _CITED_LINES)
    return _quote(renderer, draw_speaker(renderer, scene.cited["role"], scene.session), lines)


def _from_word_at(text: str, start: int) -> str:
    """Return a text from the first word after the offset *start*, with an ellipsis if that leaves anything out."""
    if start <= 0:
        return text
    rest = text[start:]
    return "…" + (rest.partition(" ")[2] or rest)


def _quote(renderer: Renderer, speaker: Text, lines: list[Text]) -> list[Text]:
    return [speaker, *(Text.assemble((_MARGIN, renderer.palette.faint), line) for line in lines)]
