"""Passages' vectors: sign bits in memory to find candidates, and int8 values in a mapped file to score them."""

from pathlib import Path

import numpy as np
from msgspec import Struct

from memd.index.arrays import Array, grown

CANDIDATES = 1500
"""How many passages the sign bits pick for scoring. A scope with no more than this is searched exactly."""
_SAMPLED = 128
_BLOCK_ROWS = 16_384
_COUNTED = 50_000


class VectorMatches(Struct, frozen=True):
    cosine: float
    passage: int
    values: Array
    """The passage's vector, at any scale."""


def _head_of(dimensions: int) -> np.dtype[np.void]:
    words = -(-dimensions // 64)
    return np.dtype([("key", "<i4"), ("passage", "<i2"), ("last", "?"), ("seq", "<i8"), ("bits", "<u8", (words,))])


def _mapped(folder: Path) -> tuple[Array, Array]:
    """Return the heads and values that both files hold. The folder's name ends in the number of dimensions."""
    dimensions, files = int(folder.name.rpartition("-")[2]), [folder / "heads.bin", folder / "values.bin"]
    shapes = _head_of(dimensions), np.dtype((np.int8, dimensions))
    count = min(file.stat().st_size // shape.itemsize for file, shape in zip(files, shapes, strict=True))
    heads, values = (
        np.memmap(file, shape, "r", shape=count) if count else np.zeros(0, shape)
        for file, shape in zip(files, shapes, strict=True)
    )
    return heads, values


def is_intact(folder: Path, last_key: int) -> bool:
    """Whether the two files tell of the same vectors, going by a sample of their rows."""
    try:
        keys, (heads, values) = _mapped(folder)[0]["key"], (np.array(each[::_SAMPLED]) for each in _mapped(folder))
    except (OSError, ValueError):
        return False
    positive = np.unpackbits(np.ascontiguousarray(heads["bits"]).view(np.uint8), axis=1)[:, : values.shape[1]] > 0
    agree = np.where(positive, values >= 0, values <= 0).all(axis=1) & (values.any(axis=1) == (heads["key"] != 0))
    return bool(agree.all()) and 0 <= keys.min(initial=0) <= keys.max(initial=0) <= last_key


def count(folder: Path, seq_by_key: Array) -> int:
    """Return how many messages have the vectors of their present text."""
    heads = _mapped(folder)[0]
    return len(
        np.unique(heads["key"][(heads["key"] > 0) & (seq_by_key.take(heads["key"], mode="clip") == heads["seq"])])
    )


def _least(distances: Array, count: int) -> Array:
    """Return the places of the *count* smallest, in order of place."""
    step = 1 + len(distances) // _COUNTED  # A sample gives the bound, which is raised if it proves too low.
    bound = int(np.searchsorted(np.bincount(distances[::step]).cumsum(), count // step))
    while len(below := np.flatnonzero(distances <= bound)) < min(count, len(distances)):
        bound += 1
    return np.sort(below[np.argsort(distances[below], kind="stable")[:count]])


class Vectors:
    """Two files that only grow. One thread adds; any thread searches.

    A row counts while its seq is the seq of its key, so the vectors of a changed text lapse by themselves.
    """

    def __init__(self, folder: Path, dimensions: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.dimensions = folder, dimensions
        self._words = -(-dimensions // 64)
        self._head = _head_of(dimensions)
        self._heads_file, self._values_file = folder / "heads.bin", folder / "values.bin"
        self._size = 0
        self._keys, self._seqs = np.zeros(0, np.int32), np.zeros(0, np.int64)
        self._passages, self._bits = np.zeros(0, np.int16), np.zeros((self._words, 0), np.uint64)
        self._last_rows = np.zeros(0, np.int32)  # By key. A text's rows are in a run, by passage.
        self._load()

    def done(self, seq_by_key: Array) -> Array:
        """Return a mask of the keys whose present text has its vectors."""
        mask = np.zeros(len(seq_by_key), bool)
        mask[self._keys[self._current(np.arange(self._size), seq_by_key)]] = True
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

    def nearest(self, query: Array, seq_by_key: Array, allowed: Array, wanted: int) -> dict[int, VectorMatches]:
        """Return the *wanted* closest keys among those that the mask allows."""
        keep, size = max(CANDIDATES, 4 * wanted), self._size
        if 4 * np.count_nonzero(allowed) > len(allowed) and size > 4 * keep:  # Scan all, and look up only the best.
            distance = self._distances(query, self._bits[:, :size])
            if len(rows := self._current(_least(distance, 4 * keep), seq_by_key, allowed)) < keep:
                rows = self._current(np.arange(size), seq_by_key, allowed)
            return self._score(query, rows[_least(distance[rows], keep)], wanted)
        rows = self._current(np.flatnonzero(allowed.take(self._keys[:size], mode="clip")), seq_by_key, allowed)
        if len(rows) > keep:
            rows = rows[_least(self._distances(query, self._bits[:, rows]), keep)]
        return self._score(query, rows, wanted)

    def similarity(self, query: Array, seq_by_key: Array, keys: list[int]) -> dict[int, VectorMatches]:
        """Return how close each of *keys* is, if it has vectors."""
        size, last = self._size, self._last_rows
        ends = [(key, int(last[key])) for key in keys if key < len(last)]
        rows = np.array(
            [
                row
                for key, end in ends
                if end < size and self._keys[end] == key
                for row in range(end - self._passages[end].item(), end + 1)
            ],
            np.int64,
        )
        return self._score(query, np.sort(self._current(rows, seq_by_key)), len(keys))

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

    def _current(self, rows: Array, seq_by_key: Array, allowed: Array | None = None) -> Array:
        keys = self._keys[rows]
        wanted = (seq_by_key.take(keys, mode="clip") == self._seqs[rows]) & (keys > 0)
        current: Array = rows[wanted if allowed is None else wanted & allowed.take(keys, mode="clip")]
        return current

    def _distances(self, query: Array, bits: Array) -> Array:
        """Count the signs that differ, a block at a time so that the work stays in the processor's cache."""
        signs, distance = self._signs(query[None]).T, np.empty(bits.shape[1], np.uint16)
        for start in range(0, len(distance), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            np.bitwise_count(bits[:, block] ^ signs).sum(axis=0, dtype=np.uint16, out=distance[block])
        return distance

    def _score(self, query: Array, rows: Array, wanted: int) -> dict[int, VectorMatches]:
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
            key: VectorMatches(cosine, passage, matrix[row])
            for row, (key, cosine, passage) in zip(order, found, strict=True)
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
        self._last_rows = grown(self._last_rows, int(heads["key"].max(initial=0)) + 1)
        self._last_rows[heads["key"]] = np.arange(start, end)
        self._size = end

    def _load(self) -> None:
        """Take the rows that both files hold, up to the last text that was written whole."""
        for path in (self._heads_file, self._values_file):
            path.touch()
        count = min(
            self._heads_file.stat().st_size // self._head.itemsize, self._values_file.stat().st_size // self.dimensions
        )
        heads = np.memmap(self._heads_file, self._head, "r", shape=count) if count else np.zeros(0, self._head)
        whole = np.flatnonzero(heads["last"])
        self._remember(heads[: whole[-1] + 1 if len(whole) else 0])
        for path, row_bytes in ((self._heads_file, self._head.itemsize), (self._values_file, self.dimensions)):
            with path.open("r+b") as file:
                file.truncate(self._size * row_bytes)
