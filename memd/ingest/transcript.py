"""A file as a source plugin sees it: the records that are new, and a place to put what they say."""

import io
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec
import zstandard

from memd import claims
from memd.ingest import byte_streams, jsonl, sqlite
from memd.ingest.attribution import Attribution
from memd.ingest.jsonl import BadRecord, Record
from memd.ingest.session import Session
from memd.ingest.sqlite import Database
from memd.model.cursor import Cursor
from memd.model.ids import is_uuid
from memd.runtime.folder_patterns import Patterns
from memd.system import files
from memd.text.clean import TOOL_CHARS

BATCH_BYTES = 4 * 2**20
T = TypeVar("T")


class Transcript:
    """One pass over a file. A long file takes several passes, and a growing one gets a pass for each change."""

    def __init__(
        self,
        path: Path,
        file: io.BufferedReader,
        cursor: Cursor,
        whose: Attribution,
        added: Path | None,
        claims: str = "",
        excluded: Patterns = (),
    ) -> None:
        self.path = path
        self.added_folder = added
        """The folder given to `memd watch`, if the file was found through one."""
        self.state: dict[str, Any] = msgspec.json.decode(cursor.state)
        """Kept, as JSON, for the next pass over the same file. It is not redacted: keep ids here, never text."""
        self.sessions: dict[tuple[str, str], Session] = {}
        self._file, self._cursor, self._whose, self._claims = file, cursor, whose, claims
        self._time = cursor.time or os.fstat(file.fileno()).st_mtime_ns // 1000
        self._excluded = excluded
        self._place = "the file"

    @property
    def modified(self) -> int:
        """When the file last changed, in microseconds."""
        return self._cursor.signature[2] // 1000

    def packed_state(self) -> bytes:
        """Return `state` for the cursor. A lone surrogate in it is replaced."""
        try:
            return msgspec.json.encode(self.state)
        except UnicodeEncodeError:
            return json.dumps(self.state, ensure_ascii=False, default=msgspec.to_builtins).encode(errors="replace")

    def session(self, native_id: str, scope: str = "", *, actor: str | None = None, assumed: bool = False) -> Session:
        """Return the session with this id. *scope* tells apart ids that are not unique, and must never change.

        *actor* is for a session that is known to be someone else's than its folder's. It is *assumed* if anyone could
        have put that name there.
        """
        if (native_id, scope) not in self.sessions:
            whose = self._whose
            if actor:
                whose = Attribution(actor, not assumed or (whose.named and whose.actor == actor), id_actor=actor)
            session = Session(
                self._cursor.agent,
                whose,
                native_id,
                scope,
                time=self._time,
                cursor=self._cursor,
                excluded=self._excluded,
            )
            self.sessions[native_id, scope] = session
        return self.sessions[native_id, scope]

    def claimant(self, native_id: str) -> str | None:
        """Return the actor for whom a hook or an adapter has claimed a session of this agent."""
        return claims.claimant(self._claims, self._cursor.agent, native_id) if self._claims else None

    def inherit_claim(self, native_id: str, origins: Callable[[Iterator[Record]], Iterable[object]]) -> str | None:
        """Claim a fork for the actor of its original. *origins* finds that one's id in the file's first records."""
        if not self._claims or not os.path.isdir(self._claims) or byte_streams.as_utf8(self._file) is not self._file:
            return None
        self._file.seek(0)
        head = takewhile(lambda _: self._file.tell() <= BATCH_BYTES, jsonl.lines(self._file))
        names = [
            name for name in origins(line.record for line in head if line.record is not None) if isinstance(name, str)
        ]
        self._file.seek(0)
        actor = next(filter(None, map(self.claimant, dict.fromkeys(names))), None)
        if actor and is_uuid(native_id):
            claims.claim(self._claims, self._cursor.agent, native_id, actor)
        return actor

    def lines(self) -> Iterator[Record]:
        """Yield the JSON Lines records that no pass has seen yet."""
        cursor, stream = self._cursor, byte_streams.as_utf8(self._file)
        # A packed file is unpacked from its start on each pass, so its passes are longer.
        budget = cursor.offset + (BATCH_BYTES if stream is self._file else 8 * BATCH_BYTES)
        try:
            self._go_to_offset(stream)
            for line in jsonl.lines(stream):
                self._place = f"line {cursor.lines + 1}"
                cursor.offset += line.size
                cursor.lines += line.has_newline
                if line.fault:
                    self.skip(line.fault)
                if line.record is not None:
                    yield line.record
                if cursor.offset >= budget:
                    cursor.more = True
                    return
        except zstandard.ZstdError:
            self.skip("damaged compression")

    def sections(self, begins: Callable[[str, list[str]], bool]) -> Iterator[list[str]]:
        """Yield the sections of a growing text file that are new, as lines. The last comes again when it has grown.

        *begins* is given a line and the section so far, and says whether the line begins another.
        """
        cursor, stream = self._cursor, byte_streams.as_utf8(self._file)
        self._go_to_offset(stream)
        section, position, budget = list[str](), cursor.offset, cursor.offset + BATCH_BYTES
        self._place = "a section"
        for lines, size in byte_streams.text_lines(stream):
            for number, line in enumerate(lines):
                if section and (begins(line, section) or position - cursor.offset > jsonl.MAX_DOCUMENT_BYTES):
                    yield section
                    section, cursor.offset = [], cursor.offset if number else position
                    if cursor.offset >= budget:
                        cursor.more = True
                        return
                section.append(line)
            position += size
        if section:
            yield section

    @contextmanager
    def database(self, *tables: str) -> Iterator[Database]:
        """Open a file that is a SQLite database, to read the named tables and no others."""
        self._cursor.database, self._place = True, "a row"
        with sqlite.opened(self.path, tables, self.state.setdefault("database", {})) as opened:
            yield opened
            self._cursor.more = opened.more

    def document(self) -> Record | None:
        """Return a file that is one JSON object, or None if it is blank or broken. Every pass gets all of it."""
        try:
            return jsonl.document(byte_streams.as_utf8(self._file))
        except BadRecord as error:
            self.skip(str(error))
            return None

    def each(self, items: Iterable[T], read: Callable[[T], object]) -> None:
        """Call *read* on each item. One that makes it raise is skipped and reported, and the rest are still read."""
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

    def unknown(self) -> None:
        """Note a record of an unknown kind. A file of these that yields no message is reported."""
        self._cursor.unknown += 1

    def expect_nothing(self) -> None:
        """Note that it is no fault if the file yields no message, whatever its size."""
        self._cursor.may_be_empty = True

    def skip(self, reason: str) -> None:
        """Report a record that cannot be read. The reason is shown in `status`, and must not quote it."""
        self._cursor.skipped += 1
        self._cursor.reason = self._cursor.reason or f"{self._place} is {reason}"

    @staticmethod
    def side_text(path: Path) -> str | None:
        """Return as much of a tool's output file as is stored, or None if it cannot be read."""
        try:
            return byte_streams.read_both_ends(path, 8 * TOOL_CHARS)
        except (OSError, ValueError):
            return None

    @staticmethod
    def side_document(path: Path) -> Record:
        """Return the JSON object in another file, or an empty one if it cannot be read."""
        try:
            with files.open_regular(path) as file:
                return jsonl.document(byte_streams.as_utf8(file)) or {}
        except (OSError, BadRecord):
            return {}

    @staticmethod
    def side_database(path: Path, *tables: str) -> AbstractContextManager[Database]:
        """Open another database. This raises `Unreadable` or `OSError`."""
        return sqlite.opened(path, tables, {})

    def _go_to_offset(self, stream: IO[bytes]) -> None:
        if stream is self._file:
            stream.seek(self._cursor.offset)
        else:
            for done in range(0, self._cursor.offset, BATCH_BYTES):
                stream.read(min(BATCH_BYTES, self._cursor.offset - done))
