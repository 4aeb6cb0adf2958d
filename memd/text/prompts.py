"""Tell what a prompt does: start a subject, move the present work along, or correct the last reply."""

import re
from collections.abc import Iterator
from functools import lru_cache

from memd.text.wording import Wording
from memd.text.words import STOP_WORDS

_MAX_ROUTINE_CHARS = 300


def _with_endings(words: str) -> frozenset[str]:
    """Return the words with their regular endings. The forms that are not real words do no harm."""
    found = set()
    for word in words.split():
        stem = word.removesuffix("e")
        found |= {
            word,
            f"{word}s",
            f"{word}es",
            f"{stem}ed",
            f"{stem}ing",
            f"{word}{word[-1]}ed",
            f"{word}{word[-1]}ing",
        }
    return frozenset(found)


_THANKS = frozenset(
    """hi hello hey morning thanks thank thx ty cheers bye goodbye great nice cool perfect awesome excellent lovely
    brilliant wonderful appreciated appreciate lot much helped helpful trick worked works solved sorted merci danke
    gracias""".split()  # noqa: SIM905
)
_ASSENT = _with_endings(
    """yes yeah yep yup ya y ok okay k kk sure fine good right alright correct exactly agree approve confirm lgtm sound
    look go ahead continue proceed resume carry keep try retry start finish pls plz let nope stop wait cancel skip
    hmm oh ah well sorry sense oui ja si sí"""
)
_CHORES = _with_endings(
    """commit push pull merge rebase squash amend stage stash git github gh pr branch main master origin remote
    upstream checkout run rerun test lint linter format fmt build rebuild typecheck ci suite ship message request draft
    create open raise submit uncommitted unstaged pending locally directly feature round"""
)
_STEPS = _with_endings(
    """fix add apply implement address resolve handle make made change update remove delete revert undo use take pick
    choose check verify review show explain tell give put write leave ignore need want think see get got work help
    done pass fail ensure clean save read mean know say said ask like tackle simplify improve"""
)
_POINTERS = _with_endings(
    """one two three four five six seven eight nine ten first second third fourth fifth last next previous latest top
    both each every other another rest remain above below same former latter only more less few couple item point
    option approach step issue problem bug error finding suggestion recommendation improvement comment feedback thing
    stuff part way idea plan task phase number list code file diff recommend suggest propose mention high medium low
    minor major critical important severity priority new current everything anything something now here up out
    back off over through once still yet already too very really quick quickly after before until instead except
    else actually maybe far whole require care well completely properly"""
)
_WITHOUT_SUBJECT = STOP_WORDS | _THANKS | _ASSENT | _CHORES | _STEPS | _POINTERS
_CLOSING = STOP_WORDS | _THANKS | _CHORES
_OFTEN_MISTYPED = """commit continue proceed please thanks changes merged push tests approved ahead implement
    recommended severity issues this that them yes""".split()  # noqa: SIM905
_UNLIKE_OTHER_WORDS = ("commit", "continue", "proceed", "implement", "recommended", "severity")
"""No usual word is one letter away from these, as "charges" is from "changes"."""

_WORD = re.compile(r"[^\W_]+(?:[._/][^\W_]+)*")  # As in "tax.py"
_CONTRACTION = re.compile(r"(?i)n['’]t\b")
_LIST_MARK = re.compile(r"[a-z]?\d{1,2}[a-z]?|[a-z]")  # As in 3, p1, 2b or b
_REAL_QUESTION = re.compile(
    r"(?i)\b(?:how|why|where|when|which|what \w+) (?:do|did|does|should) (?:i|we)\b"  # As in "How do we run the tests?"
    r"|\b(?:what|which|where)(?:['’]s| \w+)? (?:my|our)\b"  # As in "What is my plan?"
    r"|\bwhat did (?:i|we|you)\b"  # As in "What did we change?"
)
_NUMBERED_CHOICE = re.compile(
    r"\b(?i:(?=[adfiopst]))"  # The first letters of what follows, which rule out most words at a glance.
    # As in "option B"
    r"(?:(?i:option|approach|item|point|suggestion|finding|alternative|proposal)s? #?(?:\d{1,2}|[A-D])"
    # As in "fix 2 and 4"
    r"|(?i:fix|do|apply|implement|address|skip) #?\d{1,2}(?:\s*[-–,&]\s*| and | to )#?\d{1,2}"
    r"|(?i:the (?:\w+ ones|(?:\w+ )?above)))\b"  # As in "the unused ones"
)
_PLAN = re.compile(
    r"(?i)\s*(?:(?:please )?implement (?:the following|this) plan:"
    r"|A previous agent produced the plan below[^#]{0,300}?and verification\.)\s*"  # Codex, in a fresh context
)
_DENIAL = r"(?:no|nope|wrong|incorrect|not quite|not really|actually|correction|wait|but)\b(?! (?:problem|worries))"
_NO_CHANGE = r"same (?:error|problem|issue|thing)|no (?:luck|change)|did(?: not|n['’]?t) (?:work|help)"
_REVERSAL = r"(?:please )?(?:revert|undo|roll back)\b"
_VERDICT = (
    r"(?:that|this|it|you)(?:['’]s|['’]re| is| was| are) (?:\w+ )?"
    r"(?:wrong|incorrect|mistaken|false|not (?:right|true|correct|it|what))\b"  # As in "That's plain wrong"
)
_FAILURE = (
    # As in "It didn't help"
    r"(?:that|this|it)(?: \w+)? (?:did|does|has)(?: not|n['’]?t) (?:work|help|fix|solve|change)"
    # As in "Still jamming"
    r"|still (?:\w+ing|fails?|broken|not|no|the same|happens|gets?|sees?|does|doesn|isn|\w+s\b)"
)
_REMINDER = r"i (?:meant|said|asked for|told you)\b"
_CORRECTION = Wording(opening=f"{_DENIAL}|{_NO_CHANGE}|{_REVERSAL}", words=f"{_VERDICT}|{_FAILURE}|{_REMINDER}")
_DECLINING = re.compile(r"(?i)\W*(?:no|nope)\W+(?:thanks|thank you|need|that['’]s (?:all|it|everything))")
_OPENING_CHARS = 160
_WRAP_UP = re.compile(
    r"(?i)^(?:\W|then|and|now|ok|okay|yes|please|great|let['’]s)*(?:commit|push)\b"  # As in "Commit, with a changelog"
    r"|\b(?:and|then) (?:commit|push)(?: \w+)?\W*$"  # As in "Update the changelog and commit"
)
_MOST_WRAP_UP_SUBJECTS = 1
_CARRIES_ON = re.compile(
    # As in "Yeah, do the lengths only", or a link or a log that was pasted
    r"(?i)(?:yes|yeah|yep|no|nope|ok|okay|cool|great|nice|sure|hmm+|oh|ah|but|and|also|so|then|well|wait)\b"
    r"|(?:what|why|how|which|where|is|are|does|did|those|these|that)\b"  # A question without its mark, or a pointer
    r"|\w+ (?:it|that|them|those)\b(?! (?:so|possible))"  # As in "Address it then"
    r"|https?:|[^\w\"'`]"
)


def subject_words(prompt: str) -> list[str]:
    """Return the words that say what a prompt is about, and could not be said of any work."""
    return [word for word in _words(prompt) if not _is_general(word)]


def is_routine(prompt: str) -> bool:
    """Whether a prompt has no subject of its own, as "commit", "yes please" and "fix the first two" have none."""
    if len(prompt) > _MAX_ROUTINE_CHARS:
        return False
    return all(map(_is_general, _words(prompt))) and not _REAL_QUESTION.search(prompt)


def points_back(prompt: str) -> bool:
    """Whether a prompt can be understood only with the conversation that it is part of."""
    return is_routine(prompt) or (len(prompt) <= _MAX_ROUTINE_CHARS and bool(_NUMBERED_CHOICE.search(prompt)))


def is_closing(prompt: str) -> bool:
    """Whether a routine prompt only thanks or asks for a chore, so that its reply adds nothing to the outcome."""
    if not is_routine(prompt) or is_correction(prompt):
        return False
    words = {_WORD_BY_TYPO.get(word, word) for word in _words(prompt)} - STOP_WORDS
    if words & _ASSENT and not words & (_CHORES | {"thanks", "thank"}):
        return False
    return bool(words & _CLOSING) and not words & {"fix", "implement", "apply", "address"}


def is_wrap_up(prompt: str) -> bool:
    """Whether a prompt asks to commit or push the work, and for little besides."""
    if len(prompt) > _OPENING_CHARS or not any(chore in prompt.lower() for chore in ("commit", "push")):
        return False
    return bool(_WRAP_UP.search(prompt)) and len(subject_words(prompt)) <= _MOST_WRAP_UP_SUBJECTS


def names_a_task(prompt: str) -> bool:
    """Whether the start of a prompt tells, to someone who has not read the conversation, what was to be done."""
    opening = prompt[:_OPENING_CHARS]
    return not (points_back(prompt) or _CARRIES_ON.match(opening) or "?" in opening or is_correction(prompt))


def is_correction(prompt: str) -> bool:
    """Whether a prompt starts by saying that the last reply was wrong, or did not help."""
    opening = prompt[:_OPENING_CHARS]
    return not _DECLINING.match(opening) and _CORRECTION.is_in(opening)


def plan_start(text: str) -> int:
    """Return where the plan starts in a message that hands an approved plan to the agent, or else 0."""
    lead = _PLAN.match(text)
    return lead.end() if lead else 0


def _words(prompt: str) -> Iterator[str]:
    """Yield a prompt's words one by one, since the first few mostly show that it has a subject."""
    return (word[0] for word in _WORD.finditer(_CONTRACTION.sub("", prompt).lower()))


@lru_cache(4096)
def _is_general(word: str) -> bool:
    """Whether a word, even if mistyped, could be said of any work."""
    if word in _WITHOUT_SUBJECT or word in _WORD_BY_TYPO or _LIST_MARK.fullmatch(word):
        return True
    return any(_differs_by_a_letter(word, usual) for usual in _UNLIKE_OTHER_WORDS)


def _differs_by_a_letter(word: str, usual: str) -> bool:
    """Whether *word* is *usual* with one letter replaced or added."""
    if len(word) == len(usual):
        return sum(typed != meant for typed, meant in zip(word, usual, strict=True)) == 1
    if len(word) != len(usual) + 1:
        return False
    return any(word[:position] + word[position + 1 :] == usual for position in range(len(word)))


def _typos_of(word: str) -> list[str]:
    """Return *word* with a letter doubled, swapped with the next, or dropped. A first letter is rarely dropped."""
    doubled = [word[: position + 1] + word[position:] for position in range(len(word))]
    swapped = [
        word[:position] + word[position + 1] + word[position] + word[position + 2 :]
        for position in range(len(word) - 1)
    ]
    dropped = [word[:position] + word[position + 1 :] for position in range(1, len(word))]
    return doubled + swapped + dropped


def _word_by_typo() -> dict[str, str]:
    """Return what each likely typo was meant to be. A typo that is a word of its own is left out."""
    meant: dict[str, str] = {}
    for word in _OFTEN_MISTYPED:
        meant |= {typo: word for typo in _typos_of(word) if typo not in _WITHOUT_SUBJECT}
    return meant


_WORD_BY_TYPO = _word_by_typo()
