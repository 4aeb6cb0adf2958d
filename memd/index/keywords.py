"""The keyword index, in tantivy: writing it, searching it, and checking its files.

It holds no text. Each document is one passage of a message: the passage's terms (see `analysis`), the message's key
and seq, and the terms of the speaker's name if the message starts with one, as in "Ada: hello".

A passage is one of the overlapping pieces into which a long message is cut. A key is the number of a message or session
in this store. A seq is the number that the store gives to each write, in rising order. A mask is an array of booleans,
indexed by key.
"""

import json
import os
import shutil
import traceback
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from tantivy import DocAddress, FieldType, Index, Occur, Query, SchemaBuilder, Searcher

from memd.index.arrays import Array, first_occurrences

VERSION = 2
"""Raise it when the schema or the analysis changes. The index is then rebuilt."""
_SEGMENT_FILES = ("idx", "pos", "term", "fast", "fieldnorm", "store")
_KEYS_AT_ONCE = 50_000
_WRITER_HEAP_BYTES = 48_000_000
_FOOTER_END_BYTES = 8
"""A segment file ends in four bytes for its footer's length and four of magic."""
_LONGEST_FOOTER_BYTES = 4096
_READ_BYTES = 2**20
_RETRY_FACTOR = 4
"""How many times as many passages are asked for, when a search's passages were of too few messages."""
# A term is rare if at most this many passages hold it, or at most one passage in this many.
_RARE_PASSAGES = 10
_RARE_ONE_IN = 300


_SCHEMA = (
    SchemaBuilder()
    .add_integer_field("key", indexed=True, fast=True)
    .add_integer_field("seq", fast=True)
    .add_text_field("text", tokenizer_name="whitespace")
    .add_text_field("speaker", tokenizer_name="whitespace", index_option="basic")
    .build()
)


class MessageTerms(NamedTuple):
    """What the index holds of one message. Terms have spaces between them."""

    key: int
    seq: int
    speaker: str
    passages: list[str]


class _Passage(msgspec.Struct, omit_defaults=True, gc=False):
    """One document of the index. tantivy takes it faster as JSON than as a `Document`."""

    key: int
    seq: int
    text: str
    speaker: str = ""


def sequence(words: Sequence[str], weight: float = 1) -> Query:
    """Return the query for one term, or for several consecutive ones."""
    if len(words) == 1:  # A phrase of one word panics.
        query = Query.term_query(_SCHEMA, "text", words[0], "freq")
    else:
        query = Query.phrase_query(_SCHEMA, "text", list(words))
    return query if weight == 1 else Query.boost_query(query, weight)


def starting_with(prefix: str, score: float) -> Query:
    """Return the query for the terms that start with *prefix*, which holds only letters and digits."""
    return Query.const_score_query(Query.regex_query(_SCHEMA, "text", f"{prefix}.+"), score)


def combined(*, should: Iterable[Query] = (), must: Iterable[Query] = ()) -> Query:
    """Return the query that requires all of *must*, and sums the scores of all the queries that match."""
    clauses = [(Occur.Must, query) for query in must] + [(Occur.Should, query) for query in should]
    return Query.boolean_query(clauses) if clauses else Query.empty_query()


def counting(terms: Iterable[str]) -> Query:
    """Return the query whose score is how many of *terms* a passage holds."""
    return combined(should=[Query.const_score_query(sequence([term]), 1) for term in terms])


def best_of(queries: Iterable[Query]) -> Query:
    """Return the query that matches any of *queries*, with the score of the one that matches best."""
    return Query.disjunction_max_query(list(queries))


def said_by(names: list[str]) -> Query:
    """Return the query for the messages that start with any of these terms as their speaker's name."""
    return Query.term_set_query(_SCHEMA, "speaker", names)


def folder_prefix(store: str) -> str:
    """Return how an index's folder name starts, given the store's identity. An index named otherwise is not used."""
    return f"v{VERSION}-{store[:8]}-"


def is_intact(folder: Path) -> bool:
    """Return whether each segment's files match their checksums, which tantivy does not check when it reads."""
    try:
        segments = _segment_names(folder)
        try:
            return all(_is_segment_intact(folder, segment) for segment in segments)
        except FileNotFoundError:
            were_merged_meanwhile = segments != _segment_names(folder)
            return were_merged_meanwhile and is_intact(folder)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False


def keys_and_last_seq(folder: Path) -> tuple[Array, int]:
    """Return the message key of each passage in an index, and the index's last seq, without taking its writer."""
    searcher = Index.open(str(folder)).searcher()
    keys: list[Array] = [np.zeros(0, np.int64)]
    for start in range(0, _highest(searcher, "key") + 1, _KEYS_AT_ONCE):
        keys.append(_keys_between(searcher, start, start + _KEYS_AT_ONCE))
    return np.concatenate(keys), _highest(searcher, "seq")


def came_from_index(error: BaseException) -> bool:
    """Return whether an error was raised while reading a keyword index. tantivy meets damage with any type of error."""
    return any(frame.f_globals is globals() for frame, _ in traceback.walk_tb(error.__traceback__))


class KeywordIndex:
    """The index in one folder, open for writing. One thread writes, and any thread may take a `reader`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._index = Index(_SCHEMA, str(folder))
        self._index.config_reader("manual")
        self._writer = self._index.writer(heap_size=_WRITER_HEAP_BYTES, num_threads=1)
        self.last_seq = _highest(self._index.searcher(), "seq")
        """The store's last seq that is indexed and committed."""
        self.added_seq = self.last_seq
        """The last seq that the next commit will cover. Whoever calls `add` sets it."""
        self.uncommitted = 0
        """How many messages were added or deleted since the last commit."""
        self._last_key = _highest(self._index.searcher(), "key")

    def add(self, messages: Sequence[MessageTerms]) -> None:
        """Index messages in place of what was there for their keys. They can be found after `commit`."""
        # tantivy keeps each deletion in memory and runs it on every segment, so a batch has only one.
        self._delete_passages([message.key for message in messages if message.key <= self._last_key])
        for key, seq, speaker, passages in messages:
            self._last_key = max(self._last_key, key)
            for passage in passages:
                document = _Passage(key=key, seq=seq, text=passage, speaker=speaker)
                self._writer.add_json(msgspec.json.encode(document).decode())
        self.uncommitted += len(messages)

    def delete(self, keys: list[int]) -> None:
        """Take messages out at the next commit. Their terms stay in the files for as long as their segments do."""
        self._delete_passages(keys)
        self.uncommitted += len(keys)

    def keys_beside_deleted(self) -> Array | None:
        """Return the keys in the segments that hold deleted passages, or None if no file holds any. Commit first.

        tantivy cannot be told to merge a segment, but it drops one whose passages are all deleted or indexed again.
        The result is empty if only the files of dropped segments are left.
        """
        self._finish_merges()
        segments = _segments(self.folder)
        searcher = self._index.searcher()
        keys: list[Array] = []
        for number, segment in enumerate(segments):
            if not segment["deletes"]:
                continue
            for start in range(0, segment["max_doc"], _KEYS_AT_ONCE):
                passages = range(start, min(start + _KEYS_AT_ONCE, segment["max_doc"]))
                addresses = [DocAddress(number, passage) for passage in passages]
                keys.append(np.array(searcher.fast_field_values("key", addresses), np.int64))
        if keys:
            return np.unique(np.concatenate(keys))
        in_use = _segment_names(self.folder)
        has_old_files = any(file.stem not in in_use for file in self.folder.glob("*.term"))
        return np.zeros(0, np.int64) if has_old_files else None

    def commit(self) -> None:
        """Write what was added to disk, and let new readers find it."""
        if self.uncommitted:
            self._writer.commit()
            self._index.reload()
        self.last_seq = self.added_seq
        self.uncommitted = 0

    def reader(self) -> "KeywordReader":
        """Return the index as of its last commit."""
        last_seq = self.last_seq  # It is read first, since a commit sets it last.
        return KeywordReader(self._index.searcher(), last_seq)

    def close(self) -> None:
        """Give up the writer and its lock, whatever state it is in. Searching goes on working."""
        with suppress(RuntimeError, ValueError):
            self._writer.wait_merging_threads()

    def destroy(self) -> None:
        """Close the index and delete its folder."""
        self.close()
        shutil.rmtree(self.folder)

    def _delete_passages(self, keys: list[int]) -> None:
        if keys:
            self._writer.delete_documents_by_query(Query.term_set_query(_SCHEMA, "key", keys))

    def _finish_merges(self) -> None:
        """Wait for the merges that run in the background, and delete the files that they have replaced."""
        self._writer.wait_merging_threads()  # This uses the writer up.
        self._writer = self._index.writer(heap_size=_WRITER_HEAP_BYTES, num_threads=1)
        self._index.reload()
        self._writer.garbage_collect_files()


class KeywordReader:
    """The index at one commit. A message's score is the BM25 score of its best passage. `len` counts the passages."""

    def __init__(self, searcher: Searcher, last_seq: int) -> None:
        self.last_seq = last_seq
        """The seq up to which it has all messages."""
        self._searcher = searcher

    def __len__(self) -> int:
        return self._searcher.num_docs

    def best(self, query: Query, allowed: Array, wanted: int) -> dict[int, float]:
        """Return by key, best first, the scores of the *wanted* best messages among those that the mask allows."""
        allowed_count = int(np.count_nonzero(allowed))
        allows_all = allowed_count == len(allowed) - 1  # Key 0 is no message.
        # The index cannot apply a mask. If the mask allows many keys, more hits are fetched and then filtered. If it
        # allows few, those keys are made part of the query.
        limit = 2 * wanted * len(allowed) // max(allowed_count, 1)
        while limit < allowed_count or allows_all:
            keys, scores = self._search(query, limit)
            is_allowed = allowed.take(keys, mode="clip") & (keys < len(allowed))
            found = _best_by_message(keys[is_allowed], scores[is_allowed], wanted)
            if len(found) == wanted or len(keys) < limit:
                return found
            limit *= _RETRY_FACTOR
        return self.score(query, np.flatnonzero(allowed).tolist(), wanted)

    def score(self, query: Query, keys: list[int], wanted: int | None = None) -> dict[int, float]:
        """Return by key, best first, the scores of those of *keys* that match, or of the *wanted* best."""
        within = Query.const_score_query(Query.term_set_query(_SCHEMA, "key", keys), 0)
        wanted = min(wanted or len(keys), len(keys))
        limit = 3 * wanted  # A message may have several passages that match.
        while limit:
            matched, scores = self._search(combined(must=[within, query]), limit)
            found = _best_by_message(matched, scores, wanted)
            if len(found) == wanted or len(matched) < limit:
                return found
            limit *= _RETRY_FACTOR
        return {}

    def rarity(self, term: str) -> float:
        """Return BM25's weight for a term: its inverse document frequency."""
        frequency = self.frequency(term)
        return float(np.log1p((max(self._searcher.num_docs - frequency, 0) + 0.5) / (frequency + 0.5)))

    def terms_with_prefix(self, prefix: str, limit: int) -> dict[str, int]:
        """Return the most frequent terms that start with *prefix*, and how many passages hold each."""
        return dict(self._searcher.terms_with_prefix("text", prefix, limit=limit))

    def frequency(self, term: str) -> int:
        """Return how many passages hold a term."""
        return self._searcher.doc_freq("text", term)

    def speaker_frequency(self, term: str) -> int:
        """Return how many passages have this term in their speaker's name."""
        return self._searcher.doc_freq("speaker", term)

    def is_rare(self, term: str) -> bool:
        """Return whether only a few passages, or a very small share of them, hold a term."""
        return self.frequency(term) <= max(_RARE_PASSAGES, self._searcher.num_docs // _RARE_ONE_IN)

    def _search(self, query: Query, limit: int) -> tuple[Array, Array]:
        """Return the message keys and the scores of the *limit* best passages, best first."""
        hits = self._searcher.search(query, limit, count=False).hits
        keys = self._searcher.fast_field_values("key", [address for _, address in hits])
        return np.array(keys, np.int64), np.array([score for score, _ in hits])


def _best_by_message(keys: Array, scores: Array, wanted: int) -> dict[int, float]:
    """Return the first score of each of the first *wanted* distinct keys."""
    firsts = first_occurrences(keys)[:wanted]
    return dict(zip(keys[firsts].tolist(), scores[firsts].tolist(), strict=True))


def _highest(searcher: Searcher, field: str) -> int:
    hits = searcher.search(Query.all_query(), 1, count=False, order_by_field=field).hits
    return int(hits[0][0]) if hits else 0


def _keys_between(searcher: Searcher, start: int, end: int) -> Array:
    within = Query.range_query(_SCHEMA, "key", FieldType.Integer, start, end, include_lower=True, include_upper=False)
    limit = 2 * (end - start)
    while True:
        hits = searcher.search(within, limit, count=False, order_by_field="key").hits
        if len(hits) < limit:
            return np.array([key for key, _ in hits], np.int64)
        limit *= 2


def _segments(folder: Path) -> list[dict[str, Any]]:
    """Return tantivy's record of each segment, in the order in which a searcher numbers them."""
    segments: list[dict[str, Any]] = json.loads((folder / "meta.json").read_bytes())["segments"]
    return segments


def _segment_names(folder: Path) -> list[str]:
    return [segment["segment_id"].replace("-", "") for segment in _segments(folder)]


def _is_segment_intact(folder: Path, segment: str) -> bool:
    return all(_matches_checksum(folder / f"{segment}.{kind}") for kind in _SEGMENT_FILES)


def _matches_checksum(path: Path) -> bool:
    """Compare a segment file with the CRC in its footer: JSON, then that JSON's length and four bytes of magic.

    The footer is tantivy's own format. It is read here because the Python binding does not expose the Rust
    library's `validate_checksum`.
    """
    with path.open("rb") as file:
        file.seek(-_FOOTER_END_BYTES, os.SEEK_END)
        json_length = min(int.from_bytes(file.read(4), "little"), _LONGEST_FOOTER_BYTES)
        bytes_left = file.seek(-_FOOTER_END_BYTES - json_length, os.SEEK_END)
        expected = json.loads(file.read(json_length))["crc"]
        file.seek(0)
        crc = 0
        while piece := file.read(min(bytes_left, _READ_BYTES)):
            bytes_left -= len(piece)
            crc = zlib.crc32(piece, crc)
    return bool(crc == expected)
