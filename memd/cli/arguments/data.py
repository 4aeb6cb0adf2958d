"""Declare the commands that erase data, and that move it out and in.

An actor is the person whom a session or memory concerns. The second argument of `add` names the function that runs the
command, as "module.function" within `memd.cli`.
"""

from memd.cli.arguments.common import Commands, add_scope, complete_with_folders


def add_commands(commands: Commands) -> None:
    """Add `forget`, `export` and `import`."""
    parser = commands.add("forget", "forget.run", "erase something for good")
    parser.epilog = "With --text -, the string stays out of your shell's history."
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--memory", metavar="ID", help="a memory, and its statement in the messages that it cites")
    target.add_argument("--message", metavar="ID", help="a message")
    target.add_argument("--session", metavar="ID", help="a session and its subagents")
    complete_with_folders(target.add_argument("--project", help="a project's sessions and memories"))
    target.add_argument("--actor", help="all of one person's sessions and memories")
    target.add_argument(
        "--text", help="every message and memory that holds this string or phrase; - reads standard input"
    )
    target.add_argument(
        "--excluded", action="store_true", default=None, help="what was read before [exclude] covered it"
    )
    parser.add_argument("--preview", action="store_true", help="only say what would go")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask; needed without a terminal")

    parser = commands.add("export", "export.run", "print all that is stored, as JSON Lines", json=False)
    parser.add_argument("--markdown", action="store_true", help="print the active memories as Markdown")
    parser.add_argument("--session", help="print this session as Markdown")

    parser = commands.add("import", "import_.run", "read an export, Markdown, or another program's memories or chats")
    parser.add_argument("file", metavar="FILE", help="a file, a zip, a folder, or - for standard input")
    parser.add_argument("--preview", action="store_true", help="import nothing, and say what its forgets would erase")
    parser.add_argument("-y", "--yes", action="store_true", help="also erase what the export has forgotten, unasked")
    add_scope(parser, "the project of the notes", "whose notes or chats they are, if not yours")
