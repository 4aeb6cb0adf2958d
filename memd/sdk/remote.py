"""What code inside someone's agent needs of memd: calls for one actor and project, which never stop the agent."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from memd.client import Client
from memd.errors import Invalid, MemdError, Unavailable
from memd.protocol import OWNER
from memd.system.paths import Paths

log = logging.getLogger("memd")

RECALL_SECONDS, WRITE_SECONDS = 5, 30
_REST_SECONDS = 30
_MOST_UNSAVED = 1000


class _DaemonHealth:
    """How this process fares with one daemon. It outlives the agents, of which a server builds one for each request."""

    def __init__(self) -> None:
        self.warned: set[type] = set()
        self.resting_until = 0.0
        self.unsaved: deque[dict[str, Any]] = deque()
        self.saving = threading.Lock()


_lines: dict[str, _DaemonHealth] = {}
os.register_at_fork(after_in_child=_lines.clear)


class Remote:
    """*project* is a folder or a label, and None is all of the actor's. It holds no connection, so any thread or event
    loop can use it. Without *start*, a missing daemon is not started. *env* stands in for the environment."""

    def __init__(
        self,
        actor: str = OWNER,
        project: str | os.PathLike[str] | None = ".",
        *,
        start: bool = True,
        env: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(actor, str | int) or not str(actor).strip() or not str(actor).isprintable():
            raise Invalid(f"actor must name a person, and {actor!r} does not. For yourself, give {OWNER!r}.")
        self.actor, self.start, self.env = str(actor), start, env
        name = None if project is None else str(project)
        is_folder = name is not None and (isinstance(project, os.PathLike) or name.startswith((".", "~")))
        self.project = os.path.abspath(os.path.expanduser(name)) if name and is_folder else name or None

    def call(self, method: str, seconds: float = WRITE_SECONDS, /, **params: object) -> Any:
        with Client(start=self.start, timeout=seconds, env=self.env) as client:
            return client.call(method, **params)

    def call_with_backoff(self, method: str, /, **params: object) -> Any:
        """Call in the course of a turn. A failure is warned of once, and a slow one spares the next turns the wait."""
        if (began := time.monotonic()) < (line := self._line).resting_until:
            raise Unavailable("memd did not answer a moment ago.")
        try:
            result = self.call(method, RECALL_SECONDS, **params)
        except MemdError as error:
            if isinstance(error, Unavailable) and time.monotonic() - began > 0.3:
                line.resting_until = time.monotonic() + _REST_SECONDS
            self.warn(error)
            raise
        line.warned.discard(Unavailable)
        return result

    def try_call(self, method: str, /, **params: object) -> Any:
        """Like `briefly`, but return None in place of raising."""
        try:
            return self.call_with_backoff(method, **params)
        except MemdError:
            return None

    def save_turns(self, params: dict[str, Any] | None) -> None:
        """Call `turns.save`, first with what any agent of this process could not save earlier."""
        with (line := self._line).saving:
            line.unsaved.extend([params] if params else [])
            while line.unsaved:
                try:
                    self.call_with_backoff("turns.save", **line.unsaved[0])
                except Unavailable:
                    if len(line.unsaved) <= _MOST_UNSAVED:
                        return
                except MemdError:
                    pass  # It has been warned of, and would be refused again.
                line.unsaved.popleft()

    def warn(self, error: Exception) -> None:
        if type(error) not in (warned := self._line.warned):
            warned.add(type(error))
            log.warning("The agent carries on without recall, and its turns may not be saved. memd: %s", error)

    @property
    def _line(self) -> _DaemonHealth:
        return _lines.setdefault(Paths(self.env).socket, _DaemonHealth())
