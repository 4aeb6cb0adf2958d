"""A typed client for memd's daemon, on this machine or another. It needs only the standard library. For example:

from memd.client import Client

with Client() as memd:
    for hit in memd.search("why did we drop redis", since="30d")["hits"]:
        print(hit["time"], hit["snippet"])

A *session* is one conversation with an agent (an AI tool), and a *hit* is a message that a search found. A *memory* is
a lasting statement, and a *revision* one version of it. An *actor* is the person whom a session or memory concerns.
"""

from __future__ import annotations

import json
import os
import socket
import threading

from memd.errors import Invalid, Unavailable, from_code
from memd.system import launch
from memd.system.paths import Paths

TYPE_CHECKING = False  # Importing `typing` would add a third to a short command's run time: see `memd.system`.
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any, BinaryIO, Self, Unpack

    from memd import protocol

_HAS_ENGINE = os.path.isdir(os.path.join(os.path.dirname(__file__), "daemon"))
"""False in the light client, which can call a daemon but not start one."""
_RECEIVE_BYTES = 256 * 1024
_S3_VARIABLES = {
    "endpoint": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
    "profile": ("AWS_PROFILE",),
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
}


def encode(method: str, params: Mapping[str, object]) -> bytes:
    """Return the JSON-RPC line that calls a method."""
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"


def decode(line: bytes) -> Any:
    """Return the result in a reply line, or raise the MemdError that it reports."""
    if not line.endswith(b"\n"):
        raise ConnectionResetError("it closed the connection")
    reply = json.loads(line)
    if failure := reply.get("error"):
        raise from_code(failure["data"]["code"], failure["message"])
    return reply["result"]


class Client:
    """One connection to the daemon, made on first use and again after it breaks. Threads may share it.

    With *start*, a missing daemon is started and an older one is replaced. *timeout* bounds the wait for each reply,
    in seconds. *env* stands in for the process's environment. Every failure is a `memd.errors.MemdError`.

    With *url* and *token*, which default to `MEMD_URL` and `MEMD_TOKEN`, it calls the memd at that address, and starts
    none.
    """

    def __init__(
        self,
        *,
        start: bool = True,
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
        url: str | None = None,
        token: str | None = None,
    ) -> None:
        self.paths = Paths(env)
        self.url = url or self.paths.env.get("MEMD_URL") or None
        """The address of a memd on another machine, or None for this machine's."""
        if token and not self.url:
            raise Invalid("A token is for a memd on another machine. Give its url too, or set MEMD_URL.")
        self._token = token or self.paths.env.get("MEMD_TOKEN")
        self.started_daemon = False
        self._may_start = start and _HAS_ENGINE
        self._timeout = timeout
        self._connection: socket.socket | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def connect(self) -> None:
        """Connect now and not on first use. `started_daemon` then tells whether a daemon had to be started."""
        if self.url:
            return  # Each call takes a connection from those that the process shares.
        with self._lock:
            self._connection = self._connection or self._connect()

    def close(self) -> None:
        """Close the connection. The next call opens another."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def call(self, method: str, /, **params: object) -> Any:
        """Call any method of the socket, and return its result."""
        if self.url:
            from memd.system import remote_calls  # HTTP and TLS are slow to import.

            return remote_calls.call(self.url, self._token, self.paths, method, params, self._timeout)
        request = encode(method, params)
        with self._lock:
            try:
                reply = self._exchange(request)
            except BaseException as error:
                self.close()  # A late reply must not be taken for the next call's.
                if isinstance(error, OSError):
                    raise self._no_answer(error) from error
                raise
        return decode(reply)

    def status(self) -> protocol.Status:
        """Return the daemon's state: what it holds, what it is working on, and any problems."""
        result: protocol.Status = self.call("status")
        return result

    def settle(self, *, embeddings: bool = True) -> protocol.Status:
        """Wait until the daemon has caught up with its sources, and return its status.

        Without *embeddings*, do not wait for the vectors of semantic search.
        """
        result: protocol.Status = self.call("settle", embeddings=embeddings)
        return result

    def add_source(self, path: str, *, actor: str | None = None, **s3: str | None) -> protocol.Source:
        """Have the daemon read the transcripts in a folder or under an S3 URL, as *actor*'s if one is given.

        *s3* are `endpoint`, `profile` and `region`, which default to this environment's. AWS keys are not passed on.
        """
        if not path:
            raise Invalid("The folder's name is empty.")
        if path.lower().startswith("s3://"):
            for setting, variables in _S3_VARIABLES.items():
                s3[setting] = s3.get(setting) or self._first_set(variables)
        result: protocol.Source = self.call("sources.add", path=self.paths.absolute(path), actor=actor, **s3)
        return result

    def sources(self) -> list[protocol.Source]:
        """Return the places that the daemon reads transcripts from."""
        result: list[protocol.Source] = self.call("sources.list")["sources"]
        return result

    def search(self, query: str, **options: Unpack[protocol.SearchOptions]) -> protocol.Found:
        """Search past sessions and memories, and return the best hits."""
        result: protocol.Found = self.call("search", query=query, **options)
        return result

    def sessions(self, **options: Unpack[protocol.ListSessionsParams]) -> protocol.SessionPage:
        """Return one page of the list of sessions."""
        result: protocol.SessionPage = self.call("sessions.list", **options)
        return result

    def session(self, id: str, **options: Unpack[protocol.ReadOptions]) -> protocol.MessagePage:
        """Return one page of a session's messages."""
        result: protocol.MessagePage = self.call("sessions.get", id=id, **options)
        return result

    def save_turns(
        self, session: str, messages: list[protocol.Turn], **scope: Unpack[protocol.SaveOptions]
    ) -> protocol.Session:
        """Add messages to a session, which is created if it is new, and return the session."""
        result: protocol.Session = self.call("turns.save", session=session, messages=messages, **scope)["session"]
        return result

    def remember(self, text: str, **options: Unpack[protocol.MemoryOptions]) -> protocol.Memory:
        """Save a memory, and return it."""
        result: protocol.Memory = self.call("memories.add", text=text, **options)
        return result

    def memories(self, **options: Unpack[protocol.ListMemoriesParams]) -> protocol.MemoryPage:
        """Return one page of the list of memories."""
        result: protocol.MemoryPage = self.call("memories.list", **options)
        return result

    def memory(self, id: str) -> protocol.Sourced:
        """Return a memory with the messages that it came from."""
        result: protocol.Sourced = self.call("memories.get", id=id)
        return result

    def update_memory(self, id: str, revision: str, **fields: Unpack[protocol.MemoryFields]) -> protocol.Memory:
        """Change a memory and return it. Raise Conflict if *revision* is no longer its latest."""
        result: protocol.Memory = self.call("memories.update", id=id, revision=revision, **fields)
        return result

    def history(self, id: str) -> list[protocol.Memory]:
        """Return every revision of a memory."""
        result: list[protocol.Memory] = self.call("memories.history", id=id)["revisions"]
        return result

    def context(self, query: str | None = None, **options: Unpack[protocol.ContextOptions]) -> protocol.Context:
        """Return text to put before a model: what memd knows that is relevant to *query*."""
        result: protocol.Context = self.call("context", query=query, **options)
        return result

    def handoff(self, session: str) -> protocol.Handoff:
        """Return a summary of a session, from which another agent can continue it."""
        result: protocol.Handoff = self.call("handoff", session=session)
        return result

    def episodes(self, **options: Unpack[protocol.EpisodesParams]) -> protocol.EpisodePage:
        """Return one page of past requests, each with what came of it."""
        result: protocol.EpisodePage = self.call("episodes", **options)
        return result

    def commands(self, project: str, **options: Unpack[protocol.CommandsOptions]) -> list[protocol.Command]:
        """Return what has worked in a project to build, test, lint and run it, the best first."""
        result: list[protocol.Command] = self.call("commands", project=project, **options)["commands"]
        return result

    def advice(self, project: str, **options: Unpack[protocol.AdviceOptions]) -> protocol.Advice:
        """Return what worked instead, if a command or an error is a known mistake."""
        result: protocol.Advice = self.call("advice", project=project, **options)
        return result

    def forget(self, **what: Unpack[protocol.ForgetParams]) -> protocol.Forgotten:
        """Erase what the parameters name, for good, and return how much that was."""
        result: protocol.Forgotten = self.call("forget", **what)
        return result

    def subscribe(self) -> Iterator[protocol.Change]:
        """Iterate over changes to the store from now on, on a separate connection. Raise Unavailable if it breaks."""
        if self.url:
            raise Invalid("subscribe needs the daemon's own socket, and does not work with MEMD_URL.")
        connection = self._connect()
        connection.settimeout(None)
        stream = connection.makefile("rb")
        try:
            connection.sendall(encode("subscribe", {}))
            decode(stream.readline())
        except OSError as error:
            raise self._no_answer(error) from error
        return _read_changes(connection, stream)

    def _exchange(self, request: bytes) -> bytes:
        """Send a request, on a new connection if the old one has broken, and return the reply line."""
        if self._connection:
            try:
                self._connection.sendall(request)
            except (BrokenPipeError, ConnectionResetError):
                self.close()  # The daemon went away between two calls, so nothing was delivered.
        if not self._connection:
            self._connection = self._connect()
            self._connection.sendall(request)
        return _receive_line(self._connection)

    def _connect(self) -> socket.socket:
        connection = launch.connect(self.paths, self._timeout)
        if self._may_start and (not connection or launch.is_outdated(self.paths)):
            if connection:
                connection.close()
            self.started_daemon = launch.start(self.paths)
            connection = launch.connect(self.paths, self._timeout)
        if not connection and not _HAS_ENGINE:
            raise Unavailable("memd is not running here, and agent-memd-client cannot start it. Set MEMD_URL.")
        if not connection:
            raise Unavailable("memd is not running. Start it with: memd start")
        return connection

    def _first_set(self, variables: tuple[str, ...]) -> str | None:
        """Return the value of the first of these environment variables that is set."""
        for variable in variables:
            if value := self.paths.env.get(variable):
                return value
        return None

    def _no_answer(self, error: OSError) -> Unavailable:
        return Unavailable(f"memd did not answer ({error}). Its log is {self.paths.log}")


def _receive_line(connection: socket.socket) -> bytes:
    pieces = []
    while piece := connection.recv(_RECEIVE_BYTES):
        pieces.append(piece)
        if piece.endswith(b"\n"):
            return b"".join(pieces)
    raise ConnectionResetError("it closed the connection")


def _read_changes(connection: socket.socket, stream: BinaryIO) -> Iterator[protocol.Change]:
    with connection, stream:
        try:
            for line in stream:
                yield json.loads(line)["params"]
        except (OSError, ValueError):
            pass  # A broken connection or half a line means the same as the end of the stream.
    raise Unavailable("memd has stopped.")
