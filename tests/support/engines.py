"""Use DuckDB's engines again, since starting and ending one is a quarter of a short test's time.

A store's file is still attached, checkpointed and detached for real. But an engine that serves many homes is not
confined to a folder, so real daemons and the tests of the store and of its recovery start engines of their own.
"""

from contextlib import contextmanager
from unittest import mock

import duckdb

from memd.store import connection, database
from memd.store.sql import Sql

_idle_engines = []


class _Loan(Sql):
    """A connection to an idle engine or a new one. Closing it detaches the files, and makes the engine idle."""

    checkpoint_on_detach = "DEFAULT"

    def __init__(self, folder):
        settings = connection.engine_settings(folder)
        try:
            self._engine = _idle_engines.pop()
        except IndexError:
            self._engine = duckdb.connect(config=settings)
        self._engine.execute("SET temp_directory = ?", [settings["temp_directory"]])
        super().__init__(self._engine.cursor())

    def close(self):
        super().close()
        engine = self._engine
        if not engine:
            return
        self._engine = None
        try:
            engine.execute(f"SET checkpoint_on_detach = '{self.checkpoint_on_detach}'")
            engine.execute("DETACH DATABASE IF EXISTS memd; DETACH DATABASE IF EXISTS draft")
            engine.execute("RESET checkpoint_on_detach; RESET temp_directory")
        except duckdb.Error:  # It has met a fatal error, or has spilled to a folder that it cannot leave.
            engine.close()
        else:
            _idle_engines.append(engine)


@contextmanager
def reused():
    """Lend engines in place of starting them, for as long as the context lasts."""
    with mock.patch.object(connection, "start_engine", _Loan), mock.patch.object(database, "start_engine", _Loan):
        yield


def without_checkpoints():
    """Return a context in which closing a store leaves its log as it is."""
    return mock.patch.object(_Loan, "checkpoint_on_detach", "DISABLED")
