"""Find the stored messages that tombstones cover, and delete them."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from memd.model import Tombstone
from memd.store import injections, records, tombstones
from memd.store.database import Counters, Database, Sql, among, columns_of, insert, row
from memd.store.rows import TITLE_CHARS, StoredSession, opener_rank, unpack
from memd.store.tombstones import Graves
from memd.text.clean import one_line

_SCAN_KEYS = 4096


class Doomed(Struct, frozen=True):
    key: int
    id: int
    digest: int
    time: int


class Erasure(Struct):
    tombstones: list[Tombstone]
    messages: list[Doomed] = []
    untitled: list[int] = []
    """The keys of the sessions that lose their title."""
    held: list[records.Change] = []
    """What becomes of the raw records that hold any of it."""
    lingers: bool = False
    """Other text goes in the same transaction, and must also leave the files."""


def find(db: Database, stones: list[Tombstone], covers_text: Callable[[str, int], bool] | None) -> Erasure:
    """Return what *stones* erase. *covers_text* tests a text and its time, if any of them is of a text."""
    graves, select = Graves(stones), f"SELECT {columns_of(Doomed)} FROM messages"
    with db.read() as sql:
        sessions = [
            StoredSession(*each) for each in sql.execute(f"SELECT {columns_of(StoredSession)} FROM sessions").fetchall()
        ]
        until = {
            each.key: time for each in sessions if (time := graves.scope_until(each.actor, each.project, each.id)) >= 0
        }
        limits: dict[int, int] = {}
        for session, key in among(sql, "SELECT session, message FROM places WHERE session IN ({})", until):
            limits[key] = max(limits.get(key, -1), until[session])
        placed = [Doomed(*found) for found in among(sql, select + " WHERE key IN ({})", limits)]
        ids = {stone.target for stone in stones if stone.kind in ("message", "excerpt")}
        named = [Doomed(*found) for found in among(sql, select + " WHERE id IN ({})", ids)]
    doomed = {each for each in placed if each.time <= limits[each.key]}
    doomed |= {each for each in named if graves.cover_message(each.id, each.digest, each.time, settled=True)}
    titled = [each for each in sessions if each.title]
    untitled = [each.key for each in titled if each.started <= until.get(each.key, -1) or graves.of("title", each.id)]
    if covers_text:
        doomed.update(_holding(db, covers_text))
        untitled += [each.key for each in titled if covers_text(each.title or "", 0)]
    return Erasure(stones, sorted(doomed, key=lambda each: each.key), untitled)


def carry_out(sql: Sql, counters: Counters, erasure: Erasure) -> None:
    stored = set(tombstones.with_targets(sql, {stone.target for stone in erasure.tombstones}))
    insert(sql, "tombstones", [stone for stone in dict.fromkeys(erasure.tombstones) if stone not in stored], counters)
    keys = {each.key for each in erasure.messages}
    touched = {key for (key,) in among(sql, "SELECT DISTINCT session FROM places WHERE message IN ({})", keys)}
    among(sql, "DELETE FROM places WHERE message IN ({})", keys)
    among(sql, "DELETE FROM messages WHERE key IN ({})", keys)
    touched |= (untitled := set(erasure.untitled))
    held = "FROM places JOIN messages ON message = key WHERE session IN ({})"
    left = {
        key: rest
        for key, *rest in among(sql, f"SELECT session, min(time), max(time), count(*) {held} GROUP BY 1", touched)
    }
    sessions = [
        StoredSession(*each)
        for each in among(sql, f"SELECT {columns_of(StoredSession)} FROM sessions WHERE key IN ({{}})", left)
    ]
    # An agent repeats its title in the transcript, so it needs a tombstone of its own.
    insert(sql, "tombstones", [Tombstone("title", each.id, 0) for each in sessions if each.key in untitled], counters)
    for session in sessions:
        session.started, session.updated, session.messages = left[session.key]
        session.title = None if session.key in untitled else session.title
        if session.opener in keys:
            first = f"SELECT key, role, time {held} AND role != 'tool' ORDER BY role != 'user', time LIMIT 1"
            session.opening, session.opener, session.opener_rank = None, 0, 0
            for key, role, time in among(sql, first, [session.key]):
                text = unpack(row(sql, f"SELECT body FROM messages WHERE key = {key:d}")[0])
                session.opening, session.opener = one_line(text, TITLE_CHARS), key
                session.opener_rank = opener_rank(role, text, time)
    among(sql, "DELETE FROM sessions WHERE key IN ({})", touched)
    insert(sql, "sessions", sessions, counters)
    records.save(sql, counters, erasure.held)
    injections.erase(sql, erasure.tombstones)
    if erasure.lingers or erasure.held or erasure.messages or erasure.untitled:
        counters.seq += 1  # A daemon that is killed before it has rewritten its files goes on at its next start.
        sql.execute(f"UPDATE marks SET seq = {counters.seq:d} WHERE name = 'erased'")


def _holding(db: Database, covers_text: Callable[[str, int], bool]) -> Iterator[Doomed]:
    with db.read() as sql:
        last = row(sql, "SELECT message FROM counters")[0]
    for start in range(0, last + 1, _SCAN_KEYS):
        with db.read() as sql:
            where = f"key >= {start} AND key < {start + _SCAN_KEYS}"
            found = sql.execute(f"SELECT body, {columns_of(Doomed)} FROM messages WHERE {where}").fetchall()
        for body, *rest in found:
            if covers_text(unpack(body), (each := Doomed(*rest)).time):
                yield each
