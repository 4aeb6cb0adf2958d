"""Load the plugins that are installed under an entry point group. A broken plugin is reported and skipped."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any, Generic, TypeVar

from memd.protocol import Problem
from memd.runtime.logs import log_failure

T = TypeVar("T")


@dataclass
class Plugins(Generic[T]):
    """The plugins of one group that loaded, by entry point name, and a report for the user on each that did not."""

    loaded: dict[str, T] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def installed_names(group: str) -> list[str]:
    """Return the names of a group's entry points, without importing any."""
    return sorted(entry_points(group=group).names)


def load_plugins(group: str, build: Callable[[Any], T], *, only: Collection[str] | None = None) -> Plugins[T]:
    """Import a group's entry points in the order of their names.

    Args:
        build: Turns the imported object into the plugin. It raises an exception if the object is not a valid plugin.
        only: The names to load. None loads them all.
    """
    plugins = Plugins[T]()
    for entry in sorted(entry_points(group=group), key=lambda entry: entry.name):
        if only is not None and entry.name not in only:
            continue
        try:
            plugins.loaded[entry.name] = build(entry.load())
        except Exception as error:
            log_failure(f"Loading the plugin {entry.value}", error)
            plugins.problems.append(Problem(path=entry.value, reason=f"This plugin did not load: {error!r}"))
    return plugins
