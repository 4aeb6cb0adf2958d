"""Give every message a synthetic vector, and measure how often the quantised search agrees with an exact one.

speed.py uses this in place of hours of embedding.
"""

from contextlib import closing

import numpy as np

from memd.index.arrays import TOOL, MessageArrays
from memd.index.vectors import Vectors
from memd.store.database import Database

DIMENSIONS = 384
REAL_VECTORS = 5000
BATCH = 20_000
QUERIES = 50
CLOSEST = 10
EXACT_CANDIDATES = 200
"""A message can have several vectors, so its ten closest messages are taken from this many."""


def fill_in(data):
    """Give each message that has no vector a blend of three real ones. Return the recall@10 of more such blends."""
    with closing(Database(data / "memd.duckdb", read_only=True)) as db:
        arrays = MessageArrays(db)
        arrays.catch_up()
    messages = arrays.snapshot
    (folder,) = (data / "vectors").iterdir()
    real = _unit(_values(folder)[:REAL_VECTORS])
    vectors = Vectors(folder, DIMENSIONS)
    random = np.random.default_rng(1)

    def blends(count):
        parts = (random.random((count, 1), np.float32) * real[random.integers(len(real), size=count)] for _ in range(3))
        return _unit(sum(parts))

    missing = np.flatnonzero((messages.seq > 0) & (messages.role != TOOL) & ~vectors.embedded_mask(messages.seq))
    for start in range(0, len(missing), BATCH):
        keys = missing[start : start + BATCH]
        seqs = messages.seq[keys]
        vectors.add(list(zip(keys.tolist(), seqs.tolist(), blends(len(keys))[:, None], strict=True)))
    return agreement(vectors, messages.seq, blends(QUERIES))


def agreement(vectors, seqs, queries):
    """Return the share of the exact ten closest messages that the quantised search finds."""
    values = _values(vectors.folder)
    batches = (values[start : start + BATCH] for start in range(0, len(values), BATCH))
    cosines = np.concatenate([_unit(batch) @ queries.T for batch in batches])
    shares = []
    for query, column in zip(queries, cosines.T, strict=True):
        candidates = np.argpartition(-column, EXACT_CANDIDATES)[:EXACT_CANDIDATES]
        closest_first = candidates[np.argsort(-column[candidates])]
        exact = list(dict.fromkeys(vectors._keys[closest_first].tolist()))[:CLOSEST]
        found = vectors.nearest(query, seqs, seqs > 0, CLOSEST)
        shares.append(len(found.keys() & set(exact)) / CLOSEST)
    return float(np.mean(shares))


def _values(folder):
    return np.memmap(folder / "values.bin", np.int8, "r").reshape(-1, DIMENSIONS)


def _unit(rows):
    rows = np.asarray(rows, np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)
