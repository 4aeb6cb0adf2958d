"""Route a request to its operation. Both planes share the path /memories."""

import json

from memd.errors import Invalid, MemdError
from memd.web.service import OWNER_GRANT, Call, Reply, Request
from memd_plugins.agentcore import events, memory_records
from memd_plugins.agentcore.common import Json
from memd_plugins.agentcore.control import Control

_ERRORS = {
    "invalid": (400, "ValidationException"),
    "denied": (403, "AccessDeniedException"),
    "not_found": (404, "ResourceNotFoundException"),
    "conflict": (409, "ConflictException"),
}
_UNSUPPORTED = {
    ("update",): "UpdateMemory",
    ("ingest",): "IngestData",
    ("extractionJobs",): "ListMemoryExtractionJobs",
    ("extractionJobs", "start"): "StartMemoryExtractionJob",
}


class AgentCoreMemory:
    def __init__(self, call: Call) -> None:
        self._call = call

    def answer(self, request: Request) -> Reply:
        control, body = Control(request.call_with(OWNER_GRANT), request.grant), _decoded(request.body)
        match request.method, request.steps:
            case "POST", [] | [""]:
                return Reply(200, control.list_memories(body))
            case "POST", ["create"]:
                return Reply(202, control.create(body))
            case "GET", [memory, "details"]:
                return Reply(200, control.get(memory))
            case "DELETE", [memory, "delete"]:
                return Reply(202, control.delete(memory))
            case "POST", [memory, "events"]:
                return Reply(201, events.create(control.space(memory), body))
            case "POST", [memory, "actors"]:
                return Reply(200, events.list_actors(control.space(memory), body))
            case "POST", [memory, "actor", actor, "sessions"]:
                return Reply(200, events.list_sessions(control.space(memory), actor, body))
            case "POST", [memory, "actor", actor, "sessions", session]:
                return Reply(200, events.list_events(control.space(memory), actor, session, body))
            case "GET", [memory, "actor", actor, "sessions", session, "events", id]:
                return Reply(200, events.get(control.space(memory), actor, session, id))
            case "DELETE", [memory, "actor", actor, "sessions", session, "events", id]:
                return Reply(200, events.delete(control.space(memory), actor, session, id))
            case "POST", [memory, "retrieve"]:
                return Reply(200, memory_records.retrieve(control.space(memory), body))
            case "POST", [memory, "memoryRecords"]:
                return Reply(200, memory_records.list_records(control.space(memory), body))
            case "GET", [memory, "memoryRecord", id]:
                return Reply(200, memory_records.get(control.space(memory), id))
            case "DELETE", [memory, "memoryRecords", id]:
                return Reply(200, memory_records.delete(control.space(memory), id))
            case "POST", [memory, "memoryRecords", "batchCreate"]:
                return Reply(201, memory_records.batch_create(control.space(memory), body))
            case "POST", [memory, "memoryRecords", "batchUpdate"]:
                return Reply(200, memory_records.batch_update(control.space(memory), body))
            case "POST", [memory, "memoryRecords", "batchDelete"]:
                return Reply(200, memory_records.batch_delete(control.space(memory), body))
        raise Invalid(f"memd does not support {_UNSUPPORTED.get(tuple(request.steps[1:]), 'this operation')}.")

    def refuse(self, error: MemdError) -> Reply:
        status, kind = _ERRORS.get(error.code, (500, "ServiceException"))
        reason = {"reason": "FieldValidationFailed"} if status == 400 else {}
        return Reply(status, {"message": str(error), **reason}, {"x-amzn-ErrorType": kind})


def _decoded(body: bytes) -> Json:
    def refuse(name: str) -> None:
        raise ValueError(name)

    try:
        given = json.loads(body or b"{}", parse_constant=refuse)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise Invalid("The body is not a JSON object, or is nested too deeply.")
    return given
