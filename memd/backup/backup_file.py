"""A backup is a DuckDB file, then the frames of the second copy, then a footer that says where those begin.

DuckDB ignores what follows its last block. So the file opens as a store, and damage to either half costs nothing.
"""

import os
import shutil
import struct
from contextlib import closing, suppress
from pathlib import Path

from memd.backup.frames import MAGIC
from memd.backup.mirror import Mirror
from memd.backup.parts import FilePart, FramePart
from memd.errors import Unavailable
from memd.store import tables
from memd.store.database import Database, remove

_FOOTER = struct.Struct(f"<Q{len(MAGIC)}s")
_SECRET_TABLE = "tokens"


def write(db: Database, mirror: Mirror, draft: Path, target: Path) -> None:
    """Back a store up. *target* gets its name only once it is whole, also on another disk."""
    partial = target.with_name(f"{target.name}.part")
    try:
        if target.parent.parent == draft.parent:
            target.parent.mkdir(exist_ok=True)
        with db.write_lock():
            db.copy(draft, without=[_SECRET_TABLE])
            with draft.open("ab") as stream:
                start = stream.tell()
                stream.writelines(mirror.frames_without(_SECRET_TABLE))
                stream.write(_FOOTER.pack(start, MAGIC))
        draft.chmod(0o600)
        shutil.move(draft, partial)
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        Path(f"{target}.wal").unlink(missing_ok=True)
        partial.replace(target)
    except OSError as error:
        raise Unavailable(f"Could not write {target}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            remove(draft)
            partial.unlink(missing_ok=True)


def copies_in(path: Path) -> list[FramePart]:
    """Return the copy at the end of a file, if it has one."""
    size = path.stat().st_size - _FOOTER.size
    with path.open("rb") as stream:
        stream.seek(max(0, size))
        start, magic = _FOOTER.unpack(stream.read().ljust(_FOOTER.size))
        if magic != MAGIC or start > size:
            return []
        stream.seek(start)
        raw = stream.read(size - start)
    copy = FramePart.open([lambda: raw], final=True)
    return [copy] if copy else []


def is_covered_by(path: Path, db: Database) -> bool:
    """Whether a store is known to hold, or to have forgotten, all that a backup holds."""
    part = FilePart.open(path)
    if not part:
        return False
    with closing(part):
        ids = part.ids()
    return ids is not None and tables.knows_all(db, ids)
