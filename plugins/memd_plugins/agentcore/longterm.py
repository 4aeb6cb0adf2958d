"""Which memory records there are. They are a view: of memd's memories, of its sessions, and of notes on either.

A record's id holds the id of the memory or session behind it. A note gives what the caller set (its namespace, strategy
and metadata), or hides a record that was deleted or moved. Notes hold no text, so forget has nothing more to find.
"""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from memd.errors import NotFound
from memd.protocol import Learned, Message, Session
from memd.text import exchanges, prompts, replies
from memd.text.clean import one_line
from memd_plugins.agentcore.common import Json, Space, digest, listed
from memd_plugins.agentcore.namespaces import Wanted, filled
from memd_plugins.agentcore.source import AGENT, EVENTS

NOTES = "agentcore-notes:"
"""What the key of a namespace's notes starts with."""
OF_MEMORY, OF_SESSION = "m", "s"
SELF_MANAGED = "SELF_MANAGED"
"""Such a strategy has only the records that its caller creates."""
_LEAST_SCORE = 0.3
"""AgentCore returns the top records however weakly they match, and its clients drop those under 0.2."""
_SUMMARIES = ("SUMMARIZATION", "EPISODIC")
_SUMMARY_EXCHANGES = 6


def record_id(kind: str, behind: str, *salt: str) -> str:
    return f"mem-{kind}{behind}{digest(*salt)[:20]}"


def behind(id: str) -> tuple[str, str]:
    return id[4], id[5:21]


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def find(space: Space, wanted: Wanted, query: str | None = None) -> Iterator[Json]:
    """Yield the records of the actors that the token reaches. A summary has no `content` until it is `completed`."""
    noted = set(space.actors(NOTES + wanted.name.rstrip("/")))
    for actor in filter(space.grant.has_actor, space.actors()):
        if actor in noted or any(wanted.may_hold(filled(each, {"actorId": actor})) for each in space.strategies):
            yield from Actor(space, actor, query).records(wanted)


def completed(space: Space, record: Json) -> Json:
    return (
        record
        if "content" in record
        else record | {"content": {"text": _summary(space, behind(record["memoryRecordId"])[1])}}
    )


class Actor:
    def __init__(self, space: Space, name: str, query: str | None = None) -> None:
        self._space, self._name, self._query = space, name, query

    def records(self, wanted: Wanted) -> Iterator[Json]:
        found = {
            (record["namespaces"][0], record["memoryRecordId"]): record
            for strategy in self._space.strategies
            if strategy["acts"] != SELF_MANAGED and wanted.may_hold(filled(strategy, {"actorId": self._name}))
            for record in (self._summaries if strategy["acts"] in _SUMMARIES else self._statements)(strategy)
        }
        for key in self._space.keys(self._name, NOTES + wanted.name.rstrip("/")):
            for id, note in self._space.get(self._name, key).items():
                found.pop(place := (key.removeprefix(NOTES), id), None)
                if not note.get("hidden") and (own := self._bare(id)):
                    found[place] = own | note
        return (record for (namespace, _), record in found.items() if wanted.holds(namespace))

    def _statements(self, strategy: Json) -> Iterator[Json]:
        """A preference strategy takes the facts too if no other would, since the line between the two is thin."""
        has_semantic = any(each["acts"] == "SEMANTIC" for each in self._space.strategies)
        for id, each in self._memories.items():
            if strategy["acts"] == "SEMANTIC" or each["memory"]["kind"] == "preference" or not has_semantic:
                yield from self._placed(strategy, OF_MEMORY, id, each["sessions"])

    def _summaries(self, strategy: Json) -> Iterator[Json]:
        for id, session in self._sessions.items():
            yield from self._placed(strategy, OF_SESSION, id, [session["native_id"]])

    def _placed(self, strategy: Json, kind: str, id: str, sessions: list[str]) -> Iterator[Json]:
        for namespace in {self._namespace(strategy, session) for session in sessions}:
            if "{" not in namespace and (own := self._bare(record_id(kind, id, strategy["strategyId"], namespace))):
                yield own | {"namespaces": [namespace], "memoryStrategyId": strategy["strategyId"]}

    def _namespace(self, strategy: Json, session: str) -> str:
        values = {"actorId": self._name, "sessionId": session}
        if "{" in filled(strategy, values):
            for event in self._space.get(self._name, EVENTS + session).values():
                values = event.get("extractionConfig", {}).get("namespaceVariables", {}) | values
        return filled(strategy, values)

    def _bare(self, id: str) -> Json | None:
        """Return what a record takes from the memory or session behind it, if that is still there."""
        kind, name = behind(id)
        if kind == OF_MEMORY and (each := self._memories.get(name)):
            own, score = (
                {"content": {"text": each["memory"]["text"]}, "createdAt": seconds(each["memory"]["time"])},
                each["score"],
            )
        elif kind == OF_SESSION and (session := self._sessions.get(name)):
            own, score = {"createdAt": seconds(session["started"])}, self._session_scores.get(name, 0)
        else:
            return None
        scored = {"score": round(_LEAST_SCORE + (1 - _LEAST_SCORE) * score, 4)} if self._query else {}
        return {"memoryRecordId": id, **own, **scored}

    @cached_property
    def _memories(self) -> dict[str, Learned]:
        found = self._space.call("memories.learned", project=self._space.id, actor=self._name, query=self._query)
        return {each["memory"]["id"]: each for each in found["memories"]}

    @cached_property
    def _sessions(self) -> dict[str, Session]:
        return {each["id"]: each for each in listed(self._space.call, "sessions", **self._scope)}

    @cached_property
    def _session_scores(self) -> dict[str, float]:
        hits = self._space.call("search", query=self._query, limit=100, **self._scope)["hits"] if self._query else []
        return {hit["session"]: hit["score"] for hit in reversed(hits)}

    @property
    def _scope(self) -> Json:
        return {"agent": AGENT, "project": self._space.id, "actor": self._name}


def _summary(space: Space, session: str) -> str:
    """Return the first and last requests and the longest of those between, each with how it ended."""
    try:
        pages = [space.call("sessions.get", id=session, start=start, limit=200)["messages"] for start in (0, -200)]
    except NotFound:
        pages = []
    said = list({each["id"]: each for page in pages for each in page}.values())
    split = exchanges.split([exchanges.Utterance(each["role"], each["text"]) for each in said])
    telling = [each for each in split if each.outcome is not None or _has_subject(said, each.request)]

    def length(exchange: exchanges.Exchange) -> int:
        return sum(len(said[position]["text"]) for position in exchange.key_positions())

    between = sorted(telling[1:-1], key=length, reverse=True)[: _SUMMARY_EXCHANGES - 2]
    chosen = set()
    for exchange in [*telling[:1], *between, *telling[-1:]]:
        chosen.update(exchange.key_positions())
        chosen.update(answer for _, answer in exchange.answers if _has_subject(said, answer))
    lines = [_summary_line(said[position]) for position in sorted(chosen)]
    return "\n".join(lines) or "Nothing was said."


def _has_subject(said: list[Message], position: int | None) -> bool:
    return position is not None and not prompts.is_routine(said[position]["text"])


def _summary_line(message: Message) -> str:
    text = message["text"]
    if message["role"] == "assistant":
        text = text[slice(*replies.substance_span(text))]
    return f"{message['role'].title()}: {one_line(text, 300)}"
