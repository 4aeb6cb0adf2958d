"""A linear classifier over words, word pairs and word classes, for the statements that no pattern foresees.

tests/bench/train.py makes `weights.tsv` from the examples in tests/data/training. Run it after changing `features`.
"""

import math
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise

from memd.distill.rules import patterns
from memd.memories.vocabulary import ATTRIBUTE, CONDITION, KIN, LATER, NUMBER, ROLE, TROUBLE, any_of
from memd.protocol import Kind

KINDS: tuple[Kind, ...] = ("fact", "preference", "decision", "open_item")
_BIAS = ""
"""The feature that every clause has."""
_WORDS_PER_LENGTH_STEP = 4
_OPENING_WORDS = 3
_WORD = re.compile(r"[a-z]+(?:['./_-]\w+)*|\d\w*|[:>]")
_LATER = re.compile(rf"\b{LATER}\b")
_PROPER = re.compile(r" (?!I\b)[A-Z]")
_CLASSES = {
    "NUMBER": rf"{NUMBER}|\d\w*",
    "WHEN": any_of(
        r"""\w+days? january february march april june july august september october november december weekends?
        weekly monthly nightly daily yearly quarterly mornings evenings nights spring summer autumn winter years?"""
    ),
    "KIN": KIN,
    "ROLE": ROLE,
    "CONDITION": CONDITION,
    "TROUBLE": TROUBLE,
    "TOOL": patterns.TOOL.pattern,
    "AT_HAND": any_of(
        r"""buttons? modal sidebar header footer page dialog dropdown form field icon label tooltip spinner toast menu
        function method variable loop line diff import output response value call check helper param\w* argument class
        file branch commit pr run result message row column component handler view screen link text title list"""
    ),
    "ATTRIBUTE": ATTRIBUTE,
    "GROUP": any_of(
        "team company customers users clients legal security ops finance org office family everyone people"
    ),
    "PATH": r".*[./_].*",
    "ING": r"\w{3,}ing",
    "ED": r"\w{3,}ed",
    "S": r"\w{2,}[^su]s",
}
_CLASS = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _CLASSES.items()))


def features(text: str, plain: str, rule: str) -> set[str]:
    """Return the names of the features of a clause.

    *plain* is *text* in lower case with contractions spelled out. *rule* says how strong a pattern the clause fits:
    "none", "weak" or "strong".
    """
    words = _WORD.findall(plain)
    classes = [_class_of(word) for word in words]
    found = {_BIAS, f"rule {rule}", f"length {len(words) // _WORDS_PER_LENGTH_STEP}", *words, *classes}
    found.update(_pairs(words), _pairs(classes))
    found.add(f"^^ {' '.join(classes[:_OPENING_WORDS])}")  # How the clause opens.
    if _LATER.search(plain):
        found.add("LATER")
    if _PROPER.search(text):
        found.add("PROPER")
    return found


def classify(found: set[str]) -> tuple[float, Kind]:
    """Return how likely a clause with these features is to stay true and useful, and its likeliest kind of memory."""
    weights = _weights()
    rows = [weights[name] for name in found if name in weights]
    lasting_score, *kind_scores = map(sum, zip(*rows, strict=True))
    chance = 1 / (1 + math.exp(-lasting_score))
    return chance, KINDS[kind_scores.index(max(kind_scores))]


def _pairs(tokens: list[str]) -> Iterator[str]:
    """Return each two neighbouring tokens as one feature. "^" and "$" stand for the two ends."""
    return map(" ".join, pairwise(["^", *tokens, "$"]))


@lru_cache(16_384)
def _class_of(word: str) -> str:
    """Return the name of the first class that a word is in, or else the word."""
    match = _CLASS.fullmatch(word)
    return str(match.lastgroup) if match else word


@cache
def _weights() -> dict[str, tuple[float, ...]]:
    """Return each feature's weights: the first for whether a clause lasts, and then one for each of `KINDS`."""
    rows = (line.split("\t") for line in files(__package__).joinpath("weights.tsv").read_text().splitlines())
    return {name: tuple(map(float, numbers)) for name, *numbers in rows}
