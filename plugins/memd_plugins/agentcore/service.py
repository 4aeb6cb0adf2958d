"""Serve AgentCore Memory's API under /memories: route a request to its operation, if its token has the permission.

The control plane manages AgentCore memories, and the data plane the events and records in one. Which actors
(people) and projects a data operation may access is not checked here: memd checks every call that is made through a
`Space`, which is one AgentCore memory as one request may use it.
"""

import json
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from memd.errors import Conflict, Invalid, MemdError
from memd.protocol import Permission
from memd.web.service import Call, Reply, Request
from memd_plugins.agentcore import events, memory_records, record_changes
from memd_plugins.agentcore.control import ControlPlane
from memd_plugins.agentcore.errors import aws_error
from memd_plugins.agentcore.space import Space
from memd_plugins.agentcore.storage import Json


class _Route(NamedTuple):
    """One operation of the API."""

    method: str
    path: str
    """What follows /memories/. A path segment in braces is a variable."""
    permission: Permission
    status: int
    """The HTTP status of a success."""
    operation: Callable[..., Json]
    """Takes the `ControlPlane` or the `Space`, then the path's variables, and then a POST's or a PUT's body."""


_CONTROL_ROUTES = [
    _Route("POST", "", "read", 200, ControlPlane.list_memories),
    _Route("POST", "create", "admin", 202, ControlPlane.create_memory),
    _Route("GET", "{memory}/details", "read", 200, ControlPlane.get_memory),
    _Route("PUT", "{memory}/update", "admin", 202, ControlPlane.update_memory),
    _Route("DELETE", "{memory}/delete", "forget", 202, ControlPlane.delete_memory),
]
_SESSION = "{memory}/actor/{actor}/sessions/{session}"
_DATA_ROUTES = [  # The `Space` stands for the first variable.
    _Route("POST", "{memory}/events", "write", 201, events.create_event),
    _Route("POST", "{memory}/actors", "read", 200, events.list_actors),
    _Route("POST", "{memory}/actor/{actor}/sessions", "read", 200, events.list_sessions),
    _Route("POST", _SESSION, "read", 200, events.list_events),
    _Route("GET", _SESSION + "/events/{event}", "read", 200, events.get_event),
    _Route("DELETE", _SESSION + "/events/{event}", "write", 200, events.delete_event),
    _Route("POST", "{memory}/retrieve", "read", 200, memory_records.retrieve_records),
    _Route("POST", "{memory}/memoryRecords", "read", 200, memory_records.list_records),
    _Route("GET", "{memory}/memoryRecord/{record}", "read", 200, memory_records.get_record),
    _Route("DELETE", "{memory}/memoryRecords/{record}", "write", 200, record_changes.delete_record),
    _Route("POST", "{memory}/memoryRecords/batchCreate", "write", 201, record_changes.batch_create),
    _Route("POST", "{memory}/memoryRecords/batchUpdate", "write", 200, record_changes.batch_update),
    _Route("POST", "{memory}/memoryRecords/batchDelete", "write", 200, record_changes.batch_delete),
]
_UNSUPPORTED: dict[tuple[str, ...], str] = {  # By the path segments that follow the memory's id.
    ("ingest",): "IngestData",
    ("extractionJobs",): "ListMemoryExtractionJobs",
    ("extractionJobs", "start"): "StartMemoryExtractionJob",
}


class AgentCoreMemory:
    """The service plugin, with the interface of `memd.web.service.Service`."""

    def __init__(self, call: Call) -> None:
        """*call* is not used, since a token may name a memory in a way that only this service can resolve."""

    def answer(self, request: Request) -> Reply:
        """Run the operation that a request asks for, and return its response."""
        body = _parse_body(request.body)
        route, variables = _find_route(request)
        request.grant.require(route.permission)
        control = ControlPlane(request)
        arguments: list[object]
        if route in _CONTROL_ROUTES:
            arguments = [control, *variables]
        else:
            space = Space(request, control.find(variables[0]), route.permission)
            arguments = [space, *variables[1:]]
        if route.method in ("POST", "PUT"):
            arguments.append(body)
        try:
            return Reply(route.status, route.operation(*arguments))
        except Conflict as error:
            if route in _CONTROL_ROUTES:
                raise
            # The data plane has only this kind of conflict, after which AWS's clients try again.
            return Reply(409, {"message": str(error)}, {"x-amzn-ErrorType": "RetryableConflictException"})

    def refuse(self, error: MemdError) -> Reply:
        """Return an error in the form that AWS's clients turn into their own exceptions."""
        status, exception = aws_error(error)
        body = {"message": str(error)}
        if exception == "ValidationException":
            body["reason"] = "FieldValidationFailed"
        return Reply(status, body, {"x-amzn-ErrorType": exception})


def _find_route(request: Request) -> tuple[_Route, list[str]]:
    """Return a request's route, and the values of the variables in its path. Raise Invalid if there is none."""
    steps = request.steps or [""]
    for route in (*_CONTROL_ROUTES, *_DATA_ROUTES):
        pattern = route.path.split("/")
        if route.method != request.method or len(pattern) != len(steps):
            continue
        pairs = list(zip(pattern, steps, strict=True))
        if all(expected.startswith("{") or expected == step for expected, step in pairs):
            return route, [step for expected, step in pairs if expected.startswith("{")]
    operation = _UNSUPPORTED.get(tuple(steps[1:]), "this operation")
    raise Invalid(f"memd does not support {operation}.")


def _parse_body(body: bytes) -> Json:
    try:
        parsed = json.loads(body or b"{}", parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise Invalid("The body is not a JSON object, or is nested too deeply.")
    return parsed


def _refuse_constant(name: str) -> NoReturn:
    """Refuse NaN and Infinity, which Python's parser accepts though they are not JSON."""
    raise ValueError(name)
