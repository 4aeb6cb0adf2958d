"""Export all that is stored, a page at a time, and import a batch of rows.

An export holds tombstones, the records of what was forgotten. Importing those can erase things here, so an import has
three steps: parse the rows, deal with the tombstones that are new, and store the rest.
"""

from collections.abc import Sequence
from itertools import groupby

import msgspec

from memd import protocol
from memd.entries.service import EntryService
from memd.forget.plan import summary
from memd.memories.project_names import ProjectNames
from memd.model.tombstones import Tombstone
from memd.protocol.paging import format_cursor, parse_cursor
from memd.store import raw_entries
from memd.store import tombstones as stored_tombstones
from memd.store.raw_entries import Entry, EntryKey
from memd.sync.local_store import LocalStore
from memd.system import times
from memd.transfer import exporting, forgets, rows
from memd.transfer.exporting import ExportPosition
from memd.transfer.importing import ImportCounts, store_import
from memd.transfer.parsing import ParsedImport, parse_rows

_PAGE_BYTES = 4 * 2**20
_ROW_BYTES = 250
"""About how much JSON a row has besides its text."""
_REVISION_BYTES = 400


class Transfer:
    """Exports and imports. An import overwrites nothing, so importing the same rows twice changes nothing."""

    def __init__(self, store: LocalStore, entries: EntryService, projects: ProjectNames) -> None:
        self._store = store
        self._entries = entries
        self._projects = projects

    def export_page(self, cursor: str | None) -> protocol.ExportPage:
        """Return about 4 MiB of rows, from the start or from the `next` of an earlier page."""
        numbers = parse_cursor(cursor, len(ExportPosition._fields))
        start = ExportPosition(*numbers) if numbers else ExportPosition()
        page: list[dict[str, object]] = []
        size = 0
        for position, row in exporting.rows_from(self._store.db, self._store.repository, start):
            if size > _PAGE_BYTES:
                return protocol.ExportPage(rows=page, next=format_cursor(*position))
            page.append(msgspec.to_builtins(row))
            size += _estimated_bytes(row)
        return protocol.ExportPage(rows=page, next=None)

    def parse(self, given: list[dict[str, object]]) -> ParsedImport:
        """Check rows that are to be imported. The result lists those that are refused."""
        return parse_rows(given, self._projects.find)

    def unknown_tombstones(self, parsed: ParsedImport) -> list[Tombstone]:
        """Return the import's tombstones that are not yet in force here."""
        with self._store.db.read() as sql:
            return stored_tombstones.not_yet_stored(sql, parsed.tombstones, confirmed_only=True)

    def import_tombstones(
        self, tombstones: list[Tombstone], *, erase: bool, preview: bool, paired: bool
    ) -> protocol.ImportErasure | None:
        """Apply an export's tombstones if asked to *erase*, and else keep those that erase nothing.

        Return what they erase or would erase, or None if that is nothing.

        Args:
            preview: Change nothing.
            paired: Whether this machine syncs with others. The tombstones may then erase something there, so none is
                kept unasked.
        """
        forgetter = self._store.forgetter
        applied = erase and not preview
        with self._store.repository.frozen():
            if applied:
                plan = forgetter.erase(tombstones, from_other_store=True)
            else:
                plan = forgetter.preview(tombstones, from_other_store=True)
            forgotten = summary(self._store.db, plan, preview=not applied)
            if not erase and not preview and not paired:
                forgetter.keep_unconfirmed(forgets.find_harmless(forgetter, tombstones, plan))
        if plan.is_empty and not paired:
            return None
        return protocol.ImportErasure(**forgotten, applied=applied, paired=paired)

    def store(self, parsed: ParsedImport) -> ImportCounts:
        """Store an import's sessions, memories and raw entries. Return how many messages and memories are new."""
        counts = store_import(self._store, parsed)
        self._store_entries(parsed.entries)
        return counts

    def _store_entries(self, exported: Sequence[rows.ExportedEntry]) -> None:
        for key_id, group in groupby(exported, key=_key_id):
            of_key = list(group)
            first = of_key[0]
            key = EntryKey(
                id=key_id,
                actor=first.actor,
                agent=first.agent,
                space=first.space,
                key=first.key,
                session=first.session,
                project=first.project,
                updated=times.parse_timestamp(first.updated) or 0,
            )
            self._entries.put_exported(key, [Entry(row.position, row.name, row.data) for row in of_key])


def _key_id(row: rows.ExportedEntry) -> int:
    return raw_entries.entry_key_id(row.actor, row.agent, row.space, row.key)


def _estimated_bytes(row: rows.Row) -> int:
    match row:
        case rows.ExportedMessage():
            return _ROW_BYTES + len(row.text)
        case rows.ExportedEntry():
            return _ROW_BYTES + len(row.data)
        case rows.ExportedMemory():
            return _ROW_BYTES + _REVISION_BYTES * len(row.revisions)
    return _ROW_BYTES
