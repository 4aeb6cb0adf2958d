"""The HTTP server: MCP at /mcp, and the plugins' services."""

import json
import logging
import socket
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import entry_points
from typing import Any
from urllib.parse import unquote

import uvicorn
from starlette import requests
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from memd.api.dispatch import dispatch
from memd.api.limits import check_shape
from memd.daemon.wiring import Core
from memd.errors import MemdError, NotFound
from memd.protocol import MAX_CONNECTIONS, MAX_REQUEST_BYTES, Problem
from memd.runtime.logs import log_failure
from memd.web import guard, mcp
from memd.web.service import Reply, Request, Service

GROUP = "memd.services"
_STATUSES = {"invalid": 400, "denied": 403, "not_found": 404, "conflict": 409, "unavailable": 503}


def serve(core: Core, link: socket.socket) -> Callable[[], None]:
    """Serve on *link* in a thread, and return what stops that."""
    for name in ("mcp", "uvicorn"):  # What they log can quote a request.
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else each reply waits 40 ms between its head and body.
    gate = _Gate(core)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with gate.mcp.run():
            yield

    config = uvicorn.Config(
        Starlette(routes=[Route("/{path:path}", gate)], lifespan=lifespan),
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([link],), name="HTTP", daemon=True)
    thread.start()

    def stop() -> None:
        server.should_exit = True
        thread.join(3)
        link.close()

    return stop


class _Gate:
    """The one route. No request reaches anything else without passing the guard here."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self.mcp = mcp.manager()
        self._services: dict[str, Service] = {}
        for entry in entry_points(group=GROUP):
            try:
                self._services[entry.name] = entry.load()(self._call)
            except Exception as error:
                core.registry.problems.append(Problem(path=entry.value, reason=f"This plugin did not load: {error!r}"))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = requests.Request(scope, receive)
        first, *steps = [unquote(step) for step in scope["raw_path"].decode(errors="replace").split("/")[1:]] or [""]
        service = self._services.get(first)
        try:
            hosts = self._core.settings.current().http.hosts
            grant = await run_in_threadpool(guard.admit, self._core.db, request.headers, hosts)
            if first == "mcp" and not any(steps):
                scope[mcp.TOOLBOX] = await run_in_threadpool(mcp.toolbox, self._call, grant, request)
                if request.method == "POST":
                    return await self.mcp.handle_request(scope, receive, send)
                reply = Reply(
                    405, {"error": "memd sends nothing unasked, and keeps no MCP session."}, {"Allow": "POST"}
                )
            elif service:
                given = Request(grant, request.method, steps, request.query_params, await _body(request))
                reply = await run_in_threadpool(service.answer, given)
            else:
                raise NotFound(f"memd does not support this. It serves /{', /'.join(['mcp', *self._services])}.")
        except guard.Refusal as refusal:
            reply = _refusal(service, refusal.error, refusal.status)
        except MemdError as error:
            reply = _refusal(service, error)
        except requests.ClientDisconnect:
            return None
        except Exception as error:
            log_failure("An HTTP request", error)
            reply = _refusal(service, MemdError(f"It failed with {type(error).__name__}. memd's log has details."))
        return await Response(json.dumps(reply.body), reply.status, reply.headers, "application/json")(
            scope, receive, send
        )

    def _call(self, method: str, /, **params: object) -> Any:
        return dispatch(self._core, method, dict(params))


async def _body(request: requests.Request) -> bytes:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_REQUEST_BYTES:
            raise guard.too_large()
    check_shape(whole := bytes(body))
    return whole


def _refusal(service: Service | None, error: MemdError, status: int | None = None) -> Reply:
    if service:
        reply = service.refuse(error)
        return Reply(status, reply.body, reply.headers) if status in (413, 421) else reply
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    body = dict.fromkeys(("error", "message"), str(error))  # AWS's clients show the second.
    return Reply(status or _STATUSES.get(error.code, 500), body, headers)
