"""Keep a conversation from counting twice when one agent has copied it from another, as Codex does on an import.

The copied messages are left out whenever memd knows of the original: it is stored, is about to be read, or has been
forgotten or excluded. Otherwise they *stand in* for it, until it turns up. A cursor says how far a file has been read.
"""

import os
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from memd import claims
from memd.ingest.roots import Roots
from memd.ingest.scanner import Scanner
from memd.model.cursor import Cursor, Original
from memd.model.messages import MessageRow, SessionRow
from memd.store import forks, message_reads, session_reads, tombstones
from memd.store.database import Database

PLACEHOLDER = "(copied from another session)"
"""What is left of a copied message that was stored before its original was known."""
_MICROSECONDS_PER_SECOND = 1_000_000


class Copies:
    """Decides which copies stand in for their originals."""

    def __init__(self, db: Database, scanner: Scanner, roots: Roots, claims_folder: str) -> None:
        self._db = db
        self._scanner = scanner
        self._roots = roots
        self._claims_folder = claims_folder

    def leave_out_known(self, rows: Sequence[SessionRow], copied: Collection[int], cursor: Cursor) -> None:
        """Take the copied messages out of a file's *rows*, unless they stand in. Set `cursor.stands_in` if any do.

        A copy that is already stored becomes `PLACEHOLDER` if its original is known, and otherwise stays as it is.

        Args:
            copied: The ids of the copied messages.
        """
        original = cursor.original
        if not original:
            return
        exclude = self._scanner.exclude
        if original.agent in exclude.agents:
            cursor.excluded = exclude.fingerprint
        is_barred = bool(self._barred([original]))
        is_known = is_barred or bool(self._present([original]))
        if not is_known and not self._seems_forgotten(original):
            cursor.stands_in = True
            return

        stored = message_reads.keys_of(self._db, copied).keys()
        unwanted = set(copied) - stored
        for row in rows:
            row.messages = [message for message in row.messages if message.id not in unwanted]
            if is_known:
                row.messages = [_emptied(message) if message.id in stored else message for message in row.messages]
            # The title may be the original's, and would by itself make a session.
            if is_barred or not (row.messages or session_reads.session_by_id(self._db, row.id)):
                row.title = None
        cursor.stands_in = cursor.stands_in or not is_known

    def outdated(self) -> list[str]:
        """Return the files whose copies stand in for an original that memd now knows of."""
        cursors = self._scanner.cursors
        by_path = {path: cursor.original for path, cursor in cursors.items() if cursor.stands_in and cursor.original}
        if not by_path:
            return []
        originals = list(by_path.values())
        known = self._barred(originals) | self._present(originals)
        return [path for path, original in by_path.items() if original in known]

    def _barred(self, originals: Sequence[Original]) -> set[Original]:
        """Return the originals that are forgotten, excluded, or claimed as another person's (see `claims`)."""
        with self._db.read() as sql:
            found = tombstones.with_targets(sql, {original.session for original in originals})
        forgotten = {tombstone.target for tombstone in found}
        return {
            original
            for original in originals
            if original.session in forgotten
            or original.agent in self._scanner.exclude.agents
            or (original.path and claims.claimant(self._claims_folder, original.agent, original.native_id))
        }

    def _present(self, originals: Sequence[Original]) -> set[Original]:
        """Return the originals that are stored, going by their ids or their first prompts, or that will be."""
        sessions = session_reads.sessions_by_id(self._db, {original.session for original in originals})
        stored_ids = {session.id for session in sessions}
        with self._db.read() as sql:
            alike = forks.with_digests(sql, {prompt.digest for original in originals for prompt in original.prompts})
        own_ids = {prompt.id for original in originals for prompt in original.prompts}
        # A copy's times are cut to whole seconds.
        said = {
            (message.digest, message.time // _MICROSECONDS_PER_SECOND)
            for message in alike
            if not message.is_copy and message.id not in own_ids
        }
        return {
            original
            for original in originals
            if original.session in stored_ids
            or any((prompt.digest, prompt.time // _MICROSECONDS_PER_SECOND) in said for prompt in original.prompts)
            or (self._roots.root_of(original.path) and os.path.isfile(original.path))
        }

    def _seems_forgotten(self, original: Original) -> bool:
        """Whether an original that the copy does not name begins with words that have been forgotten."""
        if original.path:
            return False
        with self._db.read() as sql:
            digests = {prompt.digest for prompt in original.prompts}
            return bool(tombstones.forgotten_digests(sql, digests, confirmed_only=False))


def _emptied(message: MessageRow) -> MessageRow:
    return replace(message, role="other", text=PLACEHOLDER, tool=None, call=None, detail=None, earlier_digests=())
