"""Import the chats in a data export of ChatGPT or Claude: the zip, its unpacked folder, or one file of conversations.

Both keep their chats as a JSON list in conversations.json, or in several numbered files. The rest of an export holds
the account's details and uploads, and is never opened.
"""

import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, TextIO
from zipfile import BadZipFile, ZipFile

from memd.errors import Invalid
from memd.notes import Conversation
from memd.system.saved_text import encoding_of
from memd_plugins.importers import chatgpt, claude_ai, json_array

_CHAT_FILE = re.compile(r"conversations(?:[-_ ]\(?\d+\)?)?\.json", re.IGNORECASE)  # conversations-003.json
_CHAT_ZIP = re.compile(r"conversations.*\.zip", re.IGNORECASE)  # A part of a large export: conversations-000.zip
_ZIP_START = b"PK\x03\x04"
_ZIP_FAULTS = (BadZipFile, zlib.error, EOFError, RuntimeError)  # The last is for a password or an unknown compression.
_OPENING_BYTES = 4  # A list opens with ASCII, so these hold no half of a character in any encoding.
_HEAD_CHARS = 2**16
_CHAT_KEY = re.compile(r'"(?:mapping|chat_messages)"\s*:')


def read(path: Path, faults: list[str]) -> Iterator[Conversation] | None:
    """Return the conversations in an export, or None if *path* is none. What cannot be read is added to *faults*."""
    if path.is_dir():
        files = _chat_files_in(path)
    elif _is_zip(path):
        _require_chats_in_zip(path)
        files = [path]
    else:
        files = [path] if _CHAT_FILE.fullmatch(path.name) or _starts_like_chats(path) else []
    return _read_files(files, faults) if files else None


def _chat_files_in(folder: Path) -> list[Path]:
    """Return the files of chats in a folder or, if it has none, in the folders that unpacking made inside it."""
    for pattern in ("[Cc]onversations*", "*/[Cc]onversations*"):
        files = [path for path in sorted(folder.glob(pattern)) if _holds_chats(path.name) and path.is_file()]
        if any(_is_zip(path) or _starts_like_chats(path) for path in files):
            return files
    return []


def _holds_chats(name: str) -> bool:
    base_name = PurePosixPath(name).name
    return bool(_CHAT_FILE.fullmatch(base_name) or _CHAT_ZIP.fullmatch(base_name))


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_ZIP_START)) == _ZIP_START


def _require_chats_in_zip(path: Path) -> None:
    try:
        with ZipFile(path) as archive:
            names = archive.namelist()
    except _ZIP_FAULTS:
        raise Invalid(f"{path} is a damaged zip. Its download may have been cut short.") from None
    if not any(map(_holds_chats, names)):
        raise Invalid(f"{path} holds no conversations.json, so it is not an export of ChatGPT's or Claude's chats.")


def _starts_like_chats(path: Path) -> bool:
    """Return whether a file, whatever its name, is a list of conversations."""
    try:
        with path.open("rb") as file, _as_text(file) as text:
            head = text.read(_HEAD_CHARS)
    except Invalid:
        return False
    return head.lstrip("\ufeff \t\r\n").startswith("[") and bool(_CHAT_KEY.search(head))


def _read_files(paths: list[Path], faults: list[str]) -> Iterator[Conversation]:
    for path in paths:
        with path.open("rb") as file:
            if _is_zip(path):
                yield from _read_zip(path.name, file, faults, is_inner=False)
            else:
                yield from _read_list(path.name, file, faults)


def _read_zip(name: str, file: IO[bytes], faults: list[str], *, is_inner: bool) -> Iterator[Conversation]:
    try:
        with ZipFile(file) as archive:
            for member in sorted(filter(_holds_chats, archive.namelist())):
                with archive.open(member) as content:
                    if not member.lower().endswith(".zip"):
                        yield from _read_list(member, content, faults)
                    elif not is_inner:
                        yield from _read_zip(member, content, faults, is_inner=True)
    except _ZIP_FAULTS as error:
        faults.append(f"{name}: it cannot be unpacked ({error})")


def _read_list(name: str, file: IO[bytes], faults: list[str]) -> Iterator[Conversation]:
    number = 0
    try:
        with _as_text(file) as text:
            for number, item in enumerate(json_array.items(text), 1):
                try:
                    conversation = _conversation_of(item)
                except (LookupError, TypeError, AttributeError):
                    faults.append(
                        f"{name}, conversation {number}: not in a format of ChatGPT or Claude that memd knows"
                    )
                else:
                    yield conversation
    except (ValueError, Invalid, *_ZIP_FAULTS) as error:
        place = f"{name}, after conversation {number}" if number else name
        faults.append(f"{place}: {error}")


def _conversation_of(item: object) -> Conversation:
    if not isinstance(item, dict):
        raise TypeError("a conversation is an object")
    return chatgpt.conversation_of(item) if "mapping" in item else claude_ai.conversation_of(item)


def _as_text(file: IO[bytes]) -> TextIO:
    opening = file.read(_OPENING_BYTES)
    file.seek(0)
    return io.TextIOWrapper(file, encoding_of(opening), errors="replace")
