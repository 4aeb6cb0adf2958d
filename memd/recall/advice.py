"""Tell an agent how things are done in a project: the commands that work, and the remedy for a known mistake.

A *lesson* is a command that was wrong in itself, with the one that worked instead. An *actor* is the person whose work
is meant, and the *owner* is the actor who uses this machine.
"""

import re

from memd import protocol
from memd.errors import Invalid
from memd.experience.commands import UTILITIES, purpose_of
from memd.experience.lessons import Lesson
from memd.experience.usage_errors import usage_errors
from memd.experience.usual import UsualCommand
from memd.index import analysis
from memd.protocol import OWNER
from memd.recall.experience import Experience, View
from memd.recall.scope_resolver import ScopeResolver
from memd.system import times
from memd.text import envelope
from memd.text.words import STOP_WORDS

_MOST_COMMANDS = 20
_MOST_LESSONS = 3
_FOREIGN_MISTAKE_SESSIONS = 4
"""A mistake that was made only in other projects must have been made in this many sessions."""
_WORD = re.compile(r"[^\W_]+")
_EVERY_COMMAND = frozenset(("run", "command", "commands", "project", "execute", "use"))
"""Words of a question that say nothing of which command is wanted."""


class Advisor:
    """Answers for one actor and project at a time."""

    def __init__(self, experience: Experience, scopes: ScopeResolver) -> None:
        self._experience = experience
        self._scopes = scopes

    def commands(self, params: protocol.CommandsParams) -> protocol.Commands:
        """Return the commands that have worked, the most usual first, or those that fit a query."""
        usual = self._view(params).commands
        if text := params.get("query"):
            usual = _fitting(usual, text)
        return protocol.Commands(commands=[_describe_command(command) for command in usual[:_MOST_COMMANDS]])

    def lessons(self, params: protocol.LessonsParams) -> protocol.Lessons:
        """Return the lessons whose mistake may be made again in a project."""
        view = self._view(params)
        likely = [lesson for lesson in view.lessons.frequent(1) if may_recur(lesson, view)]
        return protocol.Lessons(lessons=[describe_lesson(lesson) for lesson in likely])

    def advice(self, params: protocol.AdviceParams) -> protocol.Advice:
        """Return the lessons for a command that is about to be run, or for an error that was just seen."""
        command = params.get("command")
        error = params.get("error")
        if command is None and error is None:
            raise Invalid("advice needs a command or an error.")
        lessons = self._view(params).lessons
        found = lessons.before(command or "") if error is None else lessons.after(error, command or "")
        found = found[:_MOST_LESSONS]
        return protocol.Advice(
            text=envelope.wrap(map(lesson_line, found)), lessons=[describe_lesson(lesson) for lesson in found]
        )

    def offer(self, actor: str, params: protocol.OfferParams) -> protocol.Offer:
        """Return the remedy for a running session's failed command, if one is known. It is given each time."""
        text = ""
        project = params.get("project")
        command = params.get("command")
        error = params.get("error") or ""
        if project and command and usage_errors(error):
            asked = protocol.AdviceParams(project=project, actor=actor, command=command, error=error)
            asked["confined"] = params.get("confined", False)
            text = self.advice(asked)["text"]
        return protocol.Offer(text=text, lines=[None] * len(text.splitlines()), memories=[], hits=[], offer=None)

    def _view(self, params: protocol.CommandsParams | protocol.LessonsParams | protocol.AdviceParams) -> View:
        actor = params.get("actor") or OWNER
        confined = params.get("confined", False)
        return self._experience.within(self._scopes.for_unasked_recall(actor, params["project"], confined=confined))


def may_recur(lesson: Lesson, view: View) -> bool:
    """Whether a mistake was made in this project, or often elsewhere with a program that is likely to be used here."""
    if lesson.sessions_here:
        return True
    program = lesson.worked.partition(" ")[0]
    is_used = program in UTILITIES or any(program in piece.episode.successes for piece in view.history.pieces)
    return is_used and lesson.sessions >= _FOREIGN_MISTAKE_SESSIONS


def lesson_line(lesson: Lesson) -> str:
    """Return a lesson as one line for an agent."""
    label = f"{times.day(lesson.last)}, {sessions_label(lesson.sessions)}"
    return envelope.format_item(label, f"`{lesson.failed}` failed ({lesson.error}). `{lesson.worked}` worked instead.")


def sessions_label(count: int) -> str:
    """Return a number of sessions in words, such as "3 sessions"."""
    return f"{count} session" if count == 1 else f"{count} sessions"


def _fitting(commands: list[UsualCommand], question: str) -> list[UsualCommand]:
    """Return the commands that have the most of a question's words, or serve the purpose that it names."""
    words = [word for word in _WORD.findall(question.lower()) if word not in STOP_WORDS]
    words = [word for word in words if word not in _EVERY_COMMAND] or [word for word in words if word == "run"]
    if not words:
        return commands

    def fit(command: UsualCommand) -> int:
        terms = set(analysis.terms(f"{command.command} {command.purpose}"))
        return sum(purpose_of(word) == command.purpose for word in words) + sum(
            2 * terms.issuperset(analysis.terms(word)) for word in words
        )

    return sorted(filter(fit, commands), key=lambda command: -fit(command))


def _describe_command(command: UsualCommand) -> protocol.Command:
    return protocol.Command(
        command=command.command, purpose=command.purpose, sessions=command.sessions, last=times.iso(command.last)
    )


def describe_lesson(lesson: Lesson) -> protocol.Lesson:
    """Return the protocol's record of a lesson."""
    return protocol.Lesson(
        failed=lesson.failed,
        error=lesson.error,
        worked=lesson.worked,
        sessions=lesson.sessions,
        last=times.iso(lesson.last),
    )
