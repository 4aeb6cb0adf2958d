"""Parse the command line. The commands themselves are declared in `memd.cli.arguments`."""

from argparse import ArgumentParser, Namespace

from memd import __version__
from memd.cli.arguments import access, daemon, data, memories, projects, sessions, work
from memd.cli.arguments.common import CommandParser, Commands, Handler

# The modules that declare the commands, those of the most used first.
_GROUPS = (sessions, work, memories, projects, data, access, daemon)
_QUERY_COMMANDS = ("search", "memories", "context", "how", "fix")
_NOT_AN_OPTION = "\0"  # Put before a word to hide its dash from argparse. No real argument can hold it.
_TYPO_SIMILARITY = 0.8  # On difflib's scale, from 0 to 1.


class _TopParser(CommandParser):
    """The parser of `memd` itself, whose help lists the commands in groups."""

    summaries: dict[str, str]

    def format_help(self) -> str:
        from memd.cli import help

        return help.overview(self.summaries)


def parse(arguments: list[str]) -> Namespace:
    """Return the options, of which `run` is the function that carries out the command. Wrong usage exits with 2.

    For a command that takes a query, all the words that are not options are joined into `options.query`. They can come
    after options, and an unknown option such as `--force` is taken as a word of the query.
    """
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    command = arguments[0] if arguments else None
    literal_words: list[str] = []
    if command in _QUERY_COMMANDS:
        arguments, literal_words = _protect_query(arguments)
    options, unknown = build(command).parse_known_args(arguments)
    if hasattr(options, "query"):
        _refuse_misspelt_options(options.parser, unknown)
        options.query = " ".join([*options.query, *unknown, *literal_words]).replace(_NOT_AN_OPTION, "")
        if not options.query.strip() and hasattr(options, "needs_query"):
            options.parser.error("say what to look for")
    elif unknown:
        options.parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    return options


def build(command: str | None = None) -> ArgumentParser:
    """Return the parser of all commands or, given a *command*, one that may lack the others.

    Skipping the groups that come after that command's group saves `memd search` 5 ms, a tenth of its start.
    """
    parser = _TopParser(prog="memd")
    parser.add_argument("--version", action="version", version=f"memd {__version__}")
    parser.set_defaults(run=Handler("tui.run"), parser=parser)
    commands = Commands(parser, title="commands", metavar="COMMAND")
    parser.summaries = commands.summaries
    for group in _GROUPS:
        group.add_commands(commands)
        if command in commands:
            break
    return parser


def _protect_query(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Return the arguments for argparse, and apart from them the words after `--`, which are never options.

    A word such as `-name` is marked, or argparse would read it as `-n ame`.
    """
    end = arguments.index("--") if "--" in arguments else len(arguments)
    marked = [_NOT_AN_OPTION + word if _is_dashed_word(word) else word for word in arguments[:end]]
    return marked, arguments[end + 1 :]


def _is_dashed_word(word: str) -> bool:
    return len(word) > 2 and word.startswith("-") and word[1:3].isalpha()


def _refuse_misspelt_options(parser: ArgumentParser, words: list[str]) -> None:
    """Exit with a suggestion if one of a query's words is nearly the name of an option."""
    for word in words:
        if not word.startswith("--"):
            continue
        from difflib import get_close_matches  # Few queries need it.

        known = list(parser._option_string_actions)  # argparse has no public list of a parser's options.
        if close := get_close_matches(word.partition("=")[0], known, n=1, cutoff=_TYPO_SIMILARITY):
            parser.error(f"there is no option {word}. Did you mean {close[0]}? To look for it, put -- first")
