"""Build a new store from what can be read of a store's file, its write-ahead log and a second copy.

The file and the copy are states of the store: each shows it at one moment. Rows keep their keys and their seqs, the
rising numbers that tell which of two changes is later. A format is the number of migrations that a store has had.
The second copy is the one that memd keeps by itself: see `mirror`. A tombstone is the record of something forgotten.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path

import duckdb

from memd.backup.formats import format_of_log
from memd.backup.logged_rows import read_logged_rows
from memd.backup.store_states import FileState, FrameState, StoreState
from memd.errors import Unavailable
from memd.forget.forgetter import Forgetter
from memd.memories.repository import MemoryRepository
from memd.store import feed, repair, tables, wal
from memd.store.connection import error_summary
from memd.store.counters import Counters
from memd.store.database import Database
from memd.store.database_files import log_path
from memd.store.migrations import MIGRATIONS
from memd.store.schema import REBUILDABLE, STAMPED, TABLES
from memd.store.sql import Sql
from memd.store.tables import Batch
from memd.store.upgrade import NewerFormat

SCRATCH_FOLDER = "restoring"
"""The folder, beside the store's file, in which new stores are built."""
_GATHERED_TABLES = [name for name, table in TABLES.items() if table.row_key]
"""The tables whose rows can be gathered from several states. Any other table comes whole from one state."""
_NO_LIMIT = 2**62


@dataclass
class Rebuilt:
    """A new store, and how much of the old one it lacks."""

    path: Path
    """The new store's file, in the scratch folder."""
    found_any: bool = False
    """Whether anything could be read at all."""
    has_last_write: bool = False
    """Whether the file or the copy is known to include the store's last write."""
    lost_rows: int = 0
    bad_log_records: int = 0
    copy_time: int | None = None
    """When the second copy was made, in microseconds since the epoch, if it was needed."""
    source_seqs: list[int] = field(default_factory=list)
    """The seq of each state that was read."""

    @property
    def is_whole(self) -> bool:
        """Whether it is certain that nothing was lost."""
        return self.has_last_write and not self.lost_rows and not self.bad_log_records


@contextmanager
def scratch_folder(data_folder: Path) -> Iterator[Path]:
    """Yield an empty folder on the store's disk, and delete it afterwards. Raise Unavailable if none can be made."""
    parent = data_folder / SCRATCH_FOLDER
    try:
        parent.mkdir(exist_ok=True)
        folder = tempfile.TemporaryDirectory(dir=parent)
    except OSError as error:
        raise Unavailable(f"Could not make a folder in {data_folder}: {error.strerror}.") from None
    with folder as name:
        yield Path(name)


def rebuild(
    scratch: Path,
    *,
    file: Path | None = None,
    log: bytes = b"",
    copies: Sequence[FrameState] = (),
    min_counters: Counters | None = None,
) -> Rebuilt:
    """Make a new store of the current format in *scratch*. Raise NewerFormat, or Unavailable for other failures.

    Args:
        file: The store's file. It must lie in *scratch*, without its log.
        log: The bytes of that file's write-ahead log.
        copies: Second copies, of which the first that is of the same store is used.
        min_counters: The counters of a store that is in use. The new store's are no lower, so that running indexes
            never see a seq or key reused.
    """
    result = Rebuilt(scratch / "rebuilt.duckdb")
    parsed_log = wal.read(log)
    try:
        with ExitStack() as stack:
            stored, refuses_log = _open_file(file, parsed_log) if file else (None, False)
            if stored:
                stack.callback(stored.close)
            result.bad_log_records = parsed_log.damaged_stretches
            if refuses_log:  # Only the log's inserts can be recovered.
                result.bad_log_records += 1
            copy = _matching_copy(copies, stored)
            states = _newest_first(stored, copy)
            result.has_last_write = _has_last_write(states, copy, min_counters)

            # If the file refuses the log and matches none of the copies, the log is that of a store that it replaced.
            is_foreign_log = refuses_log and bool(copies) and not copy
            log_format = None
            if parsed_log.column_counts and not is_foreign_log:
                log_format = format_of_log(parsed_log.column_counts)
            result.found_any = bool(states or log_format)
            format = max((state.format for state in states), default=log_format or len(MIGRATIONS))
            if format > len(MIGRATIONS):
                raise NewerFormat(file or scratch, format)
            logged = {}
            if log_format:
                # Where a block is lost, its rows may also be in the log. So the log is read from the oldest state on.
                after = min((state.seq for state in states), default=0)
                logged = read_logged_rows(
                    parsed_log.inserts, format=min(log_format, format), after=after, scratch=scratch
                )
            with closing(Database(result.path, MIGRATIONS[:format])) as db, db.read() as sql:
                _Filler(sql, states, result).fill(logged)
                sql.execute(f"UPDATE counters SET format = {format:d}")
        with closing(Database(result.path)) as db:  # Opening it runs the remaining migrations.
            _make_consistent(db, result, min_counters)
    except duckdb.Error as error:
        raise Unavailable(f"Could not put the store together again: {error_summary(error)}") from error
    return result


def _open_file(file: Path, log: wal.Log) -> tuple[FileState | None, bool]:
    """Open the file with the intact start of its log, or else without. Also return whether it refused the log."""
    if not log.intact_start:
        return FileState.open(file), False
    log_path(file).write_bytes(log.intact_start)
    if stored := FileState.open(file):
        return stored, False
    log_path(file).unlink()
    stored = FileState.open(file)
    return stored, stored is not None


def _matching_copy(copies: Sequence[FrameState], stored: FileState | None) -> FrameState | None:
    """Return the first copy that is of the same store as the file. Without a file, any copy is."""
    for copy in copies:
        # A store of an older format than its copy was put back for an older release, and has diverged since.
        if not stored or (stored.identity in (None, copy.identity) and copy.format <= stored.format):
            return copy
    return None


def _newest_first(stored: FileState | None, copy: FrameState | None) -> list[StoreState]:
    states: list[StoreState] = [state for state in (stored, copy) if state]
    return sorted(states, key=lambda state: -state.seq)


def _has_last_write(states: Sequence[StoreState], copy: FrameState | None, min_counters: Counters | None) -> bool:
    if not states or (min_counters and states[0].seq < min_counters.seq):
        return False
    return isinstance(states[0], FileState) or bool(copy and copy.is_final)


class _Filler:
    """Fills an empty store from *states*, the newest first, and records in *result* what is missing."""

    def __init__(self, sql: Sql, states: Sequence[StoreState], result: Rebuilt) -> None:
        self._sql = sql
        self._states = states
        self._result = result

    def fill(self, logged: dict[str, Batch]) -> None:
        """Fill every table. *logged* has the rows of the write-ahead log, by table."""
        for table in _GATHERED_TABLES:
            self._gather(table, logged.get(table))
        for table in set(tables.small_tables(self._sql)).difference(_GATHERED_TABLES):
            if not any(self._take_whole_table(table, state) for state in self._states):
                self._result.lost_rows += max((state.count(table) or 0 for state in self._states), default=0)
        if self._result.is_whole:  # Otherwise these stay empty, so transcripts are read again and sync starts over.
            for table in REBUILDABLE:
                self._take_whole_table(table, self._states[0])

    def _gather(self, table: str, logged: Batch | None) -> None:
        """Take each row from the newest of the log and the states that has it. Stop at a state with the whole table."""
        taken: set[object] = set()
        if logged:
            self._add_new_rows(self._newer_than_states(logged), taken)
        for state in self._states:
            rows_read = self._add_new_rows(state.batches(table), taken)
            self._result.source_seqs.append(state.seq)
            if isinstance(state, FrameState):
                self._result.copy_time = state.time
            has_whole_table = rows_read == state.count(table)
            # Logged rows without a seq may or may not be newer than the state, so they are added only after a loss.
            may_lack_logged = table not in STAMPED and not self._result.is_whole
            if logged and state is self._states[0] and (not has_whole_table or may_lack_logged):
                self._add_new_rows([logged], taken)
            if has_whole_table:
                break
        self._count_losses(table, rows_taken=len(taken))

    def _newer_than_states(self, logged: Batch) -> list[Batch]:
        """Return those of the logged rows that are known to be newer than every state."""
        if not self._states:
            return [logged]
        if logged.table not in STAMPED:
            return []
        seq_column = logged.columns.index("seq")
        return [logged._replace(rows=[row for row in logged.rows if row[seq_column] > self._states[0].seq])]

    def _add_new_rows(self, batches: Iterable[Batch], taken: set[object]) -> int:
        """Insert the rows whose `row_key` is not in *taken*, and add it there. Return how many rows were read."""
        rows_read = 0
        for batch in batches:
            key_of = itemgetter(*(batch.columns.index(column) for column in TABLES[batch.table].row_key))
            new_rows = []
            for row in batch.rows:
                key = key_of(row)
                if key not in taken:
                    taken.add(key)
                    new_rows.append(row)
            if new_rows:
                tables.insert_batch(self._sql, batch._replace(rows=new_rows))
            rows_read += len(batch.rows)
        return rows_read

    def _count_losses(self, table: str, rows_taken: int) -> None:
        for state in self._states:
            expected = state.count(table)
            if expected is not None:
                self._result.lost_rows += max(0, expected - rows_taken)
                return
        self._result.has_last_write = False  # Nothing says how many rows there were.

    def _take_whole_table(self, table: str, state: StoreState) -> bool:
        """Replace a table's rows with those of a state, if all of those can be read. Return whether they could."""
        batches = list(state.batches(table))
        if sum(len(batch.rows) for batch in batches) != state.count(table):
            return False
        self._sql.execute(f"DELETE FROM {table}")
        for batch in batches:
            tables.insert_batch(self._sql, batch)
        return True


def _make_consistent(db: Database, result: Rebuilt, min_counters: Counters | None) -> None:
    """Make rows of different moments agree. An older state may have brought back something that was forgotten since."""
    repair.raise_counters(db, min_counters)
    repair.drop_forgotten_strays(db)
    if not result.is_whole:
        repair.fix_broken_references(db)
    oldest_seq = min(result.source_seqs, default=0)
    later_tombstones = [tombstone for _, tombstone in feed.tombstones_after(db, oldest_seq, limit=_NO_LIMIT)]
    repository = MemoryRepository(db)
    if later_tombstones:
        forgetter = Forgetter(db, repository)
        forgetter.retract_citations(later_tombstones)
        forgetter.erase(later_tombstones, from_other_store=True)
    repair.drop_deleted_entries(db, after=oldest_seq)
