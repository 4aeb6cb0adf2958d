"""Describe and change the strategies of an AgentCore memory. A strategy says which memory records there are, and where.

AWS names a strategy twice: by its *kind* in a request ("semanticMemoryStrategy"), and by its *type* in a response
("SEMANTIC"). A *template* gives the namespace, a path, of its records.
"""

import secrets

from memd.errors import Invalid, NotFound
from memd_plugins.agentcore import shapes
from memd_plugins.agentcore.storage import Json

SERVED_AS = "acts"
"""The field of a stored strategy that holds the built-in type that memd serves it as. AWS has no such field."""
SEMANTIC = "SEMANTIC"
PREFERENCE = "USER_PREFERENCE"
SUMMARY_TYPES = ("SUMMARIZATION", "EPISODIC")
"""A strategy of these types has one record for each session."""
SELF_MANAGED = "SELF_MANAGED"
"""A strategy of this type has only the records that its caller creates."""

_TYPE_BY_KIND = {
    "semanticMemoryStrategy": SEMANTIC,
    "summaryMemoryStrategy": "SUMMARIZATION",
    "userPreferenceMemoryStrategy": PREFERENCE,
    "episodicMemoryStrategy": "EPISODIC",
    "customMemoryStrategy": "CUSTOM",
}
_TYPE_BY_OVERRIDE = {
    "summaryOverride": "SUMMARIZATION",
    "episodicOverride": "EPISODIC",
    "userPreferenceOverride": PREFERENCE,
    "selfManagedConfiguration": SELF_MANAGED,
}
_ACTOR_TEMPLATE = "/strategies/{memoryStrategyId}/actors/{actorId}/"
_SESSION_TEMPLATE = _ACTOR_TEMPLATE + "sessions/{sessionId}/"


def new_id(name: str) -> str:
    """Return an id of AWS's form, for a strategy or a memory: the name, a hyphen and ten characters."""
    return f"{name}-{secrets.token_hex(5)}"


def describe_all(given: shapes.NewStrategies, now: float) -> list[Json]:
    """Return the descriptions that are stored for new strategies. *now* is in seconds since the epoch."""
    described = []
    for by_kind in given:
        for kind, strategy in by_kind.items():
            described.append(_describe(kind, strategy, now))
    return described


def changed(stored: list[Json], asked: shapes.StrategyChanges, now: float) -> list[Json]:
    """Return a memory's strategies after the deletions, changes and additions of an UpdateMemory."""
    by_id = {strategy["strategyId"]: strategy for strategy in stored}

    def known_id(named: shapes.StrategyName) -> str:
        if named.memory_strategy_id not in by_id:
            raise NotFound(f"This memory has no strategy {named.memory_strategy_id}.")
        return named.memory_strategy_id

    for deletion in asked.delete_memory_strategies:
        del by_id[known_id(deletion)]
    for update in asked.modify_memory_strategies:
        strategy_id = known_id(update)
        by_id[strategy_id] = _modified(by_id[strategy_id], update, now)
    for added in describe_all(asked.add_memory_strategies, now):
        if any(strategy["name"] == added["name"] for strategy in by_id.values()):
            raise Invalid(f"This memory already has a strategy named {added['name']}.")
        by_id[added["strategyId"]] = added
    if len(by_id) > shapes.MAX_STRATEGIES:
        raise Invalid(f"A memory has at most {shapes.MAX_STRATEGIES} strategies.")
    return list(by_id.values())


def _modified(strategy: Json, update: shapes.StrategyUpdate, now: float) -> Json:
    modified = strategy | {"updatedAt": now}
    if update.description:
        modified["description"] = update.description
    if templates := update.namespace_templates or update.namespaces:
        modified.update(namespaces=templates, namespaceTemplates=templates)
    return modified


def _describe(kind: str, given: shapes.Strategy, now: float) -> Json:
    served_as = _served_as(kind, given)
    default_template = _SESSION_TEMPLATE if served_as in SUMMARY_TYPES else _ACTOR_TEMPLATE
    templates = given.namespace_templates or given.namespaces or [default_template]
    strategy: Json = {
        "strategyId": new_id(given.name),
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
