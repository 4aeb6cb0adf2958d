"""Deal with a store that is damaged: set it aside, or copy out what can still be read."""

import os
import shlex
import time
from pathlib import Path

import duckdb

from memd.errors import Unavailable
from memd.logs import log
from memd.store.database import Database, is_damage, quoted, row, tables

_ROWS_AT_ONCE = 2048


def set_aside(path: Path) -> None:
    """It is never deleted, since much of it can often be read."""
    aside = path.with_name(f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
    try:
        if (wal := path.with_name(f"{path.name}.wal")).exists():
            wal.rename(f"{aside}.wal")
        path.rename(aside)
    except OSError as error:
        raise Unavailable(f"{path} is damaged, and could not be set aside: {error.strerror}.") from None
    log.warning("The store is damaged, and was set aside as %s", aside.name)


def set_aside_files(path: Path) -> list[Path]:
    return sorted(each for each in path.parent.glob(f"{path.name}.damaged*") if each.suffix != ".wal")


def advice(aside: Path) -> str:
    return (
        "The store was damaged, and was set aside here. A new one has the last copy of the memories, and the "
        "transcripts that still exist. For the rest, run `memd restore` with this file and with your last backup. "
        f"Then delete it: rm {shlex.quote(str(aside))}*"
    )


def fill(db: Database, source: Path) -> int:
    """Replace a new store's rows with those of *source*, which has its format. Return how many could not be read."""
    lost = 0
    with db.sole_writer(), db.read() as sql:
        sql.execute(f"ATTACH {quoted(str(source))} AS source (TYPE duckdb, READ_ONLY)")
        for table in tables(sql):
            sql.execute(f"DELETE FROM memd.{table}")
            count = row(
                sql,
                "SELECT estimated_size FROM duckdb_tables() WHERE database_name = 'source' AND table_name = ?",
                table,
            )[0]
            for start in range(0, count, _ROWS_AT_ONCE):
                try:
                    some = f"rowid >= {start} AND rowid < {start + _ROWS_AT_ONCE}"
                    sql.execute(f"INSERT INTO memd.{table} FROM source.{table} WHERE {some}")
                except duckdb.Error as error:
                    if not is_damage(error):
                        raise
                    lost += min(_ROWS_AT_ONCE, count - start)
        sql.execute("DETACH source")
    return lost


def read_through(db: Database) -> None:
    """Read every value, which checks each block against its checksum. Raise Damaged."""
    with db.read() as sql:
        for table in tables(sql):
            sql.execute(f"SELECT max(hash(COLUMNS(*))) FROM {table}").fetchall()
