"""How a source plugin describes its framework's raw entries, which are the JSON that the framework keeps in memd.

Forgetting replaces words inside raw entries. The layout tells it what to leave alone, so that the framework can still
load them, and where to look harder.
"""

from dataclasses import dataclass, fields


@dataclass(frozen=True, kw_only=True)
class EntryLayout:
    """The keys that have a special meaning in a framework's raw entries. Any other string is taken for prose.

    The layouts of all installed sources hold together, in every agent's entries. So list only what the framework
    needs: a key such as "text" among the structure would let a forgotten word stay wherever it is a whole string.

    In `structure_keys` and `title_keys`, a name such as "*mode" stands for every key with that ending, in any case.
    """

    structure_keys: tuple[str, ...] = ()
    """Keys of enumerations, names and encoded data. Such a string is never changed, unless it has a space in it.

    The keys of ids, types and times need not be listed.
    """
    free_keys: tuple[str, ...] = ()
    """Keys under which a program or a model chooses the keys, as in a tool's input.

    Such a part is *free*: nothing in it is structure, so forgotten words are also removed from keys and integers.
    """
    title_keys: tuple[str, ...] = ()
    """Keys at the top of an entry that give its session a title. They are blanked when the session loses its title."""
    record_shapes: tuple[tuple[str, ...], ...] = ()
    """An object with all the keys of one shape is the framework's own record. It has structure even in a free part."""
    record_keys: tuple[str, ...] = ()
    """Keys that hold such a record, whatever its shape. The key itself is never changed."""
    encoded_record_keys: tuple[str, ...] = ()
    """Keys whose string is a record, written as JSON. Any other JSON in a string is free, unless it has a shape."""

    def __post_init__(self) -> None:
        values = [getattr(self, field.name) for field in fields(self)]
        if not all(isinstance(value, tuple) for value in [*values, *self.record_shapes]):
            raise TypeError("each field of an EntryLayout, and each record shape, must be a tuple")
