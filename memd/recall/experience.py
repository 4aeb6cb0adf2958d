"""Lend the experience that a call may see: its pieces of work, and a project's lessons and usual commands.

A *scope* is what one call may see. A *piece* is an episode with its session.
"""

import threading
from bisect import bisect_left
from collections.abc import Mapping
from functools import cached_property

from cachetools import LRUCache
from msgspec.structs import replace

from memd.experience.history import History, with_relatives
from memd.experience.index import ExperienceIndex
from memd.experience.lessons import Lessons
from memd.experience.records import SessionWork
from memd.experience.usual import UsualCommand, usual_commands
from memd.model.mutes import command_item
from memd.recall.scope import Scope
from memd.store.session_reads import SessionFilter

_CACHED_VIEWS = 16


class View:
    """The experience within one scope, as of one moment. Each part is worked out when it is first asked for."""

    def __init__(self, sessions: Mapping[int, SessionWork], scope: Scope) -> None:
        self.sessions = sessions
        self._scope = scope

    @cached_property
    def history(self) -> History:
        """The pieces of work in the scope's sessions."""
        return History(self._in_scope, self._scope.hidden.messages)

    def history_at(self, moments: list[int]) -> History:
        """Return the history of those of the scope's sessions that were running at any of some sorted times."""

        def was_running(work: SessionWork) -> bool:
            first = bisect_left(moments, work.session.started)
            return first < len(moments) and moments[first] <= work.session.updated

        return History(with_relatives(self._in_scope, was_running), self._scope.hidden.messages)

    @cached_property
    def lessons(self) -> Lessons:
        """The project's lessons, with what the actor's other projects teach about this machine."""
        elsewhere = []
        if self._scope.said_here is None:  # Otherwise the call is confined to its project.
            only = replace(self._scope.sessions, project=None, with_confined=False, key=None)
            others = (work for work in self.sessions.values() if work.session.project != self._scope.sessions.project)
            elsewhere = [work for work in others if only.admits(work.session)]
        return Lessons(self.history.pieces, elsewhere, self._scope.hidden.messages, self._scope.muted)

    @cached_property
    def commands(self) -> list[UsualCommand]:
        """The commands that work in the project, the most usual first, less those that are muted."""
        usual = usual_commands(self.history.pieces, self.lessons)
        return [command for command in usual if command_item(command.family) not in self._scope.muted]

    @cached_property
    def _in_scope(self) -> list[SessionWork]:
        only = replace(self._scope.sessions, include_no_project=False, key=None)
        in_project = (work for work in self.sessions.values() if only.project in (None, work.session.project))
        return [work for work in in_project if only.admits(work.session)]


class Experience:
    """Keeps the views of the latest calls until the index changes."""

    def __init__(self, index: ExperienceIndex) -> None:
        self._index = index
        self._lock = threading.Lock()
        self._views: LRUCache[tuple[SessionFilter, frozenset[int], frozenset[int], bool], View] = LRUCache(
            _CACHED_VIEWS
        )
        self._sessions: Mapping[int, SessionWork] = {}
        """What the cached views were made of."""
        self._by_actor: dict[str, dict[int, SessionWork]] = {}
        """The same by actor, so that a view costs no more when there are many other actors."""

    def drop_views(self) -> None:
        """Free the memory of the cached views."""
        with self._lock:
            self._views.clear()

    def within(self, scope: Scope) -> View:
        """Return the experience of a scope's agent, actor and project. Its session and times are not applied."""
        sessions = self._index.sessions()
        key = (replace(scope.sessions, key=None), scope.hidden.messages, scope.muted, scope.said_here is None)
        with self._lock:
            if sessions is not self._sessions:
                self._views.clear()
                self._sessions = sessions
                self._by_actor = {}
                for session_key, work in sessions.items():
                    self._by_actor.setdefault(work.session.actor, {})[session_key] = work
            if key not in self._views:
                actor = scope.sessions.actor
                self._views[key] = View(self._by_actor.get(actor, {}) if actor else sessions, scope)
            return self._views[key]
