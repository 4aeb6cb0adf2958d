"""The commands that search, list, read and resume sessions."""

from __future__ import annotations

import os
import sys
from argparse import Namespace

from memd.cli import admin, memories, progress
from memd.cli import options as shared
from memd.cli import output as out
from memd.cli.output import SHORT_ID, remark, styled
from memd.client import Client
from memd.errors import NotFound

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memd.protocol import Found, Hit, Message, MessagePage, Resumption, Session

_FILTERS = ("agent", "project", "actor", "session", "role", "since", "until")
_AROUND = 11
_TOOL_LINES = 3


def search(options: Namespace) -> None:
    client, filters = Client(), shared.filters(options, _FILTERS)

    def ask() -> Found:
        return client.search(options.query, limit=options.limit, mode=options.mode, explain=options.explain, **filters)

    if options.mode == "semantic" or options.session or _is_new(client):
        progress.caught_up(client)
        if options.mode != "keyword":
            progress.for_model(client)
    found = ask()
    if not found["hits"] or found["pending"]["files"] or found["pending"]["keywords"]:
        progress.for_files(client)
        if not found["hits"] and options.mode != "keyword" and not client.started_daemon:
            progress.for_model(client)
        found = ask()
    if options.json:
        out.print_json(found)
    else:
        if found["memories"]:
            out.table([[("memory", "match"), *memories.row(memory)] for memory in found["memories"]])
        for number, hit in enumerate(found["hits"]):
            print(end="\n" if number or found["memories"] else "")
            _print_hit(hit)
        if not found["hits"] and not found["memories"]:
            _say_nothing_fits(client, f"Nothing matches {options.query!r}", filters)
        elif found["hits"] and sys.stdout.isatty():
            best = found["hits"][0]
            print(styled(f"\nRead one in place: memd show {best['session'][:SHORT_ID]} {best['id'][:SHORT_ID]}", "dim"))
    if options.mode != "keyword" and not options.json:
        _remark_on_meaning(client, found)


def list_sessions(options: Namespace) -> None:
    client, filters = progress.caught_up(Client()), shared.filters(options, _FILTERS)
    subagents = options.subagents or options.json
    page = progress.unless_empty(
        client,
        lambda: client.sessions(limit=options.limit, cursor=options.cursor, subagents=subagents, **filters),
        "sessions",
    )
    if options.json:
        return out.print_json(page)
    if not page["sessions"]:
        return _say_nothing_fits(client, "There is no session", filters)
    head = [(name, "dim") for name in ("SESSION", "LAST ACTIVE", "AGENT", "PROJECT", " MSGS", "TITLE")]
    out.table([head, *map(_session_row, page["sessions"])])
    return (
        remark("There are more: raise --limit, or narrow the list.") if page["next"] and sys.stdout.isatty() else None
    )


def show(options: Namespace) -> None:
    client, around = Client(), options.around or options.message
    progress.for_session(client, options.session)
    limit = options.limit if options.limit is not None else _AROUND if around else None
    page = client.session(options.session, around=around, limit=1000 if limit is None else limit)
    if not options.json:
        _print_heading(page["session"])
    whole: MessagePage = {"session": page["session"], "messages": [], "start": page["start"], "next": None}
    while True:
        for message in page["messages"]:
            if options.json:
                whole["messages"].append(message)
            else:
                marked = bool(around and message["id"].startswith(around.lower()))
                _print_message(message, marked=marked, full=options.full or marked)
        if limit is not None or not page["next"]:
            break
        page = client.session(page["session"]["id"], cursor=page["next"], limit=1000)
    if options.json:
        out.print_json(whole | {"next": page["next"]})


def resume(options: Namespace) -> None:
    client = Client()
    progress.for_session(client, options.session)
    result = client.call("sessions.resume", id=options.session)
    if options.json:
        return out.print_json(result)
    return go_on(result, run=not options.print and sys.stdin.isatty() and sys.stdout.isatty())


def go_on(resumption: Resumption, *, run: bool) -> None:
    """Become the agent that resumes a session, or only print its command."""
    import shlex

    command, cwd, session = resumption["command"], resumption["cwd"], resumption["session"]
    line = (f"cd {shlex.quote(cwd)} && " if cwd else "") + shlex.join(command)
    if not session["transcript"]:
        remark(
            f"Its transcript is gone, so {command[0]} may not find it. To read it: memd show {session['id'][:SHORT_ID]}"
        )
    if not run:
        return print(out.inert(line))
    remark(line)
    try:
        os.chdir(cwd or ".")
        os.environ["PWD"] = os.getcwd()
    except OSError as error:
        raise NotFound(f"Cannot enter {cwd}, where this session ran: {error.strerror}.") from None
    try:
        os.execvp(command[0], command)
    except OSError as error:
        raise NotFound(f"Cannot run {command[0]}: {error.strerror}. Is it installed and on PATH?") from None


def _is_new(client: Client) -> bool:
    client.connect()
    return client.started_daemon


def _say_nothing_fits(client: Client, sentence: str, filters: dict[str, str]) -> None:
    if not client.status()["sessions"]:
        return admin.say_where_it_looked(client)
    remark(
        sentence
        + (" with " + " ".join(f"--{name} {value}" for name, value in filters.items()) if filters else "")
        + "."
    )
    for name in ("agent", "project", "actor"):
        if name in filters and not client.call("sessions.list", limit=1, **{name: filters[name]})["sessions"]:
            remark(f"No session has the {name} {filters[name]!r}. To see what there is: memd sessions")
    return None


def _remark_on_meaning(client: Client, found: Found) -> None:
    if not found["semantic"]:
        if (model := client.status()["model"])["state"] not in ("off", "ready"):
            remark(f"Searched by keyword alone. Model: {admin.model_state(model).partition(';')[0]}.")
    elif (progress := found["pending"]["embeddings"]) > 20:
        remark(f"Every message was searched by keyword; {progress:,} are not yet searchable by meaning.")


def _print_hit(hit: Hit) -> None:
    actor = [] if hit["actor"] == "owner" else [(hit["actor"], "")]
    ids = f"{hit['session'][:SHORT_ID]} {hit['id'][:SHORT_ID]}"
    cells = [
        (ids, "id"),
        (out.when(hit["time"]), "dim"),
        (hit["agent"], ""),
        (out.project_name(hit["project"]), "bold"),
    ]
    cells += [*actor, *[(f"on {hit['machine']}", "dim")] * bool(hit["machine"]), (hit["role"], hit["role"])]
    room = (out.columns() or 130) - sum(out.width(text) + 2 for text, _ in cells)
    cells += (
        [(out.fitted(hit["title"], room), "dim")] if room >= 16 and hit["title"][:40] != hit["snippet"][:40] else []
    )
    print("  ".join(styled(*cell) for cell in cells))
    print(out.wrapped(hit["snippet"], hit["highlights"], "    "))
    if why := hit.get("explanation"):
        parts = " + ".join(f"{name} {value:.2f}" for name, value in why["parts"].items())
        factors = "".join(f" * {name} {value:.2f}" for name, value in why["factors"].items())
        print(styled(out.wrapped(f"score {hit['score']:.2f} from ({parts}){factors}", [], "    "), "dim"))


def _session_row(session: Session) -> list[tuple[str, str]]:
    marks = ("↳ " if session["parent"] else "") + ("" if session["actor"] == "owner" else f"[{session['actor']}] ")
    marks += f"(on {session['machine']}) " if session["machine"] else ""
    return [
        (session["id"][:SHORT_ID], "id"),
        (out.when(session["updated"]), "dim"),
        (session["agent"], ""),
        (out.project_name(session["project"]), "bold"),
        (f"{session['messages']:>5}", "dim"),
        (marks + session["title"], ""),
    ]


def _print_heading(session: Session) -> None:
    facts = [
        session["agent"],
        out.place(session["project"] or "no project"),
        out.counted(session["messages"], "message"),
    ]
    facts += [f"actor {session['actor']}"] if session["actor"] != "owner" else []
    facts += [f"subagent of {session['parent'][:SHORT_ID]}"] if session["parent"] else []
    facts += [f"on {session['machine']}"] if session["machine"] else []
    facts += [] if session["transcript"] or session["machine"] else ["no transcript on disk"]
    print(styled(session["id"][:SHORT_ID], "id"), styled(session["title"], "bold"))
    print(styled(" · ".join(facts), "dim"))


def _print_message(message: Message, *, marked: bool, full: bool) -> None:
    role, lines = message["role"], message["text"].split("\n")
    if role == "tool" and not full:
        room = (out.columns() or 160) - 6
        if message["tool"]:
            return print(styled("  → " + out.fitted(message["text"][: 4 * room], room), "dim"))
        lines = [out.fitted(line[: 4 * room], room) for line in lines if line.strip()]
        more = [f"… {len(lines) - _TOOL_LINES:,} more lines"] if len(lines) > _TOOL_LINES + 1 else lines[_TOOL_LINES:]
        return print("\n".join(styled("    " + line, "dim") for line in [*lines[:_TOOL_LINES], *more]))
    label = {"tool": "tool call" if message["tool"] else "tool result"}.get(role, role)
    heading = f"{styled(label, role)}  {styled(out.when(message['time']), 'dim')}"
    print(f"\n{heading}  {styled(message['id'][:SHORT_ID], 'id')}{styled('  ◀', 'match') if marked else ''}")
    return print("\n".join(out.wrapped(line.expandtabs(4), [], "  ") for line in lines))
