"""Store tombstones, the records of what was forgotten, and ask what they cover. `memd.model.tombstones` has the kinds.

An import that was not asked to erase leaves its tombstones unconfirmed. They keep out what is read or imported later,
and do no more: they are never passed on, and they do not apply to the rows of a backup or a peer. They have negative
seqs (the rising numbers by which peers ask for changes), which is what keeps them from being sent.

A tombstone's target is the id or hash of what it forgets. An actor is the person whose data it is. Times, such as
`until`, are microseconds since the epoch.
"""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from memd.model.ids import make_id
from memd.model.tombstones import Tombstone
from memd.store.counters import Counters
from memd.store.fingerprint import ROLLING_HASH_BITS, Fingerprint, fingerprint, holds
from memd.store.queries import columns_of, insert, one_number, query_in, records, records_in, values_in
from memd.store.sql import Sql
from memd.text.phrases import Phrase, normal_form, readings

OF_TEXTS = ("text", "phrase")
"""The kinds that hold a fingerprint: of a string letter for letter, and of its normal form (its bare words)."""
OF_PROJECTS = ("project", "rule")
"""The kinds whose target is a project's id, which can differ from machine to machine."""
NOT_FORGOTTEN = -1
"""The `until` of something that has no tombstone. It is before every real time, so it covers nothing."""
_SIGNED_FLAG = 1 << ROLLING_HASH_BITS
"""Set in a phrase's target, above its rolling hash, if its normal form keeps signs, such as those of `C++`."""
_FIRST_UNCONFIRMED_SEQ = -(2**62)
"""The seqs of unconfirmed tombstones count up from here, and so never reach 0."""


class TombstoneSet:
    """Some tombstones, arranged for asking what they cover. The set is false if it is empty."""

    def __init__(self, tombstones: Iterable[Tombstone]) -> None:
        tombstones = list(tombstones)
        self.texts = [tombstone for tombstone in tombstones if tombstone.kind in OF_TEXTS]
        """The tombstones of strings and phrases."""
        self.latest_until = max((tombstone.until for tombstone in tombstones), default=0)
        """The latest `until` of any tombstone."""
        self._by_target: dict[tuple[str, int], list[Tombstone]] = {}
        for tombstone in tombstones:
            self._by_target.setdefault((tombstone.kind, tombstone.target), []).append(tombstone)

    def __len__(self) -> int:
        return len(self._by_target)

    def of(self, kind: str, target: int) -> list[Tombstone]:
        """Return the tombstones of one kind that have this target."""
        return self._by_target.get((kind, target), [])

    def until(self, kind: str, target: int) -> int:
        """Return the time up to which a target is forgotten, or NOT_FORGOTTEN."""
        return max((tombstone.until for tombstone in self.of(kind, target)), default=NOT_FORGOTTEN)

    def scope_until(self, actor: str, project: str | None, session: int = 0) -> int:
        """Return the latest time up to which the actor, project or session id is forgotten, or NOT_FORGOTTEN.

        A *session* of 0 means that no session is asked about.
        """
        project_until = self.until("project", make_id(project)) if project else NOT_FORGOTTEN
        return max(self.until("actor", make_id(actor)), project_until, self.until("session", session))

    def covers_text(self, text: str, time: int) -> bool:
        """Whether *text*, which was said at *time*, holds a string or a phrase that was forgotten since."""
        exact = []
        unsigned = []
        signed = []
        for tombstone in self.texts:
            if time > tombstone.until:
                continue
            if tombstone.kind == "text":
                exact.append(Fingerprint(tombstone.target, tombstone.digest, tombstone.proof))
            elif tombstone.target & _SIGNED_FLAG:
                signed.append(Fingerprint(tombstone.target ^ _SIGNED_FLAG, tombstone.digest, tombstone.proof))
            else:
                unsigned.append(Fingerprint(tombstone.target, tombstone.digest, tombstone.proof))
        if exact and holds(text.encode(), exact):
            return True
        if not unsigned and not signed:
            return False
        for reading in readings(text):
            if unsigned and holds(normal_form(reading), unsigned):
                return True
            if signed and holds(normal_form(reading, signed=True), signed):
                return True
        return False

    def covers_message(self, id: int, digest: int, time: int, *, settled: bool) -> bool:
        """Whether a message is forgotten by a tombstone of its own. *digest* is the checksum of its text.

        A reused id with another text and a later time is a new message. A message that had a statement cut out counts
        as forgotten unless its text has changed and it is *settled* (marked not to be distilled), as in an import.
        """
        if any(tombstone.digest == digest or time <= tombstone.until for tombstone in self.of("message", id)):
            return True
        return any(tombstone.digest == digest or not settled for tombstone in self.of("excerpt", id))


def for_phrase(phrase: Phrase, until: int) -> list[Tombstone]:
    """Return the tombstones that cover every text which holds *phrase* and was said up to a time."""
    exact = fingerprint(phrase.text)
    tombstones = [Tombstone("text", exact.rolling_hash, until, digest=exact.length, proof=exact.proof)]
    if phrase.form:
        normal = fingerprint(phrase.form.decode())
        target = normal.rolling_hash | _SIGNED_FLAG if phrase.signed else normal.rolling_hash
        tombstones.append(Tombstone("phrase", target, until, digest=normal.length, proof=normal.proof))
    return tombstones


def load(
    sql: Sql, kinds: Collection[str] | None = None, *, skip: int = 0, confirmed_only: bool = False
) -> list[Tombstone]:
    """Return the stored tombstones of these *kinds*, or of all, in order of seq, leaving out the first *skip*."""
    of_kinds = f"kind IN {tuple(kinds)}" if kinds else "true"
    source = f"tombstones WHERE {of_kinds} AND {_seq_condition(confirmed_only)} ORDER BY seq OFFSET {skip:d}"
    return records(sql, Tombstone, source)


def load_unconfirmed(sql: Sql) -> list[Tombstone]:
    """Return the unconfirmed tombstones, oldest first."""
    return records(sql, Tombstone, "tombstones WHERE seq < 0 ORDER BY seq")


def with_targets(sql: Sql, targets: Collection[int], *, confirmed_only: bool = False) -> list[Tombstone]:
    """Return the stored tombstones, of any kind, that have one of these targets."""
    source = f"tombstones WHERE target IN ({{}}) AND {_seq_condition(confirmed_only)}"
    return records_in(sql, Tombstone, source, targets)


def forgotten_digests(sql: Sql, digests: Collection[int], *, confirmed_only: bool) -> set[int]:
    """Return those of *digests* that are the checksum of a forgotten message's text."""
    query = f"""SELECT DISTINCT digest FROM tombstones WHERE kind IN ('message', 'excerpt', 'copy')
                AND {_seq_condition(confirmed_only)} AND digest IN ({{}})"""
    return set(values_in(sql, query, digests))


def not_yet_stored(sql: Sql, tombstones: Collection[Tombstone], *, confirmed_only: bool) -> list[Tombstone]:
    """Return those of *tombstones* that are not stored, each once. *confirmed_only* ignores stored unconfirmed ones."""
    stored = set(with_targets(sql, {tombstone.target for tombstone in tombstones}, confirmed_only=confirmed_only))
    return [tombstone for tombstone in dict.fromkeys(tombstones) if tombstone not in stored]


def save(sql: Sql, counters: Counters, tombstones: Collection[Tombstone]) -> None:
    """Store the tombstones that are new, and confirm those that are stored as unconfirmed."""
    new = not_yet_stored(sql, tombstones, confirmed_only=True)
    query = f"SELECT seq, {columns_of(Tombstone)} FROM tombstones WHERE seq < 0 AND target IN ({{}})"
    rows = query_in(sql, query, {tombstone.target for tombstone in new})
    unconfirmed_seqs = {Tombstone(*fields): seq for seq, *fields in rows}
    # The seqs are negated, since a list of numbers for a query cannot hold negative ones.
    negated_seqs = [-unconfirmed_seqs[tombstone] for tombstone in new if tombstone in unconfirmed_seqs]
    query_in(sql, "DELETE FROM tombstones WHERE -seq IN ({})", negated_seqs)
    insert(sql, "tombstones", new, counters)


def save_unconfirmed(sql: Sql, counters: Counters, tombstones: Collection[Tombstone]) -> None:
    """Store as unconfirmed the tombstones that are not stored at all. The store's own seq does not rise."""
    last_seq = one_number(sql, f"SELECT coalesce(max(seq), {_FIRST_UNCONFIRMED_SEQ}) FROM tombstones WHERE seq < 0")
    new = not_yet_stored(sql, tombstones, confirmed_only=False)
    insert(sql, "tombstones", new, replace(counters, seq=last_seq))


def _seq_condition(confirmed_only: bool) -> str:
    return "seq > 0" if confirmed_only else "true"
