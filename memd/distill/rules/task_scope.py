"""Tell when the words around a statement confine it to the task in hand, however much it sounds like a rule.

A statement's `quote` is its words in the message. It is `everywhere` if it applies in every project, and `sure` if it
would become a memory and not only a suggestion.
"""

import re

from memd.memories.statement import Statement
from memd.memories.vocabulary import IMPERATIVE

_LIMITS = (
    "until|till|during",
    r"while (?:i|we)\b(?!['’]re (?:at it|here|there))",  # As in "While I debug, …"
    "in my (?:last|old|previous)",  # As in "In my last job …"
    "yeah,? right",  # Sarcasm
    "error(?=:)|warning(?=:)",  # A program's output
    r"for the (?:next \w+|benchmark|demo|spike|prototype|experiment|moment|rest)",
    "for (?:an?|one) (?:hour|day|minute)",
)
_LIMITED = re.compile(rf"(?i)\W*(?:{'|'.join(_LIMITS)})\b")
# As in "…, so delete it."
_LEADS_TO_A_STEP = re.compile(
    rf"(?i)(?:,|,? so|,? and) (?:please |just )?(?:{IMPERATIVE}|rip) (?:it|them|both|some|one)\b(?! for)"
)
_SIGNS_OF_A_REPORT = (
    # As in "The build is always red."
    r"\b(?:always|never) (?:red|green|fail\w*|crash\w*|hang\w*|broken|slow|get|gets)\b",
    r"\b(?:is|are) (?:down|showing|failing)\b",
    r"\bpass before you (?:stop|finish)\b",
    r"\b(?:the )?(?:last|next|first) step\b",
    r"\bthe other \w+|\bstuff\b",
)
_REPORTS = re.compile("|".join(_SIGNS_OF_A_REPORT))
_EDITS_INSTRUCTIONS = re.compile(r"(?i)(?:add|put|update|extend) .*\b(?:claude|agents|gemini)\.md")
# As in "Write a script that …"
_ORDERS_A_PIECE_OF_WORK = re.compile(
    r"(?i)\W*(?:(?:please|can you|could you) )?(?:write|build|create|draft|generate|make) (?:me )?an? "
)
_BEYOND_THE_TASK = re.compile(
    r"(?i)\b(?:from now on|going forward|in (?:the )?future|next time|remember|by the way|btw|also|we|our|i|my|"
    r"in (?:this|any|every) (?:repo|project|code ?base))\b"
)
# As in "Don't write any code. Don't touch the tests, just fix it."
_RESTRAINS_THE_AGENT = re.compile(
    r"(?i)(?:do not|don['’]?t) (?:(?:write|change|touch|modify|edit|make|implement|start|run|remove|delete|fix)"
    r" (?:any|the)\b|.*, just )"
)
_FOR_A_TEST = re.compile(
    r"(?i)\b(?:in|for|to) (?:the |this |our )?(?:\w+ )?(?:fixture|tests?|seed|mock|config|script|form|demo)\b"
)


def is_of_the_task(statement: Statement, sentence: str, sentences: list[str]) -> bool:
    """Whether a statement in one of a message's sentences is about the task that the message sets or reports on."""
    _, _, after = sentence.partition(statement.quote)
    if (
        _LIMITED.match(sentence)
        or _EDITS_INSTRUCTIONS.match(statement.quote)
        or _REPORTS.search(statement.quote.lower())
    ):
        return True
    if statement.kind != "open_item" and not statement.everywhere and _is_a_reason_for_a_step(statement.quote, after):
        return True
    if not statement.sure and _RESTRAINS_THE_AGENT.match(statement.quote):
        return True
    is_a_requirement = sentence != sentences[0] and _ORDERS_A_PIECE_OF_WORK.match(sentences[0])
    return bool(is_a_requirement and not _BEYOND_THE_TASK.search(sentence) and statement.kind == "preference")


def is_test_data(statement: Statement, text: str) -> bool:
    """Whether a personal detail is given as a value to put into the work: "set my email to X in the fixture"."""
    return statement.everywhere and bool(_FOR_A_TEST.search(text))


def _is_a_reason_for_a_step(quote: str, after: str) -> bool:
    return quote.lower().startswith("we ") and bool(_LEADS_TO_A_STEP.search(quote + after))
