"""Check a call's parameters against the types that its operation declares."""

from functools import cache
from typing import Any, get_type_hints

import msgspec

from memd.errors import QUOTED_CHARS, Invalid, suggest
from memd.protocol import MAX_NAME_CHARS, MAX_RESULTS, OPERATIONS
from memd.protocol.annotations import FreeText, Mark
from memd.protocol.dispatching import UnknownMethod
from memd.text.clean import clean

_ERROR_CHARS = 300


@cache
def parameters_of(method: str) -> dict[str, tuple[object, ...]]:
    """Return the names of a method's parameters, each with the marks that its type is annotated with."""
    hints = get_type_hints(OPERATIONS[method].params, include_extras=True)
    return {name: _marks(hint) for name, hint in hints.items()}


def validate(method: str, params: dict[str, Any]) -> dict[str, Any]:
    """Return a call's parameters with their texts cleaned and their nulls left out. Raise Invalid if any is wrong."""
    if method not in OPERATIONS:
        name = method[:QUOTED_CHARS]
        raise UnknownMethod(f"There is no method {name!r}. {suggest(name, list(OPERATIONS))}")
    shape = OPERATIONS[method].params
    declared = parameters_of(method)
    required = getattr(shape, "__required_keys__", ())
    given = {}
    for name, value in params.items():
        if name not in declared:
            name = name[:QUOTED_CHARS]
            raise Invalid(f"{method} has no parameter {name!r}. {suggest(name, list(declared))}")
        if value is not None or name in required or Mark.NULLABLE in declared[name]:
            given[name] = _checked(name, value, declared[name])
    try:
        converted: dict[str, Any] = msgspec.convert(given, shape)
    except msgspec.ValidationError as error:
        reason = str(error).replace("`$.", "`")
        raise Invalid(f"{method}: {reason[:_ERROR_CHARS]}") from None
    return converted


def _marks(hint: Any) -> tuple[object, ...]:
    """Return what a type is annotated with, also inside `Required` or `NotRequired`."""
    inner = getattr(hint, "__args__", (None,))[0]
    return getattr(hint, "__metadata__", ()) or getattr(inner, "__metadata__", ())


def _checked(name: str, value: object, marks: tuple[object, ...]) -> object:
    """Apply the limits that a parameter's type alone does not give."""
    if Mark.PAGE_SIZE in marks and isinstance(value, int) and not 1 <= value <= MAX_RESULTS:
        raise Invalid(f"{name} must be from 1 to {MAX_RESULTS:,}.")
    if not isinstance(value, str):
        return value
    for mark in marks:
        if isinstance(mark, FreeText):
            _check_length(name, value, mark.max_chars)
            return clean(value)
    _check_length(name, value, MAX_NAME_CHARS)
    if not value.strip():
        raise Invalid(f"{name} is empty.")
    if any(_is_control_or_surrogate(character) for character in value):
        raise Invalid(f"{name} holds a control character, or is not valid Unicode.")
    return value


def _check_length(name: str, value: str, max_chars: int) -> None:
    if len(value) > max_chars:
        raise Invalid(f"{name} is longer than {max_chars:,} characters.")


def _is_control_or_surrogate(character: str) -> bool:
    return character < " " or "\ud800" <= character <= "\udfff"
