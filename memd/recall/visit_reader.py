"""Read an actor's latest visits, and keep what was made of them for the next turns of the conversation.

A *visit* is an earlier session with a support agent or a scheduled job. A *key* is the number of a message or session
in this store. A *seq* is a number from one rising counter, which a row gets whenever it changes.
"""

from collections.abc import Collection, Hashable
from itertools import chain

from msgspec.structs import astuple

from memd.index.arrays import ASSISTANT, USER, Array
from memd.protocol import OWNER
from memd.recall.candidates import SearchInputs
from memd.recall.query import parse
from memd.recall.repeating_messages import RepeatFinder
from memd.recall.scope import Scope
from memd.recall.search import Searcher
from memd.recall.visits import Visit, Visits
from memd.runtime.shared_cache import SharedCache
from memd.store import message_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage, StoredSession
from memd.store.session_reads import SessionFilter
from memd.text import outcomes

_LATEST_VISITS = 30
_MESSAGES_A_VISIT = 80
"""How many prompts and replies are read of a visit, from its end."""
_MOST_MESSAGES = 300
"""No older visit is read once the later ones have this many."""
_KEPT_BYTES = 32 * 2**20
_BYTES_A_MESSAGE = 3000
"""About what a message's outcome and lines take, besides its text, which is kept twice."""

_Transcript = tuple[StoredSession, list[StoredMessage]]


class VisitReader:
    """Each call reads the rows from the store. What is kept is used only if it was made of the very same rows."""

    def __init__(self, db: Database, searcher: Searcher, repeats: RepeatFinder) -> None:
        self._db = db
        self._searcher = searcher
        self._repeats = repeats
        self.kept: SharedCache[Hashable, list[Visit]] = SharedCache(_KEPT_BYTES, _size_of)

    def read(
        self, scope: Scope, own_sessions: list[int], inputs: SearchInputs | None, *, also: Collection[int] = ()
    ) -> Visits:
        """Return the latest visits in a scope.

        Args:
            own_sessions: The keys of the asking session and its subagents, which are left out.
            inputs: Those of a search in this scope, if one has begun.
            also: The ids of sessions to read, however long ago they were.
        """
        inputs = inputs or self._searcher.prepare(parse(""), "keyword", scope)
        latest = scope.lookup.latest(self._db, scope.sessions, _LATEST_VISITS + len(own_sessions))
        sessions = {session.key: session for session in [*latest, *scope.lookup.with_ids(self._db, also)]}
        wanted = [scope.without_hidden_title(session) for session in sessions.values() if _is_visit(session)]
        wanted.sort(key=lambda session: (session.updated, session.messages), reverse=True)
        keys_by_session = inputs.snapshot.keys_by_session([*own_sessions, *(session.key for session in wanted)])
        own = list(chain.from_iterable(keys_by_session[key].tolist() for key in own_sessions))
        of_wanted = {session.key: keys_by_session[session.key] for session in wanted}
        also_keys = {session.key for session in wanted if session.id in also}
        keys = _keys_to_read(inputs, of_wanted, own=set(own), also=also_keys)
        # The asking session's prompts are needed next, and reading them now spares a query.
        own_prompts = [key for key in own[-_MESSAGES_A_VISIT:] if inputs.snapshot.role[key] == USER]
        needed = sorted(set(chain(own_prompts, *keys.values())))
        stored = {message.key: message for message in message_reads.messages(self._db, needed)}
        transcripts = [
            (session, [stored[key] for key in keys[session.key] if key in stored])
            for session in wanted
            if session.key in keys
        ]
        return Visits(self._visits_of(transcripts, scope), inputs, self._repeats, keys_by_session)

    def _visits_of(self, transcripts: list[_Transcript], scope: Scope) -> list[Visit]:
        # Only these parts of a scope show in a line's label.
        labelling = Scope(
            SessionFilter(project=scope.sessions.project),
            is_conversation=scope.is_conversation,
            is_shared=scope.is_shared,
        )
        version = (labelling, *map(_version_of, transcripts))
        visits = self.kept.get(version)
        if visits is None:
            visits = [Visit(session, messages, labelling) for session, messages in transcripts]
            outcomes.apply_later_changes([visit.conversation for visit in reversed(visits)])
            self.kept.put(version, visits)
        return visits


def _keys_to_read(
    inputs: SearchInputs, keys_by_session: dict[int, Array], *, own: set[int], also: set[int]
) -> dict[int, list[int]]:
    """Return, by session, the keys of the prompts and replies. A conversation that arrived twice is read once.

    Args:
        own: The keys of the messages to leave out.
        also: The keys of the sessions to read, however many messages the others have.
    """
    seen: set[int] = set()
    found = {}
    for session, all_keys in keys_by_session.items():
        roles = inputs.snapshot.role[all_keys]
        spoken = all_keys[((roles == USER) | (roles == ASSISTANT)) & inputs.allowed[all_keys]]
        keys = [key for key in spoken.tolist() if key not in own][-_MESSAGES_A_VISIT:]
        if not seen.issuperset(keys) and (len(seen) < _MOST_MESSAGES or session in also):
            found[session] = keys
            seen.update(keys)
    return found


def _is_visit(session: StoredSession) -> bool:
    """Whether a session is with an agent that a program built. The owner's coding agents name no actor."""
    return session.actor != OWNER or session.speaker in ("named", "limited")


def _version_of(transcript: _Transcript) -> Hashable:
    """Return what differs once a session, the name that is shown for it, or any of its messages has changed."""
    session, messages = transcript
    return astuple(session), tuple((message.id, message.seq, message.digest) for message in messages)


def _size_of(visits: list[Visit]) -> int:
    messages = [message for visit in visits for message in visit.messages]
    return _BYTES_A_MESSAGE * (len(messages) + 1) + 2 * sum(message.length for message in messages)
