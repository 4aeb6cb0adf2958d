"""Tell whether a request asks to undo earlier work, as "Remove the cache again" does, and what it names."""

import re

from memd.text import prompts

_VERBS = "remove|revert|undo|drop|delete|disable|replace|switch|migrate|rename|roll ?back|get rid of"
_CLAUSE_START = r"^\W*|[,.;:!?] +|(?<!drag )\band "  # As in "chore: " and "tidy up and "
_LEADS_TO_VERB = r"\b(?:let['’]?s|please|we|you|should|to|then|also|just|now|\w+ly) "  # As in "can we "
_BEFORE_OLD_THING = re.compile(rf"(?i)(?:{_CLAUSE_START}|{_LEADS_TO_VERB})(?:{_VERBS})\b|\binstead of\b")
"""The verb must give an order, as it does not in "fix the delete button"."""
_TELLS_OF_END = re.compile(r"(?i)\binstead\b|\b(?:no longer|(?:do not|don['’]?t)(?=.*\bany ?more)) (?:need|want|use)\b")
_FIRST_LINE_CHARS = 300
_END_OF_OBJECT = re.compile(r"(?i)[,;:!?]|\.(?: |$)| (?:again|and|but|because|since|so|from|to|with|by|in)\b")


def is_reversal(request: str) -> bool:
    """Whether the first line of a prompt or a plan asks to take something out, or to put something in its place."""
    line = _first_line(request)
    return bool(_BEFORE_OLD_THING.search(line) or _TELLS_OF_END.search(line))


def undone_words(request: str) -> list[str]:
    """Return the words that name what a request undoes: "response" and "cache" for "Drop the response cache again"."""
    line = _first_line(request)
    verb = _BEFORE_OLD_THING.search(line)
    if not verb:
        return []
    named = _END_OF_OBJECT.split(line[verb.end() :], maxsplit=1)[0]
    return prompts.subject_words(named)


def _first_line(request: str) -> str:
    start = prompts.plan_start(request)
    return request[start : start + _FIRST_LINE_CHARS].strip().partition("\n")[0]
