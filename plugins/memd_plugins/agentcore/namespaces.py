"""Work with namespaces, the paths by which memory records are found, such as /facts/ann/.

A strategy has a template for the namespaces of its records, such as /facts/{actorId}/. An *actor* is the
person whom a record concerns. A *step* is one segment of a path, between slashes.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from memd_plugins.agentcore.storage import Json

_VARIABLE = re.compile(r"\{(\w+)\}")  # As in {actorId}
# These two bound the backtracking when a caller's namespace is matched against a caller's template.
_MAX_VARIABLES = 3
_MAX_MATCHED_CHARS = 400


class NamespaceFilter(NamedTuple):
    """The namespaces that a request asks for: the one called *name*, or also those below it."""

    name: str
    subtree: bool
    """A subtree goes by whole steps, so `/users/al` does not hold `/users/alice/`."""

    def matches(self, namespace: str) -> bool:
        """Whether a namespace is asked for."""
        if self.subtree:
            return _with_final_slash(namespace).startswith(self._prefix)
        return namespace == self.name

    def may_match(self, template: str) -> bool:
        """Whether some values of the variables that are left in a template could make it match."""
        fixed_start, brace, _ = template.partition("{")
        if not brace:
            return self.matches(template)
        return self._prefix.startswith(fixed_start) or (self.subtree and fixed_start.startswith(self._prefix))

    @property
    def _prefix(self) -> str:
        return _with_final_slash(self.name) if self.name else ""


ALL_NAMESPACES = NamespaceFilter("", subtree=True)


def fill_template(strategy: Json, values: Mapping[str, str]) -> str:
    """Return a strategy's template with its own id and these *values* filled in. Other variables stay as they are."""
    known = {**values, "memoryStrategyId": strategy["strategyId"]}
    return _VARIABLE.sub(lambda match: known.get(match[1], match[0]), strategy["namespaceTemplates"][0])


def has_variables(template: str) -> bool:
    """Whether a template is not yet a namespace."""
    return "{" in template


def is_per_actor(strategy: Json) -> bool:
    """Whether a strategy gives each actor namespaces of their own."""
    return "{actorId}" in strategy["namespaceTemplates"][0]


def actor_in(strategy: Json, namespace: str, *, loosely: bool = False) -> str | None:
    """Return what a namespace has in the place of the template's {actorId}, or None if it does not fit the template.

    With *loosely*, it has to fit only up to the end of the actor's step.
    """
    pieces = _VARIABLE.split(fill_template(strategy, {}).rstrip("/"))
    literals = pieces[0::2]  # One comes before each variable, and one after the last.
    variables = pieces[1::2]
    if "actorId" not in variables or len(variables) > _MAX_VARIABLES:
        return None
    first_after_actor = variables.index("actorId") + 1
    before = _pattern_around_variables(literals[:first_after_actor])
    if loosely:
        rest_of_step, _, _ = literals[first_after_actor].partition("/")
        after = re.escape(rest_of_step) + "(?:/.*)?"
    else:
        after = _pattern_around_variables(literals[first_after_actor:])
    match = re.fullmatch(f"{before}(.+?){after}", namespace.rstrip("/")[:_MAX_MATCHED_CHARS])
    return match[1] if match else None


def _pattern_around_variables(literals: list[str]) -> str:
    """Return the pattern of these pieces of a template, with a value that has no slash between each two."""
    return "[^/]+".join(re.escape(literal) for literal in literals)


def _with_final_slash(namespace: str) -> str:
    return namespace.rstrip("/") + "/"
