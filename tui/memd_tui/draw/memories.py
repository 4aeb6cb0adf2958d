"""Draw a memory in full: its text, its *evidence* (the messages that it came from), and its history as a diff.

A *history* is the list of a memory's revisions, oldest first, which ends with the one that is shown.

A memory is in *conflict* if two edits of it crossed and both were saved. Until the person keeps or rejects it, it is
*suggested* (no agent gets it) or *new* (agents already get it).
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import partial
from typing import NamedTuple

from rich.style import Style
from rich.text import Text

from memd.display.labels import kind_label, origin_label, other_actor, scope_label, short_id
from memd.protocol import Memory, Message, Session
from memd_tui.draw import rows
from memd_tui.draw.blocks import Block, heading, keep_together, paragraph
from memd_tui.draw.messages import draw_speaker
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import one_line

_EVIDENCE_LINES = 5
_EVIDENCE_CHARS_SEARCHED = 50_000
_OPENING_CHARS = 30  # So much of a memory's start is looked for in the message that it came from.
_LONGEST_WORD = 20  # How many characters are searched for a space at which to start a quote.
_REVISIONS_SHOWN = 4
_MAX_DIFF_WORDS = 600  # Comparing takes quadratic time.
_CHANGED_WORD = Style(bold=True, underline=True)
_KEEP_OR_REJECT = keep_together("`+` keep   `-` reject")
_CONFLICT_HINTS = ("`+` keep this", "`-` keep that", "`e` edit")


class Evidence(NamedTuple):
    """A message that a memory cites, and the session that it is in."""

    message: Message
    session: Session


def detail_blocks(
    history: Sequence[Memory], evidence: Sequence[Evidence], highlights: re.Pattern[str] | None, *, name_keys: bool
) -> list[Block]:
    """Return the preview of a memory. With *name_keys*, it names the keys that keep or reject the memory."""
    memory = history[-1]

    def draw_text(renderer: Renderer) -> list[Text]:
        return renderer.highlight(renderer.wrap(memory["text"], renderer.palette.strong), highlights)

    blocks = [Block(draw_text), Block(partial(_draw_facts, memory), gap=True)]
    other = conflicting_revision(history)
    if other:
        blocks += [heading("Conflict"), Block(partial(_draw_conflict, memory, other))]
    if name_keys:
        blocks += _key_hints(memory, in_conflict=bool(other))
    return blocks + _evidence_section(memory, evidence) + _history_section(history)


def revision_blocks(history: Sequence[Memory]) -> list[Block]:
    """Return a block for each revision, the newest first, which shows what changed from the revision before."""
    blocks = [
        Block(partial(_draw_revision, history, index), revision["revision"], gap=True, memory=revision)
        for index, revision in enumerate(history)
    ]
    return blocks[::-1]


def conflicting_revision(history: Sequence[Memory]) -> Memory | None:
    """Return the latest edit that was saved beside the shown one because the two crossed, if there is any."""
    for revision in reversed(history[:-1]):
        if revision["conflict"]:
            return revision
    return None


def _key_hints(memory: Memory, *, in_conflict: bool) -> list[Block]:
    if in_conflict:
        return [paragraph("   ".join(map(keep_together, _CONFLICT_HINTS)))]
    if memory["state"] == "suggested":
        return [paragraph(f"No agent gets this unless you keep it.  {_KEEP_OR_REJECT}")]
    if rows.is_new(memory):
        return [paragraph(f"Agents already get this.  {_KEEP_OR_REJECT}")]
    return []


def _evidence_section(memory: Memory, evidence: Sequence[Evidence]) -> list[Block]:
    if not evidence:
        return []
    times = len(memory["evidence"])
    blocks = [heading("Evidence", f"said {times:,} times" if times > 1 else "")]
    for number, cited in enumerate(evidence):
        blocks.append(Block(partial(_draw_evidence, memory, cited), gap=number > 0, message=cited.message))
    return blocks


def _history_section(history: Sequence[Memory]) -> list[Block]:
    if len(history) == 1:
        return []
    blocks = [heading("History", f"{len(history)} revisions")]
    for number, block in enumerate(revision_blocks(history)[:_REVISIONS_SHOWN]):
        blocks.append(Block(block.draw, gap=number > 0))  # Here a revision cannot be selected.
    return blocks


def _draw_facts(memory: Memory, renderer: Renderer) -> list[Text]:
    origin = Text(origin_label(memory["origin"], memory["model"]))
    facts = {
        "Kind": renderer.join(rows.draw_kind(renderer, memory), *rows.draw_badges(renderer, memory)),
        "Holds in": Text(one_line(scope_label(memory["project"]))),
        "About": Text(one_line(other_actor(memory["actor"]) or "")),
        "Origin": renderer.join(origin, renderer.format_time(memory["time"]), short_id(memory["id"])),
    }
    dim = renderer.palette.dim
    return [renderer.fit_line(Text.assemble((f"{name:<10}", dim), value)) for name, value in facts.items() if value]


def _draw_evidence(memory: Memory, cited: Evidence, renderer: Renderer) -> list[Text]:
    """Return who said a message, above a quote of the part of it that the memory came from."""
    message, session = cited
    agent = None if message["role"] == "assistant" else session["agent"]
    facts = renderer.join(draw_speaker(renderer, message["role"], session), agent, session["title"])

    text = one_line(message["text"], _EVIDENCE_CHARS_SEARCHED)
    start = _quote_start(text, memory, renderer.width)
    quote = text[start : start + (_EVIDENCE_LINES + 1) * renderer.width]
    margin = "│ "
    inner = renderer.narrow(len(margin))
    lines = inner.wrap("…" + quote if start else quote)
    if len(lines) > _EVIDENCE_LINES:
        last = _EVIDENCE_LINES - 1
        overflow = " ".join(line.plain for line in lines[last:])
        lines[last:] = [inner.fit_line(Text(overflow))]
    return [
        renderer.fit_line(facts, renderer.format_time(message["time"])),
        *(Text.assemble((margin, renderer.palette.faint), line) for line in lines),
    ]


def _quote_start(text: str, memory: Memory, width: int) -> int:
    """Return the start of a word about one line before the memory's words in *text*, or 0 if they are not there."""
    opening = one_line(memory["text"], _OPENING_CHARS).rstrip(".")
    start = text.find(opening) - width
    if start <= 0:
        return 0
    space = text.find(" ", start, start + _LONGEST_WORD)
    return space + 1 if space >= 0 else start


def _draw_conflict(this: Memory, that: Memory, renderer: Renderer) -> list[Text]:
    return _draw_side(renderer, "this  ", this, that) + _draw_side(renderer, "that  ", that, this)


def _draw_side(renderer: Renderer, label: str, side: Memory, other: Memory) -> list[Text]:
    """Return one side of a conflict behind its label, with what sets it apart from the other."""
    text = side["text"]
    if changes := _describe_changes(other, side):
        text += f"  ({', '.join(changes)})"
    style = renderer.palette.strong + Style(bold=False)
    first, *rest = _draw_difference(renderer.narrow(len(label)), text, other["text"], style)
    dim = renderer.palette.dim
    return [Text.assemble((label, dim), first), *(Text.assemble((" " * len(label), dim), line) for line in rest)]


def _draw_revision(history: Sequence[Memory], index: int, renderer: Renderer) -> list[Text]:
    """Return a line on what a revision changed, and if that was the text, the old and the new text as a diff."""
    palette = renderer.palette
    revision = history[index]
    previous = history[index - 1] if index else None
    is_reworded = not previous or previous["text"] != revision["text"]
    changes = _describe_changes(previous, revision) if previous else []

    facts: list[Text | str] = [Text(f"#{index + 1}", palette.strong)]
    if is_reworded:
        facts.append(origin_label(revision["origin"], revision["model"]))
    facts += [Text(one_line(change)) for change in changes]
    if previous and not is_reworded and not changes:
        # Nothing changed: the person approved the memory, or picked this revision among others.
        facts.append("kept" if revision["reviewed"] and not previous["reviewed"] else "chosen")
    if revision["conflict"]:
        facts.append(Text("conflict", palette.error))
    if index == len(history) - 1:
        facts.append(Text("shown now", palette.accent))
    # Text that memd picked up by itself is dated by when it was said, and all else by when it was written.
    time = revision["time"] if is_reworded and not revision["reviewed"] else revision["written"]

    lines = [renderer.fit_line(renderer.join(*facts), renderer.format_time(time))]
    if is_reworded:
        lines += _draw_diff(renderer, previous["text"] if previous else None, revision["text"])
    return lines


def _describe_changes(before: Memory, after: Memory) -> list[str]:
    """Name each field but the text that differs between two revisions, by its value in *after*."""
    article = "an" if after["kind"] == "open_item" else "a"
    descriptions = {
        "kind": f"now {article} {kind_label(after['kind'])}",
        "state": after["state"],
        "pinned": "pinned" if after["pinned"] else "unpinned",
        "project": f"holds in {scope_label(after['project'])}",
    }
    return [description for field, description in descriptions.items() if before.get(field) != after.get(field)]


def _draw_diff(renderer: Renderer, old: str | None, new: str) -> list[Text]:
    """Return the old text behind "-", unless there is none, and the new text behind "+"."""

    def draw_signed(sign: str, text: str, other: str, style: Style) -> list[Text]:
        lines = _draw_difference(renderer.narrow(len(sign)), text, other, style)
        return [Text.assemble((sign, style), line) for line in lines]

    palette = renderer.palette
    if old is None:
        return draw_signed("+ ", new, new, palette.success)
    return draw_signed("- ", old, new, palette.error) + draw_signed("+ ", new, old, palette.success)


def _draw_difference(renderer: Renderer, text: str, other: str, style: Style) -> list[Text]:
    """Return *text* wrapped, with the words that *other* lacks emphasized."""
    lines = renderer.wrap(text, style)
    words = []
    for line in lines:
        words += [(line, word) for word in re.finditer(r"\S+", line.plain)]
    own_words = [word[0] for _, word in words[:_MAX_DIFF_WORDS]]
    matcher = SequenceMatcher(None, own_words, other.split()[:_MAX_DIFF_WORDS], autojunk=False)
    for operation, start, end, _, _ in matcher.get_opcodes():
        if operation != "equal":
            for line, word in words[start:end]:
                line.stylize(_CHANGED_WORD, *word.span())
    return lines
