"""The declarations in `memd.store.schema` must agree with the tables that the migrations make."""

from collections import defaultdict
from contextlib import closing

import duckdb
import pytest

from memd.store.migrations import MIGRATIONS
from memd.store.schema import STAMPED, TABLES


@pytest.fixture(scope="module")
def column_types():
    """The type of each column, by table and name."""
    with closing(duckdb.connect()) as sql:
        for script in MIGRATIONS:
            sql.execute(script)
        rows = sql.execute("SELECT table_name, column_name, data_type FROM duckdb_columns() WHERE NOT internal")
        types = defaultdict(dict)
        for table, column, column_type in rows.fetchall():
            types[table][column] = column_type
    return dict(types)


def test_every_table_is_declared(column_types):
    assert set(TABLES) == set(column_types)


def test_every_unsigned_column_is_declared(column_types):
    for name, table in TABLES.items():
        unsigned = {column for column, column_type in column_types[name].items() if column_type == "UBIGINT"}
        assert set(table.unsigned) == unsigned, name


def test_every_body_is_declared(column_types):
    with_body = {name for name, columns in column_types.items() if "body" in columns}
    assert {name for name, table in TABLES.items() if table.has_body} == with_body


def test_every_declared_column_exists(column_types):
    for name, table in TABLES.items():
        assert {*table.row_key, table.content_id} - {None} <= set(column_types[name]), name


def test_a_table_that_is_kept_by_seq_has_a_seq(column_types):
    assert [name for name in STAMPED if "seq" not in column_types[name]] == []


def test_a_table_that_is_kept_by_seq_says_what_tells_its_rows_apart():
    assert [name for name in STAMPED if not TABLES[name].row_key] == []
