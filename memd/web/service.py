"""The interface of a plugin's HTTP API. Its entry point's name, under `memd.services`, is its paths' first step."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from memd.errors import MemdError
from memd.protocol.grants import Grant


class Call(Protocol):
    """Calls a method of the socket, as the owner."""

    def __call__(self, method: str, /, **params: object) -> Any: ...


@dataclass(frozen=True)
class Request:
    grant: Grant
    """Of its token. The service must keep within it."""
    method: str
    steps: list[str]
    """The rest of the path, split and then decoded."""
    query: Mapping[str, str]
    body: bytes


@dataclass(frozen=True)
class Reply:
    status: int
    body: object
    """Sent as JSON."""
    headers: Mapping[str, str] = field(default_factory=dict)


class Service(Protocol):
    def __init__(self, call: Call) -> None: ...

    def answer(self, request: Request) -> Reply:
        """Called in a thread of its own, once the host, origin, token and size have passed."""

    def refuse(self, error: MemdError) -> Reply:
        """Return an error as this API's clients expect it."""
