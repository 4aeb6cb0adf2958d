"""Make the results of `memd doctor`. *check* names what was checked, and *fix* is a shell command for the user."""

from memd.protocol import Finding


def ok(check: str, detail: str) -> Finding:
    """Return the result of a check that has passed."""
    return Finding(check=check, level="ok", detail=detail, fix=None)


def note(check: str, detail: str, fix: str | None = None) -> Finding:
    """Return a result that is worth knowing, although nothing is broken."""
    return Finding(check=check, level="note", detail=detail, fix=fix)


def fault(check: str, detail: str, fix: str) -> Finding:
    """Return the result of a check that has found something broken."""
    return Finding(check=check, level="fault", detail=detail, fix=fix)
