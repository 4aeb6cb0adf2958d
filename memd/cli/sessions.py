"""`memd sessions` and `memd show`: list the stored sessions, and print one's messages.

A session is one conversation with an agent (an AI tool). A *subagent* is an agent that another one started, and its
session has that one's as its `parent`. An *actor* is the person whom a session concerns.
"""

from __future__ import annotations

import sys
from argparse import Namespace

from memd.cli import progress
from memd.cli.empty_results import explain_empty_result
from memd.cli.options import given_params
from memd.cli.output import COLUMN_GAP, Cell, print_json, print_table, remark, stylize, terminal_width, wrap_line
from memd.cli.work_output import print_episode
from memd.client import Client
from memd.display.labels import agent_label, format_time, other_actor, project_name, short_id, shorten_home
from memd.display.text import fit_on_line, pluralize
from memd.text import work_facts

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from collections.abc import Iterator

    from memd.protocol import Message, MessagePage, Session

_HEADINGS = ("SESSION", "LAST ACTIVE", "AGENT", "PROJECT", " MSGS", "TITLE")
_PAGE_MESSAGES = 1000
_MESSAGES_AROUND = 11  # The one that was named, and five on each side.
_TOOL_RESULT_LINES = 3
_PIPE_WIDTH = 160  # The columns that are assumed when stdout is no terminal.
_TOOL_MARGIN = 6  # The columns that are kept free for the indent of a tool's line.
_CHARS_PER_COLUMN = 4  # Bounds how much of a huge line is read. It is over 1 since runs of spaces are collapsed.


def list_sessions(options: Namespace) -> None:
    """List a page of sessions, newest first. JSON always includes the subagents' sessions."""
    client = Client()
    filters = given_params(options, "agent", "project", "actor", "since", "until")
    subagents = options.subagents or options.json
    page = progress.fetch_listing(
        client,
        lambda: client.sessions(limit=options.limit, cursor=options.cursor, subagents=subagents, **filters),
        "sessions",
    )
    if options.json:
        print_json(page)
    elif not page["sessions"]:
        explain_empty_result(client, "There is no session", filters)
    else:
        print_table(map(_session_row, page["sessions"]), _HEADINGS)
        if page["next"] and sys.stdout.isatty():
            remark("There are more: raise --limit, or narrow the list.")


def show(options: Namespace) -> None:
    """Print a session: all of it, its first `--limit` messages, or those around one message."""
    client = Client()
    around = options.around or options.message
    progress.wait_for_session(client, options.session)
    if options.outline:
        _show_outline(client, options)
        return
    pages = _fetch_pages(client, options.session, around=around, limit=options.limit)
    if options.json:
        print_json(_join_pages(list(pages)))
        return
    for number, page in enumerate(pages):
        if number == 0:
            _print_heading(page["session"])
        for message in page["messages"]:
            is_named = bool(around and message["id"].startswith(around.lower()))
            if message["role"] == "tool" and not (options.full or is_named):
                _print_tool_summary(message)
            else:
                _print_message(message, is_named=is_named)


def _show_outline(client: Client, options: Namespace) -> None:
    """Print a session's requests in order, each with what came of it. JSON has the latest first, as `episodes` has."""
    if options.around or options.message:
        options.parser.error("an outline is of a whole session, so give no message")
    session = client.session(options.session, limit=1)["session"]
    limit = _PAGE_MESSAGES if options.limit is None else options.limit
    page = client.call("episodes", session=session["id"], limit=limit)
    if options.json:
        print_json(page)
        return
    _print_heading(session)
    for episode in reversed(page["episodes"]):
        print()
        print_episode(episode, work_facts.episode_facts(episode))
    if page["next"]:
        remark("These are its last requests. There are earlier ones.")


def _fetch_pages(client: Client, session_id: str, *, around: str | None, limit: int | None) -> Iterator[MessagePage]:
    """Yield one page if a message or a limit is given, and otherwise every page of the session."""
    if limit is None and around:
        limit = _MESSAGES_AROUND
    page = client.session(session_id, around=around, limit=_PAGE_MESSAGES if limit is None else limit)
    yield page
    while limit is None and page["next"]:
        page = client.session(page["session"]["id"], cursor=page["next"], limit=_PAGE_MESSAGES)
        yield page


def _join_pages(pages: list[MessagePage]) -> MessagePage:
    messages = []
    for page in pages:
        messages += page["messages"]
    return {"session": pages[0]["session"], "messages": messages, "start": pages[0]["start"], "next": pages[-1]["next"]}


def _session_row(session: Session) -> list[Cell]:
    prefix = "↳ " if session["parent"] else ""
    if actor := other_actor(session["actor"]):
        prefix += f"[{actor}] "
    if session["machine"]:
        prefix += f"(on {session['machine']}) "
    if session["scripted"]:
        prefix += "(scripted) "
    return [
        (short_id(session["id"]), "id"),
        (format_time(session["updated"]), "dim"),
        (session["agent"], ""),
        (project_name(session["project"]), "bold"),
        (f"{session['messages']:>5}", "dim"),
        (prefix + session["title"], ""),
    ]


def _print_heading(session: Session) -> None:
    project = shorten_home(session["project"] or "no project")
    agent = agent_label(session["agent"], scripted=session["scripted"])
    facts = [agent, project, pluralize(session["messages"], "message")]
    if actor := other_actor(session["actor"]):
        facts.append(f"actor {actor}")
    if session["parent"]:
        facts.append(f"subagent of {short_id(session['parent'])}")
    if session["machine"]:
        facts.append(f"on {session['machine']}")
    elif not session["transcript"]:
        facts.append("no transcript on disk")
    print(stylize(short_id(session["id"]), "id"), stylize(session["title"], "bold"))
    print(stylize(" · ".join(facts), "dim"))


def _print_tool_summary(message: Message) -> None:
    """Print a tool call on one line, or the first few lines of a tool's result."""
    room = (terminal_width() or _PIPE_WIDTH) - _TOOL_MARGIN

    def shorten(text: str) -> str:
        return fit_on_line(text[: _CHARS_PER_COLUMN * room], room)

    if message["tool"]:  # A call has the tool's name here, and a result has none.
        print(stylize("  → " + shorten(message["text"]), "dim"))
        return
    lines = [shorten(line) for line in message["text"].split("\n") if line.strip()]
    hidden = len(lines) - _TOOL_RESULT_LINES
    if hidden > 1:  # A single line takes no more room than the note that would replace it.
        lines[_TOOL_RESULT_LINES:] = [f"… {hidden:,} more lines"]
    print("\n".join(stylize("    " + line, "dim") for line in lines))


def _print_message(message: Message, *, is_named: bool) -> None:
    """Print a message in full, with a pointer beside it if it is the one that the command named."""
    label: str = message["role"]
    if label == "tool":
        label = "tool call" if message["tool"] else "tool result"
    heading = [
        stylize(label, message["role"]),
        stylize(format_time(message["time"]), "dim"),
        stylize(short_id(message["id"]), "id"),
    ]
    pointer = stylize("  ◀", "match") if is_named else ""
    print("\n" + COLUMN_GAP.join(heading) + pointer)
    for line in message["text"].split("\n"):
        print(wrap_line(line.expandtabs(4), "  "))
