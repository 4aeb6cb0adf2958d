"""Parse JSON records out of files that may be damaged, or still being written."""

import io
import json
from collections.abc import Iterator
from typing import IO, Any

import msgspec
from msgspec import Struct

from memd.ingest import large_json
from memd.ingest.byte_streams import MAX_LINE_BYTES, decode_line

Record = dict[str, Any]

MAX_RECORD_BYTES = MAX_LINE_BYTES
MAX_DOCUMENT_BYTES = 256 * 2**20
_CHUNK_BYTES = 4 * 2**20
_BLANK = b" \t\r\n\x00\x1a\xef\xbb\xbf"  # With the zeros that a crash leaves, and a byte-order mark.
# Each attempt parses the rest of a broken line, so both their number and the line's length are limited.
_SALVAGE_ATTEMPTS = 200
_SALVAGE_MAX_BYTES = 2**20


class BadRecord(Exception):
    """A record cannot be parsed. The message says what is wrong, and quotes nothing of the record."""


class Line(Struct, gc=False):
    """One line of a JSON Lines file."""

    record: Record | None
    """None if the line is blank, or broken beyond salvage."""
    fault: str | None
    """What is wrong with the line, if anything."""
    size: int
    """In bytes, with the newline."""
    has_newline: bool


def lines(stream: IO[bytes]) -> Iterator[Line]:
    """Yield each line from the stream's position on. A last line that is only half written is left out."""
    while raw := _read_line(stream, MAX_RECORD_BYTES + len(b"\r\n")):
        has_newline = raw.endswith(b"\n")
        if len(raw) > MAX_RECORD_BYTES + 1 and not has_newline:
            size = len(raw) + _skip_rest_of_line(stream)
            yield Line(None, f"longer than {MAX_RECORD_BYTES >> 20} MiB", size=size, has_newline=True)
            continue
        record = None
        fault = None
        try:
            record = parse_object(raw)
        except BadRecord as error:
            if raw.strip(_BLANK):
                if not has_newline:
                    return  # The agent is mid-write; the next pass gets all of it.
                record = _salvage(raw)
                fault = str(error)
        size = len(raw)
        del raw  # It may take 64 MiB, which is not needed while the record is read.
        yield Line(record, fault, size=size, has_newline=has_newline)


def document(stream: IO[bytes]) -> Record | None:
    """Return the JSON object that is the whole of a file, or None if the file is blank. Raise BadRecord otherwise."""
    raw = _read_whole(stream)
    return parse_object(raw) if raw.strip(_BLANK) else None


def document_list(stream: IO[bytes]) -> list[Any]:
    """Return the JSON list that is the whole of a file, or an empty one if it is blank. Raise BadRecord otherwise."""
    raw = _read_whole(stream)
    value = _parse(raw) if raw.strip(_BLANK) else []
    if not isinstance(value, list):
        raise BadRecord("not a JSON list")
    return value


def parse_object(raw: bytes) -> Record:
    """Return the JSON object in *raw*. Raise BadRecord if it holds anything else."""
    value = _parse(raw)
    if not isinstance(value, dict):
        raise BadRecord("not a JSON object")
    return value


def _read_line(stream: IO[bytes], limit: int) -> bytes:
    """Do as `readline` does, which would hold a long line twice."""
    piece = stream.readline(min(limit, _CHUNK_BYTES))
    if piece.endswith(b"\n"):
        return piece
    line = io.BytesIO()
    while line.write(piece) and not piece.endswith(b"\n"):
        piece = stream.readline(min(limit - line.tell(), _CHUNK_BYTES))
    return line.getvalue()  # This makes no copy.


def _read_whole(stream: IO[bytes]) -> bytes:
    chunks = []
    size = 0
    while chunk := stream.read(_CHUNK_BYTES):
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_DOCUMENT_BYTES:
            raise BadRecord(f"larger than {MAX_DOCUMENT_BYTES >> 20} MiB")
    return b"".join(chunks)


def _parse(raw: bytes) -> object:
    try:
        return large_json.decode(raw)
    except (ValueError, RecursionError):
        return _parse_leniently(decode_line(raw.strip(_BLANK)))


def _parse_leniently(text: str) -> object:
    """Parse with the slower standard parser, which takes lone surrogates, NaN and raw tabs."""
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise BadRecord("nested too deeply") from None
    except ValueError:
        raise BadRecord("not valid JSON") from None


def _skip_rest_of_line(stream: IO[bytes]) -> int:
    """Read up to the next newline, and return how many bytes that was."""
    size = 0
    while chunk := stream.readline(_CHUNK_BYTES):
        size += len(chunk)
        if chunk.endswith(b"\n"):
            break
    return size


def _salvage(line: bytes) -> Record | None:
    """Return the whole record at the end of a broken line. After a crash, a new record follows half an old one."""
    if len(line) >= _SALVAGE_MAX_BYTES:
        return None
    start = len(line)
    for _ in range(_SALVAGE_ATTEMPTS):
        start = line.rfind(b'{"', 1, start)
        if start < 0:
            break
        try:
            record: Record = msgspec.json.decode(line[start:])
        except (ValueError, RecursionError):
            continue
        return record
    return None
