"""MCP over streamable HTTP. Each request gets the tools for one actor and project of its token."""

from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request

from memd import mcp_server
from memd.adapter import Remote
from memd.errors import Denied, Invalid, NotFound
from memd.grants import Grant
from memd.model import session_id, show_id
from memd.protocol import MAX_REQUEST_BYTES
from memd.tools import TOOLS, Toolbox
from memd.web.service import Call

TOOLBOX = "memd.toolbox"
"""The key in a request's scope."""


class _Direct(Remote):
    """With *confined*, it reads and adds to no session but those of its project."""

    def __init__(self, call: Call, actor: str, project: str | None, *, confined: bool) -> None:
        super().__init__(actor, None)
        self._call, self.project, self._confined = call, project, confined

    def call(self, method: str, seconds: float = 0, /, **params: object) -> Any:
        if self._confined and method == "turns.save":  # Saving moves a session to the caller's project.
            id = session_id(str(params["agent"]).lower(), self.actor, str(params["session"]))
            if self._is_elsewhere(show_id(id)):
                raise Denied("This chat_id is in use outside this token's project. Give another, or none.")
        if self._confined and method == "sessions.get" and self._is_elsewhere(str(params["id"])):
            raise NotFound(f"There is no session {params['id']!r}.")
        return self._call(method, **params)

    def _is_elsewhere(self, session: str) -> bool:
        try:
            project = self._call("sessions.get", id=session, actor=self.actor, limit=1)["session"]["project"]
        except NotFound:
            return False
        return project not in (self.project, self._call("projects.find", project=self.project)["project"])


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
    confined = bool(grant.projects)
    return Toolbox(_Direct(call, actor, project, confined=confined), confined=confined, names=allowed)
