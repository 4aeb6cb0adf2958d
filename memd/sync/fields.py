"""Read the fields that two struct classes share, so that a field that is added to both needs no code to copy it."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct


def shared_field_reader(source: type[Struct], target: type[Struct]) -> Callable[[Struct], dict[str, Any]]:
    """Return a function that takes an instance of the class *source*, and returns its fields that *target* has too.

    The result is a dict by field name, to be passed to the class *target* as keyword arguments.
    """
    names = [name for name in source.__struct_fields__ if name in target.__struct_fields__]
    return lambda struct: {name: getattr(struct, name) for name in names}
