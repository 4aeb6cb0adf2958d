"""Connect to a DuckDB file, and tell damage to the file from DuckDB's other errors.

An engine is a DuckDB instance in memory. The file is attached to it under the name `memd`.
"""

import re
from pathlib import Path
from typing import Any

import duckdb

from memd.store.queries import one_row, string_literal
from memd.store.sql import Sql

WRITE_OPTIONS = "TYPE duckdb, ROW_GROUP_SIZE 8192"
"""How a file is attached for writing. Small row groups keep checkpoints short."""

_MEMORY_LIMIT = "160MB"
_KEPT_BLOCK_BYTES = 16 * 2**20
"""Searches are no slower with this much of the file in DuckDB's cache, since the system caches the file too."""
_DAMAGE_PHRASES = (
    "Corrupt database file",
    "Corrupt WAL file",
    "not a valid DuckDB database file",
    "Could not read enough bytes",
    "data may be corrupt",
    "WAL does not match database file",
    "WAL checkpoint iteration does not match",
)
_DAMAGE_ERRORS = (duckdb.Error, duckdb.IOException, duckdb.FatalException, duckdb.TransactionException)
"""The exact types that report damage. Other types may quote stored text, which could contain one of the phrases."""
_LOCKED_PHRASE = "Could not set lock on file"
_QUOTED_PATH = re.compile(r'"/.*"')
_SUMMARY_CHARS = 300


def connect(path: Path, *, read_only: bool) -> Sql:
    """Return a new engine with the file attached. The caller closes it."""
    sql = start_engine(path.parent)
    try:
        attach(sql, path, read_only=read_only)
    except BaseException:
        sql.close()
        raise
    return sql


def engine_settings(folder: Path) -> dict[str, Any]:
    """Return the settings of an engine that uses one thread and little memory, and spills to *folder*."""
    return {
        "threads": 1,
        "memory_limit": _MEMORY_LIMIT,
        "temp_directory": str(folder / "tmp"),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "storage_compatibility_version": "v2.0.0",
    }


def start_engine(folder: Path) -> Sql:
    """Return an engine that can access only the files in *folder*."""
    connection = duckdb.connect(config=engine_settings(folder))
    allowed = string_literal(f"{folder}/")
    connection.execute(f"SET allowed_directories=[{allowed}]; SET enable_external_access=false")
    return Sql(connection)


def attach(sql: Sql, path: Path, *, read_only: bool) -> None:
    """Attach a file to an engine, and make it the database that queries go to."""
    options = "TYPE duckdb, READ_ONLY" if read_only else WRITE_OPTIONS
    sql.execute(f"ATTACH {string_literal(str(path))} AS memd ({options}); USE memd")


def evict_blocks(sql: Sql) -> None:
    """Shrink an engine's cache of the file's blocks, by lowering its memory limit for a moment. No query may run."""
    query = "SELECT sum(memory_usage_bytes), sum(if(tag = 'BASE_TABLE', memory_usage_bytes, 0)) FROM duckdb_memory()"
    used_bytes, block_bytes = one_row(sql, query)
    if block_bytes > _KEPT_BLOCK_BYTES:
        sql.execute(f"SET memory_limit = '{used_bytes - block_bytes + _KEPT_BLOCK_BYTES}B'")
        sql.execute(f"SET memory_limit = '{_MEMORY_LIMIT}'")


def is_damage(error: Exception) -> bool:
    """Whether DuckDB found a file's bytes wrong. A path in the message, which can hold any words, does not count."""
    if isinstance(error, duckdb.SerializationException):
        return True
    if type(error) not in _DAMAGE_ERRORS or _LOCKED_PHRASE in str(error):
        return False
    message = _QUOTED_PATH.sub("", str(error))
    return any(phrase in message for phrase in _DAMAGE_PHRASES)


def error_summary(error: Exception) -> str:
    """Return the start of an error's first line, for a message to the user."""
    return str(error).partition("\n")[0][:_SUMMARY_CHARS]
