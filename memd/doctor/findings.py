"""What a check can find. A fix is a command."""

from memd.protocol import Finding


def ok(check: str, detail: str) -> Finding:
    return Finding(check=check, level="ok", detail=detail, fix=None)


def note(check: str, detail: str, fix: str | None = None) -> Finding:
    """Nothing is broken, but it is worth knowing."""
    return Finding(check=check, level="note", detail=detail, fix=fix)


def fault(check: str, detail: str, fix: str) -> Finding:
    return Finding(check=check, level="fault", detail=detail, fix=fix)
