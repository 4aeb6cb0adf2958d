"""Keep a call within its caller's grant. This is the only place where grants are enforced.

A call is refused, or its `actor` and `project` parameters are checked and filled in from the grant. The handlers then
need to know nothing of grants, since they all keep within those parameters.
"""

from contextlib import suppress
from typing import Any

from memd import protocol
from memd.api.validation import parameters_of
from memd.errors import Denied, Invalid, NotFound
from memd.memories.project_names import ProjectNames
from memd.protocol import OPERATIONS, OWNER
from memd.protocol.annotations import Mark
from memd.protocol.grants import Grant
from memd.protocol.operations import Reach
from memd.recall.memories import MemoryReader
from memd.recall.sessions import SessionReader

Params = dict[str, Any]
_QUOTED_CHARS = 80
_ONE_PROJECT = "This token is limited to one project."


class AccessControl:
    """An id outside the grant gets the same answer as one that does not exist, so that no answer tells of it."""

    def __init__(self, memories: MemoryReader, sessions: SessionReader, projects: ProjectNames) -> None:
        self._memories = memories
        self._sessions = sessions
        self._projects = projects

    def narrow(self, grant: Grant, method: str, params: Params) -> Params:
        """Return a call's parameters, narrowed to the grant. Raise Denied or NotFound if they reach beyond it."""
        permission, reach = OPERATIONS[method].access
        if permission:
            grant.require(permission)
        if grant.reaches_everything:
            return params
        _require_reach(grant, reach)
        if reach is Reach.OWNER:
            return params

        params = dict(params)
        declared = parameters_of(method)
        for name, marks in declared.items():
            if Mark.MEMORY_ID in marks and name in params:
                memory = self._find_memory(grant, params[name], params.get("actor"))
                params[name] = memory["id"]
                if "actor" in declared and method != "forget":
                    params["actor"] = memory["actor"]
        if method == "forget":
            self._check_forget(grant, params)
            return params
        if "actor" in declared:
            params["actor"] = _actor(grant, params.get("actor"))
        if grant.projects:
            _confine(grant, method, params)
        return params

    def trim(self, grant: Grant, method: str, params: Params, result: Any) -> Any:
        """Take out of a result what is beyond the grant, for the few methods whose parameters cannot leave it out."""
        if method == "records.actors":
            return protocol.Actors(actors=list(filter(grant.has_actor, result["actors"])))
        if method == "projects.find" and grant.projects:
            return protocol.Project(project=self._projects.find_exactly(params["project"]))
        if method == "memories.get" and "read" not in grant.permissions:  # A writer needs its id and revision.
            return protocol.Sourced(memory=result["memory"] | {"text": "", "evidence": []}, messages=[])
        if method == "memories.get" and grant.projects:  # The evidence may have been said in another project.
            return protocol.Sourced(memory=result["memory"], messages=[])
        return result

    def _find_memory(self, grant: Grant, name: str, actor: str | None) -> protocol.Memory:
        """Return a memory that the grant reaches. One for all projects is beyond a token that has only some."""
        if actor:
            grant.require_actor(actor)
        with suppress(NotFound, Invalid):
            memory = self._memories.get(name, actor)
            own_projects = [self._projects.find_exactly(project) for project in grant.projects]
            if grant.has_actor(memory["actor"]) and (not own_projects or memory["project"] in own_projects):
                return memory
        where = " in this token's project" if grant.projects else ""
        raise NotFound(f"There is no memory {name!r}{where}.")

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

    def _find_session(self, grant: Grant, name: str) -> protocol.Session:
        with suppress(NotFound, Invalid):
            session = self._sessions.messages({"id": name, "actor": grant.sole_actor, "limit": 1})["session"]
            if grant.has_actor(session["actor"]):
                return session
        raise NotFound(f"There is no session {name!r}.")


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
        raise Denied(f"This token does not reach the project {project[:_QUOTED_CHARS]!r}.")
    return project
