"""Find a person's details in a statement, however it is worded.

A detail has one value at a time: a phone number, an e-mail or postal address, a plan, a way of contact, or a choice
between delivery and collection.
"""

import re

from memd.memories.vocabulary import any_of

PHONE_NUMBER = r"\+?\(?\d(?:[ ().-]{0,2}\d){6,14}"  # As in "+44 (0)7700 900123"
EMAIL_ADDRESS = r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}"  # As in "sam@mail.example"
STREET_ADDRESS = r"(?:(?:flat|apt|unit) )?\d{1,5}[a-z]?,? [^.;!?]{4,80}"  # As in "4 Mill Lane, Leeds"
PHONE_NAME = r"(?:(?:(?:tele|cell ?|mobile )?phone|mobile|cell|contact)(?: number| no\.?)?|number)"
EMAIL_NAME = r"(?:contact )?e-?mail(?: address)?"
ADDRESS_NAME = r"(?:(?:home|postal|mailing|shipping|delivery) )?address"
_TIER = any_of(
    "free basic lite starter standard plus pro max premium business enterprise family team gold silver monthly annual"
)
CHOICES = ("way of contact", "delivery or collection")
"""The details that are a preference. The others are facts."""
_REFUSED = "not "
"""What starts the value of a way of contact that the person has refused, as in "not email"."""
_ADDRESS_WORDS = 3
"""How many words of a postal address are compared: its number and street, since people often leave the town out."""

_IS = r"(?: is| has changed to| changed to|:)(?: now)?"
_REACH_ME = r"\b(?:reach|call|ring|text|contact|e-?mail|write to) me (?:at|on)"
_FOR_A_PURPOSE = r"(?! ?\d| (?:for|about|when|if|during)\b)"
_PHONE = re.compile(rf"(?:\bmy (?:new )?{PHONE_NAME}{_IS}|{_REACH_ME}) ({PHONE_NUMBER}){_FOR_A_PURPOSE}")
_EMAIL = re.compile(rf"(?:\bmy (?:new )?{EMAIL_NAME}{_IS}|{_REACH_ME}) ((?>{EMAIL_ADDRESS})){_FOR_A_PURPOSE}")
_ADDRESS = re.compile(rf"(?:\bmy (?:new )?{ADDRESS_NAME}{_IS}|^i (?:now )?live at) ({STREET_ADDRESS})")

_PLAN_NAME = r"(?:plan|tier|tariff|subscription|membership)"
_WE_ARE_ON = r"^(?:i|we) (?:am|are) (?:\w+ )?on"  # As in "i am now on"
_WE_WENT_TO = (  # As in "we have just downgraded from pro to"
    rf"^(?:i|we) (?:have )?(?:just |recently |now )?(?:(?:up|down)graded|switched|moved|changed|went|dropped)"
    rf"(?: (?:my|our) {_PLAN_NAME})?(?: back| down| up)?(?: from (?:\w+ ){{1,3}}?| )to"
)
_PLAN_ENDS = r"(?! (?:for|of|with|at)\b)"  # "The Pro plan of Figma" is not the plan.
_PLANS = (
    re.compile(rf"^(?:i|we) (?:have )?(?:just )?(cancel)l?ed (?:my|our|the) (?:{_TIER} )?{_PLAN_NAME}\b{_PLAN_ENDS}"),
    re.compile(rf"{_WE_ARE_ON} ({_TIER})(?: now)?$"),
    re.compile(rf"(?:{_WE_ARE_ON}|{_WE_WENT_TO}|^(?:i|we) have) (?:the |an? )?({_TIER}) {_PLAN_NAME}\b{_PLAN_ENDS}"),
    re.compile(
        rf"(?:{_WE_WENT_TO}|^(?:my|our) {_PLAN_NAME}{_IS}) ({_TIER})(?:$|[,.]| (?:now|last|this|today|yesterday)\b)"
    ),
)

_WANTING = (  # As in "i would rather"
    r"\bi (?:now |really |much |actually )?(?:would (?:much )?(?:rather|prefer)|prefer|always (?:want|choose))(?: to)?"
)
_STOPPING = r"\b(?:stop|quit|do not|never|no more)"
_CHOICE_ENDS = (  # What follows gives no purpose, as "for invoices" would.
    r"(?=$|[,.;!]| (?:instead|now|from now|going forward|in (?:the )?future|only|please|any ?more|again|over|"
    r"rather than|and|but|to (?:e-?mail|text|phone|call|home|deliver))\w*\b)"
)
_CHANNELS = {
    "email": r"e-?mail(?:s|ed|ing)?",
    "text": r"(?:text(?:s|ed|ing)?(?: messages?)?|sms)",
    "phone": r"(?:(?:phone )?call(?:s|ed|ing)?|(?:tele)?phon(?:e|ed|ing)|ring)",
    "whatsapp": r"whatsapp",
    "post": r"(?:post|letters?)",
}
_BY_CHANNEL = (
    r"(?:(?:contact(?:ing)?|reach|message|notify) me|(?:be|being) (?:contacted|reached)|contact) (?:by|via|on)"
)
_DELIVERIES = {
    "delivery": r"(?:(?:home )?delivery|(?:have|get) (?:\w+ ){1,2}delivered)(?: to my (?:home|door|house))?",
    "collection": (
        r"(?:(?:(?:in-)?store |click (?:and|&) )?(?:collect(?:ion|ing)?|pick(?:ing)?[ -]?up|pick (?:\w+ ){1,2}up)"
        r"(?: (?:it|them|my \w+|orders|parcels))?(?: myself)?"
        r"(?: (?:from|at|in)[ -](?:the |a |your )?(?:store|shop|branch|locker|depot|person))?)"
    ),
}
_WANTED_CHANNELS = {
    name: re.compile(
        rf"(?:(?:^|[,;] |\b(?:please|just|only|always|and|you|now on) ){words} me"  # As in "just text me"
        rf"|(?<!not )(?<!never )(?<!stop ){_BY_CHANNEL} {words}"  # As in "contact me by text"
        rf"|{_WANTING}(?: be| being| get| receive)?(?: an?)? {words}){_CHOICE_ENDS}"  # As in "i prefer texts"
    )
    for name, words in _CHANNELS.items()
}
_REFUSED_CHANNELS = {
    name: re.compile(rf"{_STOPPING} (?:{words} me|(?:send(?:ing)? me|{_BY_CHANNEL}) {words}){_CHOICE_ENDS}")
    for name, words in _CHANNELS.items()
}
_WANTED_DELIVERIES = {
    name: re.compile(rf"(?:{_WANTING}|\bi will|\bswitch me to) {words}{_CHOICE_ENDS}")
    for name, words in _DELIVERIES.items()
}
_DELIVER_HOME = re.compile(rf"^(?:\w+ )?deliver (?:\w+ ){{0,2}}to my (?:home|door|house){_CHOICE_ENDS}")
_CONTACTS = {"phone number": re.compile(PHONE_NUMBER), "email address": re.compile(EMAIL_ADDRESS)}
_PERSONAL = re.compile(r"\b(?:i|me|my|we|our)\b")


def details_of(plain: str) -> dict[str, str]:
    """Return the speaker's details that a statement gives, by name, each value in a form that can be compared.

    *plain* is the statement in lower case, with its contractions spelled out.
    """
    if not _PERSONAL.search(plain):
        return {}
    found = {
        "phone number": re.sub(r"\D", "", _first_value(plain, _PHONE)),
        "email address": _first_value(plain, _EMAIL),
        "postal address": " ".join(re.findall(r"\w+", _first_value(plain, _ADDRESS))[:_ADDRESS_WORDS]),
        "plan": _first_value(plain, *_PLANS),
        "way of contact": _first_choice(plain, _WANTED_CHANNELS) or _refusal(plain),
        "delivery or collection": "delivery"
        if _DELIVER_HOME.match(plain)
        else _first_choice(plain, _WANTED_DELIVERIES),
    }
    return {name: value for name, value in found.items() if value}


def contacts_in(text: str) -> frozenset[str]:
    """Return the names of the details of which a text holds a value, whoever's that is."""
    return frozenset(name for name, form in _CONTACTS.items() if form.search(text))


def are_at_odds(one: str, other: str) -> bool:
    """Whether two values of a detail cannot both hold. Refusing one way of contact rules out no other."""
    if one.startswith(_REFUSED) or other.startswith(_REFUSED):
        return one == _REFUSED + other or other == _REFUSED + one
    return one != other


def _first_value(plain: str, *patterns: re.Pattern[str]) -> str:
    """Return the group of the first pattern that is found, or ""."""
    for pattern in patterns:
        if match := pattern.search(plain):
            return match[1]
    return ""


def _first_choice(plain: str, options: dict[str, re.Pattern[str]]) -> str:
    """Return the name of the first option whose pattern is found, or ""."""
    for name, pattern in options.items():
        if pattern.search(plain):
            return name
    return ""


def _refusal(plain: str) -> str:
    channel = _first_choice(plain, _REFUSED_CHANNELS)
    return _REFUSED + channel if channel else ""
