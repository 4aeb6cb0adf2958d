"""Keep what was forgotten from being stored again.

An import that was not asked to erase leaves its tombstones unconfirmed. They keep out what is read or imported later,
and do no more: they are never passed on, and they do not apply to the rows of a backup or a peer. They have negative
seqs, which is what keeps them out of the feed.
"""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from memd.model.ids import make_id
from memd.model.messages import MessageRow, SessionRow
from memd.model.tombstones import Tombstone
from memd.store import forks
from memd.store.database import Counters, Sql, columns_of, insert, query_in, row
from memd.store.fingerprint import fingerprint, holds
from memd.store.rows import digest_of
from memd.text.phrases import Phrase, normal_form, readings

OF_TEXTS = ("text", "phrase")
"""The kinds that hold a fingerprint: of a string letter for letter, and of its normal form."""
OF_PROJECTS = ("project", "rule")
"""The kinds whose target is a project's id, which each machine has its own of."""
_SIGNED = 1 << 24
"""Set above a phrase's rolling hash, if the fingerprint is of the normal form that keeps signs."""
_FIRST_UNCONFIRMED = -(2**62)
_SELECT = f"SELECT {columns_of(Tombstone)} FROM tombstones"


class TombstoneSet:
    """Some tombstones, arranged for asking what they cover."""

    def __init__(self, tombstones: Iterable[Tombstone]) -> None:
        self.texts: list[Tombstone] = []
        self._by_target: dict[tuple[str, int], list[Tombstone]] = {}
        for tombstone in tombstones:
            self._by_target.setdefault((tombstone.kind, tombstone.target), []).append(tombstone)
            self.texts += [tombstone] if tombstone.kind in OF_TEXTS else []
        self.latest = max((each.until for alike in self._by_target.values() for each in alike), default=0)

    def __len__(self) -> int:
        return len(self._by_target)

    def of(self, kind: str, target: int) -> list[Tombstone]:
        return self._by_target.get((kind, target), [])

    def until(self, kind: str, target: int) -> int:
        """Return the time up to which something is forgotten, or -1."""
        return max((tombstone.until for tombstone in self.of(kind, target)), default=-1)

    def scope_until(self, actor: str, project: str | None, session: int = 0) -> int:
        by_project = self.until("project", make_id(project)) if project else -1
        return max(self.until("actor", make_id(actor)), by_project, self.until("session", session))

    def cover_text(self, text: str, time: int) -> bool:
        """Whether *text*, which was said at *time*, holds a string or a phrase that was forgotten since."""
        exact, plain, signed = [], [], []
        for stone in self.texts:
            if time > stone.until:
                continue
            if stone.kind == "text":
                exact.append((stone.target, stone.digest, stone.proof))
            elif stone.target & _SIGNED:
                signed.append((stone.target ^ _SIGNED, stone.digest, stone.proof))
            else:
                plain.append((stone.target, stone.digest, stone.proof))
        if exact and holds(text.encode(), exact):
            return True
        for reading in readings(text) if plain or signed else ():
            if plain and holds(normal_form(reading), plain):
                return True
            if signed and holds(normal_form(reading, signed=True), signed):
                return True
        return False

    def cover_message(self, id: int, digest: int, time: int, *, settled: bool) -> bool:
        """A reused id with another text and a later time is a new message.

        A message that had a statement cut out may only arrive in that shortened form, as an import brings it.
        """
        return any(each.digest == digest or time <= each.until for each in self.of("message", id)) or any(
            each.digest == digest or not settled for each in self.of("excerpt", id)
        )


def for_phrase(phrase: Phrase, until: int) -> list[Tombstone]:
    """Return the tombstones that cover every text which holds *phrase*."""
    rolling, length, proof = fingerprint(phrase.text)
    stones = [Tombstone("text", rolling, until, length, proof)]
    if phrase.form:
        rolling, length, proof = fingerprint(phrase.form.decode())
        stones.append(Tombstone("phrase", rolling | _SIGNED if phrase.signed else rolling, until, length, proof))
    return stones


def load(
    sql: Sql, kinds: Collection[str] | None = None, *, skip: int = 0, confirmed_only: bool = False
) -> list[Tombstone]:
    of_kinds = f"kind IN {tuple(kinds)}" if kinds else "true"
    query = f"{_SELECT} WHERE {of_kinds} AND {_seq_test(confirmed_only)} ORDER BY seq OFFSET {skip:d}"
    return [Tombstone(*found) for found in sql.execute(query).fetchall()]


def unconfirmed(sql: Sql) -> list[Tombstone]:
    return [Tombstone(*found) for found in sql.execute(f"{_SELECT} WHERE seq < 0 ORDER BY seq").fetchall()]


def with_targets(sql: Sql, targets: Collection[int], *, confirmed_only: bool = False) -> list[Tombstone]:
    query = f"{_SELECT} WHERE target IN ({{}}) AND {_seq_test(confirmed_only)}"
    return [Tombstone(*found) for found in query_in(sql, query, targets)]


def unknown(sql: Sql, stones: Collection[Tombstone], *, confirmed_only: bool) -> list[Tombstone]:
    """Return those of *stones* that are not stored, each once."""
    stored = set(with_targets(sql, {stone.target for stone in stones}, confirmed_only=confirmed_only))
    return [stone for stone in dict.fromkeys(stones) if stone not in stored]


def save(sql: Sql, counters: Counters, stones: Collection[Tombstone]) -> None:
    """Store those that are new, and confirm those that are unconfirmed."""
    new = unknown(sql, stones, confirmed_only=True)
    query = f"SELECT seq, {columns_of(Tombstone)} FROM tombstones WHERE seq < 0 AND target IN ({{}})"
    unconfirmed = {Tombstone(*fields): seq for seq, *fields in query_in(sql, query, {stone.target for stone in new})}
    query_in(
        sql, "DELETE FROM tombstones WHERE -seq IN ({})", [-unconfirmed[each] for each in new if each in unconfirmed]
    )
    insert(sql, "tombstones", new, counters)


def save_unconfirmed(sql: Sql, counters: Counters, stones: Collection[Tombstone]) -> None:
    last = row(sql, f"SELECT coalesce(max(seq), {_FIRST_UNCONFIRMED}) FROM tombstones WHERE seq < 0")[0]
    insert(sql, "tombstones", unknown(sql, stones, confirmed_only=False), replace(counters, seq=last))


def admit(sql: Sql, counters: Counters, rows: Sequence[SessionRow], *, erasing: bool) -> Sequence[SessionRow]:
    """Return what may be stored of *rows*. While *erasing*, they are the shortened forms of stored messages."""
    kept = surviving(sql, rows, confirmed_only=erasing or any(session.edition is not None for session in rows))
    # A fork is titled after the history that it begins with, and its agent may write that title later, or again.
    untitled = [after.id for before, after in zip(rows, kept, strict=True) if _loses_inherited_start(before, after)]
    if untitled:
        save(sql, counters, [Tombstone("title", id, 0) for id in untitled])
    return kept


def surviving(sql: Sql, rows: Sequence[SessionRow], *, confirmed_only: bool = False) -> Sequence[SessionRow]:
    """Return *rows* without the messages and titles that a tombstone covers."""
    if not rows or not row(sql, "SELECT count(*) FROM tombstones")[0]:
        return rows
    ids = {session.id for session in rows} | {message.id for session in rows for message in session.messages}
    broad = load(sql, ("project", "actor", *OF_TEXTS), confirmed_only=confirmed_only)
    tombstone_set = TombstoneSet([*broad, *with_targets(sql, ids, confirmed_only=confirmed_only)])
    kept = [_surviving_part(session, tombstone_set) for session in rows]
    twins = _forgotten_twins(sql, [message for session in kept for message in session.messages], confirmed_only)
    for before, after in zip(rows, kept, strict=True):
        after.messages = [message for message in after.messages if message.id not in twins]
        if _loses_inherited_start(before, after):
            after.title = None
    return kept


def _surviving_part(session: SessionRow, tombstone_set: TombstoneSet) -> SessionRow:
    # A peer has had these tombstones, and has judged the times by the clock that they come from.
    judged = session.edition is not None
    if judged:
        until = tombstone_set.until("session", session.id)
    else:
        until = tombstone_set.scope_until(session.actor, session.project, session.id)

    def is_covered(message: MessageRow) -> bool:
        return (
            message.time <= until
            or any(
                tombstone_set.cover_message(message.id, d, message.time, settled=message.settled)
                for d in _digests(message)
            )
            or (not judged and tombstone_set.cover_text(message.text, message.time))
        )

    # A title has no time, and may sum up the part that was forgotten.
    loses_title = (
        tombstone_set.of("session", session.id)
        or tombstone_set.of("title", session.id)
        or any(message.time <= until for message in session.messages)
        or tombstone_set.cover_text(session.title or "", 0)
    )
    messages = [message for message in session.messages if not is_covered(message)]
    return replace(session, messages=messages, title=None if loses_title else session.title)


def _forgotten_twins(sql: Sql, arriving: list[MessageRow], confirmed_only: bool) -> set[int]:
    """Return the ids of the arriving messages that are a fork's copies of forgotten ones, under whatever id."""
    copies = [(message, _digests(message)) for message in arriving if message.inherited]
    query = f"""SELECT DISTINCT digest FROM tombstones
                WHERE kind IN ('message', 'excerpt', 'copy') AND {_seq_test(confirmed_only)} AND digest IN ({{}})"""
    forgotten = {digest for (digest,) in query_in(sql, query, {digest for _, digests in copies for digest in digests})}
    suspects = [(message, digests) for message, digests in copies if forgotten.intersection(digests)]
    if not suspects:
        return set()
    # The same words may also have been said in a session that stays, and be copied from there.
    originals = [message for message in arriving if not message.inherited]
    known = {each.id for each in forks.with_ids(sql, [message.id for message, _ in suspects])}
    known |= {message.id for message in originals}
    said = {(each.digest, each.time) for each in forks.with_digests(sql, forgotten) if not each.is_copy}
    said |= {(_digests(message)[0], message.time) for message in originals}
    return {
        message.id
        for message, digests in suspects
        if message.id not in known and not any((digest, message.time) in said for digest in digests)
    }


def _loses_inherited_start(before: SessionRow, after: SessionRow) -> bool:
    if not before.messages or not before.messages[0].inherited or before.messages[0].role != "user":
        return False
    return not after.messages or after.messages[0] is not before.messages[0]


def _digests(message: MessageRow) -> tuple[int, ...]:
    return digest_of(message.role, message.text.encode()), *message.earlier_digests


def _seq_test(confirmed_only: bool) -> str:
    return "seq > 0" if confirmed_only else "true"
