"""Copy fields between two kinds of struct by name, so that a field that is added to both needs no code to carry it."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct


def shared_field_reader(source: type[Struct], target: type[Struct]) -> Callable[[Struct], dict[str, Any]]:
    """Return a function that reads from a *source* struct the fields that *target* has too, as keyword arguments."""
    names = [name for name in source.__struct_fields__ if name in target.__struct_fields__]
    return lambda struct: {name: getattr(struct, name) for name in names}
