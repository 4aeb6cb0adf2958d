"""Find the words in a program's output which say that its command line was wrong in itself, or was started wrongly.

A failing test, a missing input or a refused request is no such error. Only the matched words are ever kept, so nothing
else that a program prints can reach an agent from here. Trailing comments on patterns are samples.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memd.experience.shell import outline_word

Fault = Literal["program", "subcommand", "option", "folder", "variable", "library", "manager"]
"""What is wrong in a command: its program is missing, or does not know one of its subcommands or options.

Or it was started wrongly: in a folder that is not the package's, without a variable, outside the environment that has
its libraries, or with another package manager than the project's.
"""
SETUP_FAULTS: tuple[Fault, ...] = ("folder", "variable", "library", "manager")

_END_CHARS = 600
"""How much of each end of an output is looked at."""
_MAX_LINE_CHARS = 300
_MAX_LEAD_CHARS = 70
"""An error starts this near the start of its line, after no more than a name such as "fatal: "."""

_OPEN = r"""[`'"‘“]?"""
_CLOSE = r"""[`'"’”]?"""
_NAME = rf"{_OPEN}(?P<word>[\w.+/-][\w.+:/-]{{0,60}}?){_CLOSE}(?=[\s,;=)]|[.:](?:\s|$)|$)"
_UNKNOWN = r"(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|unsupported|bad|no such)"
_KIND_OF = r"(?:(?:long|short|shorthand|global|extra|positional|command-line|command line) )?"
_KIND_OF_COMMAND = r"(?:sub-?command|command|choice|task|target|script|verb|lifecycle phase)"
_SHELL = r"(?:^|/)(?:(?:ba|z|da)?sh|env|\(eval\)):(?: line)? ?(?:\d+: )?"  # bash: line 1:
_GAP = r"(?:\(s\)|s)?(?: --(?= )|:)? "

_NAMING_ERRORS: list[tuple[Fault, str]] = [
    ("program", rf"command not found: {_NAME}"),  # zsh: command not found: python
    ("program", rf"(?<![^\s:]){_NAME}: (?:command )?not found$"),  # sh: 1: python: not found
    ("program", rf"^command {_NAME} not found, "),  # Command 'python' not found, did you mean:
    ("program", rf"{_SHELL}no such file or directory: {_NAME}"),  # zsh: no such file or directory: ./gradlew
    ("program", rf"{_SHELL}{_NAME}: no such file or directory$"),
    ("program", rf"(?<=^fish: )unknown command: {_NAME}"),
    ("program", rf"(?<!\S){_NAME} is not recognized as"),  # 'rg' is not recognized as an internal command
    ("option", rf"{_UNKNOWN} {_KIND_OF}(?:option|flag|switch|argument|parameter){_GAP}{_NAME}"),  # illegal option -- A
    ("option", rf"flag provided but not defined: {_NAME}"),
    ("option", rf"(?<!\S){_NAME}: (?:unknown primary|{_UNKNOWN} option)"),  # find: -printf: unknown primary
    ("option", rf"option {_NAME} was (?:replaced|removed|renamed)"),
    ("option", rf"option {_NAME}:? (?:does not exist|is unknown)"),  # The option "--no-update" does not exist
    ("option", rf"the {_NAME} option does not exist"),
    ("option", rf"^switch: {_NAME}"),  # MSBuild, on the line after "Unknown switch."
    ("option", rf"found argument {_NAME} which wasn't expected"),
    ("option", rf"{_UNKNOWN} (?:json )?(?:field|predicate){_GAP}{_NAME}"),  # Unknown JSON field: "threads"
    ("option", r"no matches found: (?P<word>\S{1,200})$"),  # zsh, for a pattern that lacks its quotes
    ("subcommand", rf"{_UNKNOWN} {_KIND_OF_COMMAND}{_GAP}(?:docker )?{_NAME}"),
    ("subcommand", rf"(?<!\S){_NAME} is not an? [a-z]{{1,12}} command"),  # git: 'lfs' is not a git command
    (
        "subcommand",
        rf"(?:missing script|script not found|task not found|failed to spawn|find a script named):? {_NAME}",
    ),
    ("subcommand", rf"(?:command|task|script) {_NAME} (?:not found|does not exist|is not defined)"),
    ("subcommand", rf"(?:no rule to make target|does not contain recipe|know how to build task) {_NAME}"),
    ("subcommand", rf"no task {_NAME} found"),
    ("subcommand", rf"(?<=: )no module named (?!'){_NAME}"),  # /usr/bin/python3: No module named pytest
]
_PATTERNS = [(fault, re.compile(pattern, re.IGNORECASE | re.MULTILINE)) for fault, pattern in _NAMING_ERRORS]
_NAMELESS = re.compile(
    r"(?i)accepts (?:at most )?\d+ arg\(s\)|too many arguments|illegal (?:line|byte) count"
    r"|invalid command code|undefined label|extra characters at the end of \w command"  # BSD sed, given GNU's -i
    r"|command \w expects \\ followed by text|unterminated substitute pattern"
    r"|can't read(?= s[/|#])"  # GNU sed, given BSD's -i ''
    r"|externally-managed-environment"
)
_VARIABLE = rf"{_OPEN}(?<!\w)(?P<word>(?-i:[A-Z][A-Z\d_]{{2,50}}))\b{_CLOSE}"
_SETUP_ERRORS: list[tuple[Fault, str]] = [
    ("folder", r"could not read package\.json|no package\.json|(?:couldn't|could not) find a package\.json"),
    ("folder", r"could not find `cargo\.toml`|go\.mod file not found|does not contain main module"),
    ("folder", r"no makefile found|no justfile found|no configuration file provided|could not locate gemfile"),
    ("folder", r"no pom in this directory|does not contain a gradle build|no `?pyproject\.toml`? found"),
    ("folder", r"could not find a (?:pyproject\.toml|mix\.project)|no pubspec\.yaml"),
    ("manager", r'unsupported url type "(?:workspace|catalog):"|configured to use (?:p?npm|yarn|bun)'),
    ("manager", r'defines "packagemanager"|can only install with an existing package-lock'),
    ("library", r"(?P<said>modulenotfounderror): no module named '(?P<word>\w{1,60})"),
    ("library", r"you have already activated|cannot load such file"),  # Ruby, without `bundle exec`
    ("variable", rf"{_VARIABLE} (?:environment variable )?(?:is not (?:set|defined)|not set|must be set|is required)"),
    ("variable", rf"(?:environment variable|env var|keyerror)(?: not found)?:? {_VARIABLE}"),
]
_SETUP_PATTERNS = [(fault, re.compile(pattern, re.IGNORECASE)) for fault, pattern in _SETUP_ERRORS]
_SETUP_HINTS = (
    *("package.json", "could not ", "no makefile", "no justfile", "no configuration", "no pom", "no pubspec"),
    *("pyproject", "configured to", "package-lock", "already activated", "cannot load", "not set", "must be set"),
    *("is required", "env var", "environment variable", "keyerror", "modulenotfound"),
    *("does not contain", "url type", "go.mod", "t find a"),
)
_HARMLESS = re.compile(r"(?i)\b(?:warn|skip|note|info|debug|assert)")  # As in "Warning: TOKEN is not set"
_HINTS = (
    *("not found", "is not ", "not defined", "does not ", "no such", "no match", "no rule", "no task", "no module"),
    *("unknown", "unrecogni", "invalid", "illegal", "unexpected", "unsupported", "bad ", "missing script", "spawn"),
    *("arg(s)", " argument", "know how", "undefined label", "extra char", "expects", "unterminated", "externally"),
    *(" was re", "switch: ", "script named"),
)
"""Each of the errors has one of these. Most lines have none, and are spared the patterns."""
_LOCATION = re.compile(
    r"^\d+[:-]|\.\w{1,6}(?::\d+[:-]|\(\d+,)"  # As grep or a compiler names a line
    r"|^\s*(?:[+#*|]|//|- |E  )|^\s*>(?! $)"  # As a diff, a list or pytest quotes one. Gradle's own errors follow "> ".
)


class UsageError(NamedTuple):
    """One complaint about a command line."""

    fault: Fault
    word: str
    """The program, subcommand, option, variable or library that it names, or "" if it names none."""
    text: str
    program: str
    """The name with which the error's line starts, as in "cat: illegal option", or ""."""
    is_first_line: bool

    @property
    def plain_word(self) -> str:
        """Its word as a command's outline has it, so without whatever the output has added to an option's name."""
        is_pattern = any(mark in self.word for mark in "*?[")
        return outline_word(self.word) if is_pattern or self.word.startswith("-") else self.word

    @property
    def gist(self) -> str:
        """What two wordings of one error have in common. It starts with the fault."""
        if not self.word:
            return f"{self.fault} {self.text.lower()}"
        return f"{self.fault} {self.plain_word.lstrip('-')}"


def usage_errors(output: str, *, with_setup: bool = True) -> list[UsageError]:
    """Return the complaints about a command line that are near either end of its output, those of its setup last."""
    if len(output) > 2 * _END_CHARS:
        output = output[:_END_CHARS] + "\n" + output[-_END_CHARS:].partition("\n")[2]
    lowered = output.lower()
    found: list[UsageError] = []
    for number, line in _lines_with(_HINTS, output, lowered):
        found += _errors_in(line, is_first_line=number == 0)
    for number, line in _lines_with(_SETUP_HINTS if with_setup else (), output, lowered):
        found += _setup_errors_in(line.removeprefix("E  "), is_first_line=number == 0)  # As pytest quotes one.
    return found


def prints_usage(output: str) -> bool:
    """Whether an output starts or ends like a program's help, as it may when its error has been cut off."""
    ends = f"\n{output[:_END_CHARS]}\n{output[-_END_CHARS:]}".lower()
    return "\nusage:" in ends or "--help" in ends


def _lines_with(all_hints: tuple[str, ...], output: str, lowered: str) -> list[tuple[int, str]]:
    """Return the number and the start of each line that has one of the hints."""
    hints = [hint for hint in all_hints if hint in lowered]
    lines = output.strip().split("\n") if hints else []
    return [
        (number, line[:_MAX_LINE_CHARS])
        for number, line in enumerate(lines)
        if any(hint in line.lower() for hint in hints)
    ]


def _errors_in(line: str, *, is_first_line: bool) -> Iterator[UsageError]:
    name, colon, _ = line.partition(": ")
    program = name.rpartition("/")[2] if colon and " " not in name else ""
    for fault, pattern in _PATTERNS:
        if (match := pattern.search(line)) and _is_said_by_program(line, match.start()):
            yield UsageError(fault, match["word"], match[0], program, is_first_line)
    match = _NAMELESS.search(line) if is_first_line or program else None  # Elsewhere it is a test's or a compiler's.
    if match and _is_said_by_program(line, match.start()):
        yield UsageError("option", "", match[0], program, is_first_line)


def _setup_errors_in(line: str, *, is_first_line: bool) -> Iterator[UsageError]:
    for fault, pattern in _SETUP_PATTERNS:
        match = pattern.search(line)
        if match and not _LOCATION.search(lead := line[: match.start()]) and not _HARMLESS.search(lead):
            parts = match.groupdict()
            yield UsageError(fault, parts.get("word", ""), parts.get("said", match[0]), "", is_first_line)


def _is_said_by_program(line: str, start: int) -> bool:
    """Whether an error is a program's own, and not part of a file or a log that was printed."""
    return start <= _MAX_LEAD_CHARS and not _LOCATION.search(line[:start])
