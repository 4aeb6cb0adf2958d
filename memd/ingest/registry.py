"""Find the installed source plugins."""

from importlib.metadata import entry_points

from memd.ingest.source import Source
from memd.protocol import Problem

GROUP = "memd.sources"


class SourceRegistry:
    """A plugin that fails costs one problem in `status`, and nothing else."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.problems: list[Problem] = []
        for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
            try:
                source = entry.load()()
                if not isinstance(source, Source):
                    raise TypeError("it is not a memd.ingest.source.Source")
                if source.agent in self.sources:
                    raise ValueError(f"another plugin already reads {source.agent!r}")
                self.sources[source.agent] = source
            except Exception as error:
                self.problems.append(Problem(path=entry.value, reason=f"This plugin did not load: {error!r}"))
        self.edition = " ".join(f"{agent}:{source.version}" for agent, source in self.sources.items())

    def claimant(self, path: str) -> str | None:
        """Return the agent whose file this is, "" if only its content can tell, or None if it is no transcript."""
        for source in self.sources.values():
            try:
                if source.claims(path):
                    return source.agent
            except Exception as error:
                self.drop(source, error)
        return "" if path.endswith(".jsonl") else None

    def drop(self, source: Source, error: Exception) -> None:
        if source.agent in self.sources:
            self.sources = {agent: other for agent, other in self.sources.items() if other is not source}
            self.problems.append(Problem(path=source.agent, reason=f"This plugin failed and is off: {error!r}"))
