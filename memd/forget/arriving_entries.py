"""Keep forgotten and paused words out of arriving raw entries, since an agent that is still running sends them again.

Raw entries are the data that a framework keeps in memd, under a key. When a forget changes a key's entries, it leaves
tombstones of the kind "echo", each with the digest of a string that lost something. They are made and checked here.

A tombstone is the record that something was forgotten, and a digest is a hash. An actor is the person whom the entries
concern. A pause is a time in which the user has told memd to record nothing.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from memd.forget.entry_scrub import scrub_entry, without_title
from memd.forget.layouts import installed_layout
from memd.forget.scrub import Scrubber
from memd.model.ids import make_id
from memd.model.messages import SessionRow
from memd.model.tombstones import Tombstone
from memd.store import admission, tombstone_clock, tombstones
from memd.store.database import Database
from memd.store.raw_entries import Entry, EntryKey
from memd.store.tombstones import OF_TEXTS, TombstoneSet
from memd.system import times

ANY_TEXT = 0
"""The digest that stands for all forgotten texts. A plain hash of one would be easier to crack than its tombstone."""


class EntryTombstones(NamedTuple):
    """The tombstones that bear on some keys' entries."""

    general: TombstoneSet
    echoes: list[Tombstone]


def load_tombstones(db: Database, keys: Iterable[EntryKey]) -> EntryTombstones:
    """Return the tombstones that `without_forgotten` needs for these keys."""
    tombstone_clock.clamp_future_tombstones(db)
    with db.read() as sql:
        general = TombstoneSet(tombstones.load(sql, ("actor", "project", *OF_TEXTS)))
        return EntryTombstones(general, tombstones.with_targets(sql, set(map(_echo_target, keys))))


def without_forgotten(
    db: Database,
    key: EntryKey,
    entries: Sequence[Entry],
    loaded: EntryTombstones,
    *,
    rows: Sequence[SessionRow],
    replace_all: bool = False,
) -> Sequence[Entry]:
    """Return arriving entries without what has been forgotten. Return none if their actor or project has been.

    Args:
        rows: The sessions and messages that were read from the entries.
        replace_all: Whether the entries take the place of all that the key holds.
    """
    with db.read() as sql:
        surviving = admission.drop_forgotten(sql, rows)
    forgotten = loaded.general
    target = _echo_target(key)
    digests = {tombstone.digest for tombstone in loaded.echoes if tombstone.target == target}
    if key.updated <= forgotten.scope_until(key.actor, key.project):
        return []
    if any(before.title and not after.title for before, after in zip(rows, surviving, strict=True)):
        entries = [replace(entry, data=without_title(entry.data, installed_layout())) for entry in entries]

    kept = _message_texts(surviving)
    dropped = _texts_not_among(rows, kept)
    # A forgotten text may be said anew. It is taken out only of entries that show signs of repeating the past.
    repeats_the_past = (
        bool(dropped)
        or (replace_all and ANY_TEXT in digests)
        or any(key.updated <= tombstone.until for tombstone in forgotten.texts)
    )
    if not repeats_the_past and digests <= {ANY_TEXT}:
        return entries

    def is_forgotten(text: str) -> bool:
        # With 0 as the time at which it was said, every forgotten text applies.
        return string_digest(text) in digests or (repeats_the_past and forgotten.covers_text(text, 0))

    scrubber = Scrubber(messages=dropped, same_session=True, is_forgotten=is_forgotten)
    return [replace(entry, data=scrub_entry(entry.data, scrubber, installed_layout())) for entry in entries]


def without_paused(
    entries: Sequence[Entry], *, rows: Sequence[SessionRow], admitted: Sequence[SessionRow]
) -> Sequence[Entry]:
    """Return arriving entries without what was said in a pause: the messages of *rows* that were not *admitted*."""
    kept = _message_texts(admitted)
    paused = _texts_not_among(rows, kept)
    if not paused:
        return entries
    scrubber = Scrubber(messages=paused, same_session=True, spared=kept.values())
    return [replace(entry, data=scrub_entry(entry.data, scrubber, installed_layout())) for entry in entries]


def echo_tombstones(key: EntryKey, digests: Iterable[int]) -> list[Tombstone]:
    """Return the tombstones that keep the strings with these digests out of a key's later entries."""
    return [Tombstone("echo", _echo_target(key), times.now(), digest=digest) for digest in sorted(digests)]


def string_digest(cleaned_text: str) -> int:
    """Return the digest by which an echo tombstone knows a string."""
    return make_id(cleaned_text) >> 1  # 63 bits, to fit a signed column.


def _echo_target(key: EntryKey) -> int:
    # It goes by the session if there is one, since a framework may save the same session again under a new key.
    return make_id("echo", key.agent, key.actor, key.space, key.session or key.key)


def _message_texts(rows: Iterable[SessionRow]) -> dict[int, str]:
    texts = {}
    for row in rows:
        texts.update({message.id: message.text for message in row.messages})
    return texts


def _texts_not_among(rows: Iterable[SessionRow], kept: dict[int, str]) -> list[str]:
    texts = []
    for row in rows:
        texts += [message.text for message in row.messages if message.id not in kept]
    return texts
