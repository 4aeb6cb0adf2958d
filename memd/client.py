"""A typed client for memd's socket, on the standard library alone.

from memd.client import Client

with Client() as memd:
    for hit in memd.search("why did we drop redis", since="30d")["hits"]:
        print(hit["time"], hit["snippet"])
"""

from __future__ import annotations

import json
import socket
import threading

from memd.errors import Invalid, Unavailable, from_code
from memd.system import launch
from memd.system.paths import Paths

TYPE_CHECKING = False  # Importing `typing` would add a third to a short command's run time.
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any, Self, Unpack

    from memd import protocol as p

_S3_SETTINGS = {
    "endpoint": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
    "profile": ("AWS_PROFILE",),
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
}


def encode(method: str, params: Mapping[str, object]) -> bytes:
    """Return the line that calls a method."""
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"


def decode(line: bytes) -> Any:
    """Return the result in a reply, or raise its error."""
    if not line.endswith(b"\n"):
        raise ConnectionResetError("it closed the connection")
    if failure := (reply := json.loads(line)).get("error"):
        raise from_code(failure["data"]["code"], failure["message"])
    return reply["result"]


class Client:
    """One connection to the daemon, made on first use and again after it breaks. Threads may share it.

    With *start*, a missing daemon is started and an older one is replaced. *timeout* bounds the wait for each reply,
    in seconds. *env* stands in for the process's environment. Every failure is a `memd.errors.MemdError`.
    """

    def __init__(
        self, *, start: bool = True, timeout: float | None = None, env: Mapping[str, str] | None = None
    ) -> None:
        self.paths = Paths(env)
        self.started_daemon = False
        self._start, self._timeout = start, timeout
        self._link: socket.socket | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def connect(self) -> None:
        """Connect now and not on first use. `started_daemon` then tells whether that took a new daemon."""
        with self._lock:
            self._link = self._link or self._connect()

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def call(self, method: str, /, **params: object) -> Any:
        """Call any method of the socket, and return its result."""
        request = encode(method, params)
        with self._lock:
            try:
                reply = self._exchange(request)
            except BaseException as error:
                self.close()  # A late reply must not be taken for the next call's.
                if isinstance(error, OSError):
                    raise Unavailable(f"memd did not answer ({error}). Its log is {self.paths.log}") from error
                raise
        return decode(reply)

    def status(self) -> p.Status:
        result: p.Status = self.call("status")
        return result

    def settle(self, *, embeddings: bool = True) -> p.Status:
        result: p.Status = self.call("settle", embeddings=embeddings)
        return result

    def add_source(self, path: str, *, actor: str | None = None, **s3: str | None) -> p.Source:
        """*s3* are `endpoint`, `profile` and `region`, which default to this environment's. Keys are not passed on."""
        if not path:
            raise Invalid("The folder's name is empty.")
        for name, variables in _S3_SETTINGS.items() if path[:5].lower() == "s3://" else ():
            s3[name] = s3.get(name) or next(filter(None, map(self.paths.env.get, variables)), None)
        result: p.Source = self.call("sources.add", path=self.paths.absolute(path), actor=actor, **s3)
        return result

    def sources(self) -> list[p.Source]:
        result: list[p.Source] = self.call("sources.list")["sources"]
        return result

    def search(self, query: str, **options: Unpack[p.SearchOptions]) -> p.Found:
        result: p.Found = self.call("search", query=query, **options)
        return result

    def sessions(self, **options: Unpack[p.ListSessionsParams]) -> p.SessionPage:
        result: p.SessionPage = self.call("sessions.list", **options)
        return result

    def session(self, id: str, **options: Unpack[p.ReadOptions]) -> p.MessagePage:
        result: p.MessagePage = self.call("sessions.get", id=id, **options)
        return result

    def save_turns(self, session: str, messages: list[p.Turn], **scope: Unpack[p.SaveOptions]) -> p.Session:
        result: p.Session = self.call("turns.save", session=session, messages=messages, **scope)["session"]
        return result

    def remember(self, text: str, **options: Unpack[p.MemoryOptions]) -> p.Memory:
        result: p.Memory = self.call("memories.add", text=text, **options)
        return result

    def memories(self, **options: Unpack[p.ListMemoriesParams]) -> p.MemoryPage:
        result: p.MemoryPage = self.call("memories.list", **options)
        return result

    def memory(self, id: str) -> p.Sourced:
        result: p.Sourced = self.call("memories.get", id=id)
        return result

    def update_memory(self, id: str, revision: str, **fields: Unpack[p.MemoryFields]) -> p.Memory:
        result: p.Memory = self.call("memories.update", id=id, revision=revision, **fields)
        return result

    def history(self, id: str) -> list[p.Memory]:
        result: list[p.Memory] = self.call("memories.history", id=id)["revisions"]
        return result

    def context(self, query: str | None = None, **options: Unpack[p.ContextOptions]) -> p.Context:
        result: p.Context = self.call("context", query=query, **options)
        return result

    def handoff(self, session: str) -> p.Handoff:
        result: p.Handoff = self.call("handoff", session=session)
        return result

    def forget(self, **what: Unpack[p.ForgetParams]) -> p.Forgotten:
        result: p.Forgotten = self.call("forget", **what)
        return result

    def subscribe(self) -> Iterator[p.Change]:
        """Return the changes from now on, over a connection of their own. Raise Unavailable when that breaks."""

        def changes() -> Iterator[p.Change]:
            with link, stream:
                try:
                    for line in stream:
                        yield json.loads(line)["params"]
                except (OSError, ValueError):
                    pass
            raise Unavailable("memd has stopped.")

        link = self._connect()
        link.settimeout(None)
        stream = link.makefile("rb")
        try:
            link.sendall(encode("subscribe", {}))
            decode(stream.readline())
        except OSError as error:
            raise Unavailable(f"memd did not answer ({error}). Its log is {self.paths.log}") from error
        return changes()

    def _exchange(self, request: bytes) -> bytes:
        if self._link:
            try:
                self._link.sendall(request)
            except (BrokenPipeError, ConnectionResetError):
                self.close()  # The daemon went away between two calls, so nothing was delivered.
        if not self._link:
            self._link = self._connect()
            self._link.sendall(request)
        pieces = [b""]
        while not pieces[-1].endswith(b"\n"):
            pieces.append(self._link.recv(1 << 18))
            if not pieces[-1]:
                raise ConnectionResetError("it closed the connection")
        return b"".join(pieces)

    def _connect(self) -> socket.socket:
        link = launch.connect(self.paths, self._timeout)
        if self._start and (not link or launch.is_outdated(self.paths)):
            if link:
                link.close()
            self.started_daemon = launch.start(self.paths)
            link = launch.connect(self.paths, self._timeout)
        if not link:
            raise Unavailable("memd is not running. Start it with: memd start")
        return link
