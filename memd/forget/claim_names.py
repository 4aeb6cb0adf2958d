"""Take the names of forgotten actors out of the claims, by whatever route they were forgotten.

A claim is a small file, left by a hook or an adapter, that says whose a session is. A sealed claim holds no name, and
still keeps the session from being read as the owner's.

An actor is the person whom a session or memory concerns, and the owner is the actor who uses this machine. A tombstone
is the record that something was forgotten.
"""

import os
from contextlib import suppress

from memd import claims
from memd.model.ids import make_id
from memd.store import restatement_reads, tombstones
from memd.store.database import Database
from memd.store.tombstones import NOT_FORGOTTEN, TombstoneSet


def seal_claims(db: Database) -> None:
    """Seal the claims of forgotten actors.

    An actor who has come back keeps the claims of their stored sessions, and those made since the forget.
    """
    with db.read() as sql:
        forgotten = TombstoneSet(tombstones.load(sql, ("actor", "claim"), confirmed_only=True))
    if not forgotten:
        return
    sessions = restatement_reads.all_sessions(db).values()
    stored = {(claims.id_of(session.agent, session.native_id), session.actor) for session in sessions}
    for path, claim_id, actor in claims.list_unsealed(claims.folder(str(db.path.parent))):
        forgotten_at = forgotten.until("actor", make_id(actor))
        if forgotten_at <= NOT_FORGOTTEN:
            continue
        with suppress(FileNotFoundError):  # The file was the draft of a claim that a hook is making.
            claimed_at = os.stat(path).st_mtime_ns // 1000
            if claimed_at > max(forgotten_at, forgotten.until("claim", claim_id)):
                continue
            if (claim_id, actor) in stored:
                os.utime(path)  # So the claim also stands while a new store has yet to read the session again.
            else:
                claims.seal(path, actor)
