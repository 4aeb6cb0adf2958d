"""Declare the commands that write, list and change memories, and show what an agent is given of them.

A memory is a lasting statement. A *suggestion* is one that no agent gets until the person keeps it. The *brief* is what
a new session is told at its start. The second argument of `add` names the function that runs the command, as
"module.function" within `memd.cli`.
"""

from argparse import ArgumentParser

from memd.cli.arguments.common import Commands, add_scope, complete_with_folders

_KINDS = ["fact", "preference", "decision", "open_item"]


def add_commands(commands: Commands) -> None:
    """Add `remember`, `memories`, `memory`, `distill` and `context`."""
    parser = commands.add("remember", "memory_changes.remember", "write a memory")
    parser.epilog = "Without --project, it holds in all projects."
    parser.add_argument("text", nargs="+", metavar="TEXT", help="what to remember; - reads standard input")
    parser.add_argument("--kind", choices=_KINDS, help="by default, fact")
    add_scope(parser, "the only project in which it holds", "whom it is about, if not you")
    parser.add_argument("--replaces", metavar="ID", help="make it the new value of this memory")

    parser = commands.add("memories", "memories.list_memories", "list or search memories")
    parser.add_argument("query", nargs="*", metavar="QUERY", help="only those that fit, the best first")
    parser.add_argument("-n", "--limit", type=int, default=100, metavar="N", help="at most this many (100)")
    parser.add_argument("--kind", choices=_KINDS, help="only this kind")
    states = ["active", "suggested", "done", "archived", "all"]
    parser.add_argument("--state", choices=states, default="active", help="by default, active")
    add_scope(parser, "only what holds in this project", "only this person's")
    parser.add_argument("--cursor", help="go on from the `next` of an earlier --json page")

    _add_memory_actions(commands)
    _add_distill(commands)

    parser = commands.add("context", "context.context", "print what an agent is told at its start, or for a prompt")
    parser.add_argument("query", nargs="*", metavar="QUERY", help="the prompt")
    add_scope(parser, "by default, the current folder's", "whose memory, if not yours")
    parser.add_argument("--all-projects", action="store_true", help="draw on every project")
    parser.add_argument("--session", help="the asking session, whose own messages are left out")
    parser.add_argument(
        "--budget", type=int, metavar="N", help="at most this many characters (4000, or 2000 for a prompt)"
    )


def _add_distill(commands: Commands) -> None:
    parser = commands.add("distill", "distill.run", "have your own language model write memories")
    parser.epilog = "It needs [llm] in config.toml. It first shows what would be sent and where, and asks."
    complete_with_folders(parser.add_argument("--project", help="only this project: a folder in it, or its name"))
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask")
    parser.add_argument("--dry-run", action="store_true", help="print the requests, and send nothing")
    parser.add_argument(
        "--withdraw", nargs="?", const="", metavar="MODEL", help="take back what this model, or any, has written"
    )


def _add_memory_actions(commands: Commands) -> None:
    actions = commands.add_with_actions("memory", "look at one memory, or change it")
    for parser in (
        actions.add("keep", "memory_changes.keep", "approve suggestions, so that agents get them"),
        actions.add("reject", "memory_changes.reject", "turn suggestions down, so that they are not made again"),
    ):
        parser.add_argument("ids", nargs="+", metavar="ID", help="each memory's id, or its start")

    def add_action(name: str, handler: str, summary: str) -> ArgumentParser:
        parser = actions.add(name, handler, summary)
        parser.add_argument("id", metavar="ID", help="the memory's id, or its start")
        return parser

    add_action("show", "memories.show", "show it with the messages that it cites")
    add_action("history", "memories.history", "show its revisions")
    add_action("pin", "memory_changes.pin", "put it first in every brief")
    add_action("unpin", "memory_changes.unpin", "undo pin")
    add_action("done", "memory_changes.mark_done", "mark it as done")
    add_action("archive", "memory_changes.archive", "keep it from agents, in a way that can be undone")
    add_action("restore", "memory_changes.restore", "undo archive or done")

    parser = add_action("edit", "memory_changes.edit", "change it in $VISUAL or $EDITOR, or set the given fields")
    parser.add_argument("--text", help="its new text")
    parser.add_argument("--kind", choices=_KINDS, help="its new kind")
    where = parser.add_mutually_exclusive_group()
    complete_with_folders(where.add_argument("--project", help="make it hold in this project only"))
    where.add_argument("--everywhere", action="store_true", help="make it hold in all projects")
