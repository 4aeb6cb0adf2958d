"""The rows of the lists."""

import re
from datetime import datetime

from rich.text import Text

from memd.display.labels import project_name
from memd.display.text import pluralize
from memd.protocol import Hit, Memory, Session
from memd_tui.draw.messages import speaker
from memd_tui.draw.pen import Block, Pen, broken, flat

_ACTIVE_SECONDS = 120


def hit(found: Hit) -> Block:
    def draw(pen: Pen) -> list[Text]:
        agent = None if found["role"] == "assistant" else found["agent"]
        title = None if found["title"][:30] == found["snippet"][:30] else found["title"]
        who = speaker(pen, found["role"], found["agent"], found["actor"])
        head = pen.joined(who, agent, found["project"] and project_name(found["project"]), _machine(found), title)
        return [pen.spread(head, pen.ago(found["time"])), *_excerpt(pen, found["snippet"], found["highlights"])]

    return Block(draw, f"message {found['id']}", gap=True, message=found)


def memory(found: Memory, marks: re.Pattern[str] | None = None) -> Block:
    def draw(pen: Pen) -> list[Text]:
        text = flat(found["text"], 16_000)
        (marked,) = pen.marked([Text(text)], marks)
        lines = _excerpt(pen, text, [[span.start, span.end] for span in marked.spans])
        for line in lines:
            line.style = "" if found["state"] == "active" else pen.inks.dim
        actor = None if found["actor"] == "owner" else found["actor"]
        where = project_name(found["project"]) if found["project"] else "all projects"
        return [
            *lines,
            pen.spread(pen.joined(*badges(pen, found), kind(pen, found), where, actor), pen.ago(found["time"])),
        ]

    return Block(draw, f"memory {found['id']}", gap=True, memory=found)


def session(found: Session, depth: int = 0, subagents: int = 0, *, unfolded: bool = False) -> Block:
    def draw(pen: Pen) -> list[Text]:
        inks, title = pen.inks, flat(found["title"]) or "(no title)"
        if depth:
            return [
                pen.spread(
                    Text.assemble((f"{'  ' * min(depth, 6)}↳ ", inks.secondary), title), f"{found['messages']:,}"
                )
            ]
        live = 0 <= (pen.now - datetime.fromisoformat(found["updated"])).total_seconds() < _ACTIVE_SECONDS
        facts = pen.joined(
            Text(flat(found["agent"]), inks.agent(found["agent"])),
            found["project"] and project_name(found["project"]),
            None if found["actor"] == "owner" else found["actor"],
            _machine(found),
            pluralize(found["messages"], "message"),
            "subagent" if found["parent"] else None,
        )
        below = Text(f"{'▾' if unfolded else '▸'} {pluralize(subagents, 'subagent')}" * bool(subagents), inks.secondary)
        when = Text("● live", inks.good) if live else pen.ago(found["updated"])
        return [pen.spread(Text(title), when), pen.spread(facts, below)]

    return Block(draw, f"session {found['id']}", gap=not depth, session=found)


def kind(pen: Pen, found: Memory) -> Text:
    inks = pen.inks
    colours = {"fact": inks.primary, "preference": inks.secondary, "decision": inks.good, "open_item": inks.warning}
    return Text(found["kind"].replace("_", " "), colours[found["kind"]])


def badges(pen: Pen, found: Memory) -> list[Text]:
    inks, state = pen.inks, found["state"]
    possible = (
        (found["conflict"], "! conflict", inks.bad),
        (state == "suggested", "? suggested", inks.warning),
        (is_new(found), "● new", inks.accent),
        (found["pinned"], "★ pinned", inks.warning),
        (state == "done", "✓ done", inks.dim),
        (state == "archived", "archived", inks.dim),
    )
    return [Text(label, ink) for holds, label, ink in possible if holds]


def awaits_review(found: Memory) -> bool:
    return found["state"] == "suggested" or is_new(found)


def is_new(found: Memory) -> bool:
    return not found["reviewed"] and found["state"] == "active"


def _machine(found: Hit | Session) -> str | None:
    return found["machine"] and f"on {found['machine']}"


def _excerpt(pen: Pen, text: str, highlights: list[list[int]]) -> list[Text]:
    """Return two lines of *text* at most, which hold its first match."""
    first = highlights[0] if highlights else [0, 0]
    start = 0
    if first[1] > (1.5 if text.isascii() else 0.8) * pen.width:
        start = max(0, first[0] - pen.width // 3)
        start = text.find(" ", start, first[0]) + 1 or start
    whole = Text(text)
    for low, high in highlights:
        whole.stylize(pen.inks.mark, low, high)
    whole = Text.assemble("…" if start else "", whole[start : start + 3 * pen.width])
    cut = len(broken(whole.plain, pen.width)[0])
    if cut >= len(whole):
        return [whole]
    return [whole[:cut], pen.spread(whole[cut + (whole.plain[cut] == " ") :])]
