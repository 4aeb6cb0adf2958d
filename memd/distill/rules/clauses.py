"""Cut a sentence into clauses that could each stand alone, and read the cues that lead into them.

A cue is an opening such as "FYI", "remember that" or "from now on", which says how the clause after it is meant.
"""

import re
from typing import NamedTuple

from memd.memories.statement import FROM_NOW_ON, NO_CHANGE, REPLACES
from memd.memories.vocabulary import IMPERATIVE, any_of, tells_of_change
from memd.text.contractions import expand_contractions

_SUBJECT = r"(?:i|i['’]?(?:m|ve|d|ll)|we|we['’](?:re|ve|ll)|my|our)\b"
_REQUEST = any_of(
    r"""(?:can|could|would|will|do|did|are)_(?:you|u|we|i) (?:is|are|does)_(?:it|there|that|this) should_(?:i|we)
    what\S* how why any_(?:ideas?|tips|suggestions) please pls plz (?:now|just|go)_(?:fix|add|run|write|do|make|update)
    fix add write make update create suggest recommend find help give show tell explain check book plan pick set_up
    keep_that keep_going go_ahead let['’]?s remind_me don['’]?t do_not from_now_on going_forward whenever
    always_\w+_(?:the|a|me|my)"""
)

# The places where a sentence is cut.
_AT_A_BREAK = r"(?=[;, —])"  # This rules most places out at a glance.
_BEFORE_NO_EXCEPTION = (  # An exception stays with its rule.
    r"(?![\s,;—–-]{1,5}(?:unless|except|but .{1,40} (?:fine|ok|okay|allowed|exempt))\b)"
)
_STRONG_PUNCTUATION = r"; | [-–—]{1,2} |—"
_AND_A_CLAUSE = (  # ... and I, ... but please
    rf",? (?:and|but) (?:also |now )?(?={_SUBJECT}|(?:please|always|never|remember|from now on|can you)\b)"
)
_BUT_OR_SO = r", (?=carry on)|, but (?=\w+s\b)|,? but (?=just |then )|,? so (?!that|much|far|many|long)"
_COMMA_AND_A_CLAUSE = (  # As in "..., then we"
    rf", (?:but |and |then )?(?={_SUBJECT}|{_REQUEST}\b|(?:it|the|that|this|they|he|she|there)\b)"
)
_RUN_ON = r" (?=(?:can|could) (?:you|u)\b|btw \w)"  # As in "i use zed can you set it up"
_BOUNDARY = re.compile(
    f"(?i){_AT_A_BREAK}{_BEFORE_NO_EXCEPTION}"
    f"(?:{_STRONG_PUNCTUATION}|{_AND_A_CLAUSE}|{_BUT_OR_SO}|{_COMMA_AND_A_CLAUSE}|{_RUN_ON})"
)
_DEPENDENT = re.compile(  # The opening of a condition or a setting.
    r"(?i)(?:if|when(?:ever)?|every time|each time|any ?time|before|after|once|unless|while|until|in|for|on|as an?|at|"
    r"around here)\b"
)

_CHANGED = any_of(
    r"""actually (?:correction|update)(?=_?[,.!:;–—-]|$) change_(?:of|in)_plans? plans?_(?:have_)?changed scratch_that
    on_second_thoughts? (?:i|we)(?:['’]ve|_have)?_changed_(?:my|our)_minds? new_plan these_days nowadays
    as_of_(?:today|now|this_\w+|last_\w+) (?:i|we)(?:['’]ve|_have|_just)?_(?:changed|switched)_\w+(?=[,.!:;]|$)
    (?:i|we)_(?:just_)?moved(?=[,.!:;]|$) forget_(?:what_i_said|that|the_\w+_rule)[\w_]* things_(?:have_)?changed"""
)
_KIND_OF_RULE = "(?:new_|house_|general_|team_|hard_|ground_|standing_|one_|my_|our_|project_|repo_)"
_LEADS = {
    "chat": any_of(
        r"""ok(?:ay)? so and but also oh ah hey hi hello yes yeah yep no(?=[,.]) nope well now(?=[,_]) please pls plz
        anyway btw by_the_way thanks(?!_for) thank_you(?!_for) great cool good(?=,) right(?=,) alright
        sorry honestly personally plus just
        then p\.?s\.? one_(?:more|last|other)(?:_thing|(?=:)) another_thing quick_(?:one|thing)
        heads[_-]up unrelated separately
        since(?=_(?:i|we|my|our)\b) because(?=_(?:i|we|my|our)\b) given_that not_\w+(?=,) ugh again seriously in_general
        generally claude codex gemini while_(?:you['’]re|we['’]re|i['’]m)_(?:at_it|there|here) side_note"""
    ),
    "aside": any_of(
        r"""fyi (?:please_)?note(?:_that|(?=:)) for_(?:context|background|reference|your_information|what_it['’]s_worth)
        (?:some_|quick_)?(?:context|background)(?=:) just_so_you_know so_you_know you_should_know(?:_that)?
        be_aware_that
        in_case_it_(?:matters|helps) (?:a_bit_)?about_me"""
    ),
    "remember": any_of(
        r"""remember(?:_this|_that|(?=[:,]|_(?:i|we|my|our)\b)) (?:keep|bear)_in_mind(?:_that)?
        for_(?:the_record|future_reference)
        (?:don['’]?t|do_not|never)_forget(?:_that|(?=[:,]|_(?:i|we|my|our)\b)) make_a_note(?:_that)? note_for_the_future
        for_next_time"""
    ),
    "rule": any_of(
        rf"""{_KIND_OF_RULE}?(?:rule|policy|convention|preference)s?(?:_of_thumb)?(?:_here|_for_this_\w+)?(?=:)
        as_a_(?:general_)?rule(?:_of_thumb)? for_(?:the_)?future from_now_on from_here_on(?:_out)? going_forward
        moving_forward in_(?:the_)?future starting_(?:today|now)"""
    ),
    "decision": (
        r"(?:final |design |team )?(?:decision(?: made)?|decided|verdict|(?:it|that)['’]?s (?:decided|settled)|"
        r"that settles it|settled|agreed)(?: then)?(?=[:,])"
    ),
    "todo": (
        r"(?:to-?do|to do|reminder|follow[ -]?up|open item|action item|note to self|backlog|for later|"
        r"still (?:open|outstanding|pending))(?: (?:for|before|after) [\w ]{1,25})?(?=[:,])|todo\b"
    ),
    "changed": _CHANGED,
}
"""The words that can lead into a clause, by the name of the cue that they give. "chat" means nothing."""
_LEAD = re.compile(
    "(?i)(?:"
    + "|".join(f"(?P<{name}>{words})" for name, words in _LEADS.items()).replace("[,_]", "[, ]")
    + r")(?![\w'’])(?:[\s,:!-]|\.(?![\w/]))*"
)
_ANNOUNCEMENT = re.compile(rf"(?i)(?:(?:ok|so|oh|btw|well|quick|small|big),? )*{_CHANGED}\W*$")
_ASKING = re.compile(rf"(?:{_REQUEST}|{IMPERATIVE}|carry on)\b")
_OPENS_QUESTION = re.compile(r"(?i)(?:what|which|who|where|why|how|should|would|could|can|is|are|do|does|did|will)\b")
_PUNCTUATION_BEFORE = re.compile(r"\A(?:[ ,!;]|\.(?![\w/]))+")
_ONE_THOUGHT_CHARS = 100
_MAX_ANNOUNCEMENT_CHARS = 60
_NOW = re.compile(r"(?i)from now|from here|forward|future|starting|new ")


class Clause(NamedTuple):
    """One part of a sentence, with what is known of its surroundings."""

    text: str
    """Without the words that led into it."""
    plain: str
    """In lower case, with contractions spelled out."""
    cues: frozenset[str]
    """The kinds of words that led into it: "chat", "aside", "remember", "rule", "decision", "todo" or "changed"."""
    led_by_change: int
    """How clearly those words announced a change: NO_CHANGE, FROM_NOW_ON or REPLACES, in rising order."""
    sentence: str
    """The whole sentence, in the same form as `plain`."""
    rest: str
    """What follows it in the sentence, in the same form as `plain`."""
    asks: bool
    """Whether it ends in a question mark."""

    @property
    def word_count(self) -> int:
        """The number of words in `plain`."""
        return self.plain.count(" ") + 1

    @property
    def change(self) -> int:
        """How clearly the clause, or a short sentence around it, announces a change."""
        # In a long sentence, a change that another clause tells of is that clause's own.
        told = self.sentence if len(self.sentence) <= _ONE_THOUGHT_CHARS else self.plain
        return REPLACES if self.led_by_change < REPLACES and tells_of_change(told) else self.led_by_change


def announces_change(sentence: str) -> bool:
    """Whether a sentence does nothing but say that something has changed."""
    return len(sentence) < _MAX_ANNOUNCEMENT_CHARS and bool(_ANNOUNCEMENT.match(sentence))


def is_plain_question(sentence: str) -> bool:
    """Whether a sentence opens and ends as a question, so that none of its clauses is a statement."""
    return sentence.endswith("?") and bool(_OPENS_QUESTION.match(sentence))


def is_request(clause: Clause) -> bool:
    """Whether a clause asks a question or gives an order."""
    return clause.asks or bool(_ASKING.match(clause.plain))


def trim_punctuation(words: str) -> str:
    """Return words without the punctuation around them. The dot of ".env" is part of the name."""
    return _PUNCTUATION_BEFORE.sub("", words.rstrip(" ,.!;"))


def as_one_clause(sentence: str) -> Clause:
    """Return a sentence as one clause, for when its parts mean nothing apart."""
    start = 0
    while lead := _LEAD.match(sentence, start):
        if not lead["chat"]:
            break
        start = lead.end()
    text = trim_punctuation(sentence[start:])
    plain = expand_contractions(text.lower())
    return Clause(
        text, plain, cues=frozenset(), led_by_change=NO_CHANGE, sentence=plain, rest="", asks=text.endswith("?")
    )


def split(sentence: str) -> list[Clause]:
    """Return the clauses of a sentence, in order."""
    plain_sentence = expand_contractions(sentence.lower())
    clauses: list[Clause] = []
    cues: set[str] = set()
    change = NO_CHANGE
    start = 0
    while start < len(sentence):
        while lead := _LEAD.match(sentence, start):
            cues.add(lead.lastgroup or "")
            change = max(change, _change_announced_by(lead))
            start = lead.end()
        boundary = _boundary(sentence, start)
        end = boundary.start() if boundary else len(sentence)
        if text := trim_punctuation(sentence[start:end]):
            clause = Clause(
                text=text,
                plain=expand_contractions(text.lower()),
                cues=frozenset(cues),
                led_by_change=change,
                sentence=plain_sentence,
                rest=expand_contractions(sentence[end:].lower()) if boundary else "",
                asks=text.endswith("?"),
            )
            clauses.append(clause)
            # "Remember that A and B" asks to remember both.
            cues = cues & {"aside", "remember"} if boundary and "and" in boundary[0] else set()
        start = boundary.end() if boundary else len(sentence)
    return clauses


def _change_announced_by(lead: re.Match[str]) -> int:
    if lead["changed"]:
        return REPLACES
    if _NOW.match(lead[0]) or (lead["rule"] and _NOW.search(lead[0])):
        return FROM_NOW_ON
    return NO_CHANGE


def _boundary(sentence: str, start: int) -> re.Match[str] | None:
    """Find where the clause at *start* ends. One that opens with a condition or a setting keeps its main clause."""
    if _DEPENDENT.match(sentence, start):
        comma = sentence.find(", ", start)
        if comma >= 0:
            start = comma + len(", ")
    return _BOUNDARY.search(sentence, start + 1)
