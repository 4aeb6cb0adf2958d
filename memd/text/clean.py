"""What every text goes through before it is stored."""

import re
import unicodedata

from memd.text.envelope import without_recall
from memd.text.redact import GENERATION, redact

TOOL_CHARS = 32_000
MESSAGE_CHARS = 1_000_000
_MARGIN = 16_000  # Longer than any secret, so that none is cut in two before the redactor has seen it.

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|\([AB0])")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MARKS = re.compile(r"([^\x00-\u02ff\w]{64})")  # Composing sorts a run of accents, in quadratic time.
_ORDINARY = bytes([9, 10, *range(32, 127)])
_PASTE_TAG = re.compile(r"</?pasted_content\b[^<>\n]{0,200}>")
"""Claude Code puts these around a paste. They are stored, as they tell the distiller whose words are whose."""


def clean(text: str) -> str:
    """Return *text* as well-formed, composed Unicode without terminal escapes or control characters."""
    if not text.isascii():
        text = "".join(unicodedata.normalize("NFC", each) for each in _MARKS.split(_SURROGATE.sub("\ufffd", text)))
    elif not text.encode().translate(None, _ORDINARY):
        return text
    return _CONTROL.sub("", _ESCAPE.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))


def sanitize(text: str, limit: int = MESSAGE_CHARS, generation: int = GENERATION) -> str:
    """Return *text* cleaned, redacted and without memd's own recall. Past *limit* characters, both ends are kept."""

    def redacted(part: str) -> str:
        return redact(clean(part), generation)

    text = without_recall(text)
    if len(text) <= limit:
        return redacted(text).strip()
    half = limit // 2
    if len(text) <= limit + 2 * _MARGIN:
        head = tail = redacted(text)
        if len(head) <= limit:
            return head.strip()
    else:
        head, tail = redacted(text[: half + _MARGIN]), redacted(text[-half - _MARGIN :])
    return f"{head[:half]}\n[… {len(text) - limit:,} characters left out …]\n{tail[-half:]}".strip()


def text_for_id(text: str, limit: int = MESSAGE_CHARS) -> str:
    """Return the form of *text* that an id may hash. It is the same in every release, and is not fit to be stored."""
    return sanitize(text, limit, generation=1)


def one_line(text: str, limit: int) -> str:
    """Return the start of *text* on one line of at most *limit* characters."""
    line = " ".join(_PASTE_TAG.sub(" ", text[: limit * 8]).split())
    if len(line) <= limit and len(text) <= limit * 8:
        return line
    cut = line.rfind(" ", limit * 2 // 3, limit)
    return line[: cut if cut > 0 else limit - 1] + "…"


def without_element(text: str, name: str) -> str:
    """Remove every `<name ...>...</name>`. An opening tag with no end is left, as someone may be writing about it."""
    opening, closing = f"<{name}", f"</{name}>"
    kept, done, position = [], 0, 0
    while (start := text.find(opening, position)) >= 0:
        position = start + len(opening)
        if text[position : position + 1] not in (">", " ", "\n"):
            continue
        if (end := text.find(closing, position)) < 0:
            break
        kept.append(text[done:start])
        done = position = end + len(closing)
    return "".join([*kept, text[done:]])


def element(text: str, name: str) -> str | None:
    """Return what the first `<name>...</name>` holds."""
    inside, found, _ = text.partition(f"<{name}>")[2].partition(f"</{name}>")
    return inside.strip() if found else None
