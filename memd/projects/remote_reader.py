"""Follow the stored tool calls, and note in each session the git remotes that its calls show."""

import os
import threading

from memd.model.remotes import agreed
from memd.projects.shown_remotes import MAY_SHOW_REMOTE, shown_remotes
from memd.store import checkouts, marks, message_reads, remote_reads
from memd.store.checkouts import ShownRemotes
from memd.store.database import Database
from memd.store.marks import Mark
from memd.store.rows import unpack
from memd.store.typed_calls import call_of, result_of

_BATCH_SEQS = 20_000
_MOST_UNANSWERED = 50


class RemoteReader:
    """Reads each call once. Its place is saved only now and then, as reading a call again changes nothing."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._saved_seq = marks.load(db)[Mark.REMOTES_SEQ]
        self._seq = self._saved_seq
        self._unanswered: list[int] = []
        """The keys of the latest calls that may show a remote, and whose results are not stored yet."""

    def read_batch(self) -> bool:
        """Read the next calls, and return whether more are waiting."""
        with self._lock:
            last_seq = self._db.seq
            up_to = min(last_seq, self._seq + _BATCH_SEQS)
            if up_to == self._seq:
                return False
            bodies = remote_reads.call_bodies(self._db, self._seq, up_to)
            keys = [key for key, body in bodies if MAY_SHOW_REMOTE.search(unpack(body))]
            shown, unanswered = self._read({*self._unanswered, *keys})
            if shown or up_to - self._saved_seq >= _BATCH_SEQS:
                with self._db.write() as (sql, counters):
                    checkouts.note_remotes(sql, counters, shown)
                    marks.update(sql, {Mark.REMOTES_SEQ: up_to})
                self._saved_seq = up_to
            self._seq = up_to
            self._unanswered = sorted(unanswered)[-_MOST_UNANSWERED:]
            return up_to < last_seq

    def _read(self, call_keys: set[int]) -> tuple[dict[int, ShownRemotes], list[int]]:
        """Return what the calls show, by the session's id, and the keys of those that have no result."""
        calls = remote_reads.in_own_folder(self._db, call_keys)
        keys = [key for found in calls if found.result for key in (found.call, found.result)]
        messages = {message.key: message for message in message_reads.messages(self._db, keys)}
        by_session: dict[int, ShownRemotes] = {}
        for found in calls:
            if found.call not in messages or found.result not in messages:
                continue
            call = call_of(messages[found.call])
            result = result_of(messages[found.result])
            runs_in = os.path.normpath(os.path.join(found.cwd, call.folder))
            if runs_in != found.cwd or result.status == "refused":
                continue
            shown = shown_remotes(call.command, result.output, found.cwd)
            if any(shown):
                before = by_session.get(found.session_id, ShownRemotes())
                by_session[found.session_id] = ShownRemotes(*map(agreed, before, shown))
        return by_session, [found.call for found in calls if not found.result]
