"""The installed source plugins, each of which reads one agent's files."""

from collections.abc import Callable

from memd.ingest.source import EntryLayout, Source
from memd.protocol import Problem
from memd.runtime.logs import log_failure
from memd.runtime.plugins import load_plugins

GROUP = "memd.sources"


class SourceRegistry:
    """Loads the sources. A plugin that fails is reported in `memd status`, and the others keep working."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        """By agent."""
        self.problems: list[Problem] = load_plugins(GROUP, self._register).problems
        self.sources = dict(sorted(self.sources.items(), key=lambda item: not item[1].is_asked_first))
        self.versions = " ".join(f"{agent}:{source.version}" for agent, source in self.sources.items())
        """Every source with its version, as in "claude:2 codex:1"."""

    def agent_for_path(self, path: str) -> str | None:
        """Return the agent whose file this is, "" if only its content can tell, or None if it is no transcript."""
        for source in self.sources.values():
            try:
                if source.claims(path):
                    return source.agent
            except Exception as error:
                self.drop(source, error)
        return "" if path.endswith(".jsonl") else None

    def drop(self, source: Source, error: Exception) -> None:
        """Switch off a source that raised *error*, until memd is started again, and report it."""
        if source.agent in self.sources:
            log_failure(f"The source plugin for {source.agent}", error)
            # A new dict, since the caller or another thread may be looping over the old one.
            self.sources = {agent: other for agent, other in self.sources.items() if other is not source}
            self.problems.append(Problem(path=source.agent, reason=f"This plugin failed and is off: {error!r}"))

    def _register(self, source_class: Callable[[], object]) -> Source:
        source = source_class()
        if not isinstance(source, Source):
            raise TypeError("it is not a memd.ingest.source.Source")
        if not isinstance(source.entry_layout, EntryLayout | None):
            raise TypeError("its entry_layout is not a memd.ingest.source.EntryLayout")
        if source.agent in self.sources:
            raise ValueError(f"another plugin already reads {source.agent!r}")
        self.sources[source.agent] = source
        return source
