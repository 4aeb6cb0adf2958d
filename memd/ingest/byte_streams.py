"""Read the bytes of an agent's file as UTF-8, even if the file is compressed or a person has saved it another way."""

import codecs
import io
import json
import os
from collections.abc import Iterator
from typing import IO, Any

import zstandard

from memd.system.files import open_regular
from memd.system.saved_text import encoding_of

MAX_LINE_BYTES = 64 * 2**20
_HEAD_BYTES = 4096
# UTF-32 without a byte-order mark is left out: the zeros that a crash leaves in a file look like it.
_WIDE_ENCODINGS = ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LINE_ENCODINGS = ("utf_8", "cp1252", "latin_1")
"""In order of preference. Every byte is valid in Latin-1, so every line can be decoded."""


def as_utf8(file: io.BufferedReader) -> IO[bytes]:
    """Return *file* itself if it can be read as it is, and otherwise a stream of it decompressed or converted.

    Only *file* itself can seek.
    """
    head = os.pread(file.fileno(), _HEAD_BYTES, 0)
    if head.startswith(zstandard.FRAME_HEADER):
        decompressed = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
        return io.BufferedReader(decompressed)
    encoding = json.detect_encoding(head)
    if encoding in _WIDE_ENCODINGS:
        return io.BufferedReader(_Utf8Converter(file, encoding))
    if _records_end_in_carriage_return(head):
        return io.BufferedReader(_Utf8Converter(file, "utf-8"))
    return file


def is_plain(file: io.BufferedReader) -> bool:
    """Return whether a file is read as it is, so that an offset in its text is an offset in the file."""
    return as_utf8(file) is file


def decode_line(raw: bytes) -> str:
    """Return the text of a line, which is UTF-8 unless a person has saved the file as Windows-1252."""
    encoding = "ascii" if raw.isascii() else encoding_of(raw, _LINE_ENCODINGS)  # Most lines need no detection.
    return raw.decode(encoding).removeprefix("\N{BYTE ORDER MARK}")


def text_lines(stream: IO[bytes]) -> Iterator[tuple[list[str], int]]:
    """Yield the text up to each newline, with its size in bytes. It is a list, as carriage returns end lines too."""
    while raw := stream.readline(MAX_LINE_BYTES):
        yield list(io.StringIO(decode_line(raw), newline=None)), len(raw)


def read_both_ends(path: os.PathLike[str], size: int) -> str:
    """Return the first and last *size* bytes of a file that an agent wrote, as text. A symbolic link is refused."""
    with open_regular(path, os.O_NOFOLLOW) as file:
        if os.fstat(file.fileno()).st_size <= 2 * size:
            raw = file.read(2 * size)
        else:
            head = file.read(size)
            file.seek(-size, os.SEEK_END)
            raw = head + b"\n" + file.read(size)
    return io.TextIOWrapper(io.BytesIO(raw), "utf-8-sig", "replace").read()


def _records_end_in_carriage_return(head: bytes) -> bool:
    """Return whether the first line of a JSON Lines file ends in a carriage return with no newline."""
    before, ending, after = head.partition(b"}\r")
    return bool(ending) and b"\n" not in before and not after.startswith(b"\n")


class _Utf8Converter(io.RawIOBase):
    """A file's text as UTF-8, with `\\n` for its line ends. Closing it leaves the file open."""

    def __init__(self, file: IO[bytes], encoding: str) -> None:
        self._file = file
        self._converted = b""
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), translate=True)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._converted:
            raw = self._file.read(len(buffer))
            if not raw:
                return 0
            self._converted = self._decoder.decode(raw).encode()
        piece = self._converted[: len(buffer)]
        self._converted = self._converted[len(piece) :]
        buffer[: len(piece)] = piece
        return len(piece)
