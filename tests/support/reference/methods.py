"""The methods and records in docs/protocol.md, from the protocol's types and their docstrings."""

import re
from collections import Counter
from functools import cache
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from memd import protocol
from memd.protocol import OPERATIONS
from tests.support.reference import docstrings

_EXPLAINED_ABOVE = ("confined", "cursor", "limit")
_NAMED_CHOICES = {protocol.Kind: "Kind", protocol.Role: "Role", protocol.State: "State", protocol.Occasion: "Occasion"}
_REMARK = re.compile(r"For `[^ ]+`(?: and `[^ ]+`)?\. (?P<remark>.+)")  # For `episodes`. An episode must meet ...


def paragraphs():
    """Yield the page's paragraphs, with JSON's word for Python's None."""
    for paragraph in _paragraphs():
        yield re.sub(r"\bNone\b", "null", paragraph.replace("`: None ", "`: Null "))


def _paragraphs():
    yield "## Methods"
    for name, operation in OPERATIONS.items():
        remark = _REMARK.fullmatch(docstrings.one_line(operation.params.__doc__))
        yield f"**`{name}`** {operation.summary} {remark['remark'] if remark else ''}".strip()
        yield "\n".join([*_parameters(operation.params), *_result(operation.result)])
    yield "## Records"
    for choices, name in _NAMED_CHOICES.items():
        yield f"**{name}** is one of {', '.join(f'`{choice}`' for choice in get_args(choices))}."
    for record in sorted(_named_records(), key=lambda record: record.__name__):
        yield f"**{record.__name__}** {docstrings.one_line(record.__doc__)}"
        yield "\n".join(_fields("Has", record))


def _parameters(params):
    return _fields("Takes", params) if params.__annotations__ else []


def _result(record):
    if not record.__annotations__:
        return ["- Returns an empty object"]
    if record in _named_records():
        return [f"- Returns `{record.__name__}`"]
    return _fields("Returns", record)


def _fields(verb, record):
    """Return a list item that names a record's fields, with an item under it for each field that has a docstring."""
    bases = [base for base in docstrings.bases_of(record) if base in _named_records()]
    hints = get_type_hints(record)
    names = [name for name in hints if not any(name in base.__annotations__ for base in bases)]
    common = _EXPLAINED_ABOVE if verb == "Takes" else ()
    if verb == "Takes":
        names.sort(key=lambda name: (name not in record.__required_keys__, name in common))
    parts = [f"the fields of `{base.__name__}`" for base in bases]
    for name in names:
        is_required = name in record.__required_keys__
        label = name if is_required else f"{name}?"
        shown = _type(hints[name], with_null=is_required or verb != "Takes")
        parts.append(f"`{label}`" if shown == "str" or name in common else f"`{label}: {shown}`")
    meanings = docstrings.of_fields(record)
    explained = [name for name in names if name in meanings and name not in common]
    return [f"- {verb} {', '.join(parts)}", *(f"  - `{name}`: {meanings[name]}" for name in explained)]


def _type(hint, with_null=True):
    """Return a type as the page writes it, such as `Hit[]` or `str|null`."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in _NAMED_CHOICES:
        return _NAMED_CHOICES[hint]
    if origin is Literal:
        return "|".join(f'"{choice}"' for choice in arguments)
    if origin in (Union, UnionType):
        return "|".join(_type(argument) for argument in arguments if with_null or argument is not NoneType)
    if origin is list:
        item = _type(arguments[0])
        return f"({item})[]" if "|" in item else f"{item}[]"
    if origin is dict:
        return f"{{str: {_type(arguments[1])}}}"
    return {NoneType: "null", object: "any"}.get(hint) or hint.__name__


@cache
def _named_records():
    """Return the records that are described once, by name: those in a field, and the results of several methods."""
    results = Counter(operation.result for operation in OPERATIONS.values())
    named = {record for record, uses in results.items() if uses > 1 and record.__annotations__}
    for operation in OPERATIONS.values():
        named.update(_records_in_fields(operation.params), _records_in_fields(operation.result))
    return named | {protocol.Context, protocol.Forgotten}  # Other records extend these.


def _records_in_fields(record):
    for hint in get_type_hints(record).values():
        yield from _records_in(hint)


def _records_in(hint):
    if is_typeddict(hint):
        yield hint
        yield from _records_in_fields(hint)
    for argument in get_args(hint):
        yield from _records_in(argument)
