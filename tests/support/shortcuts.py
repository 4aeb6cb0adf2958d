"""What makes the tests several times faster than memd's own ways would let them be.

None of it should change what a test sees. To rule it out, run pytest with `--no-shortcuts`. A daemon in a process of
its own always uses DuckDB as memd sets it up.
"""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from unittest import mock

import duckdb

from memd.runtime import malloc, plugins
from memd.store.database import Database
from tests.support import fork_server, plugin_cache, quick_duckdb

_open_database = Database.__init__
_templates = tempfile.TemporaryDirectory(prefix="memd-stores-", dir="/tmp")


@contextmanager
def shortcuts():
    """Take the shortcuts for the length of one test."""
    numbers = count()

    def open_database(self, path, *arguments, **options):
        """A new store is a copy of an empty one, since the migrations take 45 ms."""
        if arguments or options or path.exists() or not path.parent.is_dir():
            _open_database(self, path, *arguments, **options)
            return
        shutil.copyfile(_empty_store(next(numbers)), path)
        _open_database(self, path)
        self.found_format = 0  # As in any store that has just been created.

    with (
        mock.patch.object(subprocess, "Popen", fork_server.ForkingPopen),
        mock.patch.object(plugins, "entry_points", plugin_cache.entry_points),
        mock.patch.object(duckdb, "connect", quick_duckdb.connect),
        mock.patch.object(Database, "__init__", open_database),
        mock.patch.object(malloc, "trim", lambda: None),  # The next test would ask for the memory again.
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
