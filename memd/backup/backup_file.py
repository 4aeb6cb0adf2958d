"""Write and inspect a backup file, which holds every row of the store twice.

A backup is a DuckDB file, then the same rows as frames (the format of memd's automatic second copy), then a footer that
says where the frames begin. DuckDB ignores what follows its last block. So the file opens as a store, and damage to
only one half loses no rows.
"""

import os
import shutil
import struct
from contextlib import closing, suppress
from pathlib import Path

from memd.backup.frames import MAGIC
from memd.backup.mirror import Mirror
from memd.backup.store_states import FileState, FrameState
from memd.errors import Unavailable
from memd.store import tables
from memd.store.database import Database
from memd.store.database_files import delete_database, log_path

_FOOTER = struct.Struct(f"<Q{len(MAGIC)}s")
"""The offset of the first frame, and the magic bytes."""
_SECRET_TABLE = "tokens"


def write(db: Database, mirror: Mirror, *, draft: Path, target: Path) -> None:
    """Write a backup of a store, without its HTTP tokens. Raise Unavailable if that fails.

    Args:
        mirror: The store's second copy, which gives the frames.
        draft: Where the backup is put together. It must be in the data folder, as DuckDB may write nowhere else.
        target: The backup's path. The file gets that name only once it is whole, also on another disk.
    """
    partial = target.with_name(f"{target.name}.part")
    is_in_own_subfolder = target.parent.parent == draft.parent
    try:
        if is_in_own_subfolder:
            target.parent.mkdir(exist_ok=True)
        _write_draft(db, mirror, draft)
        shutil.move(draft, partial)
        with partial.open("rb+") as stream:
            os.fsync(stream.fileno())
        log_path(target).unlink(missing_ok=True)
        partial.replace(target)
    except OSError as error:
        raise Unavailable(f"Could not write {target}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            delete_database(draft)
            partial.unlink(missing_ok=True)


def read_frames(path: Path) -> FrameState | None:
    """Return the frames at the end of a file, or None if it has none that can be read."""
    footer_start = path.stat().st_size - _FOOTER.size
    if footer_start < 0:
        return None
    with path.open("rb") as stream:
        stream.seek(footer_start)
        frames_start, magic = _FOOTER.unpack(stream.read(_FOOTER.size))
        if magic != MAGIC or frames_start > footer_start:
            return None
        stream.seek(frames_start)
        raw = stream.read(footer_start - frames_start)
    return FrameState.open([lambda: raw], is_final=True)


def is_covered_by(path: Path, db: Database) -> bool:
    """Whether a store is known to hold, or to have forgotten, all that the backup at *path* holds."""
    backup = FileState.open(path)
    if not backup:
        return False
    with closing(backup):
        ids = backup.content_ids()
    return ids is not None and tables.knows_all(db, ids)


def _write_draft(db: Database, mirror: Mirror, draft: Path) -> None:
    with db.write_lock():
        db.copy_to(draft, without=[_SECRET_TABLE])
        with draft.open("ab") as stream:
            frames_start = stream.tell()
            stream.writelines(mirror.frames_without(_SECRET_TABLE))
            stream.write(_FOOTER.pack(frames_start, MAGIC))
    draft.chmod(0o600)
