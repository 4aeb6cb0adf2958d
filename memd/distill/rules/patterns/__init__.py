"""The patterns by which the distiller knows a lasting statement.

All but `NAME` apply to a clause in lower case, with its contractions spelled out.
"""

import re

from memd.distill.rules.patterns import personal, project
from memd.distill.rules.patterns.parts import NOT_TEMPORARY, STATIVE, WORD
from memd.memories.topics import TOPICS
from memd.memories.vocabulary import ADVERBS

RULES = (
    project.OPEN_ITEMS,
    project.DECISIONS,
    project.NAMED_CHOICES,
    personal.PERSONAL_FACTS,
    personal.PERSONAL_PREFERENCES,
    personal.PERSONAL_ATTRIBUTES,
    personal.PERSONAL_CHANGES,
    project.WORKING_RULES,
    project.PROJECT_FACTS,
    project.PROJECT_VALUES,
)
"""The first rule that matches a clause decides its kind."""

_SOME_TIME = r"(?:at some point|eventually|later(?: on)?|next \w+|tomorrow|(?:before|after) [\w ]{1,25})"
_OBLIGED = "(?:needs? to|should|have to|has to|must|ought to|want to|plan to|will have to|owe)"
_PLANS = (
    f"(?:we|i|someone) {ADVERBS}(?:will )?{_OBLIGED}",  # As in "we really need to"
    "(?:we|i) will (?:revisit|deal with|come back to|tackle|handle)",
    "need to|(?:do not forget|remember) to",
    "let us (?:revisit|come back to|postpone|defer|park|leave|tackle|deal with)",
    "(?:park|postpone|defer)(?:ing)?",
)
INTENDING = re.compile(rf"(?:{_SOME_TIME},? )?(?:{'|'.join(_PLANS)})\b")
"""The opening of a plan, such as "we need to". With a time after the present task, it makes an open item (a to-do)."""

_FROM_NOW_ON = (
    "from now on|from here on|going forward|moving forward|as a rule"
    "|(?:in|for) (?:all |any )?future(?! (?:reference|use))"
)
_EVERY_TIME = (  # As in "before every commit"
    "(?:before|after|with|for|on) (?:every|each) (?:commit|push|pr|merge|release|deploy|change|edit|reply|answer)"
)
STANDING = re.compile(rf"\b(?:{_FROM_NOW_ON}|no exceptions|at all times|{_EVERY_TIME})\b")
"""Words that make a rule of whatever is said with them, such as "from now on"."""

_WHENEVER_YOU = (  # As in "whenever you add a route, add a test"
    r"(?:whenever|every time|each time|any ?time) (?:you|i (?:ask|say|paste|give|send|share|mention))"
    r" (?!.*, (?:it|i|the|we)\b)"
)
_IF_THEN_ALWAYS = (  # As in "if a test fails, never skip it"
    r"(?:if|when|before|after) (?:(?:you |\w+ing ).*\b|.*, )(?:always|never)\b(?! (?:get|\w+s)\b)"
)
_WHEN_YOU = (  # As in "when you review code, be brief"
    r"when (?:i say|i ask for|you (?:write|give|show|suggest|answer|reply|explain|review|commit|add|create|open)|"
    r"(?:writing|reviewing|answering|explaining|suggesting)) .*,"
)
_BEFORE_YOU = (  # As in "before you commit, always lint"
    r"before (?:you )?(?:commit|push|merg|open|releas|deploy)\w*(?: \w+){0,3}, always"
)
_EVERY_TIME_YOU = r".* (?:whenever|every time|each time) you \w+"  # As in "add a test whenever you fix a bug"
CONDITIONAL_RULE = re.compile(f"{_WHENEVER_YOU}|{_IF_THEN_ALWAYS}|{_WHEN_YOU}|{_BEFORE_YOU}|{_EVERY_TIME_YOU}")
"""A rule for a recurring situation, unlike a condition that holds only once."""

DESCRIBING = re.compile(rf"^{WORD}{{1,6}}?{ADVERBS}{STATIVE}{NOT_TEMPORARY}\b")
"""A subject and how it is: "errors are values"."""

DUMMY_PRONOUN = re.compile(
    r"it (?:when|if|(?:was|has been) (?:decided|agreed)|\w+ (?:to|when))\b|that (?:we|i|the|all|our|every)\b"
)
"""An "it" or "that" which points at nothing said before, as in "I hate it when"."""

NAME = re.compile(r"(?<=[ (])(?!I\b)[A-Z]|\d|`|\w[./_]\w")
"""A capitalised name, a number, code or a path, in a clause as it was written."""

_TOOL_NAMES = " ".join(topic.members for topic in TOPICS).split()
TOOL = re.compile(rf"\b(?:{'|'.join(map(re.escape, _TOOL_NAMES))})s?\b")
"""A well-known tool, or any other name that `TOPICS` lists."""
