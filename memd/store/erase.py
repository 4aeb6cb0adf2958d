"""Find the stored messages that tombstones cover, and delete them."""

from collections.abc import Callable, Collection, Iterator, Mapping

from msgspec import Struct

from memd.model.tombstones import Tombstone
from memd.store import forks, injections, raw_entries, replies, tombstones
from memd.store.database import Counters, Database, Sql, columns_of, insert, query_in, row
from memd.store.forks import Placed, Sharing
from memd.store.rows import TITLE_CHARS, StoredSession, opener_rank, unpack
from memd.store.tombstones import TombstoneSet
from memd.text.clean import one_line

_SCAN_KEYS = 4096
_HELD = "FROM places JOIN messages ON message = key WHERE session IN ({})"


class MessageToErase(Struct, frozen=True):
    key: int
    id: int
    digest: int
    time: int


class Erasure(Struct):
    tombstones: list[Tombstone]
    messages: list[MessageToErase] = []
    untitled: list[int] = []
    """The keys of the sessions that lose their title."""
    held: list[raw_entries.EntryChange] = []
    """What becomes of the raw records that hold any of it."""
    lingers: bool = False
    """Other text goes in the same transaction, and must also leave the files."""
    unplaced: dict[int, list[int]] = {}
    """By the key of each forgotten session, the keys of its messages that stay for other sessions."""
    shared: list[Sharing] = []
    entries: int = 0
    """How many raw entries `held` deletes or changes."""
    copies: set[int] = set()
    """The ids of those of `messages` that were only inherited."""
    singled_out: set[int] = set()
    """The ids of those of `messages` that go by themselves, and not with their session or for a text."""
    outdated: set[int] = set()
    """The ids of those of `messages` that go only because another store has cut something out of them."""


def find(
    db: Database, stones: list[Tombstone], covers_text: Callable[[str, int], bool] | None, *, told: bool = False
) -> Erasure:
    """Return what *stones* erase. *covers_text* tests a text and its time, if any of them is of a text.

    They are *told* if they come from another store. That one has judged which forks lose what, and has said so in them.
    """
    tombstone_set = TombstoneSet(stones)
    of_messages = [stone for stone in stones if stone.kind in ("message", "excerpt")]
    sessions = replies.sessions(db)
    until = _forgotten_until(sessions, tombstone_set)
    with db.read() as sql:
        division = forks.divide(sql, sessions, until, guess=not told)
        stored = forks.with_ids(sql, {stone.target for stone in of_messages})
        named = [each for each in stored if tombstone_set.cover_message(each.id, each.digest, each.time, settled=True)]
        stored_ids = {each.id for each in stored}
        absent_digests = {stone.digest for stone in of_messages if stone.target not in stored_ids}
        concerned = [*division.originals, *division.copies, *division.spared, *named]
        alike = forks.with_digests(sql, absent_digests | {each.digest for each in concerned})
    concerned_keys = {each.key for each in concerned}
    alike = [each for each in alike if each.key not in concerned_keys]
    outdated = {each.id for each in named if not tombstone_set.of("message", each.id)}
    forgotten = [*division.originals, *(each for each in named if each.id not in outdated)]
    twins = forks.twins([*alike, *division.spared], forgotten, absent_digests, sessions)

    for_a_text = set(_holding(db, covers_text)) if covers_text else set()
    with_a_session = set(map(_doomed, [*division.originals, *division.copies, *twins]))
    doomed = for_a_text | with_a_session | set(map(_doomed, named))
    erasure = Erasure(stones, sorted(doomed, key=lambda each: each.key))
    named_only = {each.id for each in doomed - for_a_text - with_a_session}
    erasure.singled_out = named_only - outdated
    erasure.outdated = named_only & outdated
    erasure.copies = {each.id for each in [*division.copies, *twins]} - {each.id for each in for_a_text}

    doomed_keys = {each.key for each in doomed}
    spared = [each for each in division.spared if each.key not in doomed_keys]
    for message in spared:
        for holder in forks.forgotten_holders(message, until):
            erasure.unplaced.setdefault(holder, []).append(message.key)
    inherited = {(each.digest, each.time) for each in [*division.copies, *spared]}
    kept = [each for each in alike if (each.digest, each.time) in inherited and each.key not in doomed_keys]
    lost = {each.key: each for each in [*division.originals, *twins]}
    lost |= {each.key: each for each in forgotten if len(each.holders) > 1}
    erasure.shared = forks.sharing(sessions, until, [*spared, *kept], lost.values())

    for session in sessions.values():
        # A fork's title comes from the history that it begins with.
        loses_its_start = session.opener in lost and lost[session.opener].id not in erasure.singled_out
        is_forgotten = session.started <= until.get(session.key, -1) or tombstone_set.of("title", session.id)
        if session.title and (loses_its_start or is_forgotten or (covers_text and covers_text(session.title, 0))):
            erasure.untitled.append(session.key)
    return erasure


def carry_out(sql: Sql, counters: Counters, erasure: Erasure) -> None:
    """Store the tombstones and delete what they cover. It is the purge that gets it out of the files."""
    tombstones.save(sql, counters, erasure.tombstones)
    keys = {each.key for each in erasure.messages}
    touched = {key for (key,) in query_in(sql, "SELECT DISTINCT session FROM places WHERE message IN ({})", keys)}
    query_in(sql, "DELETE FROM places WHERE message IN ({})", keys)
    query_in(sql, "DELETE FROM messages WHERE key IN ({})", keys)
    for session, spared in erasure.unplaced.items():
        query_in(sql, f"DELETE FROM places WHERE session = {session:d} AND message IN ({{}})", spared)
    _describe_again(sql, counters, erasure, touched | erasure.unplaced.keys() | set(erasure.untitled))
    raw_entries.save(sql, counters, erasure.held)
    injections.erase(sql, erasure.tombstones)
    if erasure.lingers or erasure.held or erasure.messages or erasure.unplaced or erasure.untitled:
        counters.seq += 1  # A daemon that is killed before it has rewritten its files goes on at its next start.
        sql.execute(f"UPDATE marks SET seq = {counters.seq:d} WHERE name = 'erased'")


def _describe_again(sql: Sql, counters: Counters, erasure: Erasure, touched: Collection[int]) -> None:
    """Bring the sessions that have lost something up to date, and delete those that are left empty."""
    erased = {each.key for each in erasure.messages}
    untitled = set(erasure.untitled)
    select = f"SELECT {columns_of(StoredSession)} FROM sessions WHERE key IN ({{}})"
    sessions = [StoredSession(*each) for each in query_in(sql, select, touched)]
    # An agent repeats its title in the transcript, so it needs a tombstone of its own.
    tombstones.save(sql, counters, [Tombstone("title", each.id, 0) for each in sessions if each.key in untitled])
    spans = query_in(sql, f"SELECT session, min(time), max(time), count(*) {_HELD} GROUP BY 1", touched)
    left = {key: span for key, *span in spans}
    sessions = [session for session in sessions if session.key in left]
    for session in sessions:
        session.started, session.updated, session.messages = left[session.key]
        if session.key in untitled:
            session.title = None
        if session.opener in erased or session.opener in erasure.unplaced.get(session.key, ()):
            _choose_opener(sql, session)
    query_in(sql, "DELETE FROM sessions WHERE key IN ({})", touched)
    insert(sql, "sessions", sessions, counters)


def _choose_opener(sql: Sql, session: StoredSession) -> None:
    first = f"SELECT key, role, time {_HELD} AND role != 'tool' ORDER BY role != 'user', time LIMIT 1"
    session.opening, session.opener, session.opener_rank = None, 0, 0
    for key, role, time in query_in(sql, first, [session.key]):
        text = unpack(row(sql, f"SELECT body FROM messages WHERE key = {key:d}")[0])
        session.opening = one_line(text, TITLE_CHARS)
        session.opener = key
        session.opener_rank = opener_rank(role, text, time)


def _forgotten_until(sessions: Mapping[int, StoredSession], tombstone_set: TombstoneSet) -> dict[int, int]:
    """Return, by the key of each forgotten session, the time up to which it is forgotten."""
    until = {key: tombstone_set.scope_until(each.actor, each.project, each.id) for key, each in sessions.items()}
    return {key: time for key, time in until.items() if time >= 0}


def _doomed(message: Placed) -> MessageToErase:
    return MessageToErase(message.key, message.id, message.digest, message.time)


def _holding(db: Database, covers_text: Callable[[str, int], bool]) -> Iterator[MessageToErase]:
    with db.read() as sql:
        last = row(sql, "SELECT message FROM counters")[0]
    for start in range(0, last + 1, _SCAN_KEYS):
        with db.read() as sql:
            where = f"key >= {start} AND key < {start + _SCAN_KEYS}"
            found = sql.execute(f"SELECT body, {columns_of(MessageToErase)} FROM messages WHERE {where}").fetchall()
        for body, *rest in found:
            if covers_text(unpack(body), (each := MessageToErase(*rest)).time):
                yield each
