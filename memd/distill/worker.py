"""Distil people's messages in the background, and let the model join what the rules could not."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import entry_points
from typing import get_args

import numpy as np

from memd.distill import upgrade
from memd.distill.turn import Conversations, Turn
from memd.errors import suggest
from memd.forget.planning import Plan, execute, retract, shortened, unsupported
from memd.index.arrays import USER, Array, Snapshot
from memd.memories import consolidate, scoping, suggestions
from memd.memories.memory import is_reviewed
from memd.memories.repository import MemoryRepository
from memd.memories.statement import Amendment, Distiller, Statement
from memd.memories.vectors import MemoryVectors
from memd.model.memories import Citation, Revision
from memd.model.tombstones import Tombstone
from memd.protocol import MAX_MEMORY_CHARS, Kind, Problem
from memd.runtime.config import Settings
from memd.runtime.logs import log_failure
from memd.runtime.worker import Worker, floor
from memd.store import memories
from memd.store.apply import apply
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.memories import MemoryChanges, Prompt, Voice
from memd.store.rows import unpack
from memd.system import times
from memd.text.clean import sanitize
from memd.text.redact import redact

GROUP = "memd.distillers"
GENERATION = 2
"""Raise it when the built-in distiller changes so much that stored memories should be judged again."""
SAME_SUBJECT = 0.42
"""The least cosine between an announced change and the statement that it is taken to replace."""
_BATCH_PROMPTS = 2500
_UNDER_LOCK = 400
_REVIEW_SECONDS = 0.005
_NEIGHBOURS = 3
_POLL_SECONDS = 0.5
_ANSWER_MICROSECONDS = 900 * 10**6


class DistillWorker:
    """Its place in the store is committed with the memories that it made, so each message is distilled once."""

    def __init__(
        self,
        db: Database,
        repository: MemoryRepository,
        memory_vectors: MemoryVectors,
        settings: Settings,
        view: Callable[[], Snapshot],
        is_reading: Callable[[], bool],
    ) -> None:
        self.worker = Worker("DistillWorker", self._step)
        marks = memories.marks(db)
        self.through, self.reviewed = marks["distilled"], marks["reviewed"]
        self._upgrade_at = db.seq if marks["distiller"] < GENERATION else None
        """The seq that the index must reach before an earlier distiller's memories can be judged."""
        self._scoped, self._is_reading = marks["scoped"], is_reading
        self.problems: dict[str, Problem] = {}
        self._db, self._repository, self._memory_vectors, self._settings, self._view = (
            db,
            repository,
            memory_vectors,
            settings,
            view,
        )
        self._awaiting: set[int] = set()
        self._loaded: dict[str, Distiller | None] = {}

    def backlog(self) -> int:
        view = self._view()
        return len(self._waiting(view)) if view.through > self.through else 0

    def wait_for(self, seq: int, timeout: float | None = None) -> None:
        self.worker.wait_for(lambda: self.through >= seq, timeout)

    def confine(self) -> None:
        """Narrow the memories for all projects that have arrived with nobody known to have said them.

        Suggestions that were made here and on a peer have met by now too, and are promoted.
        """
        with self._db.write_lock():
            seq = self._db.seq
            if revised := memories.revised_since(self._db, self._scoped, seq):
                scoping.confine_unattributed(self._db, self._repository, revised)
                scoping.put_owner_first(self._repository, revised)
                suggestions.promote_arrived(self._db, self._repository, revised)
                apply(self._db, changes=MemoryChanges(marks={"scoped": seq}))
            self._scoped = seq

    def wait_for_review(self) -> None:
        """Call once the memories have their vectors."""
        seq = self._db.seq
        self.worker.wait_for(lambda: self.reviewed >= seq or not self._memory_vectors.usable)

    def _step(self) -> float | None:
        view = self._view()
        if self._upgrade_at is not None:
            if view.through < self._upgrade_at:
                return _POLL_SECONDS
            self._upgrade(view)
            self._upgrade_at = None
        if self.through < view.through:
            waiting = np.sort(self._waiting(view))
            self._distil(int(waiting[_BATCH_PROMPTS]) if len(waiting) > _BATCH_PROMPTS else view.through)
            return 0
        if self.reviewed < (seq := self._db.seq) and self._memory_vectors.usable and not self._memory_vectors.backlog():
            self._review(seq)
        if self._scoped < self._db.seq:
            if self._is_reading():  # A file that is yet to be read again may say who spoke.
                return _POLL_SECONDS
            self.confine()
        return None

    def _upgrade(self, view: Snapshot) -> None:
        """Judge the memories of an earlier distiller again."""
        repository, distillers = self._repository, self._distillers()
        if self.problems or not distillers:  # What a missing distiller made cannot be judged.
            return
        with repository.changing() as changes:
            suspects = upgrade.unreviewed(repository)
            cited = memories.prompts_by_id(self._db, {each.message for m in suspects for each in m.evidence()})
            conversations = Conversations(self._db, view, [prompt.key for prompt in cited.values()])

            def read(citation: Citation) -> list[Statement]:
                if prompt := cited.get(citation.message):
                    return self._statements(prompt, distillers, conversations)
                return self._found_in(citation.quote, distillers)  # The message is past the age limit, or a peer's.

            for memory in suspects:
                upgrade.judge_again(self._db, repository, memory, read)
            changes.marks["distiller"] = GENERATION

    def _waiting(self, view: Snapshot) -> Array:
        """Return the seqs of the prompts that have not been distilled."""
        seqs: Array = view.seq[(view.seq > self.through) & (view.role == USER)]
        return seqs

    def _distil(self, up_to: int) -> None:
        repository, erasures = self._repository, self._repository.erasures
        prompts = memories.prompts(self._db, self.through, up_to, also=self._awaiting)
        prompts.sort(key=lambda prompt: (prompt.time, prompt.key))
        distillers = self._distillers() if prompts else {}
        conversations = Conversations(self._db, self._view(), [prompt.key for prompt in prompts])
        with floor():
            read = [(prompt, self._statements(prompt, distillers, conversations)) for prompt in prompts]
        found = [(prompt, statements) for prompt, statements in read if statements or prompt.version > 1]
        self._await_answers(conversations.unfinished, prompts)
        voices = memories.voices(self._db, [prompt.id for prompt, _ in found])
        if scoping.withdraw_misfiled(repository, {id: voice for id, voice in voices.items() if voice.is_changed}):
            return
        buried: list[Citation] = []
        for start in range(0, len(found) + bool(prompts), _UNDER_LOCK):
            with repository.changing() as changes:
                if repository.erasures != erasures:
                    return  # Some of these messages may be forgotten by now.
                for prompt, statements in found[start : start + _UNDER_LOCK]:
                    changes.tombstones += self._retract(prompt)
                    for statement in upgrade.without_settled(repository, prompt, statements):
                        citation = Citation(0, prompt.id, prompt.time, statement.quote, prompt.scripted)
                        if not (new := self._drafted(statement, citation, voices[prompt.id])):
                            continue
                        if repository.is_forgotten(new, prompt.time):
                            buried.append(citation)
                        else:
                            consolidate.take(repository, new, citation)
                cited = (repository.citing(prompt.id) for prompt, _ in found[start : start + _UNDER_LOCK])
                suggestions.promote_repeated(self._db, repository, [memory for each in cited for memory, _ in each])
                if start + _UNDER_LOCK > len(found):
                    changes.marks["distilled"] = up_to
        if buried:  # An old transcript has turned up with a statement that was forgotten.
            with repository.writing():
                erasure = Erasure([])
                execute(repository, Plan(erasure, {}, {}, shortened(self._db, erasure, buried)))
        self.through = up_to

    def _await_answers(self, unfinished: set[int], prompts: list[Prompt]) -> None:
        """Note the prompts whose meaning hangs on an answer that is still being given. They are read again with it."""
        earliest = times.now() - _ANSWER_MICROSECONDS
        self._awaiting = {prompt.key for prompt in prompts if prompt.key in unfinished and prompt.time > earliest}

    def _drafted(self, statement: Statement, citation: Citation, voice: Voice) -> Revision | None:
        """Return the revision that a statement makes, if any."""
        draft = consolidate.drafted(statement, citation, voice.actor, voice.project)
        limited = scoping.within_limits(self._repository, draft, voice)
        if limited and isinstance(statement, Amendment):
            return consolidate.amended(self._repository, limited, citation)
        return limited

    def _statements(
        self, prompt: Prompt, distillers: dict[str, Distiller], conversations: Conversations
    ) -> list[Statement]:
        if prompt.role != "user":
            return []
        return self._found_in(Turn(unpack(prompt.body), conversations.around(prompt.key)), distillers)

    def _found_in(self, text: str, distillers: dict[str, Distiller]) -> list[Statement]:
        found: list[Statement] = []
        for name, distil in distillers.items():
            try:
                found += [_checked(statement, text) for statement in distil(text)]
            except Exception as error:
                if name not in self.problems:
                    log_failure(f"The distiller {name}", error)
                self.problems[name] = Problem(path=name, reason=f"This distiller failed with {type(error).__name__}.")
        return found

    def _retract(self, prompt: Prompt) -> list[Tombstone]:
        """Take back the statements that a message no longer holds. A framework can redact one in place."""
        cited = self._repository.citing(prompt.id) if prompt.version > 1 else []
        text = unpack(prompt.body) if cited and prompt.role == "user" else ""
        gone = [(memory, each) for memory, each in cited if each.quote not in text and redact(each.quote) not in text]
        if prompt.is_taken_back:  # What a person has since kept or edited is their own.
            gone = [(memory, each) for memory, each in gone if not any(map(is_reviewed, unsupported(memory, [each])))]
        return [retract(self._repository, memory, citation) for memory, citation in gone if memory.revisions]

    def _review(self, up_to: int) -> None:
        """Compare each new memory with its closest, in both directions of time."""
        repository = self._repository
        revised = deque(memories.revised_since(self._db, self.reviewed, up_to))
        while revised:
            with repository.changing() as changes:
                until = time.monotonic() + _REVIEW_SECONDS
                self._link(revised.popleft())
                while revised and time.monotonic() < until:
                    self._link(revised.popleft())
                if not revised:
                    changes.marks["reviewed"] = up_to
            time.sleep(_REVIEW_SECONDS)  # A lock is not fair: taken again at once, it never gets to a waiting search.
        self.reviewed = up_to

    def _link(self, id: int) -> None:
        index, memory = self._repository.index, self._repository.by_id.get(id)
        if not memory or memory.is_suggestion or (vector := self._memory_vectors.vector(memory.slot)) is None:
            return
        cosines = np.where(
            index.where(actor=memory.current.actor, state="active"), self._memory_vectors.cosines(vector), 0
        )
        close = np.flatnonzero(cosines >= SAME_SUBJECT)
        for other in index.at(close[np.argsort(-cosines[close])][: _NEIGHBOURS + 1]):
            older, newer = sorted((memory, other), key=lambda each: each.time)
            if other is not memory and consolidate.link(self._repository, older, newer):
                return

    def _distillers(self) -> dict[str, Distiller]:
        names = self._settings.current().memories.distillers
        for name in set(names) - self._loaded.keys():
            self._loaded[name] = None
            installed = {entry.name: entry for entry in entry_points(group=GROUP)}
            try:
                self._loaded[name] = installed[name].load()
            except Exception as error:
                cause = repr(error) if name in installed else f"it is not installed. {suggest(name, list(installed))}"
                self.problems[name] = Problem(path=name, reason=f"This distiller did not load: {cause}")
        return {name: distil for name in names if (distil := self._loaded[name])}


def _checked(statement: Statement, message: str) -> Statement:
    """A statement may come from anyone's plugin."""
    text = statement.text if statement.text in message else sanitize(statement.text)
    if not 0 < len(text) <= MAX_MEMORY_CHARS or statement.kind not in get_args(Kind):
        raise ValueError("a statement needs a text and a kind")
    if not statement.quote or statement.quote not in message:
        raise ValueError("a statement must quote its message")
    return replace(statement, text=str(text), quote=str(statement.quote))
