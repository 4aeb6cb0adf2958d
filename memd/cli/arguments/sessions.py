"""Declare the commands that search, list, read and resume sessions.

A session is one conversation with an agent (an AI tool). The second argument of `add` names the function that runs the
command, as "module.function" within `memd.cli`.
"""

from argparse import ArgumentParser

from memd.cli.arguments.common import Commands, add_scope, add_times


def add_commands(commands: Commands) -> None:
    """Add `search`, `sessions`, `show`, `resume` and `handoff`."""
    parser = commands.add("search", "search.run", "find what was said, by word and by meaning")
    parser.add_argument("query", nargs="*", metavar="QUERY", help='plain text; "double quotes" ask for an exact phrase')
    parser.set_defaults(needs_query=True)  # `memd.cli.parser` then refuses an empty query.
    _add_filters(parser, limit=10)
    parser.add_argument("--session", help="only this session")
    parser.add_argument("--file", help="only the work that edited this file or folder")
    parser.add_argument("--branch", help="only the work on this git branch")
    parser.add_argument("--role", choices=["user", "assistant", "tool", "other"], help="only this kind of speaker")
    parser.add_argument("--mode", choices=["hybrid", "keyword", "semantic"], default="hybrid", help="how to match")
    parser.add_argument("--explain", action="store_true", help="show what each score is made of")

    parser = commands.add("sessions", "sessions.list_sessions", "list sessions, newest first")
    _add_filters(parser, limit=20)
    parser.add_argument("--subagents", action="store_true", help="also list subagents' sessions, as --json does")
    parser.add_argument("--cursor", help="go on from the `next` of an earlier --json page")

    parser = commands.add("show", "sessions.show", "read a session")
    parser.add_argument("session", metavar="SESSION", help="its id or the agent's, or the start of either")
    parser.add_argument("message", nargs="?", metavar="MESSAGE", help="show only what surrounds this message")
    parser.add_argument("--around", metavar="MESSAGE", help="the same as giving MESSAGE")
    parser.add_argument("-n", "--limit", type=int, metavar="N", help="at most this many messages")
    parser.add_argument("--outline", action="store_true", help="list only its requests, each with what came of it")
    parser.add_argument("--full", action="store_true", help="do not shorten tool calls and their output")

    parser = commands.add("resume", "resume.run", "go on with a session in its own agent")
    parser.epilog = "It runs the agent's own command in the session's folder. A subagent resumes its parent."
    parser.add_argument("session", metavar="SESSION", help="its id or the agent's, or the start of either")
    parser.add_argument("--print", action="store_true", help="print the command and do not run it, as in a pipe")

    parser = commands.add("handoff", "context.handoff", "print what a fresh session needs to carry on another")
    parser.add_argument("session", nargs="?", metavar="SESSION", help="by default, this project's latest")


def _add_filters(parser: ArgumentParser, limit: int) -> None:
    parser.add_argument("-n", "--limit", type=int, default=limit, metavar="N", help=f"at most this many ({limit})")
    parser.add_argument("--agent", help="only this agent: claude, codex, gemini, strands, ...")
    add_scope(parser, "only this project", "only this person's sessions")
    add_times(parser)
