"""Call the daemon from inside someone's agent, in a way that lets the agent carry on when the daemon fails."""

import atexit
import logging
import os
import threading
import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from memd.client import Client
from memd.errors import Invalid, MemdError, Unavailable
from memd.protocol import OWNER
from memd.system.paths import Paths

log = logging.getLogger("memd")

RECALL_SECONDS = 5
WRITE_SECONDS = 30
_SLOW_FAILURE_SECONDS = 0.3
"""A call that fails faster than this hardly delays the agent's turn, so it starts no backoff."""
_BACKOFF_SECONDS = 30
_EXIT_SECONDS = 2
"""How long each write is waited for when the process exits."""
_MAX_UNSAVED = 1000
_WRITES_A_TURN = 20
"""How many queued writes one call sends, so that no single turn waits for a whole backlog."""


class _Write(NamedTuple):
    """A call that waits to be made again."""

    remote: "Remote"
    method: str
    params: dict[str, Any]


class _DaemonHealth:
    """This process's recent failures with one daemon, and the writes that wait to be saved there.

    It is kept apart from `Remote` because a server builds a new agent, and so a new `Remote`, for each request.
    """

    def __init__(self) -> None:
        self.warned: set[type] = set()
        self.backoff_until = 0.0
        self.is_exiting = False
        self.unsaved: list[_Write] = []
        self.save_lock = threading.Lock()

    def send(self, write: _Write) -> bool:
        """Try a queued write, and return whether it has left the queue. The caller holds `save_lock`."""
        is_done = _is_done(write)
        if is_done:
            self.unsaved.remove(write)
        return is_done


_health_by_daemon: dict[tuple[str, str | None], _DaemonHealth] = {}
"""By a socket's path, or by a URL and a token."""
os.register_at_fork(after_in_child=_health_by_daemon.clear)


class Remote:
    """Calls the daemon on behalf of one actor (the person talking to the agent) and one project.

    It holds no connection, so any thread or event loop can use it.

    Args:
        project: A folder or a label. None stands for all of the actor's projects.
        start: Whether to start the daemon if it is not running.
        env: Stands in for the process's environment.
        url, token: Those of a memd on another machine, which is never started. The defaults are `MEMD_URL` and
            `MEMD_TOKEN`.
    """

    def __init__(
        self,
        actor: str = OWNER,
        project: str | os.PathLike[str] | None = ".",
        *,
        start: bool = True,
        env: Mapping[str, str] | None = None,
        url: str | None = None,
        token: str | None = None,
    ) -> None:
        if not isinstance(actor, str | int) or not str(actor).strip() or not str(actor).isprintable():
            raise Invalid(f"actor must name a person, and {actor!r} does not. For yourself, give {OWNER!r}.")
        self.actor = str(actor)
        self.project = _resolve_project(project)
        self.start = start
        self.env = env
        client = Client(env=env, url=url, token=token)
        self.url = client.url
        self._token = (token or client.paths.env.get("MEMD_TOKEN")) if self.url else None

    def call(self, method: str, seconds: float = WRITE_SECONDS, /, **params: object) -> Any:
        """Call a method, wait at most *seconds* for its result, and raise MemdError if it fails."""
        with Client(start=self.start, timeout=seconds, env=self.env, url=self.url, token=self._token) as client:
            return client.call(method, **params)

    def call_with_backoff(self, method: str, /, **params: object) -> Any:
        """Call a method while a turn waits, with a short timeout. A failure is logged and raised.

        After a slow failure, calls fail at once for a while, which spares the next turns the wait.
        """
        health = self._health
        began = time.monotonic()
        if began < health.backoff_until:
            raise Unavailable("memd did not answer a moment ago.")
        try:
            result = self.call(method, _EXIT_SECONDS if health.is_exiting else RECALL_SECONDS, **params)
        except MemdError as error:
            if isinstance(error, Unavailable) and time.monotonic() - began > _SLOW_FAILURE_SECONDS:
                health.backoff_until = time.monotonic() + _BACKOFF_SECONDS
            self.warn(error)
            raise
        health.warned.discard(Unavailable)
        return result

    def try_call(self, method: str, /, **params: object) -> Any:
        """Like `call_with_backoff`, but return None in place of raising."""
        try:
            return self.call_with_backoff(method, **params)
        except MemdError:
            return None

    def save_turns(self, params: dict[str, Any] | None) -> None:
        """Call `turns.save` with *params* by way of `save`. Without them, only send some of what waits."""
        if not params:
            self._send_some()
            return
        now = datetime.now(UTC)
        turns = [_repeatable(turn, now + timedelta(microseconds=n)) for n, turn in enumerate(params["messages"])]
        self.save("turns.save", params | {"messages": turns})

    def save(self, method: str, params: dict[str, Any]) -> None:
        """Make a write that is safe to repeat, after any of the actor's that this process could not make earlier.

        Nothing is raised. While the daemon is unavailable the writes are queued, and a full queue drops its oldest.
        """
        write = _Write(self, method, params)
        unsaved = self._health.unsaved
        if unsaved:
            unsaved.append(write)
            self._send_some()
        elif not _is_done(write):  # It takes no lock, so the agents of one process do not wait for each other.
            unsaved.append(write)

    def flush(self) -> bool:
        """Make this actor's queued writes, in order, and return whether none is left."""
        health = self._health
        with health.save_lock:
            return all(health.send(write) for write in health.unsaved.copy() if write.remote.actor == self.actor)

    def warn(self, error: Exception) -> None:
        """Log a failure, unless one of its type has been logged already."""
        warned = self._health.warned
        if type(error) not in warned:
            warned.add(type(error))
            log.warning("The agent carries on without recall, and its turns may not be saved. memd: %s", error)

    def _send_some(self) -> None:
        """Make a few queued writes, this actor's first, unless another thread is making some."""
        health = self._health
        if not health.save_lock.acquire(blocking=False):
            return
        try:
            deadline = time.monotonic() + RECALL_SECONDS
            own_first = sorted(health.unsaved, key=lambda write: write.remote.actor != self.actor)
            for write in own_first[:_WRITES_A_TURN]:
                if time.monotonic() > deadline or not health.send(write):
                    break
            del health.unsaved[:-_MAX_UNSAVED]
        finally:
            health.save_lock.release()

    @property
    def _health(self) -> _DaemonHealth:
        address = self.url or Paths(self.env).socket
        return _health_by_daemon.setdefault((address, self._token), _DaemonHealth())


def _repeatable(turn: dict[str, Any], now: datetime) -> dict[str, Any]:
    """Return a turn with an id and a time, so that it can be sent late or again.

    By its id it is stored once although a reply was lost. By its time, a forget that is made while it waits covers it.
    """
    native_id = turn.get("native_id") or os.urandom(16).hex()
    return turn | {"native_id": native_id, "time": turn.get("time") or now.isoformat()}


def _is_done(write: _Write) -> bool:
    """Try a write, and return False if it should be tried again."""
    try:
        write.remote.call_with_backoff(write.method, **write.params)
    except Unavailable:
        return False
    except MemdError:
        pass  # It has been warned of, and would be refused again.
    return True


@atexit.register
def _flush_at_exit() -> None:
    """Send what still waits. A daemon on this machine that was away at the last call is not tried again."""
    for health in list(_health_by_daemon.values()):
        with health.save_lock:
            if not health.unsaved or (Unavailable in health.warned and not health.unsaved[0].remote.url):
                continue
            health.backoff_until = 0
            health.is_exiting = True
            for write in health.unsaved.copy():
                if not health.send(write):
                    break


def _resolve_project(project: str | os.PathLike[str] | None) -> str | None:
    """Return a folder as an absolute path, and a label as it is."""
    if project is None or not str(project):
        return None
    if isinstance(project, os.PathLike) or str(project).startswith((".", "~")):
        return os.path.abspath(os.path.expanduser(str(project)))
    return str(project)
