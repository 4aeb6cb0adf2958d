"""Draw a message of a transcript. Tool calls, their results and long messages are *folded* until they are opened."""

import re
from collections.abc import Sequence

from rich.text import Text

from memd.display.labels import other_actor
from memd.display.text import pluralize
from memd.protocol import Hit, Message, Role, Session
from memd_tui.draw.edits import diff_of, draw_counts, draw_diff
from memd_tui.draw.palette import BOLD, Palette
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.snippets import with_relative_paths
from memd_tui.draw.text import clean_text, one_line

_FOLD_ABOVE_CHARS = 6000
# A folded message is cut at its last line break between these two lengths, or else at the first.
_FOLDED_MIN_CHARS = 1000
_FOLDED_MAX_CHARS = 2000
_MAX_MARKDOWN_CHARS = 30_000  # A longer message is drawn as plain text, since Markdown would take seconds.
_MIN_MARKDOWN_WIDTH = 10
_TOOL_SUMMARY_CHARS = 400
_INDENT = "  "
_BULLETS = {"user": "❯ ", "assistant": "● "}

_INLINE_MARKUP = r"[`*|]|~~~|\]\("  # Code, emphasis, a table, a fence or a link.
_LINE_MARKUP = r"^\s*(?:[-+>#]|\d+[.)] )"  # A list, a quote or a heading.
_MARKUP = re.compile(f"{_INLINE_MARKUP}|{_LINE_MARKUP}", re.MULTILINE)
# As in "command: make test", among a tool call's arguments
_MAIN_ARGUMENT = re.compile(
    r"^(?:command|cmd|file_path|absolute_path|pattern|query|url|description|path): (.*)", re.MULTILINE
)
# As in "Exit code: 0", which some agents put before the output of a command
_REPORT_LINE = r"(?:Chunk ID|Wall time|Exit code|Process \w+|Original token|Total output).*\n"
_RUN_REPORT = re.compile(rf"\A(?:{_REPORT_LINE})+Output:\n(?=.)")


def draw_speaker(renderer: Renderer, role: Role, session: Session | Hit) -> Text:
    """Return who speaks in a *role* in a session: "you" or another person's name, the agent, "tool" or "note"."""
    palette = renderer.palette
    if role == "user":
        actor = other_actor(session["actor"])
        return Text(one_line(actor) if actor else "you", palette.accent + BOLD)
    if role == "assistant":
        return Text(one_line(session["agent"]), palette.agent_style(session["agent"]) + BOLD)
    return Text("tool" if role == "tool" else "note", palette.dim + BOLD)


def is_foldable(message: Message) -> bool:
    """Return whether a message is drawn shortened unless it is unfolded."""
    return message["role"] == "tool" or len(message["text"]) > _FOLD_ABOVE_CHARS


def draw_message(
    renderer: Renderer, message: Message, session: Session, *, unfolded: bool, highlights: re.Pattern[str] | None
) -> list[Text]:
    """Return a message's lines, with the matches of *highlights* highlighted."""
    if message["role"] == "tool":
        if unfolded:
            return _draw_unfolded_tool(renderer, message, session, highlights)
        return renderer.highlight([_draw_folded_tool(renderer, message, session)], highlights)

    speaker = draw_speaker(renderer, message["role"], session)
    bullet = (_BULLETS.get(message["role"], "○ "), speaker.style)
    title = renderer.fit_line(Text.assemble(bullet, speaker), renderer.format_time(message["time"]))
    text = message["text"]
    if unfolded or not is_foldable(message):
        return [title, *renderer.highlight(_draw_body(renderer, text), highlights)]
    cut = max(text.rfind("\n", 0, _FOLDED_MAX_CHARS), _FOLDED_MIN_CHARS)
    more = Text(f"  ▸ {len(text) - cut:,} more characters", renderer.palette.dim)
    return [title, *renderer.highlight(_draw_body(renderer, text[:cut]), highlights), more]


def draw_subagent_link(renderer: Renderer, subagent: Session) -> Text:
    """Return the line that marks where, in its parent's transcript, a subagent's session began."""
    title = Text.assemble(("  ↳ subagent  ", renderer.palette.secondary), one_line(subagent["title"]))
    return renderer.fit_line(title, pluralize(subagent["messages"], "message"))


def draw_text(renderer: Renderer, text: str) -> Sequence[Text]:
    """Return the lines of what someone said, with any Markdown rendered. They are cached, and must not be changed."""
    if len(text) <= _MAX_MARKDOWN_CHARS and _MARKUP.search(text):
        from memd_tui.draw.markdown import render_markdown  # Its lexers are slow to import.

        if lines := render_markdown(clean_text(text), max(renderer.width, _MIN_MARKDOWN_WIDTH), renderer.palette):
            return lines
    return renderer.wrap(text)


def _draw_body(renderer: Renderer, text: str) -> list[Text]:
    return [Text.assemble(_INDENT, line) for line in draw_text(renderer.narrow(len(_INDENT)), text)]


def _draw_folded_tool(renderer: Renderer, message: Message, session: Session) -> Text:
    """Return one line: an edit's files and size, a call's main argument, or a result's start and number of lines."""
    palette = renderer.palette
    text = _tool_text(message)
    size = Text()
    if diff := diff_of(message["tool"] or "", message["text"]):
        line = _tool_title(palette, message["tool"] or "", "▸")
        summary = ", ".join(diff.paths)
        size = draw_counts(renderer, diff.added, diff.removed)
    elif message["tool"]:
        line = _tool_title(palette, message["tool"], "▸")
        main_argument = _MAIN_ARGUMENT.search(text)
        summary = main_argument[1] if main_argument else text
    else:
        line = Text.assemble(("    └ ", palette.faint))
        summary = _RUN_REPORT.sub("", text)
        line_count = text.count("\n") + 1
        if line_count > 1:
            size = Text(f"{line_count:,} lines", palette.faint)
    line.append(_shorten_paths(one_line(summary, _TOOL_SUMMARY_CHARS), session), palette.dim)
    return renderer.fit_line(line, size)


def _draw_unfolded_tool(
    renderer: Renderer, message: Message, session: Session, highlights: re.Pattern[str] | None
) -> list[Text]:
    palette = renderer.palette
    if message["tool"]:
        title = _tool_title(palette, message["tool"], "▾")
        margin = "    │ "
    else:
        title = Text.assemble(("    ▾ ", palette.faint), ("result", palette.dim))
        margin = "      │ "
    if diff := diff_of(message["tool"] or "", message["text"], whole=True):
        title.append(_shorten_paths(one_line(", ".join(diff.paths)), session), palette.dim)
        lines = draw_diff(renderer.narrow(len(margin)), diff.lines)
    else:
        lines = renderer.narrow(len(margin)).wrap(_tool_text(message))
    body = renderer.highlight(lines, highlights)
    return [
        renderer.fit_line(title, renderer.format_time(message["time"])),
        *(Text.assemble((margin, palette.faint), line) for line in body),
    ]


def _shorten_paths(text: str, session: Session) -> str:
    """Give the paths in a text from the session's project, or from its folder if that is another checkout."""
    project = session["project"]
    is_in_project = f"{session['cwd']}/".startswith(f"{project}/")
    return with_relative_paths(Text(text), [project, None if is_in_project else session["cwd"]]).plain


def _tool_title(palette: Palette, tool: str, arrow: str) -> Text:
    return Text.assemble((f"  {arrow} ", palette.dim), (one_line(tool), palette.primary), " ")


def _tool_text(message: Message) -> str:
    """Return a result's text, or a call's arguments, which follow the tool's name in its text."""
    if message["tool"]:
        return message["text"].removeprefix(message["tool"]).strip()
    return message["text"]
