"""Recognise a message that says that something is different now, so that the memory of the old value is updated.

Such a change is returned as an `Amendment`, which need not be worth a memory of its own. Its `everywhere` says that it
applies in every project, as a personal detail does. `plain` text is in lower case, with its contractions spelled out.
"""

import re
from collections.abc import Iterator

from memd.distill.rules import own_words
from memd.memories import details
from memd.memories.statement import REPLACES, Amendment, Statement
from memd.memories.vocabulary import IMPERATIVE, TROUBLE, any_of, tells_of_change
from memd.protocol import Kind
from memd.text.contractions import expand_contractions
from memd.text.redact import MARKER

_MAX_MESSAGE_CHARS = 600
"""In a longer message, "now" is nearly always about the work in hand."""
_HINT_WORDS = "new now update change correct switch stop quit no_more in_future the_future forward added enabled set"
_HINT = re.compile(rf"(?i)\b{any_of(_HINT_WORDS)}\b")
_COLON_BEFORE_VALUE = re.compile(r"(?i)(\bnew (?:[\w-]+ )?[\w-]+):(?= \S)")  # As in "I have a new email: …"

_LEAD_IN = any_of(
    r"""ok(?:ay)? so and but also oh hi hey hello yes btw by_the_way fyi actually please just thanks well sorry
    heads[_-]up good_news (?:quick_)?update(?=[:,]) correction(?=[:,]) (?:remember|note)(?:_that|(?=[:,]))"""
)
_LEADS_IN = re.compile(rf"(?i)(?:{_LEAD_IN}\b[\s,:!-]*)*")
_SIGN_OFF = re.compile(r"(?i),? (?:by the way|btw|fyi|please|thanks|thank you)$")
_CLAUSE_END = re.compile(  # ", so", "; " or ", can you"
    r"(?i); | [-–—] |,? so (?!that)|,? (?:and|but) (?=(?:i|we|my|our|please|can you)\b)"
    r"|, (?=(?:i|we|my|our|the|it|please|(?:can|could|will) you|what|how)\b)"
)

_GUESSING = r"maybe|perhaps|might|probably|possibly|i (?:think|guess|wonder|wish|hope)|not sure|seems?|should|whether"
_SUPPOSING = r"if|unless|once|in case|when|would have|used to"
_TEMPORARY = r"tonight|right now|for now|for the moment|temporarily|this (?:once|time|week|order|one)|just once|until"
_DONE = re.compile(r"\b(?:i|we) (?:have |just )*(?:\w+ed|got)\b")  # What was done today lasts beyond today.
_DOUBT = re.compile(rf"\b(?:{_GUESSING}|{_SUPPOSING}|{_TEMPORARY})\b")
_ABOUT_THE_WORK = re.compile(rf"\b{TROUBLE}\b|[{{}}]|=>|==|\w\(.*\)")
# Words that refer to the conversation, and the control characters that stand in for pasted text.
_POINTING = re.compile(r"\b(?:it|they|them|this|that|those|you|your|these(?! days))\b|[\0\1\2]")
_ASKING = re.compile(
    rf"(?:what|which|who|where|why|how|can|could|would|will|is|are|does|did|has|now|"
    rf"{IMPERATIVE}(?! (?:is|are|has)\b))\b"
)
_FROM_NOW_ON = re.compile(r"\b(?:from now on|going forward|in (?:the )?future|instead|any ?more|no more|stop|quit)\b")
_NEW_LIKING = re.compile(r"\bi (?:now )?(?:would rather|would prefer|prefer)\b")  # As in "I'd rather sit by the window"
_PROVIDED = re.compile(r"(?:i|we) (?:have )?(?:just |finally )?(?:added|enabled|set up)\b")  # As in "We set up backups"

_THING = r"(?P<thing>(?:[\w-]+ ){0,2}?[\w-]+)"
_VALUE = r"(?P<value>(?:(?![.!?] |, (?:and|so|can|could|please|thanks)\b| and | so |[;\n]).){1,80})"
_IT_IS = r"(?:[,.!:;] ?| [-–—] )(?:(?:it['’]?s|it is|the (?:new one|number) is|(?:please )?use)(?: now)? )?"
_NEW_VALUES = tuple(
    re.compile(rf"(?i){pattern}{_VALUE}")
    for pattern in (
        # As in "I got a new number, it's"
        rf"\bI(?:['’]ve| have)?(?: just)? (?:got|have) a new {_THING}(?: now)?{_IT_IS}",
        rf"\b(?:here['’]?s|here is|this is) my new {_THING}{_IT_IS}",  # As in "Here is my new number:"
        rf"\bmy new {_THING}(?: is|:) ",  # As in "My new number is"
        rf"\bmy {_THING} (?:has )?changed(?: to |{_IT_IS})",  # As in "My number has changed, it's"
        rf"\bI(?:['’]ve| have)?(?: just)? changed my {_THING}{_IT_IS}",  # As in "I changed my number. It's"
        r"(?:^|[,.] )new (?P<thing>(?:phone )?number|e-?mail(?: address)?)(?: is|:) ",  # As in "New number:"
        # As in "Update my email to"
        rf"\b(?:updated?|changed?|correct|set|switch) my {_THING}(?: on file)?(?: from \S+)? to ",
    )
)
_NEGATED = re.compile(r"(?i)\b(?:not|never|don['’]?t|how|why|what|(?:can|do|should) I)\b")
_CONTACT_DETAILS = tuple(
    (re.compile(rf"(?i){name}"), re.compile(rf"(?i){value}"))
    for name, value in (
        (details.PHONE_NAME, details.PHONE_NUMBER),
        (details.EMAIL_NAME, details.EMAIL_ADDRESS),
        (details.ADDRESS_NAME, details.STREET_ADDRESS),
    )
)


def add_changes(text: str, found: list[Statement]) -> list[Statement]:
    """Return the statements that were *found* in a message, together with the changes that it tells of.

    A change of a personal detail takes the place of what was found in the same words. Changes come first, so that one
    which applies is not also suggested.
    """
    changes = []
    for change in find_amendments(text):
        overlapping = [statement for statement in found if _overlap(statement, change)]
        is_detail = change.everywhere
        if is_detail and all(statement.quote.rstrip(".!") in change.quote for statement in overlapping):
            found = [statement for statement in found if statement not in overlapping]
        elif any(
            statement.sure and (statement.change == REPLACES or statement.quote != change.quote)
            for statement in overlapping
        ):
            continue
        changes.append(change)
    return [*changes, *found]


def find_amendments(text: str) -> Iterator[Amendment]:
    """Yield the changes that a short message tells of in the person's own words."""
    if len(text) > _MAX_MESSAGE_CHARS or not (tells_of_change(text) or _HINT.search(text)):
        return
    spoken = _COLON_BEFORE_VALUE.sub(r"\1,", text)  # What follows a colon would be taken for a paste.
    # The fast, rough reading rules out most messages.
    if any(_amendments_in(text, own_words.own_sentences(spoken, roughly=True))):
        yield from _amendments_in(text, own_words.own_sentences(spoken))


def _amendments_in(text: str, own_sentences: list[str]) -> Iterator[Amendment]:
    sentences = [sentence for sentence in own_sentences if not _is_in_doubt(_plain(sentence))]
    new_values = list(_new_values(text, sentences))
    others = []
    for sentence in sentences:
        for change in _changes_in(sentence):
            if not any(_overlap(change, new_value) for new_value in new_values):
                others.append(change)
    yield from (change for change in new_values + others if change.quote in text and MARKER not in change.quote)


def _overlap(one: Statement, other: Statement) -> bool:
    return one.quote in other.quote or other.quote in one.quote


def _may_amend(clause: str) -> bool:
    """Whether a clause plainly says that something is different now, whether or not that would last."""
    plain = _plain(clause)
    if " " not in plain or _ASKING.match(plain) or _ABOUT_THE_WORK.search(plain) or _POINTING.search(plain):
        return False
    return tells_of_change(plain) or bool(_PROVIDED.match(plain)) or _is_new_liking(plain)


def _new_values(text: str, sentences: list[str]) -> Iterator[Amendment]:
    """Yield "My email is X" for "Please update my email to X". As it was said, a later agent would see a task."""
    for pattern in _NEW_VALUES:
        for match in pattern.finditer(text):
            opening = text[match.start() : match.end("thing")].lstrip(",. ")
            sentence = next((sentence for sentence in sentences if opening in sentence), None)
            if sentence is None or _NEGATED.search(sentence.partition(match["thing"])[0]):
                continue
            thing = match["thing"]
            value = _SIGN_OFF.sub("", match["value"].rstrip(" .!?,"))
            contact = _contact_detail(thing, value)
            if not contact and (not value or _ASKING.match(_plain(value)) or _POINTING.search(_plain(value))):
                continue
            if contact and thing.lower() == "number":
                thing = "phone number"
            value = contact or value
            quote = text[match.start() : text.index(value, match.start("value")) + len(value)].lstrip(",. ")
            yield Amendment(f"My {thing} is {value}.", "fact", quote, everywhere=bool(contact), change=REPLACES)


def _contact_detail(thing: str, value: str) -> str | None:
    """Return the phone number or address that a value starts with, if the *thing* is named as one."""
    for name, form in _CONTACT_DETAILS:
        match = form.match(value)
        if match and name.fullmatch(thing):
            return match[0]
    return None


def _changes_in(sentence: str) -> Iterator[Amendment]:
    """Yield the clauses of a sentence that tell of a change, each in its own words."""
    parts = _CLAUSE_END.split(sentence)
    if sentence.endswith("?"):
        parts.pop()  # The last clause is the question.
    for part in parts:
        clause = _SIGN_OFF.sub("", _LEADS_IN.sub("", part, count=1).rstrip(" .!,"))
        plain = _plain(clause)
        changed = details.details_of(plain) if tells_of_change(plain) or _FROM_NOW_ON.search(plain) else {}
        is_choice = _is_new_liking(plain) or bool(changed.keys() & details.CHOICES)
        redirects = bool(
            _FROM_NOW_ON.search(plain) and details.contacts_in(plain)
        )  # As in "Send it to sam@mail.example instead"
        if changed or redirects or _may_amend(clause):
            kind: Kind = "preference" if is_choice else "fact"
            yield Amendment(_capitalise(clause), kind, clause, everywhere=bool(changed), change=REPLACES)


def _is_in_doubt(plain: str) -> bool:
    return bool(_DOUBT.search(plain)) or ("today" in plain and not _DONE.search(plain))


def _is_new_liking(plain: str) -> bool:
    return bool(_NEW_LIKING.search(plain) and (_FROM_NOW_ON.search(plain) or tells_of_change(plain)))


def _plain(text: str) -> str:
    return expand_contractions(text.lower())


def _capitalise(clause: str) -> str:
    """Add a full stop, and start with a capital unless the first word is a name such as `iOS` or `app.py`."""
    first = clause.split()[0]
    is_word = re.fullmatch(r"[a-z'’]+,?", first)
    return f"{clause[0].upper() if is_word else clause[0]}{clause[1:]}."
