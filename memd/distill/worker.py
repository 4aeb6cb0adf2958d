"""Distil people's prompts into memories, in the background, as the index takes them in.

A seq is the store's running number of changes, and a key is a message's number in this store. A snapshot is the index's
arrays at one moment. A mark is a stored number that says how far some work has got.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from memd.distill import filing, upgrade
from memd.distill.batch_distiller import BatchDistiller, BatchPrompt
from memd.distill.distillers import Distillers
from memd.distill.review import Reviewer
from memd.distill.turn import Conversations, MessageText
from memd.forget.forgetter import Forgetter
from memd.index.arrays import USER, Array, Snapshot
from memd.index.indexer import Indexer
from memd.memories import scoping, suggestions
from memd.memories.repository import MemoryRepository
from memd.memories.statement import Statement
from memd.model.memories import Citation
from memd.protocol import Problem
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker, gil_turn
from memd.store import marks, memory_rows, prompt_reads
from memd.store.database import Database
from memd.store.marks import Mark
from memd.store.prompt_reads import Prompt
from memd.store.rows import unpack
from memd.system import times

GENERATION = 2
"""Increase it when the built-in distiller changes so much that stored memories should be judged again."""
_BATCH_PROMPTS = 2500
_TRANSACTION_PROMPTS = 400
"""How many prompts are filed in one transaction, during which no search can read the memories."""
_POLL_SECONDS = 0.5
_ANSWER_MICROSECONDS = 15 * times.MINUTE
"""How long after a prompt its answer may still be coming."""


class _Finding(NamedTuple):
    prompt: Prompt
    statements: list[Statement]


class DistillWorker(WorkerPart):
    """Runs the distillers. Its progress is committed with the memories that it made, so each message is distilled once.

    *is_reading* tells whether transcripts are waiting to be read.
    """

    def __init__(
        self,
        db: Database,
        repository: MemoryRepository,
        *,
        indexer: Indexer,
        forgetter: Forgetter,
        distillers: Distillers,
        child: BatchDistiller,
        reviewer: Reviewer,
        is_reading: Callable[[], bool],
    ) -> None:
        self.worker = Worker("Distilling", self._step)
        self._db = db
        self._repository = repository
        self._indexer = indexer
        self._forgetter = forgetter
        self._distillers = distillers
        self._child = child
        self._reviewer = reviewer
        self._is_reading = is_reading
        stored = marks.load(db)
        self.distilled_seq = stored[Mark.DISTILLED_SEQ]
        self._scoped_seq = stored[Mark.SCOPED_SEQ]
        self._upgrade_seq = db.seq if stored[Mark.DISTILLER_GENERATION] < GENERATION else None
        """The seq that the index must reach before an earlier distiller's memories are judged, if they have to be."""
        self._unanswered: set[int] = set()
        """The keys of prompts whose meaning hangs on an answer that is still being given. They are read again."""
        self._answers_due = 0
        """When the last of those answers is no longer waited for, in microseconds since the epoch."""

    def problems(self) -> list[Problem]:
        """Return the distillers that are missing or have failed."""
        return list(self._distillers.problems.values())

    def may_sleep(self) -> bool:
        """Return whether no prompt waits for its answer."""
        return super().may_sleep() and (not self._unanswered or times.now() > self._answers_due)

    def backlog(self) -> int:
        """Return how many prompts wait to be distilled."""
        snapshot = self._indexer.snapshot
        return len(self._waiting_seqs(snapshot)) if snapshot.last_seq > self.distilled_seq else 0

    def wait_for(self, seq: int, timeout: float | None = None) -> None:
        """Wait until the prompts up to *seq* are distilled, or for *timeout* seconds."""
        self.worker.wait_for(lambda: self.distilled_seq >= seq, timeout)

    def wait_for_review(self) -> None:
        """Wait until the memories have been compared by meaning. Call it once they have their vectors."""
        seq = self._db.seq
        self.worker.wait_for(lambda: self._reviewer.has_reached(seq))

    def check_new_memories(self) -> None:
        """Check where the memories revised since the last call may apply, and whether they are active or suggested.

        Those may have come from a peer, a backup or an export, and so have passed none of the rules here.
        """
        with self._db.write_lock():
            seq = self._db.seq
            if revised := memory_rows.revised_since(self._db, self._scoped_seq, seq):
                with self._repository.transaction() as transaction:
                    scoping.confine_unattributed(self._db, transaction, revised)
                    scoping.demote_overruled(transaction, revised)
                    suggestions.promote_arrived(self._db, transaction, revised)
                    transaction.changes.marks[Mark.SCOPED_SEQ] = seq
            self._scoped_seq = seq

    def finish(self) -> None:
        """Wait for the worker, and end the child process."""
        super().finish()
        self._child.stop_process()

    def _step(self) -> float | None:
        snapshot = self._indexer.snapshot
        if self._upgrade_seq is not None:
            if snapshot.last_seq < self._upgrade_seq:
                return _POLL_SECONDS
            self._upgrade(snapshot)
            self._upgrade_seq = None
        if self.distilled_seq < snapshot.last_seq:
            waiting = np.sort(self._waiting_seqs(snapshot))
            # One batch: up to the seq of the prompt at the batch's limit, or all that the index has.
            self._distil(int(waiting[_BATCH_PROMPTS]) if len(waiting) > _BATCH_PROMPTS else snapshot.last_seq)
            return 0
        self._reviewer.review_new()
        if self._child.is_running:
            if self._is_reading():
                return _POLL_SECONDS
            self._child.stop_process()
        if self._scoped_seq < self._db.seq:
            if self._is_reading():  # A file that is yet to be read again may say who spoke.
                return _POLL_SECONDS
            self.check_new_memories()
        return None

    def _waiting_seqs(self, snapshot: Snapshot) -> Array:
        seqs: Array = snapshot.seq[(snapshot.seq > self.distilled_seq) & (snapshot.role == USER)]
        return seqs

    def _distil(self, last_seq: int) -> None:
        """Distil the prompts up to *last_seq*. If the store changes under them, leave them for the next step."""
        erasures = self._repository.erasures
        prompts = prompt_reads.prompts_to_distill(self._db, self.distilled_seq, last_seq, also=self._unanswered)
        if not prompts:
            self._unanswered = set()
            self.distilled_seq = last_seq
            return
        findings = self._read(prompts)
        voices = prompt_reads.authorship_by_id(self._db, [finding.prompt.id for finding in findings])
        changed_voices = {id: voice for id, voice in voices.items() if voice.is_changed}
        if scoping.withdraw_misfiled(self._repository, changed_voices):
            return

        forgotten: list[Citation] = []
        # There is always a last transaction, even with no findings, which stores how far the worker has got.
        for start in range(0, len(findings) + 1, _TRANSACTION_PROMPTS):
            end = start + _TRANSACTION_PROMPTS
            with self._repository.transaction() as transaction:
                if self._repository.erasures != erasures:
                    return  # Some of these prompts may be forgotten by now.
                for prompt, statements in findings[start:end]:
                    filing.retract_removed(transaction, prompt)
                    if statements:
                        forgotten += filing.file_statements(transaction, prompt, statements, voices[prompt.id])
                cited = [memory for prompt, _ in findings[start:end] for memory, _ in transaction.citing(prompt.id)]
                suggestions.promote_repeated(self._db, transaction, cited)
                if end > len(findings):
                    transaction.changes.marks[Mark.DISTILLED_SEQ] = last_seq
        # An old transcript can turn up with a statement that was forgotten.
        self._forgetter.erase_late_arrivals(forgotten)
        self.distilled_seq = last_seq

    def _read(self, prompts: list[Prompt]) -> list[_Finding]:
        """Run the distillers. Return, oldest first, the prompts that state something or whose text has changed."""
        prompts = sorted(prompts, key=lambda prompt: (prompt.time, prompt.key))
        self._distillers.refresh()
        conversations = Conversations(self._db, self._indexer.snapshot, [prompt.key for prompt in prompts])
        by_key = self._distil_in_child(prompts, conversations)
        left = [prompt for prompt in prompts if prompt.key not in by_key]
        with conversations.reading_ahead(prompt.key for prompt in left), gil_turn():
            for prompt in left:
                by_key[prompt.key] = self._statements(prompt, conversations)
        findings = [_Finding(prompt, by_key[prompt.key]) for prompt in prompts]
        earliest = times.now() - _ANSWER_MICROSECONDS
        self._unanswered = {
            prompt.key for prompt in prompts if prompt.key in conversations.awaiting_answer and prompt.time > earliest
        }
        self._answers_due = times.now() + _ANSWER_MICROSECONDS
        return [finding for finding in findings if finding.statements or finding.prompt.version > 1]

    def _distil_in_child(self, prompts: list[Prompt], conversations: Conversations) -> dict[int, list[Statement]]:
        """Return by key the statements of those prompts that the child process can read, if it is worth its start."""
        if not self._distillers.is_built_in_alone or not self._child.is_worthwhile(len(prompts)):
            return {}
        prompts = [prompt for prompt in prompts if prompt.role == "user"]
        batch = []
        for prompt in prompts:
            surroundings = conversations.surroundings_for(prompt.key)
            batch.append(BatchPrompt(unpack(prompt.body), surroundings.is_mid_task, surroundings.follows_result))
        results = zip(prompts, self._child.run(batch) or [], strict=False)
        return {prompt.key: statements for prompt, statements in results if statements is not None}

    def _statements(self, prompt: Prompt, conversations: Conversations) -> list[Statement]:
        if prompt.role != "user":
            return []
        return self._distillers.statements_in(
            MessageText(unpack(prompt.body), conversations.surroundings_for(prompt.key))
        )

    def _upgrade(self, snapshot: Snapshot) -> None:
        """Judge the memories of an earlier distiller again."""
        has_distillers = self._distillers.refresh()
        if self._distillers.problems or not has_distillers:  # What a missing distiller made cannot be judged.
            return
        with self._repository.transaction() as transaction:
            unreviewed = upgrade.find_unreviewed(transaction)
            message_ids = {citation.message for memory in unreviewed for citation in memory.evidence()}
            cited = prompt_reads.prompts_by_id(self._db, message_ids)
            conversations = Conversations(self._db, snapshot, [prompt.key for prompt in cited.values()])

            def read(citation: Citation) -> list[Statement]:
                if prompt := cited.get(citation.message):
                    return self._statements(prompt, conversations)
                # The message is past the age limit, or only a peer has it.
                return self._distillers.statements_in(citation.quote)

            for memory in unreviewed:
                upgrade.judge_again(self._db, transaction, memory, read)
            transaction.changes.marks[Mark.DISTILLER_GENERATION] = GENERATION
