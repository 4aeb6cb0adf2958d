"""Tell the sentences that are a person's own words from those that they paste, quote or imagine.

Only a person's own words may become their memories.
"""

import re
from collections.abc import Iterator

import re2

from memd.distill.rules import pasted
from memd.memories.vocabulary import any_of

_LONG_CHARS = 1500
"""Nobody types much more than this in one go. Of a longer message, only the short paragraphs at its ends count."""
_SHORT_PARAGRAPH_CHARS = _LONG_CHARS // 3
_MAX_CHARS = 40_000
_PRESENTING_CHARS = 300

# What stands in for a paste. Stored text holds no control characters, so other patterns can look for these.
_BLOCK_MASK = "\0"
_QUOTATION_MASK = "\1"
_LONG_PASTE_MASK = "\2"

_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_FENCE = re.compile(r'```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|""".*?(?:"""|\Z)', re.DOTALL)
_ELEMENT = re.compile(r"^<([a-zA-Z][\w-]*)[^>\n]{0,200}>.*?(?:</\1(?: [^>\n]{0,200})?>|\Z)", re.DOTALL | re.MULTILINE)
_LONG_IN_DOUBLE_QUOTES = r"""(?:(?<!\w)"|[“«])[^"“”«»]{25,}["”»]"""
_LONG_IN_SINGLE_QUOTES = r"(?<!\w)['‘][^\n]{25,600}?['’](?!\w)"
_QUOTED_SENTENCE = r"""["“][^"“”]*[.!?]["”]"""
_QUOTATION = re.compile(f"{_LONG_IN_DOUBLE_QUOTES}|{_LONG_IN_SINGLE_QUOTES}|{_QUOTED_SENTENCE}")
_MARKED_PASTE = re.compile(r"[\x00\x01]|^\s?>|\[Image", re.MULTILINE)  # A fence, a quotation or a screenshot
_SENTENCE_END = re.compile(r" (?<=[.!?] )(?<!\be\.g\. )(?<!\bi\.e\. )(?<!\b(?:vs|Dr|Mr|Ms|St)\. )")
_GAP = re.compile(r"\.{2,}(?!/)|\[forgotten\]")
_BULLET = re.compile(r"\s{0,3}(?:[-*•]|\d{1,2}[.)]|[A-Da-d]\))\s+")
# Indented code, a shell's prompt, markup, a log's timestamp or a call.
_NOT_PROSE = re.compile(r"(?: {4}|\t)|\s*(?:[>|$❯➜#{}\[<+@!/]|--|\d{4}-\d\d|\d\d:\d\d|\w+\(.*\)[;:]?$)")
# A heading, a shell session, a mail's header or greeting, a traceback, a diff, or "You are a ...".
_PASTE_OPENINGS = (
    r"#{1,4} \w",  # A heading
    "[❯➜$] ",  # A shell's prompt
    "-{3,}|={3,}",  # A horizontal rule
    r"(?:from|to|subject|user|assistant|customer|agent|human|system|q|a):\s",  # A mail's header, or a speaker
    r"(?:dear \w[\w .]{0,30}|(?:hi|hello|hey) (?!claude|codex|gemini|there|again)\w+),\s*$",  # As in "Hi Sam,"
    r"traceback \(|diff --git",
    "you are an? ",  # A prompt for another model
)
_PASTE_STARTS = re.compile(rf"(?i)\s*(?:{'|'.join(_PASTE_OPENINGS)})")
# Words before a colon after which the person goes on in their own words: "A few rules:".
# As in "my coding rules"
_OWN_RULES = r"(?:my|our|ground|house|new|some|few) (?:\w+ )?(?:rules?|preferences|conventions)"
_OWN_HEADING = (  # As in "some quick notes"
    r"^(?:\w+ ){0,3}(?:context|background|rules?|notes?|fyi|to-?dos?|decisions?|things?|update|correction|reminders?"
    r"|heads[ -]up|plans?|btw|also|reference|record|item|up|ps)\b"
)
_OWN_LIST = re.compile(rf"(?i)\b(?:about (?:me|us|myself)|remember|keep in mind|{_OWN_RULES}|{_OWN_HEADING})")
_HANDLING = any_of(
    r"""translate proofread proof-read rewrite reword rephrase paraphrase summari[sz]e polish shorten classify
    transcribe (?:fix|check|correct)_(?:the_|my_)?(?:grammar|spelling|typos) reply_to respond_to
    make_(?:this|it)_(?:sound|more|shorter)"""
)
_OF_TEXT = any_of(
    r"""says? said saying wrote writes written sent posted reads? states? told tells quote[sd]? replied asks? asked
    claims? following below this these here text email e-mail mail message ticket review comment bio draft letter post
    tweet readme docs? guide output logs? example sample sentence paragraph copy prompt transcript lyrics story feedback
    line title caption string placeholder notes from"""
)
_DOCUMENT = any_of(
    "letter e-?mail message bio cv resume post review essay draft text paragraph profile ticket tweet note"
)
# Words before a colon after which a paste follows: "Translate this:", "He wrote:".
_INTRODUCES = re.compile(rf"(?i)\b(?:{_HANDLING}|{_OF_TEXT})\b")
# "Summarise the above", "That is what Bob wrote"
_POINTS_BACK = (
    rf"(?i)\b{_HANDLING} (?:this|that|it|the (?:above|text|following)|above)\b|\bthe (?:text |\w+ )?above\b|"
    r"\b(?:that|this) (?:is|was|'s) (?:from|what (?:\w+ ){1,3}(?:said|wrote|sent))|^\W*\^"
)
# "Pretend that I am a pilot"
_INVITATIONS_TO_IMAGINE = (
    "pretend|imagine|suppose|assume|assuming|hypothetically|role-?play|play a game|act as",
    r"say (?:that )?(?:i|we|my|our|you)\b",  # As in "Say we had two servers"
    "for the sake of",
    "in (?:this|my|the) (?:story|novel|scenario|game|scene)",
    "you(?: are|'re) (?:now )?(?:an?|my|playing) ",  # As in "You are my tutor"
    r"(?:write|draft|compose) (?:me )?an? (?:\w+ ){0,2}(?:story|poem|bio|monologue|dialogue|persona|letter)",
)
_IMAGINING = rf"(?i)(?:^|[,;:] |\b(?:let'?s|now|just|please) )(?:{'|'.join(_INVITATIONS_TO_IMAGINE)})"
# "I got this e-mail", with the thing itself on the next line.
_PRESENTATIONS = (
    rf"(?:this|the following|my|an?) (?:\w+ )?(?:{_DOCUMENT})",
    "(?:sent|forwarded|got|received|found|wrote)(?: me| us)? (?:this|these|the following)",  # As in "Bob sent me this"
    r"(?:look at|read|check|think of|about) (?:this|these)\W*$",  # As in "Look at this:"
)
_PRESENTS = re.compile(rf"(?i)\b(?:{'|'.join(_PRESENTATIONS)})")
# The person takes up their own words again: "By the way".
_OWN_AGAIN = re.compile(
    r"(?i)\s*(?:by the way|btw|also|anyway|unrelated|separately|p\.?s\b|oh,? and|and |remember|from now on|"
    r"for (?:future|the record))"
)


# One pass of RE2 over a whole message is much faster than `re` on each sentence, and nearly always finds nothing.
_FRAMINGS = re2.Set.SearchSet()
_IS_IMAGINED = _FRAMINGS.Add(f"(?m){_IMAGINING}")
_IS_POINTED_AT = _FRAMINGS.Add(f"(?m){_POINTS_BACK}")
_FRAMINGS.Compile()


def own_sentences(text: str, *, roughly: bool = False) -> list[str]:
    """Return the sentences of a message that are the person's own words.

    They are as they stand in *text*, except that a control character takes the place of a long quotation.
    *roughly* is several times as fast, and leaves in short unmarked pastes and reported speech.
    """
    prose = _mask_marked_pastes(text)
    if len(prose) <= _LONG_CHARS:
        prose = pasted.without_signed_mail(prose)
    paragraphs = _split_paragraphs(prose)
    sentences = _without_framed(list(_typed_sentences(paragraphs)), prose, len(paragraphs))
    if roughly:
        return sentences
    if not _MARKED_PASTE.search(prose):  # Otherwise that is what a question about "this comment" is about.
        sentences = pasted.without_paste(sentences)
    own = []
    for sentence in sentences:
        own += pasted.without_reported_speech(sentence)
    return own


def _mask_marked_pastes(text: str) -> str:
    """Put a mask in place of each code block, element and quotation. A cheap test comes before each pattern."""
    if len(text) > _MAX_CHARS:  # The end of such a message cannot be told from the inside of what was pasted.
        text = f"{text[:_MAX_CHARS]}\n\n{_LONG_PASTE_MASK}"
    if "```" in text or "~~~" in text or '"""' in text:
        text = _FENCE.sub(f"\n{_BLOCK_MASK}\n", text)
    if "</" in text:
        text = _ELEMENT.sub(_BLOCK_MASK, text)
    if '"' in text or " '" in text or text.startswith("'") or not text.isascii():
        text = _QUOTATION.sub(_QUOTATION_MASK, text)
    return text


def _split_paragraphs(prose: str) -> list[str]:
    """Return the paragraphs. Of a long message, all are masked but a short one at either end."""
    paragraphs = [prose]
    if "\n" in prose:
        paragraphs = [paragraph for paragraph in _BLANK_LINE.split(prose) if paragraph.strip()]
    if len(prose) > _LONG_CHARS:
        for position, paragraph in enumerate(paragraphs):
            if position not in (0, len(paragraphs) - 1) or len(paragraph) >= _SHORT_PARAGRAPH_CHARS:
                paragraphs[position] = _LONG_PASTE_MASK
    return paragraphs


def _without_framed(sentences: list[str], prose: str, paragraph_count: int) -> list[str]:
    """Leave out what is imagined, and what is given to be translated or rewritten."""
    if not _FRAMINGS.Match("\n".join(sentences)):
        return sentences
    real: list[str] = []
    pointer = None
    for sentence in sentences:
        framings = _FRAMINGS.Match(sentence) or ()
        if _IS_IMAGINED in framings:
            break
        if pointer is None and _IS_POINTED_AT in framings:
            pointer = len(real)
        real.append(sentence)
    if pointer is None or ":" in real[pointer] or _BLOCK_MASK in prose or _QUOTATION_MASK in prose:
        return real
    # "Translate this" is about the unmarked text around it, unless that is one sentence just before.
    lead_in = real[:1] if pointer == 1 and paragraph_count == 1 else []
    return lead_in + [sentence for sentence in real[len(lead_in) :] if _OWN_AGAIN.match(sentence)]


def _typed_sentences(paragraphs: list[str]) -> Iterator[str]:
    """Yield the sentences of prose, but not those from where a paste starts until the person speaks again."""
    reader = _PasteSkipper(is_one_line=len(paragraphs) == 1 and "\n" not in paragraphs[0])
    for paragraph in paragraphs:
        reader.start_paragraph(paragraph)
        for line in paragraph.split("\n"):
            if line.strip():
                yield from reader.read_line(line)


class _PasteSkipper:
    """Reads a message line by line, and keeps track of whether it is inside an unmarked paste."""

    def __init__(self, *, is_one_line: bool) -> None:
        self._is_one_line = is_one_line
        self._in_paste = False
        self._just_introduced = False
        """Whether the last line announced a paste that has not begun yet, as "Here is the mail:" does."""

    def start_paragraph(self, paragraph: str) -> None:
        """End a paste at a paragraph that opens as the person's own, such as "By the way"."""
        if paragraph == _LONG_PASTE_MASK:
            self._in_paste = True
        elif self._in_paste and not self._just_introduced and _OWN_AGAIN.match(paragraph):
            self._in_paste = False

    def read_line(self, line: str) -> Iterator[str]:
        """Yield the sentences of a line that are no part of a paste."""
        is_marked = line == _BLOCK_MASK or line.lstrip().startswith((">", _QUOTATION_MASK))
        if self._just_introduced and is_marked:  # What was introduced has an end of its own.
            self._in_paste = False
        self._just_introduced = False
        if not self._in_paste:
            self._in_paste = bool(_PASTE_STARTS.match(line)) or pasted.names_sender(line, alone=self._is_one_line)
        if self._in_paste or is_marked:
            return
        bullet = _BULLET.match(line)
        if not bullet and _NOT_PROSE.match(line):
            return
        for sentence in _split_sentences(line[bullet.end() :] if bullet else line):
            lead, colon, rest = (sentence + " ").partition(": ")
            if colon and not _OWN_LIST.search(lead) and (not rest.strip() or _INTRODUCES.search(lead)):
                self._in_paste = not rest.startswith(_QUOTATION_MASK)
                self._just_introduced = not rest.strip()
                break
            yield sentence.strip()
        if not self._in_paste and not self._is_one_line and _PRESENTS.search(line[:_PRESENTING_CHARS]):
            self._in_paste = True
            self._just_introduced = True


def _split_sentences(line: str) -> Iterator[str]:
    pieces = _GAP.split(line) if ".." in line or "[" in line else [line]
    for piece in pieces:
        yield from (sentence for sentence in _SENTENCE_END.split(piece) if sentence.strip())
