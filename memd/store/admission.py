"""Keep what was forgotten from being stored again: take it out of arriving sessions, by the stored tombstones.

A tombstone is the record of something forgotten, and a digest is the checksum of a message's text. A fork is a session
that began as a copy of another, and its inherited messages are those that it copied. A twin is such a copy that has an
id of its own. Only the rows that come from a peer (a machine that this one syncs with) have an `edition`.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from memd.model.messages import MessageRow, SessionRow
from memd.model.tombstones import Tombstone
from memd.store import forks
from memd.store.counters import Counters
from memd.store.rows import digest_of
from memd.store.sql import Sql
from memd.store.tombstones import OF_TEXTS, TombstoneSet, forgotten_digests, load, save, with_targets


def admit(sql: Sql, counters: Counters, rows: Sequence[SessionRow], *, erasing: bool) -> Sequence[SessionRow]:
    """Return what may be stored of *rows*, and store a tombstone for the title of each fork that loses its start.

    While *erasing*, the rows are stored messages that have had forgotten text cut out. Unconfirmed tombstones, which
    come from an import that was not asked to erase, apply neither to those nor to a peer's rows.
    """
    is_from_peer = any(row.edition is not None for row in rows)
    kept = drop_forgotten(sql, rows, confirmed_only=erasing or is_from_peer)
    # A fork is titled after the history that it begins with, and its agent may write that title later, or again.
    untitled = [after.id for before, after in zip(rows, kept, strict=True) if _loses_inherited_start(before, after)]
    if untitled:
        save(sql, counters, [Tombstone("title", id, until=0) for id in untitled])
    return kept


def drop_forgotten(sql: Sql, rows: Sequence[SessionRow], *, confirmed_only: bool = False) -> Sequence[SessionRow]:
    """Return each of *rows* without the messages, branches and title that tombstones cover. Nothing is changed."""
    if not rows or not sql.cached_rows("tombstones", "SELECT 1 FROM tombstones LIMIT 1"):
        return rows
    ids = {row.id for row in rows} | {message.id for message in _messages_of(rows)}
    relevant = load(sql, ("project", "actor", *OF_TEXTS), confirmed_only=confirmed_only)
    relevant += with_targets(sql, ids, confirmed_only=confirmed_only)
    tombstone_set = TombstoneSet(relevant)
    kept = [_without_forgotten(row, tombstone_set) for row in rows]
    twin_ids = _forgotten_twins(sql, _messages_of(kept), confirmed_only)
    for before, after in zip(rows, kept, strict=True):
        after.messages = [message for message in after.messages if message.id not in twin_ids]
        if _loses_inherited_start(before, after):
            after.title = None
    return kept


def _without_forgotten(session: SessionRow, tombstone_set: TombstoneSet) -> SessionRow:
    # A peer applies these tombstones before it sends rows, by the clock that dated those rows. So the tombstones of
    # actors, projects and texts are not applied to its rows again.
    is_from_peer = session.edition is not None
    if is_from_peer:
        until = tombstone_set.until("session", session.id)
    else:
        until = tombstone_set.scope_until(session.actor, session.project, session.id)

    def is_covered(message: MessageRow) -> bool:
        if message.time <= until:
            return True
        for digest in _digests(message):
            if tombstone_set.covers_message(message.id, digest, message.time, settled=message.settled):
                return True
        return not is_from_peer and tombstone_set.covers_text(message.text, message.time)

    # A title may sum up the part that was forgotten. It has no time, so it is tested as if it were said at time 0.
    loses_title = (
        tombstone_set.of("session", session.id)
        or tombstone_set.of("title", session.id)
        or any(message.time <= until for message in session.messages)
        or tombstone_set.covers_text(session.title or "", 0)
    )
    messages = [message for message in session.messages if not is_covered(message)]
    branches = {message.branch for message in messages if message.branch}
    if forgotten := {branch for branch in branches if tombstone_set.covers_text(branch, 0)}:
        messages = [replace(message, branch=None) if message.branch in forgotten else message for message in messages]
    return replace(session, messages=messages, title=None if loses_title else session.title)


def _forgotten_twins(sql: Sql, arriving: list[MessageRow], confirmed_only: bool) -> set[int]:
    """Return the ids of the arriving messages that are a fork's copies of forgotten ones, under whatever id."""
    copies = [(message, _digests(message)) for message in arriving if message.inherited]
    copied_digests = {digest for _, digests in copies for digest in digests}
    forgotten = forgotten_digests(sql, copied_digests, confirmed_only=confirmed_only)
    suspects = [(message, digests) for message, digests in copies if forgotten.intersection(digests)]
    if not suspects:
        return set()

    # The same words may also have been said in a session that stays, and be copied from there.
    originals = [message for message in arriving if not message.inherited]
    staying_ids = {stored.id for stored in forks.with_ids(sql, [message.id for message, _ in suspects])}
    staying_ids |= {message.id for message in originals}
    staying_texts = {
        (stored.digest, stored.time) for stored in forks.with_digests(sql, forgotten) if not stored.is_copy
    }
    staying_texts |= {(digest_of(message.role, message.text.encode()), message.time) for message in originals}
    twin_ids = set()
    for message, digests in suspects:
        has_staying_original = any((digest, message.time) in staying_texts for digest in digests)
        if message.id not in staying_ids and not has_staying_original:
            twin_ids.add(message.id)
    return twin_ids


def _loses_inherited_start(before: SessionRow, after: SessionRow) -> bool:
    """Whether a row began with a prompt that it copied from another session, and has lost that prompt."""
    if not before.messages:
        return False
    first = before.messages[0]
    if not first.inherited or first.role != "user":
        return False
    return not after.messages or after.messages[0] is not first


def _messages_of(rows: Sequence[SessionRow]) -> list[MessageRow]:
    return [message for row in rows for message in row.messages]


def _digests(message: MessageRow) -> tuple[int, ...]:
    """Return every checksum by which a tombstone may know the message's text."""
    return digest_of(message.role, message.text.encode()), *message.earlier_digests
