"""A strategy's namespace template, and which namespaces a request asks for."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from memd_plugins.agentcore.common import Json

_VARIABLE = re.compile(r"\{(\w+)\}")


class Wanted(NamedTuple):
    name: str
    subtree: bool
    """A subtree goes by whole steps, so `/users/al` does not hold `/users/alice/`."""

    def holds(self, namespace: str) -> bool:
        return f"{namespace.rstrip('/')}/".startswith(self._folder) if self.subtree else namespace == self.name

    def may_hold(self, template: str) -> bool:
        """Whether any value of the variables that are left in a template could put it here."""
        start, opening, _ = template.partition("{")
        return (
            self._folder.startswith(start) or (self.subtree and start.startswith(self._folder))
            if opening
            else self.holds(start)
        )

    @property
    def _folder(self) -> str:
        return f"{self.name.rstrip('/')}/" if self.name else ""


EVERYWHERE = Wanted("", subtree=True)


def filled(strategy: Json, values: Mapping[str, str]) -> str:
    """Return a strategy's template with the variables that are known filled in."""
    known = {**values, "memoryStrategyId": strategy["strategyId"]}
    return _VARIABLE.sub(lambda found: known.get(found[1], found[0]), strategy["namespaceTemplates"][0])


def actor_in(strategy: Json, namespace: str, *, loosely: bool = False) -> str | None:
    """Return the actor that a namespace is of, if it fits the strategy's template, or *loosely* up to the actor."""
    steps = _VARIABLE.split(filled(strategy, {}).rstrip("/"))
    if "actorId" not in steps[1::2] or len(steps) > 7:
        return None
    first = 2 * steps[1::2].index("actorId") + 1
    parts = ["(.+?)" if n == first else "[^/]+" if n % 2 else re.escape(step) for n, step in enumerate(steps)]
    if loosely:
        parts[first + 1 :] = re.escape(steps[first + 1].partition("/")[0]), "(?:/.*)?"
    return found[1] if (found := re.fullmatch("".join(parts), namespace.rstrip("/")[:400])) else None
