"""The requests of AgentCore's API as types, with the limits of botocore's service model.

Members that memd does not act on are not declared. `parse` checks a request's body against its type.

The trailing comment on a pattern is a sample of what it matches.
"""

from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from memd.errors import Invalid

T = TypeVar("T")
_ERROR_CHARS = 400


def parse(body: object, shape: type[T]) -> T:
    """Return a request's body as an instance of *shape*. Raise Invalid if it does not fit."""
    parsed: T = _convert(body, shape, "The request")
    return parsed


def check(value: str, shape: object, name: str) -> None:
    """Raise Invalid unless the variable *name* of a request's path fits *shape*, such as `ActorId`."""
    _convert(value, shape, name)


def _convert(value: object, shape: Any, name: str) -> Any:
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, RecursionError) as error:
        reason = str(error).replace("`$.", "`")  # msgspec writes a member's path as `$.name`.
        raise Invalid(f"{name} is not valid: {reason[:_ERROR_CHARS]}") from None


def _text(least: int, most: int, pattern: str) -> Meta:
    """Limit a string's length, and require all of it to match a pattern."""
    return Meta(min_length=least, max_length=most, pattern=rf"\A(?:{pattern})\Z")


def _length(least: int, most: int) -> Meta:
    """Limit the length of a string, a list or a dict."""
    return Meta(min_length=least, max_length=most)


_WORD = "[a-zA-Z0-9][a-zA-Z0-9_-]*"  # session-1
_LABEL = r"[a-zA-Z0-9\s._:/=+@-]*"  # ann@example.org
MEMORY_ID = "[a-zA-Z][a-zA-Z0-9_-]{0,99}-[a-zA-Z0-9]{10}"  # shop-AbCdE12345
ActorId = Annotated[str, _text(1, 255, "[a-zA-Z0-9][a-zA-Z0-9_/-]*(?::[a-zA-Z0-9_/-]+)*")]  # org/team:ann
Id = Annotated[str, _text(1, 100, _WORD)]
EventId = Annotated[str, _text(3, 200, "[0-9]+#[a-fA-F0-9]+")]  # 1772366400250#9f3a
RecordId = Annotated[str, _text(40, 50, "mem-[a-zA-Z0-9_-]*")]
Namespace = Annotated[str, _text(1, 1024, "[a-zA-Z0-9/*][a-zA-Z0-9_/*-]*(?::[a-zA-Z0-9_/*-]+)*")]  # /facts/ann/
Namespaces = Annotated[list[Namespace], _length(0, 1)]
Template = Annotated[str, _text(1, 512, r"(?:[a-zA-Z0-9_/-]|\{[a-zA-Z][a-zA-Z0-9]*\})*")]  # /facts/{actorId}/
Name = Annotated[str, _text(1, 48, "[a-zA-Z][a-zA-Z0-9_]*")]
Key = Annotated[str, _text(1, 128, _LABEL)]
Time = Annotated[float, Meta(ge=0, lt=1e11)]  # Seconds since 1970.
ResultCount = Annotated[int, Meta(ge=1, le=100)]


class Shape(Struct, rename="camel"):
    """A part of a request. Its members have camelCase names in JSON."""


class OneOf(Shape):
    """A shape of which exactly one member is set."""

    def __post_init__(self) -> None:
        if len(self._given_values()) != 1:
            raise ValueError(f"exactly one of {', '.join(self.__struct_encode_fields__)} must be set")

    @property
    def content(self) -> Any:
        """The value of the member that is set."""
        return self._given_values()[0]

    def _given_values(self) -> list[Any]:
        return [value for value in msgspec.structs.astuple(self) if value is not None]


class Paged(Shape, kw_only=True):
    """A request for one page of a listing."""

    max_results: ResultCount = 20
    next_token: str | None = None


class EventText(Shape):
    """The text of a turn."""

    text: Annotated[str, _length(1, 100_000)]


class Conversational(Shape):
    """A turn of a conversation."""

    role: Literal["USER", "ASSISTANT", "TOOL", "OTHER"]
    content: EventText


class JsonItem(Shape):
    """Any JSON value, as an item of an event's payload."""

    content: Any


class Payload(OneOf):
    """One item of an event's payload."""

    conversational: Conversational | None = None
    blob: Any = None
    json: JsonItem | None = None


class Branch(Shape):
    """The branch of a conversation that an event is on."""

    name: Id
    root_event_id: EventId | None = None
    """The event at which the branch leaves its parent."""


class EventValue(Shape):
    """A value in an event's metadata."""

    string_value: Annotated[str, _text(0, 256, _LABEL)]


VariableName = Annotated[str, _text(1, 32, "[a-z][a-z0-9]*")]
VariableValue = Annotated[str, _text(1, 64, "[a-z0-9][a-z0-9_-]*")]


class ExtractionConfig(Shape):
    """The values that an event gives to the custom variables of namespace templates."""

    namespace_variables: Annotated[dict[VariableName, VariableValue], _length(0, 5)] = {}


class CreateEvent(Shape):
    """The body of CreateEvent."""

    actor_id: ActorId
    event_timestamp: Time
    payload: Annotated[list[Payload], _length(0, 100)]
    session_id: Id | None = None
    branch: Branch | None = None
    client_token: str | None = None
    """The idempotency key, which tells a repeat of the request from a new one."""
    metadata: Annotated[dict[Key, EventValue], _length(0, 15)] = {}
    extraction_mode: Literal["SKIP"] | None = None
    """SKIP keeps memory records from being made of the event."""
    extraction_config: ExtractionConfig | None = None


class Value(OneOf):
    """A value that metadata is compared with."""

    string_value: Annotated[str, _text(0, 256, _LABEL)] | None = None
    string_list_value: Annotated[list[Annotated[str, _text(1, 64, _LABEL)]], _length(1, 5)] | None = None
    number_value: float | None = None
    date_time_value: float | None = None


class RecordValue(Value):
    """A value in a record's metadata. Unlike an event's, it cannot be an empty string."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.string_value == "":
            raise ValueError("stringValue must not be empty")


class Left(Shape):
    """The side of a condition that names the metadata's key."""

    metadata_key: Key


class Right(Shape):
    """The side of a condition that gives the value to compare with."""

    metadata_value: Value


class Condition(Shape):
    """A test of one key of an event's or a record's metadata."""

    left: Left
    operator: Literal[
        "EQUALS_TO",
        "EXISTS",
        "NOT_EXISTS",
        "BEFORE",
        "AFTER",
        "CONTAINS",
        "GREATER_THAN",
        "GREATER_THAN_OR_EQUALS",
        "LESS_THAN",
        "LESS_THAN_OR_EQUALS",
    ]
    right: Right | None = None

    def __post_init__(self) -> None:
        if not self.right and not self.operator.endswith("EXISTS"):
            raise ValueError(f"{self.operator} needs `right`")


Conditions = Annotated[list[Condition], _length(1, 5)] | None


class BranchFilter(Shape):
    """The branch whose events are listed."""

    name: Id
    include_parent_branches: bool = False


class EventFilter(Shape):
    """Which of a session's events are listed."""

    branch: BranchFilter | None = None
    event_metadata: Conditions = None

    def __post_init__(self) -> None:
        for condition in self.event_metadata or ():
            if condition.operator not in ("EQUALS_TO", "EXISTS", "NOT_EXISTS"):
                raise ValueError("an event's operator is EQUALS_TO, EXISTS or NOT_EXISTS")


class ListEvents(Paged):
    """The body of ListEvents."""

    include_payloads: bool = True
    filter: EventFilter | None = None


class SessionFilter(Shape):
    """Which sessions are listed. memd has none without events, so the one filter changes nothing."""

    event_filter: Literal["HAS_EVENTS"] | None = None


class ListSessions(Paged):
    """The body of ListSessions."""

    filter: SessionFilter | None = None


class InNamespace(Paged, kw_only=True):
    """A request for the records in one `namespace`, or in all those under a `namespace_path`."""

    namespace: Namespace | None = None
    namespace_path: Namespace | None = None

    def __post_init__(self) -> None:
        if (self.namespace is None) == (self.namespace_path is None):
            raise ValueError("exactly one of namespace and namespacePath must be set")
        if "*" in (self.namespace or self.namespace_path or ""):
            raise ValueError("memd has no wildcards in namespaces; use namespacePath for a subtree")


class ListRecords(InNamespace):
    """The body of ListMemoryRecords."""

    memory_strategy_id: Id | None = None
    metadata_filters: Conditions = None


class Criteria(Shape):
    """What records are searched for, and how many are wanted."""

    search_query: Annotated[str, _length(1, 10_000)]
    top_k: ResultCount = 10
    memory_strategy_id: Id | None = None
    metadata_filters: Conditions = None


class Retrieve(InNamespace):
    """The body of RetrieveMemoryRecords."""

    search_criteria: Criteria


class RecordText(Shape):
    """The text of a memory record."""

    text: Annotated[str, _length(1, 16_000)]


Metadata = Annotated[dict[Key, RecordValue], _length(1, 20)] | None


class Expiry(OneOf):
    """When records expire. memd's never do, so it refuses a duration where it could only ignore it."""

    record_expiry_duration_days: int | None = None
    action: Literal["REMOVE"] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.record_expiry_duration_days is not None:
            raise ValueError(
                "memd's records never expire; leave out recordExpirySpecification, and delete them instead"
            )


class NewRecord(Shape):
    """One record to create."""

    request_identifier: Annotated[str, _text(1, 80, "[a-zA-Z0-9_-]+")]
    namespaces: Namespaces
    content: RecordText
    timestamp: Time
    memory_strategy_id: Id | None = None
    metadata: Metadata = None


class RecordName(Shape):
    """The id of one record of a batch."""

    memory_record_id: RecordId


class RecordUpdate(RecordName):
    """One record to change. What is left out stays as it is."""

    timestamp: Time
    content: RecordText | None = None
    namespaces: Namespaces | None = None
    memory_strategy_id: Id | None = None
    metadata: Metadata = None


class BatchCreate(Shape):
    """The body of BatchCreateMemoryRecords."""

    records: Annotated[list[NewRecord], _length(0, 100)]
    record_expiry_specification: Expiry | None = None
    client_token: str | None = None


class BatchUpdate(Shape):
    """The body of BatchUpdateMemoryRecords."""

    records: Annotated[list[RecordUpdate], _length(0, 100)]
    record_expiry_specification: Expiry | None = None


class BatchDelete(Shape):
    """The body of BatchDeleteMemoryRecords."""

    records: Annotated[list[RecordName], _length(0, 100)]


class Strategy(Shape):
    """A new strategy. `namespaces` and `namespace_templates` are two names for its template."""

    name: Name
    description: Annotated[str, _length(1, 4096)] | None = None
    namespaces: Annotated[list[Template], _length(1, 1)] | None = None
    namespace_templates: Annotated[list[Template], _length(1, 1)] | None = None
    configuration: dict[str, Any] = {}
    record_expiry_specification: Expiry | None = None


StrategyKind = Literal[
    "semanticMemoryStrategy",
    "summaryMemoryStrategy",
    "userPreferenceMemoryStrategy",
    "customMemoryStrategy",
    "episodicMemoryStrategy",
]
MAX_STRATEGIES = 100
NewStrategies = Annotated[list[Annotated[dict[StrategyKind, Strategy], _length(1, 1)]], _length(0, MAX_STRATEGIES)]


class IndexedKey(Shape):
    """A key of the records' metadata that AWS would index. memd can filter by any key."""

    key: Key
    type: Literal["STRING", "STRINGLIST", "NUMBER"]


class ListMemories(Paged, kw_only=True):
    """The body of ListMemories."""

    max_results: ResultCount = 10


class CreateMemory(Shape):
    """The body of CreateMemory."""

    name: Name
    event_expiry_duration: Annotated[int, Meta(ge=3, le=3650)]
    """In days. memd returns it, but its events never expire."""
    client_token: Annotated[str, _length(0, 500)] | None = None
    description: Annotated[str, _length(1, 4096)] | None = None
    memory_strategies: NewStrategies = []
    indexed_keys: Annotated[list[IndexedKey], _length(1, 10)] | None = None
    tags: Annotated[dict[Key, Annotated[str, _text(0, 256, _LABEL)]], _length(0, 50)] = {}


class StrategyName(Shape):
    """The id of a strategy."""

    memory_strategy_id: Annotated[str, _length(1, 200)]


class StrategyUpdate(StrategyName):
    """One strategy to change. What is left out stays as it is."""

    description: Annotated[str, _length(1, 4096)] | None = None
    namespaces: Annotated[list[Template], _length(1, 1)] | None = None
    namespace_templates: Annotated[list[Template], _length(1, 1)] | None = None
    record_expiry_specification: Expiry | None = None


class StrategyChanges(Shape):
    """The strategies that UpdateMemory adds, changes and deletes."""

    add_memory_strategies: NewStrategies = []
    modify_memory_strategies: Annotated[list[StrategyUpdate], _length(0, MAX_STRATEGIES)] = []
    delete_memory_strategies: Annotated[list[StrategyName], _length(0, MAX_STRATEGIES)] = []


class UpdateMemory(Shape):
    """The body of UpdateMemory."""

    client_token: Annotated[str, _length(0, 500)] | None = None
    description: Annotated[str, _length(1, 4096)] | None = None
    event_expiry_duration: Annotated[int, Meta(ge=3, le=3650)] | None = None
    memory_execution_role_arn: str | None = None
    memory_strategies: StrategyChanges | None = None
    add_indexed_keys: Annotated[list[IndexedKey], _length(1, 10)] | None = None
    namespace_keys: Annotated[list[dict[str, Any]], _length(0, 5)] | None = None
