"""JSON-RPC 2.0: one line in, one line out."""

import json
from collections.abc import Callable
from typing import Any

import msgspec

from memd.errors import Invalid, MemdError
from memd.protocol.dispatching import UnknownMethod
from memd.runtime.json_limits import check_shape
from memd.runtime.logs import log_failure

Dispatch = Callable[[str, dict[str, Any]], object]

PARSE_ERROR, INVALID_REQUEST, UNKNOWN_METHOD, INVALID_PARAMS, INTERNAL, REFUSED = (
    -32700,
    -32600,
    -32601,
    -32602,
    -32603,
    -32000,
)
MAX_BATCH = 100
MAX_BATCH_BYTES = 32 * 2**20


def answer(line: bytes, dispatch: Dispatch) -> bytes:
    """Return the reply to a request or a batch of them. A notification gets none."""
    try:
        check_shape(line)
        request = json.loads(line.decode("utf-8-sig"))
    except Invalid as error:
        return refusal(error, PARSE_ERROR)
    except ValueError:
        return refusal(Invalid("The request is not one line of UTF-8 JSON."), PARSE_ERROR)
    if not isinstance(request, list):
        reply = _answer_one(request, dispatch)
        return _line(reply) if reply else b""
    if not 1 <= len(request) <= MAX_BATCH:
        return refusal(Invalid(f"A batch holds from 1 to {MAX_BATCH} requests."), INVALID_REQUEST)
    replies = list[bytes]()
    for each in request:
        if reply := _answer_one(each, dispatch if sum(map(len, replies)) < MAX_BATCH_BYTES else _refuse):
            replies.append(_line(reply)[:-1])
    return b"[%b]\n" % b",".join(replies) if replies else b""


def refusal(error: MemdError, number: int = REFUSED) -> bytes:
    """Return the reply for a failure that belongs to no request."""
    return _line(_failure(None, error, number))


def notification(method: str, params: object) -> bytes:
    return _line({"jsonrpc": "2.0", "method": method, "params": params})


def _answer_one(request: object, dispatch: Dispatch) -> dict[str, object] | None:
    if not isinstance(request, dict) or not isinstance(id := request.get("id"), str | int | float | None):
        return _failure(None, Invalid("A request is an object whose id is a string or a number."), INVALID_REQUEST)
    if request.get("jsonrpc") != "2.0" or not isinstance(method := request.get("method"), str):
        return _failure(id, Invalid('A request needs "jsonrpc": "2.0" and a "method".'), INVALID_REQUEST)
    try:
        if not isinstance(params := request.get("params") or {}, dict):
            raise Invalid("Parameters go by name, in an object.")
        reply = {"jsonrpc": "2.0", "id": id, "result": dispatch(method, params)}
    except UnknownMethod as error:
        reply = _failure(id, error, UNKNOWN_METHOD)
    except MemdError as error:
        reply = _failure(id, error, INVALID_PARAMS if isinstance(error, Invalid) else REFUSED)
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        log_failure(method, error)
        reply = _failure(id, MemdError(f"{method} failed with {type(error).__name__}. The log has details."), INTERNAL)
    return reply if "id" in request else None


def _refuse(*_: object) -> object:
    raise Invalid(f"This call was not made, since the replies of its batch had reached {MAX_BATCH_BYTES >> 20} MiB.")


def _failure(id: object, error: MemdError, number: int) -> dict[str, object]:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": number, "message": str(error), "data": {"code": error.code}}}


def _line(reply: object) -> bytes:
    try:
        return msgspec.json.encode(reply) + b"\n"
    except UnicodeEncodeError:  # A lone surrogate, in the caller's id or in a path.
        return json.dumps(reply).encode() + b"\n"
