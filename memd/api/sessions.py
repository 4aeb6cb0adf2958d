"""The handlers that search, read and save sessions."""

import os
import re
from typing import cast

from memd import protocol as p
from memd.daemon.wiring import Core
from memd.errors import Denied, Invalid, NotFound
from memd.ingest.attribution import Attribution
from memd.ingest.session import Origin, Session
from memd.model.ids import show_id
from memd.model.messages import SessionRow
from memd.recall import memory_search, prefix, query, relevance, typos
from memd.recall.query import Query
from memd.recall.ranking import SearchInputs
from memd.recall.scope import Scope
from memd.store import message_reads, session_reads
from memd.store.apply import apply
from memd.store.rows import StoredMessage, StoredSession
from memd.system import times
from memd.system.projects import project_of

DEFAULT_AGENT = "api"
MAX_TURNS = 10_000
_MEMORIES = 5
_PAGE_CHARS = 8_000_000


def search(core: Core, params: p.SearchParams) -> p.Found:
    core.await_saved()
    pending = core.pending()
    asked, mode = query.parse(params["query"]), params.get("mode", "hybrid")
    if typing := params.get("prefix", False):
        with core.repository.lock:
            asked = prefix.completed(params["query"], core.indexer.snapshot()[0], core.repository.index)
    elif mode == "hybrid":
        with core.repository.lock:
            asked = typos.corrected(asked, core.indexer.snapshot()[0], core.repository.index)
    within = core.scope(params)
    evidence = core.searcher.evidence(asked, mode, within, patient=not typing)
    hits = core.searcher.hits(
        asked, mode, within, evidence, params.get("limit", 10), explain=params.get("explain", False)
    )
    memories = _memories(core, asked, mode, within, evidence, params.get("limit", 10))
    return p.Found(hits=hits, memories=memories, semantic=evidence.vector is not None, pending=pending)


def _memories(
    core: Core, asked: Query, mode: p.Mode, within: Scope, evidence: SearchInputs, limit: int
) -> list[p.Memory]:
    """A memory belongs to no one agent, session or role, so a filter on those leaves none."""
    only = within.sessions
    if only.agent or only.key or within.role:
        return []
    with core.repository.lock:
        index = core.repository.index
        found = memory_search.fit(index, core.memory_vectors, asked, evidence.vector, words=mode != "semantic")
        allowed = within.memories(core.repository, state="active") & found.is_match()
        allowed &= (found.share >= 0.25) | relevance.bearing_memories(found, len(asked.units))
        allowed &= (index.times >= (within.since or 0)) & (within.until is None or index.times <= within.until)
        return [
            memory.view()
            for memory in index.at(memory_search.best(index, asked, found, allowed, min(limit, _MEMORIES)))
        ]


def recent(core: Core, params: p.RecentParams) -> p.Recent:
    core.await_saved()
    return p.Recent(hits=core.searcher.recent(core.scope(params), params.get("limit", 10)))


def list_sessions(core: Core, params: p.ListSessionsParams) -> p.SessionPage:
    within, limit = core.scope(cast(p.Filters, params)), params.get("limit", 50)
    after = read_cursor(params.get("cursor"), 2)
    found = session_reads.list_sessions(
        core.db,
        within.sessions,
        limit=limit + 1,
        after=(after[0], after[1]) if after else None,
        since=within.since,
        until=within.until,
        subagents=params.get("subagents", True),
        roots=params.get("tree", False),
        title=params.get("title"),
        parent=session_reads.find_session(core.db, name).id if (name := params.get("parent")) else None,
    )
    following = f"{found[limit - 1].updated}-{found[limit - 1].key}" if len(found) > limit else None
    listed = _with_subagents(core, found[:limit], within) if params.get("tree") else found[:limit]
    return p.SessionPage(sessions=[session_view(within.shown(each)) for each in listed], next=following)


def _with_subagents(core: Core, roots: list[StoredSession], within: Scope) -> list[StoredSession]:
    below: dict[int, list[StoredSession]] = {}
    level = roots
    while level := session_reads.children(core.db, [each.id for each in level]):
        for each in sorted(level, key=lambda each: (each.started, each.key), reverse=True):
            below.setdefault(each.parent, []).append(each)
    listed, waiting = [], roots[::-1]
    while waiting:
        listed.append(each := waiting.pop())
        waiting += [
            child for child in below.get(each.id, []) if child.messages and child.key not in within.hidden.sessions
        ]
    return listed


def get_session(core: Core, params: p.GetSessionParams) -> p.MessagePage:
    within = core.scope(
        p.Filters(actor=params.get("actor"), project=params.get("project"), confined=bool(params.get("project")))
    )
    session, limit = within.find_session(core.db, params["id"]), params.get("limit", 200)
    keys, start = within.message_keys(core.db, session), 0
    if cursor := read_cursor(params.get("cursor"), 1):
        start = _position(keys, cursor[0], Invalid("This cursor is not one of this session's."))
    elif around := params.get("around"):
        middle = _position(
            keys, message_reads.find_message(core.db, around, session.key), NotFound("That message is gone.")
        )
        start = max(0, min(middle - limit // 2, len(keys) - limit))
    elif given := params.get("start"):
        start = min(given, len(keys)) if given > 0 else max(0, len(keys) + given)
    messages, size = [], 0
    for message in message_reads.messages(core.db, keys[start : start + limit]):
        messages.append(message_view(message, session))
        if (size := size + message.length) > _PAGE_CHARS and not params.get("around"):
            break
    end = start + len(messages)
    following = str(keys[end]) if end < len(keys) else None
    return p.MessagePage(session=session_view(session), messages=messages, start=start, next=following)


def resume_session(core: Core, params: p.IdParams) -> p.Resumption:
    session, seen = session_reads.find_session(core.db, params["id"]), set()
    while session.parent and session.id not in seen:  # A subagent goes on only through its parent.
        seen.add(session.id)
        if not (parent := session_reads.session_by_id(core.db, session.parent)):
            raise NotFound("This is a subagent's session, and memd has not seen its parent.")
        session = parent
    if not re.fullmatch(r"\w[\w.:-]*", session.native_id):  # It comes from a file, and must not be taken for an option.
        raise Invalid(f"{session.native_id!r} is not an id that can be passed to {session.agent}.")
    source = core.registry.sources.get(session.agent)
    if session.machine:
        raise Invalid(f"This session ran on {session.machine_name}. Resume it there, or carry it on here: memd handoff")
    if not source or not session.path or not (command := source.resume(session.native_id)):
        raise Invalid(f"No command resumes this {session.agent} session. Its id there is {session.native_id!r}.")
    cwd = next((folder for folder in (session.cwd, session.project) if folder and os.path.isdir(folder)), session.cwd)
    return p.Resumption(command=command, cwd=cwd, session=session_view(session))


def save_turns(core: Core, params: p.SaveTurnsParams) -> p.Saved:
    if not 1 <= len(params["messages"]) <= MAX_TURNS:
        raise Invalid(f"messages must hold from 1 to {MAX_TURNS:,} messages.")
    agent, folder = (params.get("agent") or DEFAULT_AGENT).lower(), params.get("project")
    whose = Attribution.to(actor) if (actor := params.get("actor")) else Attribution()
    session = Session(agent, whose, params["session"], time=(now := times.now()))
    session.cwd = folder
    for number, turn in enumerate(params["messages"]):
        time = times.parse_timestamp(given) if (given := turn.get("time")) is not None else now + number
        if time is None:
            raise Invalid(f"messages[{number}].time is not an ISO 8601 time.")
        if len(turn.get("native_id") or "") > p.MAX_NAME_CHARS:
            raise Invalid(f"messages[{number}].native_id is longer than {p.MAX_NAME_CHARS:,} characters.")
        origin = Origin(native_id=turn.get("native_id"), time=times.iso(time), copy=params.get("copy", False))
        session.add(turn["role"], turn["text"], scripted=params.get("scripted", False), **origin)
    core.pauses.refuse()
    (row,) = core.pauses.heard([session.row()])
    row.project = project_of(folder, core.paths.home) if folder else None
    stored = session_reads.session_by_id(core.db, row.id)
    if params.get("confined"):
        confine(row, stored)
    if core.settings.current().exclude.covers(agent, folder, row.project, stored.project if stored else None):
        raise Denied(f"Nothing was saved: [exclude] in {core.paths.config} covers this agent or project.")
    if row.messages:
        apply(core.db, [row])
        core.saved()
    if not (stored := session_reads.session_by_id(core.db, row.id)):
        raise Invalid(
            "Nothing was saved: every message is blank, past the age limit, or covered by a forget or a pause."
        )
    return p.Saved(session=session_view(stored))


def confine(row: SessionRow, stored: StoredSession | None) -> None:
    """Mark a session as saved by a caller who reaches its project alone."""
    if not row.project:
        raise Invalid("confined needs a project.")
    is_an_agents = stored and (stored.path or stored.speaker not in ("named", "limited"))
    if stored and (stored.project != row.project or is_an_agents):  # Saving would move it, or confine it.
        raise Denied("This chat_id is in use outside this token's project. Give another, or none.")
    row.speaker = "limited"


def session_view(session: StoredSession) -> p.Session:
    return p.Session(
        id=show_id(session.id),
        native_id=session.native_id,
        agent=session.agent,
        actor=session.actor,
        project=session.project,
        cwd=session.cwd,
        title=session.name,
        started=times.iso(session.started),
        updated=times.iso(session.updated),
        parent=show_id(session.parent) if session.parent else None,
        messages=session.messages,
        transcript=session.path if session.path and os.path.exists(session.path) else None,
        machine=session.machine_name,
    )


def message_view(message: StoredMessage, session: StoredSession) -> p.Message:
    return p.Message(
        id=show_id(message.id),
        native_id=message.native_id,
        session=show_id(session.id),
        role=message.role,
        time=times.iso(message.time),
        text=message.text,
        tool=message.tool,
    )


def read_cursor(cursor: str | None, size: int) -> list[int]:
    if cursor is None:
        return []
    if not re.fullmatch("-".join(["[0-9]{1,20}"] * size), cursor):
        raise Invalid("cursor must be the `next` of an earlier page.")
    return [int(number) for number in cursor.split("-")]


def _position(keys: list[int], key: int, missing: Exception) -> int:
    try:
        return keys.index(key)
    except ValueError:
        raise missing from None
