"""Names that are data: stores, backups, exports and peers hold them, so renaming one in the code would break those.

To rename a field in Python, keep its stored name with `msgspec.field(name=...)`. Adding a name is fine: add it to
tests/data/stored-names.json too. A change to what peers send also needs a new `wire.FORMAT`.
"""

import ast
import json
from pathlib import Path
from typing import get_args

import msgspec.inspect
import pytest

import memd
from memd.backup import frames
from memd.model.cursor import Cursor
from memd.model.tombstones import Tombstone
from memd.protocol.grants import Grant
from memd.store.database import Database
from memd.sync import peer_list, wire
from memd.transfer import rows
from tests.support.folders import DATA

PINNED = json.loads((DATA / "stored-names.json").read_text())
ENCODED_TYPES = {
    "cursor": Cursor,
    "grant": Grant,
    "export": rows.AnyRow,
    "copy": frames.Frame,
    "peers file": peer_list._File,
    f"sync format {wire.FORMAT}": wire.Frame,
}


def encoded_structs(shape):
    """Yield a line for each struct within a type: its tag, and its fields as they are encoded."""
    if isinstance(shape, msgspec.inspect.StructType):
        names = [field.encode_name for field in shape.fields]
        yield f"{shape.tag or ''}: " + " ".join(names if shape.array_like else sorted(names))
        inner = [field.type for field in shape.fields]
    else:
        inner = [*getattr(shape, "types", ()), *getattr(shape, "item_types", ())]
        inner += [getattr(shape, name) for name in ("item_type", "value_type", "type") if hasattr(shape, name)]
    for part in inner:
        yield from encoded_structs(part)


def id_prefixes():
    """Yield the literal first argument of every call of `make_id`."""
    for path in Path(memd.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "make_id":
                yield from (first.value for first in node.args[:1] if isinstance(first, ast.Constant))


@pytest.fixture
def sql(tmp_path):
    db = Database(tmp_path / "memd.duckdb")
    with db.read() as connection:
        yield connection
    db.close()


@pytest.mark.parametrize("name", ENCODED_TYPES)
def test_encoded_fields_keep_their_names(name):
    shape = msgspec.inspect.type_info(ENCODED_TYPES[name])
    assert sorted(set(encoded_structs(shape))) == PINNED[name]


def test_tables_and_columns_keep_their_names(sql):
    query = "SELECT table_name, string_agg(column_name, ' ' ORDER BY column_index) FROM duckdb_columns() "
    tables = sql.execute(query + "WHERE NOT internal GROUP BY ALL").fetchall()
    assert dict(tables) == PINNED["tables"]


def test_marks_keep_their_names(sql):
    assert sorted(name for (name,) in sql.execute("SELECT name FROM marks").fetchall()) == PINNED["marks"]


def test_tombstone_kinds_keep_their_names():
    assert sorted(get_args(Tombstone.__annotations__["kind"])) == PINNED["tombstone kinds"]


def test_ids_keep_their_prefixes():
    assert sorted(set(id_prefixes())) == PINNED["id prefixes"]
