"""Decide by which layout an agent's raw entries (the JSON that its framework keeps in memd) are scrubbed.

Source plugins declare the layouts. The core knows only what is true of any JSON: the keys of ids, types and times.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache

from memd.ingest.entry_layout import EntryLayout
from memd.ingest.registry import SourceRegistry

_ID_KEY = r"id|.*Id|(?i:.*(?:uuid|_id|hash|hashes))"  # id, sessionId, parentUuid, tool_use_id, content_hash
_TYPE_KEY = r"(?i:.*type)|__\w+__"  # type, mediaType, __class__
_TIME_KEY = r"(?i:.*(?:_at|timestamp))"  # created_at, eventTimestamp
_CACHED_AGENTS = 64


class Layout:
    """Answers what a key or an object means in one agent's entries. `EntryLayout` explains the terms."""

    def __init__(self, agent: str, declared: Mapping[str, EntryLayout]) -> None:
        """Combine the layouts that the sources have *declared*, by agent.

        What erases more comes from every source, since one framework's data can lie inside another's. What spares
        comes from the agent's own source, so that no plugin can keep forgotten words in another agent's entries. If
        that source declares nothing, the entries may be any framework's, and all layouts spare.
        """
        sparing = [declared[agent]] if agent in declared else list(declared.values())
        self.free_keys: set[str] = set()
        title_keys: list[str] = []
        for layout in declared.values():
            self.free_keys.update(layout.free_keys)
            title_keys += layout.title_keys

        self.record_keys: set[str] = set()
        self.encoded_record_keys: set[str] = set()
        self._record_shapes: set[frozenset[str]] = set()
        structure_keys: list[str] = []
        for layout in sparing:
            self.record_keys.update(layout.record_keys)
            self.encoded_record_keys.update(layout.encoded_record_keys)
            self._record_shapes.update(map(frozenset, layout.record_shapes))
            structure_keys += layout.structure_keys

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


@lru_cache(_CACHED_AGENTS)
def layout_of(agent: str) -> Layout:
    """Return the layout of the entries that are stored under an agent's name, which need not be a source's."""
    return Layout(agent, _declared_layouts())


@cache
def _declared_layouts() -> dict[str, EntryLayout]:
    # Not the daemon's registry: forgetting also runs without a daemon, and that registry drops a source that fails.
    sources = SourceRegistry().sources
    return {agent: source.entry_layout for agent, source in sources.items() if source.entry_layout}


def _patterns(keys: Iterable[str]) -> list[str]:
    """Return a regular expression for each key. A key such as "*mode" stands for all that end so, in any case."""
    return [f"(?i:.*{re.escape(key[1:])})" if key.startswith("*") else re.escape(key) for key in keys]


def _any_of(patterns: Collection[str]) -> re.Pattern[str]:
    matches_nothing = "(?!)"
    return re.compile("|".join(patterns) or matches_nothing)
