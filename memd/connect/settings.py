"""One of an agent's settings files, in JSON or TOML, changed in place and written back as it was encoded."""

import codecs
import json
import os
import shutil
import tempfile
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from memd.connect import jsonc, toml
from memd.errors import Conflict, Denied, Invalid
from memd.system.files import open_regular

MAX_BYTES = 64 * 2**20
Splice = tuple[int, int, str]
"""Where an edit put text, how much, and what stood there."""
_GONE = object()
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class SettingsFile:
    """A missing or blank file reads as an empty one. Any other that cannot be read raises, and is left alone."""

    def __init__(self, path: Path) -> None:
        self.path, self.is_toml = path, path.suffix == ".toml"
        self.splices: list[Splice] = []
        self._raw = self._read()
        raw = self._raw or b""
        self._mark = next((mark for mark in _MARKS if raw.startswith(mark)), b"")
        self._encoding = _MARKS.get(self._mark) or json.detect_encoding(raw)
        try:
            self.text = self._original = raw[len(self._mark) :].decode(self._encoding, "surrogateescape")
            self.data = self._parsed(self.text)
        except (ValueError, RecursionError) as error:
            raise Invalid(f"Cannot read {path}: {error}. Nothing was changed. Mend it, and try again.") from None

    @property
    def existed(self) -> bool:
        return self._raw is not None

    @property
    def changed(self) -> bool:
        return self.text != self._original

    def get(self, path: Sequence[str], kind: type) -> Any:
        """Return what is at *path*, or an empty *kind* if nothing is."""
        value: Any = self.data
        for depth, name in enumerate(path, 1):
            wanted = kind if depth == len(path) else dict
            if not isinstance(value := wanted() if value.get(name) is None else value[name], wanted):
                shape = "a list" if wanted is list else "a table"
                raise Invalid(f"In {self.path}, {'.'.join(path[:depth])} is not {shape}. Nothing was changed.")
        return value

    def put(self, path: jsonc.Path, value: object) -> None:
        """Set a value, making the tables above it. A last step of -1 appends to a list."""
        depth, holder = 0, self.data
        while depth < len(path) - 1 and (inner := _inside(holder, path[depth])) is not None:
            depth, holder = depth + 1, inner
        for step in reversed(path[depth + 1 :]):
            value = [value] if isinstance(step, int) else {step: value}
        path, old = path[: depth + 1], _inside(holder, path[depth])
        if isinstance(old, dict) and isinstance(value, dict) and old.keys() <= value.keys():
            for name, each in value.items():  # One by one, so that the comments between them stay.
                if old.get(name) != each:
                    self.put([*path, name], each)
        elif self.is_toml:
            self._edit(path, value, toml.with_value(self.text, tuple(map(str, path)), value))
        else:
            self._edit(path, value, [jsonc.put(self._as_json(self.text), path, value)])

    def remove(self, path: jsonc.Path) -> None:
        """Remove a value. In JSON, each list or object above it that is then bare goes too."""
        if self.is_toml:
            self._edit(path, _GONE, [toml.without(self.text, tuple(map(str, path)))])
            return
        self._edit(path, _GONE, [jsonc.remove(self.text, path)])
        if path[:-1] and jsonc.is_bare(self.text, path[:-1]):
            self.remove(path[:-1])

    def undo(self, splices: Sequence[Splice]) -> None:
        text = self.text
        for start, length, old in reversed(splices):
            text = text[:start] + old + text[start + length :]
        self._become(text)

    def check_writable(self) -> None:
        target = Path(os.path.realpath(self.path))
        folder = next(each for each in target.parents if each.exists())
        if not os.access(folder, os.W_OK) or (target.exists() and not target.stat().st_mode & 0o200):
            raise Denied(f"{target} is read-only. Nothing was changed.")

    def save(self, *, delete: bool = False) -> None:
        """Replace the file in one step. A link to it stays a link, and its mode is kept."""
        target = Path(os.path.realpath(self.path))
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent, prefix=".memd-") as folder:
                with open(draft := Path(folder, "new"), "wb") as file:
                    file.write(self._mark + self.text.encode(self._encoding, "surrogateescape"))
                    file.flush()
                    os.fsync(file.fileno())
                shutil.copymode(target, draft) if self.existed else draft.chmod(0o600)
                if self._read() != self._raw:
                    raise Conflict(f"{self.path} was changed by another program just now, and is left so. Try again.")
                target.unlink() if delete else draft.replace(target)
        except OSError as error:
            raise Denied(f"Cannot write {target}: {error.strerror}. It is as it was.") from None

    def _read(self) -> bytes | None:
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

    @staticmethod
    def _as_json(text: str) -> str:
        """A file with nothing but comments has no object to add to."""
        return text + ("\n" * bool(text.strip()) + "{}\n") * jsonc.is_blank(text)

    def _parsed(self, text: str) -> dict[str, Any]:
        data = tomllib.loads(text) if self.is_toml else jsonc.loads(self._as_json(text))
        if not isinstance(data, dict):
            raise ValueError("it is not a JSON object")
        return data

    def _edit(self, path: jsonc.Path, value: object, texts: Iterable[str]) -> None:
        """Take the first of *texts* that has the value at *path*, and every other setting as it was."""
        wanted = _changed(self.data, path, value)
        allowed = [wanted]
        if self.is_toml and value is _GONE and path[:-1]:  # A table with no header ends with its last member.
            holder = reduce(_inside, path[:-1], wanted)
            allowed += [] if holder else [_changed(wanted, path[:-1], _GONE)]
        for text in texts:
            with suppress(ValueError):
                if _canonical(self._parsed(text)) in map(_canonical, allowed):
                    return self._become(text)
        raise Invalid(f"memd cannot edit {self.path} in the way that it is laid out. Nothing was changed.")

    def _become(self, text: str) -> None:
        old = self.text
        start = _shared(old, text)
        tail = _shared(old[start:][::-1], text[start:][::-1])
        self.splices.append((start, len(text) - start - tail, old[start : len(old) - tail]))
        self.text, self.data = text, self._parsed(text)


def _changed(holder: Any, path: jsonc.Path, value: object) -> Any:
    """Return a copy with one value set, appended or gone."""
    step, copy = path[0], holder.copy()
    if path[1:]:
        copy[step] = _changed(holder[step], path[1:], value)
    elif value is _GONE:
        del copy[step]
    elif step == -1:
        copy.append(value)
    else:
        copy[step] = value
    return copy


def _canonical(data: object) -> str:
    """Compared as data, `nan` would differ from itself."""
    return json.dumps(data, sort_keys=True, default=str)


def _shared(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071  # These are texts, and no paths.


def _inside(holder: Any, step: str | int) -> Any:
    if isinstance(holder, dict):
        return holder.get(step)
    return holder[step] if isinstance(holder, list) and isinstance(step, int) and 0 <= step < len(holder) else None
