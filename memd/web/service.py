"""The interface of a plugin that adds an API to memd's HTTP server.

The plugin is a class, registered under the entry point group `memd.services`. The entry point's name is the first
segment of the paths that it answers. A *grant* is the actors (people) and projects that a token gives access to, and
its permissions. The owner is the machine's user.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from memd.errors import MemdError
from memd.protocol.grants import OWNER_GRANT, Grant

__all__ = ["OWNER_GRANT", "Call", "Grant", "Reply", "Request", "Service"]


class Call(Protocol):
    """Calls a method of memd's protocol, and returns its result or raises MemdError."""

    def __call__(self, method: str, /, **params: object) -> Any:
        """Call *method* with these parameters."""


@dataclass(frozen=True)
class Request:
    """An HTTP request whose host, origin, token and size have passed."""

    grant: Grant
    """What its token may do."""
    method: str
    steps: list[str]
    """The rest of the path, split and then decoded."""
    query: Mapping[str, str]
    body: bytes
    call_with: Callable[[Grant], Call]
    """Returns a `Call` that is kept within another grant than the token's, such as `OWNER_GRANT` for the service's own
    bookkeeping. The service is then responsible for what it shows of the results."""
    call_each: Callable[[Grant, str, Sequence[dict[str, Any]]], list[Any]]
    """Takes a grant, a method and the parameters of several calls, and returns the result or the MemdError of each.

    Calls of `memories.batch`, `memories.learned`, `records.put` and `records.get` share their queries and transaction.
    """


@dataclass(frozen=True)
class Reply:
    """An HTTP response."""

    status: int
    body: object
    """Sent as JSON."""
    headers: Mapping[str, str] = field(default_factory=dict)


class Service(Protocol):
    """One instance answers all requests, on several threads at once."""

    def __init__(self, call: Call) -> None:
        """*call* keeps within the grant of the request that the calling thread is answering.

        Outside `answer`, where there is no token, it acts for the owner.
        """

    def answer(self, request: Request) -> Reply:
        """Return the response to a request. A MemdError that it raises goes to `refuse`."""

    def refuse(self, error: MemdError) -> Reply:
        """Return an error as this API's clients expect it."""
