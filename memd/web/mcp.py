"""MCP over streamable HTTP. Each request gets the tools for one actor and project of its token."""

from contextlib import suppress
from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request

from memd.errors import Denied, Invalid, NotFound
from memd.protocol import MAX_REQUEST_BYTES, Memory
from memd.protocol.grants import Grant
from memd.sdk import mcp_server
from memd.sdk.remote import Remote
from memd.sdk.tools import TOOLS, Toolbox
from memd.system.paths import Paths
from memd.system.projects import project_of
from memd.web.service import Call

TOOLBOX = "memd.toolbox"
"""The key in a request's scope."""
_CONFINABLE = ("context", "search", "sessions.list", "turns.save", "memories.add", "memories.list")
_OF_ONE_SESSION = ("sessions.get", "handoff")


class _Direct(Remote):
    """Calls the daemon that it runs in."""

    def __init__(self, call: Call, actor: str, project: str | None) -> None:
        super().__init__(actor, None)
        self._call, self.project = call, project

    def call(self, method: str, seconds: float = 0, /, **params: object) -> Any:
        return self._call(method, **params)


class _Confined(_Direct):
    """Reads and changes nothing beyond its project. A method that is not known to stay within that is refused."""

    def call(self, method: str, seconds: float = 0, /, **params: object) -> Any:
        if method == "memories.add" and params.get("replaces"):
            self._own_memory(params["replaces"])
        if method in _CONFINABLE:
            return self._call(method, **params | {"project": self.project, "confined": True})
        if method in _OF_ONE_SESSION:
            return self._call(method, **params | {"project": self.project})
        if method == "memories.get":
            return {"memory": self._own_memory(params["id"]), "messages": []}
        if method == "memories.update" and "project" not in params:
            self._own_memory(params["id"])
            return self._call(method, **params)
        if method == "projects.find":
            return {"project": self._stored_name}
        raise Denied("This token is limited to one project.")

    @property
    def _stored_name(self) -> str:
        return project_of(str(self.project), Paths().home)

    def _own_memory(self, id: object) -> Memory:
        """Return a memory of the project itself. One for all projects is not the token's to change."""
        with suppress(NotFound, Invalid):
            memory: Memory = self._call("memories.get", id=id, actor=self.actor)["memory"]
            if memory["project"] == self._stored_name:
                return memory
        raise NotFound(f"There is no memory {id!r} in this token's project.")


def manager() -> StreamableHTTPSessionManager:
    """It keeps no sessions, so each request stands on its own token."""
    server = mcp_server.build(lambda context: context.request.scope[TOOLBOX], mcp_server.UNHOOKED, hosted=True)
    return StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=MAX_REQUEST_BYTES
    )


def toolbox(call: Call, grant: Grant, request: Request) -> Toolbox:
    actor, project = (
        request.query_params.get(name) or request.headers.get(f"x-memd-{name}") for name in ("actor", "project")
    )
    if not (actor := actor or grant.sole_actor):
        raise Invalid("This token reaches several actors. Name one with ?actor= or the header X-Memd-Actor.")
    if not grant.has_actor(actor):
        raise Denied(f"This token does not reach the actor {actor[:80]!r}.")
    if grant.projects:
        if not project and len(grant.projects) > 1:
            raise Invalid("This token reaches several projects. Name one with ?project= or the header X-Memd-Project.")
        # A name is looked up among the token's projects alone, so that no answer tells of any other.
        named = [each for each in grant.projects if not project or project == each or each.endswith(f"/{project}")]
        if len(named) != 1:
            raise Denied(f"This token does not reach one project named {str(project)[:80]!r}.")
        project = named[0]
    allowed = [name for name, tool in TOOLS.items() if ("read" if tool.reads else "write") in grant.permissions]
    remote = _Confined(call, actor, project) if grant.projects else _Direct(call, actor, project)
    return Toolbox(remote, confined=bool(grant.projects), names=allowed)
