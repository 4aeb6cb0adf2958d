"""The socket's JSON-RPC over HTTP, for clients on other machines."""

from itertools import count
from typing import Any
from urllib.parse import unquote

from starlette.datastructures import Headers

from memd.errors import Invalid
from memd.protocol.dispatching import DispatchRemote, RemoteCall
from memd.protocol.grants import Grant
from memd.runtime import rpc

_MAX_HEADER_CHARS = 400
_MAX_FOLDER_CHARS = 4096


def answer(dispatch: DispatchRemote, grant: Grant, headers: Headers, body: bytes) -> bytes:
    """Return the reply to a request, or to a batch of them, within *grant*."""
    key = _header(headers, "Idempotency-Key")
    repository = _header(headers, "X-Memd-Repository").strip("/") or None
    folder = unquote(headers.get("X-Memd-Folder", ""))[:_MAX_FOLDER_CHARS] or None
    positions = count()

    def call(method: str, params: dict[str, Any]) -> object:
        own_key = f"{key} {next(positions)}" if key else None
        return dispatch(RemoteCall(grant, method, params, own_key, repository, folder))

    return rpc.answer(body, call)


def _header(headers: Headers, name: str) -> str:
    value = unquote(headers.get(name, ""))
    if len(value) > _MAX_HEADER_CHARS or not value.isprintable():
        raise Invalid(f"{name} is at most {_MAX_HEADER_CHARS} printable characters.")
    return value
