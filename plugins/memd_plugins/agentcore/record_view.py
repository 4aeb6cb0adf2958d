"""Work out which memory records an AgentCore memory has. They are not stored, but are a view of other things.

Each record shows a *subject*: one of memd's memories, or a session, of which it is the summary. The record's id holds
its subject's id. A *note* is a raw entry that gives what a caller set on a record (its namespace, strategy and
metadata), or hides a record that was deleted or moved. Notes hold no text, so `memd forget` can ignore them.

A *raw entry* is JSON that memd stores untouched. A `Space` is one AgentCore memory, limited to what the request's token
may access. An *actor* is the person whose record it is. A *strategy* says which records there are and, by a template,
in which *namespace* (a path such as /facts/ann/). A session's `native_id` is AgentCore's id for it.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from memd.protocol import Learned, Session
from memd_plugins.agentcore.namespaces import (
    ALL_NAMESPACES,
    NamespaceFilter,
    actor_in,
    fill_template,
    has_variables,
    is_per_actor,
)
from memd_plugins.agentcore.read_ahead import read_learned, read_notes
from memd_plugins.agentcore.source import AGENT, EVENTS
from memd_plugins.agentcore.space import Space
from memd_plugins.agentcore.storage import Json, all_sessions, digest
from memd_plugins.agentcore.strategies import PREFERENCE, SELF_MANAGED, SEMANTIC, SERVED_AS, SUMMARY_TYPES
from memd_plugins.agentcore.summaries import summarize

NOTES_PREFIX = "agentcore-notes:"
"""The key of a namespace's notes is this prefix followed by the namespace."""
MEMORY = "m"
SESSION = "s"
_ID_PREFIX = "mem-"
_SUBJECT_ID_CHARS = 16
_SALT_CHARS = 20
"""With these, a record's id has the 40 characters or more that AWS's clients require."""
_LEAST_SCORE = 0.3
"""Scores are scaled to start here: AgentCore returns even weak matches, and its clients drop those under 0.2."""
_SCORED_HITS = 100
"""How many messages are searched for in order to score the sessions."""


class Subject(NamedTuple):
    """The memory or session that a record shows."""

    kind: str
    """MEMORY or SESSION."""
    id: str

    @classmethod
    def of(cls, record_id: str) -> "Subject":
        """Return the subject whose id a record's id holds."""
        rest = record_id.removeprefix(_ID_PREFIX)
        return cls(kind=rest[0], id=rest[1 : 1 + _SUBJECT_ID_CHARS])

    def record_id(self, *salt: str) -> str:
        """Return the id of a record of this subject. *salt* tells it from the subject's other records."""
        return f"{_ID_PREFIX}{self.kind}{self.id}{id_ending(*salt)}"


def id_ending(*salt: str) -> str:
    """Return what the id of a record with this *salt* ends in."""
    return digest(*salt)[:_SALT_CHARS]


class Record(NamedTuple):
    """A memory record, and whose it is."""

    actor: str
    fields: Json
    """As the API names them. A summary has no `content` yet, since that is slow to make: see `with_content`."""


def find_records(space: Space, wanted: NamespaceFilter, query: str | None = None) -> Iterator[Record]:
    """Yield the records in the wanted namespaces, of every actor the token may access. A *query* scores them."""
    actors_with_notes = set(space.entries.actors(_notes_prefix(wanted)))
    for actor in sorted({*space.entries.actors(), *_actors_named(space, wanted)}):
        templates = (fill_template(strategy, {"actorId": actor}) for strategy in space.strategies)
        if actor in actors_with_notes or any(wanted.may_match(template) for template in templates):
            yield from ActorRecords(space, actor, query).find(wanted)


def with_content(space: Space, record: Record) -> Json:
    """Return a record as the API shows it. If it is a session's summary, the text is made now."""
    if "content" in record.fields:
        return record.fields
    session_id = Subject.of(record.fields["memoryRecordId"]).id
    return record.fields | {"content": {"text": summarize(space.call, record.actor, session_id)}}


class ActorRecords:
    """One actor's records. Their memories and sessions are read at most once. With a *query*, each has a `score`."""

    def __init__(self, space: Space, actor: str, query: str | None = None) -> None:
        self._space = space
        self._actor = actor
        self._query = query
        self._notes_by_key: dict[str, dict[str, Json]] = {}
        self._learned_here: list[Learned] | None = None

    @classmethod
    def read_together(cls, space: Space, actors: Collection[str]) -> dict[str, "ActorRecords"]:
        """Return several actors' records, with what `with_id` mostly needs already read."""
        by_actor = {actor: cls(space, actor) for actor in actors}
        places = [(actor, key) for actor, records in by_actor.items() for key in records._note_keys]
        for (actor, key), notes in read_notes(space, places).items():
            by_actor[actor]._notes_by_key[key] = notes
        for actor, learned in read_learned(space, actors).items():
            by_actor[actor]._learned_here = learned
        return by_actor

    def find(self, wanted: NamespaceFilter) -> list[Record]:
        """Return the records in the wanted namespaces: those that the strategies give, as the notes amend them."""
        by_place: dict[tuple[str, str], Record] = {}  # By namespace and id.
        for strategy in self._space.strategies:
            if wanted.may_match(fill_template(strategy, {"actorId": self._actor})):
                for fields in self._records_of(strategy):
                    by_place[fields["namespaces"][0], fields["memoryRecordId"]] = Record(self._actor, fields)
        by_place.update(self._noted_by_place(wanted))
        return [record for (namespace, _), record in by_place.items() if wanted.matches(namespace)]

    def with_id(self, record_id: str) -> Record | None:
        """Return the record with an id. One that a caller has created or changed is found with less work."""
        for key in self._note_keys:
            note = self._notes(key).get(record_id)
            if note and not note.get("hidden") and (inherited := self._fields_from_subject(record_id)):
                return Record(self._actor, inherited | note)
        return self._by_id.get(record_id)

    def _noted_by_place(self, wanted: NamespaceFilter) -> dict[tuple[str, str], Record]:
        by_place = {}
        prefix = _notes_prefix(wanted)
        for key in [key for key in self._note_keys if key.startswith(prefix)]:
            namespace = key.removeprefix(NOTES_PREFIX)
            for record_id, note in self._notes(key).items():
                if not note.get("hidden") and (inherited := self._fields_from_subject(record_id)):
                    by_place[namespace, record_id] = Record(self._actor, inherited | note)
        return by_place

    def _records_of(self, strategy: Json) -> Iterator[Json]:
        """Yield a strategy's records: one for each of its subjects, in each namespace that the subject was said in."""
        strategy_id = strategy["strategyId"]
        for subject, native_ids in self._subjects_of(strategy):
            if subject in self._hidden:
                continue
            for namespace in {self._namespace(strategy, native_id) for native_id in native_ids}:
                if has_variables(namespace):
                    continue
                if inherited := self._fields_from_subject(subject.record_id(strategy_id, namespace)):
                    yield inherited | {"namespaces": [namespace], "memoryStrategyId": strategy_id}

    def _subjects_of(self, strategy: Json) -> Iterator[tuple[Subject, Sequence[str | None]]]:
        """Yield what a strategy has records of, each with AgentCore's ids of the sessions that it was said in.

        For a memory that was said in no session here, that is None.
        """
        served_as = strategy[SERVED_AS]
        if served_as == SELF_MANAGED:
            return
        if served_as in SUMMARY_TYPES:
            for session_id, session in self._sessions.items():
                yield Subject(SESSION, session_id), [session["native_id"]]
            return
        for memory_id, learned in self._own.items():
            subject = Subject(MEMORY, memory_id)
            if not self._takes(strategy, learned):
                continue
            if learned["sessions"]:
                yield subject, learned["sessions"]
            elif is_per_actor(strategy) and subject not in self._noted:  # A caller's own record stays where it was put.
                yield subject, [None]
        if is_per_actor(strategy):  # A namespace that actors share gets only what they said here.
            for memory_id, learned in self._from_elsewhere.items():
                if self._takes(strategy, learned):
                    yield Subject(MEMORY, memory_id), [None]

    def _takes(self, strategy: Json, learned: Learned) -> bool:
        """Whether a memory goes to a semantic or preference strategy. Clients ask both, so it goes to one type only."""
        best_type = PREFERENCE if learned["memory"]["kind"] == "preference" else SEMANTIC
        types = [other[SERVED_AS] for other in self._space.strategies]
        return strategy[SERVED_AS] == best_type or best_type not in types

    def _namespace(self, strategy: Json, native_id: str | None) -> str:
        """Fill in a strategy's template for one session. The first event to give a custom variable sets its value."""
        if native_id is None:
            return fill_template(strategy, {"actorId": self._actor})
        values = {"actorId": self._actor, "sessionId": native_id}
        if has_variables(fill_template(strategy, values)):
            for event in self._space.entries.get(self._actor, EVENTS + native_id).values():
                values = event.get("extractionConfig", {}).get("namespaceVariables", {}) | values
        return fill_template(strategy, values)

    def _notes(self, key: str) -> dict[str, Json]:
        """Return the notes of one namespace, by their records' ids."""
        if key not in self._notes_by_key:
            self._notes_by_key[key] = self._space.entries.get(self._actor, key)
        return self._notes_by_key[key]

    def _fields_from_subject(self, record_id: str) -> Json | None:
        """Return the fields that a record takes from its subject, or None if that is gone."""
        subject = Subject.of(record_id)
        fields: Json = {"memoryRecordId": record_id}
        if subject.kind == MEMORY and (learned := self._own.get(subject.id) or self._from_elsewhere.get(subject.id)):
            fields["content"] = {"text": learned["memory"]["text"]}
            fields["createdAt"] = _epoch_seconds(learned["memory"]["time"])
            score = learned["score"]
        elif subject.kind == SESSION and subject.id in self._sessions:
            fields["createdAt"] = _epoch_seconds(self._sessions[subject.id]["started"])
            score = self._session_scores.get(subject.id, 0)
        else:
            return None
        if self._query:
            fields["score"] = round(_LEAST_SCORE + (1 - _LEAST_SCORE) * score, 4)
        return fields

    @cached_property
    def _by_id(self) -> dict[str, Record]:
        return {record.fields["memoryRecordId"]: record for record in reversed(self.find(ALL_NAMESPACES))}

    @cached_property
    def _note_keys(self) -> list[str]:
        return self._space.entries.keys(self._actor, NOTES_PREFIX)

    @cached_property
    def _all_notes(self) -> list[tuple[Subject, Json]]:
        notes: list[tuple[Subject, Json]] = []
        for key in self._note_keys:
            notes += [(Subject.of(record_id), note) for record_id, note in self._notes(key).items()]
        return notes

    @cached_property
    def _noted(self) -> set[Subject]:
        return {subject for subject, _ in self._all_notes}

    @cached_property
    def _hidden(self) -> set[Subject]:
        """The subjects of deleted and moved records. No strategy has them, not even a new or a changed one."""
        return {subject for subject, note in self._all_notes if note.get("hidden")}

    @cached_property
    def _own(self) -> dict[str, Learned]:
        """The memories that were said or written in this AgentCore memory, by id."""
        if self._learned_here is None:
            self._learned_here = self._space.learned_here(self._actor, self._query)
        return {learned["memory"]["id"]: learned for learned in self._learned_here}

    @cached_property
    def _from_elsewhere(self) -> dict[str, Learned]:
        """The actor's other memories that hold here, by id, less those that repeat a text."""
        texts = {learned["memory"]["text"] for learned in self._own.values()}
        by_id = {}
        for learned in self._space.learned_elsewhere(self._actor, self._query):
            if learned["memory"]["text"] not in texts:
                texts.add(learned["memory"]["text"])
                by_id[learned["memory"]["id"]] = learned
        return by_id

    @cached_property
    def _sessions(self) -> dict[str, Session]:
        sessions = all_sessions(self._space.call, agent=AGENT, project=self._space.id, actor=self._actor)
        return {session["id"]: session for session in sessions}

    @cached_property
    def _session_scores(self) -> dict[str, float]:
        """The score of each session's best message."""
        if not self._query:
            return {}
        found = self._space.call(
            "search", query=self._query, limit=_SCORED_HITS, agent=AGENT, project=self._space.id, actor=self._actor
        )
        scores: dict[str, float] = {}
        for hit in found["hits"]:  # They come best first.
            scores.setdefault(hit["session"], hit["score"])
        return scores


def _actors_named(space: Space, wanted: NamespaceFilter) -> set[str]:
    """Return the actors whom the wanted namespace names and the token may access. They may have no events here."""
    named: set[str | None] = set()
    for strategy in space.strategies:
        named.update(actor_in(strategy, wanted.name, loosely=loosely) for loosely in (False, True))
    return {actor for actor in named if actor and space.grant.has_actor(actor)}


def _notes_prefix(wanted: NamespaceFilter) -> str:
    """Return what the keys of the wanted namespaces' notes start with."""
    return NOTES_PREFIX + wanted.name.rstrip("/")


def _epoch_seconds(iso_time: str) -> float:
    return datetime.fromisoformat(iso_time).timestamp()
