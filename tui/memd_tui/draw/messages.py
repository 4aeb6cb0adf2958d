"""A message in the reader."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rich.style import Style
from rich.text import Text

from memd.display.text import pluralize
from memd.protocol import Message, Role, Session
from memd_tui.draw.pen import Pen, flat, plain

FOLD_CHARS = 6000
MARKDOWN_CHARS = 30_000
"""A longer message is shown as plain text, since Markdown would hold up the screen for seconds."""
_MARKUP = re.compile(r"[`*|]|~~~|\]\(|^\s*(?:[-+>#]|\d+[.)] )", re.MULTILINE)
_MAIN_ARGUMENT = re.compile(
    r"^(?:command|cmd|file_path|absolute_path|pattern|query|url|description|path): (.*)", re.MULTILINE
)
_RUN_REPORT = re.compile(
    r"\A(?:(?:Chunk ID|Wall time|Exit code|Process \w+|Original token|Total output).*\n)+Output:\n(?=.)"
)


def speaker(pen: Pen, role: Role, agent: str, actor: str) -> Text:
    if role == "user":
        return Text("you" if actor == "owner" else flat(actor), pen.inks.accent + Style(bold=True))
    if role == "assistant":
        return Text(flat(agent), pen.inks.agent(agent) + Style(bold=True))
    return Text("tool" if role == "tool" else "note", pen.inks.dim + Style(bold=True))


def is_foldable(message: Message) -> bool:
    return message["role"] == "tool" or len(message["text"]) > FOLD_CHARS


def lines(pen: Pen, message: Message, session: Session, *, unfolded: bool, marks: re.Pattern[str] | None) -> list[Text]:
    if message["role"] == "tool":
        return _tool(pen, message, unfolded, marks)
    text, sign = message["text"], {"user": "❯ ", "assistant": "● "}.get(message["role"], "○ ")
    name = speaker(pen, message["role"], session["agent"], session["actor"])
    head = pen.spread(Text.assemble((sign, name.style), name), pen.when(message["time"]))
    if unfolded or len(text) <= FOLD_CHARS:
        return [head, *pen.marked(_body(pen, text), marks)]
    shown = text[: max(text.rfind("\n", 0, FOLD_CHARS // 3), FOLD_CHARS // 6)]
    more = Text(f"  ▸ {len(text) - len(shown):,} more characters", pen.inks.dim)
    return [head, *pen.marked(_body(pen, shown), marks), more]


def subagent(pen: Pen, session: Session) -> Text:
    name = Text.assemble(("  ↳ subagent  ", pen.inks.secondary), flat(session["title"]))
    return pen.spread(name, pluralize(session["messages"], "message"))


def _body(pen: Pen, text: str) -> Sequence[Text]:
    if len(text) > MARKDOWN_CHARS or not _MARKUP.search(text):
        return pen.wrap(text, first="  ")
    from memd_tui.draw.markdown import rendered  # Its lexers are slow to import.

    found = rendered(plain(text), max(pen.width - 2, 10), pen.inks)
    return [Text.assemble("  ", line) for line in found] or pen.wrap(text, first="  ")


def _tool(pen: Pen, message: Message, unfolded: bool, marks: re.Pattern[str] | None) -> list[Text]:
    inks, name, text = pen.inks, message["tool"], message["text"]
    arrow = "▾" if unfolded else "▸"
    if name:
        text = text.removeprefix(name).strip()
        head = Text.assemble((f"  {arrow} ", inks.dim), (flat(name), inks.primary), " ")
    else:
        head = Text.assemble((f"    {'▾' if unfolded else '└'} ", inks.faint))
    count = text.count("\n") + 1
    if not unfolded:
        gist = ((found[1] if (found := _MAIN_ARGUMENT.search(text)) else text) if name else _RUN_REPORT.sub("", text))[
            :400
        ]
        line = pen.spread(
            head.append(flat(gist), inks.dim), Text(f"{count:,} lines" * (count > 1 and not name), inks.faint)
        )
        return pen.marked([line], marks)
    indent = "    │ " if name else "      │ "
    body = pen.marked(replace(pen, width=pen.width - len(indent)).wrap(text), marks)
    title = head.append("" if name else "result", inks.dim)
    return [pen.spread(title, pen.when(message["time"])), *(Text.assemble((indent, inks.faint), line) for line in body)]
