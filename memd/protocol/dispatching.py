"""What a server is handed in order to answer calls. It knows nothing else of the daemon."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from memd.errors import Invalid
from memd.protocol.grants import Grant

Dispatch = Callable[[Grant, str, dict[str, Any]], object]
"""Takes the caller's grant (their access rights), a method's name and its parameters.

It returns the result, or raises MemdError.
"""
DispatchEach = Callable[[Grant, str, Sequence[dict[str, Any]]], list[object]]
"""Takes the parameters of several calls of one method instead, and returns the result or the MemdError of each."""


class RemoteCall(NamedTuple):
    """A call from another machine."""

    grant: Grant
    method: str
    params: dict[str, Any]
    key: str | None = None
    """What the caller sends again with the same call, if it did not get the reply."""
    repository: str | None = None
    """If the call's project is a clone, the name of its repository, as in "github.com/acme/shop"."""
    folder: str | None = None
    """The caller's own folder, which may lie deep within the project that the call names."""


DispatchRemote = Callable[[RemoteCall], object]


class UnknownMethod(Invalid):
    """The protocol has no method of that name."""
