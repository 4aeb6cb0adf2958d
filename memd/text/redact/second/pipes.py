"""Secrets that a shell hands to a program's input or writes to a file.

Each `_read_` function is given a cue, a place where the pattern of its rule in `RULES` matched, and yields the spans of
the secrets there.
"""

import re
from collections.abc import Iterator

from memd.text.redact.finder import Cue, Finder
from memd.text.redact.rule import Span
from memd.text.redact.second import values
from memd.text.redact.second.commands import ARGUMENTS, password_after_user, password_in
from memd.text.redact.second.values import Value, read_value, secret_in

_SETS_SECRET = r"secrets? (?:set|put|create|add)|(?:env|variables?) (?:add|set)|keyring set|pass insert"
# The options and commands with which a program reads a secret from its input.
_READS_PASSWORD = (
    rf"--(?:password|token|passphrase)-(?:stdin|fd)|--with-(?:api-key|token)|{_SETS_SECRET}|secrets versions add"
    r"|chpasswd|passwd|sudo (?:-k )?-k?S|cryptsetup|kinit|-pass(?:in)? stdin"
    r"|(?:vault|docker|podman|registry) login|secret-tool store"
)
_HERE_DOCUMENT = r"""<<-? *["']?\w+["']?"""
_PRINTS = re.compile(r"""\b(?:echo(?: +-[neE]+)*|printf(?: +["']?%s(?:\\n)?["']?)?) +""")
_LINE_BREAK_IN_STRING = re.compile(r"(.+?)(?:\\n|$)")
_UP_TO_NEXT_LINE = re.compile(r".*\n *")
_ONLY_FILTERS = re.compile(r"""[\s\\"'`]*(?:\| *(?:base64|tr)\b[^|]*)?""")  # " | base64 -d
_MAX_CHARS_TO_REDIRECT = 2
"""Between a printed value and the `>`: a closing quote and a space."""


def _read_piped(cue: Cue) -> Iterator[Span]:
    """Read what `echo` or `printf` prints into the program that the cue names."""
    line = cue.before(values.REACH).replace("\\\n", "  ").rpartition("\n")[2]
    value = _last_printed(cue, line)
    if not value:
        rest_of_line = _UP_TO_NEXT_LINE.match(cue.after(values.REACH))
        if rest_of_line and re.search(_HERE_DOCUMENT, line):
            yield from _secrets_in_input(cue, read_value(cue.text, cue.end + rest_of_line.end()))
        return
    if "|" in value.text and not value.is_quoted and value.end > cue.start:  # No space came before the pipe.
        value = value._replace(text=cue.text[value.start : cue.start], end=cue.start)
    if _ONLY_FILTERS.fullmatch(cue.text[value.end : cue.start]):
        yield from _secrets_in_input(cue, value)


def _last_printed(cue: Cue, line: str) -> Value | None:
    """Return the argument of the last `echo` or `printf` in *line*, which ends where the cue starts."""
    commands = list(_PRINTS.finditer(line))
    if not commands:
        return None
    return read_value(cue.text, cue.start - len(line) + commands[-1].end())


def _read_here_string(cue: Cue) -> Iterator[Span]:
    return _secrets_in_input(cue, read_value(cue.text, cue.end))


def _secrets_in_input(cue: Cue, value: Value) -> Iterator[Span]:
    """Yield the spans of the secrets in the lines of *value*, which is the input of the program that the cue names."""
    for line in _LINE_BREAK_IN_STRING.finditer(value.text):
        entry = Value(line[1], value.start + line.start(), value.start + line.end(1), is_quoted=value.is_quoted)
        if "chpasswd" in cue.matched:
            yield from password_after_user(cue.text, entry, ":")
        elif "env" in cue.matched or "variable" in cue.matched:  # Most variables are no secrets.
            yield from secret_in(cue.text, entry, values.is_key)
        else:
            yield from password_in(cue.text, entry)


def _read_written_to_file(cue: Cue) -> Iterator[Span]:
    """Read what `echo` or `printf` prints into a file that is named for a secret."""
    line = cue.before(values.REACH).rpartition("\n")[2]
    value = _last_printed(cue, line)
    if not value or cue.start - value.end > _MAX_CHARS_TO_REDIRECT:
        return
    is_assignment = "=" in value.text.rstrip("=")
    if not is_assignment and values.is_password_like(value):
        yield value.span


RULES = (
    Finder(
        "pipe",
        rf"\|{ARGUMENTS}(?:{_READS_PASSWORD})",
        _read_piped,
        "printf '%s' '§' | gh auth login --with-token",
        hint=_READS_PASSWORD,
    ),
    Finder(
        "file of a secret",
        r"(?i)> *[\w~./$-]*(?:token|secret|password|api_?key)s?(?:\.txt)?(?:\s|$)",
        _read_written_to_file,
        "echo § > ~/.vault-token",
        hint="(?:echo|printf) ",
    ),
    Finder(
        "here-string",
        rf"(?:{_READS_PASSWORD}){ARGUMENTS}(?:<<< *|{_HERE_DOCUMENT}\n\s*)",
        _read_here_string,
        "chpasswd <<< 'ann:§'",
        hint="<<",
    ),
)
