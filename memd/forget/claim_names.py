"""Take the names of forgotten actors out of the claims, by whatever route they were forgotten."""

import os
from contextlib import suppress

from memd import claims
from memd.model.ids import make_id
from memd.store import repeat_reads, tombstones
from memd.store.database import Database
from memd.store.tombstones import TombstoneSet


def seal_claims(db: Database) -> None:
    """An actor who has come back keeps the claims of their stored sessions, and those made since the forget."""
    with db.read() as sql:
        forgotten = TombstoneSet(tombstones.load(sql, ("actor", "claim"), confirmed_only=True))
    if not forgotten:
        return
    stored = {(claims.id_of(each.agent, each.native_id), each.actor) for each in repeat_reads.all_sessions(db).values()}
    for path, id, actor in claims.list_unsealed(claims.folder(str(db.path.parent))):
        forgotten_at = forgotten.until("actor", make_id(actor))
        if forgotten_at < 0:
            continue
        with suppress(FileNotFoundError):  # It was the draft of a claim that a hook is making.
            claimed_at = os.stat(path).st_mtime_ns // 1000
            if claimed_at > max(forgotten_at, forgotten.until("claim", id)):
                continue
            if (id, actor) in stored:
                os.utime(path)  # So it also stands when a new store has yet to read the session again.
            else:
                claims.seal(path, actor)
