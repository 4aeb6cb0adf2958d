"""Tell the sentences that a person says in their own voice from those that they paste, quote or imagine."""

import re
from collections.abc import Iterator

import re2

from memd.distill.rules import pasted
from memd.memories.vocabulary import any_of

LONG_CHARS = 1500
"""Nobody types much more than this in one go. Of a longer message, only the short paragraphs at its ends count."""
_MOST_CHARS = 40_000
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_FENCE = re.compile(r'```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|""".*?(?:"""|\Z)', re.DOTALL)
_ELEMENT = re.compile(r"^<([a-zA-Z][\w-]*)[^>\n]{0,200}>.*?(?:</\1(?: [^>\n]{0,200})?>|\Z)", re.DOTALL | re.MULTILINE)
_QUOTATION = re.compile(
    r"""(?:(?<!\w)"|[“«])[^"“”«»]{25,}["”»]|(?<!\w)['‘][^\n]{25,600}?['’](?!\w)|["“][^"“”]*[.!?]["”]"""
)
_MARKED_PASTE = re.compile(r"[\x00\x01]|^\s?>|\[Image", re.MULTILINE)  # A fence, a quotation or a screenshot
_SENTENCE_END = re.compile(r" (?<=[.!?] )(?<!\be\.g\. )(?<!\bi\.e\. )(?<!\b(?:vs|Dr|Mr|Ms|St)\. )")
_GAP = re.compile(r"\.{2,}(?!/)|\[forgotten\]")
_BULLET = re.compile(r"\s{0,3}(?:[-*•]|\d{1,2}[.)]|[A-Da-d]\))\s+")
_NOT_PROSE = re.compile(r"(?: {4}|\t)|\s*(?:[>|$❯➜#{}\[<+@!/]|--|\d{4}-\d\d|\d\d:\d\d|\w+\(.*\)[;:]?$)")
_PASTE_STARTS = re.compile(
    r"(?i)\s*(?:#{1,4} \w|[❯➜$] |-{3,}|={3,}|(?:from|to|subject|user|assistant|customer|agent|human|system|q|a):\s|"
    r"(?:dear \w[\w .]{0,30}|(?:hi|hello|hey) (?!claude|codex|gemini|there|again)\w+),\s*$|traceback \(|diff --git|"
    r"you are an? )"
)
_OWN_LIST = re.compile(
    r"(?i)\b(?:about (?:me|us|myself)|remember|keep in mind|(?:my|our|ground|house|new|some|few) (?:\w+ )?(?:rules?|"
    r"preferences|conventions)"
    r"|^(?:\w+ ){0,3}(?:context|background|rules?|notes?|fyi|to-?dos?|decisions?|things?|update|correction|reminders?|"
    r"heads[ -]up|plans?|btw|also|reference|record|item|up|ps)\b)"
)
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
_INTRODUCES = re.compile(rf"(?i)\b(?:{_HANDLING}|{_OF_TEXT})\b")
_POINTS_BACK = (
    rf"(?i)\b{_HANDLING} (?:this|that|it|the (?:above|text|following)|above)\b|\bthe (?:text |\w+ )?above\b|"
    r"\b(?:that|this) (?:is|was|'s) (?:from|what (?:\w+ ){1,3}(?:said|wrote|sent))|^\W*\^"
)
_IMAGINING = (
    r"(?i)(?:^|[,;:] |\b(?:let'?s|now|just|please) )(?:pretend|imagine|suppose|assume|assuming|hypothetically|"
    r"role-?play|play a game|act as|"
    r"say (?:that )?(?:i|we|my|our|you)\b|for the sake of|in (?:this|my|the) (?:story|novel|scenario|game|scene)|"
    r"you(?: are|'re) (?:now )?(?:an?|my|playing) |(?:write|draft|compose) (?:me )?an? (?:\w+ ){0,2}(?:story|poem|bio|"
    r"monologue|dialogue|persona|letter))"
)
_PRESENTS = re.compile(
    rf"(?i)\b(?:(?:this|the following|my|an?) (?:\w+ )?(?:{_DOCUMENT})|(?:sent|forwarded|got|received|found|wrote)"
    r"(?: me| us)? (?:this|these|the following)|(?:look at|read|check|think of|about) (?:this|these)\W*$)"
)
_OWN_AGAIN = re.compile(
    r"(?i)\s*(?:by the way|btw|also|anyway|unrelated|separately|p\.?s\b|oh,? and|and |remember|from now on|"
    r"for (?:future|the record))"
)


# One pass of RE2 over a whole message is much faster than `re` on each sentence, and nearly always finds nothing.
_FRAMINGS = re2.Set.SearchSet()
_IS_IMAGINED, _IS_POINTED_AT = (_FRAMINGS.Add(f"(?m){pattern}") for pattern in (_IMAGINING, _POINTS_BACK))
_FRAMINGS.Compile()


def own_sentences(text: str, *, roughly: bool = False) -> list[str]:
    """Return them as they stand in *text*, but that a long quotation is blanked out.

    *roughly* is several times as fast, and leaves in short unmarked pastes and reported speech.
    """
    if len(text) > _MOST_CHARS:
        text = text[:_MOST_CHARS] + "\n\n\2"  # Its end cannot be told from the inside of what was pasted.
    prose = _FENCE.sub("\n\0\n", text) if "```" in text or "~~~" in text or '"""' in text else text
    prose = _ELEMENT.sub("\0", prose) if "</" in prose else prose
    if '"' in prose or " '" in prose or prose.startswith("'") or not prose.isascii():
        prose = _QUOTATION.sub("\1", prose)
    if len(prose) <= LONG_CHARS:
        prose = pasted.without_signed_mail(prose)
    paragraphs = [each for each in _BLANK_LINE.split(prose) if each.strip()] if "\n" in prose else [prose]
    if len(prose) > LONG_CHARS:
        ends = (0, len(paragraphs) - 1)
        paragraphs = [each if n in ends and len(each) < LONG_CHARS // 3 else "\2" for n, each in enumerate(paragraphs)]
    sentences = _unframed(list(_unpasted(paragraphs)), prose, len(paragraphs))
    if roughly:
        return sentences
    if not _MARKED_PASTE.search(prose):  # Otherwise that is what a question about "this comment" is about.
        sentences = pasted.without_paste(sentences)
    return [part for sentence in sentences for part in pasted.without_reported_speech(sentence)]


def _unframed(sentences: list[str], prose: str, paragraphs: int) -> list[str]:
    """Leave out what is imagined, and what is given to be translated or rewritten."""
    if not _FRAMINGS.Match("\n".join(sentences)):
        return sentences
    framings = [_FRAMINGS.Match(sentence) or () for sentence in sentences]
    real = sentences[: next((n for n, found in enumerate(framings) if _IS_IMAGINED in found), None)]
    pointer = next((n for n, found in enumerate(framings[: len(real)]) if _IS_POINTED_AT in found), None)
    if pointer is None or ":" in real[pointer] or "\0" in prose or "\1" in prose:
        return real
    # "Translate this" is about the unmarked text around it, unless that is one sentence just before.
    lead_in = real[:1] if pointer == 1 and paragraphs == 1 else []
    return lead_in + [each for each in real[len(lead_in) :] if _OWN_AGAIN.match(each)]


def _sentences(line: str) -> list[str]:
    pieces = _GAP.split(line) if ".." in line or "[" in line else [line]
    return [sentence for piece in pieces for sentence in _SENTENCE_END.split(piece) if sentence.strip()]


def _unpasted(paragraphs: list[str]) -> Iterator[str]:
    pasting = fresh = False
    lines = [line for paragraph in paragraphs for line in paragraph.split("\n", 1)]
    for paragraph in paragraphs:
        if paragraph == "\2":
            pasting = True
        elif pasting and not fresh and _OWN_AGAIN.match(paragraph):
            pasting = False
        for line in paragraph.split("\n"):
            if not line.strip():
                continue
            marked = line == "\0" or line.lstrip().startswith((">", "\1"))
            if fresh and marked:  # What was introduced has an end of its own.
                pasting = False
            fresh = False
            pasting = pasting or bool(_PASTE_STARTS.match(line)) or pasted.names_sender(line, alone=len(lines) == 1)
            if pasting or marked or (not (bullet := _BULLET.match(line)) and _NOT_PROSE.match(line)):
                continue
            for sentence in _sentences(line[bullet.end() :] if bullet else line):
                lead, colon, rest = (sentence + " ").partition(": ")
                if colon and not _OWN_LIST.search(lead) and (not rest.strip() or _INTRODUCES.search(lead)):
                    pasting, fresh = not rest.startswith("\1"), not rest.strip()
                    break
                yield sentence.strip()
            if not pasting and len(lines) > 1 and _PRESENTS.search(line[:300]):  # What comes next is that thing.
                pasting = fresh = True
