"""Stand in for hours of embedding, and compare the quantised search with an exact one."""

from contextlib import closing

import numpy as np

from memd.index.arrays import TOOL, MessageArrays
from memd.index.vectors import Vectors
from memd.store.database import Database

DIMENSIONS = 384


def fill_in(data):
    """Give each message that has none a blend of three real vectors. Return the recall@10 of 50 more such blends."""
    with closing(Database(data / "memd.duckdb", read_only=True)) as db:
        (catalog := MessageArrays(db)).catch_up()
    view, (folder,), random = catalog.snapshot, (data / "vectors").iterdir(), np.random.default_rng(1)
    real, vectors = _unit(_values(folder)[:5000]), Vectors(folder, DIMENSIONS)

    def blends(count):
        parts = (random.random((count, 1), np.float32) * real[random.integers(len(real), size=count)] for _ in range(3))
        return _unit(sum(parts))

    missing = np.flatnonzero((view.seq > 0) & (view.role != TOOL) & ~vectors.embedded_mask(view.seq))
    for keys in np.array_split(missing, len(missing) // 20_000 + 1) if len(missing) else ():
        vectors.add(list(zip(keys.tolist(), view.seq[keys].tolist(), blends(len(keys))[:, None], strict=True)))
    return agreement(vectors, view.seq, blends(50))


def agreement(vectors, seqs, queries):
    """Return the share of the exact ten closest messages that the quantised search finds."""
    values, found = _values(vectors.folder), []
    cosines = np.concatenate([_unit(values[at : at + 50_000]) @ queries.T for at in range(0, len(values), 50_000)])
    for query, column in zip(queries, cosines.T, strict=True):
        best = np.argpartition(-column, 200)[:200]
        exact = list(dict.fromkeys(vectors._keys[best[np.argsort(-column[best])]].tolist()))[:10]
        found.append(len(vectors.nearest(query, seqs, seqs > 0, 10).keys() & set(exact)) / 10)
    return float(np.mean(found))


def _values(folder):
    return np.memmap(folder / "values.bin", np.int8, "r").reshape(-1, DIMENSIONS)


def _unit(rows):
    rows = np.asarray(rows, np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)
