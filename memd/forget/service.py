"""Carry out a caller's request to forget something, and return only once it is in none of memd's files.

A *tombstone* is the record that something was forgotten. To *erase* is to delete the rows, and to *purge* is to rewrite
the files that still hold their text.
"""

from collections.abc import Callable
from typing import Protocol, TypeVar

from memd.errors import Invalid, MemdError, Unavailable
from memd.forget import targets
from memd.forget.forgetter import Forgetter
from memd.forget.plan import summary
from memd.forget.widening import memory_tombstones
from memd.memories.memory_set import MemorySet
from memd.memories.project_names import ProjectNames
from memd.memories.repository import MemoryRepository
from memd.model.tombstones import Tombstone
from memd.protocol import ForgetParams, Forgotten
from memd.runtime.config import ConfigFile
from memd.store import tombstones as stored_tombstones
from memd.store.database import Database
from memd.store.excluded import Hidden
from memd.system import times
from memd.text.phrases import Phrase

T = TypeVar("T")
MIN_TEXT_CHARS = 3
_MIN_NON_ASCII_CHARS = 2
"""Two characters can be a whole name in Chinese or Japanese."""
_TARGETS = ("memory", "message", "session", "project", "actor", "text", "excluded")


class Unfinished(MemdError):
    """A forget did all that memd can do, and the rest is up to the user. Trying again would not help."""

    code = Unavailable.code


class Repairs(Protocol):
    """Repairs the database if it turns out to be damaged."""

    losses: int
    """How many repairs could not bring everything back."""

    def call_with_repair(self, action: Callable[[], T]) -> T:
        """Run *action*. If it meets damage, repair that and run it again."""


def check_request(request: ForgetParams) -> None:
    """Raise Invalid unless a request names one target, and its text, if any, is long enough to mean something."""
    named = [name for name in _TARGETS if request.get(name, False) is not False]
    if len(named) != 1:
        raise Invalid(f"forget takes exactly one of {', '.join(_TARGETS)}.")
    if "text" in request:
        text = request["text"]
        if len(text.strip()) < (MIN_TEXT_CHARS if text.isascii() else _MIN_NON_ASCII_CHARS):
            raise Invalid(f"text must have at least {MIN_TEXT_CHARS} characters.")


class ForgetService:
    """Finds a request's target, and has the `Forgetter` erase it. *hidden* returns what `[exclude]` hides."""

    def __init__(
        self,
        db: Database,
        repository: MemoryRepository,
        forgetter: Forgetter,
        *,
        repairs: Repairs,
        projects: ProjectNames,
        settings: ConfigFile,
        hidden: Callable[[], Hidden],
    ) -> None:
        self._db = db
        self._repository = repository
        self._forgetter = forgetter
        self._repairs = repairs
        self._projects = projects
        self._settings = settings
        self._hidden = hidden

    def projects_named(self, request: ForgetParams) -> set[str]:
        """Return the projects whose names the request's tombstones will hold as hashes."""
        if "project" in request:
            return {self._projects.find(request["project"], above=False)}
        if "memory" not in request:
            return set()
        with self._repository.reading() as memories:
            revisions = memories.find(request["memory"]).revisions.values()
            return {revision.project for revision in revisions if revision.project}

    def preview(self, request: ForgetParams) -> Forgotten:
        """Return what the request would erase, with some examples."""
        with self._repository.frozen() as memories:
            plan = self._forgetter.preview(self._tombstones(memories, request), request.get("text"))
        return summary(self._db, plan, preview=True)

    def forget(self, request: ForgetParams) -> Forgotten:
        """Erase and purge the target. Raise Unfinished if a file that memd cannot rewrite may still hold it."""
        text = request.get("text")
        losses = self._repairs.losses
        with self._repository.frozen() as memories:
            tombstones = self._tombstones(memories, request)
            plan = self._forgetter.erase(tombstones, text)
        self.wait()
        while self._repairs.losses > losses:  # The erasure may be among what a repair has lost.
            losses = self._repairs.losses
            self._forgetter.erase(tombstones, text)
            self.wait()
        forgotten = summary(self._db, plan, preview=False)
        if leftovers := self.leftovers():
            counts = f"messages: {forgotten['messages']:,}, memories: {forgotten['memories']:,}"
            raise Unfinished(f"Erased from the store and its copies ({counts}). {leftovers}")
        return forgotten

    def wait(self) -> None:
        """Return once nothing erased is in any file that memd can rewrite. Damage on the way is repaired."""
        self._repairs.call_with_repair(self._forgetter.wait)

    def leftovers(self) -> str | None:
        """Tell of the files that may hold forgotten text and that memd cannot rewrite, if there are any."""
        return self._forgetter.leftovers()

    def _tombstones(self, memories: MemorySet, request: ForgetParams) -> list[Tombstone]:
        if "text" in request:
            return stored_tombstones.for_phrase(Phrase(request["text"]), times.now())
        if "memory" in request:
            return memory_tombstones(memories.find(request["memory"]), times.now())
        if "message" in request:
            return targets.for_message(self._db, request["message"])
        if "session" in request:
            return targets.for_session(self._db, request["session"])
        if "project" in request:
            return targets.for_project(self._db, memories, self._projects.find(request["project"], above=False))
        if "actor" in request:
            return targets.for_actor(self._db, memories, request["actor"])
        return targets.for_excluded(self._db, memories, self._settings.current().exclude, self._hidden())
