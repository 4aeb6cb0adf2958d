"""Passages' vectors: sign bits in memory to find candidates, and int8 values in a mapped file to score them."""

from pathlib import Path

import numpy as np
from msgspec import Struct

from memd.index.catalog import Array, grown

CANDIDATES = 1500
"""How many passages the sign bits pick for scoring. A scope with no more than this is searched exactly."""


class Similar(Struct, frozen=True):
    cosine: float
    passage: int
    values: Array
    """The passage's vector, at any scale."""


class Vectors:
    """Two files that only grow. One thread adds; any thread searches.

    A row counts while its seq is the seq of its key, so the vectors of a changed text lapse by themselves.
    """

    def __init__(self, folder: Path, dimensions: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.dimensions = folder, dimensions
        self._words = -(-dimensions // 64)
        self._head = np.dtype(
            [("key", "<i4"), ("passage", "<i2"), ("last", "?"), ("seq", "<i8"), ("bits", "<u8", (self._words,))]
        )
        self._heads_file, self._values_file = folder / "heads.bin", folder / "values.bin"
        self._size = 0
        self._keys, self._seqs = np.zeros(0, np.int32), np.zeros(0, np.int64)
        self._passages, self._bits = np.zeros(0, np.int16), np.zeros((self._words, 0), np.uint64)
        self._load()

    def done(self, seq_by_key: Array) -> Array:
        """Return a mask of the keys whose present text has its vectors."""
        mask = np.zeros(len(seq_by_key), bool)
        rows = self._rows(seq_by_key, seq_by_key > 0)
        mask[self._keys[rows]] = True
        return mask

    def add(self, texts: list[tuple[int, int, Array]]) -> None:
        """Store each key, seq and matrix of passages' vectors."""
        matrix = np.concatenate([vectors for *_, vectors in texts])
        heads = np.zeros(len(matrix), self._head)
        heads[["key", "passage", "last", "seq"]] = [
            (key, n, n == len(vectors) - 1, seq) for key, seq, vectors in texts for n in range(len(vectors))
        ]
        heads["bits"] = self._signs(matrix)
        # Each vector gets the whole range of int8, whatever the model; a cosine does not depend on the scale.
        values = np.rint(matrix * (127 / np.abs(matrix).max(axis=1, keepdims=True).clip(1e-9))).astype(np.int8)
        for path, rows in ((self._values_file, values), (self._heads_file, heads)):
            with path.open("r+b") as file:
                file.seek(self._size * rows.strides[0])
                file.write(rows.tobytes())
        self._remember(heads)

    def nearest(self, query: Array, seq_by_key: Array, allowed: Array, wanted: int) -> dict[int, Similar]:
        """Return the *wanted* closest keys among those that the mask allows."""
        rows = self._rows(seq_by_key, allowed)
        if len(rows) > (keep := max(CANDIDATES, 4 * wanted)):
            size = int(rows[-1]) + 1
            chosen = rows if len(rows) < size // 4 else slice(size)  # Picking rows costs more than scanning them.
            distance = np.zeros(len(rows) if chosen is rows else size, np.uint16)
            for column, word in zip(self._bits, self._signs(query[None])[0], strict=True):
                distance += np.bitwise_count(column[chosen] ^ word)
            distance = distance if chosen is rows else distance[rows]
            rows = np.sort(rows[np.argpartition(distance, keep)[:keep]])
        return self._score(query, rows, wanted)

    def similarity(self, query: Array, seq_by_key: Array, keys: list[int]) -> dict[int, Similar]:
        """Return how close each of *keys* is, if it has vectors."""
        allowed = np.zeros(len(seq_by_key), bool)
        allowed[keys] = True
        return self._score(query, self._rows(seq_by_key, allowed), len(keys))

    def scrub(self, seq_by_key: Array) -> None:
        """Overwrite with zeros the rows of the texts that are gone, since a vector tells much about its text."""
        keys, seqs = self._keys[: self._size], self._seqs[: self._size]
        now = seq_by_key.take(keys, mode="clip")
        if len(dead := np.flatnonzero((keys > 0) & (keys < len(seq_by_key)) & ((now == 0) | (now > seqs)))):
            for path, row_bytes in ((self._values_file, self.dimensions), (self._heads_file, self._head.itemsize)):
                rows = np.memmap(path, np.uint8, "r+", shape=(self._size, row_bytes))
                rows[dead] = 0
                rows.flush()
            self._keys[dead], self._bits[:, dead] = 0, 0

    def _rows(self, seq_by_key: Array, allowed: Array) -> Array:
        keys = self._keys[: self._size]
        rows = np.flatnonzero(allowed.take(keys, mode="clip"))
        current: Array = rows[seq_by_key.take(keys[rows], mode="clip") == self._seqs[rows]]
        return current

    def _score(self, query: Array, rows: Array, wanted: int) -> dict[int, Similar]:
        if not len(rows):
            return {}
        # Mapped for this call alone, so that the pages it touches do not stay in the daemon's memory.
        values = np.memmap(self._values_file, np.int8, "r", shape=(int(rows[-1]) + 1, self.dimensions))
        matrix = np.asarray(values[rows], np.float32)
        cosines = matrix @ query / np.sqrt(np.einsum("ij,ij->i", matrix, matrix)).clip(1)
        order = np.argsort(-cosines)
        order = order[np.sort(np.unique(self._keys[rows[order]], return_index=True)[1])[:wanted]]
        found = zip(
            self._keys[rows[order]].tolist(), cosines[order].tolist(), self._passages[rows[order]].tolist(), strict=True
        )
        return {
            key: Similar(cosine, passage, matrix[row]) for row, (key, cosine, passage) in zip(order, found, strict=True)
        }

    def _signs(self, matrix: Array) -> Array:
        padded = np.zeros((len(matrix), self._words * 64), bool)
        padded[:, : self.dimensions] = matrix > 0
        return np.packbits(padded, axis=1).view("<u8")

    def _remember(self, heads: Array) -> None:
        start, end = self._size, self._size + len(heads)
        self._keys, self._seqs = grown(self._keys, end), grown(self._seqs, end)
        self._passages, self._bits = grown(self._passages, end), grown(self._bits, end)
        self._keys[start:end], self._seqs[start:end] = heads["key"], heads["seq"]
        self._passages[start:end], self._bits[:, start:end] = heads["passage"], heads["bits"].T
        self._size = end

    def _load(self) -> None:
        """Take the rows that both files hold, up to the last text that was written whole."""
        for path in (self._heads_file, self._values_file):
            path.touch()
        count = min(
            self._heads_file.stat().st_size // self._head.itemsize, self._values_file.stat().st_size // self.dimensions
        )
        heads = np.fromfile(self._heads_file, self._head, count)
        whole = np.flatnonzero(heads["last"])
        self._remember(heads[: whole[-1] + 1 if len(whole) else 0])
        for path, row_bytes in ((self._heads_file, self._head.itemsize), (self._values_file, self.dimensions)):
            with path.open("r+b") as file:
                file.truncate(self._size * row_bytes)
