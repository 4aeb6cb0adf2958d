"""Get rows back from a store's write-ahead log, by replaying the log's inserts on an empty store."""

from contextlib import closing
from pathlib import Path

import duckdb

from memd.runtime.logs import log_failure
from memd.store import tables
from memd.store.connection import connect
from memd.store.database_files import log_path
from memd.store.migrations import MIGRATIONS
from memd.store.schema import STAMPED
from memd.store.tables import Batch


def read_logged_rows(inserts: bytes, *, format: int, after: int, scratch: Path) -> dict[str, Batch]:
    """Return the rows that a log inserts, by table and latest first. If the replay fails, that is only logged.

    Args:
        inserts: A log that holds nothing but inserts, from `memd.store.wal`.
        format: The number of migrations that the log's store had.
        after: Only rows with a higher seq (the number of a change) are wanted. The rows of `holdings` (the keys
            under which frameworks keep data) have no seq, and are all returned. Other tables without seqs are left out.
        scratch: A folder for the empty store.
    """
    path = scratch / "logged.duckdb"
    _create_empty_store(path, format)
    log_path(path).write_bytes(inserts)
    conditions = dict.fromkeys(STAMPED, f"seq > {after:d} ORDER BY seq DESC")
    conditions["holdings"] = "true ORDER BY rowid DESC"
    by_table = {}
    try:
        with closing(connect(path, read_only=True)) as sql:
            for table, condition in conditions.items():
                if batches := list(tables.select_batches(sql, table, condition)):
                    rows = [row for batch in batches for row in batch.rows]
                    by_table[table] = Batch(table, batches[0].columns, rows)
    except duckdb.Error as error:
        log_failure("Reading the store's log", error)
    return by_table


def _create_empty_store(path: Path, format: int) -> None:
    with closing(connect(path, read_only=False)) as sql:
        for script in MIGRATIONS[:format]:
            sql.execute(script)
        # A changed message is inserted again with the same key, so the table is recreated without its primary key.
        sql.execute("CREATE OR REPLACE TABLE messages AS FROM messages; CHECKPOINT")
