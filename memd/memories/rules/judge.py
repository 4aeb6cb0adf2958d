"""Decide whether a clause says something that lasts, of what kind, and where it holds."""

import re
from typing import NamedTuple

from memd.memories.rules import patterns as p
from memd.memories.rules.clauses import Clause
from memd.memories.vocabulary import LATER, TROUBLE
from memd.protocol import Kind

ENDED = re.compile(r"\b(?:no longer|any ?more|stopped|quit|gave up|dropped|ditched|sold|i left)\b")

_QUESTION = re.compile(
    r"(?:what|which|who|where|why|how|should|shall|would|could|can|is|are|does|did|was|were|will|has|any)\b(?! not)|"
    r"(?:do|have|when (?:do|did|is|will|should)) (?:you|we|i|they)\b"
)
_UNSURE = re.compile(
    r"\b(?:maybe|perhaps|might|probably|possibly|i (?:think|guess|suppose|wonder|wish|hope|suspect|thought|assumed?|feel like)|"
    r"not (?:sure|decided|agreed|chosen|settled)|seems?|apparently|supposedly|considering|thinking (?:of|about)|leaning|used to|"
    r"(?:would|could) (?:be|have|use|go|pick|choose|never|always)|whether|just kidding|jk)\b"
)
_CONDITION = re.compile(
    r"(?:if|unless|what if|even if|assuming|in case|once|when(?! (?:you|writing|\w+ing)\b)|after(?! (?:you|every|each|any|\w+ing)\b))\b"
)
_PASSING = re.compile(
    r"\b(?:today|tonight|right now|for now|for the moment|for the time being|at the moment|atm|temporarily|this once|just once|"
    r"this (?:time|morning|afternoon|evening|session|conversation|chat)|in this case|for a (?:sec\w*|minute|bit|moment)|"
    r"(?:for|in|on) this (?:one|task|reply|answer|response|question|pr|commit|change|run|test|file|function|script|demo|example|\w+ only)|"
    r"until (?:i|we|you|it|the)|for the (?:rest|next)|so far)\b"
)
_POINTING = re.compile(
    r"\b(?:this|these|those|that(?= (?:one|way|approach|idea|option|version|part|change|line|file|name)\b|$))\b"
    r"(?! (?:repo\w*|project|code ?base|team|company|app|service|monorepo|package|library|machine|laptop|org\w*|house\w*|account|days|year|month|week|quarter|sprint)\b)"
    r"|\b(?:your|above|below|latter|former|line \d+|option \w\b|(?:first|second|third|last|other|previous|old|same|new) (?:one|option|approach|version|way|idea|suggestion|design|draft)|"
    r"(?:what|how|where) you)\b|[\0\1\2]|\[image"
)
_PRONOUN = re.compile(r"\b(?:it|them|that|him|her|they)\b")
_CODE = re.compile(r"[{};]|=>|==|\w\(.*\).*\w\(|\\$")
_TROUBLE = re.compile(rf"\b{TROUBLE}\b")
_LATER = re.compile(rf"\b{LATER}\b")
_EVERYWHERE = re.compile(
    r"\b(?:(?:all|any|every) (?:of )?(?:my |our )?(?:projects?|repos?)|my (?:projects|repos)|everywhere i|globally)\b"
)
_HERE = re.compile(r"\b(?:this|our|the) (?:repo\w*|project|code ?base|monorepo|app|service|package|library)\b|\bhere\b")
_SETTING = re.compile(
    r"(?:(?:in|for|on|across|at|within) (?:this|our|all|my|every|any|the (?:\w+ )?(?:repo|project|team))[\w ]{0,30}?|at work|at home|around here|here|by default|as an? [\w -]{2,30}),? (?=(?:we|i|always|never|do|use|all|every|the|our|my|please)\b)|(?:in|for) (?:this|our) \w+,? "
)
_PROJECT_SETTING = re.compile(
    r"(?:in|for|on|across|within) (?:this|our) (?:repo\w*|project|code ?base|monorepo|team)\b"
)


class Verdict(NamedTuple):
    kind: Kind
    everywhere: bool


def judge(clause: Clause) -> Verdict | None:
    plain = clause.plain
    words = plain.count(" ") + 1
    if clause.asks or not 2 <= words <= 55 or _QUESTION.match(plain) or _CODE.search(clause.text):
        return None
    found = _recognised(clause)
    if not found or _UNSURE.search(plain) or _is_vague(plain, found):
        return None
    if found.kind != "open_item" and (_PASSING.search(plain) or _PASSING.match(clause.sentence)):
        return None
    if (_CONDITION.match(clause.sentence) or _CONDITION.match(plain)) and not p.CONDITIONAL_RULE.match(plain):
        return None
    if found.weak and _TROUBLE.search(plain + clause.rest):
        return None
    everywhere = bool(_EVERYWHERE.search(plain)) or (found.personal and not _HERE.search(plain))
    return Verdict(found.kind, everywhere)


class _Found(NamedTuple):
    kind: Kind
    personal: bool
    weak: bool
    object: str
    """What follows the words that marked it."""


def _recognised(clause: Clause) -> _Found | None:
    plain, cues = clause.plain, clause.cues
    setting = _SETTING.match(plain)
    main = plain[setting.end() :] if setting else plain
    if "todo" in cues or (p.INTENDING.match(main) and _LATER.search(plain + clause.rest[:40])):
        return _Found("open_item", False, False, main[intent.end() :] if (intent := p.INTENDING.match(main)) else main)
    for rule in p.RULES:
        if (match := rule.pattern.match(main)) and (not rule.named or _names_something(clause.text)):
            told = bool(cues & {"remember", "rule"})
            return _Found(rule.kind, rule.personal, rule.weak and not told, main[match.end() :])
    if "decision" in cues:
        return _Found("decision", False, False, main)
    if plain.count(" ") < 2:
        return None
    if "rule" in cues or p.STANDING.search(plain) or p.CONDITIONAL_RULE.match(plain):
        return _Found("preference", False, False, main)
    if _PROJECT_SETTING.match(plain) and p.DESCRIBING.search(main):
        return _Found("preference", False, True, main)
    if "remember" in cues or ("aside" in cues and p.DESCRIBING.search(main)):
        return _Found("fact", main.startswith(("i ", "my ")), "remember" not in cues, main)
    return None


def _is_vague(plain: str, found: _Found) -> bool:
    """Whether it leans on the conversation around it, and so would mean nothing to a later one."""
    opening = " ".join(found.object.split()[:2])
    if _PRONOUN.match(plain) or (_PRONOUN.search(opening) and not p.EMPTY_IT.match(found.object.strip())):
        return True
    return bool(_POINTING.search(re.sub(r",? (?:because|since|as) .*", "", plain))) or (
        found.personal and plain.endswith(" here")
    )


def _names_something(text: str) -> bool:
    """Whether there is a name, a number or a well-known tool in it."""
    return bool(p.NAME.search(text) or p.TOOL.search(text.lower()))
