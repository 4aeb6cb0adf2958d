"""An agent's file as a source plugin sees it: the records that are new, and the sessions to add their messages to.

A pass is one call of the plugin's `read`. The cursor holds how far the passes have got, and is stored with their rows.
A claim is a note, left by a hook or an adapter, that a session belongs to some actor (a person). A native id is
the agent's own id for a session.
"""

import io
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec
import zstandard

from memd import claims
from memd.ingest import byte_streams, jsonl
from memd.ingest.attribution import Attribution
from memd.ingest.file_signature import FileSignature
from memd.ingest.jsonl import BadRecord, Record
from memd.ingest.session import Session
from memd.ingest.sqlite import Database, open_database
from memd.model.cursor import Cursor
from memd.model.ids import is_uuid, session_id
from memd.runtime.folder_patterns import Patterns
from memd.runtime.logs import log_failure
from memd.system import files
from memd.text.clean import TOOL_CHARS

BATCH_BYTES = 4 * 2**20
"""About how much one pass reads."""
_CONVERTED_BATCH_BYTES = 8 * BATCH_BYTES
"""A file that is compressed or not UTF-8 is converted from its start on each pass, so its passes are longer."""
_SIDE_TEXT_BYTES = 8 * TOOL_CHARS

T = TypeVar("T")


class Transcript:
    """One pass over a file. A long file takes several passes, and a growing file gets a pass for each change."""

    def __init__(
        self,
        path: Path,
        file: io.BufferedReader,
        cursor: Cursor,
        whose: Attribution,
        added: Path | None,
        claims_folder: str = "",
        excluded: Patterns = (),
    ) -> None:
        """Begin a pass from *cursor*, which the pass moves on in place."""
        self.path = path
        self.added_folder = added
        """The folder given to `memd watch`, if the file was found through one."""
        self.state: dict[str, Any] = msgspec.json.decode(cursor.state)
        """Kept, as JSON, for the next pass over the same file. It is not redacted: keep ids here, never text."""
        self.is_elsewhere = False
        """Whether its sessions ran on another machine."""
        self.ends_mid_line = False
        """Whether this pass has met a last line that is only half written."""
        self._record_offset = 0
        self.sessions: dict[tuple[str, str], Session] = {}
        """The sessions of this pass, by native id and scope."""
        self.to_revisit: list[int] = []
        """The ids of the sessions that `revisit` has named."""
        self._file = file
        self._cursor = cursor
        self._whose = whose
        self._claims_folder = claims_folder
        self._excluded = excluded
        self._default_time = cursor.time or os.fstat(file.fileno()).st_mtime_ns // 1000
        self._place = "the file"  # How `skip` names what is being read.
        self._has_logged_failure = False

    @property
    def modified(self) -> int:
        """When the file last changed, in microseconds since the epoch."""
        return FileSignature(*self._cursor.signature).modified_ns // 1000

    def encode_state(self) -> bytes:
        """Return `state` as JSON, for the cursor. A lone surrogate in it is replaced."""
        try:
            return msgspec.json.encode(self.state)
        except UnicodeEncodeError:
            return json.dumps(self.state, ensure_ascii=False, default=msgspec.to_builtins).encode(errors="replace")

    def session(self, native_id: str, scope: str = "", *, actor: str | None = None, assumed: bool = False) -> Session:
        """Return the session with the agent's id *native_id*, and begin it if this pass has not met it yet.

        Args:
            scope: Tells apart ids that are not unique, and must never change.
            actor: The session's actor, if that is known to differ from the actor of its folder.
            assumed: *actor* comes from a place that anyone could have written, so it does not count as confirmed.
        """
        key = (native_id, scope)
        if key not in self.sessions:
            whose = self._whose
            if actor:
                is_named = not assumed or (whose.named and whose.actor == actor)
                whose = Attribution(actor, is_named, id_actor=actor)
            self.sessions[key] = Session(
                agent=self._cursor.agent,
                whose=whose,
                native_id=native_id,
                scope=scope,
                time=self._default_time,
                cursor=self._cursor,
                excluded=self._excluded,
                is_elsewhere=self.is_elsewhere,
            )
        return self.sessions[key]

    def revisit(self, native_id: str, scope: str = "") -> None:
        """Ask for a pass over the file of one of the agent's stored sessions, of which this file says something new."""
        self.to_revisit.append(session_id(self._cursor.agent, self._whose.id_actor, native_id, scope))

    def claimant(self, native_id: str) -> str | None:
        """Return the actor for whom a hook or an adapter has claimed a session of this agent."""
        if not self._claims_folder:
            return None
        return claims.claimant(self._claims_folder, self._cursor.agent, native_id)

    def inherit_claim(self, native_id: str, origins: Callable[[Iterator[Record]], Iterable[object]]) -> str | None:
        """Claim a fork for the actor of the session that it was copied from, and return that actor if there is one.

        Args:
            origins: Is given the file's first records, and yields the ids of the sessions that they came from.
        """
        if not os.path.isdir(self._claims_folder) or not byte_streams.is_plain(self._file):
            return None
        self._file.seek(0)
        originals = [original for original in origins(self._first_records()) if isinstance(original, str)]
        self._file.seek(0)
        for original in dict.fromkeys(originals):
            if actor := self.claimant(original):
                if is_uuid(native_id):
                    claims.claim(self._claims_folder, self._cursor.agent, native_id, actor)
                return actor
        return None

    def lines(self) -> Iterator[Record]:
        """Yield the JSON Lines records that no pass has seen yet, up to a few megabytes of them."""
        cursor = self._cursor
        stream = byte_streams.as_utf8(self._file)
        end_of_pass = cursor.offset + (BATCH_BYTES if stream is self._file else _CONVERTED_BATCH_BYTES)
        try:
            self._go_to_offset(stream, cursor.offset)
            for line in jsonl.lines(stream):
                self._place = f"line {cursor.lines + 1}"
                self._record_offset = cursor.offset
                cursor.offset += line.size
                if line.has_newline:
                    cursor.lines += 1
                if line.fault:
                    self.skip(line.fault)
                if line.record is not None:
                    yield line.record
                if cursor.offset >= end_of_pass:
                    cursor.more = True
                    return
        except zstandard.ZstdError:
            self.skip("damaged compression")
        self.ends_mid_line = stream is self._file and stream.tell() > cursor.offset

    def all_lines(self) -> Iterator[Record]:
        """Yield every JSON Lines record, for a log whose lines change earlier ones. Every pass gets all of them."""
        stream = byte_streams.as_utf8(self._file)
        size = 0
        for number, line in enumerate(jsonl.lines(stream), 1):
            self._place = f"line {number}"
            size += line.size
            if size > jsonl.MAX_DOCUMENT_BYTES:
                self.skip(f"past the first {jsonl.MAX_DOCUMENT_BYTES >> 20} MiB")
                break
            if line.fault:
                self.skip(line.fault)
            if line.record is not None:
                yield line.record
        self.ends_mid_line = stream is self._file and stream.tell() > size
        self._place = "a record"

    def bookmark(self) -> None:
        """Mark the record that `lines` has just yielded, for one whose text later passes need: `state` keeps none."""
        self.state["bookmark"] = self._record_offset

    def bookmarked(self) -> Record:
        """Read the record again that was marked last. It is empty if there is none. Call this before `lines`."""
        if "bookmark" not in self.state:
            return {}
        self._file.seek(0)
        stream = byte_streams.as_utf8(self._file)
        try:
            self._go_to_offset(stream, self.state["bookmark"])
            return next((line.record or {} for line in jsonl.lines(stream)), {})
        except zstandard.ZstdError:
            return {}  # `lines` reports it.
        finally:
            self._file.seek(0)

    def sections(self, begins: Callable[[str, list[str]], bool]) -> Iterator[list[str]]:
        """Yield the new sections of a growing text file, each as its lines. The last comes again when it has grown.

        Args:
            begins: Is given a line and the section so far, and says whether the line begins another section.
        """
        cursor = self._cursor
        stream = byte_streams.as_utf8(self._file)
        self._go_to_offset(stream, cursor.offset)
        self._place = "a section"
        section: list[str] = []
        position = cursor.offset
        end_of_pass = cursor.offset + BATCH_BYTES
        for lines, size in byte_streams.text_lines(stream):
            for number, line in enumerate(lines):
                if section and (begins(line, section) or position - cursor.offset > jsonl.MAX_DOCUMENT_BYTES):
                    yield section
                    section = []
                    if number == 0:  # The offset of a line that follows a lone carriage return is not known.
                        cursor.offset = position
                    if cursor.offset >= end_of_pass:
                        cursor.more = True
                        return
                section.append(line)
            position += size
        if section:
            yield section

    @contextmanager
    def database(self, *tables: str) -> Iterator[Database]:
        """Open a file that is a SQLite database, to read the named tables and no others."""
        self._cursor.database = True
        self._place = "a row"
        with open_database(self.path, tables, self.state.setdefault("database", {})) as database:
            yield database
            self._cursor.more = database.more

    def document(self) -> Record | None:
        """Return a file that is one JSON object, or None if it is blank or broken. Every pass gets all of it."""
        try:
            return jsonl.document(byte_streams.as_utf8(self._file))
        except BadRecord as error:
            self.skip(str(error))
            return None

    def document_list(self) -> list[Any]:
        """Return a file that is one JSON list, or an empty list if it is blank or broken. Every pass gets it all."""
        try:
            return jsonl.document_list(byte_streams.as_utf8(self._file))
        except BadRecord as error:
            self.skip(str(error))
            return []

    def each(self, items: Iterable[T], read: Callable[[T], object]) -> None:
        """Call *read* on each item. An item that makes it raise is skipped and reported, and the rest are read."""
        for item in items:
            self._cursor.records += 1
            try:
                read(item)
            except sqlite3.Error:  # The fault is the file's, and the item must come again.
                raise
            except BadRecord as error:
                self.skip(str(error))
            except Exception as error:
                self.skip(f"not of the expected shape ({type(error).__name__})")
                if not self._has_logged_failure:  # Once a pass, since the same bug can fail on every record.
                    self._has_logged_failure = True
                    log_failure(f"Reading {self._place} of {self.path}", error)

    def unknown(self) -> None:
        """Note a record of an unknown kind. A file of these that yields no message is reported."""
        self._cursor.unknown += 1

    def expect_nothing(self) -> None:
        """Note that it is no fault if the file yields no message, whatever its size."""
        self._cursor.may_be_empty = True

    def skip(self, reason: str) -> None:
        """Report a record that cannot be read. The reason is shown in `status`, and must not quote the record."""
        self._cursor.skipped += 1
        self._cursor.reason = self._cursor.reason or f"{self._place} is {reason}"

    @staticmethod
    def side_text(path: Path) -> str | None:
        """Return the text of another file, such as a tool's output, or None if it cannot be read.

        Of a long file, only as much of both ends is returned as can be stored.
        """
        try:
            return byte_streams.read_both_ends(path, _SIDE_TEXT_BYTES)
        except (OSError, ValueError):
            return None

    @staticmethod
    def side_document(path: Path) -> Record:
        """Return the JSON object in another file, or an empty object if it cannot be read."""
        try:
            with files.open_regular(path) as file:
                return jsonl.document(byte_streams.as_utf8(file)) or {}
        except (OSError, BadRecord):
            return {}

    @staticmethod
    def side_lines(path: Path) -> Iterator[Record]:
        """Yield the records of another JSON Lines file, as far as they can be read."""
        with suppress(OSError), files.open_regular(path) as file:
            yield from (line.record for line in jsonl.lines(byte_streams.as_utf8(file)) if line.record)

    @staticmethod
    def side_database(path: Path, *tables: str) -> AbstractContextManager[Database]:
        """Open another database, to read the named tables. This raises `Unreadable` or `OSError`."""
        return open_database(path, tables, {})

    def _first_records(self) -> Iterator[Record]:
        for line in jsonl.lines(self._file):
            if self._file.tell() > BATCH_BYTES:
                return
            if line.record is not None:
                yield line.record

    def _go_to_offset(self, stream: IO[bytes], offset: int) -> None:
        if stream is self._file:
            stream.seek(offset)
        else:
            for done in range(0, offset, BATCH_BYTES):
                stream.read(min(BATCH_BYTES, offset - done))
