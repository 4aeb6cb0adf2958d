"""Make the batch that follows a position in this store's feed. Be the store's sole writer."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, islice

from msgspec.structs import replace

from memd.memories.memory import Memory
from memd.memories.repository import MemoryRepository
from memd.model.ids import make_id
from memd.model.memories import BY_DISTILLER
from memd.model.messages import MessageRow, SessionRow
from memd.store import feed, message_reads, raw_entries, session_reads
from memd.store.database import Database
from memd.store.feed import FeedPosition, Placed
from memd.store.rows import Place, StoredMessage, StoredSession
from memd.store.tombstones import OF_PROJECTS
from memd.sync.privacy import Privacy
from memd.sync.projects import Projects
from memd.sync.wire import Batch, Held, Remembered

BATCH_BYTES = 4 * 2**20
BATCH_STONES = 20_000


class Sender:
    """*machine* is this one's id and name. *has* tells whether the row with a seq came from the peer itself."""

    def __init__(
        self,
        db: Database,
        repository: MemoryRepository,
        projects: Projects,
        privacy: Privacy,
        machine: str,
        has: Callable[[int], bool],
        *,
        memories_only: bool,
    ) -> None:
        self._db, self._repository, self._projects, self._privacy = db, repository, projects, privacy
        self._machine, self._has, self._memories_only = machine, has, memories_only

    def stones(self, at: FeedPosition) -> Batch:
        """They hold only ids and fingerprints, so all are sent, whatever the settings keep here."""
        found = feed.stones(self._db, at.stones, BATCH_STONES)
        batch = Batch(replace(at, stones=found[-1][0]), [stone for _, stone in found])
        batch.projects = self._projects.traits(each.target for each in batch.stones if each.kind in OF_PROJECTS)
        if not self._memories_only:
            cut = message_reads.keys_of(self._db, {each.target for each in batch.stones if each.kind == "excerpt"})
            batch.sessions = self._sessions(
                [Place(0, *place, 0, False) for place in message_reads.places_of(self._db, cut.values())]
            )
        return batch

    def rows(self, at: FeedPosition) -> Batch:
        window = feed.window(self._db, at.rows, BATCH_BYTES, memories_only=self._memories_only)
        batch = Batch(replace(at, rows=window.through), voids=window.voids)
        places = [each for each in window.places if not self._has(each.seq)]
        batch.sessions = self._sessions(places, window.sessions)
        with self._repository.frozen() as memories:
            batch.memories = self._memories([memories.by_id[id] for id in window.memories])
        batch.held = self._held(sorted({(id, position) for seq, id, position in window.entries if not self._has(seq)}))
        ids = set(map(make_id, batch.project_names()))
        if len(self._projects.traits(ids)) < len(ids):
            self._projects.notice()
        batch.projects = self._projects.traits(ids)
        return batch

    def _sessions(self, places: Sequence[Place | Placed], changed: Iterable[int] = ()) -> list[SessionRow]:
        stored = session_reads.sessions(self._db, {*changed, *(place.session for place in places)})
        rows = {key: self._session(each) for key, each in stored.items() if key not in self._privacy.sessions}
        places = [each for each in places if each.session in rows]
        messages = {
            each.key: each for each in message_reads.messages(self._db, sorted({place.message for place in places}))
        }
        for place in places:
            rows[place.session].messages.append(_message(messages[place.message], place))
        return list(rows.values())

    def _session(self, s: StoredSession) -> SessionRow:
        return SessionRow(
            s.id,
            s.native_id,
            s.agent,
            s.actor,
            [],
            project=s.project,
            cwd=s.cwd,
            title=s.title,
            parent=s.parent,
            machine=s.machine or self._machine,
            edition=s.edition,
            speaker=s.speaker,
            folder_hint=s.folder_hint,
        )

    def _memories(self, memories: list[Memory]) -> list[Remembered]:
        """What was said in a project that stays here stays too, even if it holds in every project."""
        cited = {id for memory in memories for by in memory.citations.values() for id in by}
        said_there, found = self._privacy.messages(cited), []
        for memory in memories:
            private = said_there | self._privacy.absent_evidence(memory)
            citations = [each for by in memory.citations.values() for id, each in by.items() if id not in private]
            written = {each.id for each in memory.revisions.values() if each.standing != BY_DISTILLER}
            unsaid = {basis for basis, by in memory.citations.items() if by and private >= by.keys()} - written
            revisions = [
                self._privacy.without_origin(each)
                for each in memory.revisions.values()
                if each.basis not in unsaid and not self._privacy.keeps_revision(each)
            ]
            if revisions and not self._privacy.keeps(memory.current.project):
                bases = {each.basis for each in revisions}
                citations = [each for each in citations if each.basis in bases]
                found.append(Remembered(revisions, citations, len(revisions) == len(memory.revisions)))
        return found

    def _held(self, changed: list[tuple[int, int]]) -> list[Held]:
        found = []
        for id, group in groupby(changed, key=lambda each: each[0]):
            positions, holding = {position for _, position in group}, raw_entries.holding(self._db, id)
            if holding and not self._privacy.keeps_holding(holding):
                entries = (
                    each for each in raw_entries.entries(self._db, id, min(positions)) if each.position in positions
                )
                found.append(Held(holding, list(islice(entries, len(positions)))))
        return found


def _message(m: StoredMessage, place: Place | Placed) -> MessageRow:
    return MessageRow(
        m.id,
        m.role,
        m.time,
        m.text,
        native_id=m.native_id,
        part=place.part,
        scripted=m.scripted,
        tool=m.tool,
        call=m.call,
        detail=m.detail,
        settled=True,
        version=m.version,
        inherited=place.inherited,
        folders=m.folders,
    )
