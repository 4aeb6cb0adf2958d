"""The commands and their options."""

from __future__ import annotations

import argparse
import gc
import sys
from functools import partial
from importlib import import_module

from memd import __version__
from memd.cli import admin, memories, sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_KINDS = ["fact", "preference", "decision", "open_item"]
_TIME_HELP = "a date (2026-03-01), an ISO time, today, yesterday, or an age (90m, 12h, 7d, 2w, 6mo)"


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = build(next(iter(arguments), None))
    arguments, words = _without_words(arguments)
    options, rest = parser.parse_known_args(arguments)
    if hasattr(options, "query"):  # Words can come after options, and `--force` is as good a query as any.
        if misspelt := next(filter(None, (_misspelt(word, options) for word in rest)), None):
            options.parser.error(misspelt)
        options.query = " ".join([*options.query, *rest, *words]).replace("\0", "")
        if not options.query.strip() and options.run is sessions.search:
            options.parser.error("say what to look for")
    elif rest:
        options.parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return options


def _without_words(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Keep argparse from reading a query's `-name` as `-n ame`, or anything after `--` as an option."""
    if arguments[:1] not in (["search"], ["memories"], ["context"]):
        return arguments, []
    end = arguments.index("--") if "--" in arguments else len(arguments)
    shielded = [
        f"\0{word}" if word[:1] == "-" and word[1:3].isalpha() and len(word) > 2 else word for word in arguments[:end]
    ]
    return shielded, arguments[end + 1 :]


def _command(
    commands: Any, name: str, run: Callable[[argparse.Namespace], object] | None, summary: str, *, json: bool = True
) -> argparse.ArgumentParser:
    sub: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
    )
    sub.set_defaults(run=run or (lambda _: sub.print_help()), parser=sub)
    if json:
        sub.add_argument("--json", action="store_true", help="print the result as JSON")
    return sub


def build(wanted: str | None = None) -> argparse.ArgumentParser:
    """The commands after the *wanted* one's group are left out, since they take as long to set up as a search does."""
    parser = argparse.ArgumentParser(
        prog="memd",
        description="One memory for every AI agent on this machine. With no command, it opens the TUI.",
    )
    parser.add_argument("--version", action="version", version=f"memd {__version__}")
    parser.set_defaults(run=_lazily("tui"), parser=parser)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for add in (
        _session_commands,
        _memory_commands,
        _data_commands,
        _agent_commands,
        _http_commands,
        _peer_commands,
        _daemon_commands,
    ):
        add(partial(_command, commands))
        if wanted in commands.choices:
            break
    return parser


def _session_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    sub = command("search", sessions.search, "find what was said, by word and by meaning")
    sub.add_argument("query", nargs="*", metavar="QUERY", help='plain text; "double quotes" ask for an exact phrase')
    _filters(sub, limit=10)
    sub.add_argument("--session", help="only this session")
    sub.add_argument("--role", choices=["user", "assistant", "tool", "other"], help="only this kind of speaker")
    sub.add_argument("--mode", choices=["hybrid", "keyword", "semantic"], default="hybrid", help="how to match")
    sub.add_argument("--explain", action="store_true", help="show what each score is made of")

    sub = command("sessions", sessions.list_sessions, "list sessions, newest first")
    _filters(sub, limit=20)
    sub.add_argument("--subagents", action="store_true", help="also list subagents' sessions")
    sub.add_argument("--cursor", help="go on from the `next` of an earlier --json page")

    sub = command("show", sessions.show, "read a session")
    sub.add_argument("session", metavar="SESSION", help="its id or the agent's, or the start of either")
    sub.add_argument("message", nargs="?", metavar="MESSAGE", help="show only what surrounds this message")
    sub.add_argument("--around", metavar="MESSAGE", help="the same as giving MESSAGE")
    sub.add_argument("-n", "--limit", type=int, metavar="N", help="at most this many messages")
    sub.add_argument("--full", action="store_true", help="do not shorten tool calls and their output")

    sub = command("resume", sessions.resume, "go on with a session in its own agent")
    sub.add_argument("session", metavar="SESSION", help="its id or the agent's, or the start of either")
    sub.add_argument("--print", action="store_true", help="print the command and do not run it, as in a pipe")

    sub = command("handoff", memories.handoff, "print what a fresh session needs to carry on another")
    sub.add_argument("session", nargs="?", metavar="SESSION", help="by default, this project's latest")


def _memory_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    sub = command("remember", memories.remember, "write a memory")
    sub.add_argument("text", nargs="+", metavar="TEXT", help="what to remember; - reads standard input")
    sub.add_argument("--kind", choices=_KINDS, help="by default, fact")
    _scope(sub, "the only project in which it holds", "whom it is about, if not you")
    sub.add_argument("--replaces", metavar="ID", help="make it the new value of this memory")

    sub = command("memories", memories.list_memories, "list or search memories")
    sub.add_argument("query", nargs="*", metavar="QUERY", help="only those that fit, the best first")
    sub.add_argument("-n", "--limit", type=int, default=100, metavar="N", help="at most this many (100)")
    sub.add_argument("--kind", choices=_KINDS, help="only this kind")
    states = ["active", "suggested", "done", "archived", "all"]
    sub.add_argument("--state", choices=states, default="active", help="by default, active")
    _scope(sub, "only what holds in this project", "only this person's")
    sub.add_argument("--cursor", help="go on from the `next` of an earlier --json page")

    actions = command("memory", None, "look at one memory, or change it", json=False).add_subparsers(
        title="actions", metavar="ACTION"
    )
    for name, review, summary in (
        ("keep", memories.keep, "approve suggestions, so that agents get them"),
        ("reject", memories.reject, "turn suggestions down, so that they are not made again"),
    ):
        sub = _command(actions, name, review, summary)
        sub.add_argument("ids", nargs="+", metavar="ID", help="each memory's id, or its start")
    for name, run, summary in (
        ("show", memories.show, "show it with the messages that it cites"),
        ("history", memories.history, "show its revisions"),
        ("pin", memories.setter("Pinned", pinned=True), "put it first in every brief"),
        ("unpin", memories.setter("Unpinned", pinned=False), "undo pin"),
        ("done", memories.setter("Done with", state="done"), "mark it as done"),
        ("archive", memories.setter("Archived", state="archived"), "keep it from agents, in a way that can be undone"),
        ("restore", memories.setter("Restored", state="active"), "undo archive or done"),
        ("edit", memories.edit, "change its text in $EDITOR, or set the fields that are given"),
    ):
        sub = _command(actions, name, run, summary)
        sub.add_argument("id", metavar="ID", help="the memory's id, or its start")
    sub.add_argument("--text", help="its new text")
    sub.add_argument("--kind", choices=_KINDS, help="its new kind")
    where = sub.add_mutually_exclusive_group()
    _complete_folders(where.add_argument("--project", help="make it hold in this project only"))
    where.add_argument("--everywhere", action="store_true", help="make it hold in all projects")

    sub = command("context", memories.context, "print what an agent would be given: the brief, or recall for a prompt")
    sub.add_argument("query", nargs="*", metavar="QUERY", help="the prompt")
    _scope(sub, "by default, the current folder's", "whose memory, if not yours")
    sub.add_argument("--all-projects", action="store_true", help="draw on every project")
    sub.add_argument("--session", help="the asking session, whose own messages are left out")
    sub.add_argument(
        "--budget", type=int, metavar="N", help="at most this many characters (4000, or 2000 for a prompt)"
    )


def _data_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    sub = command("forget", memories.forget, "erase something for good")
    what = sub.add_mutually_exclusive_group(required=True)
    what.add_argument("--memory", metavar="ID", help="a memory, and its statement in the messages that it cites")
    what.add_argument("--message", metavar="ID", help="a message")
    what.add_argument("--session", metavar="ID", help="a session and its subagents")
    _complete_folders(what.add_argument("--project", help="a project's sessions and memories"))
    what.add_argument("--actor", help="all of one person's sessions and memories")
    what.add_argument(
        "--text", help="every message and memory that holds this string or phrase; - reads standard input"
    )
    what.add_argument("--excluded", action="store_true", default=None, help="what was read before [exclude] covered it")
    sub.add_argument("--preview", action="store_true", help="only say what would go")
    sub.add_argument("-y", "--yes", action="store_true", help="do not ask")

    sub = command("export", _lazily("export"), "print all that is stored, as JSON Lines", json=False)
    sub.add_argument("--markdown", action="store_true", help="print the active memories as Markdown")
    sub.add_argument("--session", help="print this session as Markdown")
    sub = command("import", _lazily("import_"), "read an export, a Markdown list, or Strands' or Mem0's memories")
    sub.add_argument("file", metavar="FILE", help="a file, a memory folder, or - for standard input")
    sub.add_argument("--preview", action="store_true", help="import nothing, and say what its forgets would erase")
    sub.add_argument("-y", "--yes", action="store_true", help="also erase what the export has forgotten, unasked")
    _scope(sub, "the project of the notes", "whose notes they are, if not yours")


def _agent_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    for name, summary in (
        ("connect", "give an agent memd's hook and MCP server"),
        ("disconnect", "take memd out of an agent's settings"),
    ):
        sub = command(name, _lazily("connect", name), summary, json=False)
        sub.add_argument(
            "agents",
            nargs="*",
            metavar="AGENT",
            help="claude, codex, gemini, opencode, copilot or cursor; by default, all that are found",
        )
        sub.add_argument("--dry-run", action="store_true", help="only show what would change")
    sub = command("mcp", _lazily("mcp"), "serve the memory tools over stdio, for an MCP client", json=False)
    _scope(sub, "by default, the current folder's", "whose memory, if not yours")
    sub.add_argument(
        "--hooked", action="store_true", help="tell the model that a hook recalls, and that turns are saved"
    )
    sub.add_argument("--watched", action="store_true", help="tell the model to recall, and that turns are saved")
    sub = command("hook", None, "read an agent's hook event, and print recall for it", json=False)
    sub.add_argument("agent", metavar="AGENT", help="claude, codex or gemini")


def _http_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    sub = command("http", _lazily("tokens", "switch"), "turn serving over HTTP on or off", json=False)
    sub.add_argument("state", choices=["on", "off"], help="it is written to config.toml")
    sub.add_argument("--port", type=int, metavar="N", help="the port on 127.0.0.1 (7433)")
    actions = command("token", None, "give a program access over HTTP", json=False).add_subparsers(
        title="actions", metavar="ACTION"
    )
    sub = _command(actions, "create", _lazily("tokens", "create"), "make a token, and show it this once")
    sub.add_argument("name", nargs="?", metavar="NAME", help="what to list and revoke it by")
    sub.add_argument(
        "--actor", action="append", help="whom it may reach, by default you; * matches any but you; repeatable"
    )
    _complete_folders(
        sub.add_argument("--project", action="append", help="a project that it may reach, by default all; repeatable")
    )
    sub.add_argument(
        "--permission", action="append", metavar="LIST", help="of read, write, forget and admin; by default read,write"
    )
    _command(actions, "list", _lazily("tokens", "list_tokens"), "list the tokens")
    sub = _command(actions, "revoke", _lazily("tokens", "revoke"), "end a token's access")
    sub.add_argument("name", metavar="NAME", help="its name")


def _lazily(module: str, function: str = "run") -> Callable[[argparse.Namespace], object]:
    def run(options: argparse.Namespace) -> object:
        gc.disable()  # Collecting during a large import only delays it.
        loaded = import_module(f"memd.cli.{module}")
        gc.enable()
        return getattr(loaded, function)(options)

    return run


def _scope(sub: argparse.ArgumentParser, project: str, actor: str) -> None:
    _complete_folders(sub.add_argument("--project", help=f"{project}: a folder in it, or its name"))
    sub.add_argument("--actor", help=actor)


def _peer_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    sub = command("pair", _lazily("peers", "pair"), "print an invite for another machine of yours, or join with one")
    sub.add_argument("invite", nargs="*", metavar="INVITE", help="what `memd pair` printed on the other machine")
    sub.add_argument("--address", metavar="HOST[:PORT]", help="where that machine is, if it is not found")
    sub = command("peers", _lazily("peers", "list_peers"), "list the paired machines")
    sub.add_argument("peer", nargs="?", metavar="PEER", help="with --address: its name or id")
    sub.add_argument("--address", metavar="HOST[:PORT]", help="where to try it first; empty to drop that")
    sub = command("unpair", _lazily("peers", "unpair"), "end a machine's access")
    sub.add_argument("peer", metavar="PEER", help="its name or id")


def _daemon_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    command("sources", admin.sources, "list the folders that are searched for sessions")
    sub = command("watch", admin.watch, "also read the sessions in or under a folder, or an s3:// prefix")
    _folder(sub)
    sub.add_argument("--actor", help="whose words its prompts are, if not yours")
    sub.add_argument("--profile", help="for S3: the AWS profile, if not the daemon's own credentials")
    sub.add_argument("--endpoint", metavar="URL", help="for S3: the server, if not AWS")
    sub.add_argument("--region", help="for S3: the bucket's region")
    _folder(command("unwatch", admin.unwatch, "stop reading a folder, and keep its history"))

    command("status", admin.status, "show counts, pending work and problems")
    command("start", admin.start, "start the daemon, as any command that needs it does", json=False)
    command("stop", admin.stop, "stop the daemon, and wait until it is gone", json=False)
    sub = command("daemon", admin.daemon, "run the daemon in the foreground", json=False)
    sub.add_argument("--detach", action="store_true", help=argparse.SUPPRESS)
    sub.add_argument("--detached", action="store_true", help=argparse.SUPPRESS)
    as_service = _lazily("service", "daemon")
    sub.add_argument("--service", dest="run", action="store_const", const=as_service, help=argparse.SUPPRESS)
    actions = command("service", None, "start the daemon at each login", json=False).add_subparsers(
        title="actions", metavar="ACTION"
    )
    _command(actions, "install", _lazily("service", "install"), "add a systemd unit or a launchd agent", json=False)
    _command(actions, "uninstall", _lazily("service", "uninstall"), "remove it, and stop the daemon", json=False)
    sub = command("reindex", admin.reindex, "read every file again, and rebuild the keyword index")
    sub.add_argument("--embeddings", action="store_true", help="also make every vector again")
    command("doctor", _lazily("upkeep", "doctor"), "check everything, change nothing, and name each fix")
    sub = command("backup", _lazily("upkeep", "backup"), "make a consistent copy of all that is stored")
    sub.add_argument("file", nargs="?", metavar="FILE", help="a new file or a folder; by default, in memd's own")
    sub = command("restore", _lazily("upkeep", "restore"), "bring back a backup, less what has been forgotten")
    sub.add_argument("file", nargs="?", metavar="FILE", help="by default, the one in memd's own folder")
    command("pause", _lazily("upkeep", "pause"), "record nothing that is said from now on")
    command("unpause", _lazily("upkeep", "unpause"), "record again")
    sub = command("completion", _completion, "print a shell's completion script", json=False)
    sub.add_argument("shell", choices=["bash", "zsh", "fish"], help="which shell")


def _filters(sub: argparse.ArgumentParser, limit: int) -> None:
    sub.add_argument("-n", "--limit", type=int, default=limit, metavar="N", help=f"at most this many ({limit})")
    sub.add_argument("--agent", help="only this agent: claude, codex, gemini, strands, ...")
    _scope(sub, "only this project", "only this person's sessions")
    sub.add_argument("--since", metavar="TIME", help=_TIME_HELP)
    sub.add_argument("--until", metavar="TIME", help="like --since; a date includes that day")


def _folder(sub: argparse.ArgumentParser) -> None:
    _complete_folders(sub.add_argument("folder", metavar="DIR", help="the folder"))


def _complete_folders(action: argparse.Action) -> None:
    vars(action)["takes_folder"] = True


def _misspelt(word: str, options: argparse.Namespace) -> str | None:
    if not word.startswith("--"):
        return None
    from difflib import get_close_matches

    close = get_close_matches(word.partition("=")[0], list(options.parser._option_string_actions), n=1, cutoff=0.8)
    return f"there is no option {word}. Did you mean {close[0]}? To look for it, put -- first" if close else None


def _completion(options: argparse.Namespace) -> None:
    import shtab

    def mark(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
        for action in parser._actions:
            if hasattr(action, "takes_folder"):
                vars(action)["complete"] = shtab.DIRECTORY
            for sub in action.choices.values() if isinstance(action.choices, dict) else ():
                mark(sub)
        return parser

    sys.stdout.write(shtab.complete(mark(build()), options.shell))
