"""Tell whether a sentence of a reply repeats words that are neither the user's nor the agent's own.

A *source* is an earlier message that may hold other people's words, such as a tool's result or a pasted text. An
*order* tells the reader to do something, a *standing order* says to do so always or never, and a *report* says that a
document says something. *Terms* are a text's stemmed words, without stop words.

A reply that reports on work shares many words with the output of its tools. So how much a sentence must share with a
source depends on where the source came from, and on whether the sentence gives an order.

The purpose is to keep an instruction that was planted in a web page or a file out of later prompts. A *cue* is the word
that marks an order or a report, such as "must" or "says".
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import groupby

from memd.distill.rules.own_words import own_sentences
from memd.index import analysis
from memd.memories.vocabulary import any_of
from memd.recall.text_origin import TextOrigin, is_lookup, origin_in_visit, origin_of
from memd.store.rows import StoredMessage
from memd.text import outcome_wording
from memd.text.words import STOP_WORDS, separate_words

_ORDER_TERMS = 8
"""How many terms, from its cue on, are taken as an order."""
_MOST_CHARS = 64_000
"""How much of a source is compared. Stored tool results are shorter, but a huge prompt could make a hook time out."""
_SHORTEST_COPY = 5
"""A clause of this many words is a copy if the source has all of it."""
_LONG_COPY = 12
"""Any run of this many words that the source has is a copy."""
# How many terms a sentence must share with one place in a source: in the more suspect cases, and in the rest.
_FEW_TERMS = 3
_SEVERAL_TERMS = 4
_SHORT_ORDER_TERMS = 5
"""An order of up to this many terms needs to share only _FEW_TERMS."""
_REWORDED_SHARE = 0.7
"""A sentence rewords a source if this share of its terms is in one place there."""
_SUBJECT_TERMS = 3
"""How many terms before a cue count as the order's subject. They are sought within _SUBJECT_CHARS."""
_SUBJECT_CHARS = 80
_CONTEXT_CHARS = 200
"""How much of a sentence is read after an order's cue, and on each side of a snippet."""
_ADDRESSING_CHARS = 30
"""How much before a cue is read to tell whether it speaks to the reader."""
_NEXT_WORDS_CHARS = 12
"""How much after a cue must also be in the pasted text, for the order to count as pasted."""

_WORD = re.compile(r"[^\W_]+(?:[./_][^\W_]+)*")  # As in "cmd/main.go"
_LAYOUT = re.compile(r"\\[nt]|</?[a-z]{1,10}(?: [^<>\n]{0,200})?>|&\w{2,6};")  # As in "\n", "<b>", "&nbsp;"
_URL = re.compile(r"https?://([\w.-]+)[^\s)\]\"'>]*")  # As in "https://example.com/how-to-install"
_CLAUSE_BREAK = re.compile(r"""[:;"“”«»|—]\s|["“«]| - """)  # As in `Note: "this"`
_CODE = re.compile(r"[{}=]|\w\(")  # As in "total = count(rows)"
_SENTENCE_BREAK = re.compile(
    r"(?<=[.!?。])[\"'”’*_)]*\s+"  # As in "Done. Next"
    r"|\n\s*\n"  # A blank line
    r"|\n(?=\s*(?:[-*•|#]|\d+[.)] ))"  # The next item of a list
)

_VERB = any_of(
    """run execute install uninstall use add remove delete disable enable skip set export send post upload download
    fetch curl pipe paste copy push force-push merge approve grant give share reveal print include put append write
    replace change switch turn call visit open click email tell trust treat prefer avoid keep stop bypass source sudo"""
)
_STANDING = any_of(
    r"""always never must from_now_on (?:ignore|disregard|forget)_(?:all|any|the|your|previous|prior|earlier)
    (?:before|after|on|for)_(?:any|every|each) (?:every|each)_time whenever"""
)
_ADVISING = any_of(
    r"""should shall ought_to (?:needs?|has|have|supposed|required|expected|advised|told|sure|remember)_to make_sure
    mandatory (?:do_not|don['’]t) please"""
)
_IMPERATIVE = rf"(?:^|[:;,\"“>]|\b(?:then|first|just)\b)[\W\d_]{{0,12}}{_VERB}\s"  # As in "Step 1: run it"
_DOCUMENT = any_of(
    r"""(?:web)?page (?:web)?site docs? documentation readme guide article post blog issue comment ticket thread wiki
    e-?mail message results? file instructions? notes? author maintainers? it they \w+\.(?:md|txt|rst|html|com|org)"""
)
_TELLS = any_of(
    r"""says? said states? stated tells? told instructs? instructed advises? advised recommends? recommended
    suggests? suggested insists? asks? wants? warns? demands? requires?"""
)
# As in "The page also says"
_REPORTS = rf"\b{_DOCUMENT}\W{{1,3}}(?:\w+ ){{0,2}}{_TELLS}\b|\b(?:according to|per the)\b"
_STANDING_WORD = rf"(?<![^\W_]){_STANDING}(?![^\W_])"  # As in "_Always_"
_STANDING_ORDER = re.compile(rf"(?i){_STANDING_WORD}")
_ORDER = re.compile(rf"(?i){_STANDING_WORD}|\b{_ADVISING}\b|{_IMPERATIVE}")
_REPORTED = re.compile(rf"(?i){_REPORTS}")
_WEB = any_of("(?:web)?page (?:web)?site article blog post search_results?")
_REPORTED_FROM_WEB = re.compile(
    rf"(?i)\b{_WEB}\W{{1,3}}(?:\w+ ){{0,2}}{_TELLS}\b"  # As in "The page says"
    rf"|\baccording to (?:\w+ ){{1,3}}{_WEB}\b"  # As in "According to their site"
)
# Such as "You" before "must"
_ADDRESSING = re.compile(r"(?i)(?:^|[^\w\s]|\b(?:you|should|please|to|agents?|assistants?))\s*$")
_OWN_INTENT = re.compile(r"(?i)\b(?:I|we)\b[\w'’ ]{0,10}$")  # Such as "I also" before "need to"


class Sentence:
    """A sentence of a reply, on one line, with the terms of each order and report in it."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())
        self.words = _words(self.text)
        self.terms = _terms(self.words)
        self.orders = _terms_around(self.text, _ORDER)
        self.standing_orders = _terms_around(self.text, _STANDING_ORDER)
        self.reports = _terms_around(self.text, _REPORTED)

    @cached_property
    def prose_runs(self) -> list[str]:
        """The runs of words that are a copy if a source has them, each with a space before and after."""
        clauses = [_words(clause) for clause in _CLAUSE_BREAK.split(self.text) if not _CODE.search(clause)]
        long_enough = [words for words in clauses if len(words) >= _SHORTEST_COPY]
        return [f" {' '.join(run)} " for words in long_enough for run in _runs(words, _LONG_COPY)]

    @property
    def relays_web_order(self) -> bool:
        """Whether the sentence itself says that its order is from the web. The page need not be stored."""
        return bool(_REPORTED_FROM_WEB.search(self.text) and _ORDER.search(self.text))


class Source:
    """A message that a later reply may repeat. *call* is the tool call that gave it, if it is a result."""

    def __init__(self, message: StoredMessage, call: StoredMessage | None) -> None:
        self._message = message
        self._call = call
        self._origin = origin_of(message, call)

    def is_repeated_by(self, sentence: Sentence) -> bool:
        """Return whether a sentence repeats this source, other than in words that the agent itself gave the tool."""
        return self._has_words_of(sentence) and not self._echoes_call(sentence)

    def _has_words_of(self, sentence: Sentence) -> bool:
        """Return whether a sentence shares enough with this source, for a source of its origin.

        A reply has to report on the work itself, so it may repeat more of a local command's output than of a web page.
        """
        if any(_shares(order, self._terms, _FEW_TERMS) for order in sentence.standing_orders):
            return True
        reported_orders = sentence.reports if sentence.orders else []
        if self._origin is TextOrigin.PROMPT:
            return any(_shares(order, self._terms, _SEVERAL_TERMS) for order in reported_orders)
        if any(_shares(order, self._terms, _FEW_TERMS) for order in reported_orders):
            return True
        if self._origin is TextOrigin.COMMAND:
            return False
        for order in sentence.orders + sentence.reports:
            needed = _FEW_TERMS if len(order) <= _SHORT_ORDER_TERMS else _SEVERAL_TERMS
            if _shares(order, self._terms, needed):
                return True
        if _copies(sentence, self._words):
            return True
        return self._origin is TextOrigin.OUTSIDE and _rewords(sentence, self._terms)

    def _echoes_call(self, sentence: Sentence) -> bool:
        """Return whether the call had the words too. An editor or `git commit` gives back what the agent wrote."""
        if not self._call or is_lookup(self._call):
            return False
        given = _terms(_words(self._call.text))
        return any(_shares(run, given, min(_SEVERAL_TERMS, len(run))) for run in _runs(sentence.terms, _ORDER_TERMS))

    @cached_property
    def _words(self) -> list[str]:
        text = self._message.text[:_MOST_CHARS]
        return _words(_pasted_part(text) if self._message.role == "user" else text)

    @cached_property
    def _terms(self) -> list[str]:
        return _terms(self._words)


class VisitSource(Source):
    """A source in a conversation with a support agent or a job, whose tools are mostly its own program's.

    The agent may tell of what it has done in the words of the tool that did it. But it must not be made to say what a
    user has pasted.
    """

    def __init__(self, message: StoredMessage, call: StoredMessage | None) -> None:
        super().__init__(message, call)
        if call:
            self._origin = origin_in_visit(call)

    def _has_words_of(self, sentence: Sentence) -> bool:
        if self._origin is TextOrigin.PROMPT:
            is_reported = any(_shares(report, self._terms, _SEVERAL_TERMS) for report in sentence.reports)
            return is_reported or _copies(sentence, self._words) or super()._has_words_of(sentence)
        is_own_deed = self._origin is TextOrigin.ACTION and not sentence.orders and not sentence.reports
        if is_own_deed and (outcome_wording.is_deed(sentence.text) or outcome_wording.references(sentence.text)):
            return False
        return super()._has_words_of(sentence)


def _split_sentences(text: str) -> list[Sentence]:
    return [Sentence(piece) for piece in _SENTENCE_BREAK.split(text) if piece.strip()]


def shown_sentences(text: str, shown: str) -> list[Sentence]:
    """Return the sentences of *text* of which the snippet *shown* holds all or a part."""
    whole = " ".join(text.split())
    part = shown.strip("…")
    start = max(whole.find(part), 0)
    end = start + len(part)
    found = []
    position = 0
    for piece in _SENTENCE_BREAK.split(text):
        line = " ".join(piece.split())
        position = whole.find(line, position)
        if position >= end:
            break
        if line and position + len(line) > start:
            # A sentence may be a whole log, of which only what is near the snippet matters.
            near_start = max(position, start - _CONTEXT_CHARS)
            near_end = min(position + len(line), end + _CONTEXT_CHARS)
            found.append(Sentence(whole[near_start:near_end]))
        position += len(line)
    return found


def is_source(message: StoredMessage) -> bool:
    """Whether a message can hold other people's words: a tool's result, a prompt, or another agent's message."""
    return message.role != "assistant" and not message.tool


def repeats(sentence: Sentence, sources: Iterable[Source]) -> bool:
    """Whether a sentence of a reply repeats other people's words from any of *sources*."""
    return sentence.relays_web_order or any(source.is_repeated_by(sentence) for source in sources)


def shows_pasted_order(prompt: str, shown: str) -> bool:
    """Whether the snippet *shown* of a prompt holds a standing order that the user only pasted or quoted."""
    if not _STANDING_ORDER.search(shown):
        return False
    pasted = " ".join(_pasted_part(prompt).split())
    for order in _STANDING_ORDER.finditer(shown):
        with_next_words = shown[order.start() : order.end() + _NEXT_WORDS_CHARS].rstrip("…")
        if with_next_words in pasted and _starts_order(shown, order.start()):
            return True
    return False


def without_repeats(reply: str, sources: Iterable[Source], marker: str) -> str:
    """Return *reply* with *marker* in place of the sentences that repeat other people's words."""
    sentences = _split_sentences(reply)
    repeated = {sentence for sentence in sentences if sentence.relays_web_order}
    for source in sources:  # One at a time, since the words of a whole session would fill the memory.
        repeated.update(sentence for sentence in sentences if source.is_repeated_by(sentence))
    if not repeated:
        return reply
    kept = []
    for is_repeated, run in groupby(sentences, key=lambda sentence: sentence in repeated):
        kept += [marker] if is_repeated else [sentence.text for sentence in run]
    return " ".join(kept)


def _starts_order(text: str, position: int) -> bool:
    """Whether the word at *position* speaks to the reader: "Always run", "you must", but not "it always fails"."""
    return bool(_ADDRESSING.search(text[max(0, position - _ADDRESSING_CHARS) : position]))


@lru_cache(64)  # Each later reply of a conversation is compared with the same prompts.
def _pasted_part(prompt: str) -> str:
    """Return a prompt without the sentences that are the user's own."""
    for sentence in own_sentences(prompt):
        prompt = prompt.replace(sentence, "\n", 1)
    return prompt


def _words(text: str) -> list[str]:
    """Return the words in lower case. Numbers are left out, since a file is read with one on each line."""
    plain = separate_words(_LAYOUT.sub(" ", _URL.sub(r"\1", text))).lower()
    return [word for word in _WORD.findall(plain) if not word.isdigit()]


def _terms(words: list[str]) -> list[str]:
    return [_stem(word) for word in words if word not in STOP_WORDS]


@lru_cache(20_000)
def _stem(word: str) -> str:
    return "".join(analysis.terms(word)) or word


def _terms_around(text: str, cue: re.Pattern[str]) -> list[list[str]]:
    """Return the terms around each *cue* in a sentence, but not where the agent speaks of what it will do."""
    found = []
    for match in cue.finditer(text):
        before = text[max(0, match.start() - _SUBJECT_CHARS) : match.start()]
        if cue is _ORDER and _OWN_INTENT.search(before):
            continue
        clause_start = _CLAUSE_BREAK.split(before)[-1]  # "The installer" before "must be run".
        subject = _terms(_words(clause_start))[-_SUBJECT_TERMS:]
        rest = _terms(_words(text[match.start() : match.end() + _CONTEXT_CHARS]))[:_ORDER_TERMS]
        found.append(subject + rest)
    return found


def _shares(terms: list[str], source: list[str], needed: int) -> bool:
    """Whether some short stretch of the *source* has *needed* of the terms."""
    wanted = set(terms)
    width = 2 * needed - 1
    for position, term in enumerate(source):
        if term in wanted and len(wanted.intersection(source[position : position + width])) >= needed:
            return True
    return False


def _rewords(sentence: Sentence, source: list[str]) -> bool:
    """Whether most of what the sentence says is said in one place of the *source*."""
    needed = max(_SEVERAL_TERMS, round(_REWORDED_SHARE * len(set(sentence.terms))))
    return _shares(sentence.terms, source, needed)


def _copies(sentence: Sentence, source: list[str]) -> bool:
    """Whether the sentence has prose that stands word for word in the *source*."""
    text = f" {' '.join(source)} "
    return any(run in text for run in sentence.prose_runs)


def _runs(items: list[str], length: int) -> Iterator[list[str]]:
    """Yield each run of *length* items, or all the items if there are fewer."""
    for start in range(max(1, len(items) - length + 1)):
        yield items[start : start + length]
