"""Find the stored messages and titles that tombstones cover. Nothing is changed here: `deletion` does that.

A tombstone is the record of something forgotten. A key is this store's number for a session or message. A fork is a
session that began as a copy of another, and a twin is a fork's copy of a message that has an id of its own.
A digest is the checksum of a message's text. Times are microseconds since the epoch.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from memd.model.tombstones import Tombstone
from memd.store import forks, raw_entries, restatement_reads
from memd.store.database import Database
from memd.store.forks import Division, HeldMessage, Sharing
from memd.store.queries import one_number, records_in, values
from memd.store.rows import StoredSession, unpack
from memd.store.sql import Sql
from memd.store.tombstones import NOT_FORGOTTEN, TombstoneSet

_KEYS_PER_SCAN = 4096


class MessageToErase(Struct, frozen=True):
    """What is needed of a message to delete it, and to write its tombstone."""

    key: int
    id: int
    digest: int
    time: int


class Erasure(Struct):
    """What one transaction is to erase, and the tombstones that it is to store."""

    tombstones: list[Tombstone]
    messages: list[MessageToErase] = []
    sessions_losing_title: list[int] = []
    """The keys of the sessions that lose their title."""
    branches: list[str] = []
    """The names of the git branches that hold a forgotten string. Their messages stay, with no branch."""
    entry_changes: list[raw_entries.EntryChange] = []
    """The changes to the frameworks' raw entries that hold any of the forgotten text."""
    needs_purge: bool = False
    """Whether the files must be rewritten even if nothing here is deleted, as the transaction removes other text."""
    kept_elsewhere: dict[int, list[int]] = {}
    """By the key of each forgotten session, the keys of the messages that it loses but that other sessions keep."""
    shared: list[Sharing] = []
    """The other sessions that hold some of the same messages, for the report to the user."""
    entry_count: int = 0
    """How many raw entries are deleted or changed."""
    copies: set[int] = set()
    """The ids of those of `messages` that were only a fork's copies."""
    singled_out: set[int] = set()
    """The ids of those of `messages` that are forgotten one by one, and not for their session or a string in them."""
    outdated: set[int] = set()
    """The ids of those of `messages` that are erased only because another store has cut something out of them."""


class _Candidates(NamedTuple):
    """The stored messages that tombstones of sessions and of single messages concern."""

    division: Division
    """The messages of the forgotten sessions."""
    named: list[HeldMessage]
    """The messages that have a tombstone of their own."""
    alike: list[HeldMessage]
    """Other messages with the same text as any of those, or as a forgotten message that is not stored."""
    absent_digests: set[int]
    """The digests of the forgotten messages that are not stored."""


def find(
    db: Database,
    tombstones: list[Tombstone],
    covers_text: Callable[[str, int], bool] | None,
    *,
    from_other_store: bool = False,
) -> Erasure:
    """Return the messages and titles that *tombstones* erase.

    Args:
        covers_text: Tells whether a text that was said at some time holds a forgotten string. None if no string is
            being forgotten.
        from_other_store: True if the tombstones come from another store. That store has judged which forks lose
            what, and its tombstones say so, so nothing is guessed here.
    """
    tombstone_set = TombstoneSet(tombstones)
    sessions = restatement_reads.all_sessions(db)
    until = _forgotten_until(sessions, tombstone_set)
    with db.read() as sql:
        division = forks.divide(sql, sessions, until, guess=not from_other_store)
        candidates = _find_candidates(sql, tombstones, tombstone_set, division)
    outdated = {message.id for message in candidates.named if not tombstone_set.of("message", message.id)}
    forgotten = division.originals + [message for message in candidates.named if message.id not in outdated]
    twins = forks.twins(candidates.alike + division.spared, forgotten, candidates.absent_digests, sessions)

    for_a_text = set(_messages_with_text(db, covers_text)) if covers_text else set()
    with_a_session = _to_erase(division.originals + division.copies + twins)
    erased = for_a_text | with_a_session | _to_erase(candidates.named)
    only_named = _ids(erased - for_a_text - with_a_session)
    erasure = Erasure(
        tombstones,
        messages=sorted(erased, key=lambda message: message.key),
        copies=_ids(division.copies + twins) - _ids(for_a_text),
        singled_out=only_named - outdated,
        outdated=only_named & outdated,
    )

    if covers_text:
        erasure.branches = [branch for branch in _branches(db) if covers_text(branch, 0)]

    lost_by_forks = {message.key: message for message in division.originals + twins}
    lost_by_forks |= {message.key: message for message in forgotten if len(message.holders) > 1}
    kept_by_forks = _spare(erasure, candidates, until)
    erasure.shared = forks.sharing(sessions, until, kept=kept_by_forks, lost=lost_by_forks.values())

    for session in sessions.values():
        if not session.title:
            continue
        # A fork's title comes from the history that it begins with.
        lost_opener = lost_by_forks.get(session.opener)
        loses_its_start = lost_opener and lost_opener.id not in erasure.singled_out
        is_forgotten = session.started <= until.get(session.key, NOT_FORGOTTEN) or tombstone_set.of("title", session.id)
        # A title has no time. At time 0, every forgotten string applies to it.
        if loses_its_start or is_forgotten or (covers_text and covers_text(session.title, 0)):
            erasure.sessions_losing_title.append(session.key)
    return erasure


def _forgotten_until(sessions: Mapping[int, StoredSession], tombstone_set: TombstoneSet) -> dict[int, int]:
    """Return, by the key of each forgotten session, the time up to which it is forgotten."""
    until = {}
    for key, session in sessions.items():
        time = tombstone_set.scope_until(session.actor, session.project, session.id)
        if time > NOT_FORGOTTEN:
            until[key] = time
    return until


def _find_candidates(
    sql: Sql, tombstones: list[Tombstone], tombstone_set: TombstoneSet, division: Division
) -> _Candidates:
    of_messages = [tombstone for tombstone in tombstones if tombstone.kind in ("message", "excerpt")]
    stored = forks.with_ids(sql, {tombstone.target for tombstone in of_messages})
    named = [
        message
        for message in stored
        if tombstone_set.covers_message(message.id, message.digest, message.time, settled=True)
    ]
    stored_ids = _ids(stored)
    absent_digests = {tombstone.digest for tombstone in of_messages if tombstone.target not in stored_ids}
    concerned = division.originals + division.copies + division.spared + named
    concerned_keys = {message.key for message in concerned}
    with_same_text = forks.with_digests(sql, absent_digests | {message.digest for message in concerned})
    alike = [message for message in with_same_text if message.key not in concerned_keys]
    return _Candidates(division=division, named=named, alike=alike, absent_digests=absent_digests)


def _spare(erasure: Erasure, candidates: _Candidates, until: Mapping[int, int]) -> list[HeldMessage]:
    """Fill in `erasure.kept_elsewhere`. Return the forgotten sessions' messages, or their twins, that others keep."""
    erased_keys = {message.key for message in erasure.messages}
    spared = [message for message in candidates.division.spared if message.key not in erased_keys]
    for message in spared:
        for holder in forks.forgotten_holders(message, until):
            erasure.kept_elsewhere.setdefault(holder, []).append(message.key)
    inherited = {(message.digest, message.time) for message in candidates.division.copies + spared}
    under_other_ids = [message for message in candidates.alike if (message.digest, message.time) in inherited]
    return spared + [message for message in under_other_ids if message.key not in erased_keys]


def _messages_with_text(db: Database, covers_text: Callable[[str, int], bool]) -> Iterator[MessageToErase]:
    """Yield the messages that hold a forgotten string. Every message is read."""
    with db.read() as sql:
        last_key = one_number(sql, "SELECT message FROM counters")
    for start in range(0, last_key + 1, _KEYS_PER_SCAN):
        with db.read() as sql:
            in_range = f"key >= {start} AND key < {start + _KEYS_PER_SCAN}"
            rows = sql.execute(f"SELECT key, time, body FROM messages WHERE {in_range}").fetchall()
        keys = [key for key, time, body in rows if covers_text(unpack(body), time)]
        with db.read() as sql:
            found = records_in(sql, MessageToErase, f"messages WHERE {in_range} AND key IN ({{}})", keys)
        yield from found


def _branches(db: Database) -> list[str]:
    with db.read() as sql:
        return values(sql, "SELECT DISTINCT branch FROM messages WHERE branch IS NOT NULL ORDER BY branch")


def _to_erase(messages: Iterable[HeldMessage]) -> set[MessageToErase]:
    return {
        MessageToErase(key=message.key, id=message.id, digest=message.digest, time=message.time) for message in messages
    }


def _ids(messages: Iterable[HeldMessage | MessageToErase]) -> set[int]:
    return {message.id for message in messages}
