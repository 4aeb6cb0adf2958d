"""Decide whether a clause says something that lasts, of what kind, and whether it holds in every project.

A strong pattern decides alone. A weak pattern needs the classifier to agree. A clause that fits no pattern can still
be guessed by the classifier. In each case, a clause is rejected if it hedges, is temporary or is vague.
An argument named `plain` is a clause in lower case, with its contractions spelled out. A cue is an opening such as
"FYI" or "from now on", which says how the clause after it is meant.
"""

import math
import re
from typing import Literal, NamedTuple

from memd.distill.rules import classifier, patterns
from memd.distill.rules.clauses import Clause
from memd.memories.vocabulary import IMPERATIVE, LATER, TROUBLE, any_of
from memd.protocol import Kind

# The chance of lasting that the classifier must give a clause, by what else speaks for the clause.
_CHANCE_WITH_PATTERN = 0.3
_CHANCE_WITH_TWO_SIGNS = 0.5  # A cue, in a clause in which the person speaks of themselves or their team.
_CHANCE_WITH_ONE_SIGN = 0.65
_CHANCE_ALONE = 0.78

_MAX_WORDS = 55
_MIN_WORDS_WITHOUT_PATTERN = 3
_OPENING_WORDS = 5
_REST_CHARS = 40
"""How far into the rest of its sentence a clause's "next week" may stand."""

ENDED = re.compile(r"\b(?:no longer|any ?more|stopped|quit|gave up|dropped|ditched|sold|i left)\b")
"""Words that say that something has stopped."""

_QUESTION_WORD = any_of(
    "what which who where why how should shall would could can is are does did was were will has any"
)
_VERB_BEFORE_SUBJECT = r"(?:do|have|when (?:do|did|is|will|should)) (?:you|we|i|they)\b"  # do we, but not "do not"
_QUESTION = re.compile(rf"{_QUESTION_WORD}\b(?! not)|{_VERB_BEFORE_SUBJECT}")

_HEDGES = (
    "maybe|perhaps|might|probably|possibly",
    "i (?:think|guess|suppose|wonder|wish|hope|suspect|thought|assumed?|feel like)",
    "not (?:sure|decided|agreed|chosen|settled)",
    "seems?|apparently|supposedly",
    "considering|thinking (?:of|about)|leaning",
    "used to",
    "(?:would|could) (?:be|have|use|go|pick|choose|never|always)",
    "whether|just kidding|jk",
)
_UNSURE = re.compile(rf"\b(?:{'|'.join(_HEDGES)})\b")

_WHEN_ONCE = r"when(?! (?:you|writing|\w+ing)\b)"  # when the build ends, but not "when you commit"
_AFTER_ONCE = r"after(?! (?:you|every|each|any|\w+ing)\b)"  # after lunch, but not "after each merge"
_CONDITION = re.compile(rf"(?:if|unless|what if|even if|assuming|in case|once|{_WHEN_ONCE}|{_AFTER_ONCE})\b")

_PIECE_OF_WORK = any_of(
    r"one task reply answer response question pr commit change run test file function script demo example \w+_only"
)
_SHORT_SPANS = (
    "today|tonight|right now|for now|for the moment|for the time being|at the moment|atm|temporarily",
    "this once|just once",
    "this (?:time|morning|afternoon|evening|session|conversation|chat)",
    r"in this case|for a (?:sec\w*|minute|bit|moment)",
    f"(?:for|in|on) this {_PIECE_OF_WORK}",
    "until (?:i|we|you|it|the)|for the (?:rest|next)|so far",
)
_TEMPORARY = re.compile(rf"\b(?:{'|'.join(_SHORT_SPANS)})\b")

# Words that point into the conversation.
_THAT_ONE = r"that(?= (?:one|way|approach|idea|option|version|part|change|line|file|folder|name)\b|$)"
_KNOWN_LATER = any_of(  # "This repo" is still understood in another session.
    r"""repo\w* project code_?base team company app service monorepo package library machine laptop org\w* house\w*
    account days year month week quarter sprint"""
)
_DEMONSTRATIVE = rf"\b(?:this|these|those|{_THAT_ONE})\b(?! {_KNOWN_LATER}\b)"
_ONE_OF_SEVERAL = (  # As in "the second option"
    "(?:first|second|third|last|other|previous|old|same|new) "
    "(?:one|option|approach|version|way|idea|suggestion|design|draft)"
)
_SAID_EARLIER = rf"\b(?:your|above|below|latter|former|line \d+|option \w\b|{_ONE_OF_SEVERAL}|(?:what|how|where) you)\b"
_ATTACHMENT = r"[\0\1\2]|\[image|(?<!\S)@\S*[./]"  # The mark left for a paste, an image, or @src/app.py
_POINTING = re.compile(f"{_DEMONSTRATIVE}|{_SAID_EARLIER}|{_ATTACHMENT}")

_REASON = re.compile(r",? (?:because|since|as) .*")
_PRONOUN = re.compile(r"\b(?:it|them|him|her|they|he|she)\b")
_CODE = re.compile(r"[{};]|=>|==|\w\(.*\).*\w\(|\\$")
_TROUBLE = re.compile(rf"\b{TROUBLE}\b")
_LATER = re.compile(rf"\b{LATER}\b")
_EVERYWHERE = re.compile(
    r"\b(?:(?:all|any|every) (?:of )?(?:my |our )?(?:projects?|repos?)|my (?:projects|repos)|everywhere i|globally)\b"
)
_HERE = re.compile(r"\b(?:this|our|the) (?:repo\w*|project|code ?base|monorepo|app|service|package|library)\b|\bhere\b")
# "Fix the build", but not "release is on Friday".
_ORDERING = re.compile(rf"{IMPERATIVE}\b(?! (?:is|are|has|have|must|should|\w+s (?:are|go|live|happen))\b)")
_GENERAL = re.compile(
    r"\b(?:always|ever|every|any|whenever|(?<=[a-z] to )me|my|as a general rule|all (?:our|my)|by default|in general|"
    r"future)\b"
)

# As in "am testing"
_ONGOING = r"am (?:(?!living|learning|studying|moving|going with|dropping|keeping)\w+ing|headed|in need)"
_NARRATIVE_VERB = (
    "(?:just|saw|seen|noticed|ran|tried|found|got|added|made|did|was|were|needed|felt|feel|would like|want to"
    rf"|{_ONGOING}|will|been \w+ing)"
)
_NARRATIONS = (
    rf"(?:i|we) (?:\w+ly |have |had )?{_NARRATIVE_VERB}\b",  # As in "i just ran the tests"
    r"(?:had|ideally|\w+ing) (?:we|i|it|to|the)\b",  # As in "running the tests"
    "(?:it|there|here|all i|based on|let us) ",  # As in "there is a bug"
    r"\*\*",  # A heading in bold.
)
_NARRATING = re.compile("|".join(_NARRATIONS))

_FEELING = "worried|concerned|excited|nervous|anxious|stressed|curious|glad|kinda|can not wait|looking forward"
# As in "sounds good"
_OPINION = r"sounds?|will be (?!\w+ed\b)|should (?:help|work|be)|is (?:crucial|key|final|important)"
_REACTING = re.compile(rf"\b(?:{_FEELING}|{_OPINION}|thanks?)\b")

# Code, a path, an option, or a character of another script.
_TECHNICAL = re.compile(r"`[^`]*`|\S*(?:[/@_=\[<~]|[a-z][A-Z]|--|\w\.\w+\.)\S*|\S: |\(|[^\x00-\u024f’—–€]")
_PERSONAL = re.compile(r"\b(?:i|my|me)\b")
_SHARED = re.compile(r"\b(?:we|our|us)\b")
# What may stand before the main clause: "In this repo, we ..."
_SETTING = re.compile(
    r"(?:(?:in|for|on|across|at|within|due to|as an?) [\w '-]{2,40}?|around here|here|by default),? "
    r"(?=(?:we|i|always|never|do not|please)\b)|(?:in|for) (?:this|our) \w+,? "
)
_PROJECT_SETTING = re.compile(
    r"(?:in|for|on|across|within) (?:this|our) (?:repo\w*|project|code ?base|monorepo|team)\b"
)


Support = Literal["pattern", "weak pattern", "guess"]
"""What speaks for a statement. A weak pattern has the classifier's backing, and a guess has only that."""


class Verdict(NamedTuple):
    """The finding that a clause is a lasting statement."""

    kind: Kind
    everywhere: bool
    """Whether it holds in every project."""
    support: Support


class PatternMatch(NamedTuple):
    """What a pattern, a cue or the classifier makes of a clause."""

    kind: Kind
    object: str
    """What follows the words that marked the clause."""
    personal: bool = False
    """Whether it is about the person, and not about the project."""
    weak: bool = False
    """Whether it counts only if the classifier agrees."""


def is_first_person(clause: Clause) -> bool:
    """Return whether the person speaks of themselves or their team."""
    return bool(_PERSONAL.search(clause.plain) or _SHARED.search(clause.plain))


def classify_clause(clause: Clause, *, brief: bool) -> Verdict | None:
    """Return what kind of lasting statement a clause is, or None if it is none.

    The classifier alone is trusted only in a *brief* message, since a long one is mostly about the work at hand.
    """
    if not _may_be_statement(clause):
        return None
    found = match_patterns(clause)
    support: Support
    if not found:
        support = "guess"
        found = _guess(clause) if brief else None
        if not found:
            return None
    elif found.weak:
        support = "weak pattern"
        if not _classifier_agrees(clause, found, brief=brief):
            return None
    else:
        support = "pattern"

    plain = clause.plain
    if is_unsure(plain) or is_code(clause.text) or _is_vague(plain, found.object, personal=found.personal):
        return None
    if found.kind != "open_item" and (_TEMPORARY.search(plain) or _TEMPORARY.match(clause.sentence)):
        return None
    follows_the_person = found.personal and found.kind != "open_item" and not _HERE.search(plain)
    return Verdict(found.kind, names_all_projects(plain) or follows_the_person, support)


def is_unsure(plain: str) -> bool:
    """Return whether a clause hedges, as with "maybe" or "I think"."""
    return bool(_UNSURE.search(plain))


def is_code(text: str) -> bool:
    """Return whether a text looks like source code."""
    return bool(_CODE.search(text))


def names_all_projects(plain: str) -> bool:
    """Return whether a clause says that it holds everywhere, as with "in all my projects"."""
    return bool(_EVERYWHERE.search(plain))


def needs_its_conversation(plain: str) -> bool:
    """Return whether a clause opens with a pronoun or points at something, and so would mean nothing later."""
    opening = " ".join(plain.split()[:_OPENING_WORDS])
    return _is_vague(plain, "", personal=False) or bool(_PRONOUN.search(opening))


def features_of(clause: Clause, found: PatternMatch | None) -> set[str]:
    """Return the classifier's features for a clause, one of which is how strong a pattern it was *found* to fit."""
    strength = "none"
    if found:
        strength = "weak" if found.weak else "strong"
    return classifier.features(clause.text, clause.plain, strength)


def match_patterns(clause: Clause) -> PatternMatch | None:
    """Return what the patterns and the cues make of a clause, or None if it fits none."""
    plain = clause.plain
    cues = clause.cues
    setting = _SETTING.match(plain)
    main = plain[setting.end() :] if setting else plain

    intention = patterns.INTENDING.match(main)
    if "todo" in cues or (intention and _LATER.search(plain + clause.rest[:_REST_CHARS])):
        return PatternMatch("open_item", main[intention.end() :] if intention else main)
    for rule in patterns.RULES:
        match = rule.pattern.match(main)
        if match and (not rule.named or _names_something(clause.text)):
            is_weak = rule.weak and cues.isdisjoint({"remember", "rule"})
            return PatternMatch(rule.kind, main[match.end() :], personal=rule.personal, weak=is_weak)
    if "decision" in cues:
        return PatternMatch("decision", main)
    if clause.word_count < _MIN_WORDS_WITHOUT_PATTERN:
        return None
    if "rule" in cues or patterns.STANDING.search(plain) or patterns.CONDITIONAL_RULE.match(plain):
        return PatternMatch("preference", main)
    if _PROJECT_SETTING.match(plain) and patterns.DESCRIBING.search(main):
        return PatternMatch("preference", main, weak=True)
    if "remember" in cues:
        return PatternMatch("fact", main, personal=main.startswith(("i ", "my ")))
    return None


def _may_be_statement(clause: Clause) -> bool:
    """Whether a clause is of a plausible length, no question, and under no condition that holds only once."""
    if clause.asks or not 1 < clause.word_count <= _MAX_WORDS or _QUESTION.match(clause.plain):
        return False
    is_conditional = _CONDITION.match(clause.sentence) or _CONDITION.match(clause.plain)
    return not is_conditional or bool(patterns.CONDITIONAL_RULE.match(clause.plain))


def _classifier_agrees(clause: Clause, found: PatternMatch, *, brief: bool) -> bool:
    """Whether the classifier backs a weak pattern. It must be surer if the clause may be part of a bug report."""
    chance, _ = classifier.classify(features_of(clause, found))
    if chance < _CHANCE_WITH_PATTERN:
        return False
    is_suspect = not (brief or is_first_person(clause)) or _TROUBLE.search(clause.plain + clause.rest)
    return not is_suspect or chance >= _CHANCE_WITH_ONE_SIGN


def _guess(clause: Clause) -> PatternMatch | None:
    """Ask the classifier about a clause that fits no pattern, unless that is narration or a plain order."""
    plain = clause.plain
    if clause.word_count < _MIN_WORDS_WITHOUT_PATTERN or _NARRATING.match(plain):
        return None
    if _ORDERING.match(plain) and not _GENERAL.search(plain):
        return None
    chance, kind = classifier.classify(features_of(clause, None))
    # Most clauses fail the lowest bar, which spares them the patterns that set their own.
    if chance < _CHANCE_WITH_TWO_SIGNS or chance < _chance_needed_to_guess(clause):
        return None
    personal = kind != "decision" and bool(_PERSONAL.search(plain)) and not _SHARED.search(plain)
    return PatternMatch(kind, "", personal=personal, weak=True)


def _chance_needed_to_guess(clause: Clause) -> float:
    """Return the chance that the classifier must give a clause. Trouble, reactions and code make it infinite."""
    plain = clause.plain
    if _REACTING.search(plain) or _TROUBLE.search(plain + clause.rest):
        return math.inf
    is_own = is_first_person(clause)
    has_cue = "aside" in clause.cues or bool(clause.change)
    technical_words_allowed = 1 if is_own or has_cue else 0
    if len(_TECHNICAL.findall(clause.text)) > technical_words_allowed:
        return math.inf
    if is_own and has_cue:
        return _CHANCE_WITH_TWO_SIGNS
    if is_own or has_cue or _ORDERING.match(plain):
        return _CHANCE_WITH_ONE_SIGN
    return _CHANCE_ALONE


def _is_vague(plain: str, its_object: str, *, personal: bool) -> bool:
    """Whether a clause's subject, its object or anything before its reason points into the conversation."""
    if plain.startswith("that ") or (_PRONOUN.match(plain) and not patterns.DUMMY_PRONOUN.match(plain)):
        return True
    opening = " ".join(its_object.removeprefix(" to").split()[:2])
    object_points = _PRONOUN.search(opening) or opening.startswith("that")
    if object_points and not patterns.DUMMY_PRONOUN.match(its_object.strip()):
        return True
    if personal and plain.endswith(" here"):
        return True
    return bool(_POINTING.search(_REASON.sub("", plain)))


def _names_something(text: str) -> bool:
    """Whether there is a name, a number or a well-known tool in a text."""
    return bool(patterns.NAME.search(text) or patterns.TOOL.search(text.lower()))
