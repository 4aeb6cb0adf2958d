"""Bring a store's file to the current format, by running the migrations that it has not had.

A file's format is the number of migrations that have run on it. The functions take a DuckDB engine with no file
attached. After a failure a file may still be attached, and the caller closes the engine.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from memd.errors import Unavailable
from memd.runtime.logs import log
from memd.store.connection import attach, error_summary, is_damage
from memd.store.database_files import copy_database, delete_database, draft_path
from memd.store.migrations import MIGRATIONS
from memd.store.queries import one_number, table_names
from memd.store.sql import Sql


class NewerFormat(Unavailable):
    """A later release of memd wrote the store. `found` is its format."""

    def __init__(self, path: Path, found: int) -> None:
        known = f"this memd reads up to {len(MIGRATIONS)}"
        super().__init__(f"{path} has format {found}, and {known}. It was left as it is. Upgrade memd.")
        self.found = found


def read_format(engine: Sql, path: Path) -> int | None:
    """Return a file's format: 0 if there is no file, and None if the file has no tables."""
    if not path.exists():
        return 0
    with _attached(engine, path, read_only=True):
        return one_number(engine, "SELECT format FROM counters") if table_names(engine) else None


def migrate(engine: Sql, path: Path, old_format: int, migrations: Sequence[str]) -> None:
    """Run the migrations after *old_format* on a file. From format 0, create the file.

    The work is done on a copy, so that a failure or a kill at any point leaves the store as it was. The old file is
    kept beside the new one. A failure raises Unavailable, but damage to the file raises DuckDB's own error.
    """
    new_format = len(migrations)
    draft = draft_path(path)
    try:
        delete_database(draft)
        if old_format:
            copy_database(path, draft)
        with _attached(engine, draft):
            for script in migrations[old_format:]:
                engine.execute(script)
            engine.execute(f"UPDATE counters SET format = {new_format}; CHECKPOINT")
        if old_format:
            _keep_old_file(engine, path, old_format)
        os.replace(draft, path)
    except (duckdb.Error, OSError) as error:
        if is_damage(error):
            raise
        raise Unavailable(
            f"Could not bring {path} from format {old_format} to {new_format}, "
            f"and it was left as it is: {error_summary(error)}"
        ) from error
    finally:
        delete_database(draft)
    log.info("Brought the store from format %d to %d", old_format, new_format)


def delete_old_files(path: Path) -> None:
    """Delete the files that `migrate` has kept of a store's earlier formats."""
    for old_file in path.parent.glob(f"{path.name}.format*.bak"):
        old_file.unlink()


def _keep_old_file(engine: Sql, path: Path, old_format: int) -> None:
    with _attached(engine, path):
        engine.execute("CHECKPOINT")  # This moves the log into the file, so that the file alone is the whole store.
    shutil.copyfile(path, path.with_name(f"{path.name}.format{old_format}.bak"))


@contextmanager
def _attached(engine: Sql, path: Path, *, read_only: bool = False) -> Iterator[None]:
    attach(engine, path, read_only=read_only)
    yield
    engine.execute("USE memory; DETACH memd")
