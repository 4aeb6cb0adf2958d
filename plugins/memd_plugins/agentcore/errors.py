"""Translate memd's errors into those of AgentCore's API."""

from memd.errors import MemdError

_BY_CODE = {
    "invalid": (400, "ValidationException"),
    "denied": (403, "AccessDeniedException"),
    "not_found": (404, "ResourceNotFoundException"),
    "conflict": (409, "ConflictException"),
}


def aws_error(error: MemdError) -> tuple[int, str]:
    """Return the HTTP status, and the name of the exception, that AWS would answer with."""
    return _BY_CODE.get(error.code, (500, "ServiceException"))
