"""Make the batches that a peer, or a store that is being restored, is sent.

A batch is the stretch of this store's feed that follows a position. The feed is the store's rows in the order of their
seq, the number that each write gets. The caller must hold the store's write lock.

A tombstone is the record of something forgotten. A place is a message's membership in one session. The key of a session
or message is its number in this store, and its id is the same on every machine. A revision (one state of a memory) has
as its basis the id of the revision whose citations of messages are its evidence.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from msgspec.structs import replace

from memd.memories.memory import Memory
from memd.memories.repository import MemoryRepository
from memd.model.ids import make_id
from memd.model.memories import BY_DISTILLER
from memd.model.messages import MessageRow, SessionRow
from memd.store import feed, message_reads, raw_entries, session_reads
from memd.store.database import Database
from memd.store.feed import ChangedEntry, ChangedPlace
from memd.store.feed_positions import FeedPosition
from memd.store.rows import Place, StoredMessage, StoredSession
from memd.store.tombstones import OF_PROJECTS
from memd.sync.fields import shared_field_reader
from memd.sync.privacy import PrivacyFilter
from memd.sync.projects import ProjectMatcher
from memd.sync.wire import Batch, KeyEntries, MemoryState

# The write lock is held while a batch is made, and while it is stored.
BATCH_BYTES = 4 * 2**20
_BATCH_TOMBSTONES = 20_000

_read_message_fields = shared_field_reader(StoredMessage, MessageRow)


class Sender:
    """Makes batches for one receiver, without what *privacy* keeps on this machine.

    Args:
        machine: This machine's id and name, with a space between. The sessions that began here are marked with it.
        came_from_peer: Tells whether the row with a seq came from the receiver, which does not need it back.
        memories_only: Whether to leave out sessions and raw entries.
    """

    def __init__(
        self,
        db: Database,
        repository: MemoryRepository,
        projects: ProjectMatcher,
        privacy: PrivacyFilter,
        machine: str,
        came_from_peer: Callable[[int], bool],
        *,
        memories_only: bool,
    ) -> None:
        self._db = db
        self._repository = repository
        self._projects = projects
        self._privacy = privacy
        self._machine = machine
        self._came_from_peer = came_from_peer
        self._memories_only = memories_only

    def tombstone_batch(self, start: FeedPosition) -> Batch:
        """Return the batch of tombstones that follows a position. There must be at least one.

        Tombstones hold only ids and fingerprints, so all are sent, whatever the settings keep here.
        """
        with_seqs = feed.tombstones_after(self._db, start.tombstones, _BATCH_TOMBSTONES)
        last_seq, _ = with_seqs[-1]
        tombstones = [tombstone for _, tombstone in with_seqs]
        batch = Batch(replace(start, tombstones=last_seq), tombstones)
        project_ids = [tombstone.target for tombstone in tombstones if tombstone.kind in OF_PROJECTS]
        batch.projects = self._projects.fingerprints(project_ids)
        if not self._memories_only:
            shortened_ids = {tombstone.target for tombstone in tombstones if tombstone.kind == "excerpt"}
            batch.sessions = self._sessions_with(shortened_ids)
        return batch

    def row_batch(self, start: FeedPosition) -> Batch:
        """Return the batch of sessions, memories and raw entries that follows a position."""
        window = feed.changes_after(self._db, start.rows, BATCH_BYTES, memories_only=self._memories_only)
        batch = Batch(replace(start, rows=window.last_seq), deleted_entries=window.deleted_ranges)
        places = [place for place in window.places if not self._came_from_peer(place.seq)]
        batch.sessions = self._sessions(places, changed_keys=window.sessions)
        with self._repository.frozen() as memories:
            batch.memories = self._memories([memories.by_id[memory_id] for memory_id in window.memories])
        batch.raw_entries = self._raw_entries(window.entries)
        project_ids = {make_id(name) for name in batch.project_names()}
        if len(self._projects.fingerprints(project_ids)) < len(project_ids):
            self._projects.refresh_fingerprints()
        batch.projects = self._projects.fingerprints(project_ids)
        return batch

    def _sessions_with(self, message_ids: set[int]) -> list[SessionRow]:
        """Return the sessions that hold these messages, with no other message."""
        message_keys = message_reads.keys_of(self._db, message_ids).values()
        places = [  # `seq`, `part` and `inherited` are placeholders: only the messages' new texts are needed.
            Place(seq=0, session=session_key, message=message_key, part=0, inherited=False)
            for session_key, message_key in message_reads.places_of(self._db, message_keys)
        ]
        return self._sessions(places)

    def _sessions(self, places: Sequence[Place | ChangedPlace], changed_keys: Iterable[int] = ()) -> list[SessionRow]:
        """Return the sessions that have changed or that have one of the *places*, with the messages at those places."""
        session_keys = {*changed_keys, *(place.session for place in places)}
        rows = {
            key: self._session_row(session)
            for key, session in session_reads.sessions(self._db, session_keys).items()
            if key not in self._privacy.local_sessions
        }
        shared_places = [place for place in places if place.session in rows]
        message_keys = sorted({place.message for place in shared_places})
        messages = {message.key: message for message in message_reads.messages(self._db, message_keys)}
        for place in shared_places:
            rows[place.session].messages.append(_message_row(messages[place.message], place))
        return list(rows.values())

    def _session_row(self, session: StoredSession) -> SessionRow:
        return SessionRow(
            id=session.id,
            native_id=session.native_id,
            agent=session.agent,
            actor=session.actor,
            messages=[],
            project=session.project,
            cwd=session.cwd,
            title=session.title,
            parent=session.parent,
            machine=session.machine or self._machine,
            edition=session.edition,
            speaker=session.speaker,
            folder_hint=session.folder_hint,
        )

    def _memories(self, memories: list[Memory]) -> list[MemoryState]:
        cited_ids: set[int] = set()
        for memory in memories:
            cited_ids.update(citation.message for citation in memory.all_citations())
        local_ids = self._privacy.local_messages(cited_ids)
        states = []
        for memory in memories:
            if state := self._shared_state(memory, local_ids | self._privacy.deleted_local_evidence(memory)):
                states.append(state)
        return states

    def _shared_state(self, memory: Memory, local_message_ids: set[int]) -> MemoryState | None:
        """Return what may be sent of a memory, if anything.

        What was said only in a local project stays here, even if it holds in every project.
        """
        if self._privacy.is_local_folder(memory.current.project):
            return None
        local_bases = _bases_distilled_only_from(memory, local_message_ids)
        revisions = [
            self._privacy.hide_local_origin(revision)
            for revision in memory.revisions.values()
            if revision.basis not in local_bases and not self._privacy.is_local_revision(revision)
        ]
        if not revisions:
            return None
        shared_bases = {revision.basis for revision in revisions}
        citations = [
            citation
            for citation in memory.all_citations()
            if citation.basis in shared_bases and citation.message not in local_message_ids
        ]
        return MemoryState(revisions, citations, is_whole=len(revisions) == len(memory.revisions))

    def _raw_entries(self, changed: Iterable[ChangedEntry]) -> list[KeyEntries]:
        """Read the raw entries that have *changed*, and return them by key."""
        positions_by_key: dict[int, set[int]] = {}
        for seq, key_id, position in changed:
            if not self._came_from_peer(seq):
                positions_by_key.setdefault(key_id, set()).add(position)
        found = []
        for key_id, positions in sorted(positions_by_key.items()):
            key = raw_entries.find_key(self._db, key_id)
            if key and not self._privacy.is_local_entry_key(key):
                from_first = raw_entries.entries(self._db, key_id, min(positions))
                wanted = (entry for entry in from_first if entry.position in positions)
                # Entries are fetched as they are needed, so this reads none beyond the last that is wanted.
                found.append(KeyEntries(key, list(islice(wanted, len(positions)))))
        return found


def _bases_distilled_only_from(memory: Memory, message_ids: set[int]) -> set[int]:
    """Return the ids of a memory's distilled revisions that have evidence, all of it among these messages."""
    written_ids = {revision.id for revision in memory.revisions.values() if revision.standing != BY_DISTILLER}
    return {
        basis
        for basis, by_message in memory.citations.items()
        if by_message and by_message.keys() <= message_ids and basis not in written_ids
    }


def _message_row(message: StoredMessage, place: Place | ChangedPlace) -> MessageRow:
    row = MessageRow(text=message.text, part=place.part, inherited=place.inherited, **_read_message_fields(message))
    row.settled = True  # The receiver must not distil it: its memories are made here, and sent as memories.
    return row
