"""Make one pass over a changed file: run its source plugin, and return the rows and the file's next cursor.

A cursor says how far a file has been read. Nothing is stored here, so this can run in a child process.
"""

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
from memd.ingest.file_signature import FileSignature, signature_of
from memd.ingest.registry import SourceRegistry
from memd.ingest.sqlite import Busy, Unreadable
from memd.ingest.transcript import Transcript
from memd.model.cursor import Cursor
from memd.model.messages import NO_HINT, SessionRow
from memd.runtime.logs import log_failure
from memd.system import files
from memd.text.clean import clean

_FINGERPRINT_BYTES = 1024
# How much of a file's start the sources are shown, if its path does not tell whose it is.
_SAMPLE_BYTES = 2**20
_SAMPLE_LINES = 200


class Job(Struct):
    """A file to read, with all that the reader needs to know about it."""

    path: str
    whose: Attribution
    """The person to whom the file's sessions belong."""
    added_folder: str | None
    """The folder given to `memd watch`, if the file was found through one."""
    cursor: Cursor
    """Where the last pass ended. Its agent is empty if the file's content has to tell."""
    claims_folder: str = ""
    """The folder in which hooks and adapters record that a session belongs to a certain person."""
    excluded: tuple[str, ...] = ()
    """The patterns of the excluded projects."""


class Reading(Struct):
    """What came of one pass over a file."""

    path: str
    cursor: Cursor | None
    """None if the file is gone."""
    sessions: list[SessionRow] = []
    copied: list[int] = []
    """The ids of the messages that were copied from the session which the cursor names as their original."""
    to_revisit: list[int] = []
    """The ids of sessions in other files, which need a pass although they have not changed."""


def read(job: Job, registry: SourceRegistry, tries: int = 3) -> Reading:
    """Read what is new in a file. A failure is not raised, but noted in the cursor.

    Args:
        tries: How often to try a database that is busy.
    """
    try:
        with files.open_regular(job.path) as file:
            signature = signature_of(job.path, os.fstat(file.fileno()))
            cursor = _starting_cursor(job.cursor, signature, file)
            return _run_source(job, file, cursor=cursor, registry=registry)
    except Busy as error:
        if tries > 1:
            return read(job, registry, tries - 1)
        # A signature that no file has makes the next sweep try again.
        return _postponed_reading(job, FileSignature(inode=signature.inode), str(error))
    except Unreadable as error:
        return _postponed_reading(job, signature, str(error))
    except OSError as error:
        return failed_reading(job, str(error.strerror)) if os.path.exists(job.path) else Reading(job.path, None)
    except Exception as error:
        log_failure(f"Reading {job.path}", error)
        return failed_reading(job, f"it is not of the expected shape ({type(error).__name__})")


def failed_reading(job: Job, reason: str) -> Reading:
    """Return a reading that marks the whole file as failed. The file is read from its start when it next changes."""
    try:
        signature = signature_of(job.path, os.stat(job.path))
    except OSError:
        signature = FileSignature()
    return Reading(job.path, Cursor(job.cursor.basis, signature, agent=job.cursor.agent, failure=reason))


def _postponed_reading(job: Job, signature: FileSignature, reason: str) -> Reading:
    """Return a reading that marks a database as failed, but keeps how far it had been read."""
    is_same_file = FileSignature(*job.cursor.signature).inode == signature.inode
    cursor = job.cursor if is_same_file else Cursor(job.cursor.basis, agent=job.cursor.agent)
    return Reading(job.path, msgspec.structs.replace(cursor, signature=signature, more=False, failure=reason))


def _starting_cursor(saved: Cursor, signature: FileSignature, file: io.BufferedReader) -> Cursor:
    """Return a copy of the saved cursor if the pass can go on from it, and otherwise a cursor at the file's start."""
    if saved.database and FileSignature(*saved.signature).inode == signature.inode:
        cursor = deepcopy(saved)
        cursor.failure = ""
    elif saved.offset and (signature == saved.signature or _has_only_grown(saved, signature, file)):
        cursor = deepcopy(saved)
    else:
        cursor = Cursor(saved.basis, agent=saved.agent)
    cursor.signature = signature
    cursor.more = False
    return cursor


def _has_only_grown(saved: Cursor, signature: FileSignature, file: io.BufferedReader) -> bool:
    before = FileSignature(*saved.signature)
    return (
        signature.inode == before.inode
        and signature.size > before.size
        and byte_streams.is_plain(file)
        and _fingerprint(file, saved.offset) == saved.fingerprint
    )


def _run_source(job: Job, file: io.BufferedReader, *, cursor: Cursor, registry: SourceRegistry) -> Reading:
    """Have the file's source read it, and move the cursor on. A file with no source has no sessions."""
    cursor.agent = cursor.agent or _recognise_agent(file, registry)
    source = registry.sources.get(cursor.agent)
    if not source:
        return Reading(job.path, cursor)
    transcript = Transcript(
        path=Path(job.path),
        file=file,
        cursor=cursor,
        whose=job.whose,
        added=Path(job.added_folder) if job.added_folder else None,
        claims_folder=job.claims_folder,
        excluded=job.excluded,
    )
    source.read(transcript)
    is_empty = not FileSignature(*cursor.signature).size
    cursor.is_cut_short = source.writes_whole_records and (is_empty or transcript.ends_mid_line)
    rows = []
    for session in transcript.sessions.values():
        row = session.row()
        row.path = clean(job.path)
        if not row.cwd and row.speaker == "assumed":  # A person typed the prompts, so there was some folder.
            row.folder_hint = row.folder_hint or NO_HINT
        rows.append(row)
        if row.messages:
            cursor.messages += len(row.messages)
            cursor.time = session.time
        cursor.folder_hash = "" if row.cwd else str(session.cwd_sha256 or "")
    cursor.state = transcript.encode_state()
    cursor.fingerprint = _fingerprint(file, cursor.offset)
    copied = [id for session in transcript.sessions.values() for id in session.copied]
    return Reading(job.path, cursor, rows, copied, transcript.to_revisit)


def _fingerprint(file: io.BufferedReader, offset: int) -> int:
    """Return a hash of both ends of what comes before *offset*, to tell an append from a rewrite."""
    size = min(offset, _FINGERPRINT_BYTES)
    ends = os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, offset - size)
    return int.from_bytes(blake2b(ends, digest_size=8).digest())


def _recognise_agent(file: io.BufferedReader, registry: SourceRegistry) -> str:
    """Return the agent whose source recognises one of the file's first records, or "" if none does."""
    sample = io.BytesIO(byte_streams.as_utf8(file).read(_SAMPLE_BYTES))
    file.seek(0)
    for line in islice(jsonl.lines(sample), _SAMPLE_LINES):
        if line.record is None:
            continue
        for source in registry.sources.values():
            if source.recognises(line.record):
                return source.agent
    return ""
