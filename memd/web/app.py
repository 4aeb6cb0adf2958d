"""The HTTP server: the protocol at /rpc, MCP at /mcp, /health, and each service plugin under its own name.

A grant is the actors (people), projects and permissions that a request's token gives access to.
"""

import json
import logging
import socket
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any
from urllib.parse import unquote

import uvicorn
from starlette import requests
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from memd.errors import MemdError, NotFound
from memd.protocol import MAX_REQUEST_BYTES
from memd.protocol.dispatching import Dispatch, DispatchEach, DispatchRemote, RemoteCall
from memd.protocol.grants import OWNER_GRANT, Grant
from memd.runtime.json_limits import check_json_limits
from memd.runtime.logs import log_failure
from memd.runtime.plugins import Plugins, load_plugins
from memd.store.tokens import TokenStore
from memd.web import guard, mcp, rpc
from memd.web.service import Call, Reply, Request, Service

GROUP = "memd.services"
_STATUSES = {"invalid": 400, "denied": 403, "not_found": 404, "conflict": 409, "unavailable": 503}
_STATUSES_OF_TRANSPORT = (413, 421)
"""Content Too Large and Misdirected Request. These are sent whatever status a service would give the error."""
_STOP_SECONDS = 3
_IDLE_SECONDS = 75
"""Longer than the minute for which proxies usually keep a connection, and than most turns of a model."""
_MAX_CONNECTIONS = 1024
"""Idle ones count too, and each agent keeps one between its turns."""

Hosts = Callable[[], tuple[str, ...] | None]
"""Returns the names that memd may be reached by besides those of loopback, or None for any."""

_request_grant: ContextVar[Grant] = ContextVar("request_grant", default=OWNER_GRANT)
"""The grant of the request that the present thread is answering for a service."""


class HttpServer:
    """Serves HTTP on a socket that is listening, in a thread of its own, from the moment that it is made."""

    def __init__(
        self,
        listening: socket.socket,
        dispatch: Dispatch,
        dispatch_remote: DispatchRemote,
        tokens: TokenStore,
        hosts: Hosts,
        *,
        dispatch_each: DispatchEach,
        tls: tuple[str | None, str | None],
        is_headless: bool,
    ) -> None:
        """Begin to serve.

        Args:
            tls: The paths of a certificate and its key. Without them, plain HTTP is served.
            is_headless: Whether MCP's callers are on other machines too, so that their folders are not this one's.
        """
        for name in ("mcp", "uvicorn"):  # What they log can quote a request.
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        # Without this, each response waits 40 ms between its head and its body.
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        router = _Router(dispatch, dispatch_remote, tokens, hosts, dispatch_each=dispatch_each, is_headless=is_headless)
        routes = [Route("/health", router.health), Route("/{path:path}", router)]
        config = uvicorn.Config(
            Starlette(routes=routes, lifespan=router.lifespan),
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            ssl_certfile=tls[0],
            ssl_keyfile=tls[1],
            timeout_keep_alive=_IDLE_SECONDS,
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_graceful_shutdown=1,
        )
        self.problems = router.services.problems
        """The service plugins that did not load."""
        self._socket = listening
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listening],), name="HTTP", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Stop serving, and close the socket."""
        self._server.should_exit = True
        self._thread.join(_STOP_SECONDS)
        self._socket.close()


class _Router:
    """An ASGI application for every path but /health. No request reaches a route without passing the guard here."""

    def __init__(
        self,
        dispatch: Dispatch,
        dispatch_remote: DispatchRemote,
        tokens: TokenStore,
        hosts: Hosts,
        *,
        dispatch_each: DispatchEach,
        is_headless: bool,
    ) -> None:
        self._is_headless = is_headless
        self._dispatch = dispatch
        self._dispatch_remote = dispatch_remote
        self._dispatch_each = dispatch_each
        self._tokens = tokens
        self._hosts = hosts
        self._mcp = mcp.session_manager()
        self.services: Plugins[Service] = load_plugins(GROUP, lambda service_class: service_class(self._call))

    @asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        """Keep MCP's tasks running for as long as the server does."""
        async with self._mcp.run():
            yield

    def health(self, _: requests.Request) -> Response:
        """Say whether the store answers, and nothing else. A load balancer asks with no token, and by any name."""
        try:
            self._tokens.find("")
        except MemdError:
            return JSONResponse({"status": "unavailable"}, 503)
        return JSONResponse({"status": "ok"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = requests.Request(scope, receive)
        name, *steps = _path_steps(scope)
        service = self.services.loaded.get(name)
        try:
            hosts = self._hosts()
            grant = await run_in_threadpool(guard.admit, self._tokens, request.headers, hosts)
            if name == "rpc" and not any(steps) and request.method == "POST":
                sent = await _read_body(request)
                answer = await run_in_threadpool(rpc.answer, self._dispatch_remote, grant, request.headers, sent)
                await Response(answer, media_type="application/json")(scope, receive, send)
                return
            if name == "mcp" and not any(steps):
                call_with = self._remote_call_with if self._is_headless else self._call_with
                scope[mcp.TOOLBOX] = mcp.toolbox_for(call_with, grant, request)
                if request.method == "POST":
                    await self._mcp.handle_request(scope, receive, send)
                    return
                body = {"error": "memd sends nothing unasked, and keeps no MCP session."}
                reply = Reply(405, body, {"Allow": "POST"})
            elif service:
                reply = await self._ask(service, grant, request, steps)
            else:
                served = ", ".join(f"/{name}" for name in ["health", "rpc", "mcp", *self.services.loaded])
                raise NotFound(f"memd does not support this. It serves {served}.")
        except guard.Refusal as refusal:
            reply = _error_reply(service, refusal.error, refusal.status)
        except MemdError as error:
            reply = _error_reply(service, error)
        except requests.ClientDisconnect:
            return
        except Exception as error:
            log_failure("An HTTP request", error)
            reply = _error_reply(service, MemdError(f"It failed with {type(error).__name__}. memd's log has details."))
        response = Response(json.dumps(reply.body), reply.status, reply.headers, media_type="application/json")
        await response(scope, receive, send)

    async def _ask(self, service: Service, grant: Grant, request: requests.Request, steps: list[str]) -> Reply:
        """Have a service answer a request, on a thread whose calls are kept within the request's grant."""
        given = Request(
            grant=grant,
            method=request.method,
            steps=steps,
            query=request.query_params,
            body=await _read_body(request),
            call_with=self._call_with,
            call_each=self._dispatch_each,
        )
        _request_grant.set(grant)  # Each request is a task with its own context, which the thread gets a copy of.
        return await run_in_threadpool(service.answer, given)

    def _call(self, method: str, /, **params: object) -> Any:
        return self._dispatch(_request_grant.get(), method, params)

    def _call_with(self, grant: Grant) -> Call:
        def call(method: str, /, **params: object) -> Any:
            return self._dispatch(grant, method, params)

        return call

    def _remote_call_with(self, grant: Grant) -> Call:
        def call(method: str, /, **params: object) -> Any:
            return self._dispatch_remote(RemoteCall(grant, method, params))

        return call


def _path_steps(scope: Scope) -> list[str]:
    """Split a request's path, and only then decode it, so that a step (a segment) can hold an escaped slash."""
    raw_steps = scope["raw_path"].decode(errors="replace").split("/")[1:]
    return [unquote(step) for step in raw_steps] or [""]


async def _read_body(request: requests.Request) -> bytes:
    received = bytearray()
    async for piece in request.stream():
        received += piece
        if len(received) > MAX_REQUEST_BYTES:
            raise guard.too_large()
    body = bytes(received)
    check_json_limits(body)
    return body


def _error_reply(service: Service | None, error: MemdError, status: int | None = None) -> Reply:
    """Return the response for an error, in the form of the service that was asked, if any."""
    if service:
        reply = service.refuse(error)
        if status in _STATUSES_OF_TRANSPORT:
            return Reply(status, reply.body, reply.headers)
        return reply
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    body = {"error": str(error), "message": str(error)}  # AWS's clients show the second.
    return Reply(status or _STATUSES.get(error.code, 500), body, headers)
