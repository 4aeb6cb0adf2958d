"""Redaction rules, and how a set of them is applied.

The patterns run on RE2, whose time is linear in the text. One pass over a text tells which rules match at all.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, AnyStr, NamedTuple

import re2

MARKER = "[REDACTED]"
_JUDGED_BYTES = 200
"""`is_secret` sees only this much of a value, which bounds its time."""
_AUTOMATON_BYTES = 16 * 2**20
"""The memory that RE2 may use for the one automaton that searches for all patterns at once."""

Span = tuple[int, int]


class Rule(NamedTuple):
    """A pattern for one kind of secret. The secret is what its capture group matches.

    A pattern with alternatives may have a group in each, so that exactly one group takes part in any match.
    `is_secret` is given the captured value, and returns False to leave a placeholder, code or prose unredacted. Its
    default, `bool`, accepts every value that is not empty.
    """

    name: str
    pattern: str
    is_secret: Callable[[str], bool] = bool


class Patterns:
    """Some RE2 patterns. Each is compiled when first needed, as most processes that import them redact nothing."""

    def __init__(self, sources: Sequence[str]) -> None:
        self._sources = sources
        self._compiled: dict[int, Any] = {}

    def matching(self, raw: bytes) -> list[int]:
        """Return the indexes in `sources` of the patterns that match somewhere in *raw*."""
        return self._pattern_set.Match(raw) or []

    def compiled(self, number: int) -> Any:
        """Return the RE2 pattern, for bytes, that has this index in `sources`."""
        if number not in self._compiled:
            self._compiled[number] = re2.compile(self._sources[number].encode())
        return self._compiled[number]

    @cached_property
    def _pattern_set(self) -> Any:
        options = re2.Options()
        options.max_mem = _AUTOMATON_BYTES
        pattern_set = re2.Set.SearchSet(options)
        for source in self._sources:
            pattern_set.Add(source)
        pattern_set.Compile()
        return pattern_set


class RuleSet:
    """Some rules, to be applied together."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self._patterns = Patterns([rule.pattern for rule in rules])

    def matching(self, raw: bytes) -> list[int]:
        """Return the indexes in `rules` of the rules whose patterns match somewhere in *raw*."""
        return self._patterns.matching(raw)

    def apply(self, raw: bytes) -> bytes:
        """Return *raw*, which is UTF-8 bytes, with each secret replaced by `MARKER`."""
        spans = [span for _, span in self.secrets(raw)]
        return replace_spans(raw, spans, MARKER.encode()) if spans else raw

    def secrets(self, raw: bytes) -> Iterator[tuple[str, Span]]:
        """Yield the rule's name and the span in bytes for each secret in *raw*."""
        for number in self.matching(raw):
            rule = self.rules[number]
            for match in self._patterns.compiled(number).finditer(raw):
                start, end = match.span(match.lastindex)
                value = raw[start:end][:_JUDGED_BYTES].decode(errors="ignore")
                if rule.is_secret(value):
                    yield rule.name, (start, end)


def replace_spans(text: AnyStr, spans: Iterable[Span], marker: AnyStr) -> AnyStr:
    """Return *text* with *marker* in place of each span. Spans that overlap share one marker."""
    pieces: list[AnyStr] = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += [text[position:start], marker]
        position = max(position, end)
    pieces.append(text[position:])
    return text[:0].join(pieces)
