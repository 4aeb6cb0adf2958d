"""Describe the strategies of an AgentCore memory. A strategy says which memory records there are, and where.

AWS names a strategy twice: by its *kind* in a request ("semanticMemoryStrategy"), and by its *type* in a response
("SEMANTIC"). A *template* gives the namespace, a path, of its records.
"""

from memd_plugins.agentcore import shapes
from memd_plugins.agentcore.storage import Json

SERVED_AS = "acts"
"""The field of a stored strategy that holds the built-in type that memd serves it as. AWS has no such field."""
SEMANTIC = "SEMANTIC"
SUMMARY_TYPES = ("SUMMARIZATION", "EPISODIC")
"""A strategy of these types has one record for each session."""
SELF_MANAGED = "SELF_MANAGED"
"""A strategy of this type has only the records that its caller creates."""

_TYPE_BY_KIND = {
    "semanticMemoryStrategy": SEMANTIC,
    "summaryMemoryStrategy": "SUMMARIZATION",
    "userPreferenceMemoryStrategy": "USER_PREFERENCE",
    "episodicMemoryStrategy": "EPISODIC",
    "customMemoryStrategy": "CUSTOM",
}
_TYPE_BY_OVERRIDE = {
    "summaryOverride": "SUMMARIZATION",
    "episodicOverride": "EPISODIC",
    "userPreferenceOverride": "USER_PREFERENCE",
    "selfManagedConfiguration": SELF_MANAGED,
}
_ACTOR_TEMPLATE = "/strategies/{memoryStrategyId}/actors/{actorId}/"
_SESSION_TEMPLATE = _ACTOR_TEMPLATE + "sessions/{sessionId}/"


def describe(kind: str, given: shapes.Strategy, *, strategy_id: str, now: float) -> Json:
    """Return the description that is stored for a new strategy. *now* is in seconds since the epoch."""
    served_as = _served_as(kind, given)
    default_template = _SESSION_TEMPLATE if served_as in SUMMARY_TYPES else _ACTOR_TEMPLATE
    templates = given.namespace_templates or given.namespaces or [default_template]
    strategy: Json = {
        "strategyId": strategy_id,
        "name": given.name,
        "type": _TYPE_BY_KIND[kind],
        SERVED_AS: served_as,
        "namespaces": templates,
        "namespaceTemplates": templates,
        "status": "ACTIVE",
        "createdAt": now,
        "updatedAt": now,
    }
    if given.description:
        strategy["description"] = given.description
    return strategy


def _served_as(kind: str, given: shapes.Strategy) -> str:
    """Return a built-in strategy's own type, or the type that a custom one overrides."""
    if kind != "customMemoryStrategy":
        return _TYPE_BY_KIND[kind]
    for override in given.configuration:
        if override in _TYPE_BY_OVERRIDE:
            return _TYPE_BY_OVERRIDE[override]
    return SEMANTIC
