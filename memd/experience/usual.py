"""Add up the runs of many sessions into the commands that work in a project.

A *family* is the words that a command's variants share, such as "go test". A *piece* is an episode with its session.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from memd.experience.commands import RUNNERS
from memd.experience.history import Piece
from memd.experience.lessons import Lessons
from memd.experience.records import Run
from memd.protocol import Purpose

_FADING = 0.95
"""What a session's weight is multiplied by for each later session, so that today's habits come first."""
_SESSIONS_TO_REPLACE = 2
_SOME_PATH = r"\w/|/\w|\w\.\w"  # As in "./api/...", but not "./..."
_SOME_TESTS = r"-(?:run|k|t|grep|tests|Dtest|test(?:Path|Name)Patterns?)\b"  # As in "-k login"
_SOME_PART = re.compile(f"{_SOME_PATH}|{_SOME_TESTS}")


class UsualCommand(NamedTuple):
    """A family of commands, shown by its most usual variant."""

    command: str
    family: str
    purpose: Purpose
    sessions: int
    first: int
    last: int
    weight: float
    """Its sessions, with the older ones counting less."""
    is_safe: bool
    """Whether it may be suggested unasked."""


def usual_commands(pieces: list[Piece], lessons: Lessons) -> list[UsualCommand]:
    """Return what has worked in these pieces, which are given the latest first. The most usual command comes first."""
    weights: dict[int, float] = {}
    by_family: dict[tuple[str, bool], list[tuple[Run, int]]] = defaultdict(list)
    for piece in pieces:
        for run in piece.episode.runs:
            weights.setdefault(piece.session.key, _FADING ** len(weights))
            by_family[run.family, run.is_safe].append((run, piece.session.key))
    found = [_add_up(runs, weights) for runs in by_family.values()]
    working = [usual for usual in found if not lessons.is_still_wrong(usual.command, since=usual.last)]
    current = [usual for usual in working if not any(_replaces(other, usual) for other in working)]
    return sorted(current, key=lambda usual: (-usual.weight, usual.command))


def _add_up(runs: list[tuple[Run, int]], weights: dict[int, float]) -> UsualCommand:
    sessions_by_variant = defaultdict(set)
    for run, session in runs:
        sessions_by_variant[run.command].add(session)

    def merit(variant: str) -> tuple[bool, float, int]:
        """A variant for the whole project is best. Of those that were run in one session only, the shortest is."""
        sessions = sessions_by_variant[variant]
        if len(sessions) == 1:
            return False, 0, -len(variant)
        return _is_whole(variant), sum(weights[session] for session in sessions), -len(variant)

    best = max(sessions_by_variant, key=merit)
    if not _is_whole(best):
        plainer = [variant for variant in sessions_by_variant if _is_whole(variant) and len(variant) < len(best)]
        best = min(plainer, key=len, default=best)

    sessions = {session for _, session in runs}
    sample, _ = runs[0]
    return UsualCommand(
        command=best,
        family=sample.family,
        purpose=sample.purpose,
        sessions=len(sessions),
        first=min(run.time for run, _ in runs),
        last=max(run.time for run, _ in runs),
        weight=sum(weights[session] for session in sessions),
        is_safe=sample.is_safe,
    )


def _is_whole(command: str) -> bool:
    """Whether a command is for the whole project or package, and not for some of its files or tests."""
    return not _SOME_PART.search(command.rpartition(" && ")[2].partition(" ")[2])


def _replaces(other: UsualCommand, usual: UsualCommand) -> bool:
    """Whether *other* makes *usual* not worth telling: it took its place, as pnpm may npm's, or is its plainer form."""
    if other is usual or other.purpose != usual.purpose or other.is_safe != usual.is_safe:
        return False
    if usual.command.endswith(f" {other.command}") and not usual.command.startswith("cd "):
        return other.weight > usual.weight
    *other_start, other_task = other.family.split()
    *start, task = usual.family.split()
    is_same_task = other_task == task and set(other_start) & RUNNERS != set(start) & RUNNERS
    is_same_folder = other.command.rpartition(" && ")[0] == usual.command.rpartition(" && ")[0]
    return is_same_task and is_same_folder and other.first > usual.last and other.sessions >= _SESSIONS_TO_REPLACE
