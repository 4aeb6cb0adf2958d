"""A plan: all that one forget takes out of the store, and its summary for the person who asked.

A *tombstone* is the record that something was forgotten. A *revision* is one state of a memory. *Raw entries* are the
data that frameworks keep in memd.
"""

from msgspec import Struct

from memd.memories.memory import Memory
from memd.model.ids import show_id
from memd.model.memories import Citation, Revision
from memd.model.messages import SessionRow
from memd.protocol import Forgotten, Shared
from memd.store import message_reads
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.text.clean import one_line

_EXAMPLES = 5
"""How many memories, messages and cut pieces a preview quotes, of each."""
_EXAMPLE_CHARS = 100


class Plan(Struct, kw_only=True):
    """A plan holds only while the store's write lock is held. It is executed before that is released, or never."""

    erasure: Erasure
    """The messages, titles and raw entries that go, and the tombstones to be stored."""
    revisions: dict[Memory, list[Revision]] = {}
    """The revisions that each memory loses."""
    citations: dict[Memory, list[Citation]] = {}
    """The evidence that each memory loses."""
    shortened: list[SessionRow] = []
    """The messages that stay, with a forgotten statement or a repeat of it cut out."""
    pieces: list[str] = []
    """What the shortened messages lose."""
    from_other_store: bool = False
    """Whether the tombstones came from a peer, a backup or an export."""

    @property
    def is_empty(self) -> bool:
        """Whether it takes nothing that is stored."""
        erasure = self.erasure
        takes_messages = erasure.messages or self.shortened or erasure.kept_elsewhere
        takes_names = erasure.sessions_losing_title or erasure.branches
        return not (takes_messages or takes_names or self.revisions or self.citations or erasure.entry_changes)


def summary(db: Database, plan: Plan, *, preview: bool) -> Forgotten:
    """Return the counts of what a plan takes. Only a *preview* quotes any of it."""
    shared = [
        Shared(
            session=show_id(sharing.session.id),
            native_id=sharing.session.native_id,
            agent=sharing.session.agent,
            kept=sharing.kept,
            lost=sharing.lost,
        )
        for sharing in plan.erasure.shared
    ]
    return Forgotten(
        memories=len(plan.revisions),
        messages=len(plan.erasure.messages) + len(plan.shortened),
        titles=len(plan.erasure.sessions_losing_title) + len(plan.erasure.branches),
        entries=plan.erasure.entry_count,
        shared=shared,
        examples=_examples(db, plan) if preview else [],
    )


def _examples(db: Database, plan: Plan) -> list[str]:
    """Return the starts of a few memories, messages and pieces of messages that would go."""
    labelled = [("memory", revisions[-1].text) for revisions in list(plan.revisions.values())[:_EXAMPLES]]
    keys = [message.key for message in plan.erasure.messages[:_EXAMPLES]]
    labelled += [(message.role, message.text) for message in message_reads.messages(db, keys)]
    distinct_pieces = list(dict.fromkeys(plan.pieces))
    labelled += [("cut out", piece) for piece in distinct_pieces[:_EXAMPLES]]
    labelled += [("branch", branch) for branch in plan.erasure.branches[:_EXAMPLES]]
    return [f"{label}: {one_line(text, _EXAMPLE_CHARS)}" for label, text in labelled]
