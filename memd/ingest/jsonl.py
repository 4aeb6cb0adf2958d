"""JSON records out of files that may be compressed, damaged, or still being written."""

import codecs
import io
import json
import os
from collections.abc import Iterator
from typing import IO, Any

import msgspec
import zstandard

from memd.system.files import open_regular
from memd.text.decode import decode, decode_file, wide_encoding

Record = dict[str, Any]

MAX_RECORD_BYTES = 64 * 2**20
MAX_DOCUMENT_BYTES = 256 * 2**20
_BLANK = b" \t\r\n\x00\x1a\xef\xbb\xbf"  # With the zeros that a crash leaves, and a byte-order mark.


class BadRecord(Exception):
    """The message says what is wrong, and quotes nothing."""


def as_utf8(file: io.BufferedReader) -> IO[bytes]:
    """Return *file* itself if it is plain UTF-8, and otherwise a stream of it unpacked or recoded."""
    head = os.pread(file.fileno(), 4096, 0)
    if head.startswith(zstandard.FRAME_HEADER):
        return io.BufferedReader(
            zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
        )
    if encoding := wide_encoding(head):
        return io.BufferedReader(_Recoded(file, encoding))
    if b"}\r" in head and b"\n" not in head[: head.index(b"}\r") + 3]:
        return io.BufferedReader(_Recoded(file, "utf-8"))  # Its lines end in a carriage return alone.
    return file


def lines(stream: IO[bytes]) -> Iterator[tuple[list[Record], str | None, int, bool]]:
    """Yield each whole line's records, what is wrong with it if anything, its size, and whether it has its newline."""
    while line := stream.readline(MAX_RECORD_BYTES + 2):
        size, ended = len(line), line.endswith(b"\n")
        if size > MAX_RECORD_BYTES + 1 and not ended:
            while not line.endswith(b"\n") and (line := stream.readline(2**20)):
                size += len(line)
            yield [], f"longer than {MAX_RECORD_BYTES >> 20} MiB", size, True
            continue
        try:
            found, fault = [json_object(line)], None
        except BadRecord as error:
            if not line.strip(_BLANK):
                found, fault = [], None
            elif ended:
                found, fault = _salvage(line), str(error)
            else:
                return  # The agent is mid-write; the next pass gets all of it.
        yield found, fault, size, ended


def text_lines(stream: IO[bytes]) -> Iterator[tuple[list[str], int]]:
    """Yield what comes up to each newline as lines, since carriage returns end some too, and its size in bytes."""
    while raw := stream.readline(MAX_RECORD_BYTES):
        yield list(io.StringIO(decode(raw), newline=None)), len(raw)


def document(stream: IO[bytes]) -> Record | None:
    """Return the object that is the whole of a file, or None if the file is blank."""
    pieces, size = [], 0
    while piece := stream.read(2**22):
        pieces.append(piece)
        if (size := size + len(piece)) > MAX_DOCUMENT_BYTES:
            raise BadRecord(f"larger than {MAX_DOCUMENT_BYTES >> 20} MiB")
    raw = b"".join(pieces)
    return json_object(raw) if raw.strip(_BLANK) else None


def ends_of(path: os.PathLike[str], size: int) -> str:
    """Return a text file, less all but its first and last *size* bytes. A symbolic link is refused."""
    with open_regular(path, os.O_NOFOLLOW) as file:
        if os.fstat(file.fileno()).st_size <= 2 * size:
            return decode_file(file.read(2 * size))
        head = file.read(size)
        file.seek(-size, os.SEEK_END)
        return f"{decode(head)}\n{decode(file.read(size))}"


def json_object(raw: bytes) -> Record:
    try:
        value = msgspec.json.decode(raw)
    except (ValueError, RecursionError):
        try:  # The standard parser takes lone surrogates, NaN and raw tabs.
            value = json.loads(decode(raw.strip(_BLANK)), strict=False)
        except RecursionError:
            raise BadRecord("nested too deeply") from None
        except ValueError:
            raise BadRecord("not valid JSON") from None
    if not isinstance(value, dict):
        raise BadRecord("not a JSON object")
    return value


def _salvage(line: bytes) -> list[Record]:
    """After a crash, the next record is appended to the half-written one. Look for it at the end of the line."""
    position = len(line)
    for _ in range(200 if len(line) < 2**20 else 0):
        if (position := line.rfind(b'{"', 1, position)) < 0:
            break
        try:
            return [msgspec.json.decode(line[position:])]
        except (ValueError, RecursionError):
            continue
    return []


class _Recoded(io.RawIOBase):
    def __init__(self, file: IO[bytes], encoding: str) -> None:
        self._file, self._ready = file, b""
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), translate=True)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ready and (raw := self._file.read(len(buffer))):
            self._ready = self._decoder.decode(raw).encode()
        piece, self._ready = self._ready[: len(buffer)], self._ready[len(buffer) :]
        buffer[: len(piece)] = piece
        return len(piece)
