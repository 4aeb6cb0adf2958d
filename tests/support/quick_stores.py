"""Make the tiny stores of the tests' own process cheaper to create and to query.

On a table of ten rows, DuckDB spends more than half of a statement's millisecond on parsing and optimizing it, and a
test runs hundreds of statements. Neither shortcut here changes a result. A daemon in a process of its own takes none.
"""

import shutil
import tempfile
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from unittest import mock

import duckdb

from memd.store.database import Database

_KEPT_OPTIMIZERS = {
    # These decide which blocks of a file are read, which matters to the tests of damage.
    "filter_pushdown",
    "unused_columns",
    # Without these, joins and long lists are slow in the larger stores.
    "deliminator",
    "in_clause",
}
_connect = duckdb.connect
_execute = duckdb.DuckDBPyConnection.execute
_open_database = Database.__init__
_statements = {}


@contextmanager
def shortcuts():
    """Within this, DuckDB parses each text once and skips most optimizers, and a new store is a copy of an empty one."""
    numbers = count()

    def open_database(self, path, *arguments, **options):
        if arguments or options or path.exists() or not path.parent.is_dir():
            return _open_database(self, path, *arguments, **options)
        shutil.copyfile(_empty_store(next(numbers)), path)
        _open_database(self, path)
        self.found_format = 0  # That is what a store says that it has just created.
        return None

    with (
        mock.patch.object(duckdb, "connect", _connect_with_few_optimizers),
        mock.patch.object(duckdb.DuckDBPyConnection, "execute", _execute_parsed),
        mock.patch.object(Database, "__init__", open_database),
    ):
        yield


@cache
def _empty_store(number):
    """Return the path of an empty store. Each number has a store with an identity of its own."""
    path = Path(_templates.name, f"{number}.duckdb")
    db = Database.__new__(Database)
    _open_database(db, path)
    db.close()
    return path


_templates = tempfile.TemporaryDirectory(prefix="memd-stores-", dir="/tmp")


def _connect_with_few_optimizers(*arguments, config=None, **options):
    if config:  # Only memd's own connections have one.
        config = config | {"disabled_optimizers": _skipped_optimizers(), "async_threads": 0}
    return _connect(*arguments, config=config or {}, **options)


@cache
def _skipped_optimizers():
    with _connect() as sql:
        names = {name for (name,) in _execute(sql, "FROM duckdb_optimizers()").fetchall()}
    return ",".join(names - _KEPT_OPTIMIZERS)


def _execute_parsed(sql, query, *arguments, **options):
    if isinstance(query, str) and ";" not in query and query.lstrip().startswith(("SELECT", "INSERT", "UPDATE")):
        if query not in _statements:
            (_statements[query],) = sql.extract_statements(query)
        query = _statements[query]
    return _execute(sql, query, *arguments, **options)
