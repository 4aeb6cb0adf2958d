"""Tell from a shell command and its output which remote the repository in the command's folder has.

A wrong answer would join two projects. So a command counts only if every part of it is understood, stays in the folder,
and cannot print a file or a web page.
"""

import re
import shlex

from memd.model.remotes import SEVERAL, UNKNOWN, agreed, remote_id
from memd.store.checkouts import ShownRemotes

MAY_SHOW_REMOTE = re.compile(r"git (?:push|fetch|pull|remote|config --get remote)|gh pr create")
"""A quick test of a stored call, which nearly all fail."""

_MAX_COMMAND_CHARS = 8000
_MAX_LINE_CHARS = 500
_QUOTED_TEXT = re.compile(r"\$\(cat <<-? ?['\"]?(\w{1,20})['\"]?\n")  # $(cat <<'EOF', as before a commit's message
_JOINED_STREAMS = re.compile(r"2>&1|2> ?/dev/null")
_SEPARATORS = ("&&", "||", ";", "|", "\n")
_PUNCTUATION = "();<>|&\n"
_HARMLESS_GIT = ("add", "branch", "checkout", "commit", "merge", "rebase", "reset", "stash", "status", "switch")
_CHANGES_OF_REMOTE = ("set-url", "remove", "rm", "rename")

_URL = r"(?P<url>\S+)"
_REF_LINE = r"\n [ +*!=t-] \S[^\n]* -> "  # The next line, as in "   1a2b3c4..5d6e7f8  work -> work"
_PUSHED = re.compile(rf"^To {_URL}{_REF_LINE}", re.MULTILINE)  # To github.com:acme/shop.git
_FETCHED = re.compile(rf"^From {_URL}{_REF_LINE}", re.MULTILINE)  # From github.com:acme/shop
_LISTED = re.compile(rf"^origin\s{{1,8}}{_URL} \(fetch\)$", re.MULTILINE)  # origin  git@github.com:acme/shop (fetch)
_PRINTED = re.compile(r"^(?P<url>(?:[a-z+]+://|git@)\S+)$", re.MULTILINE)  # git@github.com:acme/shop.git
_PULL_REQUEST = re.compile(r"^(?P<url>https://\S+)/pull/\d+$", re.MULTILINE)  # https://github.com/acme/shop/pull/7
_OF_UPSTREAM = (_FETCHED, _PULL_REQUEST)
"""In a fork, these may show the repository that it was forked from."""


class _NotUnderstood(Exception):
    """A command does something that could make its output tell of another repository."""


def shown_remotes(command: str, output: str, folder: str) -> ShownRemotes:
    """Return what a command that began in *folder* shows of the remote there."""
    try:
        steps = _steps(command)
        if any(words[:2] == ["git", "remote"] and words[2] in _CHANGES_OF_REMOTE for words in steps if words[2:]):
            return ShownRemotes(origin=SEVERAL)  # As when a project is begun from a clone of a template.
        patterns = {_pattern_for(words, folder) for words in steps}
    except _NotUnderstood:
        return ShownRemotes()
    if "Fetching submodule" in output or "Pushing submodule" in output:
        return ShownRemotes()

    lines = "\n".join(line[:_MAX_LINE_CHARS] for line in output.splitlines())
    origin = upstream = UNKNOWN
    for pattern in filter(None, patterns):
        remotes = [remote_id(match["url"]) for match in pattern.finditer(lines)]
        if pattern in _OF_UPSTREAM:
            upstream = agreed(upstream, *remotes)
        else:
            origin = agreed(origin, *remotes)
    return ShownRemotes(origin, upstream)


def _steps(command: str) -> list[list[str]]:
    """Return the words of each simple command in a script."""
    if len(command) > _MAX_COMMAND_CHARS:
        raise _NotUnderstood
    script = _JOINED_STREAMS.sub("", _without_quoted_texts(command)).replace("\\\n", " ")
    if "$" in script or "`" in script:
        raise _NotUnderstood
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace = " \t"
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:
        raise _NotUnderstood from None
    steps: list[list[str]] = [[]]
    for word in words:
        if (word.strip("\n") or word[:1]) in _SEPARATORS:
            steps.append([])
        elif word and not word.strip(_PUNCTUATION):  # A subshell or a redirection.
            raise _NotUnderstood
        else:
            steps[-1].append(word)
    return [step for step in steps if step]


def _without_quoted_texts(command: str) -> str:
    """Return a command without the here-documents that give a commit or a pull request its text."""
    while start := _QUOTED_TEXT.search(command):
        _, end, rest = command[start.end() :].partition(f"\n{start[1]}\n")
        if not end:
            raise _NotUnderstood
        command = command[: start.start()] + "text" + rest.lstrip().removeprefix(")")
    return command


def _pattern_for(words: list[str], folder: str) -> re.Pattern[str] | None:
    """Return the pattern by which a simple command shows the remote, or None if it is harmless and shows none."""
    operands = [word for word in words[1:] if not word.startswith("-")]
    match words:
        case ["git", "push" | "fetch" | "pull" as action, *arguments]:
            names_others = any(word.startswith(("--all", "--multiple", "--repo", "--recurse")) for word in arguments)
            if names_others or operands[1:2] not in ([], ["origin"]):
                raise _NotUnderstood
            return _PUSHED if action == "push" else _FETCHED
        case ["git", "remote", "-v" | "--verbose"]:
            return _LISTED
        case ["git", "remote", "get-url", "origin"] | ["git", "config", "--get", "remote.origin.url"]:
            return _PRINTED
        case ["gh", "pr", "create", *arguments] if not any(word.startswith(("-R", "--repo")) for word in arguments):
            return _PULL_REQUEST
        case ["git", action, *_] if action in _HARMLESS_GIT:
            return None
        case ["git", "log", *arguments] if "--oneline" in arguments and not {"-p", "--patch"} & set(arguments):
            return None
        case ["head" | "tail", *_] if all(operand.isdigit() for operand in operands):
            return None
        case ["echo", *arguments] if not any(":" in word for word in arguments):
            return None
        case ["cd", target] if target.rstrip("/") == folder:
            return None
        case ["pwd"]:
            return None
    raise _NotUnderstood
