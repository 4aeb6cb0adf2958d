"""Split a shell command line into its steps, well enough to tell which programs it runs with which words.

A *step* is one program with its arguments. `cd web && npm test | tail` has three. Nothing here runs a command.
"""

import os
import re
from functools import lru_cache

from msgspec import Struct

PLACEHOLDER = "…"
"""What stands in an outline for a path, a number or a quoted text."""
_MAX_CHARS = 4000
"""How much of a line is looked at, once the bodies of its here-documents are gone."""
_MAX_STEPS = 100
_OUTLINE_WORDS = 12

_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?\s?\\?['"]?(?P<end>[A-Za-z_]\w{0,40})['"]?""")  # As in <<'EOF'
_QUOTED = r"""'[^']*+'?|"(?:[^"\\]|\\.)*+"?|`[^`]*+`?"""
_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*+\))*+\)?"  # As in $(git rev-parse HEAD)
_WORD = rf"""(?:{_QUOTED}|{_SUBSTITUTION}|\\.|[^\s;&|<>()'"`\\])++"""
_TOKEN = re.compile(
    r"(?P<comment>#[^\n]*+)"
    rf"|(?P<redirection>(?:\d?[<>]{{1,3}}|&>>?)(?:&[\d-]|[ \t]*+{_WORD})?)"  # As in 2>&1 or > out.txt
    r"|(?P<operator>&&|\|\||[;|&\n()])"
    rf"|(?P<word>{_WORD})",
    re.DOTALL,
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")  # As in CI=1
_KEYWORDS = frozenset(("if", "then", "else", "elif", "do", "while", "until", "!", "{", "}", "fi", "done"))
_PREPARATIONS = frozenset(("cd", "pushd", "popd", "source", ".", "(", ")"))
_WRAPPERS = frozenset(("command", "env", "exec", "nice", "nohup", "sudo", "time", "timeout", "gtimeout", "xargs"))
"""Programs that run the rest of their arguments as a command."""
_WRAPPER_ARGUMENT = re.compile(r"-.*|\d+[smh]?|\w+=.*|\{\}")  # As in the "30s" of `timeout 30s make`
_PLAIN_WORD = re.compile(r"[A-Za-z][\w:+-]{0,39}(?:,[\w-]{1,40}){0,20}|\.|''|\"\"")  # As in "test:ci" or "id,title"
_OPTION = re.compile(r"--?[A-Za-z][\w-]{0,39}|--$")
_URL_QUERY = re.compile(r"""[^'"?]+\?\w+=""")  # As in repos/a/b?page=2
_BRACKETS = re.compile(r"[\w./@-]++\[[\w,.-]++\](?:/|\.\w|$)")  # As in app/[id]/page.tsx or httpx[http2]
_NAME_PART = re.compile(r"[A-Z]?[a-z\d]++|[A-Z\d]++")
_TO_FILE = re.compile(r"1?>>?[ \t]*+(?P<file>[^&>].*)")  # As in "> notes.md"
_SILENCED = re.compile(r"(?:2|&)>>? ?/dev/null")


class Step(Struct, gc=False):
    """One program with its arguments."""

    words: list[str]
    """As typed, with their quotes, and without redirections."""
    variables: list[str]
    """The assignments before the program."""
    folder: str
    """Where the line's earlier `cd` steps have led, or "" if there are none."""
    pipeline: int
    """The number of its pipeline within the line."""
    hides_errors: bool = False
    """Whether a failure could go unseen: its errors are thrown away, or it is one side of a `||`."""
    activation: str = ""
    """The script with which an earlier step has activated a virtual environment, as seen from the line's start."""
    exported: tuple[str, ...] = ()
    """The assignments that the line's earlier steps have exported."""
    output: str = ""
    """The file to which its output is redirected, as typed."""

    @property
    def environment(self) -> list[str]:
        """The assignments that hold for it."""
        return [*self.exported, *self.variables]

    @property
    def program(self) -> str:
        """The name of the program, without its folder."""
        return program_name(self.words[0])

    def invocations(self) -> list[list[str]]:
        """Return its words, and then what each wrapper such as `timeout 60` runs in turn."""
        words = self.words
        found = [words]
        while words[0] in _WRAPPERS and words[1:2] != ["-v"]:  # `command -v` only looks a program up.
            start = 1
            while start < len(words) and _WRAPPER_ARGUMENT.fullmatch(words[start]):
                start += 1
            words = words[start:]
            if not words:
                break
            found.append(words)
        return found


class _Place:
    """Follows the steps that change where, and in which environment, the later ones run."""

    def __init__(self) -> None:
        self.folder = ""
        self.activation = ""
        self.exported: tuple[str, ...] = ()
        self._previous = ""
        self._saved: list[str] = []

    def follow(self, words: list[str]) -> bool:
        """Take account of a step or a subshell's bracket, and return whether it does nothing but such a change."""
        program = words[0]
        if program == "export":
            self.exported += tuple(filter(_ASSIGNMENT.match, words[1:]))
        if program not in _PREPARATIONS:
            return False
        target = unquoted(words[-1]) if len(words) > 1 else "~"
        if program in ("pushd", "("):
            self._saved.append(self.folder)
        if program in ("cd", "pushd"):
            folder = self._previous if target == "-" else os.path.join(self.folder, target)
            self._previous = self.folder
            self.folder = folder
        elif program in ("popd", ")") and self._saved:
            self.folder = self._saved.pop()
        elif program in ("source", ".") and target.endswith(("/activate", "/env")):  # As in ~/.cargo/env
            self.activation = os.path.join(self.folder, target)
        else:
            return False
        return True


def steps_of(line: str) -> list[Step]:
    """Return the steps of a command line in order, without those such as `cd` that only prepare for the next."""
    text = _without_here_documents(line)[:_MAX_CHARS].replace("\\\n", " ")
    steps = []
    step = Step(words=[], variables=[], folder="", pipeline=0)
    place = _Place()
    for token in _TOKEN.finditer(text + "\n"):
        value = token[0]
        if token.lastgroup == "word":
            _add_word(step, value)
        elif token.lastgroup == "redirection":
            step.hides_errors |= bool(_SILENCED.match(value))
            if redirected := _TO_FILE.match(value):
                step.output = redirected["file"]
        elif token.lastgroup == "operator":
            step.hides_errors |= value == "||"
            if step.words and not place.follow(step.words):
                steps.append(step)
            if value in "()":
                place.follow([value])
            pipeline = step.pipeline if value == "|" else step.pipeline + 1
            step = Step([], [], place.folder, pipeline, value == "||", place.activation, place.exported)
    return steps[:_MAX_STEPS]


def word_set(text: str) -> frozenset[str]:
    """Return the words of a text."""
    return frozenset(text.split())


def name_parts(name: str) -> list[str]:
    """Return the words in a name such as "test:e2e" or "assembleDebug", in lower case."""
    joined = name.replace("pre-commit", "precommit").replace("pre-push", "prepush").replace("type-check", "typecheck")
    return [part.lower() for part in _NAME_PART.findall(joined)]


def program_name(word: str) -> str:
    """Return the name of the program that a step's first word runs."""
    return word.rpartition("/")[2]


def unquoted(word: str) -> str:
    """Return a word without the quotes around it, or the backslashes before its spaces."""
    return word.strip("'\"").replace("\\ ", " ")


def outline(words: list[str]) -> list[str]:
    """Return a step's program, subcommands and options, with PLACEHOLDER for what differs from one run to the next."""
    return [words[0], *map(outline_word, words[1:_OUTLINE_WORDS])]


@lru_cache(1024)
def outline_word(word: str) -> str:
    """Return what stands for an argument in an outline. Of a value, it keeps only that the shell may expand it."""
    if word.startswith("-") and (option := _OPTION.match(word)):
        value = word[option.end() :]
        is_bare_pattern = value.startswith("=") and "*" in value and value[1] not in "'\""
        return f"{option[0]}=*" if is_bare_pattern else option[0]
    if _PLAIN_WORD.fullmatch(word):
        return word
    if "?" in word and _URL_QUERY.match(word):
        return f"{PLACEHOLDER}?"
    return f"{PLACEHOLDER}[]" if "[" in word and _BRACKETS.match(word) else PLACEHOLDER


def _add_word(step: Step, word: str) -> None:
    if step.words:
        step.words.append(word)
    elif _ASSIGNMENT.match(word):
        step.variables.append(word)
    elif word not in _KEYWORDS:
        step.words.append(word)


def _without_here_documents(line: str) -> str:
    if "<<" not in line:
        return line
    kept = []
    end = None
    for row in line.split("\n"):
        if end is None:
            kept.append(row)
            start = _HERE_DOCUMENT.search(row)
            end = start["end"] if start else None
        elif row.strip() == end:
            end = None
    return "\n".join(kept)
