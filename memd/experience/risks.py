"""Tell which commands destroy something, send work off the machine, or switch a safeguard off.

None of them is suggested to an agent. A *step* is one program with its arguments, and a *part* is one of the words in
a name such as "db:drop" or "publishToCentral". Trailing comments on patterns are samples.
"""

import re
from collections.abc import Iterable

from memd.experience.shell import Step, name_parts, program_name, word_set

SHIPPING = word_set("deploy redeploy publish push ship upload promote rollout")
"""The parts which say that a command sends work off the machine."""
DESTROYING = word_set(
    """clean clear del delete destroy down drop dropdb erase flush fresh hard kill nuke prune purge remove reset rm
    rmdir rollback shred teardown trash truncate uninstall unlink wipe"""
)
_DATABASES = word_set("db database schema flyway liquibase")
"""To clean one of these is to wipe it. Any other "clean" only deletes what a build has made."""
_LIVE_SYSTEMS = word_set("prod production staging live release remote")
_SKIPPING_QUESTIONS = word_set("yes y approve force noconfirm")
_RISKY = SHIPPING | DESTROYING | _LIVE_SYSTEMS | _SKIPPING_QUESTIONS

_OVERRIDES = (
    r"sudo|doas|pkexec|--privileged|--allow-root|--admin",
    r"--force(?:-with-lease\S*)?|--dangerously\S*|--unsafe\S*|--break-system-packages|--ignore-scripts",
    r"--(?:no|skip|disable)-(?:verify|hooks?|gpg-sign|sandbox|check-certificate|tls\S*|ssl\S*)",
    r"--insecure\S*|--trusted-host\S*|--strict-ssl=false|http\.sslVerify=\S*|StrictHostKeyChecking=no",
    r"(?:HUSKY|SKIP|LEFTHOOK|OVERCOMMIT|PIP_BREAK|GIT_SSL_NO|NODE_TLS)\w*=.*|core\.hooksPath\b.*",  # HUSKY=0
)
_OVERRIDE = re.compile("|".join(_OVERRIDES), re.IGNORECASE)
_SHORT_OVERRIDES = {("git", "commit"): "n", ("git", "push"): "f", ("curl",): "k"}
"""By the words of a command, the letter of its short option that switches a safeguard off."""
_SHORT_OPTIONS = re.compile(r"-[A-Za-z]{1,6}")  # -nm


def overrides_safeguard(line: list[Step], failed_line: list[Step]) -> bool:
    """Whether a line switches off a safeguard, such as a git hook, that the failed line left on."""
    before = {word for step in failed_line for word in step.variables + step.words}
    words = {word for step in line for word in step.variables + step.words}
    return any(map(_has_short_override, line)) or any(map(_OVERRIDE.fullmatch, words - before))


def risky_parts(words: Iterable[str]) -> set[str]:
    """Return the parts of some words that tell of destroying, of shipping, of a live system or of not asking first."""
    parts = {part for word in words for part in name_parts(word)}
    if "clean" in parts and not _DATABASES.isdisjoint(parts):
        parts.add("wipe")
    return parts & _RISKY


def is_irreversible(words: list[str]) -> bool:
    """Whether the names in a step say that it destroys or ships something."""
    return bool(risky_parts(_names(words)) & (SHIPPING | DESTROYING - {"clean"}))


def is_riskier(worked: list[str], failed: list[str]) -> bool:
    """Whether a step could do harm that the failed step, for which it would stand in, was not meant to do."""
    worked_parts = risky_parts(_names(worked))
    if worked_parts - risky_parts(_names(failed)):
        return True
    has_new_option = any(word.startswith("-") and word not in failed for word in worked)
    is_destroying = not DESTROYING.isdisjoint(risky_parts(word for word in _names(worked)[:3] if word[0] != "-"))
    return has_new_option and is_destroying


def _names(words: list[str]) -> list[str]:
    """Return a step's program, and those of its arguments that are neither paths nor quoted."""
    arguments = [word for word in words[1:] if not any(mark in word for mark in "/.'\"")]
    return [program_name(words[0]) or words[0], *arguments]


def _has_short_override(step: Step) -> bool:
    for command, letter in _SHORT_OVERRIDES.items():
        if command[-1] in step.words and command[0] in step.words:
            return any(letter in word for word in step.words if _SHORT_OPTIONS.fullmatch(word))
    return False
