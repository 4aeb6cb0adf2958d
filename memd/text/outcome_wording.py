"""The English wording by which `outcomes` tells a deed, a promise, a reference and a change of mind.

A *deed* is something that the agent did. A *reference* is a code or number by which it can be looked up. A *value* is a
day, a time, an amount or the like. Trailing comments on patterns are samples.
"""

import re
from functools import lru_cache

from memd.text import replies
from memd.text.words import STOP_WORDS


def _any(words: str) -> str:
    """Return a pattern for any one of these words, in which "_" stands for a space."""
    return rf"\b(?:{'|'.join(words.split()).replace('_', ' ')})\b"


_OPENING_CHARS = 240
"""How much of a prompt is looked at for a change of mind."""
_STEM_CHARS = 5

_I = r"\b(?:i|we)"
_WILL = rf"{_I}(?:['’]ll| will| shall|(?:['’]m| am|['’]re| are) going to) (?:(?:now|just|first|quickly|also) )?"
_LOOKING = _any(
    "check look see take_a have_a need find pull search fetch read start begin try verify run help get_that"
)
_DEADLINE = _any("by within tomorrow tonight until once when as_soon_as next on_\\w+day")
_PROMISE = (
    rf"{_WILL}(?!{_LOOKING})|{_WILL}.{{0,120}}{_DEADLINE}"  # I'll chase the courier
    rf"|(?:\bwill|['’]ll) {_any('call ring phone contact email text visit arrive receive hear get_back be_in_touch')}"
)
_DECISION = _any(
    """decided? decision chose chosen opted skip skipped skipping ignor(?:ed|ing) exclud(?:ed|ing) postpon(?:ed|ing)
    deferr(?:ed|ing) paus(?:ed|ing) disabl(?:ed|ing) quarantined held holding left leaving escalated waived to-?do
    workaround follow-up rolled_back pinned gave_up on_hold (?:i|we)_(?:did_not|didn['’]t|won['’]t)"""
)
_PARTICIPLE = r"(?:\w{2,}ed|sent|set|put|made|given|gave|taken|took|done|paid|kept|split|reset|frozen|froze|rebuilt)\b"
_NOT_A_DEED = _any("checked looked need needed noticed searched reviewed tried asked wanted understood")
_DEED = (
    rf"{_I}(?:['’]ve| have)? (?:(?:now|just|also|already) )?(?!{_NOT_A_DEED}){_PARTICIPLE}"  # I've refunded it
    rf"|(?:\b(?:been|is|are|will be)|['’]s|['’]re) (?:(?:now|all) )?{_PARTICIPLE}"  # You're booked
    rf"|^\W*(?!{_NOT_A_DEED}){_PARTICIPLE}"  # Renewed the certificate
    r"|(?:\b(?:you|is|are)|['’]s|['’]re) (?:now|back on)\b"  # You're now on Basic
)
_ADVICE = _any(
    """try switch turn set press hold open go restart reset unplug plug clear change update select choose tap click run
    remove delete install reinstall disable enable move use swap replace untick tick add sign log"""
)
_IS_LASTING = re.compile(rf"(?i){_PROMISE}|{_DECISION}")
_IS_PROMISE = re.compile(rf"(?i){_PROMISE}")
_IS_DECISION = re.compile(rf"(?i){_DECISION}")
_IS_DEED = re.compile(rf"(?i){_DEED}")
_IS_ADVICE = re.compile(rf"(?i)(?:^\W*|, |\b(?:can|could) you )(?:(?:please|then|now|first|next),? )?{_ADVICE}")
_SAYS_DONE = re.compile(rf"(?i){_any('done all_set sorted added updated changed booked cancell?ed confirmed saved')}")
_HEADING = re.compile(r"#{1,6} .*|[-|: ]+|\W*\w+(?: \w+)?:\W*")  # "## Summary", a table's rule, "Results:"
_FAREWELL = re.compile(r"(?i)\W*(?:see you|get well|safe (?:travels|trip)|bye|goodbye|(?:how|that['’]s) \w+\W*$)")

# As in RF-7781, HX7T2Q or #4412, but not 5GHz or 28th
_CODE = (
    r"(?<![\w-])(?=[A-Z\d-]{0,30}\d)[A-Z][A-Z\d-]{3,30}(?![\w-])"
    r"|\b\d{1,6}[A-Z]{1,6}\d[A-Z\d-]{1,30}\b|#\d{3,20}\b"  # 1Z999AA1
    r"|\b[a-z]{2,6}_(?=[^\W\d]{0,30}\d)\w{4,40}\b"  # re_3Nq8xY
)
_NAMED = _any("reference ref number code ticket case claim order booking confirmation id")
_NUMBER_BY_NAME = rf"(?i:{_NAMED})(?: is|:)? \**(?:\d[\d-]{{3,30}}\b|[A-Z]{{5,8}}\b)"  # ticket 48213, code is QWXZTP
_REFERENCE = re.compile(f"{_NUMBER_BY_NAME}|{_CODE}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# The words that say what a reference is of, as in "Your booking reference is "
_NAME_BEFORE = re.compile(r"(?i)(?:\b(?:your|the) )?(?:\b[a-z]{1,20} ){0,1}(?:\b[a-z]{1,20}:? )(?:is:? )?[*`(]{0,2}$")
_NAME_CHARS = 60

_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_VALUE = re.compile(
    r"(?P<email>\b[\w.+-]{1,64}@[\w-]{1,64}(?:\.\w{1,20}){1,4})"
    r"|(?P<day>(?i:\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b))"
    rf"|(?P<date>\b\d\d?(?:st|nd|rd|th)? (?:of )?{_MONTH}|{_MONTH} \d\d?\b|\b\d\d?(?:st|nd|rd|th)\b)"
    r"|(?P<time>\b\d\d?:\d\d|\b\d\d?(?:\.\d\d)? ?[ap]m\b)"
    r"|(?P<amount>[£$€]\d{1,9}(?:[.,]\d{2,3}){0,3})"
    r"|(?P<address>\b\d{1,4}[a-z]? [A-Z]\w{1,20} (?:Road|Street|Lane|Avenue|Close|Drive|Way|Court|Place)\b)"
    r"|(?P<number>\b\d{4,20}\b)"
)
_CLAUSE_BREAK = re.compile(r"(?<=[.!?,;])\s+|\n+| (?=(?:and|but|for|on|at|to|from|with) )")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{1,30}")  # The "Porto" of "in Porto"
_WORD = re.compile(r"[^\W\d_]{3,}")

_SURE_CHANGE = (
    _any("instead after_all second_thoughts? changed?_my_mind change_of_plans? never_?mind correction misread typo")
    + r"|\b(?:scratch|forget|undo|cancel|make|change|switch|move|swap) (?:that|it)\b"  # Make it Friday
    + r"|\bi(?:['’]d| would)? (?:meant|rather)\b|\bmy (?:mistake|bad)\b"
    + r"|\b(?:gave|told|sent|typed|that['’]s|that was) (?:you )?the wrong\b"  # I gave you the wrong number
)
_HESITATION = (
    r"^\W*(?:(?:oh|ah|hmm+|um+|ok|okay|then)\W+)?"
    + _any("actually wait hang_on hold_on sorry no but hmm+ oops")
    + r"|\b(?:let['’]s|i['’]ll) (?:go (?:with|for)|do|take|have)\b|\bcan['’]?t (?:do|make)\b|\bin that case\b"
)
_ASKS_TO_CHANGE = _any(
    """change move switch swap reschedule rebook cancel amend update upgrade downgrade push bring resume re-?enable
    revert"""
)
_REPORTS_CHANGE = _any(
    """changed moved switched swapped rescheduled rebooked cancell?ed amended updated corrected replaced reverted voided
    upgraded downgraded resumed re-?enabled reinstated revised instead"""
)
_TAKING_BACK = _any("instead cancell?ed voided reverted switched swapped rescheduled rebooked no_longer back_(?:on|to)")
_ADDS = _any("also as_well too another one_more while_you additionally separately by_the_way")
_SURELY_CHANGES = re.compile(rf"(?i){_SURE_CHANGE}")
_HESITATES = re.compile(rf"(?i){_HESITATION}")
_MAY_CHANGE = re.compile(rf"(?i){_SURE_CHANGE}|{_HESITATION}|{_ASKS_TO_CHANGE}|{_any('actually back_(?:on|to)')}")
_CHANGING = re.compile(rf"(?i){_ASKS_TO_CHANGE}|{_REPORTS_CHANGE}")
_TAKES_BACK = re.compile(rf"(?i){_TAKING_BACK}")
_CANCELS_FOR_ANOTHER = re.compile(r"(?i)\b(?:cancell?ed|voided)\b[^.]{0,80}\band\b")
_HAS_NEW_STATE = re.compile(rf"(?i){_REPORTS_CHANGE}|{_TAKING_BACK}|\bnow\b")
_HAS_CHANGED = re.compile(rf"(?i){_REPORTS_CHANGE}")
_ADDS_A_SUBJECT = re.compile(rf"(?i){_ADDS}(?! (?:late|early|much|far|small|big|expensive|day|time|date))")
_ASKS_ABOUT = re.compile(rf"(?i){_any('how when where why which who what(?!_about)')}[^.!?]{{0,120}}\?")
_REFUSES = re.compile(
    r"(?i)\b(?:can(?:no|['’])t|could(?: no|n['’])t|unable|not possible|too late|fully booked|afraid|unfortunately)\b"
)

_FAILED = re.compile(
    r"(?i)(?:n['’]?t|\bnot|\bnever) (?:\w+ )?(?:work|help|fix|solve)"  # That didn't help
    r"|\bstill (?!works?|working|fine|good|ok|want|need|like|there|on\b|for\b)"  # It still drops
    r"|\b(?:no (?:luck|change|difference|joy|good)|same (?:error|problem|issue|thing)|nothing (?:changed|happen))"
)
_WORKED = re.compile(
    r"(?i)\b(?:(?:that|it|this) (?:\w+ )?(?:worked|works|did it)|did the trick|(?:fixed|solved|sorted|cured) it)\b"
    r"|\bwork(?:s|ing) (?:\w+ )?(?:now|again)\b|^\W*worked\b"  # Works fine now
    r"|\b(?:it['’]s|that['’]s|all) (?:working|fixed|sorted|back)\b|(?:['’]m|['’]re) in(?: now)?[.!]|['’]re in now\b"
)
_ASSENT = _any("yes yeah yep sure ok okay please go_ahead go_on do_it do_that sounds fine deal perfect that_works")
_AGREES = re.compile(rf"(?i)\W*{_ASSENT}")


def is_statement(sentence: str) -> bool:
    """Whether a sentence of a reply says something. To a customer, a promise does, unlike "Let me look"."""
    if sentence.endswith("?") or _HEADING.fullmatch(sentence):
        return False
    if _REFERENCE.search(sentence) or _IS_PROMISE.search(sentence):
        return True
    if replies.is_filler(sentence) or _FAREWELL.match(sentence):  # "No problem, I've moved it" only starts as filler.
        rest = sentence.partition(",")[2]
        return bool(_VALUE.search(sentence) or (is_deed(rest) and not replies.is_filler(rest)))
    return True


def is_deed(sentence: str) -> bool:
    """Whether a sentence says that something has been done."""
    return bool(_IS_DEED.search(sentence))


def is_lasting(sentence: str) -> bool:
    """Whether a sentence makes a promise, or tells of a decision."""
    return bool(_IS_LASTING.search(sentence))


def stands_before_question(sentence: str) -> bool:
    """Whether a sentence holds whatever the answer to the question after it: a deed, a promise or advice."""
    return is_deed(sentence) or is_lasting(sentence) or bool(_IS_ADVICE.search(sentence))


def has_advice(reply: str) -> bool:
    """Whether a reply tells or asks the user to do something."""
    return any(_IS_ADVICE.search(reply[low:high]) for low, high in replies.sentence_spans(reply))


def tells_on_the_way(sentence: str) -> bool:
    """Whether a sentence between two tool calls is worth keeping. "I'll issue the refund" is not, since it may fail."""
    return is_deed(sentence) or bool(_IS_DECISION.search(sentence))


def says_done(reply: str) -> bool:
    """Whether a reply that says nothing else says that the agent has acted."""
    return bool(_SAYS_DONE.search(reply))


def references(text: str) -> list[tuple[int, int]]:
    """Return the span of each reference in a text, with the words before it that say what it is."""
    spans: list[tuple[int, int]] = []
    for found in _REFERENCE.finditer(text):
        if not _DATE.fullmatch(found[0]):
            earliest = max(found.start() - _NAME_CHARS, spans[-1][1] if spans else 0)
            name = _NAME_BEFORE.search(text, earliest, found.start())
            spans.append((name.start() if name else found.start(), found.end()))
    return spans


def reference_names(text: str) -> set[str]:
    """Return the references in a text, without any words around them."""
    return {text[low:high].split()[-1].strip("*`(#") for low, high in references(text)}


def values(text: str) -> set[str]:
    """Return the values in a text."""
    return {found[0].lower() for found in _VALUE.finditer(text)}


def replaced_values(old: str, new: str) -> set[str]:
    """Return the values in *old* that *new* does not repeat, although it has one of their kind."""
    kinds = {found.lastgroup for found in _VALUE.finditer(new)}
    return {found[0].lower() for found in _VALUE.finditer(old) if found.lastgroup in kinds} - values(new)


def clause_spans(text: str) -> list[tuple[int, int]]:
    """Return the spans of a text's clauses and of the phrases that start with a preposition."""
    starts = [0, *(gap.end() for gap in _CLAUSE_BREAK.finditer(text))]
    ends = [*(gap.start() for gap in _CLAUSE_BREAK.finditer(text)), len(text)]
    return [(low, high) for low, high in zip(starts, ends, strict=True) if low < high]


def untouched_clauses(sentence: str, change: str) -> list[tuple[int, int]]:
    """Return the spans of a sentence's clauses that have no value or name of a kind that a change has another of."""
    old = replaced_values(sentence, change)
    new_names = set(_NAME.findall(_VALUE.sub("", change)))
    spans = []
    for low, high in clause_spans(sentence):
        clause = sentence[low:high]
        has_old_name = new_names and set(_NAME.findall(_VALUE.sub("", clause))) - new_names
        if references(clause) and (has_old_name or old & values(clause)):
            spans += [(low + start, low + end) for start, end in references(clause)]
        elif not has_old_name and not old & values(clause):
            spans.append((low, high))
    is_cut = len(spans) < len(clause_spans(sentence))
    rest = " ".join(sentence[low:high] for low, high in spans)
    return spans if not is_cut or references(rest) or values(rest) or _NAME.search(rest) else []


def subject(text: str) -> set[str]:
    """Return the starts of the words that say what a text is about."""
    return set(_subject(text))


@lru_cache(512)  # Each outcome is compared with every other.
def _subject(text: str) -> set[str]:
    plain = _CHANGING.sub(" ", _VALUE.sub(" ", text)).lower()
    return {word[:_STEM_CHARS] for word in _WORD.findall(plain) if word not in STOP_WORDS and word != "please"}


def may_change(prompt: str) -> bool:
    """Whether a prompt may take something back. Its reply has to show whether it does."""
    return bool(_MAY_CHANGE.search(prompt[:_OPENING_CHARS]))


def surely_changes(prompt: str) -> bool:
    """Whether a prompt says outright that it takes something back."""
    return bool(_SURELY_CHANGES.search(prompt[:_OPENING_CHARS]))


def reports_change(reply: str) -> bool:
    """Whether a reply says that something is no longer as it was."""
    return bool(_HAS_NEW_STATE.search(reply))


def is_change(prompt: str, reply: str, *, earlier: str, earlier_subject: set[str]) -> bool:
    """Whether a prompt that may take something back, and its reply, replace what the agent said *earlier*."""
    opening = prompt[:_OPENING_CHARS]
    if _REFUSES.search(reply):
        return False
    if surely_changes(opening):
        return True
    has_changed = bool(_HAS_CHANGED.search(reply))
    if _ADDS_A_SUBJECT.search(opening) or (_ASKS_ABOUT.search(opening) and not has_changed):
        return False
    has_new_value = bool(replaced_values(earlier, reply))
    has_same_subject = bool(subject(f"{opening} {reply}") & earlier_subject) or not subject(opening)
    if _HESITATES.search(opening):
        is_done_again = reports_change(reply) or (is_deed(reply) and is_deed(earlier))
        return has_new_value or (is_done_again and has_same_subject)
    if not has_same_subject:
        return False
    is_same_thing = reference_names(reply) & reference_names(earlier) or len(subject(opening) & earlier_subject) > 1
    if has_changed and may_change(opening) and is_same_thing:
        return True
    return bool(_TAKES_BACK.search(reply)) or (has_new_value and (reports_change(reply) or may_change(opening)))


def voids_reference(reply: str) -> bool:
    """Whether a reply cancels one thing for another, so that the first one's reference is of no more use."""
    return bool(_CANCELS_FOR_ANOTHER.search(reply))


def is_another_matter(sentence: str, change: str) -> bool:
    """Whether a sentence is a promise or a decision that has nothing to do with a change."""
    return is_lasting(sentence) and not values(sentence) and not subject(sentence) & subject(change)


def is_same_job(prompt: str, earlier: str) -> bool:
    """Whether a prompt only asks for an earlier one's work again, as a scheduled job's does."""
    return prompt.split()[:2] == earlier.split()[:2] and subject(prompt) <= subject(earlier)


def says_it_failed(prompt: str) -> bool:
    """Whether a prompt says that the last advice did not help."""
    return bool(_FAILED.search(prompt[:_OPENING_CHARS]))


def says_it_worked(prompt: str) -> bool:
    """Whether a prompt says that the last advice helped."""
    return bool(_WORKED.search(prompt[:_OPENING_CHARS]))


def offers_choice(question: str) -> bool:
    """Whether a question names alternatives."""
    return " or " in question


def agrees(prompt: str) -> bool:
    """Whether a prompt takes up an offer."""
    return bool(_AGREES.match(prompt))
