"""Serve HTTP for as long as `[http]` in the settings says so, on the port that it names, or as `memd serve` says."""

import socket
import threading
from typing import Protocol

from memd.api.http_endpoint import HttpEndpoint
from memd.daemon.headless import Serving
from memd.protocol import Problem
from memd.protocol.dispatching import Dispatch, DispatchEach, DispatchRemote
from memd.runtime.config import ConfigFile
from memd.runtime.logs import log, log_failure
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker
from memd.store.tokens import TokenStore
from memd.system.paths import Paths

_LOOK_SECONDS = 10
"""How often the settings are checked."""


class RunningServer(Protocol):
    """`memd.web.app.HttpServer`, which is imported only once HTTP is turned on."""

    problems: list[Problem]

    def stop(self) -> None:
        """Stop serving, and close the socket."""


class HttpSupervisor(WorkerPart):
    """Looks at the settings every few seconds, and whenever a handler asks the *endpoint* for its address."""

    def __init__(
        self,
        dispatch: Dispatch,
        dispatch_remote: DispatchRemote,
        tokens: TokenStore,
        endpoint: HttpEndpoint,
        *,
        dispatch_each: DispatchEach,
        settings: ConfigFile,
        paths: Paths,
    ) -> None:
        self.worker = Worker("Serving HTTP", self._step)
        self._dispatch = dispatch
        self._dispatch_remote = dispatch_remote
        self._dispatch_each = dispatch_each
        self._tokens = tokens
        self._endpoint = endpoint
        self._settings = settings
        self._paths = paths
        self._lock = threading.Lock()
        self._server: RunningServer | None = None
        self._port: int | None = None
        """The port that the settings named for the running server. With 0, the system has chosen one."""
        self._takes_any_host = False
        self._failure: str | None = None
        endpoint.asked.subscribe(self._follow_settings)

    def ask_to_stop(self) -> None:
        """Stop serving at once, so that no request meets the other parts while they stop."""
        super().ask_to_stop()
        with self._lock:
            self._stop_serving()

    def problems(self) -> list[Problem]:
        """Return why HTTP is not served although it is turned on, or the services that did not load."""
        if failure := self._failure:
            return [Problem(path=self._paths.config, reason=failure)]
        server = self._server
        return server.problems if server else []

    def may_sleep(self) -> bool:
        """Return whether HTTP is off."""
        return not self._settings.is_headless and not self._settings.current().http.enabled

    def serve(self, listening: socket.socket, serving: Serving | None = None) -> RunningServer:
        """Start a server on a socket that is listening, and return it."""
        from memd.web.app import HttpServer  # Importing Starlette and MCP takes most of a second.

        tls = (serving.certificate, serving.key) if serving else (None, None)
        return HttpServer(
            listening,
            self._dispatch,
            self._dispatch_remote,
            self._tokens,
            self._hosts,
            dispatch_each=self._dispatch_each,
            tls=tls,
            is_headless=bool(serving),
        )

    def serve_always(self, listening: socket.socket, serving: Serving) -> str:
        """Serve until the daemon stops, and return the URL."""
        with self._lock:
            self._takes_any_host = serving.takes_any_host
            self._server = self.serve(listening, serving)
            self._endpoint.url = serving.url(listening)
            return self._endpoint.url

    def _hosts(self) -> tuple[str, ...] | None:
        return None if self._takes_any_host else self._settings.current().http.hosts

    def _step(self) -> float:
        self._follow_settings()
        return _LOOK_SECONDS

    def _follow_settings(self) -> None:
        if self._settings.is_headless:
            return
        with self._lock:
            http = self._settings.current().http
            port = http.port if http.enabled and not self.worker.stopping else None
            self._failure = None
            if port == self._port:
                return
            self._stop_serving()
            if port is not None:
                self._start_serving(port)

    def _start_serving(self, port: int) -> None:
        try:
            listening = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            advice = "Choose another with: memd http on --port N"
            self._failure = f"Cannot serve HTTP on port {port}: {error.strerror}. {advice}"
            return
        try:
            self._server = self.serve(listening)
        except Exception as error:
            listening.close()
            log_failure("Starting HTTP", error)
            self._failure = f"HTTP did not start: {error!r}"
            return
        self._port = port
        self._endpoint.url = f"http://127.0.0.1:{listening.getsockname()[1]}"
        log.info("Serving %s", self._endpoint.url)

    def _stop_serving(self) -> None:
        if self._server:
            self._server.stop()
        self._server = None
        self._port = None
        self._endpoint.url = None
