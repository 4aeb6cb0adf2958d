"""JSON-RPC 2.0, with one message to a line: turn the line of a request into the line of its reply."""

import json
from collections.abc import Callable
from typing import Any

import msgspec

from memd.errors import Invalid, MemdError
from memd.protocol.dispatching import UnknownMethod
from memd.runtime.json_limits import check_json_limits
from memd.runtime.logs import log_failure

CallMethod = Callable[[str, dict[str, Any]], object]
"""Takes a method's name and its parameters. Returns the result, or raises MemdError."""

# The error numbers of JSON-RPC's specification. It leaves the last to the server.
PARSE_ERROR = -32700
INVALID_REQUEST = -32600
UNKNOWN_METHOD = -32601
INVALID_PARAMS = -32602
INTERNAL = -32603
REFUSED = -32000

MAX_BATCH = 100
MAX_BATCH_BYTES = 32 * 2**20
"""Once the replies of a batch have reached this size, its remaining calls are refused."""


def answer(line: bytes, call: CallMethod) -> bytes:
    """Return the reply to a request or a batch of them. A request with no id is run, but its reply is empty."""
    try:
        check_json_limits(line)
        request = json.loads(line.decode("utf-8-sig"))
    except Invalid as error:
        return refusal(error, PARSE_ERROR)
    except ValueError:
        return refusal(Invalid("The request is not one line of UTF-8 JSON."), PARSE_ERROR)
    if isinstance(request, list):
        return _answer_batch(request, call)
    reply = _answer_one(request, call)
    return _encode(reply) + b"\n" if reply else b""


def refusal(error: MemdError, number: int = REFUSED) -> bytes:
    """Return the reply for a failure that belongs to no request."""
    return _encode(_error_reply(None, error, number)) + b"\n"


def notification(method: str, params: object) -> bytes:
    """Return the line of a message that the server sends unasked."""
    return _encode({"jsonrpc": "2.0", "method": method, "params": params}) + b"\n"


def _answer_batch(requests: list[object], call: CallMethod) -> bytes:
    if not 1 <= len(requests) <= MAX_BATCH:
        return refusal(Invalid(f"A batch holds from 1 to {MAX_BATCH} requests."), INVALID_REQUEST)
    replies = []
    size = 0
    for request in requests:
        if reply := _answer_one(request, call if size < MAX_BATCH_BYTES else _refuse_for_full_batch):
            replies.append(_encode(reply))
            size += len(replies[-1])
    return b"[%b]\n" % b",".join(replies) if replies else b""


def _answer_one(request: object, call: CallMethod) -> dict[str, object] | None:
    if not isinstance(request, dict) or not isinstance(request.get("id"), str | int | float | None):
        return _error_reply(None, Invalid("A request is an object whose id is a string or a number."), INVALID_REQUEST)
    id = request.get("id")
    method = request.get("method")
    if request.get("jsonrpc") != "2.0" or not isinstance(method, str):
        return _error_reply(id, Invalid('A request needs "jsonrpc": "2.0" and a "method".'), INVALID_REQUEST)
    params = request.get("params") or {}
    try:
        if not isinstance(params, dict):
            raise Invalid("Parameters go by name, in an object.")
        reply = {"jsonrpc": "2.0", "id": id, "result": call(method, params)}
    except UnknownMethod as error:
        reply = _error_reply(id, error, UNKNOWN_METHOD)
    except Invalid as error:
        reply = _error_reply(id, error, INVALID_PARAMS)
    except MemdError as error:
        reply = _error_reply(id, error, REFUSED)
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        log_failure(method, error)
        failure = MemdError(f"{method} failed with {type(error).__name__}. The log has details.")
        reply = _error_reply(id, failure, INTERNAL)
    return reply if "id" in request else None


def _refuse_for_full_batch(*_: object) -> object:
    raise Invalid(f"This call was not made, since the replies of its batch had reached {MAX_BATCH_BYTES // 2**20} MiB.")


def _error_reply(id: object, error: MemdError, number: int) -> dict[str, object]:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": number, "message": str(error), "data": {"code": error.code}}}


def _encode(message: object) -> bytes:
    try:
        return msgspec.json.encode(message)
    except UnicodeEncodeError:  # A lone surrogate, in the caller's id or in a path.
        return json.dumps(message).encode()
