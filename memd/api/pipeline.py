"""Wait for the background work by which what arrives becomes searchable, and say how much of it is left.

Files feed the store. The keyword index and the experience follow it, and the distiller and the vectors the index.

The distiller makes memories from messages. A seq is the number that the store gives to each write, in rising order.
Buckets are the watched S3 prefixes.
"""

import time
from contextlib import suppress
from dataclasses import dataclass

from memd.distill.worker import DistillWorker
from memd.errors import Unavailable
from memd.experience.index import ExperienceIndex
from memd.forget.redaction import RedactionUpgrade
from memd.forget.retention import RetentionWorker
from memd.index.embedding import EmbeddingWorker
from memd.index.indexer import Indexer
from memd.ingest.ingester import Ingester
from memd.ingest.intake import Intake
from memd.ingest.s3.poller import BucketPoller
from memd.ingest.watched import WatchedSources
from memd.memories.note_follower import NoteFollower
from memd.projects.joiner import ProjectJoiner
from memd.protocol import Pending
from memd.runtime.logs import log_failure

# How long `await_saved` waits: normally, and when asked to be quick or when there is a backlog.
_WAIT_SECONDS = 2
_SHORT_WAIT_SECONDS = 0.3
_FEW_MESSAGES = 100
"""With more messages than this waiting, a caller's own would not be reached in time, so the wait is cut short."""


@dataclass(kw_only=True)
class Pipeline:
    """The stages, in the order in which work passes through them."""

    redaction: RedactionUpgrade
    retention: RetentionWorker
    sources: WatchedSources
    ingester: Ingester
    buckets: BucketPoller
    intake: Intake
    joiner: ProjectJoiner
    indexer: Indexer
    distiller: DistillWorker
    experience: ExperienceIndex
    notes: NoteFollower
    embedding: EmbeddingWorker

    def pending(self) -> Pending:
        """Return how much waits at each stage."""
        # Work moves down this list, so counting in this order can count it twice but cannot miss it.
        return Pending(
            files=self.sources.backlog(),
            keywords=self.indexer.backlog(),
            distilling=self.distiller.backlog(),
            embeddings=self.embedding.backlog(),
        )

    def await_waking(self) -> None:
        """After a sleep, wait until the files have been looked at, so that their problems are known again."""
        if self.ingester.has_slept:
            with suppress(Unavailable):  # That is a problem too, and is reported.
                self.ingester.await_first_sweep()
                self.notes.await_first_pass()

    def settle(self, *, embeddings: bool, buckets: bool = True) -> None:
        """Look at every source now, and return once all that was there is stored, indexed and distilled.

        Args:
            embeddings: Also wait for the vectors, and for the model's download unless that fails.
            buckets: Whether the sources include the S3 prefixes.
        """
        self.redaction.wait()
        self.retention.apply()
        self.ingester.settle()
        if buckets:
            self.buckets.settle()
        seq = self.indexer.stored_seq
        self.indexer.wait_for(seq)
        self.distiller.wait_for(seq)
        self.distiller.check_new_memories()
        self.notes.settle()
        self.joiner.update()
        joined_seq = self.indexer.stored_seq  # Sessions may have changed their project.
        self.indexer.wait_for(joined_seq)
        self.experience.wait_for(joined_seq)
        if embeddings:
            self.embedding.wait_for(seq)
            if self.embedding.embedder.is_usable:
                self.distiller.wait_for_review()
                self.embedding.wait_for(seq)  # The review can give a memory a new text.

    def catch_up(self) -> None:
        """Settle the local sources as far as can be done now.

        A failure, such as a full disk, must not keep anyone from exporting or forgetting what is stored. It is logged,
        and the stage that failed shows it in `status`.
        """
        try:
            self.settle(embeddings=False, buckets=False)
        except Unavailable as error:
            log_failure("Catching up with the transcripts", error)

    def rebuild(self, *, embeddings: bool) -> None:
        """Read every file and object again, and build the indexes anew, the vectors only with *embeddings*."""
        self.buckets.read_again()
        self.ingester.sweep(reread=True)
        self.ingester.settle()
        self.indexer.rebuild()
        self.experience.rebuild()
        if embeddings:
            self.embedding.reset()

    def await_saved(self, actor: str | None = None, *, short_wait: bool = False) -> None:
        """Wait a little for what callers have saved, for *actor* or anyone, to become searchable."""
        seq = self.intake.awaited_seq(actor)
        if seq <= min(self.distiller.distilled_seq, self.indexer.last_seq, max(0, self.experience.last_seq)):
            return
        is_behind = self.sources.is_backfilling() or self.indexer.backlog() + self.distiller.backlog() > _FEW_MESSAGES
        seconds = _SHORT_WAIT_SECONDS if short_wait or is_behind else _WAIT_SECONDS
        deadline = time.monotonic() + seconds
        with suppress(Unavailable):  # What is indexed can still be searched.
            self.indexer.wait_for(seq, seconds)
            self.distiller.wait_for(seq, max(0, deadline - time.monotonic()))
            self.experience.wait_for(seq, max(0, deadline - time.monotonic()))
