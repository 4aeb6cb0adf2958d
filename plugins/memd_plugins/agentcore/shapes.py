"""The requests, with the limits of botocore's service model. Members that memd does not act on are not declared."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct


def _text(least: int, most: int, pattern: str = r"(?s:.*)") -> Meta:
    return Meta(min_length=least, max_length=most, pattern=rf"\A(?:{pattern})\Z")


def _count(least: int, most: int) -> Meta:
    return Meta(min_length=least, max_length=most)


_WORD, _LABEL = "[a-zA-Z0-9][a-zA-Z0-9_-]*", r"[a-zA-Z0-9\s._:/=+@-]*"
MEMORY_ID = "[a-zA-Z][a-zA-Z0-9_-]{0,99}-[a-zA-Z0-9]{10}"
ActorId = Annotated[str, _text(1, 255, "[a-zA-Z0-9][a-zA-Z0-9_/-]*(?::[a-zA-Z0-9_/-]+)*")]
Id = Annotated[str, _text(1, 100, _WORD)]
EventId = Annotated[str, _text(3, 200, "[0-9]+#[a-fA-F0-9]+")]
RecordId = Annotated[str, _text(40, 50, "mem-[a-zA-Z0-9_-]*")]
Namespace = Annotated[str, _text(1, 1024, "[a-zA-Z0-9/*][a-zA-Z0-9_/*-]*(?::[a-zA-Z0-9_/*-]+)*")]
Namespaces = Annotated[list[Namespace], _count(0, 1)]
Template = Annotated[str, _text(1, 512, r"(?:[a-zA-Z0-9_/-]|\{[a-zA-Z][a-zA-Z0-9]*\})*")]
Name = Annotated[str, _text(1, 48, "[a-zA-Z][a-zA-Z0-9_]*")]
Key = Annotated[str, _text(1, 128, _LABEL)]
Time = Annotated[float, Meta(ge=0, lt=1e11)]
Hundred = Annotated[int, Meta(ge=1, le=100)]


class Shape(Struct, rename="camel"):
    pass


class Union(Shape):
    def __post_init__(self) -> None:
        if sum(getattr(self, name) is not None for name in self.__struct_fields__) != 1:
            raise ValueError(f"exactly one of {', '.join(self.__struct_encode_fields__)} must be set")


class Paged(Shape, kw_only=True):
    max_results: Hundred = 20
    next_token: str | None = None


class EventText(Shape):
    text: Annotated[str, _count(1, 100_000)]


class Conversational(Shape):
    role: Literal["USER", "ASSISTANT", "TOOL", "OTHER"]
    content: EventText


class Json(Shape):
    content: Any


class Payload(Union):
    conversational: Conversational | None = None
    blob: Any = None
    json: Json | None = None


class Branch(Shape):
    name: Id
    root_event_id: EventId | None = None


class EventValue(Shape):
    string_value: Annotated[str, _text(0, 256, _LABEL)]


class ExtractionConfig(Shape):
    namespace_variables: Annotated[
        dict[Annotated[str, _text(1, 32, "[a-z][a-z0-9]*")], Annotated[str, _text(1, 64, "[a-z0-9][a-z0-9_-]*")]],
        _count(0, 5),
    ] = {}


class CreateEvent(Shape):
    actor_id: ActorId
    event_timestamp: Time
    payload: Annotated[list[Payload], _count(0, 100)]
    session_id: Id | None = None
    branch: Branch | None = None
    client_token: str | None = None
    metadata: Annotated[dict[Key, EventValue], _count(0, 15)] = {}
    extraction_mode: Literal["SKIP"] | None = None
    extraction_config: ExtractionConfig | None = None


class Value(Union):
    string_value: Annotated[str, _text(0, 256, _LABEL)] | None = None
    string_list_value: Annotated[list[Annotated[str, _text(1, 64, _LABEL)]], _count(1, 5)] | None = None
    number_value: float | None = None
    date_time_value: float | None = None

    @property
    def plain(self) -> Any:
        return next(value for name in self.__struct_fields__ if (value := getattr(self, name)) is not None)


class Left(Shape):
    metadata_key: Key


class Right(Shape):
    metadata_value: Value


class Condition(Shape):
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


Conditions = Annotated[list[Condition], _count(1, 5)] | None


class BranchFilter(Shape):
    name: Id
    include_parent_branches: bool = False


class EventFilter(Shape):
    branch: BranchFilter | None = None
    event_metadata: Conditions = None

    def __post_init__(self) -> None:
        if any(each.operator not in ("EQUALS_TO", "EXISTS", "NOT_EXISTS") for each in self.event_metadata or ()):
            raise ValueError("an event's operator is EQUALS_TO, EXISTS or NOT_EXISTS")


class ListEvents(Paged):
    include_payloads: bool = True
    filter: EventFilter | None = None


class InNamespace(Paged, kw_only=True):
    namespace: Namespace | None = None
    namespace_path: Namespace | None = None

    def __post_init__(self) -> None:
        if (self.namespace is None) == (self.namespace_path is None):
            raise ValueError("exactly one of namespace and namespacePath must be set")
        if "*" in (self.namespace or self.namespace_path or ""):
            raise ValueError("memd has no wildcards in namespaces; use namespacePath for a subtree")


class ListRecords(InNamespace):
    memory_strategy_id: Id | None = None
    metadata_filters: Conditions = None


class Criteria(Shape):
    search_query: Annotated[str, _count(1, 10_000)]
    top_k: Hundred = 10
    memory_strategy_id: Id | None = None
    metadata_filters: Conditions = None


class Retrieve(InNamespace):
    search_criteria: Criteria


class RecordText(Shape):
    text: Annotated[str, _count(1, 16_000)]


Metadata = Annotated[dict[Key, Value], _count(1, 20)] | None


class NewRecord(Shape):
    request_identifier: Annotated[str, _text(1, 80, "[a-zA-Z0-9_-]+")]
    namespaces: Namespaces
    content: RecordText
    timestamp: Time
    memory_strategy_id: Id | None = None
    metadata: Metadata = None


class RecordName(Shape):
    memory_record_id: RecordId


class RecordUpdate(RecordName):
    timestamp: Time
    content: RecordText | None = None
    namespaces: Namespaces | None = None
    memory_strategy_id: Id | None = None
    metadata: Metadata = None


class BatchCreate(Shape):
    records: Annotated[list[NewRecord], _count(0, 100)]
    client_token: str | None = None


class BatchUpdate(Shape):
    records: Annotated[list[RecordUpdate], _count(0, 100)]


class BatchDelete(Shape):
    records: Annotated[list[RecordName], _count(0, 100)]


class Strategy(Shape):
    name: Name
    description: Annotated[str, _count(1, 4096)] | None = None
    namespaces: Annotated[list[Template], _count(1, 1)] | None = None
    namespace_templates: Annotated[list[Template], _count(1, 1)] | None = None
    configuration: dict[str, Any] = {}


StrategyKind = Literal[
    "semanticMemoryStrategy",
    "summaryMemoryStrategy",
    "userPreferenceMemoryStrategy",
    "customMemoryStrategy",
    "episodicMemoryStrategy",
]


class ListMemories(Paged, kw_only=True):
    max_results: Hundred = 10


class CreateMemory(Shape):
    name: Name
    event_expiry_duration: Annotated[int, Meta(ge=3, le=3650)]
    client_token: Annotated[str, _count(0, 500)] | None = None
    description: Annotated[str, _count(1, 4096)] | None = None
    memory_strategies: Annotated[list[Annotated[dict[StrategyKind, Strategy], _count(1, 1)]], _count(0, 100)] = []
    tags: dict[str, str] = {}
