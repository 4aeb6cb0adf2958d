"""Edit one of an agent's files in memory, and write it back with its encoding, its mode and any link to it."""

import codecs
import json
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from memd.errors import Conflict, Denied, Invalid
from memd.system.files import open_regular, write_atomically

MAX_BYTES = 64 * 2**20
_NEW_FILE_MODE = 0o600
# Python's own codecs for these would drop the byte order mark, or write it back in this machine's byte order.
_ENCODING_AFTER_MARK = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Splice(NamedTuple):
    """One edit of a text: the offset and length, in characters, of the new text, and the text that it replaced."""

    start: int
    length: int
    old_text: str


class TextFile:
    """A file in memory, as `text`. Nothing is written until `save`."""

    def __init__(self, path: Path) -> None:
        """Read the file. A missing file counts as empty; any other that cannot be read raises Invalid."""
        self.path = path
        self.splices: list[Splice] = []
        """The edits so far, in order. `connect` stores them, so that `disconnect` can pass them to `undo`."""
        self._original_bytes = self._read_bytes()
        raw = self._original_bytes or b""
        self._byte_order_mark = _byte_order_mark(raw)
        self._encoding = _ENCODING_AFTER_MARK.get(self._byte_order_mark) or json.detect_encoding(raw)
        try:
            # Bytes that are not valid in the encoding are carried through unchanged.
            self.text = raw.removeprefix(self._byte_order_mark).decode(self._encoding, "surrogateescape")
        except ValueError as error:
            raise unreadable(path, error) from None
        self._original_text = self.text

    @property
    def existed(self) -> bool:
        """Whether the file was there when it was read."""
        return self._original_bytes is not None

    @property
    def changed(self) -> bool:
        """Whether the text differs from what was read."""
        return self.text != self._original_text

    @property
    def content(self) -> bytes:
        """The bytes that `save` would write."""
        return self._byte_order_mark + self.text.encode(self._encoding, "surrogateescape")

    def set_text(self, text: str) -> None:
        """Replace the text, and note the edit."""
        self.splices.append(_splice_between(self.text, text))
        self.text = text

    def undo(self, splices: Sequence[Splice]) -> None:
        """Reverse the edits that led to the present text."""
        text = self.text
        for splice in reversed(splices):
            text = text[: splice.start] + splice.old_text + text[splice.start + splice.length :]
        self.set_text(text)

    def check_writable(self) -> None:
        """Raise Denied if the file, or the folder that it is to be in, is read-only."""
        target = Path(os.path.realpath(self.path))
        folder = target.parent
        while not folder.exists():
            folder = folder.parent
        if not os.access(folder, os.W_OK) or (target.exists() and not target.stat().st_mode & stat.S_IWUSR):
            raise Denied(f"{target} is read-only. Nothing was changed.")

    def save(self, *, delete: bool = False, new_mode: int = _NEW_FILE_MODE) -> None:
        """Replace the file in one step, or *delete* it. A link to it stays a link, and its mode is kept.

        Args:
            new_mode: The mode that the file gets if it was not there.

        Raises:
            Conflict: Another program has changed the file since it was read.
            Denied: It cannot be written.
        """
        target = Path(os.path.realpath(self.path))
        if self._read_bytes() != self._original_bytes:
            raise Conflict(f"{self.path} was changed by another program just now, and is left so. Try again.")
        try:
            if delete:
                target.unlink()
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                mode = stat.S_IMODE(target.stat().st_mode) if self.existed else new_mode
                write_atomically(target, self.content, mode=mode)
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


def unreadable(path: Path, cause: Exception) -> Invalid:
    """Return the error for a file whose content cannot be understood."""
    return Invalid(f"Cannot read {path}: {cause}. Nothing was changed. Mend it, and try again.")


def _byte_order_mark(raw: bytes) -> bytes:
    for mark in _ENCODING_AFTER_MARK:
        if raw.startswith(mark):
            return mark
    return b""


def _splice_between(old: str, new: str) -> Splice:
    start = _common_prefix_length(old, new)
    common_tail = _common_prefix_length(old[start:][::-1], new[start:][::-1])
    return Splice(start, len(new) - start - common_tail, old[start : len(old) - common_tail])


def _common_prefix_length(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071  # These are texts, not paths.
