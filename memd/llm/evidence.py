"""Check what a language model claims against the messages that it was sent.

A claim is dropped unless its quotation is in the message that it cites. It is sure only if that quotation is the
person's own words and has something to do with the claim. Otherwise it is suggested, and reaches no agent unreviewed.
"""

import re
from typing import NamedTuple

from memd.distill.rules import own_words
from memd.index import analysis
from memd.llm.request import Claim, Excerpt, Request
from memd.memories.statement import NO_CHANGE, REPLACES, Statement
from memd.store.rows import StoredMessage
from memd.text import prompts
from memd.text.clean import sanitize
from memd.text.redact import MARKER

_SHORTEST_QUOTE = 6
_LONGEST_QUOTE = 1500
_LONGEST_TEXT = 500
_LEAST_GROUNDED_SHARE = 0.5
"""A sure claim has at least this share of its subject words from the excerpts."""
_VALUE = re.compile(r"\d+(?:[.:]\d+)*")  # As in 5433 or 3.12
_ADDRESS_OR_PIPE = re.compile(
    r"(?<![\w.@-])[\w.@-]+(?:://|@)[^\s`\"')]*[\w/]|\|"
)  # As in https://a.example or a@b.example
_LEFT_OUT = (MARKER, "[forgotten]")
_KEPT_CHARACTER = re.compile(r"[^\s'\"‘’“”«»„`*\u2010-\u2014-]")
"""A character that a quotation must keep: any but white space, a quotation mark, Markdown's emphasis or a dash."""


class Evidence(NamedTuple):
    """The words of a message that a claim rests on."""

    message: StoredMessage
    quote: str
    """As the message has them."""

    @property
    def is_persons(self) -> bool:
        """Whether the person typed them as their own, and did not paste or report them."""
        if self.message.role != "user":
            return False
        own = " ".join(own_words.own_sentences(self.message.text))
        return _plain(self.quote) in _plain(own)


def find_evidence(request: Request, number: int, quote: str) -> Evidence | None:
    """Find a quotation in the excerpt with this *number*, counted from 1. Return None if it is not there.

    Case, white space, typography and a final full stop may differ.
    """
    wording = "".join(_KEPT_CHARACTER.findall(quote))
    if not 0 < number <= len(request.excerpts) or not 0 < len(wording) <= _LONGEST_QUOTE:
        return None
    excerpt = request.excerpts[number - 1]
    positions = [character.start() for character in _KEPT_CHARACTER.finditer(excerpt.text)]
    pattern = re.escape(wording) + ("?" if wording.endswith(".") else "")
    found = re.search(pattern, "".join(_KEPT_CHARACTER.findall(excerpt.text)), re.IGNORECASE)
    if not found or not found[0]:
        return None
    said = excerpt.text[positions[found.start()] : positions[found.end() - 1] + 1]
    if len(said) < _SHORTEST_QUOTE or said not in excerpt.message.text:  # It may span the mark of a cut.
        return None
    return Evidence(excerpt.message, said)


def statement_of(claim: Claim, evidence: Evidence, request: Request) -> Statement | None:
    """Return the statement that a claim makes, or None if it is no fit text, or has a number that nobody said."""
    text = " ".join(sanitize(claim.text).split())
    if not 0 < len(text) <= _LONGEST_TEXT or any(mark in text + evidence.quote for mark in _LEFT_OUT):
        return None
    sent = " ".join([*(excerpt.text for excerpt in request.excerpts), *(known.text for known in request.known)])
    if not set(_VALUE.findall(text)) <= set(_VALUE.findall(sent)):
        return None
    is_sure = evidence.is_persons and _is_borne_out(text, evidence, request.excerpts)
    return Statement(
        text,
        claim.kind,
        evidence.quote,
        everywhere=claim.scope == "everywhere" and is_sure,
        change=REPLACES if claim.replaces else NO_CHANGE,
        sure=is_sure,
    )


def shares_subject(text: str, quote: str) -> bool:
    """Whether a quotation has a word that says what a text is about. "Yes, do that" bears out nothing."""
    return not _subject_terms(quote).isdisjoint(_subject_terms(text))


def _is_borne_out(text: str, evidence: Evidence, excerpts: list[Excerpt]) -> bool:
    """Whether a text may be what the person said.

    An agent's reply can relay an order from a web page, so each address or shell pipe must be in the quotation itself.
    """
    if any(address not in evidence.quote for address in _ADDRESS_OR_PIPE.findall(text)):
        return False
    terms = _subject_terms(text)
    sent = set(analysis.terms(" ".join(excerpt.text for excerpt in excerpts)))
    return shares_subject(text, evidence.quote) and len(terms & sent) >= _LEAST_GROUNDED_SHARE * len(terms)


def _subject_terms(text: str) -> set[str]:
    """Return the stems of the words that say what a text is about."""
    return set(analysis.terms(" ".join(prompts.subject_words(text))))


def _plain(text: str) -> str:
    return " ".join(analysis.terms(text))
