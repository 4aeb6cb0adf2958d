"""Keep a call within its caller's grant. This is the only place where grants are enforced.

A grant names a token's permissions, and the actors and projects that it reaches, which means that it may access them.
An actor is the person whom a session or memory concerns, and the owner is the actor who uses this machine. A method's
`Reach` is how much a grant must cover to call it.

Before a call, `narrow` refuses it, or checks its `actor` and
`project` parameters and fills them in from the grant. The handlers need to know nothing of grants, since they keep
within those parameters. After the call, `trim` takes out what no parameter could leave out.
"""

import sys
from contextlib import suppress
from typing import Any

from memd import protocol
from memd.api.validation import parameters_of
from memd.errors import QUOTED_CHARS, Denied, Invalid, NotFound
from memd.memories.project_names import ProjectNames
from memd.protocol import OPERATIONS, OWNER
from memd.protocol.annotations import Mark
from memd.protocol.grants import Grant
from memd.protocol.operations import Reach
from memd.recall.memories import MemoryReader
from memd.recall.sessions import SessionReader

Params = dict[str, Any]
_ONE_PROJECT = "This token is limited to one project."
_NOT_SHOWN = "(not shown)"


class AccessControl:
    """Checks calls and results. An id outside the grant gets the same answer as one that does not exist."""

    def __init__(self, memories: MemoryReader, sessions: SessionReader, projects: ProjectNames) -> None:
        self._memories = memories
        self._sessions = sessions
        self._projects = projects

    def narrow(self, grant: Grant, method: str, params: Params) -> Params:
        """Return a call's parameters, narrowed to the grant. Raise Denied or NotFound if they reach beyond it."""
        permission, reach = OPERATIONS[method].access
        if permission:
            grant.require(permission)
        for actor in params.get("shared", []) if permission == "read" else []:
            grant.for_reading(actor).require_actor(actor)
        if permission == "read":
            grant = grant.for_reading(params.get("actor"))
        if grant.reaches_everything:
            return params
        _require_reach(grant, reach)
        if reach is Reach.OWNER:
            return params

        params = dict(params)
        self._resolve_memory_ids(grant, method, params)
        if method == "forget":
            self._check_forget(grant, params)
            return params
        if grant.projects:
            _confine(grant, method, params)
            if method in ("memories.keep", "memories.undo"):
                self._check_restored_revision(grant, params["id"], params.get("to") or params["revision"])
        if method == "sessions.get" and not params.get("actor") and not grant.sole_actor:
            params["actor"] = self._find_session(grant, params["id"], params.get("project"))["actor"]
        if "actor" in parameters_of(method):
            params["actor"] = _actor(grant, params.get("actor"))
        return params

    def trim(self, grant: Grant, method: str, params: Params, result: Any) -> Any:
        """Take out of a result what is beyond the grant, for the few methods whose parameters cannot leave it out."""
        if method == "records.actors":
            result = protocol.Actors(actors=[actor for actor in result["actors"] if grant.has_actor(actor)])
        if method == "sessions.list" and params.get("tree"):  # A subagent may have worked in another project.
            result = result | {"sessions": [session for session in result["sessions"] if self._reaches(grant, session)]}
        if grant.projects:
            result = self._without_other_projects(grant, method, params, result)
        if "read" not in grant.permissions:
            result = _without_stored_text(method, result)
        return result

    def _resolve_memory_ids(self, grant: Grant, method: str, params: Params) -> None:
        """Replace each memory's id, or start of one, by the whole id, and make the call one for that memory's actor."""
        declared = parameters_of(method)
        for name, marks in declared.items():
            if Mark.MEMORY_ID in marks and name in params:
                memory = self._find_memory(grant, params[name], params.get("actor"))
                params[name] = memory["id"]
                if "actor" in declared and method != "forget":  # There, `actor` would be a second thing to forget.
                    params["actor"] = memory["actor"]

    def _find_memory(self, grant: Grant, name: str, actor: str | None) -> protocol.Memory:
        """Return a memory that the grant reaches. A token limited to projects cannot reach one for all projects."""
        if actor:
            grant.require_actor(actor)
        with suppress(NotFound, Invalid):
            memory = self._memories.get(name, actor)
            if self._reaches(grant, memory):
                return memory
        where = " in this token's project" if grant.projects else ""
        raise NotFound(f"There is no memory {name!r}{where}.")

    def _find_session(self, grant: Grant, name: str, project: str | None = None) -> protocol.Session:
        """Return a session of an actor that the grant reaches, and of *project* if one is given."""
        with suppress(NotFound, Invalid):
            page = self._sessions.messages({"id": name, "actor": grant.sole_actor, "project": project, "limit": 1})
            if grant.has_actor(page["session"]["actor"]):
                return page["session"]
        raise NotFound(f"There is no session {name!r}.")

    def _reaches(self, grant: Grant, record: protocol.Memory | protocol.Session) -> bool:
        """Whether a memory or session is of one of the grant's actors, and of one of its projects."""
        own_projects = [self._projects.find_exactly(project) for project in grant.projects]
        return grant.has_actor(record["actor"]) and (not own_projects or record["project"] in own_projects)

    def _check_restored_revision(self, grant: Grant, memory_id: str, revision_name: str) -> None:
        """Raise Denied if bringing a revision back would move its memory out of the grant's projects."""
        for revision in self._memories.history(memory_id):
            if revision["revision"].startswith(revision_name.lower()) and not self._reaches(grant, revision):
                raise Denied(_ONE_PROJECT)

    def _check_forget(self, grant: Grant, params: Params) -> None:
        """Let a token forget a memory, a session or an actor that it wholly reaches. Other targets span actors."""
        if params.keys() - {"memory", "session", "actor", "preview"}:
            _require_reach(grant, Reach.EVERYTHING)
        if "actor" in params:
            _require_reach(grant, Reach.ACTOR)
            grant.require_actor(params["actor"])
        if "session" in params:
            _require_reach(grant, Reach.ACTOR)  # A session's subagents and turns may have been in other projects.
            params["session"] = self._find_session(grant, params["session"])["id"]

    def _without_other_projects(self, grant: Grant, method: str, params: Params, result: Any) -> Any:
        """Return a result without what it tells of projects beyond a grant that has only some."""
        match method:
            case "projects.find":
                return protocol.Project(project=self._projects.find_exactly(params["project"]))
            case "memories.get":  # The evidence may have been said in another project.
                return result | {"messages": []}
            case "memories.history":  # The memory may have been moved here.
                return {"revisions": [revision for revision in result["revisions"] if self._reaches(grant, revision)]}
            case "memories.learned":  # It has no `confined`, so it may have answered for an enclosing project.
                visible = self._visible_memory_ids(params["actor"], params["project"])
                return {"memories": [learned for learned in result["memories"] if learned["memory"]["id"] in visible]}
            case "forget":  # The memory may be quoted in another project.
                return result | {"examples": []}
        return result

    def _visible_memory_ids(self, actor: str, project: str) -> set[str]:
        """Return the ids of an actor's active memories that a token for *project* can list."""
        page = self._memories.page({"actor": actor, "project": project, "confined": True, "limit": sys.maxsize})
        return {memory["id"] for memory in page["memories"]}


def _without_stored_text(method: str, result: Any) -> Any:
    """Return a result as it is shown to a token that may write or forget, but not read. Ids and revisions stay."""
    no_text = {"text": "", "evidence": []}
    match method:
        case "memories.get":
            return {"memory": result["memory"] | no_text, "messages": []}
        case "memories.add" if "previous" in result:  # A caller can still tell whether the text has changed.
            previous = "" if result["previous"] == result["text"] else _NOT_SHOWN
            return result | no_text | {"previous": previous}
        case "memories.update" | "memories.keep" | "memories.undo":
            return result | no_text
        case "turns.save":  # A session's title is its first prompt.
            return {"session": result["session"] | {"title": ""}}
        case "forget":
            return result | {"examples": []}
    return result


def _require_reach(grant: Grant, reach: Reach) -> None:
    """Raise Denied if a grant that does not reach everything covers less than a method needs."""
    if reach is Reach.EVERYTHING:
        raise Denied("This needs a token that reaches all projects of all actors.")
    if grant.projects and reach is not Reach.PROJECT:
        raise Denied(_ONE_PROJECT)
    if reach is Reach.OWNER:
        grant.require_actor(OWNER)


def _actor(grant: Grant, given: str | None) -> str:
    """Return the actor that a call is for: the one that it names, or else the grant's only one."""
    actor = given or grant.sole_actor
    if not actor:
        raise Invalid("This token reaches several actors. Name one.")
    grant.require_actor(actor)
    return actor


def _confine(grant: Grant, method: str, params: Params) -> None:
    """Keep a call within one of the grant's projects."""
    declared = parameters_of(method)
    if "evidence" in params:  # The cited messages could be another project's.
        raise Denied(_ONE_PROJECT)
    if "space" in declared:  # Raw entries are looked up by their space, so a project has the space of its own name.
        _project(grant, params["space"])
    if Mark.MEMORY_ID in declared.get("id", ()):  # The memory has been checked, and must stay where it is.
        if "project" in params:
            raise Denied(_ONE_PROJECT)
        return
    if "project" in declared:
        params["project"] = _project(grant, params.get("project"))
    if "confined" in declared:
        params["confined"] = True


def _project(grant: Grant, given: str | None) -> str:
    """Return the project that a call is for: the one that it names, or else the grant's only one."""
    if not given and len(grant.projects) > 1:
        raise Invalid("This token reaches several projects. Name one.")
    project = given or grant.projects[0]
    if not grant.has_project(project):
        raise Denied(f"This token does not reach the project {project[:QUOTED_CHARS]!r}.")
    return project
