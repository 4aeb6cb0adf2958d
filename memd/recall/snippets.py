"""Cut out the part of a message that answers a query, and mark the query's words in it.

A *term* is a word as the indexes have it: stemmed, without case or accents. A *passage* is one of the overlapping
pieces into which a long message is cut. A *literal* is a version, an IP or email address, or a hash.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, Self

from memd.index import analysis
from memd.index.embedding import EMBEDDED_CHARS
from memd.recall.query import Query, parse
from memd.text.passages import spans
from memd.text.words import UNSPACED, fold

SNIPPET_CHARS = 320
_MOST_MATCHES = 2000
"""How many occurrences of one word or phrase are looked at."""
_PHRASE_WEIGHT = 1000.0
"""So large that a quoted phrase outweighs any words."""
_PASSAGE_BONUS = 0.25
"""The bonus for a match in the passage that is closest in meaning, as a share of the weight of the query's words."""
_MATCH_MARGIN_CHARS = 60
"""The room that a snippet keeps for context. Its matches must fit in the rest."""
_LEAST_CONTEXT_CHARS = 40
_WORD_BOUNDARY_CHARS = 18
"""How far a cut is moved so as not to split a word."""
_LONGEST_WORD = 64

_UNSPACED = re.compile(f"[{UNSPACED}]")
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Python does not count these scripts' combining vowels as letters.
_ACRONYM = r"[A-Z]+(?![a-z]{2})[a-z]?\d*"  # Such as "HTTP" in parseHTTPResponse, "URLs"
_PLAIN_PART = rf"[^\W_{UNSPACED}](?:[^\W_A-Z{UNSPACED}]|[{_INDIC}])*"  # Such as "parse" and "Response"
_WORD_PART = re.compile(f"{_ACRONYM}|{_PLAIN_PART}")
_NEVER_MATCHES = "(?!)"


class Snippet(NamedTuple):
    """A part of a message, on one line."""

    text: str
    highlights: list[list[int]]
    """The start and end in *text* of each stretch that matches the query."""


class _Match(NamedTuple):
    start: int
    end: int
    name: str
    """The term, or the pattern of the phrase or literal, that matched."""


class SnippetCutter:
    """Cuts snippets for one query.

    Args:
        rarity: Weighs a term, so that a snippet goes to the rare words and not the most frequent.
    """

    def __init__(self, query: Query, rarity: Callable[[str], float]) -> None:
        weights = {"".join(unit): sum(map(rarity, unit)) for unit in query.units if unit not in query.literals}
        weights |= {term: weight * rarity(term) for term, weight in query.completions.items()}
        word_starts = sorted(set(map(_start_of_words, weights)), key=len, reverse=True)
        self._word_start = re.compile("|".join(map(re.escape, word_starts)) or _NEVER_MATCHES)

        self._patterns = [*query.phrases, *(literal.pattern for literal in query.literals.values())]
        weights |= {phrase.pattern: _PHRASE_WEIGHT for phrase in query.phrases}
        weights |= {literal.pattern.pattern: sum(map(rarity, unit)) for unit, literal in query.literals.items()}
        self._weights = weights

    @classmethod
    def without_query(cls) -> Self:
        """Return a cutter that shows the start of each text, and highlights nothing."""
        return cls(parse(""), lambda _: 0)

    def cut(self, text: str, passage: int | None = None, size: int = SNIPPET_CHARS) -> Snippet:
        """Return the best *size* characters or so. *passage* numbers the one closest in meaning, if that is known."""
        start, end = self.best_span(text, passage, size)
        return self.cut_at(text, start, end)

    def best_span(self, text: str, passage: int | None, size: int) -> tuple[int, int]:
        """Return where the part that `cut` shows starts and ends."""
        if len(text) <= size:
            return 0, len(text)
        low, high = self._best_stretch(self._find_matches(text), _passage_span(text, passage), size)
        context = max(size - (high - low), _LEAST_CONTEXT_CHARS)
        start = max(0, min(low - context // 2, len(text) - size))
        end = min(len(text), max(start + size, high + _LEAST_CONTEXT_CHARS // 2))
        return _move_to_space(text, start, step=1), _move_to_space(text, end, step=-1)

    def cut_at(self, text: str, start: int, end: int) -> Snippet:
        """Return the given part of *text*, with an ellipsis where it was cut."""
        shown = " ".join(text[start:end].split())
        if start:
            shown = f"…{shown}"
        if end < len(text):
            shown = f"{shown}…"
        highlights: list[list[int]] = []
        for match in self._find_matches(shown):
            if highlights and match.start <= highlights[-1][1]:
                highlights[-1][1] = max(match.end, highlights[-1][1])
            else:
                highlights.append([match.start, match.end])
        return Snippet(shown, highlights)

    def weigh(self, text: str) -> float:
        """Return what the query's words in *text* weigh, each counted once."""
        names = {match.name for match in self._find_matches(text)}
        return sum(self._weights[name] for name in names)

    def best_line(self, text: str) -> str:
        """Return the first of the lines in which the query's words weigh most, or "" if there are none in *text*."""
        names_by_start = defaultdict(set)
        line_start = position = 0
        for match in self._find_matches(text):
            line_start = max(line_start, text.rfind("\n", position, match.start) + 1)
            position = match.start
            names_by_start[line_start].add(match.name)
        weights = {start: sum(self._weights[name] for name in sorted(names)) for start, names in names_by_start.items()}
        return text[max(weights, key=weights.__getitem__) :].partition("\n")[0] if weights else ""

    def _best_stretch(self, matches: list[_Match], passage: tuple[int, int] | None, size: int) -> tuple[int, int]:
        """Slide a window over the matches, and return the span in which the distinct ones weigh most.

        The start of the closest *passage* wins unless a window does better than the passage's bonus.
        """
        bonus = _PASSAGE_BONUS * sum(weight for weight in self._weights.values() if weight != _PHRASE_WEIGHT)
        best_score = 0.0
        best_span = (0, 0)
        if passage:
            best_score = bonus
            best_span = (passage[0], passage[0] + size - _LEAST_CONTEXT_CHARS)

        in_window: Counter[str] = Counter()
        window_weight = 0.0
        first = 0
        for last, newest in enumerate(matches):
            in_window[newest.name] += 1
            if in_window[newest.name] == 1:
                window_weight += self._weights[newest.name]
            while first < last:
                oldest = matches[first]
                is_too_far = newest.end - oldest.start > size - _MATCH_MARGIN_CHARS
                is_repeated = in_window[oldest.name] > 1
                # A phrase stays in the window for as long as the words inside it are passing.
                holds_newest = oldest.end >= newest.end and oldest.name != newest.name
                if holds_newest or not (is_too_far or is_repeated):
                    break
                in_window[oldest.name] -= 1
                if not is_repeated:
                    window_weight -= self._weights[oldest.name]
                first += 1
            is_in_passage = passage and passage[0] <= newest.start < passage[1]
            score = window_weight + bonus if is_in_passage else window_weight
            if score > best_score + 1e-9:
                best_score = score
                best_span = (matches[first].start, max(match.end for match in matches[first : last + 1]))
        return best_span

    def _find_matches(self, text: str) -> list[_Match]:
        """Return where the query's phrases, literals and words occur, in order, a longer one before those in it."""
        folded = fold(text)
        matches = []
        for pattern in self._patterns:
            occurrences = islice(pattern.finditer(folded), _MOST_MATCHES)
            matches += [_Match(found.start(), found.end(), pattern.pattern) for found in occurrences]

        # Stemming every word of a text is slow, so only those that start as a term does are tried.
        seen: Counter[str] = Counter()
        position = 0
        while candidate := self._word_start.search(folded, position):
            position = candidate.start() + 1
            seen[candidate[0]] += 1
            if seen[candidate[0]] > _MOST_MATCHES:
                continue
            if match := self._match_word(text, candidate):
                matches.append(match)
        return sorted(matches, key=lambda match: (match.start, -match.end))

    def _match_word(self, text: str, candidate: re.Match[str]) -> _Match | None:
        """Return the match of the word, or part of a camel-case word, that starts at *candidate*, if it is one."""
        start = candidate.start()
        if _UNSPACED.match(candidate[0]):
            return _Match(start, candidate.end(), candidate[0]) if candidate[0] in self._weights else None
        follows_letter = start > 0 and text[start - 1].isalnum() and not _UNSPACED.match(text, start - 1)
        if follows_letter and not text[start].isupper():
            return None
        end = start
        while part := _WORD_PART.match(text, end, start + _LONGEST_WORD):
            end = part.end()
            term = _term_of(text[start:end])
            if term in self._weights:
                return _Match(start, end, term)
        return None


@lru_cache(4096)
def _term_of(word: str) -> str:
    return "".join(analysis.terms(word))


def _start_of_words(term: str) -> str:
    """Return the two to five letters that every word with this stem starts with.

    Stemming changes only the last letter or two.
    """
    if len(term) <= 2 or _UNSPACED.match(term):
        return term
    return term[: min(len(term) - 1, 5)]


def _passage_span(text: str, passage: int | None) -> tuple[int, int] | None:
    if passage is None:
        return None
    all_spans = spans(text[:EMBEDDED_CHARS])
    return all_spans[passage] if passage < len(all_spans) else None


def _move_to_space(text: str, position: int, *, step: int) -> int:
    """Move a cut to a space, if one is near, going forward with a *step* of 1 and back with -1."""
    if position in (0, len(text)):
        return position
    for nearby in range(position, position + _WORD_BOUNDARY_CHARS * step, step):
        if text[nearby : nearby + 1].isspace():
            return nearby
    return position
