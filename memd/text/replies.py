"""Find what an agent's reply has to say, between its filler.

Filler is narration ("Let me look"), an announcement ("Here is a summary:"), a routine report ("All tests pass"), a
pleasantry or a question.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from memd.text.wording import Wording
from memd.text.words import STOP_WORDS

_END_CHARS = 1200
"""How many characters at each end of a reply is looked at."""
_SHORT_REPLY_CHARS = 400
_MAX_FILLER_CHARS = 220
_PREAMBLE_SENTENCES = 5
_CONCESSION_CHARS = 80

_BREAK = re.compile(  # It starts with a class of characters, for which Python searches quickly.
    r"[.!?\n](?:(?<=\n)\s*"
    r"|(?<!\d\.)(?<!e\.g\.)(?<!i\.e\.)\s+"  # As in "Done. Next"
    r"|(?<=\d\d\.)\s+(?=[A-Z]))"  # As in "It is on port 81. Next"
)
_LEAD = r"(?:(?:ok|okay|good|great|perfect|right|now|next|first|then|finally|also|so|and)\b\W+){0,3}"
_NARRATION_OPENING = (
    rf"{_LEAD}(?:let me|let['’]s|i['’]ll|i will|i['’]m going to|i need to|i['’]m now)\b"  # As in "Now let me look"
    r"(?! (?:\w+ )?(?:refund|send|credit|ship|waive|call|email))"  # To a customer, a promise is the outcome.
    r"|now,? (?:add|update|run|fix|check|remove|create|verify|for|to|the)\b"  # As in "Now update the schema"
    r"|(?:checking|looking into|running|reading|fetching|searching|waiting|standing by|working on|one moment)\b"
)
_NARRATION_WORDS = (  # As in "I now have the full picture"
    r"i (?:now )?(?:have|see|understand) (?:\w+ ){0,3}(?:picture|context|understanding|everything|enough)\b"
)
_ANNOUNCEMENT_OPENING = (
    r"(?:summary(?: of \w+)?|(?:\w+ )?changes(?: made)?|what (?:was )?(?:changed|done)|\w+ complete|insight)\W*$"
    r"|the (?:fix|change|refactoring|implementation) is (?:complete|done|in place)\W*$"  # As in "The fix is done."
    # As in "All 3 fixes are done."
    r"|all \w+ (?:\w+ )?(?:are )?(?:complete|done|implemented|applied)\w*(?: and \w+)?\W*$"
)
_ANNOUNCEMENT_WORDS = (
    r"here(?:['’]s| is| are) (?:\w+ ){0,3}"  # As in "Here is a summary:"
    r"(?:summary|overview|recap|what|changes|analysis|assessment|review)\b(?:.{0,60}|.*:)$"
)
_CHECK = r"(?:tests?|checks?|hooks?|lint\w*|builds?|typecheck|ci|suite|everything)"
_PASSING = r"(?:pass(?:es|ed|ing)?|green|clean(?:ly)?|succeed(?:s|ed)|successful(?:ly)?|compiles?)"
_NO_CONDITION = r"(?!.*\b(?:only|when|if|unless|because|but|except)\b)[^;:—]{0,50}:?$"
_ROUTINE_REPORT = (
    rf"(?:[\w`,-]+ ){{0,4}}{_CHECK}\b[^.;:—]{{0,30}}\b{_PASSING}\b{_NO_CONDITION}"  # As in "All 12 tests pass."
    rf"|all (?:\w+ )?{_PASSING}\b.{{0,60}}$"  # As in "All green"
    r"|(?:done\W+)?(?:(?:all |the )*changes (?:\w+ ){0,2})?(?:committed|pushed)\b"  # As in "Committed as 4f2a9c1"
    r"|(?:commit|push) (?:was )?succe"  # As in "Commit succeeded."
    r"|(?:done\W+)?(?:pr|pull request|commit) (?:\S+ )?(?:is )?(?:created|opened|merged|up|ready)\b"
)
_PLEASANTRY_OPENING = (
    r"(?:i['’]m |i am |so |always )?(?:glad|happy)\b|you['’]re (?:very )?welcome"
    r"|my pleasure|no problem|any ?time\W*$"
    r"|(?:thanks|thank you|hello|hi|good (?:morning|luck)|have a|take care|enjoy|hope)\b[^,:;—]{0,50}$"
    r"|(?:i['’]m |i am )?(?:so |very )?sorry\b[^,:;—]{0,60}$"  # As in "Sorry to hear that."
    r"|(?:great|good) (?:to hear|question|call|point|idea)\b[^:;—]{0,40}$"
)
_PLEASANTRY_WORDS = r"anything else\b|let (?:me|us) know\b|feel free\b|can i help\b|may i help\b"
_CONCESSION = (
    r"you(?:['’]re| are| were) (?:\w+ )?(?:right|correct)\b|(?:good|great|nice) catch\b"
    r"|my (?:mistake|bad|error)\b"
    r"|i (?:was wrong|misread|misunderstood|stand corrected)\b"
    r"|apolog\w+ for the (?:confusion|mistake|error)\b"
)
_ONLY_CONCESSION = rf"(?:{_CONCESSION}).{{0,15}}$"  # As in "You're right, I missed it."
_NARRATION = Wording(opening=_NARRATION_OPENING, words=_NARRATION_WORDS)
_FILLER = Wording(
    opening=f"{_NARRATION_OPENING}|{_ANNOUNCEMENT_OPENING}|{_ROUTINE_REPORT}|{_PLEASANTRY_OPENING}|{_ONLY_CONCESSION}",
    words=f"{_NARRATION_WORDS}|{_ANNOUNCEMENT_WORDS}|{_PLEASANTRY_WORDS}",
)
_CONCEDES = Wording(words=_CONCESSION)
_OFFERS_MORE = re.compile(r"(?i)\banything else\b|\b(?:can|may) i help\b|\bwhat(?:['’]s| is)? next\b")
_ASKS_FOR = re.compile(r"(?i)^\W*(?:please )?(?:tell|send|give|share|provide|confirm) (?:me|us|your)\b")
_WORD = re.compile(r"[^\W_]+")
_EMPTY_WORDS = STOP_WORDS - {"no", "not"} | frozenset(
    """ok okay sure done added noted saved updated fixed got understood great good perfect excellent right alright
    course certainly absolutely set finished complete completed now everything ready changes implemented clean works
    looks welcome congratulations wonderful""".split()  # noqa: SIM905
)


def substance_span(reply: str) -> tuple[int, int]:
    """Return where a reply starts and stops saying something. The two are equal if it says nothing."""
    head = list(_sentence_spans(reply, 0, _END_CHARS))
    if len(reply) > _END_CHARS:
        head = _after_preamble(reply, head)
    start = next((low for low, high in head if not is_filler(reply[low:high])), None)
    if start is None:
        if len(reply) <= _END_CHARS:
            return 0, 0
        last_start = head[-1][0] if head else 0  # The rest has not been looked at, and may say something.
        return last_start, len(reply)
    tail = list(_sentence_spans(reply, max(start, len(reply) - _END_CHARS), len(reply)))
    end = next((high for low, high in reversed(tail) if not is_filler(reply[low:high])), len(reply))
    return start, end


def is_outcome(reply: str) -> bool:
    """Whether a reply tells of a result. A short one that leads on to more work or to a question does not."""
    if len(reply) > _END_CHARS:
        return True
    if len(reply) <= _SHORT_REPLY_CHARS and is_under_way(reply):
        return False
    return not all(is_filler(reply[low:high]) for low, high in _sentence_spans(reply, 0, len(reply)))


@lru_cache(8)  # Splitting a session asks about the same reply several times.
def is_under_way(reply: str) -> bool:
    """Whether a reply ends by saying what the agent is about to do."""
    last = _last_sentence(reply)
    if last.endswith(":"):
        return True
    return _NARRATION.is_in(last) and "know" not in last  # "Let me know" is a farewell.


def is_clarifying(reply: str) -> bool:
    """Whether a short reply asks for something that the request left open."""
    if len(reply) > _SHORT_REPLY_CHARS:
        return False
    sentences = [reply[low:high] for low, high in _sentence_spans(reply, 0, len(reply))]
    return any(is_question(sentence) and not _OFFERS_MORE.search(sentence) for sentence in sentences[-2:])


def concedes(reply: str) -> bool:
    """Whether a reply starts by admitting a mistake."""
    return _CONCEDES.is_in(reply[:_CONCESSION_CHARS])


def sentence_spans(reply: str) -> list[tuple[int, int]]:
    """Return where each sentence or line of a reply starts and ends."""
    return list(_sentence_spans(reply, 0, len(reply)))


def _after_preamble(reply: str, sentences: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Leave out the first few sentences of a long reply if they lead up to narration, as in "Let me sum that up"."""
    for number, (low, high) in reversed(list(enumerate(sentences[:_PREAMBLE_SENTENCES]))):
        if high <= _SHORT_REPLY_CHARS and _NARRATION.is_in(reply[low:high]):
            return sentences[number + 1 :]
    return sentences


def is_question(sentence: str) -> bool:
    """Whether one sentence asks something, or asks for something."""
    return sentence.rstrip("*_) ").endswith(("?", "？")) or bool(_ASKS_FOR.match(sentence))


def is_filler(sentence: str) -> bool:
    """Whether one sentence of a reply says nothing that would be of use later."""
    if len(sentence) > _MAX_FILLER_CHARS:
        return False
    if _EMPTY_WORDS.issuperset(_WORD.findall(sentence.lower())):
        return True
    return is_question(sentence) or _FILLER.is_in(sentence)


def _last_sentence(reply: str) -> str:
    spans = list(_sentence_spans(reply, max(0, len(reply) - _SHORT_REPLY_CHARS), len(reply)))
    if not spans:
        return ""
    start, end = spans[-1]
    return reply[start:end]


def _sentence_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the spans of the sentences and lines between two positions."""
    end = min(end, len(text))
    for gap in _BREAK.finditer(text, start, end):
        sentence = text[start : gap.end()].rstrip()
        if sentence:
            yield start, start + len(sentence)
        start = gap.end()
    if start < end:
        yield start, end
