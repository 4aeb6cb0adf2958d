"""A message's fields are exported and imported by name. These tests keep a new field from being lost or unredacted."""

import msgspec.inspect

from memd.model.messages import MessageRow
from memd.store.rows import Place, StoredMessage
from memd.transfer.parsing import parse_rows
from memd.transfer.rows import ExportedMessage

SESSION = {"type": "session", "id": "1" * 16, "native_id": "chat", "agent": "app", "actor": "owner"}
MESSAGE = {"type": "message", "id": "2" * 16, "session": "1" * 16, "role": "user", "time": "2026-01-01", "text": "hi"}
SCALARS = (
    msgspec.inspect.StrType,
    msgspec.inspect.IntType,
    msgspec.inspect.FloatType,
    msgspec.inspect.BoolType,
    msgspec.inspect.LiteralType,
    msgspec.inspect.NoneType,
)


def names_of(struct):
    return set(struct.__struct_fields__)


def parse_message(**fields):
    (session,) = parse_rows([SESSION, MESSAGE | fields], project_of=str).sessions.values()
    (message,) = session.messages
    return message


def test_every_exported_field_is_read_from_the_store():
    assert names_of(ExportedMessage) - names_of(StoredMessage) - names_of(Place) == {"text"}


def test_every_exported_field_has_a_place_in_an_imported_message():
    assert names_of(ExportedMessage) - names_of(MessageRow) == {"session"}


def test_no_exported_field_can_nest_a_text_that_an_import_would_not_redact():
    for field in msgspec.inspect.type_info(ExportedMessage).fields:
        for alternative in getattr(field.type, "types", [field.type]):
            assert isinstance(alternative, SCALARS), field.name


def test_an_imported_text_is_redacted():
    assert parse_message(text="my password is swordfish").text == "my password is [REDACTED]"


def test_an_imported_name_loses_its_terminal_escapes():
    assert parse_message(tool="\x1b[31mRead").tool == "Read"
