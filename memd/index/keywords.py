"""The keyword index, in tantivy. It holds each passage's terms and its message's key, and no text."""

import json
import os
import shutil
import traceback
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
from tantivy import FieldType, Index, Occur, Query, SchemaBuilder, Searcher

from memd.index.arrays import Array

VERSION = 2
"""Raise it when the schema or the analysis changes. The index is then rebuilt."""
_SEGMENT_FILES = ("idx", "pos", "term", "fast", "fieldnorm", "store")
_KEYS_AT_ONCE = 50_000


_SCHEMA = (
    SchemaBuilder()
    .add_integer_field("key", indexed=True, fast=True)  # On an unsigned field, deleting by term does nothing.
    .add_integer_field("seq", fast=True)
    .add_text_field("text", tokenizer_name="whitespace")
    .add_text_field("speaker", tokenizer_name="whitespace", index_option="basic")
    .build()
)


class _Passage(msgspec.Struct, omit_defaults=True, gc=False):
    """tantivy takes it faster as JSON than as a `Document`."""

    key: int
    seq: int
    text: str
    speaker: str = ""


def sequence(words: Sequence[str], weight: float = 1) -> Query:
    """Return the query for one term, or for several in a row."""
    if len(words) == 1:  # A phrase of one word panics.
        query = Query.term_query(_SCHEMA, "text", words[0], "freq")
    else:
        query = Query.phrase_query(_SCHEMA, "text", list(words))
    return query if weight == 1 else Query.boost_query(query, weight)


def starting_with(prefix: str, score: float) -> Query:
    """Return the query for the terms that start with *prefix*, which holds only letters and digits."""
    return Query.const_score_query(Query.regex_query(_SCHEMA, "text", f"{prefix}.+"), score)


def combined(*, should: Iterable[Query] = (), must: Iterable[Query] = ()) -> Query:
    clauses = [(Occur.Must, query) for query in must] + [(Occur.Should, query) for query in should]
    return Query.boolean_query(clauses) if clauses else Query.empty_query()


def best_of(queries: Iterable[Query]) -> Query:
    return Query.disjunction_max_query(list(queries))


def said_by(names: list[str]) -> Query:
    """Return the query for the messages that start with any of these terms as their speaker's name."""
    return Query.term_set_query(_SCHEMA, "speaker", names)


def folder_prefix(store: str) -> str:
    return f"v{VERSION}-{store[:8]}-"


def is_intact(folder: Path) -> bool:
    """Check each segment's files against the checksum in their footers, which tantivy does not do when it reads."""

    def segments() -> list[str]:
        return [
            each["segment_id"].replace("-", "") for each in json.loads((folder / "meta.json").read_bytes())["segments"]
        ]

    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        names = segments()
        with suppress(FileNotFoundError):
            return all(_has_its_checksum(folder / f"{name}.{kind}") for name in names for kind in _SEGMENT_FILES)
        return names != segments() and is_intact(folder)  # Some were merged meanwhile.
    return False


def contents(folder: Path) -> tuple[Array, int]:
    """Return the keys in an index and its last seq, without taking its writer."""
    searcher, found = Index.open(str(folder)).searcher(), [np.zeros(0, np.int64)]
    for start in range(0, _highest(searcher, "key") + 1, _KEYS_AT_ONCE):
        within = Query.range_query(_SCHEMA, "key", FieldType.Integer, start, start + _KEYS_AT_ONCE, True, False)
        limit = _KEYS_AT_ONCE
        while len(hits := searcher.search(within, limit := 2 * limit, count=False, order_by_field="key").hits) == limit:
            pass
        found.append(np.array([key for key, _ in hits], np.int64))
    return np.concatenate(found), _highest(searcher, "seq")


def _has_its_checksum(path: Path) -> bool:
    """A file ends in JSON, that JSON's length, and four bytes of magic."""
    with path.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        length = min(int.from_bytes(file.read(4), "little"), 4096)
        left, crc = file.seek(-8 - length, os.SEEK_END), 0
        expected = json.loads(file.read(length))["crc"]
        file.seek(0)
        while piece := file.read(min(left, 2**20)):
            left, crc = left - len(piece), zlib.crc32(piece, crc)
    return bool(crc == expected)


def _highest(searcher: Searcher, field: str) -> int:
    hits = searcher.search(Query.all_query(), 1, count=False, order_by_field=field).hits
    return int(hits[0][0]) if hits else 0


class KeywordIndex:
    """One thread writes; any thread searches."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._index = Index(_SCHEMA, str(folder))
        self._index.config_reader("manual")
        self._writer = self._index.writer(48_000_000, 1)
        self.through = _highest(self._index.searcher(), "seq")
        """The store's last seq that is indexed."""
        self.added = self.through
        """The last seq that the next commit will cover."""
        self.uncommitted = 0
        self._last_key = _highest(self._index.searcher(), "key")

    def add(self, key: int, seq: int, speaker: str, passages: list[str]) -> None:
        """Index a message's terms in place of what was there for its key. `commit` makes it count."""
        if key <= self._last_key:
            self._writer.delete_documents_by_term("key", key)
        else:
            self._last_key = key
        self.uncommitted += 1
        for passage in passages:
            self._writer.add_json(msgspec.json.encode(_Passage(key, seq, passage, speaker)).decode())

    def commit(self) -> None:
        if self.uncommitted:
            self._writer.commit()
            self._index.reload()
        self.through, self.uncommitted = self.added, 0

    def reader(self) -> "KeywordReader":
        return KeywordReader(self._index.searcher())

    def close(self) -> None:
        """Give up the writer and its lock, whatever state it is in. Searching goes on working."""
        with suppress(RuntimeError, ValueError):
            self._writer.wait_merging_threads()

    def destroy(self) -> None:
        self.close()
        shutil.rmtree(self.folder)


class KeywordReader:
    """The index at one commit. A message's score is that of its best passage."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher

    def __len__(self) -> int:
        return self._searcher.num_docs

    def best(self, query: Query, allowed: Array, wanted: int) -> dict[int, float]:
        """Return the scores of the *wanted* best messages among those that the mask allows."""
        count = int(np.count_nonzero(allowed))
        # The index knows nothing of scopes. A wide one is applied to a longer list of hits, and a narrow one is
        # given as a set of keys, whichever takes fewer of them.
        limit = 2 * wanted * len(allowed) // max(count, 1)
        while limit < count or count == len(allowed) - 1:
            keys, scores = self._search(query, limit)
            passed = allowed.take(keys, mode="clip") & (keys < len(allowed))
            found = _first_of_each(keys[passed], scores[passed], wanted)
            if len(found) == wanted or len(keys) < limit:
                return found
            limit *= 4
        return self.score(query, np.flatnonzero(allowed).tolist(), wanted)

    def score(self, query: Query, keys: list[int], wanted: int | None = None) -> dict[int, float]:
        """Return the scores of those of *keys* that match, or of the *wanted* best."""
        within = Query.const_score_query(Query.term_set_query(_SCHEMA, "key", keys), 0)
        wanted = min(wanted or len(keys), len(keys))
        limit = 3 * wanted
        while limit:
            matched, scores = self._search(combined(must=[within, query]), limit)
            found = _first_of_each(matched, scores, wanted)
            if len(found) == wanted or len(matched) < limit:
                return found
            limit *= 4
        return {}

    def rarity(self, term: str) -> float:
        """Return BM25's weight for a term."""
        holding = self._searcher.doc_freq("text", term)
        return float(np.log1p((max(self._searcher.num_docs - holding, 0) + 0.5) / (holding + 0.5)))

    def starting(self, prefix: str, limit: int) -> dict[str, int]:
        """Return the most frequent terms that start with *prefix*, and how many passages hold each."""
        return dict(self._searcher.terms_with_prefix("text", prefix, limit=limit))

    def frequency(self, term: str) -> int:
        return self._searcher.doc_freq("text", term)

    def turns_of(self, name: str) -> int:
        """Return how many passages have this term in their speaker's name."""
        return self._searcher.doc_freq("speaker", name)

    def is_rare(self, term: str) -> bool:
        return self._searcher.doc_freq("text", term) <= max(10, self._searcher.num_docs // 300)

    def _search(self, query: Query, limit: int) -> tuple[Array, Array]:
        hits = self._searcher.search(query, limit, count=False).hits
        keys = self._searcher.fast_field_values("key", [address for _, address in hits])
        return np.array(keys, np.int64), np.array([score for score, _ in hits])


def _first_of_each(keys: Array, scores: Array, wanted: int) -> dict[int, float]:
    firsts = np.sort(np.unique(keys, return_index=True)[1])[:wanted]
    return dict(zip(keys[firsts].tolist(), scores[firsts].tolist(), strict=True))


def came_from_index(error: BaseException) -> bool:
    """Whether an error was raised while reading a keyword index. tantivy meets damage with any type of error."""
    return any(frame.f_globals is globals() for frame, _ in traceback.walk_tb(error.__traceback__))
