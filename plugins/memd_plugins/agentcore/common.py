"""What the operations share: checking, paging, metadata filters, and one memory's raw entries."""

import base64
import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Literal, TypeVar

import msgspec

from memd.errors import Invalid
from memd.web.service import Call, Grant
from memd_plugins.agentcore.shapes import Condition, Paged, Value
from memd_plugins.agentcore.source import AGENT

T = TypeVar("T")
Json = dict[str, Any]
_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "EQUALS_TO": operator.eq,
    "CONTAINS": lambda have, given: all(each in have for each in (given if isinstance(given, list) else [given])),
    "BEFORE": operator.lt,
    "AFTER": operator.gt,
    "LESS_THAN": operator.lt,
    "GREATER_THAN": operator.gt,
    "LESS_THAN_OR_EQUALS": operator.le,
    "GREATER_THAN_OR_EQUALS": operator.ge,
}


@dataclass(frozen=True)
class Space:
    """One AgentCore memory, as one token may use it. In memd it is a project, named by its id."""

    call: Call
    grant: Grant
    id: str
    strategies: Sequence[Json] = ()

    def put(
        self, actor: str, key: str, name: str, value: Json, session: str | None = None, *, overwrite: bool = False
    ) -> bool:
        """Return whether it is new."""
        entries = [{"id": name, "data": json.dumps(value)}]
        scope = {"session": session, "project": self.id, "confined": bool(self.grant.projects)}
        return bool(self._on(actor, "put", key=key, entries=entries, overwrite=overwrite, **scope)["count"])

    def get(self, actor: str, key: str, limit: int | None = None) -> dict[str, Json]:
        """Return the entries by name, in the order of their arrival."""
        return {
            each["id"]: json.loads(each["data"]) for each in self._pages(actor, "get", "entries", key=key, limit=limit)
        }

    def drop(self, actor: str, key: str, name: str | None = None) -> None:
        self._on(actor, "delete", key=key, id=name)

    def keys(self, actor: str, prefix: str) -> list[str]:
        return [each["key"] for each in self._pages(actor, "list", "keys", prefix=prefix)]

    def actors(self, prefix: str | None = None) -> list[str]:
        """Return all who have a key that starts so, also those whom the token does not reach."""
        actors: list[str] = self.call("records.actors", agent=AGENT, space=self.id, prefix=prefix)["actors"]
        return actors

    def _on(self, actor: str, verb: str, **params: Any) -> Any:
        return self.call(f"records.{verb}", agent=AGENT, space=self.id, actor=actor, **params)

    def _pages(self, actor: str, verb: str, field: str, **params: Any) -> Iterator[Any]:
        cursor = None
        while True:
            page = self._on(actor, verb, cursor=cursor, **params)
            yield from page[field]
            if params.get("limit") or not (cursor := page["next"]):
                return


def listed(call: Call, what: Literal["sessions", "memories"], **scope: object) -> Iterator[Any]:
    cursor = None
    while True:
        page = call(f"{what}.list", limit=1000, cursor=cursor, **scope)
        yield from page[what]
        if not (cursor := page["next"]):
            return


def checked(given: object, shape: Any, name: str = "The request") -> Any:
    try:
        return msgspec.convert(given, shape)
    except (msgspec.ValidationError, RecursionError) as error:
        raise Invalid(f"{name} is not valid: {str(error).replace('`$.', '`')[:400]}") from None


def digest(*parts: str) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()


def paged(
    field: str, items: Iterable[T], key: Callable[[T], list[Any]], asked: Paged, show: Callable[[T], object]
) -> Json:
    """Return a page in the order of *key*. The token holds the last key, so a change between pages skips nothing."""
    ordered = sorted(items, key=key)
    try:
        if asked.next_token:
            after = list(json.loads(base64.urlsafe_b64decode(asked.next_token)))
            ordered = [each for each in ordered if key(each) > after]
    except (ValueError, TypeError, RecursionError):
        raise Invalid("nextToken is not one that this operation gave.") from None
    page, more = ordered[: asked.max_results], len(ordered) > asked.max_results
    token = {"nextToken": base64.urlsafe_b64encode(json.dumps(key(page[-1])).encode()).decode()} if more else {}
    return {field: [show(each) for each in page], **token}


def passes(metadata: Mapping[str, Json] | None, conditions: Iterable[Condition] | None) -> bool:
    return all(_holds((metadata or {}).get(each.left.metadata_key), each) for each in conditions or ())


def _holds(value: Json | None, condition: Condition) -> bool:
    if condition.operator.endswith("EXISTS") or not condition.right:
        return (value is None) == (condition.operator == "NOT_EXISTS")
    given: Value = condition.right.metadata_value
    try:
        return bool(value) and _TESTS[condition.operator](next(iter((value or {}).values())), given.plain)
    except TypeError:  # A number is not before a text.
        return False
