"""What makes memd's parts cheap to start and to call on the tiny stores of tests.

These apply in the tests' own process and in forked daemons. None should change what a test sees. To rule them out, and
the fork server too, run pytest with `--no-shortcuts`.
"""

import hashlib
import inspect
import tempfile
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

from memd.api import registry
from memd.runtime import malloc, plugins
from memd.store import fingerprint
from memd.store.database import Database
from tests.support import plugin_cache

_open_database = Database.__init__
_cached_scrypt = cache(hashlib.scrypt)  # A forget checks one text against one fingerprint in several places.
_cached_signature = cache(inspect.signature)


@contextmanager
def shortcuts():
    """Take the shortcuts for as long as the context lasts."""
    with (
        mock.patch.object(plugins, "entry_points", plugin_cache.entry_points),
        mock.patch.object(fingerprint, "scrypt", _cached_scrypt),
        mock.patch.object(registry, "signature", _cached_signature),
        mock.patch.object(Database, "__init__", _open_or_copy_database),
        mock.patch.object(malloc, "trim", lambda: None),  # The next test would ask for the memory again.
    ):
        yield


def _open_or_copy_database(db, path, *arguments, **options):
    """Stand in for `Database.__init__`. A new store is a copy of an empty one, since the migrations take 45 ms."""
    if arguments or options or path.exists() or not path.parent.is_dir():
        _open_database(db, path, *arguments, **options)
        return
    path.write_bytes(_empty_store())
    _open_database(db, path)
    with db.read() as sql:
        sql.execute(f"UPDATE counters SET store = '{uuid.uuid4()}'; CHECKPOINT")
    db.read_counters()
    db.found_format = 0  # As in any store that has just been created.


@cache
def _empty_store():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "empty.duckdb")
        db = Database.__new__(Database)
        _open_database(db, path)
        db.close()
        return path.read_bytes()
