"""Serve HTTP for as long as the settings say so."""

import socket
import threading
from collections.abc import Callable

from memd.daemon.wiring import Core
from memd.runtime.logs import log, log_failure
from memd.runtime.worker import Worker

_LOOK_SECONDS = 10


class HttpSupervisor:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._lock = threading.Lock()
        self._port: int | None = None
        self._stop: Callable[[], None] | None = None

    def start(self) -> None:
        self._core.sync_http = self._sync
        Worker("Serving HTTP", self._step).start()

    def _step(self) -> float:
        self._sync()
        return _LOOK_SECONDS

    def _sync(self) -> None:
        core = self._core
        with self._lock:
            settings = core.settings.current().http
            if (port := settings.port if settings.enabled else None) == self._port:
                core.http_problem = None
                return
            if self._stop:
                self._stop()
            core.http = core.http_problem = self._port = self._stop = None
            if port is not None:
                self._serve(port)

    def _serve(self, port: int) -> None:
        core = self._core
        try:
            link = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            core.http_problem = (
                f"Cannot serve HTTP on port {port}: {error.strerror}. Choose another with: memd http on --port N"
            )
            return
        try:
            from memd.web.app import serve

            self._stop = serve(core, link)
        except Exception as error:
            link.close()
            log_failure("Starting HTTP", error)
            core.http_problem = f"HTTP did not start: {error!r}"
            return
        self._port, core.http = port, f"http://127.0.0.1:{link.getsockname()[1]}"
        log.info("Serving %s", core.http)
