"""Work out what another store's raw entries change in this one. Nothing is stored here.

Raw entries are what frameworks keep in memd: a list under each key, in which every entry has a position and may have a
name. Both stores must come to the same list, whichever of them merges.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from memd.forget.scrub import FORGOTTEN
from memd.store import raw_entries
from memd.store.database import Database
from memd.store.raw_entries import DeletedRange, Entry, EntryChange
from memd.sync.wire import KeyEntries


@dataclass
class MergedEntries:
    """The changes to make to this store's raw entries."""

    changes: list[EntryChange] = field(default_factory=list)
    replaces_forgotten_words: bool = False
    """Whether a stored entry gives way to a copy without some words, which must then be purged from the files."""


def unknown_deletions(db: Database, received: Sequence[DeletedRange]) -> list[DeletedRange]:
    """Return those of the *received* ranges of deleted positions that no range deleted here covers."""
    known = raw_entries.deleted_ranges_of(db, {deleted.holding for deleted in received})
    return [deleted for deleted in received if not _covers(known[deleted.holding], deleted.first, deleted.last)]


def merge_entries(db: Database, received: Sequence[KeyEntries]) -> MergedEntries:
    """Return the changes that add the *received* entries to the stored ones. What was deleted here stays deleted."""
    merged = MergedEntries()
    deleted = raw_entries.deleted_ranges_of(db, {of_key.key.id for of_key in received})
    for of_key in received:
        ranges = deleted[of_key.key.id]
        undeleted = [entry for entry in of_key.entries if not _covers(ranges, entry.position, entry.position)]
        _merge_key(db, KeyEntries(of_key.key, undeleted), merged)
    return merged


def _merge_key(db: Database, received: KeyEntries, merged: MergedEntries) -> None:
    """Add to *merged* the change to one key, if there is any."""
    key_id = received.key.id
    stored_names = raw_entries.names(db, key_id)
    last_position_of_name = {name: position for position, name in sorted(stored_names.items()) if name}
    to_store = []
    to_drop = []
    for entry in received.entries:
        if entry.position in stored_names:
            stored_entry = next(raw_entries.entries(db, key_id, entry.position))
            if _precedence(entry) > _precedence(stored_entry):
                to_store.append(entry)
                merged.replaces_forgotten_words = True
        elif entry.name in last_position_of_name:  # Both machines were given the entry, and the later one stays.
            stored_position = last_position_of_name[entry.name]
            if entry.position > stored_position:
                to_store.append(entry)
            to_drop.append(min(entry.position, stored_position))
        else:
            to_store.append(entry)
    if to_store or to_drop:
        stored_key = raw_entries.find_key(db, key_id)
        newer_key = stored_key if stored_key and stored_key.updated >= received.key.updated else received.key
        merged.changes.append(EntryChange(newer_key, entries=to_store, dropped=to_drop))


def _covers(ranges: list[DeletedRange], first: int, last: int) -> bool:
    return any(deleted.first <= first and last <= deleted.last for deleted in ranges)


def _precedence(entry: Entry) -> tuple[int, int, bytes]:
    """Return a sort key for the copies of one entry. The copy with the greater sort key is kept.

    An entry changes only by losing forgotten words, so the copy with more cuts wins. Next the longer one does, since
    the machine that knew the words has cut less around them.
    """
    return entry.data.count(FORGOTTEN.encode()), len(entry.data), entry.data
