"""Work out the requests for a session, from what may leave the machine and has not been read yet.

A key is the number of a session or message in this store. Times are microseconds since the epoch.
"""

from collections.abc import Iterator

import numpy as np

from memd.index import analysis
from memd.llm import choice
from memd.llm.request import Excerpt, Known, Request
from memd.memories.memory import Memory, is_untouched
from memd.memories.repository import MemoryRepository
from memd.runtime.config import Config
from memd.store import model_reads, session_changes, session_reads
from memd.store.database import Database
from memd.store.rows import StoredSession
from memd.store.session_reads import SessionFilter
from memd.sync.privacy import PrivacyFilter
from memd.text.words import STOP_WORDS

MOST_TRIES = 3
"""A prompt that has brought no usable answer so often is not sent again."""
_MOST_KNOWN = 8
_KNOWN_CHARS = 250
_SHARED_TERMS = 2
"""A memory is shown if the excerpts have so many of its words."""
_STOP_TERMS = frozenset(analysis.terms(" ".join(STOP_WORDS)))


class Planner:
    """Plans under one state of the settings and the store, so make one for each use."""

    def __init__(self, db: Database, repository: MemoryRepository, config: Config) -> None:
        self._db = db
        self._repository = repository
        self._config = config
        self._privacy = PrivacyFilter(db, config)

    def sessions(self, project: str | None = None, *, since: int = 0) -> list[StoredSession]:
        """Return the sessions that may be sent and that went on after *since*, the oldest first."""
        return list(filter(self.may_send, session_reads.updated_since(self._db, SessionFilter(project=project), since)))

    def may_send(self, session: StoredSession) -> bool:
        """Whether a named person typed a session's prompts on this machine, and nothing keeps it here."""
        is_typed_here = not session.parent and not session.machine and not session.is_scripted
        is_allowed = session.actor in self._config.llm.actors and session.key not in self._privacy.local_sessions
        return is_typed_here and is_allowed

    def requests(self, session: StoredSession, *, since: int = 0, planned: set[int] | None = None) -> Iterator[Request]:
        """Yield the requests for a session's unread prompts since a time.

        Args:
            planned: The ids of the prompts that other requests have, as a fork's may. It gains those of these.
        """
        messages = session_changes.messages_by_session(self._db, [session.key]).get(session.key, [])
        reads = model_reads.load(self._db, [message.id for message in messages if message.role == "user"])
        read = {id for id, record in reads.items() if record.reader or record.tries >= MOST_TRIES}
        planned = set() if planned is None else planned
        read |= {message.id for message in messages if message.id in planned}
        for prompt_ids, excerpts in choice.batches(choice.choose_turns(messages, read=read, since=since)):
            planned.update(prompt_ids)
            yield Request(session, prompt_ids, excerpts, self._known(session, excerpts))

    def _known(self, session: StoredSession, excerpts: list[Excerpt]) -> list[Known]:
        """Return the distilled memories that the excerpts bear on most."""
        sent = set(analysis.terms(" ".join(excerpt.text for excerpt in excerpts))) - _STOP_TERMS
        with self._repository.reading() as memories:
            index = memories.index
            in_scope = index.memories_at(np.flatnonzero(index.where(actor=session.actor, project=session.project)))
            shown = [memory for memory in in_scope if self._may_show(memory, session)]
            candidates = [(_as_known(memory), {citation.message for citation in memory.evidence()}) for memory in shown]
        overlaps = {known: len(sent.intersection(analysis.terms(known.text))) for known, _ in candidates}
        related = [(known, cited) for known, cited in candidates if overlaps[known] >= _SHARED_TERMS]
        best = sorted(related, key=lambda pair: -overlaps[pair[0]])[:_MOST_KNOWN]
        return [known for known, cited in best if not self._privacy.local_messages(cited)]

    def _may_show(self, memory: Memory, session: StoredSession) -> bool:
        current = memory.current
        if current.state != "active" or current.project not in (None, session.project):
            return False
        is_local = self._privacy.is_local_folder(current.project, current.written_in)
        return is_untouched(memory) and len(current.text) <= _KNOWN_CHARS and not is_local


def _as_known(memory: Memory) -> Known:
    return Known(memory.id, memory.current.id, memory.current.kind, memory.current.text)
