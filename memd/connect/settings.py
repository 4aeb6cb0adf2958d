"""Edit a settings file in JSON or TOML, and keep its layout, its comments and its encoding.

A value is named by its path: the keys, and indexes of lists, that lead to it. (`SettingsFile.path` is the file's own
path.) A *table* is a TOML table or a JSON object.
"""

import json
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from memd.connect import jsonc, toml
from memd.connect.jsonc import APPEND, KeyPath
from memd.connect.text_file import TextFile, unreadable
from memd.errors import Invalid

_REMOVED = object()  # In place of a value: the value is to be removed.


class SettingsFile(TextFile):
    """A settings file in memory, as `text` and as parsed `data`. Nothing is written until `save`."""

    def __init__(self, path: Path) -> None:
        """Read the file. A missing or blank file counts as empty; any other that cannot be read raises Invalid."""
        super().__init__(path)
        self.is_toml = path.suffix == ".toml"
        try:
            self.data = self._parse(self.text)
        except (ValueError, RecursionError) as error:
            raise unreadable(path, error) from None

    def set_text(self, text: str) -> None:
        """Replace the text, and with it the data."""
        self.data = self._parse(text)
        super().set_text(text)

    def get(self, path: Sequence[str], kind: type) -> Any:
        """Return the `dict` or `list` at *path*, or an empty one if nothing is there.

        Raises:
            Invalid: The value is not of that *kind*, or one above it is not a table.
        """
        value: Any = self.data
        for depth, key in enumerate(path, 1):
            expected = kind if depth == len(path) else dict
            value = expected() if value.get(key) is None else value[key]
            if not isinstance(value, expected):
                shape = "a list" if expected is list else "a table"
                raise Invalid(f"In {self.path}, {'.'.join(path[:depth])} is not {shape}. Nothing was changed.")
        return value

    def put(self, path: KeyPath, value: object) -> None:
        """Set a value, and make the tables above it. A last step of `APPEND` adds it to a list.

        Raises:
            Invalid: The file's layout does not allow the edit.
        """
        path, value = self._from_first_missing_step(path, value)
        old_value = reduce(_member, path, self.data)
        if isinstance(old_value, dict) and isinstance(value, dict) and old_value.keys() <= value.keys():
            for key, member in value.items():  # One by one, so that the comments between them stay.
                if old_value.get(key) != member:
                    self.put([*path, key], member)
        elif self.is_toml:
            self._accept_first_correct(toml.ways_to_set(self.text, tuple(map(str, path)), value), path, value)
        else:
            self._accept_first_correct([jsonc.put(_with_top_object(self.text), path, value)], path, value)

    def remove(self, path: KeyPath) -> None:
        """Remove a value. In JSON, each list or object above it that is left with no member or comment goes too."""
        if self.is_toml:
            self._accept_first_correct([toml.remove(self.text, tuple(map(str, path)))], path, _REMOVED)
            return
        self._accept_first_correct([jsonc.remove(self.text, path)], path, _REMOVED)
        parent = path[:-1]
        if parent and jsonc.is_bare(self.text, parent):
            self.remove(parent)

    def _parse(self, text: str) -> dict[str, Any]:
        data = tomllib.loads(text) if self.is_toml else jsonc.loads(_with_top_object(text))
        if not isinstance(data, dict):
            raise ValueError("it is not a JSON object")
        return data

    def _from_first_missing_step(self, path: KeyPath, value: object) -> tuple[KeyPath, object]:
        """Cut a path after its first step that does not exist, and wrap the value in the steps that were cut."""
        length = 1
        while length < len(path) and reduce(_member, path[:length], self.data) is not None:
            length += 1
        for step in reversed(path[length:]):
            value = [value] if isinstance(step, int) else {step: value}
        return path[:length], value

    def _accept_first_correct(self, candidates: Iterable[str], path: KeyPath, value: object) -> None:
        """Take the first candidate text that has the value at *path*, and every other setting as it was."""
        expected = _copy_with(self.data, path, value)
        acceptable = [_canonical(expected)]
        parent = path[:-1]
        if self.is_toml and value is _REMOVED and parent and not reduce(_member, parent, expected):
            # A table that has no header of its own disappears with its last member.
            acceptable.append(_canonical(_copy_with(expected, parent, _REMOVED)))
        for text in candidates:
            with suppress(ValueError):
                if _canonical(self._parse(text)) in acceptable:
                    self.set_text(text)
                    return
        raise Invalid(f"memd cannot edit {self.path} in the way that it is laid out. Nothing was changed.")


def _with_top_object(text: str) -> str:
    """Return JSON with an object to add to, which a file with nothing but comments lacks."""
    if not jsonc.is_blank(text):
        return text
    return text + ("\n{}\n" if text.strip() else "{}\n")


def _copy_with(container: Any, path: KeyPath, value: object) -> Any:
    """Return a copy of parsed data with one value set, appended or removed."""
    step, *rest = path
    copy = container.copy()
    if rest:
        copy[step] = _copy_with(container[step], rest, value)
    elif value is _REMOVED:
        del copy[step]
    elif step == APPEND:
        copy.append(value)
    else:
        copy[step] = value
    return copy


def _canonical(data: object) -> str:
    """Return data in a form to compare. Compared as it is, `nan` would differ from itself."""
    return json.dumps(data, sort_keys=True, default=str)


def _member(container: Any, step: str | int) -> Any:
    """Return a table's or a list's member, or None if there is no such member."""
    if isinstance(container, dict):
        return container.get(step)
    if isinstance(container, list) and isinstance(step, int) and 0 <= step < len(container):
        return container[step]
    return None
