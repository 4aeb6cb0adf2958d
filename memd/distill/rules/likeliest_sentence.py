"""Pick the sentence of a message that is likeliest to last, when none fits a pattern.

It counts signs, such as a "must" or a reason, of which each says little alone. What is picked is only ever
suggested to the person, and is the sentence as it was said.
"""

import re

from memd.distill.rules import classify_clause, clauses, passing_rules
from memd.memories.vocabulary import TROUBLE

_SIGNS = tuple(
    map(
        re.compile,
        (
            # The team's ways
            r"\b(?:we|our) (?!(?:can|could|need to|will|just|also|were|had|did|should|have to|are \w+ing)\b)",
            r"\b(?:should|must|supposed to|meant to|want|prefer|expect\w*|has to|have to|required?)\b",  # A norm
            r"\b(?:(?:do|does|should|must|can|will|is|are) not|never|no|without|instead|rather)\b",  # A ban
            r"\b(?:because|since|that is why|otherwise|the reason|so that)\b",  # A reason
            # All cases
            r"\b(?:always|never|every|any|only|ever|default|general\w*|usually|normally|consistent\w*|across)\b",
            # How work is done
            r"\b(?:convention|principle|policy|workflow|process|practice|standard|naming|terminology|production|"
            r"prod|staging|branch(?:es)?|master|release[sd]?|compatib\w+|credentials?|environments?|secrets?)\b",
        ),
    )
)
_OBJECTS = r"\A\W*(?:no|nope|nah|wrong|stop|wait|actually|hold on)\b"  # As in "No, ..."
_CALLS_WRONG = "not (?:correct|right|true|what i)|(?:that|this)(?:['’]s| is) wrong"  # As in "That's wrong."
_BLAMES = "you (?:forgot|missed|keep|should have|shouldn['’]?t)|i told you|why did you"
_CORRECTS = re.compile(rf"(?i){_OBJECTS}|\b(?:{_CALLS_WRONG}|{_BLAMES})\b")
_TO_KEEP = re.compile(
    r"(?i)\b(?:(?:claude|agents|gemini)\.md|your memory|remember|for (?:the )?future|next time|fyi|btw)\b"
)
_PASSING_OR_UNSURE = (
    r"\b(?:for now|yet|right now|screenshot|not sure|wonder\w*|maybe|may be|might|probably|guess|ideally)\b"
)
_PASTE_MARK = r"[\0-\2]"  # The control characters that stand in for pasted or quoted text.
_OPENS_FRAGMENT_OR_QUESTION = (
    "^(?:let us|unless|because|since|while|or|where|consider|if|when"
    r"|can|could|what|why|how|is|are|does|did|which|should|would|like)\b"
)
_ASKS = r"\b(?:can|could|would|how do) (?:you|we)\b"
_NOT_A_STATEMENT = re.compile(
    rf"\b{TROUBLE}\b|{_PASSING_OR_UNSURE}|{_PASTE_MARK}|{_OPENS_FRAGMENT_OR_QUESTION}|{_ASKS}"
)
_MIN_SIGNS = 3
_WORD_COUNTS = range(6, 46)


def pick_likeliest(sentences: list[str], *, is_objection: bool) -> str | None:
    """Return the sentence with the most signs of lasting, if it has enough.

    *is_objection* says that the person has just rejected a tool call, which counts as one sign.
    """
    text = " ".join(sentences)
    signs, words = max(map(_count_signs, sentences), default=(0, ""))
    if not signs:
        return None
    if is_objection or _CORRECTS.search(text):
        signs += 1
    if _TO_KEEP.search(text):
        signs += 1
    return words if signs >= _MIN_SIGNS else None


def _count_signs(sentence: str) -> tuple[int, str]:
    """Return how many signs a sentence has, and its words without any chatty opening."""
    clause = clauses.as_one_clause(sentence)
    if "?" in sentence or len(clause.plain.split()) not in _WORD_COUNTS:
        return 0, ""
    if (
        _NOT_A_STATEMENT.search(clause.plain)
        or classify_clause.is_code(clause.text)
        or not passing_rules.opens_clearly(clause.plain)
    ):
        return 0, ""
    return sum(bool(sign.search(clause.plain)) for sign in _SIGNS), clause.text
