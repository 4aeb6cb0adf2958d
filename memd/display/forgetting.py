"""Say what a forget takes, for the commands that ask before they erase."""

from __future__ import annotations

import sys

from memd.cli.output import SHORT_ID, counted, inert

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memd.protocol import Forgotten

_SESSIONS_NAMED = 20


def amount(forgotten: Forgotten) -> str:
    parts = [counted(forgotten["memories"], "memory"), counted(forgotten["messages"], "message")]
    if forgotten["titles"]:
        parts.append(counted(forgotten["titles"], "title"))
    if forgotten["entries"]:
        parts.append(counted(forgotten["entries"], "raw entry"))
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


def preview_lines(forgotten: Forgotten, subject: str = "This erases") -> list[str]:
    ending = ":" if forgotten["examples"] else "."
    examples = [inert(f"  {example}") for example in forgotten["examples"]]
    return [f"{subject} {amount(forgotten)} for good{ending}", *examples, *shared_lines(forgotten)]


def shared_lines(forgotten: Forgotten, most: int = _SESSIONS_NAMED) -> list[str]:
    """Name the other sessions that lose or keep shared messages, those that lose the most first."""
    lines = []
    for other in sorted(forgotten["shared"], key=lambda each: -each["lost"])[:most]:
        changes = (("loses", other["lost"]), ("keeps", other["kept"]))
        what = " and ".join(f"{verb} {counted(count, 'shared message')}" for verb, count in changes if count)
        lines.append(inert(f"Session {other['session'][:SHORT_ID]} ({other['agent']}) {what}."))
    if (unnamed := len(forgotten["shared"]) - most) > 0:
        lines.append(f"And {counted(unnamed, 'other session')}.")
    return lines


def is_agreed(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
