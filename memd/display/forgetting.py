"""Put into words what `memd forget` erases, or would erase.

A *shared message* belongs to several sessions, as when one was forked from another. Forgetting one of those sessions
can therefore change the others. A *raw entry* is data that an agent framework has asked memd to keep untouched.
"""

from memd.display.labels import short_id
from memd.display.text import pluralize, strip_controls
from memd.protocol import Forgotten

_SESSIONS_NAMED = 20


def describe_amount(forgotten: Forgotten) -> str:
    """Count what is erased, as in "2 memories, 5 messages and 1 title"."""
    parts = [pluralize(forgotten["memories"], "memory"), pluralize(forgotten["messages"], "message")]
    if forgotten["titles"]:
        parts.append(pluralize(forgotten["titles"], "title"))
    if forgotten["entries"]:
        parts.append(pluralize(forgotten["entries"], "raw entry"))
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


def preview_lines(forgotten: Forgotten, subject: str = "This erases") -> list[str]:
    """Return the lines to show before asking: the amount after *subject*, examples, and the other sessions affected."""
    ending = ":" if forgotten["examples"] else "."
    examples = [strip_controls(f"  {example}") for example in forgotten["examples"]]
    return [f"{subject} {describe_amount(forgotten)} for good{ending}", *examples, *shared_lines(forgotten)]


def shared_lines(forgotten: Forgotten, limit: int = _SESSIONS_NAMED) -> list[str]:
    """Return a line for each other session that loses or keeps shared messages, those that lose the most first.

    Sessions beyond *limit* are only counted, in a last line.
    """
    sessions = sorted(forgotten["shared"], key=lambda session: -session["lost"])
    lines = []
    for session in sessions[:limit]:
        effects = []
        if session["lost"]:
            effects.append(f"loses {pluralize(session['lost'], 'shared message')}")
        if session["kept"]:
            effects.append(f"keeps {pluralize(session['kept'], 'shared message')}")
        line = f"Session {short_id(session['session'])} ({session['agent']}) {' and '.join(effects)}."
        lines.append(strip_controls(line))
    if len(sessions) > limit:
        lines.append(f"And {pluralize(len(sessions) - limit, 'other session')}.")
    return lines
