"""Test the metadata of an event or a memory record against a request's conditions."""

import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from memd_plugins.agentcore.shapes import Condition
from memd_plugins.agentcore.storage import Json


def _contains(stored: Any, wanted: Any) -> bool:
    parts = wanted if isinstance(wanted, list) else [wanted]
    return all(part in stored for part in parts)


_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "EQUALS_TO": operator.eq,
    "CONTAINS": _contains,
    "BEFORE": operator.lt,
    "AFTER": operator.gt,
    "LESS_THAN": operator.lt,
    "GREATER_THAN": operator.gt,
    "LESS_THAN_OR_EQUALS": operator.le,
    "GREATER_THAN_OR_EQUALS": operator.ge,
}


def meets_conditions(metadata: Mapping[str, Json] | None, conditions: Iterable[Condition] | None) -> bool:
    """Whether metadata, such as `{"kind": {"stringValue": "a"}}`, meets every one of the conditions."""
    metadata = metadata or {}
    return all(_meets(metadata.get(condition.left.metadata_key), condition) for condition in conditions or ())


def _meets(typed_value: Json | None, condition: Condition) -> bool:
    if condition.operator == "EXISTS":
        return typed_value is not None
    if condition.operator == "NOT_EXISTS":
        return typed_value is None
    if not typed_value or not condition.right:
        return False
    stored, *_ = typed_value.values()  # Its one key names the value's type, as "stringValue" does.
    try:
        return _COMPARISONS[condition.operator](stored, condition.right.metadata_value.content)
    except TypeError:  # Values that cannot be compared, such as a number and a text, do not match.
        return False
