"""Compute the id by which a tombstone (the record of a forget) recognises a statement in other wordings.

Stored tombstones hold these ids, so nothing here may change. The word lists and patterns are this module's own, which
leaves those of the distiller and of `parsing` free to improve. tests/model/test_ids.py pins the values.

A statement's key is the same for all its wordings. An actor is the person whom a session or memory concerns.
"""

import re
from functools import lru_cache

from memd.index import analysis
from memd.model.ids import make_id
from memd.model.memories import Revision
from memd.text.contractions import expand_contractions
from memd.text.words import fold

_MAX_STATEMENT_CHARS = 1000
_WORD = re.compile(r"\w+(?:[.:/@]\w+)*(?:\+\+|#)?")
_GO_THE_LANGUAGE = re.compile(r"(?<=\w )Go\b")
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
_PREFERRED_TO = re.compile(rf"(?:\bover|(?<!\bnot) to(?= \w+\.?$)) (?!\d)(.+?){_PHRASE_END}")
_VALUE_FIRST = re.compile(  # As in "zed is now my editor"
    r"^(?!(?:my|our|the|i|we|it) )(.+?) (?:is|are|has taken over as|took over as) (?:now )?((?:my|our|the|(?<=as )).+)"
)
_NEGATIVE = re.compile(
    r"\b(?:not|never|no|avoid\w*|dislike|hate|detest|refuse|averse|aversion|stop(?:ped)?|quit|dropp(?:ed|ing)|gave up|"
    r"sold|left)\b"
)
_FILLER_WORDS = r"""
    a about again all also am an and any are as at be been being but by can could d did do does doing don for from
    had has have having he her hers him his how i if in into is it its just ll m me my no not of on or our ours please
    re s she should so some t than that the their theirs them then there these they this those to us ve was we were
    what when where which while who whom whose why will with would you your yours
    always never now nowadays days instead longer anymore more actually really strongly definitely usually generally
    mostly mainly currently still only ever going forward future default rule new use used using prefer\w* like likes
    love enjoy want wants rather decided chose choose picked agreed settled opted went go let stick sticking switch\w*
    changed moved moving migrated replaced renamed upgraded bumped raised lowered avoid dislike hate stop stopped quit
    dropped repo repository project codebase here team last week month year recently yesterday ago make sure must
    everything everywhere got get started officially since today anyway back over
"""
_FILLER = re.compile("|".join(_FILLER_WORDS.split()))


def statement_id(revision: Revision) -> int:
    """Return an id that all wordings of a memory's text share, for one actor and the projects of one name."""
    project_name = (revision.project or "").rpartition("/")[2]
    return make_id(revision.actor, project_name, statement_key(revision.text))


@lru_cache(4096)
def statement_key(text: str) -> str:
    """Return the stems of a statement's meaningful words: "We always use pnpm in this repo." gives "pnpm"."""
    if len(text) > _MAX_STATEMENT_CHARS:
        return fold(text)
    core = _core_of(text)
    stems = [_stem(word) for word in _WORD.findall(core) if not _FILLER.fullmatch(word)]
    if not stems:
        return fold(text)
    key = " ".join(dict.fromkeys(stems))
    return f"not {key}" if _NEGATIVE.search(core) else key


def _core_of(text: str) -> str:
    """Return a statement in lower case, without its reason and without the alternative that it rejects."""
    core = expand_contractions(fold(_GO_THE_LANGUAGE.sub("golang", text)))
    core = core.replace("vs code", "vscode")
    core = _REASON.sub("", core).rstrip(" .!")
    compares = _COMPARING.search(core)
    core = _remove_matches(_TURNED_DOWN, core)
    if compares:
        core = _remove_matches(_PREFERRED_TO, core)
    return _VALUE_FIRST.sub(r"\2 is \1", " ".join(core.split()))


def _remove_matches(pattern: re.Pattern[str], core: str) -> str:
    for match in reversed(list(pattern.finditer(core))):
        start = match.start(_MOVED_FROM_GROUP) if match.lastindex == _MOVED_FROM_GROUP else match.start()
        core = f"{core[:start]} {core[match.end() :]}"
    return core


def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    return "".join(analysis.terms(word)) or word
