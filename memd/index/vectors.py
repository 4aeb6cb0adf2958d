"""Store the vectors of messages' passages, and find those closest to a query's.

A folder holds two files, each with one row for each passage. values.bin has the vector, as int8 values. heads.bin has
its *head*: the message's key and seq, the passage's number, whether it is the message's last, and the vector's sign
bits. The heads are kept in memory. A search picks candidates by their sign bits, and reads only their values.

*seq_by_key* is always the array of each message's present seq, or 0 where it is gone. A row is *current* while its seq
is that of its key, so the vectors of a changed text are ignored without being deleted.

A *passage* is one of the overlapping pieces into which a long message is cut. A *key* is the number of a message or
session in this store. A *seq* is the number that the store gives to each write, in rising order. A *scope* is the
messages that a search may return, given as a mask with a boolean for each key.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from memd.index.arrays import Array, first_occurrences, with_capacity

CANDIDATES = 1500
"""How many passages are picked by the signs that they share with the query. A smaller scope is searched exactly."""
_FEWEST_SCORED = 500
"""How many of those have their values read. In a large file, each costs a page fault: 10 ms for 1,500."""
_PASSAGES_A_MESSAGE = 4
"""How many passages are picked for each message that is wanted, since several may be of one message."""
_HEADS_FILE = "heads.bin"
_VALUES_FILE = "values.bin"
_WORD_BITS = 64
_INT8_MAX = 127
_CHECKED_ONE_IN = 128
"""`is_intact` checks one row in this many."""
_BLOCK_ROWS = 16_384
"""How many rows' sign bits are compared at a time."""
_SAMPLE_SIZE = 50_000
"""About how many distances `_smallest` samples."""
_WIDE_SCOPE_ONE_IN = 4
"""A scope with more than one message in this many is searched by scanning all rows."""


class TextVectors(NamedTuple):
    """The vectors of one message's text."""

    key: int
    seq: int
    matrix: Array
    """A row for each passage."""


class VectorMatches(Struct, frozen=True):
    """The passage of a message that is closest to a query."""

    cosine: float
    passage: int
    """The passage's number within its message."""
    values: Array
    """The passage's vector, at any scale."""


def dimensions_of(folder: Path) -> int:
    """Return the size of the vectors in a folder, with which its name ends."""
    return int(folder.name.rpartition("-")[2])


def is_intact(folder: Path, last_key: int) -> bool:
    """Return whether a folder's two files agree, going by a sample of their rows, and name no key past *last_key*."""
    try:
        all_heads, all_values = _map_files(folder, dimensions_of(folder))
        heads = np.array(all_heads[::_CHECKED_ONE_IN])
        values = np.array(all_values[::_CHECKED_ONE_IN])
    except (OSError, ValueError):
        return False
    bits = np.unpackbits(np.ascontiguousarray(heads["bits"]).view(np.uint8), axis=1)
    is_positive = bits[:, : values.shape[1]] > 0
    signs_agree = np.where(is_positive, values >= 0, values <= 0).all()
    scrubbing_agrees = (values.any(axis=1) == (heads["key"] != 0)).all()
    keys = all_heads["key"]
    return bool(signs_agree and scrubbing_agrees and keys.min(initial=0) >= 0 and keys.max(initial=0) <= last_key)


def count_embedded(folder: Path, seq_by_key: Array) -> int:
    """Return how many messages have the vectors of their present text."""
    heads, _ = _map_files(folder, dimensions_of(folder))
    keys = heads["key"]
    is_current = (keys > 0) & (seq_by_key.take(keys, mode="clip") == heads["seq"])
    return len(np.unique(keys[is_current]))


class Vectors:
    """The vectors in one folder, whose files only grow. One thread adds, and any thread may search."""

    def __init__(self, folder: Path, dimensions: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.dimensions = dimensions
        self._words = _words_for(dimensions)
        self._head_type = _head_type(dimensions)
        self._heads_file = folder / _HEADS_FILE
        self._values_file = folder / _VALUES_FILE
        self._row_bytes = {self._values_file: dimensions, self._heads_file: self._head_type.itemsize}
        self._size = 0
        """How many rows there are. The arrays below have room for more."""
        self._keys: Array = np.zeros(0, np.int32)
        self._seqs: Array = np.zeros(0, np.int64)
        self._passages: Array = np.zeros(0, np.int16)
        self._bits: Array = np.zeros((self._words, 0), np.uint64)
        """A column for each row."""
        self._last_rows: Array = np.zeros(0, np.int32)
        """By key, the row of a message's last passage. The rows of its other passages come just before."""
        self._load()

    def embedded_mask(self, seq_by_key: Array) -> Array:
        """Return a mask of the keys whose present text has its vectors."""
        mask = np.zeros(len(seq_by_key), bool)
        mask[self._keys[self._current_rows(np.arange(self._size), seq_by_key)]] = True
        return mask

    def add(self, texts: Sequence[tuple[int, int, Array]]) -> None:
        """Append the vectors of some messages, each given as `TextVectors` lays them out."""
        labels = []
        for key, seq, vectors in texts:
            labels += [(key, passage, passage == len(vectors) - 1, seq) for passage in range(len(vectors))]
        matrix = np.concatenate([vectors for _, _, vectors in texts])
        heads = np.zeros(len(matrix), self._head_type)
        heads[["key", "passage", "last", "seq"]] = labels
        heads["bits"] = self._sign_bits(matrix)
        # Each vector gets the whole range of int8, whatever the model; a cosine does not depend on the scale.
        scale = _INT8_MAX / np.abs(matrix).max(axis=1, keepdims=True).clip(1e-9)
        values = np.rint(matrix * scale).astype(np.int8)
        for path, rows in ((self._values_file, values), (self._heads_file, heads)):
            with path.open("r+b") as file:
                file.seek(self._size * self._row_bytes[path])
                file.write(rows.tobytes())
        self._append_heads(heads)

    def nearest(self, query: Array, seq_by_key: Array, allowed: Array, wanted: int) -> dict[int, VectorMatches]:
        """Return by key, closest first, the *wanted* closest messages among those that the mask allows."""
        candidates = max(CANDIDATES, _PASSAGES_A_MESSAGE * wanted)
        size = self._size
        with_spares = _WIDE_SCOPE_ONE_IN * candidates
        if _WIDE_SCOPE_ONE_IN * np.count_nonzero(allowed) > len(allowed) and size > with_spares:
            # Scan all rows, and look up only for the closest whether they are in scope.
            distances = self._hamming_distances(query, self._bits[:, :size])
            rows = self._current_rows(_smallest(distances, with_spares), seq_by_key, allowed)
            if len(rows) < candidates:
                rows = self._current_rows(np.arange(size), seq_by_key, allowed)
            rows = rows[_smallest(distances[rows], candidates)]
            return self._score(query, self._most_promising(query, rows, wanted), wanted)
        in_scope = np.flatnonzero(allowed.take(self._keys[:size], mode="clip"))
        rows = self._current_rows(in_scope, seq_by_key, allowed)
        if len(rows) > candidates:
            distances = self._hamming_distances(query, self._bits[:, rows])
            rows = self._most_promising(query, rows[_smallest(distances, candidates)], wanted)
        return self._score(query, rows, wanted)

    def similarity(self, query: Array, seq_by_key: Array, keys: list[int]) -> dict[int, VectorMatches]:
        """Return how close each of *keys* is to the query. Those without vectors are left out."""
        size = self._size
        last_rows = self._last_rows
        rows: list[int] = []
        for key in keys:
            if key >= len(last_rows):
                continue
            last = int(last_rows[key])
            if last < size and self._keys[last] == key:
                rows += range(last - self._passages[last].item(), last + 1)
        current = self._current_rows(np.array(rows, np.int64), seq_by_key)
        return self._score(query, np.sort(current), len(keys))

    def scrub(self, seq_by_key: Array) -> None:
        """Overwrite with zeros the rows of the texts that are gone, since a vector tells much about its text."""
        keys = self._keys[: self._size]
        present_seqs = seq_by_key.take(keys, mode="clip")
        is_known = (keys > 0) & (keys < len(seq_by_key))
        is_gone = (present_seqs == 0) | (present_seqs > self._seqs[: self._size])
        gone = np.flatnonzero(is_known & is_gone)
        if not len(gone):
            return
        for path, row_bytes in self._row_bytes.items():
            rows = np.memmap(path, np.uint8, "r+", shape=(self._size, row_bytes))
            rows[gone] = 0
            rows.flush()
        self._keys[gone] = 0
        self._bits[:, gone] = 0

    def _current_rows(self, rows: Array, seq_by_key: Array, allowed: Array | None = None) -> Array:
        """Return those of *rows* that are current, and whose keys the mask allows."""
        keys = self._keys[rows]
        is_kept = (seq_by_key.take(keys, mode="clip") == self._seqs[rows]) & (keys > 0)
        if allowed is not None:
            is_kept &= allowed.take(keys, mode="clip")
        kept: Array = rows[is_kept]
        return kept

    def _hamming_distances(self, query: Array, bits: Array) -> Array:
        """Count the signs that differ, a block at a time so that the work stays in the processor's cache."""
        query_bits = self._sign_bits(query[None]).T
        distances = np.empty(bits.shape[1], np.uint16)
        for start in range(0, len(distances), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            np.bitwise_count(bits[:, block] ^ query_bits).sum(axis=0, dtype=np.uint16, out=distances[block])
        return distances

    def _most_promising(self, query: Array, rows: Array, wanted: int) -> Array:
        """Return, sorted, the *rows* that are worth reading. Here each sign weighs as much as the query's value."""
        signs = np.unpackbits(np.ascontiguousarray(self._bits[:, rows].T).view(np.uint8), axis=1)
        agreement = signs[:, : self.dimensions].astype(np.float32) @ query
        best = np.argsort(-agreement)[: max(_FEWEST_SCORED, _PASSAGES_A_MESSAGE * wanted)]
        return np.sort(rows[best])

    def _score(self, query: Array, rows: Array, wanted: int) -> dict[int, VectorMatches]:
        """Return the *wanted* closest messages among the sorted *rows*, each by its closest passage."""
        if not len(rows):
            return {}
        # Mapped for this call alone, so that the pages it touches do not stay in the daemon's memory.
        values = np.memmap(self._values_file, np.int8, "r", shape=(int(rows[-1]) + 1, self.dimensions))
        matrix = np.asarray(values[rows], np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix)).clip(1)
        cosines = matrix @ query / lengths
        order = np.argsort(-cosines)
        order = order[first_occurrences(self._keys[rows[order]])[:wanted]]
        keys = self._keys[rows[order]].tolist()
        passages = self._passages[rows[order]].tolist()
        return {
            key: VectorMatches(cosine, passage, matrix[position])
            for position, key, cosine, passage in zip(order, keys, cosines[order].tolist(), passages, strict=True)
        }

    def _sign_bits(self, matrix: Array) -> Array:
        padded = np.zeros((len(matrix), self._words * _WORD_BITS), bool)
        padded[:, : self.dimensions] = matrix > 0
        return np.packbits(padded, axis=1).view("<u8")

    def _append_heads(self, heads: Array) -> None:
        start = self._size
        end = start + len(heads)
        self._keys = with_capacity(self._keys, end)
        self._seqs = with_capacity(self._seqs, end)
        self._passages = with_capacity(self._passages, end)
        self._bits = with_capacity(self._bits, end)
        self._last_rows = with_capacity(self._last_rows, int(heads["key"].max(initial=0)) + 1)
        self._keys[start:end] = heads["key"]
        self._seqs[start:end] = heads["seq"]
        self._passages[start:end] = heads["passage"]
        self._bits[:, start:end] = heads["bits"].T
        self._last_rows[heads["key"]] = np.arange(start, end)
        self._size = end  # Last, since a search on another thread goes by it.

    def _load(self) -> None:
        """Read the heads up to the last message that was written whole, and cut off what a crash left after it."""
        for path in self._row_bytes:
            path.touch()
        heads, _ = _map_files(self.folder, self.dimensions)
        message_ends = np.flatnonzero(heads["last"])
        whole_rows = message_ends[-1] + 1 if len(message_ends) else 0
        self._append_heads(heads[:whole_rows])
        for path, row_bytes in self._row_bytes.items():
            with path.open("r+b") as file:
                file.truncate(self._size * row_bytes)


def _words_for(dimensions: int) -> int:
    """Return how many 64-bit words hold one vector's sign bits."""
    return math.ceil(dimensions / _WORD_BITS)


def _head_type(dimensions: int) -> np.dtype[np.void]:
    words = _words_for(dimensions)
    return np.dtype([("key", "<i4"), ("passage", "<i2"), ("last", "?"), ("seq", "<i8"), ("bits", "<u8", (words,))])


def _map_files(folder: Path, dimensions: int) -> tuple[Array, Array]:
    """Return the heads and the values of the rows that both files hold, mapped for reading."""
    heads_file = folder / _HEADS_FILE
    values_file = folder / _VALUES_FILE
    head_type = _head_type(dimensions)
    value_type = np.dtype((np.int8, dimensions))
    rows = min(heads_file.stat().st_size // head_type.itemsize, values_file.stat().st_size // value_type.itemsize)
    if not rows:  # An empty file cannot be mapped.
        return np.zeros(0, head_type), np.zeros(0, value_type)
    return np.memmap(heads_file, head_type, "r", shape=rows), np.memmap(values_file, value_type, "r", shape=rows)


def _smallest(distances: Array, count: int) -> Array:
    """Return the indices of the *count* smallest distances, in rising order of index."""
    # A sample gives a bound on the distance, which is raised if it proves too low.
    step = 1 + len(distances) // _SAMPLE_SIZE
    bound = int(np.searchsorted(np.bincount(distances[::step]).cumsum(), count // step))
    within = np.flatnonzero(distances <= bound)
    while len(within) < min(count, len(distances)):
        bound += 1
        within = np.flatnonzero(distances <= bound)
    return np.sort(within[np.argsort(distances[within], kind="stable")[:count]])
