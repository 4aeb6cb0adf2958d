"""A stand-in for `duckdb.connect` that makes DuckDB cheap on tiny tables, and gives the same results.

Starting an engine takes 25 ms and a statement on ten rows about 1 ms, while a test runs hundreds of statements, most of
them again and again. So engines are reused, texts are parsed once, most optimizers are skipped, and the rows of a query
are kept until one of its tables is written. A reused engine lacks memd's limit on the folders that it may open.
"""

import re
import threading
from contextlib import contextmanager
from functools import cache

import duckdb

_KEPT_OPTIMIZERS = {
    # These decide which blocks of a file are read, which matters to the tests of damage.
    "filter_pushdown",
    "unused_columns",
    # Without these, joins and long lists are slow in the larger stores.
    "deliminator",
    "in_clause",
}
_QUERY = re.compile(r"\s*(?:SELECT|FROM)\b[^;]*")  # SELECT name FROM marks
_TABLE_WRITE = re.compile(r"\s*(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)\s[^;]*")  # UPDATE marks SET seq = 1
_VOLATILE = ("batch", "duckdb_memory", "pragma_", "uuid(", "random(", "now(")
"""A query with one of these can give other rows though nothing is written. `batch` is memd's view of some arrays."""
_USE_STORE = "USE memd"
_FOLDER_LIMIT = "SET allowed_directories"
_EVERY_TABLE = ""
"""It stands for a table's name after a statement that may have changed anything, since every text holds it."""

_real_connect = duckdb.connect
_idle_engines = []
_statements = {}


def connect(*arguments, config=None, **options):
    """Return a connection. Only memd's own, which are known by their *config*, take the shortcuts."""
    if arguments or options or not config:
        return _real_connect(*arguments, config=config or {}, **options)
    try:
        engine = _idle_engines.pop()
        engine.execute("SET temp_directory = ?", [config["temp_directory"]])
    except (IndexError, duckdb.Error):  # There is none, or it has used its folder and cannot change it.
        engine = _real_connect(config=config | {"disabled_optimizers": _skipped_optimizers(), "async_threads": 0})
    return _Connection(engine.cursor(), _Results(), engine)


@cache
def _skipped_optimizers():
    with _real_connect() as sql:
        names = {name for (name,) in sql.execute("FROM duckdb_optimizers()").fetchall()}
    return ",".join(names - _KEPT_OPTIMIZERS)


class _Results:
    """The rows that queries have given on one engine, by the query's text and parameters."""

    def __init__(self):
        self.rows = {}
        self.writes = 0
        """How many writes have begun."""
        self._unfinished_writes = 0
        self._lock = threading.Lock()

    def is_quiet(self):
        """Whether no write is under way."""
        return not self._unfinished_writes

    def keep(self, key, rows, writes_before):
        """Keep a query's rows, unless a write has begun since the query did."""
        with self._lock:
            if self.writes == writes_before:
                self.rows[key] = rows

    @contextmanager
    def writing(self, tables):
        """Drop the rows of each query that names one of the tables, and keep no others meanwhile."""
        with self._lock:
            self.writes += 1
            self._unfinished_writes += 1
            for table in tables:
                self.rows = {key: rows for key, rows in self.rows.items() if table not in key[0]}
        try:
            yield
        finally:
            with self._lock:
                self._unfinished_writes -= 1


class _Connection:
    """The methods of a DuckDB connection that memd uses. One that has an *engine* gives it back when it is closed."""

    def __init__(self, sql, results, engine=None):
        self._sql = sql
        self._results = results
        self._engine = engine
        self._written = None
        """The tables that the open transaction has written, or None if there is none."""
        self._deferred = None
        """The text and parameters of a query that runs only once its rows are asked for."""

    def execute(self, text, parameters=()):
        self._executed()
        if _QUERY.fullmatch(text):
            self._deferred = (text, tuple(parameters))
        elif text == _USE_STORE:
            self._sql.execute(self._parsed(text))
        elif write := _TABLE_WRITE.fullmatch(text):
            self._write(write[1], self._parsed(text), parameters)
        elif not text.startswith(_FOLDER_LIMIT):
            self._write(_EVERY_TABLE, text, parameters)
        return self

    def fetchall(self):
        if not self._deferred or not self._is_repeatable(self._deferred[0]):
            return self._executed().fetchall()
        key = (self._deferred[0], repr(self._deferred[1]))
        rows = self._results.rows.get(key)
        if rows is None:
            writes_before = self._results.writes
            was_quiet = self._results.is_quiet()
            rows = self._executed().fetchall()
            if was_quiet:
                self._results.keep(key, rows, writes_before)
        self._deferred = None
        return list(rows)

    def begin(self):
        self._sql.begin()
        self._written = set()

    def commit(self):
        written = self._written
        self._written = None
        with self._results.writing(written):
            self._sql.commit()

    def rollback(self):
        self._written = None
        self._sql.rollback()

    def cursor(self):
        return _Connection(self._sql.cursor(), self._results)

    def close(self):
        self._sql.close()
        if self._engine:
            _give_back(self._engine)
            self._engine = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def __getattr__(self, name):
        if name not in ("register", "unregister", "description") and not name.startswith("fetch"):
            raise AttributeError(f"tests/support/quick_duckdb.py does not know whether `{name}` writes")
        return getattr(self._executed(), name)

    def _write(self, table, statement, parameters):
        if self._written is None:
            with self._results.writing([table]):
                self._sql.execute(statement, parameters)
        else:
            self._written.add(table)
            self._sql.execute(statement, parameters)

    def _is_repeatable(self, text):
        """Whether a query gives what it would give on any other connection, for as long as nothing is written."""
        return self._written is None and not any(word in text for word in _VOLATILE)

    def _executed(self):
        """Run any deferred query, and return the real connection."""
        if self._deferred:
            text, parameters = self._deferred
            self._deferred = None
            self._sql.execute(self._parsed(text), parameters)
        return self._sql

    def _parsed(self, text):
        if text not in _statements:
            (_statements[text],) = self._sql.extract_statements(text)
        return _statements[text]


def _give_back(engine):
    """Close the engine's files, and keep it for the next connection. One that has failed is closed instead."""
    try:
        for (name,) in engine.execute("SELECT database_name FROM duckdb_databases() WHERE path NOTNULL").fetchall():
            engine.execute(f"DETACH {name}")
    except duckdb.Error:
        engine.close()
    else:
        _idle_engines.append(engine)
