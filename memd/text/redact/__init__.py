"""Replace secrets, such as passwords and API keys, with the marker `[REDACTED]`.

The rules come in generations, each applied to what the one before it left. A released generation never changes, so a
text that an earlier release stored can be brought up to date, and ids that hash a redacted text stay the same.
"""

from memd.text.redact import first_rules, second
from memd.text.redact.finder import FinderSet
from memd.text.redact.rule import MARKER, RuleSet

__all__ = ["GENERATION", "GENERATIONS", "MARKER", "redact"]

GENERATIONS = (RuleSet(first_rules.RULES), FinderSet(second.RULES))
GENERATION = len(GENERATIONS)
"""The number of the latest generation, from 1."""

_MAX_PASSES = 16
"""Texts stop changing after two or three passes. The limit keeps the time linear for a crafted one."""


def redact(text: str, generation: int = GENERATION) -> str:
    """Return *text*, which must hold no lone surrogate, with each secret replaced by the rules up to *generation*.

    From the second generation on, redacting the result again changes nothing.
    """
    raw = text.encode()
    if generation == 1:  # Ids hash the outcome of exactly one pass.
        return GENERATIONS[0].apply(raw).decode()
    # A marker changes how the text around it reads, so the rules are applied until none of them finds more.
    for _ in range(_MAX_PASSES):
        changed = _first_change(raw, generation)
        if changed is None:
            break
        raw = changed
    return raw.decode()


def _first_change(raw: bytes, generation: int) -> bytes | None:
    """Return what the earliest generation that finds a secret makes of *raw*, or None if none finds any."""
    for rules in GENERATIONS[:generation]:
        redacted = rules.apply(raw)
        if redacted != raw:
            return redacted
    return None
