"""Whether two statements say the same, or one gives a new value for the other. In doubt, they are unrelated."""

import re
from functools import lru_cache
from typing import NamedTuple

from memd.index import analysis
from memd.memories.details import are_at_odds, contacts_in, details_of
from memd.memories.statement import FROM_NOW_ON, NO_CHANGE, REPLACES
from memd.memories.topics import TOPICS
from memd.memories.vocabulary import ADVERBS, ATTRIBUTE, NUMBER, ORDER, ROLE, any_of, tells_of_change
from memd.text.contractions import spelled_out
from memd.text.words import STOP_WORDS, fold

_TOKEN = re.compile(r"\w+(?:[.:/@]\w+)*(?:\+\+|#)?")
_REASON = re.compile(r",? \(?(?:because|since (?!\d)|so that|due to|as (?:i|we|it|they)\b|given that|which ).*")
_END = r"(?= (?:for|in|on|as|when|now|from now|last|this|these|here|anymore|going)\b|[,.;]?$|[,;])"
_DROPPED = re.compile(
    rf"(?:instead of|rather than|in place of|, not|, never|, no more|\band not|\(not|away from|\bmoved off) (.+?){_END}"
    r"|(?:(?<=switched)|(?<=moved)|(?<=migrated)|(?<=changed)|(?<=moving)|(?<=switching)|(?<=went)|"
    r"(?<=graded))(?: [\w ]+?)?? from (.+?)(?= to )"
    rf"|\b(?:replaced|replacing|swapped|dropped|dropping|ditched|left|renamed) (.+?) (?:with|for|to|in favou?r of)(?= )"
)
_PREFERRED_TO = re.compile(rf"(?:\bover|(?<!\bnot) to(?= \w+\.?$)) (?!\d)(.+?){_END}")
_COMPARING = re.compile(r"\b(?:prefer|chose|picked|favou?r|prioriti[sz]e|go(?:ing)? with|went with)")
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
_LIGHT = any_of(
    r"""always never now nowadays days instead longer anymore more actually really strongly definitely usually generally
    mostly mainly currently still only ever going forward future default rule new use used using prefer\w* like likes
    love enjoy want wants rather decided chose choose picked agreed settled opted went go let stick sticking switch\w*
    changed moved moving migrated replaced renamed upgraded bumped raised lowered avoid dislike hate stop stopped quit
    downgraded dropped repo repository project codebase here team last week month year recently yesterday ago make sure
    must everything everywhere got get started officially since today as_of anyway back over lack lacks"""
)
_IS_LIGHT = re.compile(_LIGHT).fullmatch
_IS_NUMBER = re.compile(rf"{NUMBER}|v?\d.*").fullmatch
_IS_ADDRESS = re.compile(r".*[@/].*|.*\w\.\w.*").fullmatch
_UNITS = frozenset(analysis.terms("am pm seconds minutes hours days weeks months years ms kb mb gb"))
_TOPIC_OF = {
    "".join(analysis.terms(word)) if word.isalpha() else word: topic
    for topic in TOPICS
    for word in topic.members.split()
}
_OPEN_ENDED = frozenset(
    analysis.terms("comply support integrate compatible available need require issue ticket bug pr")
)
_URGING = frozenset(analysis.terms("keep remember ensure try need time note mind reminder kindly important"))
_LONGEST_VALUE, _ANNOUNCING_WORDS = 3, 2
_SCOPING = frozenset(("programming language", "day", "time of day", "file format"))

_VALUE = r"(.+?)(?= (?:at|for|in|with|on|and|now|since|these|last|as)\b|[,.;]?$|,)"
_I = rf"\bi (?:am |have |have been )?{ADVERBS}"
_CALL_ME = r"\bcall me(?! (?:on|at|back|instead|from)\b)"
_SLOTS = (
    (
        "name",
        rf"(?:\bmy (?:first |full )?name is|{_CALL_ME}|{_I}go(?:ing)? by|changed my name to) {ADVERBS}{_VALUE}",
    ),
    ("home", rf"(?:{_I}|^we (?:have )?{ADVERBS})(?:liv(?:e|ing) in|based (?:in|out of)|located in) (?!an? ){_VALUE}"),
    (
        "job",
        rf"(?:{_I}(?:work(?:ing)?|started|joined) (?:.*? )?as|promoted to|\bmy (?:new )?(?:job|role|"
        rf"title) is) {_VALUE}",
    ),
    ("job", rf"\bi (?:am|became) {ADVERBS}(?:an?|the) ((?:[\w-]+ ){{0,3}}?{ROLE})\b"),
    (
        "employer",
        rf"(?:{_I}(?:work(?:ing)? (?:as .+? )?(?:at|for)|joined|started at|(?:started|got) a new job at)|"
        rf"\bi am an? .*{ROLE} at) {_VALUE}",
    ),
    ("age", r"\bi (?:am|(?:just )?turned) (\d\d)(?: years| now|\.?$)"),
    (
        "time zone",
        rf"(?:time ?zone is|\bi am (?:now )?(?:in|on)(?= (?:the )?(?:\w+ time|utc|gmt|[a-z]{{1,2}}[sde]t)\b)) {_VALUE}",
    ),
    ("plan", r"\bi (?:am|\w+ed) (?:now )?(?:on|to) the (.+?) (?:plan|tier|tariff)"),
    ("car", rf"{_I}drive an? {_VALUE}"),
    ("team", rf"\bi (?:am|work|moved|joined|transferred) {ADVERBS}(?:on|in|to) the (.+?) team"),
)
_SLOT_PATTERNS = [(name, re.compile(pattern)) for name, pattern in _SLOTS]
_NO_NAME = re.compile(
    r"(?:night|home|myself|weekends?|fun|free|\d|the (?:terminal|editor|shell|browser|moment|office))\b"
)
_PASTIME = re.compile(  # For the text as it was written, since "the Initech Group" is an employer.
    r"joined (?:an?|the|my) (?:\S+ ){0,3}(?:club|group|gym|class|course|choir|band|community|league|call|meeting)\b"
)
_MOVED = re.compile(
    r"^(?:I|We)(?:'ve| have)? (?:\w+ )?(?:moved|relocated) (?:house |back |from [\w ]+? )?to (?:the )?([A-Z]\w+)"
)
_PROPERTY = re.compile(
    rf"(?:my |our |the )?(.{{2,60}}?) {ADVERBS}(?:is|are|has (?:been )?(?:moved|changed) to|changed, it is|(?:was |"
    rf"got |has been )?(?:moved|changed|renamed|pushed) to|"
    rf"(?:runs?|listens?|lives?|works?|starts?|ends?|expires?|deploys?|happens?|go(?:es)?|ships?)\b) ?{ADVERBS}(.+)"
)
_IS_ATTRIBUTE = re.compile(rf"(?:\b{ATTRIBUTE}$|\b(?:favou?rite|preferred|main|primary|default|go-to|usual) )").search
_INVERTED = re.compile(
    r"^(?!(?:my|our|the|i|we|it) )(.+?) (?:is|are|has taken over as|took over as) (?:now )?((?:my|our|the|(?<=as )).+)"
)
_PURPOSE = re.compile(r"(.+) (?:for|as) (.+)")

_COMMON_VERB = any_of(  # Any number of subjects can do these at once, unlike "leads the team".
    r"""uses? has have had does do prefers? likes? wants? needs? requires? supports? keeps? stores? tracks? pays? bills?
    gets? takes? sends? relies runs_on deploys? switched moved migrated upgraded downgraded chose picked adopted"""
)
_SUBJECT = re.compile(  # "client acme" in "client acme now uses jira"
    rf"(?!(?:i|we|you|it|there|always|never|please|let|for|in|on|from|when|if|{ORDER})\b)"
    rf"((?:[\w.'-]+ ){{1,4}}?){ADVERBS}(?:{_COMMON_VERB}\b|\w+s (?:its|their|his|her) )"
)
_LACK = re.compile(
    r"\w (?:lacks?|(?:has|have|is|are) (?:still |got )?no|(?:has|have|is|are|does|do|can) (?:still )?not)\b"
)

_IDENTIFIER = re.compile(
    r"(?:\b(?:order|invoice|ticket|issue|bug|pr|request|migration|case|customer|booking|shipment|parcel|task) "
    r"(?:number |no\.? )?#?|#)([a-z]*-?\d[\w-]*)"
)
_NUMBERED_SUBJECT = re.compile(
    rf"(?:the )?(?!{ATTRIBUTE}\b)([a-z]+)[ -](\d+) (?:is|was|has|had|must|should|will|needs)\b"
)
_SIGNS = re.compile(r"[<>≤≥≠$€£¥₹%±]|!=|(?<=[<>])=|(?<![\w-])[-−+](?=[$€£]?\d)")
_PLACED = re.compile(r"(\S+ .+? (?:to|in|on|at|from|with|by|via|under)) (.+)")
_NOW = re.compile(r"\b(?:now|nowadays|these days|instead)\b,? ?")
_OPPOSITES = ("can must", "can should", "to from")


class ParsedStatement(NamedTuple):
    key: str
    """The same for every wording of one statement."""
    terms: tuple[str, ...]
    """Its telling words, less any reason and anything that it turns down."""
    dropped: frozenset[str]
    """The words of what it turns down or leaves."""
    negative: bool
    ending: bool
    additive: bool
    change: int
    slots: dict[str, frozenset[str]]
    """The values that it gives to things which have only one, such as where someone lives."""
    frame: tuple[frozenset[str], frozenset[str]] | None
    """The thing that it is about, and what it says of that."""
    named: frozenset[str]
    """The terms that are names or numbers."""
    topics: tuple[str, ...]
    clues: frozenset[str]
    """Any statement that this one bears on shares one of these."""
    identifiers: frozenset[str]
    """The numbers that say which order or ticket it is about, and so are no value."""
    subject: frozenset[str]
    """Who or what it says has or uses something, unless that is the speaker."""
    details: dict[str, str]
    """The speaker's details that it gives, such as a phone number."""
    contacts: frozenset[str]
    """The details, such as "email address", of which it holds a value that may not be the speaker's."""
    lack: bool
    """Whether it says that something is not so. A ban is no lack."""


@lru_cache(32_768)
def parse_statement(text: str, instead_of: str = "") -> ParsedStatement:
    whole = spelled_out(fold(re.sub(r"(?<=\w )Go\b", "golang", text[:1000]))).replace("vs code", "vscode")
    core = _REASON.sub("", whole).rstrip(" .!")
    dropped = set(_terms(spelled_out(fold(instead_of))))
    for pattern in (_DROPPED, *([_PREFERRED_TO] if _COMPARING.search(core) else [])):
        for match in list(pattern.finditer(core))[::-1]:
            dropped.update(_terms(match[match.lastindex or 0]))
            start = match.start(2) if match.lastindex == 2 else match.start()
            core = f"{core[:start]} {core[match.end() :]}"
    core = _INVERTED.sub(r"\2 is \1", " ".join(core.split()))
    terms, negative = _terms(core), bool(_NEGATIVE.search(core))
    slots = _slots(text, core)
    frame = _frame(core)
    if frame and not negative and (subject := _PROPERTY.fullmatch(core)) and _IS_ATTRIBUTE(subject[1]) and not slots:
        slots[" ".join(sorted(frame[0]))] = frame[1]
    capitals = _terms(fold(" ".join(re.findall(r"(?<=\s)[A-Z]\w+", text[:1000]))))
    named = frozenset(
        term for term in terms if term in capitals or term in _TOPIC_OF or _IS_NUMBER(term) or _IS_ADDRESS(term)
    )
    topics = tuple(dict.fromkeys(_TOPIC_OF[term].name for term in terms if term in _TOPIC_OF))
    key = f"{'not ' * negative}{' '.join(terms)}" if terms and len(text) <= 1000 else fold(text)
    change = REPLACES if tells_of_change(whole) else FROM_NOW_ON if _FROM_NOW.search(whole) else NO_CHANGE
    details = details_of(whole.rstrip(" .!"))
    contacts = contacts_in(whole).difference(details)
    doer = _SUBJECT.match(core)
    return ParsedStatement(
        key,
        terms,
        frozenset(dropped.difference(terms)),
        negative,
        bool(_ENDING.search(core)),
        bool(_ADDITIVE.search(core)),
        change,
        slots,
        frame,
        named,
        tuple(dict.fromkeys((*(name for name in slots if name in dict(_SLOTS)), *details, *topics))),
        frozenset((key, *terms, *dropped, *slots, *details, *contacts, *topics)),
        _identifiers(core),
        frozenset(_terms(doer[1]) if doer else ()),
        details,
        contacts,
        bool(_LACK.search(core)),
    )


def replaces(new: ParsedStatement, old: ParsedStatement, change: int) -> bool:
    """Whether *new*, said later, makes *old* untrue. *change* is how clearly it was announced."""
    change = max(change, new.change)
    ours, theirs = set(new.terms), set(old.terms)
    added, removed = ours - theirs, theirs - ours
    if new.key == old.key or not ours or not theirs or _are_of_two_things(new, old):
        return False
    if both := new.details.keys() & old.details.keys():
        return not new.additive and any(are_at_odds(new.details[name], old.details[name]) for name in both)
    if new.negative != old.negative:
        turned = not added and (not removed or (new.ending and len(ours & new.named) > 0) or new.ending)
        return turned or (not removed and bool(change) and not new.negative)
    if new.dropped & theirs and not old.negative:  # "pnpm instead of npm", unless the old use was for something else.
        rest = removed - new.dropped
        return not (rest and added - new.named) or (
            new.dropped <= theirs and change == REPLACES and not _rivals(new, old)
        )
    if shared := new.slots.keys() & old.slots.keys():
        return not new.negative and not new.additive and any(not new.slots[name] <= old.slots[name] for name in shared)
    if not ours & theirs and not set(new.topics) & set(old.topics):
        return False
    if new.additive or not added or not removed:
        return bool(old.dropped & ours) and not new.additive and not removed - old.named
    return _swaps_value(new, old, added, removed, change)


def contrasts(one: str, other: str) -> bool:
    """Whether two texts that have one key still differ, in a sign or in a small word such as "to" and "from"."""
    if one == other:
        return False
    ours, theirs = (set(_TOKEN.findall(fold(text))) for text in (one, other))
    turned = any(set(pair.split()) & (ours - theirs) and set(pair.split()) & (theirs - ours) for pair in _OPPOSITES)
    return turned or _SIGNS.findall(one) != _SIGNS.findall(other)


def is_same_point(one: str, other: str) -> bool:
    """Whether two texts differ only in how they are put: in words of urging, or in which phrase comes first."""
    ours, theirs = parse_statement(one), parse_statement(other)
    if ours.negative != theirs.negative or contrasts(one, other):
        return False
    if ours.dropped and theirs.dropped and ours.dropped != theirs.dropped:
        return False
    if ours.key == theirs.key:
        return True
    first = [term for term in ours.terms if term not in _URGING]
    second = [term for term in theirs.terms if term not in _URGING]
    return len(first) > 1 and any(first[start:] + first[:start] == second for start in range(len(first)))


def restates(new: str, old: str) -> bool:
    """Whether two texts differ in their last part alone: "X now go to Y" and "X go to Z"."""
    ours, theirs = _placed(new), _placed(old)
    if not ours or not theirs or ours[1] != theirs[1]:
        return False
    added, removed = set(_terms(ours[2])) - set(_terms(theirs[2])), set(_terms(theirs[2])) - set(_terms(ours[2]))
    return bool(added and removed) and bool(added & parse_statement(new).named) == bool(
        removed & parse_statement(old).named
    )


def amends(new: ParsedStatement, old: ParsedStatement) -> bool:
    """Whether a change that is told in passing is so close to an earlier statement that it must be about that."""
    ours, theirs = set(new.terms), set(old.terms)
    added, removed = ours - theirs, theirs - ours
    if new.details.keys() & old.details.keys() or new.slots.keys() & old.slots.keys():
        return True
    if old.negative and not new.negative:  # "It has nightly backups now", after "It has no backups".
        same_subject = bool(new.subject) and new.subject == old.subject
        return old.lack and not removed and (same_subject or len(added) < min(len(theirs), _LONGEST_VALUE))
    if new.negative:
        return new.ending and not old.negative and ours == theirs
    swaps_a_name = bool(added and removed & old.named) and added <= new.named
    return swaps_a_name and bool(ours & theirs) and len(removed - old.named) <= 1


def competes(new: ParsedStatement, old: ParsedStatement) -> bool:
    """Whether they name different choices of a kind of which people have one, such as an aisle or a window seat."""
    if new.negative or old.negative or _are_of_two_things(new, old):
        return False
    if new.contacts & old.details.keys():
        return True
    ours = {_TOPIC_OF[term] for term in set(new.terms) - set(old.terms) if term in _TOPIC_OF}
    theirs = {_TOPIC_OF[term] for term in set(old.terms) - set(new.terms) if term in _TOPIC_OF}
    return any(topic.single for topic in ours & theirs)


def terms_of(text: str) -> tuple[str, ...]:
    return _terms(fold(text))


def may_replace(new: ParsedStatement, old: ParsedStatement) -> bool:
    """Whether closeness in meaning is enough, given that *new* announced a change: nothing says that both hold."""
    if new.details and old.details:
        return False  # `replaces` has compared those already.
    apart = new.slots and old.slots and not new.slots.keys() & old.slots.keys()
    apart = apart or _are_of_two_things(new, old) or _say_much_else(new, old)
    return not (new.additive or apart or _rivals(new, old) or (old.negative != new.negative and not new.ending))


@lru_cache(1024)
def _placed(text: str) -> re.Match[str] | None:
    return _PLACED.fullmatch(_NOW.sub("", fold(text)))


def _swaps_value(new: ParsedStatement, old: ParsedStatement, added: set[str], removed: set[str], change: int) -> bool:
    if change < REPLACES and min(len(added), len(removed)) > _LONGEST_VALUE:
        return False
    shared = set(new.terms) & set(old.terms)
    if new.negative and change < REPLACES:  # Any number of things can be ruled out at once.
        return bool(shared) and all(map(_IS_NUMBER, added | removed))
    if _rivals(new, old):
        return False
    if new.frame and old.frame and new.frame[0] == old.frame[0]:
        both_named = new.frame[1] & added & new.named and old.frame[1] & removed & old.named
        if change == REPLACES or (both_named and _alike(added, removed) and not new.frame[1] & _OPEN_ENDED):
            return True
    if _say_much_else(new, old):
        return False
    for topic in {_TOPIC_OF[term] for term in added if term in _TOPIC_OF} & {_TOPIC_OF.get(term) for term in removed}:
        rest = [{t for t in side if _TOPIC_OF.get(t) != topic and not _IS_NUMBER(t)} for side in (added, removed)]
        if change < REPLACES and any(t in _TOPIC_OF and _TOPIC_OF[t].name in _SCOPING for side in rest for t in side):
            return False  # It is an exception for one language, say.
        if (change == REPLACES and (shared or not all(rest))) or (not all(rest) and (topic.single or change)):
            return topic.name not in _SCOPING or change == REPLACES
    numbers = [[term for term in side - _UNITS if _IS_NUMBER(term)] for side in (added, removed)]
    if (
        all(numbers)
        and shared
        and (change == REPLACES or not shared & _OPEN_ENDED)
        and not any(map(_IS_NUMBER, (new.terms[0], old.terms[0])))
    ):
        others = [side - _UNITS - set(found) for side, found in zip((added, removed), numbers, strict=True)]
        if len(numbers[0]) == len(numbers[1]) == 1 and (not all(others) if change else not any(others)):
            return True
    if change < REPLACES or not shared:
        return False
    return len(shared) >= max(2, len(removed)) or (len(shared) >= len(removed) and _one_run(new, added))


def _say_much_else(new: ParsedStatement, old: ParsedStatement) -> bool:
    """Whether they differ in more than a value and the words that announce it. Replacing would lose the rest."""
    ours, theirs = set(new.terms), set(old.terms)
    most = max(_LONGEST_VALUE, len(ours & theirs))
    return len(theirs - ours - new.dropped) > most or len(ours - theirs) > most + _ANNOUNCING_WORDS


def _identifiers(core: str) -> frozenset[str]:
    subject = _NUMBERED_SUBJECT.match(core)
    numbered = [subject[2]] if subject and _term(subject[1]) not in _TOPIC_OF else []
    return frozenset((*_IDENTIFIER.findall(core), *numbered))


def _are_of_two_things(new: ParsedStatement, old: ParsedStatement) -> bool:
    if new.subject - old.subject and old.subject - new.subject - new.dropped:
        return True
    return bool(new.identifiers - old.identifiers and old.identifiers - new.identifiers - new.dropped)


def _rivals(new: ParsedStatement, old: ParsedStatement) -> bool:
    """Whether they are about different things of one kind: staging and production, the queue and the cache."""
    if not new.frame or not old.frame:
        return False
    return not (new.frame[0] <= old.frame[0] or old.frame[0] <= new.frame[0])


def _alike(added: set[str], removed: set[str]) -> bool:
    """Whether two values are of one sort, so that they do not answer different questions."""

    def sorts(terms: set[str]) -> set[str]:
        return {"number" if _IS_NUMBER(t) else _TOPIC_OF[t].name if t in _TOPIC_OF else "word" for t in terms - _UNITS}

    return sorts(added) == sorts(removed) or sorts(added) | sorts(removed) == {"word", *sorts(added)}


def _one_run(shape: ParsedStatement, terms: set[str]) -> bool:
    places = [place for place, term in enumerate(shape.terms) if term in terms]
    return places[-1] - places[0] < len(places)


def _slots(text: str, core: str) -> dict[str, frozenset[str]]:
    slots: dict[str, frozenset[str]] = {}
    if (moved := _MOVED.match(text)) and not set(place := _terms(fold(moved[1]))) & _TOPIC_OF.keys():
        slots["home"] = frozenset(place)
    for name, pattern in _SLOT_PATTERNS if core.startswith(("i ", "my ", "call", "we ")) or "call me" in core else ():
        if not (match := pattern.search(core)) or (name in ("home", "employer") and _NO_NAME.match(match[1])):
            continue
        if not (name == "employer" and "joined" in match[0] and _PASTIME.search(text)):
            slots.setdefault(name, frozenset(_terms(match[1])))
    return slots


def _frame(core: str) -> tuple[frozenset[str], frozenset[str]] | None:
    """Find "the queue" in "the queue is Redis", and in "we use Redis for the queue"."""
    if not core.startswith(("i ", "we ", "always ", "never ", "let ", "do ", "use ", "from ")) and (
        match := _PROPERTY.fullmatch(core)
    ):
        subject, value = match[1], match[2]
    elif match := _PURPOSE.fullmatch(core):
        value, subject = match[1], match[2]
    else:
        return None
    frame = frozenset(_terms(subject)), frozenset(_terms(value))
    if any(map(_IS_NUMBER, frame[0])) and not _PROPERTY.fullmatch(core):  # "for 30 days" is no purpose.
        return None
    return frame if all(frame) else None


def _terms(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(_term, _TOKEN.findall(text)))))


@lru_cache(16_384)
def _term(word: str) -> str:
    if word in STOP_WORDS or _IS_LIGHT(word):
        return ""
    return ("".join(analysis.terms(word)) or word) if word.isalpha() else word
