"""Decide whether two statements say the same, or a new one gives another value for what an old one says.

In doubt, they are unrelated: keeping both loses nothing. The comparisons go by a statement's terms, which are the stems
of its meaningful words (see `memd.memories.parsing`). "Added" terms are only in the new one, "removed" only in the old.

A statement's key is the same for all its wordings. A topic is a group of alternatives, such as npm and pnpm. A change
is announced if the statement says that it replaces something, as with "switched to" or "instead".
"""

import re
from functools import lru_cache
from typing import NamedTuple

from memd.index import analysis
from memd.memories.details import are_at_odds
from memd.memories.parsing import TOPIC_OF, WORD, ParsedStatement, extract_terms, is_number, parse_statement
from memd.memories.statement import REPLACES
from memd.memories.topics import Topic
from memd.text.words import fold

_MAX_VALUE_TERMS = 3
"""Statements that differ in more terms than this differ in more than a value."""
_ANNOUNCING_TERMS = 2
"""How many more terms a new statement may spend on announcing the change."""

_UNITS = frozenset(analysis.terms("am pm seconds minutes hours days weeks months years ms kb mb gb"))
_OPEN_ENDED = frozenset(
    analysis.terms("comply support integrate compatible available need require issue ticket bug pr")
)
"""These take many values at once: supporting Python 3.12 does not end support for 3.11."""
_URGING = frozenset(analysis.terms("keep remember ensure try need time note mind reminder kindly important"))
"""Words that only press a point, and do not change it."""
_SCOPING_TOPICS = frozenset(("programming language", "day", "time of day", "file format"))
"""A term of one of these topics more often says where a rule applies than gives its value."""

_SIGNS = re.compile(r"[<>≤≥≠$€£¥₹%±]|!=|(?<=[<>])=|(?<![\w-])[-−+](?=[$€£]?\d)")  # As in "< 5", "$5", "-5"
_OPPOSITES = ({"can", "must"}, {"can", "should"}, {"to", "from"})
_ENDS_IN_VALUE = re.compile(  # As in "my parcels go to the garage", whose value is "the garage"
    r"(?P<opening>\S+ .+? (?:to|in|on|at|from|with|by|via|under)) (?P<value>.+)"
)
_NOW = re.compile(r"\b(?:now|nowadays|these days|instead)\b,? ?")


class _Difference(NamedTuple):
    """How the terms of a new statement differ from those of an old one."""

    added: set[str]
    removed: set[str]
    shared: set[str]


def replaces(new: ParsedStatement, old: ParsedStatement, change: int) -> bool:
    """Return whether *new*, said later, makes *old* untrue. *change* is as in `Statement.change`."""
    if new.key == old.key or not new.terms or not old.terms or _are_of_two_things(new, old):
        return False
    change = max(change, new.change)
    difference = _difference(new, old)
    if details := new.details.keys() & old.details.keys():
        return not new.additive and any(are_at_odds(new.details[name], old.details[name]) for name in details)
    if new.negative != old.negative:
        return _reverses(new, difference, change)
    if not old.negative and not new.dropped.isdisjoint(old.terms):
        return _turns_down(new, old, difference, change)
    if common := new.attributes.keys() & old.attributes.keys():
        return (
            not new.negative
            and not new.additive
            and any(not new.attributes[name] <= old.attributes[name] for name in common)
        )
    if new.additive or (not difference.shared and set(new.topics).isdisjoint(old.topics)):
        return False
    if not difference.added or not difference.removed:
        goes_back = not old.dropped.isdisjoint(new.terms)  # As with "npm", after "pnpm instead of npm".
        return goes_back and difference.removed <= old.named
    return _swaps_value(new, old, difference, change)


def contrasts(one: str, other: str) -> bool:
    """Return whether two texts with the same key still differ, in a sign or in a small word such as "to" and "from"."""
    if one == other:
        return False
    words = set(WORD.findall(fold(one)))
    other_words = set(WORD.findall(fold(other)))
    has_opposites = any(pair & (words - other_words) and pair & (other_words - words) for pair in _OPPOSITES)
    return has_opposites or _SIGNS.findall(one) != _SIGNS.findall(other)


def is_same_point(one: str, other: str) -> bool:
    """Return whether two texts differ only in how they are put: in words of urging, or in which phrase comes first."""
    first = parse_statement(one)
    second = parse_statement(other)
    if first.negative != second.negative:
        return False
    if first.dropped and second.dropped and first.dropped != second.dropped:
        return False
    return (first.key == second.key or _is_reordered(first, second)) and not contrasts(one, other)


def _is_reordered(first: ParsedStatement, second: ParsedStatement) -> bool:
    """Whether two statements have the same terms but for words of urging, and one starts partway through the other."""
    terms = [term for term in first.terms if term not in _URGING]
    other_terms = [term for term in second.terms if term not in _URGING]
    if len(terms) != len(other_terms) or len(terms) < 2:
        return False
    return any(terms[start:] + terms[:start] == other_terms for start in range(len(terms)))


def restates(new: str, old: str) -> bool:
    """Return whether two texts differ only in the value at their end: "X now go to Y" and "X go to Z"."""
    new_parts = _split_off_value(new)
    old_parts = _split_off_value(old)
    if not new_parts or not old_parts or new_parts["opening"] != old_parts["opening"]:
        return False
    new_value = set(extract_terms(new_parts["value"]))
    old_value = set(extract_terms(old_parts["value"]))
    added = new_value - old_value
    removed = old_value - new_value
    if not added or not removed:
        return False
    adds_a_name = bool(added & parse_statement(new).named)
    removes_a_name = bool(removed & parse_statement(old).named)
    return adds_a_name == removes_a_name


def amends(new: ParsedStatement, old: ParsedStatement) -> bool:
    """Return whether *new*, a change that is mentioned in passing, is so like *old* that it must update it."""
    if new.details.keys() & old.details.keys() or new.attributes.keys() & old.attributes.keys():
        return True
    added, removed, shared = _difference(new, old)
    if old.negative and not new.negative:  # "It has nightly backups now", after "It has no backups".
        same_party = bool(new.third_party) and new.third_party == old.third_party
        return old.lack and not removed and (same_party or len(added) < min(len(old.terms), _MAX_VALUE_TERMS))
    if new.negative:
        return new.ending and not old.negative and not added and not removed
    swaps_a_name = bool(added and removed & old.named) and added <= new.named
    return swaps_a_name and bool(shared) and len(removed - old.named) <= 1


def competes(new: ParsedStatement, old: ParsedStatement) -> bool:
    """Return whether two statements make different choices where people make one, such as aisle or window seat."""
    if new.negative or old.negative or _are_of_two_things(new, old):
        return False
    if new.contacts & old.details.keys():
        return True
    return any(topic.single for topic in _swapped_topics(_difference(new, old)))


def may_replace(new: ParsedStatement, old: ParsedStatement) -> bool:
    """Return whether there is no sign that both statements can be true at once.

    If so, and *new* announced a change, then being close in meaning is enough for it to replace *old*.
    """
    if new.details and old.details:
        return False  # `replaces` has compared those already.
    if new.attributes and old.attributes and new.attributes.keys().isdisjoint(old.attributes):
        return False
    if new.additive or (old.negative != new.negative and not new.ending):
        return False
    return not (_are_of_two_things(new, old) or _differ_beyond_a_value(new, old) or _have_other_subjects(new, old))


def _difference(new: ParsedStatement, old: ParsedStatement) -> _Difference:
    new_terms = set(new.terms)
    old_terms = set(old.terms)
    return _Difference(new_terms - old_terms, old_terms - new_terms, new_terms & old_terms)


@lru_cache(1024)
def _split_off_value(text: str) -> re.Match[str] | None:
    return _ENDS_IN_VALUE.fullmatch(_NOW.sub("", fold(text)))


def _reverses(new: ParsedStatement, difference: _Difference, change: int) -> bool:
    """Whether *new* says the opposite of the old statement, given that just one of the two is negative."""
    if not difference.added and (not difference.removed or new.ending):
        return True
    return not difference.removed and bool(change) and not new.negative


def _turns_down(new: ParsedStatement, old: ParsedStatement, difference: _Difference, change: int) -> bool:
    """Whether "pnpm instead of npm" ends an old use of npm. It does not if that use was for something else."""
    old_purpose = difference.removed - new.dropped
    new_purpose = difference.added - new.named
    if not old_purpose or not new_purpose:
        return True
    return change == REPLACES and new.dropped.issubset(old.terms) and not _have_other_subjects(new, old)


def _swaps_value(new: ParsedStatement, old: ParsedStatement, difference: _Difference, change: int) -> bool:
    """Whether the added terms are a new value in place of the removed ones. Neither set is empty."""
    added, removed, shared = difference
    is_announced = change == REPLACES
    if not is_announced and min(len(added), len(removed)) > _MAX_VALUE_TERMS:
        return False
    if new.negative and not is_announced:  # Any number of things can be ruled out at once.
        return bool(shared) and all(map(is_number, added | removed))
    if _have_other_subjects(new, old):
        return False
    if _swaps_value_of_subject(new, old, difference, change):
        return True
    if _differ_beyond_a_value(new, old):
        return False
    within_topic = _swaps_within_topic(difference, change)
    if within_topic is not None:
        return within_topic
    if _swaps_number(new, old, difference, change):
        return True
    if not is_announced or not shared or len(shared) < len(removed):
        return False
    return len(shared) > 1 or _stand_together(new, added)


def _swaps_value_of_subject(new: ParsedStatement, old: ParsedStatement, difference: _Difference, change: int) -> bool:
    """Whether both have the same subject and give it another value: "the queue is SQS", "the queue is Redis"."""
    if not new.subject_value or not old.subject_value or new.subject_value.subject != old.subject_value.subject:
        return False
    if change == REPLACES:
        return True
    new_names = new.subject_value.value & difference.added & new.named
    old_names = old.subject_value.value & difference.removed & old.named
    if not new_names or not old_names or new.subject_value.value & _OPEN_ENDED:
        return False
    # Values of different sorts, such as a number and a tool, answer different questions.
    new_sorts = {_sort_of(term) for term in difference.added - _UNITS}
    old_sorts = {_sort_of(term) for term in difference.removed - _UNITS}
    return new_sorts == old_sorts or new_sorts | old_sorts == new_sorts | {"word"}


def _swaps_within_topic(difference: _Difference, change: int) -> bool | None:
    """Whether one member of a topic takes the place of another, as pnpm of npm. None if the topics do not decide it."""
    is_announced = change == REPLACES
    for topic in _swapped_topics(difference):
        added_besides = _besides_topic(difference.added, topic)
        removed_besides = _besides_topic(difference.removed, topic)
        other_topics = _topics_of(added_besides | removed_besides)
        if not is_announced and any(other.name in _SCOPING_TOPICS for other in other_topics):
            return False  # It is an exception for one language, say.
        is_only_difference = not added_besides or not removed_besides
        if (is_announced and difference.shared) or (is_only_difference and (topic.single or change)):
            return is_announced or topic.name not in _SCOPING_TOPICS
    return None


def _swaps_number(new: ParsedStatement, old: ParsedStatement, difference: _Difference, change: int) -> bool:
    """Whether one number takes the place of another: "the timeout is 60 seconds", after "30 seconds"."""
    if not difference.shared or (change != REPLACES and difference.shared & _OPEN_ENDED):
        return False
    if is_number(new.terms[0]) or is_number(old.terms[0]):
        return False
    added = difference.added - _UNITS
    removed = difference.removed - _UNITS
    if sum(map(is_number, added)) != 1 or sum(map(is_number, removed)) != 1:
        return False
    if change:
        return len(added) == 1 or len(removed) == 1
    return len(added) == 1 and len(removed) == 1


def _topics_of(terms: set[str]) -> set[Topic]:
    return {TOPIC_OF[term] for term in terms if term in TOPIC_OF}


def _swapped_topics(difference: _Difference) -> set[Topic]:
    return _topics_of(difference.added) & _topics_of(difference.removed)


def _besides_topic(terms: set[str], topic: Topic) -> set[str]:
    """Return the terms that are neither of *topic* nor numbers, which may be its versions."""
    return {term for term in terms if TOPIC_OF.get(term) != topic and not is_number(term)}


def _sort_of(term: str) -> str:
    if is_number(term):
        return "number"
    return TOPIC_OF[term].name if term in TOPIC_OF else "word"


def _differ_beyond_a_value(new: ParsedStatement, old: ParsedStatement) -> bool:
    """Whether they differ in more than a value and the words that announce it. Replacing would lose the rest."""
    added, removed, shared = _difference(new, old)
    limit = max(_MAX_VALUE_TERMS, len(shared))
    return len(removed - new.dropped) > limit or len(added) > limit + _ANNOUNCING_TERMS


def _are_of_two_things(new: ParsedStatement, old: ParsedStatement) -> bool:
    """Whether they are about different parties, such as two clients, or about different orders or tickets."""
    if new.third_party - old.third_party and old.third_party - new.third_party - new.dropped:
        return True
    return bool(new.identifiers - old.identifiers and old.identifiers - new.identifiers - new.dropped)


def _have_other_subjects(new: ParsedStatement, old: ParsedStatement) -> bool:
    """Whether they are about different things of one kind: staging and production, the queue and the cache."""
    if not new.subject_value or not old.subject_value:
        return False
    new_subject = new.subject_value.subject
    old_subject = old.subject_value.subject
    return not (new_subject <= old_subject or old_subject <= new_subject)


def _stand_together(statement: ParsedStatement, terms: set[str]) -> bool:
    """Whether *terms* follow one another in a statement, as the words of one value do."""
    positions = [position for position, term in enumerate(statement.terms) if term in terms]
    return positions[-1] - positions[0] < len(positions)
