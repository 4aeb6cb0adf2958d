"""Turn a changed file into rows and its next cursor. For a backlog this runs in a child process."""

import gc
import io
import os
from copy import deepcopy
from hashlib import blake2b
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from memd.ingest import byte_streams, jsonl
from memd.ingest.attribution import Attribution
from memd.ingest.registry import SourceRegistry
from memd.ingest.sqlite import Busy, Unreadable, signature
from memd.ingest.transcript import Transcript
from memd.model.cursor import Cursor
from memd.model.messages import NO_HINT, SessionRow
from memd.runtime import malloc
from memd.runtime.child import attach
from memd.system import files
from memd.text.clean import clean

_FINGERPRINT_BYTES = 1024
_SNIFF_BYTES = 2**20


class Job(Struct):
    path: str
    whose: Attribution
    added_folder: str | None
    cursor: Cursor
    """Where the last pass ended. Its agent is empty if the content has to tell."""
    claims: str = ""
    """The folder that says whose some sessions are."""
    excluded: tuple[str, ...] = ()
    """The patterns of the excluded projects."""


class Reading(Struct):
    path: str
    cursor: Cursor | None
    """None if the file is gone."""
    sessions: list[SessionRow] = []


def read(job: Job, registry: SourceRegistry, tries: int = 3) -> Reading:
    try:
        with files.open_regular(job.path) as file:
            now = signature(job.path, os.fstat(file.fileno()))
            return _read(job, file, now, registry)
    except Busy as error:  # A signature that no file has makes the next sweep try again.
        return read(job, registry, tries - 1) if tries > 1 else _put_off(job, (now[0], 0, 0, 0), str(error))
    except Unreadable as error:
        return _put_off(job, now, str(error))
    except OSError as error:
        return failed(job, str(error.strerror)) if os.path.exists(job.path) else Reading(job.path, None)
    except Exception as error:
        return failed(job, f"it is not of the expected shape ({type(error).__name__})")


def failed(job: Job, reason: str) -> Reading:
    """Report the whole file. It is read from its start when it next changes."""
    try:
        now = signature(job.path, os.stat(job.path))
    except OSError:
        now = (0, 0, 0, 0)
    return Reading(job.path, Cursor(job.cursor.basis, now, agent=job.cursor.agent, failure=reason))


def _put_off(job: Job, now: tuple[int, int, int, int], reason: str) -> Reading:
    """Report a database, and keep how far it had been read."""
    cursor = job.cursor if job.cursor.signature[0] == now[0] else Cursor(job.cursor.basis, agent=job.cursor.agent)
    return Reading(job.path, msgspec.structs.replace(cursor, signature=now, more=False, failure=reason))


def _read(job: Job, file: io.BufferedReader, now: tuple[int, int, int, int], registry: SourceRegistry) -> Reading:
    cursor = _resumed(job.cursor, now, file) or Cursor(job.cursor.basis, agent=job.cursor.agent)
    cursor.signature, cursor.more = now, False
    cursor.agent = cursor.agent or _recognised(file, registry)
    if not (source := registry.sources.get(cursor.agent)):
        return Reading(job.path, cursor)
    added = Path(job.added_folder) if job.added_folder else None
    transcript = Transcript(Path(job.path), file, cursor, job.whose, added, job.claims, job.excluded)
    source.read(transcript)
    rows = []
    for session in transcript.sessions.values():
        rows.append(session.row())
        rows[-1].path = clean(job.path)
        cursor.messages += len(rows[-1].messages)
        cursor.time = session.time if rows[-1].messages else cursor.time
        cursor.folder_hash = "" if rows[-1].cwd else str(session.cwd_sha256 or "")
        if not rows[-1].cwd and rows[-1].speaker == "assumed":  # A person was at work in some folder.
            rows[-1].folder_hint = rows[-1].folder_hint or NO_HINT
    cursor.state = transcript.packed_state()
    cursor.fingerprint = _fingerprint(file, cursor.offset)
    return Reading(job.path, cursor, rows)


def _resumed(cursor: Cursor, now: tuple[int, int, int, int], file: io.BufferedReader) -> Cursor | None:
    """Return the cursor if the file has only grown since it was saved, or is the same database."""
    inode, size, *_ = cursor.signature
    if cursor.database and now[0] == inode:
        return msgspec.structs.replace(deepcopy(cursor), failure="")
    grown = now[0] == inode and now[1] > size and byte_streams.as_utf8(file) is file
    if cursor.offset and (
        now == cursor.signature or (grown and _fingerprint(file, cursor.offset) == cursor.fingerprint)
    ):
        return deepcopy(cursor)
    return None


def _fingerprint(file: io.BufferedReader, offset: int) -> int:
    size = min(offset, _FINGERPRINT_BYTES)
    ends = os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, offset - size)
    return int.from_bytes(blake2b(ends, digest_size=8).digest())


def _recognised(file: io.BufferedReader, registry: SourceRegistry) -> str:
    head = io.BytesIO(byte_streams.as_utf8(file).read(_SNIFF_BYTES))
    file.seek(0)
    for line in islice(jsonl.lines(head), 200):
        for source in registry.sources.values():
            if line.record is not None and source.recognises(line.record):
                return source.agent
    return ""


def main() -> None:
    (parent,) = attach()
    os.nice(5)
    malloc.hoard()
    registry = SourceRegistry()
    gc.freeze()
    gc.set_threshold(100_000)  # Parsed JSON has no cycles, and looking for them took a tenth of the time.
    while True:
        parent.send([read(job, registry) for job in parent.recv()])


if __name__ == "__main__":
    from memd.ingest.reader import main as imported_main  # Its classes must pickle under the module's real name.

    imported_main()
