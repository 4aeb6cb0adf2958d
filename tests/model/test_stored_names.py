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
    "peers file": peer_list.PeersFile,
    f"sync format {wire.FORMAT}": wire.Frame,
}


def encoded_structs(shape):
    """Yield a line for each struct or dataclass within a type: its tag, and its fields as they are encoded."""
    if isinstance(shape, msgspec.inspect.StructType | msgspec.inspect.DataclassType):
        names = [field.encode_name for field in shape.fields]
        if not getattr(shape, "array_like", False):  # The order of the fields matters only in an array.
            names.sort()
        tag = getattr(shape, "tag", None) or ""
        yield f"{tag}: {' '.join(names)}"
        inner_shapes = [field.type for field in shape.fields]
    else:
        inner_shapes = [*getattr(shape, "types", ()), *getattr(shape, "item_types", ())]
        inner_shapes += [getattr(shape, name) for name in ("item_type", "value_type", "type") if hasattr(shape, name)]
    for inner_shape in inner_shapes:
        yield from encoded_structs(inner_shape)


def id_prefixes():
    """Yield the literal first argument of every call of `make_id`."""
    for path in Path(memd.__file__).parent.rglob("*.py"):
        source = path.read_text()
        if "make_id(" not in source:
            continue
        for node in ast.walk(ast.parse(source)):
            is_call = isinstance(node, ast.Call) and ast.unparse(node.func) == "make_id"
            if is_call and node.args and isinstance(node.args[0], ast.Constant):
                yield node.args[0].value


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
