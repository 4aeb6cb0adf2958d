"""Declare the commands that ask about past work: `why`, `how`, `fix` and `log`."""

from argparse import ArgumentParser

from memd.cli.arguments.common import Commands, add_scope, add_times


def add_commands(commands: Commands) -> None:
    """Add `why`, `how`, `fix` and `log`."""
    parser = commands.add("why", "why.run", "show the requests behind a file, a line or a commit")
    parser.add_argument("target", metavar="FILE[:LINE]|COMMIT", help="a path or its end, a folder, or a commit's hash")
    parser.add_argument("-n", "--limit", type=int, default=20, metavar="N", help="at most this many (20)")
    parser.add_argument("--cursor", help="go on from the `next` of an earlier --json page")
    _add_filters(parser)

    parser = commands.add("how", "how.run", "list the commands that build, test, lint and run this project")
    parser.add_argument("query", nargs="*", metavar="WORDS", help="what the command is for, such as: test")
    add_scope(parser, "another project than this folder's", "whose work, if not yours")

    parser = commands.add("fix", "fix.run", "show when an error was seen before, and what ended it")
    parser.add_argument("query", nargs="*", metavar="ERROR", help="the message or a part of it; - reads stdin")
    parser.set_defaults(needs_query=True)
    parser.add_argument("-n", "--limit", type=int, metavar="N", help="at most this many fixes (3)")
    _add_filters(parser)

    parser = commands.add("log", "log.run", "list the work by day, with its commits and pull requests")
    parser.add_argument("day", nargs="*", metavar="DAY", help="only this day or period: yesterday, 24 March, last week")
    parser.add_argument("--unfinished", action="store_true", help="list what was left open")
    parser.add_argument("--branch", help="only the work on this git branch")
    parser.add_argument("--agent", help="only this agent's work")
    parser.add_argument("-n", "--limit", type=int, metavar="N", help="at most this many (20, or 1,000 with a start)")
    parser.add_argument("--cursor", help="go on from the `next` of an earlier --json page")
    _add_filters(parser)


def _add_filters(parser: ArgumentParser) -> None:
    add_scope(parser, "another project than this folder's", "whose work, if not yours")
    parser.add_argument("--all-projects", action="store_true", help="not only this folder's project")
    add_times(parser)
