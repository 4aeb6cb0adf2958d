"""Add up the mistakes of many sessions into lessons.

A *lesson* is a command that was wrong in itself, with the one that worked instead. It lapses once the command has been
seen to work. A *piece* is an episode with its session, and an *outline* is a command without its paths and values.
"""

import os
import shlex
from collections import Counter, defaultdict
from typing import NamedTuple

from memd.experience import commands, mistakes, shell
from memd.experience.history import History, Piece, with_relatives
from memd.experience.records import Mistake, Pattern, SessionWork
from memd.experience.usage_errors import SETUP_FAULTS, UsageError, usage_errors
from memd.model.mutes import command_item, lesson_item


class Lesson(NamedTuple):
    """One mistake, with its remedy."""

    pattern: Pattern
    failed: str
    error: str
    worked: str
    sessions: int
    """In how many sessions it was made since the command last worked."""
    sessions_here: int
    """How many of those were in the project."""
    last: int
    """When it was last made."""


class _Occasion(NamedTuple):
    mistake: Mistake
    session: int
    is_here: bool


class Lessons:
    """The lessons that hold in one project.

    Args:
        here: The project's pieces.
        elsewhere: The other sessions of the same person. Only what they teach about this machine counts.
        hidden: The keys of the messages that must not be seen.
        muted: The hashes of the lessons and commands that must not be told. No lesson recommends such a command.
    """

    def __init__(
        self, here: list[Piece], elsewhere: list[SessionWork], hidden: frozenset[int], muted: frozenset[int]
    ) -> None:
        self._muted = muted
        # What is installed on another machine says nothing of this one.
        self._here = here
        self._elsewhere = [work for work in elsewhere if not work.session.machine]
        mistaken = History(with_relatives(self._elsewhere, lambda work: work.has_machine_mistakes), hidden)
        self._occasions: dict[Pattern, list[_Occasion]] = defaultdict(list)
        for is_here, pieces in ((True, here), (False, mistaken.pieces)):
            for piece in pieces:
                for mistake in piece.episode.mistakes:
                    if not piece.session.machine if mistake.is_about_machine else is_here:
                        self._occasions[mistake.pattern].append(_Occasion(mistake, piece.session.key, is_here))
        self._lessons: dict[Pattern, Lesson | None] = {}
        self._successes: dict[tuple[str, bool], dict[str, int]] = {}

    def before(self, command: str) -> list[Lesson]:
        """Return the lessons whose mistake a command line is about to make."""
        return self._holding(list(self._occasions_like(command)))

    def after(self, output: str, command: str = "") -> list[Lesson]:
        """Return the lessons for an error. With the *command* that gave it, only those for a mistake in that."""
        errors = usage_errors(output)
        if not errors:
            return []
        if command:
            wrong = mistakes.find_wrong_step(shell.steps_of(command), output, has_failed=True)
            if not wrong:
                return []
            shape = shell.outline(wrong.words)
            made = [pattern for pattern in self._occasions if mistakes.matches(pattern, shape)]
            return self._holding([pattern for pattern in made if self._explains(pattern, wrong.error)])
        gists = {error.gist for error in errors}
        return self._holding([pattern for pattern in self._occasions if gists & self._gists_of(pattern)])

    def frequent(self, least_sessions: int) -> list[Lesson]:
        """Return the lessons whose mistake was made in at least so many sessions."""
        patterns = [pattern for pattern, occasions in self._occasions.items() if len(occasions) >= least_sessions]
        return [lesson for lesson in self._holding(patterns) if lesson.sessions >= least_sessions]

    def is_still_wrong(self, command: str, since: int) -> bool:
        """Whether a command has been a mistake after the time *since*, with or without a remedy."""
        for pattern, occasions in self._occasions_like(command).items():
            later = [occasion for occasion in occasions if occasion.mistake.time > since]
            if later and _standing(later, self._last_success(pattern, occasions)):
                return True
        return False

    def _occasions_like(self, command: str) -> dict[Pattern, list[_Occasion]]:
        """Return, by pattern, the occasions of each mistake that a command line makes."""
        found = {}
        for step in shell.steps_of(command):
            shapes = mistakes.outlines_in([step])
            for pattern, occasions in self._occasions.items():
                is_made = any(mistakes.matches(pattern, shape) for shape in shapes)
                if is_made and any(_may_be_in(step.folder, occasion.mistake) for occasion in occasions):
                    found[pattern] = occasions
        return found

    def _explains(self, pattern: Pattern, error: UsageError) -> bool:
        """Whether a mistake can be the cause of an error. A command that is started wrongly can fail in many ways."""
        gists = self._gists_of(pattern)
        faults = {gist.partition(" ")[0] for gist in gists}
        if error.fault == "variable":
            return error.gist in gists
        return error.fault in faults if error.fault in SETUP_FAULTS else not faults.issubset(SETUP_FAULTS)

    def _gists_of(self, pattern: Pattern) -> set[str]:
        return {occasion.mistake.gist for occasion in self._occasions[pattern]}

    def _holding(self, patterns: list[Pattern]) -> list[Lesson]:
        """Return the lessons for these patterns that have a remedy and have not lapsed, the most frequent first."""
        for pattern in patterns:
            if pattern not in self._lessons:
                self._lessons[pattern] = self._make_lesson(pattern)
        lessons = filter(None, (self._lessons[pattern] for pattern in patterns))
        return sorted(lessons, key=lambda lesson: (not lesson.sessions_here, -lesson.sessions, -lesson.last))

    def _make_lesson(self, pattern: Pattern) -> Lesson | None:
        all_occasions = self._occasions[pattern]
        worked_at = self._last_success(pattern, all_occasions)
        occasions = _standing(all_occasions, worked_at)
        best = self._best_remedied(occasions)
        if not best or self._is_muted(pattern, best.worked):
            return None
        return Lesson(
            pattern=pattern,
            failed=f"cd {shlex.quote(best.folder)} && {best.failed}" if _is_in_subfolder(best) else best.failed,
            error=best.error,
            worked=best.worked,
            sessions=len({occasion.session for occasion in occasions}),
            sessions_here=len({occasion.session for occasion in occasions if occasion.is_here}),
            last=max(occasion.mistake.time for occasion in occasions),
        )

    def _is_muted(self, pattern: Pattern, remedy: str) -> bool:
        if not self._muted:
            return False
        kinds = filter(None, (commands.classify(step.words) for step in shell.steps_of(remedy) if step.words))
        return lesson_item(*pattern) in self._muted or any(command_item(kind.family) in self._muted for kind in kinds)

    def _best_remedied(self, occasions: list[_Occasion]) -> Mistake | None:
        """Return the mistake with the most usual remedy that still works. One made for this project comes first."""
        remedied = [occasion.mistake for occasion in occasions if occasion.mistake.worked]
        remedied = [mistake for mistake in remedied if not mistake.is_about_machine] or remedied
        latest_first = sorted(remedied, key=lambda mistake: -mistake.time)
        counts = Counter(_options_of(mistake.worked) for mistake in latest_first)
        for remedy in sorted(counts, key=lambda remedy: (-counts[remedy], remedy.count(" -"))):  # Then the plainest.
            alike = [mistake for mistake in latest_first if _options_of(mistake.worked) == remedy]
            if not self.is_still_wrong(alike[0].worked, since=alike[0].time):
                return min(alike, key=lambda mistake: len(mistake.failed) + len(mistake.worked))
        return None

    def _last_success(self, pattern: Pattern, occasions: list[_Occasion]) -> int:
        """Return when a command of this pattern last worked, or 0."""
        is_about_machine = any(occasion.mistake.is_about_machine for occasion in occasions)
        program = shell.program_name(pattern.start[0])
        if (program, is_about_machine) not in self._successes:
            self._successes[program, is_about_machine] = self._find_successes(program, is_about_machine)
        successes = self._successes[program, is_about_machine].items()
        return max((time for outline, time in successes if mistakes.matches(pattern, outline.split(" "))), default=0)

    def _find_successes(self, program: str, is_about_machine: bool) -> dict[str, int]:
        """Return, by outline, when each command of a program last worked: in the project, or else on this machine."""
        pieces = [piece for piece in self._here if not (is_about_machine and piece.session.machine)]
        successes = [piece.episode.successes.get(program, {}) for piece in pieces]
        if is_about_machine:
            successes += [work.successes_of(program) for work in self._elsewhere]
        latest: dict[str, int] = {}
        for outlines in successes:
            for outline, time in outlines.items():
                latest[outline] = max(time, latest.get(outline, 0))
        return latest


def _standing(occasions: list[_Occasion], worked_at: int) -> list[_Occasion]:
    """Return the occasions since the command last worked. A script that has ever worked was run in the wrong folder."""
    later = [occasion for occasion in occasions if occasion.mistake.time > worked_at]
    return [occasion for occasion in later if not (worked_at and _is_in_subfolder(occasion.mistake))]


def _is_in_subfolder(mistake: Mistake) -> bool:
    return mistake.folder not in ("", ".")


def _may_be_in(folder: str, mistake: Mistake) -> bool:
    """Whether a mistake would be made after a `cd` to *folder*. Each package of a project has scripts of its own."""
    is_subfolder = bool(folder) and not folder.startswith(("/", "~", "$", ".."))
    return not mistake.folder or not is_subfolder or os.path.normpath(folder) == mistake.folder


def _options_of(command: str) -> str:
    return command.replace(f" {shell.PLACEHOLDER}", "")
