"""Edit a settings file in JSON or TOML, and keep its layout, its comments and its encoding.

A value is named by its path: the keys, and indexes of lists, that lead to it. (`SettingsFile.path` is the file's own
path.) A *table* is a TOML table or a JSON object.
"""

import codecs
import json
import os
import stat
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from memd.connect import jsonc, toml
from memd.connect.jsonc import APPEND, KeyPath
from memd.errors import Conflict, Denied, Invalid
from memd.system.files import open_regular, write_atomically

MAX_BYTES = 64 * 2**20
_NEW_FILE_MODE = 0o600
_REMOVED = object()  # In place of a value: the value is to be removed.
# Python's own codecs for these would drop the byte order mark, or write it back in this machine's byte order.
_ENCODING_AFTER_MARK = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Splice(NamedTuple):
    """One edit of a text: the offset and length, in characters, of the new text, and the text that it replaced."""

    start: int
    length: int
    old_text: str


class SettingsFile:
    """A settings file in memory, as `text` and as parsed `data`. Nothing is written until `save`."""

    def __init__(self, path: Path) -> None:
        """Read the file. A missing or blank file counts as empty; any other that cannot be read raises Invalid."""
        self.path = path
        self.is_toml = path.suffix == ".toml"
        self.splices: list[Splice] = []
        """The edits so far, in order."""
        self._original_bytes = self._read_bytes()
        raw = self._original_bytes or b""
        self._byte_order_mark = _byte_order_mark(raw)
        self._encoding = _ENCODING_AFTER_MARK.get(self._byte_order_mark) or json.detect_encoding(raw)
        try:
            # Bytes that are not valid in the encoding are carried through unchanged.
            self.text = raw.removeprefix(self._byte_order_mark).decode(self._encoding, "surrogateescape")
            self.data = self._parse(self.text)
        except (ValueError, RecursionError) as error:
            raise Invalid(f"Cannot read {path}: {error}. Nothing was changed. Mend it, and try again.") from None
        self._original_text = self.text

    @property
    def existed(self) -> bool:
        """Whether the file was there when it was read."""
        return self._original_bytes is not None

    @property
    def changed(self) -> bool:
        """Whether the text differs from what was read."""
        return self.text != self._original_text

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

    def undo(self, splices: Sequence[Splice]) -> None:
        """Reverse the edits that led to the present text."""
        text = self.text
        for splice in reversed(splices):
            text = text[: splice.start] + splice.old_text + text[splice.start + splice.length :]
        self._set_text(text)

    def check_writable(self) -> None:
        """Raise Denied if the file, or the folder that it is to be in, is read-only."""
        target = Path(os.path.realpath(self.path))
        folder = target.parent
        while not folder.exists():
            folder = folder.parent
        if not os.access(folder, os.W_OK) or (target.exists() and not target.stat().st_mode & stat.S_IWUSR):
            raise Denied(f"{target} is read-only. Nothing was changed.")

    def save(self, *, delete: bool = False) -> None:
        """Replace the file in one step, or *delete* it. A link to it stays a link, and its mode is kept.

        Raises:
            Conflict: Another program has changed the file since it was read.
            Denied: It cannot be written.
        """
        target = Path(os.path.realpath(self.path))
        content = self._byte_order_mark + self.text.encode(self._encoding, "surrogateescape")
        if self._read_bytes() != self._original_bytes:
            raise Conflict(f"{self.path} was changed by another program just now, and is left so. Try again.")
        try:
            if delete:
                target.unlink()
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                mode = stat.S_IMODE(target.stat().st_mode) if self.existed else _NEW_FILE_MODE
                write_atomically(target, content, mode=mode)
        except OSError as error:
            raise Denied(f"Cannot write {target}: {error.strerror}. It is as it was.") from None

    def _read_bytes(self) -> bytes | None:
        try:
            with open_regular(self.path) as file:
                raw = file.read(MAX_BYTES + 1)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise Invalid(f"Cannot read {self.path}: {error.strerror}. Nothing was changed.") from None
        if len(raw) > MAX_BYTES:
            raise Invalid(f"{self.path} is larger than {MAX_BYTES >> 20} MiB. Nothing was changed.")
        return raw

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
                    self._set_text(text)
                    return
        raise Invalid(f"memd cannot edit {self.path} in the way that it is laid out. Nothing was changed.")

    def _set_text(self, text: str) -> None:
        self.splices.append(_splice_between(self.text, text))
        self.data = self._parse(text)
        self.text = text


def _byte_order_mark(raw: bytes) -> bytes:
    for mark in _ENCODING_AFTER_MARK:
        if raw.startswith(mark):
            return mark
    return b""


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


def _splice_between(old: str, new: str) -> Splice:
    start = _common_prefix_length(old, new)
    common_tail = _common_prefix_length(old[start:][::-1], new[start:][::-1])
    return Splice(start, len(new) - start - common_tail, old[start : len(old) - common_tail])


def _common_prefix_length(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071  # These are texts, not paths.


def _member(container: Any, step: str | int) -> Any:
    """Return a table's or a list's member, or None if there is no such member."""
    if isinstance(container, dict):
        return container.get(step)
    if isinstance(container, list) and isinstance(step, int) and 0 <= step < len(container):
        return container[step]
    return None
