"""Move a session to the actor who has claimed it, if its transcript was read as the owner's before that."""

from memd import claims
from memd.daemon.wiring import Core
from memd.model.ids import session_id
from memd.model.tombstones import Tombstone
from memd.protocol import OWNER
from memd.store import message_reads, session_reads


def take_from_owner(core: Core, agent: str, native_id: str, actor: str) -> None:
    """Its ids and memories depend on the actor, so the owner's copy is erased and the files are read again."""
    if actor == OWNER or not (session := session_reads.session_by_id(core.db, session_id(agent, OWNER, native_id))):
        return
    if claims.claimant(claims.folder(core.paths.data), agent, native_id) != actor or not session.path:
        return
    family = [session, *session_reads.children(core.db, [session.id])]
    said = message_reads.messages(core.db, message_reads.message_keys(core.db, session.key))
    if not any(
        message.role == "user" and not message.scripted for message in said
    ):  # What the owner typed stays theirs.
        core.erase(lambda: [Tombstone("session", each.id, each.updated) for each in family], wait=False)
        core.ingester.read_again({each.path for each in family if each.path})
