"""The layout by which raw entries (the JSON that frameworks keep in memd) are scrubbed of forgotten words.

Source plugins declare their frameworks' layouts. The core adds only what is true of any JSON: the keys of ids, types
and times. All declarations hold in every entry, since one framework's data can lie inside another's, and a caller may
store entries under any agent's name.
"""

import re
from collections.abc import Collection, Iterable
from functools import cache

from memd.ingest.entry_layout import EntryLayout
from memd.ingest.registry import SourceRegistry

# As in "id", "sessionId", "parentUuid", "tool_use_id", "content_hash"
_ID_KEY = r"id|.*Id|(?i:.*(?:uuid|_id|hash|hashes))"
_TYPE_KEY = r"(?i:.*type)|__\w+__"  # As in "type", "mediaType", "__class__"
_TIME_KEY = r"(?i:.*(?:_at|timestamp))"  # As in "created_at", "eventTimestamp"


class Layout:
    """Several declared layouts as one. It tells what a key or an object means, as `EntryLayout` defines those."""

    def __init__(self, declared: Iterable[EntryLayout]) -> None:
        self.free_keys: set[str] = set()
        self.record_keys: set[str] = set()
        self.encoded_record_keys: set[str] = set()
        self._record_shapes: set[frozenset[str]] = set()
        structure_keys: list[str] = []
        title_keys: list[str] = []
        for layout in declared:
            self.free_keys.update(layout.free_keys)
            self.record_keys.update(layout.record_keys)
            self.encoded_record_keys.update(layout.encoded_record_keys)
            self._record_shapes.update(map(frozenset, layout.record_shapes))
            structure_keys += layout.structure_keys
            title_keys += layout.title_keys
        self._structure = _any_of([_ID_KEY, _TYPE_KEY, _TIME_KEY, *_patterns(structure_keys)])
        self._title = _any_of(_patterns(title_keys))

    def is_structure_key(self, key: str) -> bool:
        """Whether a key holds an id, an enumeration, a time or encoded data, which the framework needs unchanged."""
        return bool(self._structure.fullmatch(key))

    def is_title_key(self, key: str) -> bool:
        """Whether a key at the top of an entry gives its session a title."""
        return bool(self._title.fullmatch(key))

    def is_record(self, value: object) -> bool:
        """Whether a JSON value has the shape of one of the framework's own records."""
        return isinstance(value, dict) and any(value.keys() >= shape for shape in self._record_shapes)


@cache
def installed_layout() -> Layout:
    """Return the layout that the installed sources declare between them."""
    # Not the daemon's registry: forgetting also runs without a daemon, and that registry drops a source that fails.
    sources = SourceRegistry().sources.values()
    return Layout(source.entry_layout for source in sources if source.entry_layout)


def _patterns(keys: Iterable[str]) -> list[str]:
    """Return a regular expression for each key. A key such as "*mode" matches any key with that ending, in any case."""
    return [f"(?i:.*{re.escape(key[1:])})" if key.startswith("*") else re.escape(key) for key in keys]


def _any_of(patterns: Collection[str]) -> re.Pattern[str]:
    matches_nothing = "(?!)"
    return re.compile("|".join(patterns) or matches_nothing)
