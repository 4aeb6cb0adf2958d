"""Parse a statement into the parts by which `memd.memories.compare` tells whether two statements are related.

A term is the stem of a word that carries meaning: "We always use pnpm for builds" has the terms "pnpm" and "build". The
core of a statement is its text in lower case, without its reason and without the alternative that it rejects, such as
"npm" in "pnpm instead of npm". The speaker is the person who made the statement.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from memd.index import analysis
from memd.memories.attributes import ATTRIBUTE_NAMES, personal_attributes, place_moved_to
from memd.memories.details import contacts_in, details_of
from memd.memories.statement import FROM_NOW_ON, NO_CHANGE, REPLACES
from memd.memories.topics import TOPICS, Topic
from memd.memories.vocabulary import ADVERBS, ATTRIBUTE, IMPERATIVE, NUMBER, any_of, tells_of_change
from memd.text.contractions import expand_contractions
from memd.text.words import STOP_WORDS, fold

_MAX_CHARS = 1000
"""Only this much of a statement is parsed, which bounds the time that the patterns take."""

WORD = re.compile(r"\w+(?:[.:/@]\w+)*(?:\+\+|#)?")  # As in "pnpm", "3.12", "sam@mail.example", "c++"
_GO_THE_LANGUAGE = re.compile(r"(?<=\w )Go\b")
_CAPITALISED = re.compile(r"(?<=\s)[A-Z]\w+")
FILLER_WORDS = any_of(
    r"""always never now nowadays days instead longer anymore more actually really strongly definitely usually generally
    mostly mainly currently still only ever going forward future default rule new use used using prefer\w* like likes
    love enjoy want wants rather decided chose choose picked agreed settled opted went go let stick sticking switch\w*
    changed moved moving migrated replaced renamed upgraded bumped raised lowered avoid dislike hate stop stopped quit
    downgraded dropped repo repository project codebase here team last week month year recently yesterday ago make sure
    must everything everywhere got get started officially since today as_of anyway back over lack lacks"""
)
"""These say how a statement is meant, and not what it is about, so they are no terms."""
_FILLER_WORD = re.compile(FILLER_WORDS)
_NUMBER = re.compile(rf"{NUMBER}|v?\d.*")
_ADDRESS = re.compile(r".*[@/].*|.*\w\.\w.*")  # A path, a host or an e-mail address.


def _stem_of(word: str) -> str:
    return "".join(analysis.terms(word)) if word.isalpha() else word


def _topics_by_term() -> dict[str, Topic]:
    topics: dict[str, Topic] = {}
    for topic in TOPICS:
        topics |= {_stem_of(word): topic for word in topic.members.split()}
    return topics


TOPIC_OF = _topics_by_term()
"""The topic of each term that has one, such as "package manager" for "pnpm"."""

# What is cut from a statement to leave its core.
_REASON = re.compile(r",? \(?(?:because|since (?!\d)|so that|due to|as (?:i|we|it|they)\b|given that|which ).*")
_PHRASE_END = r"(?= (?:for|in|on|as|when|now|from now|last|this|these|here|anymore|going)\b|[,.;]?$|[,;])"
_INSTEAD_OF = (  # As in "pnpm instead of npm"
    r"(?:instead of|rather than|in place of|, not|, never|, no more|\band not|\(not|away from|\bmoved off) "
    rf"(.+?){_PHRASE_END}"
)
_MOVED_FROM = (  # As in "we switched from npm to pnpm"
    r"(?:(?<=switched)|(?<=moved)|(?<=migrated)|(?<=changed)|(?<=moving)|(?<=switching)|(?<=went)|(?<=graded))"
    r"(?: [\w ]+?)?? from (.+?)(?= to )"
)
_REPLACED = (  # As in "we replaced npm with pnpm"
    r"\b(?:replaced|replacing|swapped|dropped|dropping|ditched|left|renamed) (.+?) (?:with|for|to|in favou?r of)(?= )"
)
_TURNED_DOWN = re.compile(f"{_INSTEAD_OF}|{_MOVED_FROM}|{_REPLACED}")
_MOVED_FROM_GROUP = 2
"""The number of _MOVED_FROM's group within _TURNED_DOWN."""
_COMPARING = re.compile(r"\b(?:prefer|chose|picked|favou?r|prioriti[sz]e|go(?:ing)? with|went with)")
# As in "tabs over spaces"
_PREFERRED_TO = re.compile(rf"(?:\bover|(?<!\bnot) to(?= \w+\.?$)) (?!\d)(.+?){_PHRASE_END}")
_VALUE_FIRST = re.compile(  # As in "zed is now my editor"
    r"^(?!(?:my|our|the|i|we|it) )(.+?) (?:is|are|has taken over as|took over as) (?:now )?((?:my|our|the|(?<=as )).+)"
)

# How a statement is meant.
_NEGATIVE = re.compile(
    r"\b(?:not|never|no|avoid\w*|dislike|hate|detest|refuse|averse|aversion|stop(?:ped)?|quit|dropp(?:ed|ing)|gave up|"
    r"sold|left|lacks?)\b"
)
_ENDING = re.compile(r"\b(?:no longer|any ?more|stopped|quit|gave up|dropp(?:ed|ing)|sold|left|no more)\b")
_FROM_NOW = re.compile(r"\b(?:from now on|from here on|going forward|moving forward|in (?:the )?future)\b")
_ADDITIVE = re.compile(
    r"\b(?:also|as well|too|another|second|in addition|allerg\w+|intoleran\w+|i (?:now )?(?:speak|have|own|know|"
    r"play))\b"
)
_LACK = re.compile(
    r"\w (?:lacks?|(?:has|have|is|are) (?:still |got )?no|(?:has|have|is|are|does|do|can) (?:still )?not)\b"
)

# What a statement is about.
_IS = r"is|are|has (?:been )?(?:moved|changed) to|changed, it is"
_BECAME = r"(?:was |got |has been )?(?:moved|changed|renamed|pushed) to"
_DOES = r"(?:runs?|listens?|lives?|works?|starts?|ends?|expires?|deploys?|happens?|go(?:es)?|ships?)\b"
_PROPERTY = re.compile(  # As in "the queue is redis"
    rf"(?:my |our |the )?(?P<subject>.{{2,60}}?) {ADVERBS}(?:{_IS}|{_BECAME}|{_DOES}) ?{ADVERBS}(?P<value>.+)"
)
_PURPOSE = re.compile(r"(?P<value>.+) (?:for|as) (?P<subject>.+)")  # As in "we use redis for the queue"
_OPENS_WITHOUT_SUBJECT = ("i ", "we ", "always ", "never ", "let ", "do ", "use ", "from ")
_SINGLE_VALUED = re.compile(  # As in "default branch", "favourite food"
    rf"(?:\b{ATTRIBUTE}$|\b(?:favou?rite|preferred|main|primary|default|go-to|usual) )"
)
_COMMON_VERB = any_of(  # Any number of subjects can do these at once, unlike "leads the team".
    r"""uses? has have had does do prefers? likes? wants? needs? requires? supports? keeps? stores? tracks? pays? bills?
    gets? takes? sends? relies runs_on deploys? switched moved migrated upgraded downgraded chose picked adopted"""
)
_THIRD_PARTY = re.compile(  # Such as "client acme" in "client acme now uses jira"
    rf"(?!(?:i|we|you|it|there|always|never|please|let|for|in|on|from|when|if|{IMPERATIVE})\b)"
    rf"((?:[\w.'-]+ ){{1,4}}?){ADVERBS}(?:{_COMMON_VERB}\b|\w+s (?:its|their|his|her) )"
)
_IDENTIFIER = re.compile(  # As in "order 1042", "#17"
    r"(?:\b(?:order|invoice|ticket|issue|bug|pr|request|migration|case|customer|booking|shipment|parcel|task) "
    r"(?:number |no\.? )?#?|#)([a-z]*-?\d[\w-]*)"
)
_NUMBERED_SUBJECT = re.compile(  # As in "locker 12 is"
    rf"(?:the )?(?!{ATTRIBUTE}\b)([a-z]+)[ -](\d+) (?:is|was|has|had|must|should|will|needs)\b"
)


class SubjectValue(NamedTuple):
    """The terms of the thing that a statement is about ("the queue"), and of what it says of that ("Redis")."""

    subject: frozenset[str]
    value: frozenset[str]


class ParsedStatement(NamedTuple):
    """The parts of a statement."""

    key: str
    """The same for every wording of one statement."""
    terms: tuple[str, ...]
    """The terms of its core, in order."""
    dropped: frozenset[str]
    """The terms of the alternative that it rejects or gives up."""
    negative: bool
    """Whether it denies, forbids or dislikes something."""
    ending: bool
    """Whether it says that something has stopped."""
    additive: bool
    """Whether it adds to what was said before ("also"), or is of a kind of which many hold at once (allergies)."""
    change: int
    """How clearly its own words announce a change, as in `Statement.change`."""
    attributes: dict[str, frozenset[str]]
    """The values that it gives to attributes: things which have only one value, such as where someone lives."""
    subject_value: SubjectValue | None
    named: frozenset[str]
    """The terms that are names or numbers."""
    topics: tuple[str, ...]
    """The names of the personal attributes, details and topics that it touches on."""
    lookup_terms: frozenset[str]
    """The terms to look related statements up by. Any statement that this one could affect shares one of them."""
    identifiers: frozenset[str]
    """The numbers that say which order or ticket it is about, and so are no value."""
    third_party: frozenset[str]
    """The terms for who or what it says has or uses something, unless that is the speaker."""
    details: dict[str, str]
    """The speaker's details that it gives, such as a phone number."""
    contacts: frozenset[str]
    """The details, such as "email address", of which it holds a value that may not be the speaker's."""
    lack: bool
    """Whether it says that something is missing or not the case, as in "it has no backups". A ban does not count."""


@lru_cache(32_768)
def parse_statement(text: str, instead_of: str = "") -> ParsedStatement:
    """Parse a statement. *instead_of* is what it was said to end, if that is not in its text."""
    opening = text[:_MAX_CHARS]
    whole = expand_contractions(fold(_GO_THE_LANGUAGE.sub("golang", opening))).replace("vs code", "vscode")
    core, dropped = _split_core(whole)
    dropped.update(extract_terms(expand_contractions(fold(instead_of))))
    terms = extract_terms(core)
    negative = bool(_NEGATIVE.search(core))
    subject_value = _find_subject_value(core)

    personal = _find_personal_attributes(text, core)
    single_values = personal
    if not personal and subject_value and not negative and _is_single_valued(core):
        single_values = {" ".join(sorted(subject_value.subject)): subject_value.value}

    key = _make_key(text, terms, negative=negative)
    topics = [TOPIC_OF[term].name for term in terms if term in TOPIC_OF]
    details = details_of(whole.rstrip(" .!"))
    contacts = contacts_in(whole).difference(details)
    third_party = _THIRD_PARTY.match(core)
    personal_names = [name for name in single_values if name in ATTRIBUTE_NAMES]
    return ParsedStatement(
        key=key,
        terms=terms,
        dropped=frozenset(dropped.difference(terms)),
        negative=negative,
        ending=bool(_ENDING.search(core)),
        additive=bool(_ADDITIVE.search(core)),
        change=_announced_change(whole),
        attributes=single_values,
        subject_value=subject_value,
        named=_find_names(opening, terms),
        topics=tuple(dict.fromkeys((*personal_names, *details, *topics))),
        lookup_terms=frozenset((key, *terms, *dropped, *single_values, *details, *contacts, *topics)),
        identifiers=_find_identifiers(core),
        third_party=frozenset(extract_terms(third_party[1]) if third_party else ()),
        details=details,
        contacts=contacts,
        lack=bool(_LACK.search(core)),
    )


def terms_of(text: str) -> tuple[str, ...]:
    """Return the terms of any text, in order and each once."""
    return extract_terms(fold(text))


def extract_terms(folded: str) -> tuple[str, ...]:
    """Return the terms of a text that is already in lower case and without accents."""
    terms = map(_term_of, WORD.findall(folded))
    return tuple(dict.fromkeys(term for term in terms if term))


def is_number(term: str) -> bool:
    """Return whether a term is a number, in digits or in words, or a version."""
    return bool(_NUMBER.fullmatch(term))


@lru_cache(16_384)
def _term_of(word: str) -> str:
    """Return a word's term, or "" for a word that carries no meaning."""
    if word in STOP_WORDS or _FILLER_WORD.fullmatch(word):
        return ""
    return _stem_of(word) or word


def _split_core(whole: str) -> tuple[str, set[str]]:
    """Return a statement's core, and the terms of the alternative that it rejects."""
    core = _REASON.sub("", whole).rstrip(" .!")
    patterns = (_TURNED_DOWN, _PREFERRED_TO) if _COMPARING.search(core) else (_TURNED_DOWN,)
    dropped: set[str] = set()
    for pattern in patterns:
        for match in reversed(list(pattern.finditer(core))):
            dropped.update(extract_terms(match[match.lastindex or 0]))
            # "switched the queue from Redis to SQS" keeps "the queue", which is inside the match.
            start = match.start(_MOVED_FROM_GROUP) if match.lastindex == _MOVED_FROM_GROUP else match.start()
            core = f"{core[:start]} {core[match.end() :]}"
    return _VALUE_FIRST.sub(r"\2 is \1", " ".join(core.split())), dropped


def _make_key(text: str, terms: tuple[str, ...], *, negative: bool) -> str:
    if not terms or len(text) > _MAX_CHARS:
        return fold(text)
    key = " ".join(terms)
    return f"not {key}" if negative else key


def _announced_change(whole: str) -> int:
    if tells_of_change(whole):
        return REPLACES
    return FROM_NOW_ON if _FROM_NOW.search(whole) else NO_CHANGE


def _find_names(text: str, terms: tuple[str, ...]) -> frozenset[str]:
    capitalised = terms_of(" ".join(_CAPITALISED.findall(text)))
    return frozenset(
        term for term in terms if term in capitalised or term in TOPIC_OF or is_number(term) or _ADDRESS.fullmatch(term)
    )


def _find_identifiers(core: str) -> frozenset[str]:
    identifiers = set(_IDENTIFIER.findall(core))
    if numbered := _NUMBERED_SUBJECT.match(core):
        noun, number = numbered.groups()
        if _term_of(noun) not in TOPIC_OF:  # In "Python 3 is", the number is a version.
            identifiers.add(number)
    return frozenset(identifiers)


def _find_personal_attributes(text: str, core: str) -> dict[str, frozenset[str]]:
    """Return the terms of each value that the speaker gives to their name, home, job and the like."""
    found: dict[str, frozenset[str]] = {}
    if place := place_moved_to(text):
        place_terms = frozenset(terms_of(place))
        if place_terms.isdisjoint(TOPIC_OF):  # "We moved to Postgres" is no move of house.
            found["home"] = place_terms
    for name, value in personal_attributes(text, core):
        found.setdefault(name, frozenset(extract_terms(value)))
    return found


def _find_subject_value(core: str) -> SubjectValue | None:
    match = None if core.startswith(_OPENS_WITHOUT_SUBJECT) else _PROPERTY.fullmatch(core)
    match = match or _PURPOSE.fullmatch(core)
    if not match:
        return None
    subject = frozenset(extract_terms(match["subject"]))
    value = frozenset(extract_terms(match["value"]))
    if any(map(is_number, subject)) and not _PROPERTY.fullmatch(core):  # "for 30 days" is no purpose.
        return None
    return SubjectValue(subject, value) if subject and value else None


def _is_single_valued(core: str) -> bool:
    """Whether a statement gives the value of something that has only one, such as "the default branch"."""
    match = _PROPERTY.fullmatch(core)
    return bool(match and _SINGLE_VALUED.search(match["subject"]))
