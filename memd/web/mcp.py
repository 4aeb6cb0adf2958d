"""MCP over streamable HTTP. Each request gets the model's tools for one actor, and one project, of its token.

An actor is the person whose data the tools use. A grant is the actors, projects and permissions that a token gives
access to.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request

from memd.errors import QUOTED_CHARS, Denied, Invalid
from memd.protocol import MAX_REQUEST_BYTES, OWNER
from memd.protocol.grants import Grant
from memd.sdk import mcp_server
from memd.sdk.remote import Remote
from memd.sdk.tools import TOOLS, Toolbox
from memd.web.service import Call

TOOLBOX = "memd.toolbox"
"""The key under which a request's ASGI scope holds its toolbox."""


class _InProcessRemote(Remote):
    """Calls the daemon that it runs in, without the socket."""

    def __init__(self, call: Call, actor: str, project: str | None) -> None:
        super().__init__(actor, None)
        self.project = project  # It is taken as it is, and not as a path from the daemon's own folder.
        self._call = call

    def call(self, method: str, seconds: float = 0, /, **params: object) -> Any:
        """Call a method. *seconds*, the time limit of a call over the socket, does not apply."""
        return self._call(method, **params)


def session_manager() -> StreamableHTTPSessionManager:
    """Return what answers MCP requests. It keeps no sessions, so each request stands on its own token."""
    server = mcp_server.build(
        lambda context: context.request.scope[TOOLBOX], mcp_server.ADVICE_IF_UNKNOWN_CLIENT, hosted=True
    )
    return StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=MAX_REQUEST_BYTES
    )


def toolbox_for(call_with: Callable[[Grant], Call], grant: Grant, request: Request) -> Toolbox:
    """Return the tools for the actor and project that a request names. Their calls are kept within those."""
    actor = _option(request, "actor") or grant.sole_actor
    if not actor:
        raise Invalid("This token reaches several actors. Name one with ?actor= or the header X-Memd-Actor.")
    grant.require_actor(actor)
    project = _option(request, "project")
    if grant.projects:
        project = _granted_project(grant, project)
        grant = replace(grant, projects=(project,))
    offered = [name for name, tool in TOOLS.items() if ("read" if tool.read_only else "write") in grant.permissions]
    remote = _InProcessRemote(call_with(grant), actor, project)
    # Another actor is someone whom an application serves, and a name for a project is no repository.
    for_coding = actor == OWNER and (not project or project.startswith("/"))
    return Toolbox(remote, confined=bool(grant.projects), names=offered, for_coding=for_coding)


def _option(request: Request, name: str) -> str | None:
    return request.query_params.get(name) or request.headers.get(f"x-memd-{name}")


def _granted_project(grant: Grant, name: str | None) -> str:
    """Return the grant's project that has a name, or a path that ends in it. No error reveals any other project."""
    if not name and len(grant.projects) > 1:
        raise Invalid("This token reaches several projects. Name one with ?project= or the header X-Memd-Project.")
    if not name:
        return grant.projects[0]
    matches = [project for project in grant.projects if project == name or project.endswith(f"/{name}")]
    if len(matches) != 1:
        raise Denied(f"This token does not reach one project named {name[:QUOTED_CHARS]!r}.")
    return matches[0]
