"""A memory in full: its text, its evidence, and its history as a diff."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial

from rich.style import Style
from rich.text import Text

from memd.display.labels import SHORT_ID, shorten_home
from memd.protocol import Memory, Message, Session
from memd_tui.draw import rows
from memd_tui.draw.messages import speaker
from memd_tui.draw.pen import Block, Pen, flat, heading, prose

_ORIGINS = {"person": "written by hand", "agent": "noted by an agent", "distilled": "distilled"}
_EVIDENCE_LINES = 5
_REVISIONS_SHOWN = 4
_DIFF_WORDS = 600


def detail(
    history: Sequence[Memory], evidence: Sequence[tuple[Message, Session]], marks: re.Pattern[str] | None, *, keys: bool
) -> list[Block]:
    """*history* ends with the revision that is shown. With *keys*, those that keep or reject it are named."""
    memory = history[-1]
    blocks = [Block(lambda pen: pen.marked(pen.wrap(memory["text"], pen.inks.strong), marks))]
    blocks.append(Block(partial(_facts, memory=memory), gap=True))
    if other := rival(history):
        blocks += [heading("Conflict"), Block(lambda pen: _sides(pen, memory, other))]
        blocks += [prose("`+` keep this   `-` keep that   `e` edit")] if keys else []
    elif keys and memory["state"] == "suggested":
        blocks.append(prose("No agent gets this unless you keep it.  `+` keep   `-` reject"))
    elif keys and rows.is_new(memory):
        blocks.append(prose("Agents already get this.  `+` keep   `-` reject"))
    if evidence:
        times = len(memory["evidence"])
        blocks.append(heading("Evidence", f"said {times:,} times" if times > 1 else ""))
    for number, (message, session) in enumerate(evidence):
        blocks.append(
            Block(partial(_said, memory=memory, message=message, session=session), gap=bool(number), message=message)
        )
    if len(history) > 1:
        blocks.append(heading("History", f"{len(history)} revisions"))
        newest, *older = (replace(block, key=None, memory=None) for block in revisions(history)[:_REVISIONS_SHOWN])
        blocks += [replace(newest, gap=False), *older]
    return blocks


def revisions(history: Sequence[Memory]) -> list[Block]:
    """Return a block for each revision, the newest first."""
    return [
        Block(partial(_revision, history=history, number=number), memory["revision"], gap=True, memory=memory)
        for number, memory in reversed(list(enumerate(history)))
    ]


def rival(history: Sequence[Memory]) -> Memory | None:
    """Return the latest edit that was saved beside the shown one."""
    return next((each for each in reversed(history[:-1]) if each["conflict"]), None)


def _facts(pen: Pen, memory: Memory) -> list[Text]:
    facts = {
        "Kind": pen.joined(rows.kind(pen, memory), *rows.badges(pen, memory)),
        "Holds in": Text(flat(_scope(memory))),
        "About": None if memory["actor"] == "owner" else Text(flat(memory["actor"])),
        "Origin": pen.joined(Text(_ORIGINS[memory["origin"]]), pen.when(memory["time"]), memory["id"][:SHORT_ID]),
    }
    return [pen.spread(Text.assemble((f"{name:<10}", pen.inks.dim), value)) for name, value in facts.items() if value]


def _said(pen: Pen, memory: Memory, message: Message, session: Session) -> list[Text]:
    who = speaker(pen, message["role"], session["agent"], session["actor"])
    head = pen.joined(who, None if message["role"] == "assistant" else session["agent"], session["title"])
    text = flat(message["text"], 50_000)
    start = max(0, text.find(flat(memory["text"], 30).rstrip(".")) - pen.width)
    start = text.find(" ", start, start + 20) + 1 or start if start else 0
    inner = replace(pen, width=pen.width - 2)
    lines = inner.wrap("…" * bool(start) + text[start : start + (_EVIDENCE_LINES + 1) * pen.width])
    if len(lines) > _EVIDENCE_LINES:
        lines[_EVIDENCE_LINES - 1 :] = [
            inner.spread(Text(" ".join(line.plain for line in lines[_EVIDENCE_LINES - 1 :])))
        ]
    return [
        pen.spread(head, pen.when(message["time"])),
        *(Text.assemble(("│ ", pen.inks.faint), line) for line in lines),
    ]


def _sides(pen: Pen, this: Memory, that: Memory) -> list[Text]:
    lines = []
    for label, side, other in (("this  ", this, that), ("that  ", that, this)):
        changes = ", ".join(_changes(other, side))
        text = side["text"] + (f"  ({changes})" if changes else "")
        lines += _emphasised(pen, text, other["text"], label, pen.inks.strong + Style(bold=False))
    return lines


def _revision(pen: Pen, history: Sequence[Memory], number: int) -> list[Text]:
    memory, before, inks = history[number], history[number - 1] if number else None, pen.inks
    reworded = not before or before["text"] != memory["text"]
    changes = _changes(before, memory) if before else []
    kept = "kept" if before and not (reworded or changes) and memory["reviewed"] > before["reviewed"] else None
    head = pen.joined(
        Text(f"#{number + 1}", inks.strong),
        _ORIGINS[memory["origin"]] if reworded else None,
        *(Text(flat(change)) for change in changes),
        kept or (None if reworded or changes else "chosen"),
        Text("conflict", inks.bad) if memory["conflict"] else None,
        Text("shown now", inks.accent) if number == len(history) - 1 else None,
    )
    lines = [pen.spread(head, pen.when(memory["written" if memory["reviewed"] or not reworded else "time"]))]
    if before and reworded:
        lines += _emphasised(pen, before["text"], memory["text"], "- ", inks.bad)
    if reworded:
        lines += _emphasised(pen, memory["text"], (before or memory)["text"], "+ ", inks.good)
    return lines


def _changes(before: Memory, after: Memory) -> list[str]:
    possible = {
        "kind": f"now a{'n' * (after['kind'] == 'open_item')} {after['kind'].replace('_', ' ')}",
        "state": after["state"],
        "pinned": "pinned" if after["pinned"] else "unpinned",
        "project": f"holds in {_scope(after)}",
    }
    return [change for field, change in possible.items() if before.get(field) != after.get(field)]


def _emphasised(pen: Pen, text: str, other: str, sign: str, ink: Style) -> list[Text]:
    """Return *text* behind a sign, with the words that *other* lacks in bold."""
    lines = replace(pen, width=pen.width - len(sign)).wrap(text, ink)
    words = [(line, word) for line in lines for word in re.finditer(r"\S+", line.plain)][:_DIFF_WORDS]
    matcher = SequenceMatcher(None, [word[0] for _, word in words], other.split()[:_DIFF_WORDS], autojunk=False)
    for change, low, high, _, _ in matcher.get_opcodes():
        for line, word in words[low:high] if change != "equal" else ():
            line.stylize(Style(bold=True, underline=True), *word.span())
    signs = [sign, *[sign if len(sign) == 2 else " " * len(sign)] * len(lines)]
    return [
        Text.assemble((each, ink if len(sign) == 2 else pen.inks.dim), line)
        for each, line in zip(signs, lines, strict=False)
    ]


def _scope(memory: Memory) -> str:
    return shorten_home(memory["project"]) if memory["project"] else "all projects"
