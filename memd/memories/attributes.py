"""Find what a speaker says of their own attributes: things such as a name or a home, which have one value at a time.

The *speaker* is the person who made the statement.
"""

import re
from collections.abc import Iterator

from memd.memories.vocabulary import ADVERBS, ROLE

_VALUE = r"(.+?)(?= (?:at|for|in|with|on|and|now|since|these|last|as)\b|[,.;]?$|,)"
_I = rf"\bi (?:am |have |have been )?{ADVERBS}"
_CALL_ME = r"\bcall me(?! (?:on|at|back|instead|from)\b)"
_ZONE = r"(?:\w+ time|utc|gmt|[a-z]{1,2}[sde]t)"  # As in "lisbon time", "cet"

# Each pattern's group is the value.
_NAME = (  # As in "my name is ada"
    rf"(?:\bmy (?:first |full )?name is|{_CALL_ME}|{_I}go(?:ing)? by|changed my name to) {ADVERBS}{_VALUE}"
)
_HOME = (  # As in "i live in porto"
    rf"(?:{_I}|^we (?:have )?{ADVERBS})(?:liv(?:e|ing) in|based (?:in|out of)|located in) (?!an? ){_VALUE}"
)
_WORKS_AS = (  # As in "i work as a nurse"
    rf"(?:{_I}(?:work(?:ing)?|started|joined) (?:.*? )?as|promoted to|\bmy (?:new )?(?:job|role|title) is) {_VALUE}"
)
_IS_A = rf"\bi (?:am|became) {ADVERBS}(?:an?|the) ((?:[\w-]+ ){{0,3}}?{ROLE})\b"  # As in "i am a data engineer"
_EMPLOYER = (  # As in "i work at initech"
    rf"(?:{_I}(?:work(?:ing)? (?:as .+? )?(?:at|for)|joined|started at|(?:started|got) a new job at)|"
    rf"\bi am an? .*{ROLE} at) {_VALUE}"
)
_AGE = r"\bi (?:am|(?:just )?turned) (\d\d)(?: years| now|\.?$)"  # As in "i turned 40"
_TIME_ZONE = rf"(?:time ?zone is|\bi am (?:now )?(?:in|on)(?= (?:the )?{_ZONE}\b)) {_VALUE}"  # As in "i am on cet"
_PLAN = r"\bi (?:am|\w+ed) (?:now )?(?:on|to) the (.+?) (?:plan|tier|tariff)"  # As in "i am on the pro plan"
_CAR = rf"{_I}drive an? {_VALUE}"  # As in "i drive a golf"
# As in "i am on the data team"
_TEAM = rf"\bi (?:am|work|moved|joined|transferred) {ADVERBS}(?:on|in|to) the (.+?) team"

_PATTERNS = (
    ("name", re.compile(_NAME)),
    ("home", re.compile(_HOME)),
    ("job", re.compile(_WORKS_AS)),
    ("job", re.compile(_IS_A)),
    ("employer", re.compile(_EMPLOYER)),
    ("age", re.compile(_AGE)),
    ("time zone", re.compile(_TIME_ZONE)),
    ("plan", re.compile(_PLAN)),
    ("car", re.compile(_CAR)),
    ("team", re.compile(_TEAM)),
)
ATTRIBUTE_NAMES = frozenset(name for name, _ in _PATTERNS)

_NOT_A_PLACE = re.compile(  # As in "i work at night", "i live in the terminal"
    r"(?:night|home|myself|weekends?|fun|free|\d|the (?:terminal|editor|shell|browser|moment|office))\b"
)
_PASTIME = re.compile(  # For the text as it was written, since "the Initech Group" is an employer.
    r"joined (?:an?|the|my) (?:\S+ ){0,3}(?:club|group|gym|class|course|choir|band|community|league|call|meeting)\b"
)
_MOVED = re.compile(  # As in "We moved to Porto"
    r"^(?:I|We)(?:'ve| have)? (?:\w+ )?(?:moved|relocated) (?:house |back |from [\w ]+? )?to (?:the )?([A-Z]\w+)"
)


def personal_attributes(text: str, core: str) -> Iterator[tuple[str, str]]:
    """Yield the name and the value of each attribute that a statement gives, such as ("home", "porto").

    *text* is the statement as it was written. *core* is its main part, in lower case with contractions spelled out.
    """
    if not core.startswith(("i ", "my ", "call", "we ")) and "call me" not in core:
        return
    for name, pattern in _PATTERNS:
        match = pattern.search(core)
        if not match:
            continue
        if name in ("home", "employer") and _NOT_A_PLACE.match(match[1]):
            continue
        if name == "employer" and "joined" in match[0] and _PASTIME.search(text):
            continue
        yield name, match[1]


def place_moved_to(text: str) -> str | None:
    """Return the name, known by its capital, of the place that the speaker says they have moved to."""
    moved = _MOVED.match(text)
    return moved[1] if moved else None
