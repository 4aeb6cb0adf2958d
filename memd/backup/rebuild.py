"""Put a store together from what can be read of its file, its log and a copy. Rows keep their keys and seqs."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path

import duckdb

from memd.backup.parts import FilePart, FramePart, Part, format_of_log, logged_rows
from memd.errors import Unavailable
from memd.forget.forgetter import Forgetter
from memd.memories.repository import MemoryRepository
from memd.store import feed, repair, tables, wal
from memd.store.database import Counters, Database, NewerFormat, Sql, log_of, summary
from memd.store.migrations import MIGRATIONS
from memd.store.tables import Batch

SCRATCH = "restoring"
_KEYS = {**tables.STAMPED, "holdings": ("id",)}
"""The tables whose rows can be gathered from several parts. Any other comes from one."""


@dataclass
class Rebuilt:
    path: Path
    """The new store, in the scratch folder."""
    found_any: bool = False
    """Whether any part could be read at all."""
    has_last_write: bool = False
    """Whether a part is known to reach the store's last write."""
    lost_rows: int = 0
    bad_log_records: int = 0
    copy_time: int | None = None
    """When the copy was made, if it was needed."""
    seqs: list[int] = field(default_factory=list)
    """How far each part had got that gave rows."""

    @property
    def whole(self) -> bool:
        return self.has_last_write and not self.lost_rows and not self.bad_log_records


@contextmanager
def scratch_folder(data: Path) -> Iterator[Path]:
    """Yield an empty folder on the store's disk."""
    try:
        (data / SCRATCH).mkdir(exist_ok=True)
        folder = tempfile.TemporaryDirectory(dir=data / SCRATCH)
    except OSError as error:
        raise Unavailable(f"Could not make a folder in {data}: {error.strerror}.") from None
    with folder as name:
        yield Path(name)


def rebuild(
    scratch: Path, file: Path | None, log: bytes, copies: Sequence[FramePart], least: Counters | None = None
) -> Rebuilt:
    """Make a new store of today's format. *file* must lie in *scratch*, without its log.

    The first of *copies* that is of the same store is used. The new counters are at *least* these, so that running
    indexes see no number twice.
    """
    result = Rebuilt(scratch / "rebuilt.duckdb")
    records = wal.read(log)
    result.bad_log_records = records.bad_places
    try:
        with ExitStack() as stack:
            stored = _open_file(file, records, result) if file else None
            if stored:
                stack.callback(stored.close)
            copy = next((each for each in copies if not stored or _is_copy_of(each, stored)), None)
            parts = _newest_first(stored, copy)
            result.found_any = bool(parts)
            result.has_last_write = bool(stored and parts[0] is stored) or bool(copy and copy.final)
            if least and parts and parts[0].seq < least.seq:
                result.has_last_write = False
            # Beside a store that has none of the copies, a log that it refuses is that of the store which it replaced.
            is_foreign = stored and copies and not copy and result.bad_log_records > records.bad_places
            log_format = format_of_log(records.widths) if records.widths and not is_foreign else None
            result.found_any |= bool(log_format)
            format = max((part.format for part in parts), default=log_format or len(MIGRATIONS))
            if format > len(MIGRATIONS):
                raise NewerFormat(file or scratch, format)
            # Where a block is lost, its rows may also be in the log.
            after = min((part.seq for part in parts), default=0)
            logged = logged_rows(records.inserts, min(log_format, format), after, scratch) if log_format else {}
            with closing(Database(result.path, MIGRATIONS[:format])) as db, db.read() as sql:
                _fill(sql, parts, logged, result)
                sql.execute(f"UPDATE counters SET format = {format:d}")
        with closing(Database(result.path)) as db:
            _mend(db, result, least)
    except duckdb.Error as error:
        raise Unavailable(f"Could not put the store together again: {summary(error)}") from error
    return result


def _open_file(file: Path, records: wal.Log, result: Rebuilt) -> FilePart | None:
    """Open the file with the intact start of its log, or failing that without."""
    if records.intact_start:
        log_of(file).write_bytes(records.intact_start)
        if part := FilePart.open(file):
            return part
        log_of(file).unlink()
    part = FilePart.open(file)
    if part and records.intact_start:  # Only the log's inserts can be had.
        result.bad_log_records += 1
    return part


def _is_copy_of(copy: FramePart, stored: FilePart) -> bool:
    """A store of an older format than its copy was put back for an older release, and has gone its own way since."""
    return stored.identity in (None, copy.identity) and copy.format <= stored.format


def _newest_first(stored: FilePart | None, copy: FramePart | None) -> list[Part]:
    parts: list[Part] = [part for part in (stored, copy) if part]
    return sorted(parts, key=lambda part: -part.seq)


def _fill(sql: Sql, parts: Sequence[Part], logged: dict[str, Batch], result: Rebuilt) -> None:
    for table in _KEYS:
        _gather(sql, table, parts, logged.get(table), result)
    for table in set(tables.unstamped(sql)) - _KEYS.keys():
        if not any(_take_whole(sql, table, part) for part in parts):
            result.lost_rows += max((part.count(table) or 0 for part in parts), default=0)
    if result.whole:  # Otherwise the transcripts are read again, and the peers start over.
        for table in tables.REBUILDABLE:
            _take_whole(sql, table, parts[0])


def _gather(sql: Sql, table: str, parts: Sequence[Part], logged: Batch | None, result: Rebuilt) -> None:
    """Take each row from the latest place that has it, and go no further back than a part that has the whole table."""
    taken: set[object] = set()
    if logged and not parts:
        _add(sql, [logged], taken)
    elif logged and table in tables.STAMPED:
        seq = logged.columns.index("seq")
        later = [each for each in logged.rows if each[seq] > parts[0].seq]
        _add(sql, [logged._replace(rows=later)], taken)
    for number, part in enumerate(parts):
        read = _add(sql, part.batches(table), taken)
        result.seqs.append(part.seq)
        if isinstance(part, FramePart):
            result.copy_time = part.time
        is_whole = read == part.count(table)
        if logged and number == 0 and (not is_whole or (table == "holdings" and not result.whole)):
            _add(sql, [logged], taken)
        if is_whole:
            break
    expected = next((count for part in parts if (count := part.count(table)) is not None), None)
    if expected is None:
        result.has_last_write = False
    else:
        result.lost_rows += max(0, expected - len(taken))


def _add(sql: Sql, batches: Iterable[Batch], taken: set[object]) -> int:
    """Insert the rows that have not been *taken* yet, and return how many there were in all."""
    read = 0
    for batch in batches:
        key_of = itemgetter(*map(batch.columns.index, _KEYS[batch.table]))
        new = []
        for each in batch.rows:
            if (key := key_of(each)) not in taken:
                taken.add(key)
                new.append(each)
        if new:
            tables.insert_batch(sql, batch._replace(rows=new))
        read += len(batch.rows)
    return read


def _take_whole(sql: Sql, table: str, part: Part) -> bool:
    """Replace a table's rows with a part's, if all of those can be read."""
    batches = list(part.batches(table))
    if sum(len(batch.rows) for batch in batches) != part.count(table):
        return False
    sql.execute(f"DELETE FROM {table}")
    for batch in batches:
        tables.insert_batch(sql, batch)
    return True


def _mend(db: Database, result: Rebuilt, least: Counters | None) -> None:
    """Make rows of different moments agree. An older part may have brought back something that was forgotten since."""
    repair.raise_counters(db, least)
    repair.drop_forgotten_strays(db)
    if not result.whole:
        repair.tie_loose_ends(db)
    later = [stone for _, stone in feed.stones(db, min(result.seqs, default=0), limit=2**62)]
    repository = MemoryRepository(db)
    if later:
        forgetter = Forgetter(db, repository)
        forgetter.retract_citations(later)
        forgetter.erase(later, from_other_store=True)
    repair.drop_deleted_entries(db, after=min(result.seqs, default=0))
