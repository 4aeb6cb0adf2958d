"""Move a session to the actor who has claimed it, if its transcript was read as the owner's before the claim.

An *actor* is the person whom a session or memory concerns, and the *owner* is the actor who uses this machine. A
*native id* is the agent's own id of a session.
"""

from memd import claims
from memd.forget import targets
from memd.forget.forgetter import Forgetter
from memd.ingest.ingester import Ingester
from memd.model.ids import session_id
from memd.protocol import OWNER
from memd.store import message_reads, session_reads
from memd.store.database import Database
from memd.store.rows import StoredSession
from memd.system.paths import Paths


class ClaimedSessions:
    """A claim is the file by which a hook or an adapter says that a session is an actor's, and not the owner's."""

    def __init__(self, db: Database, forgetter: Forgetter, ingester: Ingester, paths: Paths) -> None:
        self._db = db
        self._forgetter = forgetter
        self._ingester = ingester
        self._folder = paths.claims

    def claimant(self, agent: str, native_id: str) -> str | None:
        """Return the actor who has claimed a session, if any."""
        return claims.claimant(self._folder, agent, native_id)

    def take_from_owner(self, agent: str, native_id: str, actor: str) -> None:
        """Give *actor* the session that they have claimed, if it is stored as the owner's.

        Its ids and memories depend on the actor, so the owner's copy is erased and the files are read again.
        """
        if actor == OWNER:
            return
        session = session_reads.session_by_id(self._db, session_id(agent, OWNER, native_id))
        if not session or not session.path or self.claimant(agent, native_id) != actor:
            return
        if self._has_typed_prompts(session):  # What the owner typed stays theirs.
            return
        family = [session, *session_reads.descendants(self._db, [session.id])]
        self._forgetter.erase(targets.for_sessions(family))
        self._ingester.read_again({member.path for member in family if member.path})

    def _has_typed_prompts(self, session: StoredSession) -> bool:
        messages = message_reads.messages(self._db, message_reads.message_keys(self._db, session.key))
        return any(message.role == "user" and not message.scripted for message in messages)
