"""The commands and their options."""

from __future__ import annotations

import argparse
import sys

from memd import __version__
from memd.cli import admin, sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_TIME_HELP = "a date (2026-03-01), an ISO time, today, yesterday, or an age (90m, 12h, 7d, 2w, 6mo)"


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = build()
    options, rest = parser.parse_known_args(arguments)
    if hasattr(options, "query"):  # Words can come after options, and `--force` is as good a query as any.
        if misspelt := next(filter(None, (_misspelt(word, options) for word in rest if "--" not in arguments)), None):
            options.parser.error(misspelt)
        options.query = " ".join([*options.query, *(word for word in rest if word != "--")])
        if not options.query.strip() and options.needs_query:
            options.parser.error("say what to look for")
    elif rest:
        options.parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return options


def build() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="memd", description="One memory for every AI agent on this machine.")
    parser.add_argument("--version", action="version", version=f"memd {__version__}")
    parser.set_defaults(run=lambda _: parser.print_help(), parser=parser)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(
        name: str, run: Callable[[argparse.Namespace], object], summary: str, *, json: bool = True
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name, help=summary, description=summary[0].upper() + summary[1:] + ".", allow_abbrev=False
        )
        sub.set_defaults(run=run, parser=sub)
        if json:
            sub.add_argument("--json", action="store_true", help="print the result as JSON")
        return sub

    sub = command("search", sessions.search, "find what was said, by word and by meaning")
    sub.add_argument("query", nargs="*", metavar="QUERY", help='plain text; "double quotes" ask for an exact phrase')
    sub.set_defaults(needs_query=True)
    _filters(sub, limit=10)
    sub.add_argument("--session", help="only this session")
    sub.add_argument("--role", choices=["user", "assistant", "tool", "other"], help="only this kind of speaker")
    sub.add_argument("--mode", choices=["hybrid", "keyword", "semantic"], default="hybrid", help="how to match")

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

    command("sources", admin.sources, "list the folders that are searched for sessions")
    sub = command("watch", admin.watch, "also read the sessions in or under a folder")
    _folder(sub)
    sub.add_argument("--actor", help="whose words its prompts are, if not yours")
    _folder(command("unwatch", admin.unwatch, "stop reading a folder, and keep its history"))

    command("status", admin.status, "show counts, pending work and problems")
    command("start", admin.start, "start the daemon, as any command that needs it does", json=False)
    command("stop", admin.stop, "stop the daemon, and wait until it is gone", json=False)
    sub = command("daemon", admin.daemon, "run the daemon in the foreground", json=False)
    sub.add_argument("--detach", action="store_true", help=argparse.SUPPRESS)
    sub = command("reindex", admin.reindex, "read every file again, and rebuild the keyword index")
    sub.add_argument("--embeddings", action="store_true", help="also make every vector again")
    sub = command("completion", _completion, "print a shell's completion script", json=False)
    sub.add_argument("shell", choices=["bash", "zsh", "fish"], help="which shell")
    return parser


def _filters(sub: argparse.ArgumentParser, limit: int) -> None:
    sub.add_argument("-n", "--limit", type=int, default=limit, metavar="N", help=f"at most this many ({limit})")
    sub.add_argument("--agent", help="only this agent: claude, codex, gemini, strands, ...")
    _complete_folders(sub.add_argument("--project", help="only this project: a folder in it, or its name"))
    sub.add_argument("--actor", help="only this person's sessions")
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
