"""Work out what forgetting does to the raw records that frameworks keep in memd."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from memd.model import SessionRow
from memd.store import reads, records, tombstones
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.records import Change, Entry, Holding
from memd.store.rows import StoredSession
from memd.store.tombstones import Graves
from memd.text.scrub import Scrubber

_Owner = tuple[str, str, str | None]
"""An agent, an actor, and the agent's id of a session."""


def erased(db: Database, erasure: Erasure, statements: Collection[str], text: str | None) -> list[Change]:
    """A forgotten session, project or actor loses its records. In the others, the forgotten words are replaced."""
    if not (holdings := records.holdings(db)):
        return []
    graves, keys = Graves(erasure.tombstones), [each.key for each in erasure.messages]
    whole = reads.sessions_by_id(db, {stone.target for stone in erasure.tombstones if stone.kind == "session"})
    gone = {_owner(each) for each in whole if each.updated <= graves.until("session", each.id)}
    texts = {message.key: message.text for message in reads.messages(db, keys)}
    nearby = _by_owner(db, texts)
    anywhere = [*filter(None, [text]), *(each for each in statements if len(each) >= 8)]
    covers = (lambda found: graves.cover_text(found, 0)) if graves.texts and text is None else None
    elsewhere, changes = Scrubber(anywhere, texts.values(), covers), []
    for holding in holdings:
        owner = holding.agent, holding.actor, holding.session
        if owner in gone or holding.updated <= graves.scope_until(holding.actor, holding.project):
            changes.append(Change(holding, clear=True))
        elif texts or anywhere or covers:
            own = nearby.get(owner)
            scrubbers = [*([Scrubber((), own, nearby=True)] if own else []), elsewhere]
            if changed := [new for old in records.entries(db, holding.id) if (new := _scrubbed(old, scrubbers)) != old]:
                changes.append(Change(holding, changed))
    return changes


def admitted(db: Database, holding: Holding, entries: Sequence[Entry], rows: Sequence[SessionRow]) -> Sequence[Entry]:
    """Return arriving entries without what was forgotten, since an agent that is still running sends it again.

    *rows* are what the entries say.
    """
    with db.read() as sql:
        kept = {message.id for row in tombstones.surviving(sql, rows) for message in row.messages}
        graves = Graves(tombstones.load(sql, ("text", "actor", "project")))
    if holding.updated <= graves.scope_until(holding.actor, holding.project):
        return []
    dropped = [message.text for row in rows for message in row.messages if message.id not in kept]
    old = graves.texts and any(holding.updated <= stone.until for stone in graves.texts)
    if not dropped and not old:
        return entries
    covers = (lambda found: graves.cover_text(found, 0)) if graves.texts else None
    return [_scrubbed(entry, [Scrubber((), dropped, covers, nearby=True)]) for entry in entries]


def _scrubbed(entry: Entry, scrubbers: list[Scrubber]) -> Entry:
    for scrubber in scrubbers:
        entry = replace(entry, data=scrubber.scrubbed(entry.data))
    return entry


def _owner(session: StoredSession) -> _Owner:
    return session.agent, session.actor, session.native_id


def _by_owner(db: Database, texts: dict[int, str]) -> dict[_Owner, list[str]]:
    """Return the texts of each session. A subagent's are held under its parent's id."""
    places = reads.places_of(db, texts)
    sessions = reads.sessions(db, {session for session, _ in places})
    parents = {each.id: each for each in reads.sessions_by_id(db, {each.parent for each in sessions.values()})}
    found: dict[_Owner, list[str]] = {}
    for key, message in places:
        for session in filter(None, (sessions[key], parents.get(sessions[key].parent))):
            found.setdefault(_owner(session), []).append(texts[message])
    return found
