"""Check, for `memd doctor`, the store's file, its second copy, and the two search indexes against the store.

The *store* is memd's database, and its *second copy* is the set of files from which the daemon repairs it. A *key* is
the store's number for a message. A *seq* is a rising number that a message gets whenever it changes. A `Snapshot` holds
the messages' fields as arrays, indexed by key.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from memd.backup import mirror, set_aside
from memd.doctor.findings import fault, note, ok
from memd.index import keywords, vectors
from memd.index.arrays import MessageArrays, Snapshot
from memd.index.coverage import needs_vectors
from memd.protocol import Finding
from memd.store import session_reads
from memd.store.database import Database, verify_blocks
from memd.system.paths import Paths


def check_store(db: Database, paths: Paths) -> Iterator[Finding]:
    """Report on the store, its second copy, recent recoveries and the indexes. Raise Damaged for a damaged store."""
    verify_blocks(db)
    session_count, message_count = session_reads.counts(db)
    yield ok("store", f"Every block is intact. Sessions: {session_count:,}, messages: {message_count:,}")
    yield _check_second_copy(db)
    for report in set_aside.recovery_reports(db):
        path = Path(report["path"])
        yield note("store", report["reason"], None if path == db.path else set_aside.removal_command(path))
    arrays = MessageArrays(db)
    arrays.catch_up()
    yield _check_keywords(Path(paths.keywords), db.identity, arrays.snapshot)
    yield _check_vectors(Path(paths.vectors), arrays.snapshot)


def _check_second_copy(db: Database) -> Finding:
    folder = mirror.folder_of(db)
    if not mirror.files(folder):
        return note("second copy", "There is none yet. The daemon makes it within minutes.")
    if damaged := mirror.damaged_files(folder):
        return fault("second copy", f"Files that are damaged: {len(damaged):,}.", "memd start && memd stop")
    return ok("second copy", f"Every file in {folder} is intact")


def _check_keywords(parent_folder: Path, store_identity: str, messages: Snapshot) -> Finding:
    folders = sorted(parent_folder.glob(f"{keywords.folder_prefix(store_identity)}*"))
    if not folders:
        return fault("keywords", "The index is missing.", "memd reindex")
    if not keywords.is_intact(folders[0]):
        return fault("keywords", "The index is damaged.", "memd reindex")
    indexed_keys, indexed_seq = keywords.keys_and_last_seq(folders[0])

    # These arrays have one item for each key. The seq is 0 for a key that belongs to no message.
    is_stored = messages.seq > 0
    is_indexed = np.isin(np.arange(len(messages.seq)), indexed_keys)
    is_waiting = messages.seq > indexed_seq  # Changed since the index was last brought up to date.
    if missing := np.count_nonzero(is_stored & ~is_waiting & ~is_indexed):
        return fault("keywords", f"{missing:,} stored messages are not in the index.", "memd reindex")
    if stray := np.count_nonzero(is_indexed & ~is_stored):
        return fault("keywords", f"The index holds {stray:,} messages that are not stored.", "memd reindex")
    if waiting := np.count_nonzero(is_waiting):
        return note("keywords", f"{waiting:,} messages have yet to be indexed.", "memd start")
    return ok("keywords", "Every message is indexed")


def _check_vectors(parent_folder: Path, messages: Snapshot) -> Finding:
    wanted_seqs = np.where(needs_vectors(messages), messages.seq, 0)
    wanted = np.count_nonzero(wanted_seqs)
    embedded = 0
    for folder in parent_folder.glob("*-*"):  # A folder of vectors has a name that ends in "-DIMENSIONS".
        if not vectors.is_intact(folder, len(messages.seq)):
            return fault("vectors", "The files are damaged.", "memd reindex --embeddings")
        embedded = max(embedded, vectors.count_embedded(folder, wanted_seqs))
    return ok("vectors", f"Prompts and replies that have theirs: {embedded:,} of {wanted:,}")
