"""The handlers of memories."""

import os
from typing import Any, cast

import numpy as np

from memd import protocol as p
from memd.api.sessions import message_view, read_cursor
from memd.daemon.wiring import Core
from memd.errors import Denied, Invalid
from memd.memories import editing
from memd.model.ids import show_id
from memd.model.memories import Citation
from memd.protocol import OWNER
from memd.recall import memory_search, prefix, query, scope
from memd.store import memories as stored
from memd.store import message_reads, session_reads

_CITED_SHOWN = 20


def add(core: Core, params: p.AddMemoryParams) -> p.Added:
    text = editing.memory_text(params["text"])
    asked = _folder(params.get("project"))
    written_in = _folder(params.get("written_in")) or _project(core, params.get("written_in")) or asked
    project = core.scope(
        p.Filters(project=params.get("project"), confined=params.get("confined", False))
    ).sessions.project
    by_agent, repository = params.get("origin") == "agent", core.repository
    if by_agent:
        core.pauses.refuse()
    folders = [project, asked, *([written_in, params.get("written_in")] if by_agent else [])]
    if core.settings.current().exclude.covers("", *folders):
        raise Denied(f"Nothing was saved: [exclude] in {core.paths.config} covers this project.")
    hidden = core.exclusions.hidden().memories
    with repository.writing():
        old = repository.find(name, params.get("actor")) if (name := params.get("replaces")) else None
        actor = old.current.actor if old else params.get("actor") or OWNER
        cited = _citations(core, params.get("evidence", []), actor, text)
        previous = old.current.text if old else None
        if old:
            kind = params.get("kind", old.current.kind)
            project = project or old.current.project
            fields = {"text": text, "kind": kind, "project": project, "written_in": _unless(written_in, project)}
            memory = editing.supersede(repository, old, fields, cited, by_agent=by_agent)
        else:
            distinct = params.get("distinct", False)
            memory, previous = editing.write(
                repository,
                text,
                params.get("kind"),
                actor,
                project,
                cited,
                by_agent=by_agent,
                distinct=distinct,
                written_in=_unless(written_in, project),
                hidden=hidden,
            )
        return cast(p.Added, {**memory.view(), **({"previous": previous} if previous else {})})


def _folder(name: str | None) -> str | None:
    """Return a name that is a path as it is. An exclusion may cover the folder, and not the project that holds it."""
    return os.path.normpath(name) if name and os.path.isabs(name) else None


def _unless(written_in: str | None, project: str | None) -> str | None:
    """Where a text was written needs noting only if it holds somewhere else."""
    return None if written_in == project else written_in


def _citations(core: Core, names: list[str], actor: str, text: str) -> list[Citation]:
    """A message is quoted only if it holds the memory's very text, since forgetting cuts a quote out of it."""
    if len(names) > _CITED_SHOWN:
        raise Invalid(f"evidence holds at most {_CITED_SHOWN} messages.")
    found = []
    for message in message_reads.messages(core.db, [message_reads.find_message(core.db, name[:80]) for name in names]):
        if not (home := session_reads.home_of(core.db, message.key)) or home.actor != actor:
            raise Invalid(f"Message {show_id(message.id)} is another actor's, so this memory cannot cite it.")
        found.append(Citation(0, message.id, message.time, text if text in message.text else "", message.scripted))
    return found


def keep(core: Core, params: p.RevisionParams) -> p.Memory:
    with core.repository.writing():
        return editing.keep(core.repository, params["id"], params["revision"]).view()


def undo(core: Core, params: p.UndoParams) -> p.Memory:
    with core.repository.writing():
        return editing.undo(core.repository, params["id"], params["revision"], params["to"]).view()


def update(core: Core, params: p.UpdateMemoryParams) -> p.Memory:
    fields: dict[str, Any] = {name: value for name, value in params.items() if name in p.MemoryFields.__annotations__}
    if "text" in params:
        fields["text"] = editing.memory_text(params["text"])
    if "project" in params:
        fields["project"] = _project(core, params["project"])
    by_agent = params.get("origin") == "agent"
    with core.repository.writing():
        if by_agent and "project" in fields:  # An agent cannot take a text out of a project that stays here.
            current = core.repository.find(params["id"]).current
            fields["written_in"] = _unless(current.written_in or current.project, fields["project"])
        return editing.update(core.repository, params["id"], params["revision"], fields, by_agent=by_agent).view()


def list_memories(core: Core, params: p.ListMemoriesParams) -> p.MemoryPage:
    core.await_saved()
    asked, limit = query.parse((params.get("query") or "").strip()), params.get("limit", 100)
    if typing := params.get("prefix", False):
        with core.repository.lock:
            asked = prefix.completed(params.get("query") or "", core.repository.index)
    vector = core.searcher.vector(asked, patient=not typing)
    filters = p.Filters(
        actor=params.get("actor"), project=params.get("project"), confined=params.get("confined", False)
    )
    within, state = core.scope(filters), params.get("state", "active")
    with core.repository.lock:
        index = core.repository.index
        allowed = within.memories(core.repository, kind=params.get("kind"), state=None if state == "all" else state)
        if (reviewed := params.get("reviewed")) is not None:
            allowed &= index.reviewed == reviewed
        total = int(allowed.sum())
        if asked.text:
            found = memory_search.fit(index, core.memory_vectors, asked, vector)
            start = (read_cursor(params.get("cursor"), 1) or [0])[0]
            matches = memory_search.best(index, asked, found, allowed & found.is_match())
            slots, total, following = matches[start:], len(matches), str(start + limit)
        else:
            if cursor := read_cursor(
                params.get("cursor"), 2
            ):  # By time and slot, so that edits between pages skip nothing.
                allowed &= (index.times < cursor[0]) | (
                    (index.times == cursor[0]) & (np.arange(len(index)) < cursor[1])
                )
            slots = np.flatnonzero(allowed)
            slots = slots[np.lexsort((-slots, -index.times[slots]))]
            following = "".join(f"{index.times[last]}-{last}" for last in slots[limit - 1 : limit])
        views = [memory.view() for memory in index.at(slots[:limit])]
    return p.MemoryPage(memories=views, total=total, next=following if len(slots) > limit else None)


def get(core: Core, params: p.OwnedParams) -> p.Sourced:
    with core.repository.lock:
        memory = core.repository.find(params["id"], params.get("actor")).view()
    ids = [int(id, 16) for id in memory["evidence"][-_CITED_SHOWN:]]
    keys = message_reads.keys_of(core.db, ids)
    cited = message_reads.messages(core.db, [keys[id] for id in ids if id in keys])
    hidden, messages = core.exclusions.hidden(), []
    for message in cited:
        home = session_reads.home_of(core.db, message.key)
        if home and home.key not in hidden.sessions and message.key not in hidden.messages:
            messages.append(message_view(message, home))
    return p.Sourced(memory=memory, messages=messages)


def learned(core: Core, params: p.LearnedParams) -> p.LearnedList:
    """Unlike a listing, it leaves out what holds everywhere but was said elsewhere."""
    core.await_saved()
    actor = params.get("actor") or OWNER
    within = core.scope(p.Filters(project=params["project"], actor=actor))
    project, anywhere = within.sessions.project, core.scope(p.Filters(actor=actor))
    asked = query.parse((params.get("query") or "").strip())
    vector, said = core.searcher.vector(asked), stored.said_in(core.db, actor, project)
    with core.repository.lock:
        index = core.repository.index
        scores = np.tanh(memory_search.fit(index, core.memory_vectors, asked, vector).score)
        found = [
            p.Learned(
                memory=memory.view(),
                sessions=said.get(memory.current.basis, []),
                score=round(float(scores[memory.slot]), 4),
            )
            for memory in index.at(np.flatnonzero(anywhere.memories(core.repository, state="active")))
            if memory.current.basis in said or memory.current.project == project
        ]
    return p.LearnedList(memories=found)


def history(core: Core, params: p.IdParams) -> p.History:
    with core.repository.lock:
        memory = core.repository.find(params["id"])
        return p.History(revisions=[memory.view(revision) for revision in memory.history()])


def _project(core: Core, name: str | None) -> str | None:
    return scope.known_project(core.db, core.paths.home, name, core.repository.projects()) if name else None
