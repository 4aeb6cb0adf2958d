"""Find the rules and reasons that people state in passing, in the middle of work: "Fix it, and never push to main".

A sentence is cut only where what follows stands alone, and keeps its reasons and exceptions to the end.
An argument named `plain` is in lower case, with its contractions spelled out.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memd.distill.rules import classify_clause, clauses
from memd.distill.rules.clauses import Clause
from memd.distill.rules.passing_patterns import PATTERN_GROUPS
from memd.memories.vocabulary import IMPERATIVE, TROUBLE, any_of
from memd.protocol import Kind
from memd.text.contractions import expand_contractions

_SEEN_ON_SCREEN = any_of(
    r"""visible shown? shows display\w* hidden hide expand\w* collaps\w* render\w* highlight\w* button modal tooltip
    icon tab column dropdown sidebar screenshot click\w*"""
)
_OPENERS = any_of(
    r"""(?:make_sure|ensure|be_sure)(?:_that|_to)? in_(?:such_)?a_way_that remember(?:_that|_to)? keep_in_mind(?:_that)?
    it(?:_is|['’]s)_(?:important|critical|essential)_that i_told_you(?:_to|_that)? (?:as|like)_i_said"""
)
_NEW_CLAUSE = any_of(rf"i we you our the all every each no only always never don['’]?t make ensure {IMPERATIVE}")
# In the samples, | marks where the rule would begin.
_AFTER_PUNCTUATION = r"(?:[,;:]| [-–—]{1,2}) +(?:(?:and|but|also|especially|please) )*"  # fix it, and also |
_AFTER_CONJUNCTION = rf",? (?:but|and) (?:also |please )?(?={_NEW_CLAUSE}\b)"  # fix it but | never push
_AFTER_OPENER = rf"\b{_OPENERS},? (?!you )"  # make sure that |
_JOINT = re.compile(rf"(?i){_AFTER_PUNCTUATION}|{_AFTER_CONJUNCTION}|\(|{_AFTER_OPENER}")
"""A place in a sentence after which a rule could begin."""
_OPINION = re.compile(r"(?i)\bi think (?=it['’]?s (?:better|best|safer)|it is (?:better|best|safer))")
# Where a rule ends because a request follows: "..., now can you".
_BEFORE_REQUEST = "(?:[,;]| [-–—]{1,2}|,? (?:and|but|so))(?: (?:and|but|so|then|now))* "  # ", and then "
_REQUEST_OPENINGS = (
    "(?:can|could|would|will) (?:you|we)",
    "let['’]?s|what|how|why|go ahead|now |then |i think ",
    "(?<=so )(?:this|that) is",
    "please (?!never|always|do)",  # "Please never ..." goes on with the rule.
)
_NEXT_REQUEST = re.compile(f"(?i){_BEFORE_REQUEST}(?:{'|'.join(_REQUEST_OPENINGS)})")
_HEDGES = (
    "if|unless|when|whether|what|why|how",  # A condition or a question
    "maybe|may be|perhaps|might|could|would|in case",  # A doubt
    r"says?|said|claims?|suggest\w*",  # Someone else's words
    r"either|for example|e\.g|like if",  # An example
    "so that|to (?:check|see|test|verify)",  # A purpose
)
_HEDGED = re.compile(rf"\b(?:{'|'.join(_HEDGES)})\b")
_ASKS = re.compile(r"(?i)(?:is|are|does|did|should|can|will|do(?= (?:you|we|i)\b))\b")
_SETS_A_SCENE = re.compile(r"(?i)(?:for|during|while|in|on|at|under|with|without|after|before|once)\b")
_NEGATION = re.compile(r"(?i)n['’]?t\b|\b(?:not|never|no need|disagree)\b")
_UNFINISHED = re.compile(r"(?i)(?:n['’]?t|\bnot|\bnever|\bever),|(?:n['’]?t|\bnot|\bnever|\bever)$")
_SETS_A_TIME = re.compile(
    r"(?i)\b(?:for (?:now|today|the moment|this \w+)|this (?:time|once)|today|temporarily|until)\b"
)
_SIGNS_OF_THE_MOMENT = (
    "yet|for now|right now|just now|today|this time|at the moment",
    "(?<!convention )(?<!rule )here",  # But not "the rule here".
    r"first(?!\w| \w)",  # As in "run the tests first"
    "anything",
    "(?:for|in) this (?!repo|project|code|app)",  # As in "in this file"
    "until|till|may be",
    r"the (?:changes?|plan|pr|fix|issue|rest|comments?)\b",
)
_FOR_THE_MOMENT = re.compile(rf"\b(?:{'|'.join(_SIGNS_OF_THE_MOMENT)})")
_LATER_CLAUSE = re.compile(r"(?:,| because| since) (?:\S+ ){2,}yet$")
_TAG_QUESTION = re.compile(r"\b(?:right|correct|no|or|is not it|isn't it)\W*$")
_TROUBLE = re.compile(rf"\b(?!\d+ \w+s\b)(?:{TROUBLE}|caus(?:es|ing)|incorrectly)\b")
_ON_SCREEN = re.compile(rf"\b{_SEEN_ON_SCREEN}\b")
_QUOTED = re.compile(r"`[^`]*`|\"[^\"]*\"")
# "Never do that again", "How many times ..."
_RULES_ABOUT_THAT = (
    r"(?:always|never|do not ever) \w+ (?:it|this|that|them|so)\b",  # As in "never do that"
    r"do not \w+ (?:it|this|that) again",
    r"stop \w+ing (?:this|that)\b",
    r"(?:from now on|going forward|next time),? .*\b(?:this|that|it)\b",  # As in "next time, do it this way"
)
_CLAUSE_START = r"(?:^|[,;:] |\b(?:and|but|please|you|should|must) )"
_SAID_BEFORE = r"\b(?:how many times|i (?:have )?(?:already )?told you|i keep telling you)\b"
_VAGUE_RULE = re.compile(f"{_CLAUSE_START}(?:{'|'.join(_RULES_ABOUT_THAT)})|{_SAID_BEFORE}")
_OPENS_VAGUELY = re.compile(r"(?:i think )?(?:it|this|that(?! is why)|these|those|they|both|same|which|then)\b")
_MASK = re.compile(r"[\0-\2]")  # What was left in place of a paste or a quotation.
_MIN_WORDS = 4
_MAX_SURE_WORDS = 32
_MAX_WORDS = 45


class PassingRule(NamedTuple):
    """A rule or a reason, found in a sentence. Unless it is `sure`, it is only suggested to the person."""

    text: str
    """As it stands in the sentence."""
    kind: Kind
    sure: bool


def find_rule(sentence: str) -> PassingRule | None:
    """Return the rule or reason that a sentence states: a sure one if there is any, and else the longest."""
    first = None
    for start in _possible_starts(sentence):
        rule = _rule_at(sentence, start)
        if rule and rule.sure:
            return rule
        first = first or rule
    return first


def is_about_the_screen(plain: str) -> bool:
    """Whether a clause tells how the product should look, which is a task and no rule."""
    return bool(_ON_SCREEN.search(plain))


def is_vague_rule(sentence: str) -> bool:
    """Whether a sentence permanently forbids or demands something that it names only as "that" or the like."""
    return not sentence.endswith("?") and bool(_VAGUE_RULE.search(expand_contractions(sentence.lower())))


def stands_alone(text: str) -> bool:
    """Whether a statement would be understood without its conversation, and is no question."""
    clause = clauses.as_one_clause(text)
    return not (clause.asks or is_vague_rule(text) or classify_clause.needs_its_conversation(_without_reason(clause)))


def opens_clearly(plain: str) -> bool:
    """Whether a sentence starts with something other than a pointer into its conversation."""
    return not _OPENS_VAGUELY.match(plain)


def _possible_starts(sentence: str) -> Iterator[int]:
    """Yield the places where a statement could begin, up to the first word that makes the rest doubtful."""
    first = sentence.find(clauses.as_one_clause(sentence).text)
    yield first
    if opinion := _OPINION.search(sentence, first):
        yield opinion.end()
    for joint in _JOINT.finditer(sentence, first):
        before = _QUOTED.sub("", sentence[first : joint.start()])
        if _HEDGED.search(before.lower()) or _ASKS.match(before) or _SETS_A_TIME.search(before):
            return
        is_quoted = "`" in before or '"' in before
        is_aside = joint[0] == "(" and not sentence.startswith("we ", joint.end())
        if not (is_quoted or is_aside or _governs_the_rest(before, joint[0])):
            yield joint.end()


def _governs_the_rest(before: str, joint: str) -> bool:
    """Whether the words before a joint negate or limit what follows it, so that a cut would change its meaning."""
    if _SETS_A_SCENE.match(before) and joint[0] == "," and "," not in before:
        return True
    if not _NEGATION.search(before):
        return False
    ends_a_clause = joint[0] in ",;" and "and" not in joint and not _UNFINISHED.search(before)
    return not (ends_a_clause or "but" in joint)


def _rule_at(sentence: str, start: int) -> PassingRule | None:
    """Return the rule that begins at *start*, if those words fit a pattern and hold beyond the moment."""
    request = _NEXT_REQUEST.search(sentence, start)
    text = clauses.trim_punctuation(sentence[start : request.start() if request else None])
    if text.count(")") > text.count("("):
        text = text[: text.rindex(")")]
    plain = expand_contractions(text.lower())
    words = len(plain.split())
    if not _MIN_WORDS <= words <= _MAX_WORDS or "?" in text or _TAG_QUESTION.search(plain):
        return None
    group = next((group for group in PATTERN_GROUPS if group.pattern.match(plain)), None)
    if not group or _MASK.search(text) or classify_clause.is_code(text):
        return None
    is_temporary = _FOR_THE_MOMENT.search(_LATER_CLAUSE.sub("", plain)) or _ON_SCREEN.search(plain)
    if is_temporary or classify_clause.is_unsure(plain) or plain.startswith(("which ", "then ")):
        return None
    is_trouble = _TROUBLE.search(_without_reason(clauses.as_one_clause(text)))
    is_clear = not is_trouble and (plain.startswith(("it is", "its")) or stands_alone(text))
    if not (is_clear or group.sure):
        return None
    return PassingRule(text, group.kind, sure=group.sure and is_clear and words <= _MAX_SURE_WORDS)


def _without_reason(clause: Clause) -> str:
    return re.sub(r",? (?:because|since|as|so|which|otherwise) .*", "", clause.plain)
