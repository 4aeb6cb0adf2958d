"""Check the store, and each index against it."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from memd.backup import mirror, recovery
from memd.doctor.findings import fault, note, ok
from memd.index import keywords, vectors
from memd.index.arrays import TOOL, MessageArrays, Snapshot
from memd.protocol import Finding
from memd.store import session_reads
from memd.store.database import Damaged, Database, read_through


def damaged(error: Damaged) -> Finding:
    detail = f"It is damaged: {error.cause}. A running daemon repairs it from the second copy."
    return fault("store", detail, "memd start && memd doctor")


def examine(db: Database) -> Iterator[Finding]:
    read_through(db)
    sessions, messages = session_reads.counts(db)
    yield ok("store", f"Every block is intact. Sessions: {sessions:,}, messages: {messages:,}")
    yield _second_copy(db)
    for path, report in recovery.reports(db):
        yield note("store", report, f"rm {shlex.quote(path)}*" if path != str(db.path) else None)
    (catalog := MessageArrays(db)).catch_up()
    yield _keywords(db, catalog.view)
    yield _vectors(db.path.parent / "vectors", catalog.view)


def _second_copy(db: Database) -> Finding:
    folder = mirror.folder_of(db)
    if not mirror.files(folder):
        return note("second copy", "There is none yet. The daemon makes it within minutes.")
    if broken := mirror.damaged_files(folder):
        return fault("second copy", f"Files that are damaged: {len(broken):,}.", "memd start && memd stop")
    return ok("second copy", f"Every file in {folder} is intact")


def _keywords(db: Database, view: Snapshot) -> Finding:
    folders = sorted(db.path.parent.glob(f"keywords/{keywords.folder_prefix(db.identity)}*"))
    if not folders or not keywords.is_intact(folders[0]):
        return fault("keywords", f"The index is {'damaged' if folders else 'missing'}.", "memd reindex")
    keys, through = keywords.contents(folders[0])
    indexed = np.isin(np.arange(len(view.seq)), keys)
    if missing := int(np.count_nonzero((view.seq > 0) & (view.seq <= through) & ~indexed)):
        return fault("keywords", f"{missing:,} stored messages are not in the index.", "memd reindex")
    if stray := int(np.count_nonzero(indexed & (view.seq == 0))):
        return fault("keywords", f"The index holds {stray:,} messages that are not stored.", "memd reindex")
    if waiting := int(np.count_nonzero(view.seq > through)):
        return note("keywords", f"{waiting:,} messages have yet to be indexed.", "memd start")
    return ok("keywords", "Every message is indexed")


def _vectors(folder: Path, view: Snapshot) -> Finding:
    spoken, done = int(np.count_nonzero((view.seq > 0) & (view.role != TOOL))), 0
    for each in folder.glob("*-*"):
        if not vectors.is_intact(each, len(view.seq)):
            return fault("vectors", "The files are damaged.", "memd reindex --embeddings")
        done = max(done, vectors.count(each, view.seq))
    return ok("vectors", f"Prompts and replies that have theirs: {done:,} of {spoken:,}")
