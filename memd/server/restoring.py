"""Add what a backup holds to the store. It is a one-way sync: nothing is lost, and nothing forgotten returns."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from memd.config import Exclude, Sync
from memd.errors import Invalid, NotFound, Unavailable
from memd.memories.library import Library
from memd.store import feed, local, salvage
from memd.store.database import Damaged, Database
from memd.store.feed import Position, Traits
from memd.sync.privacy import Privacy
from memd.sync.projects import Projects
from memd.sync.receiving import Receiver
from memd.sync.sending import Sender

SCRATCH = "restoring"
_HERE = "here"


class _SameNames(Projects):
    def notice(self, names: Iterable[str] | None = None) -> None:
        pass

    def names_here(self, names: Iterable[str], sent: Iterable[Traits], peer: str) -> dict[str, str]:
        return {name: name for name in names}

    def ids_here(self, id: int, sent: Iterable[Traits]) -> list[int]:
        return [id]


class Side:
    def __init__(self, db: Database, library: Library | None = None, exclude: Exclude | None = None) -> None:
        self.db, library = db, library or Library(db, on_change=lambda: None)
        projects = _SameNames(db, library, "/")
        self._sender = Sender(
            db, library, projects, Privacy(db, Sync()), f"{_HERE} {_HERE}", lambda _: False, memories_only=False
        )
        self._receiver = Receiver(db, library, projects, exclude or Exclude(), _HERE)

    def pass_tombstones(self, other: "Side") -> None:
        at = Position()
        while at.stones < feed.last_stone(self.db):
            with self.db.sole_writer():
                batch = self._sender.stones(at)
            with other.db.sole_writer():
                other._receiver.stones(batch, 0)
            at = batch.position

    def pass_rows(self, other: "Side") -> None:
        at, applied = Position(), -1
        while at.rows < self.db.seq:
            with other.db.sole_writer():
                if applied != (applied := feed.last_stone(other.db)):
                    other.pass_tombstones(self)
                other._receiver.rows(batch := self._sender.rows(at), _HERE)
            at = batch.position


def restore(live: Side, path: Path) -> int:
    """Return how many rows of a damaged file could not be read. Tokens are not brought back, as they may be revoked."""
    with _working_copy(path, live.db.path.parent / SCRATCH) as (db, lost):
        _add_settings(db, live.db)
        (backup := Side(db)).pass_tombstones(live)
        backup.pass_rows(live)
    return lost


def _add_settings(source: Database, target: Database) -> None:
    (spans, unheard), (own_spans, own_unheard) = local.pauses(source), local.pauses(target)
    local.add_pauses(target, [each for each in spans if each[0] not in dict(own_spans)])
    local.add_unheard(target, unheard - own_unheard)
    if not local.added_sources(target) and not local.buckets(target):
        for path, actor in local.added_sources(source).items():
            local.set_source(target, path, actor)
        for url, bucket in local.buckets(source).items():
            local.set_bucket(target, url, bucket)


@contextmanager
def _working_copy(path: Path, scratch: Path) -> Iterator[tuple[Database, int]]:
    """The file itself is only read, since opening a store can write to it."""
    if not path.is_file():
        raise NotFound(f"There is no file {path}")
    scratch.mkdir(exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            given, lost = Path(folder, "given.duckdb"), 0
            for suffix in ("", ".wal"):
                if not suffix or Path(f"{path}{suffix}").is_file():
                    shutil.copyfile(f"{path}{suffix}", f"{given}{suffix}")
            db = _opened(given, path)
            try:
                salvage.read_through(db)
            except Damaged:
                db.close()
                with closing(Database(readable := Path(folder, "readable.duckdb"))) as empty:
                    lost = salvage.fill(empty, given)
                db = _opened(readable, path)
            with closing(db):
                yield db, lost
    except OSError as error:
        raise Unavailable(f"Could not read {path} into {scratch}: {error.strerror}.") from None


def _opened(copy: Path, original: Path) -> Database:
    try:
        return Database(copy)
    except Damaged:
        if (wal := Path(f"{copy}.wal")).exists():  # The damage may be in the log alone.
            wal.unlink()
            return _opened(copy, original)
        advice = "For an export, use: memd import"
        raise Invalid(f"{original} is not a backup of memd's, or is too damaged to read. {advice}") from None
    except Unavailable as error:
        raise Unavailable(str(error).replace(str(copy), str(original))) from None
