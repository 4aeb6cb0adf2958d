"""Make text fit to store: well-formed, free of control characters and secrets, and of bounded length.

Every text goes through `sanitize` before it is stored. The helpers for XML-like elements are for source plugins.
"""

import re
import unicodedata

from memd.text.envelope import without_recall
from memd.text.redact import GENERATION, redact

TOOL_CHARS = 32_000
"""The most characters that are kept of a tool call or its result."""
MESSAGE_CHARS = 1_000_000
"""The most characters that are kept of any other message."""
_MARGIN = 16_000  # Longer than any secret, so that none is cut in two before the redactor has seen it.

_TERMINAL_CONTROL_SEQUENCE = r"\[[0-?]{0,40}[ -/]{0,4}[@-~]"  # ESC [31m, for red
_TERMINAL_COMMAND = r"\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)"  # ESC ]0;a window title BEL
_TERMINAL_CHARSET = r"\([AB0]"  # ESC (B
_ESCAPE = re.compile(rf"\x1b(?:{_TERMINAL_CONTROL_SEQUENCE}|{_TERMINAL_COMMAND}|{_TERMINAL_CHARSET})")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # With the bidirectional controls.
_SURROGATE = re.compile("[\ud800-\udfff]")
_RUN_OF_MARKS = re.compile(r"([^\x00-\u02ff\w]{64})")
"""Text is normalised in pieces cut at these, since NFC sorts a run of accents in quadratic time."""
_PLAIN_ASCII = bytes([ord("\t"), ord("\n"), *range(ord(" "), ord("~") + 1)])
_LINE_LOOKAHEAD = 8
"""`one_line` reads this many times its limit, as runs of white space shrink to one space."""
_PASTE_TAG = re.compile(r"</?pasted_content\b[^<>\n]{0,200}>")
"""Claude Code puts these around a paste. They are stored, so that pasted words do not become memories."""


def clean(text: str) -> str:
    """Return *text* as well-formed, composed Unicode without terminal escapes or control characters."""
    if _is_clean(text):
        return text
    if not text.isascii():
        pieces = _RUN_OF_MARKS.split(_SURROGATE.sub("\ufffd", text))
        text = "".join(unicodedata.normalize("NFC", piece) for piece in pieces)
    text = _ESCAPE.sub("", text)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROL.sub("", text)


def _is_clean(text: str) -> bool:
    """Whether there is surely nothing to clean, going by the few characters that are not plain ASCII."""
    others = text.encode(errors="surrogatepass").translate(None, _PLAIN_ASCII).decode(errors="surrogatepass")
    if not others:
        return True
    # No control character or surrogate is printable, and only a combining mark can join an ASCII letter.
    if not others.isprintable() or any(map(unicodedata.combining, others)):
        return False
    return unicodedata.is_normalized("NFC", others)


def sanitize(text: str, limit: int = MESSAGE_CHARS, generation: int = GENERATION) -> str:
    """Return *text* cleaned, redacted and without text that memd recalled. Past *limit* characters, keep both ends.

    *generation* is the last generation of redaction rules to apply.
    """

    def clean_and_redact(part: str) -> str:
        return redact(clean(part), generation)

    text = without_recall(text)
    if len(text) <= limit:
        return clean_and_redact(text).strip()
    half = limit // 2
    if len(text) <= limit + 2 * _MARGIN:
        head = tail = clean_and_redact(text)
        if len(head) <= limit:
            return head.strip()
    else:
        head = clean_and_redact(text[: half + _MARGIN])
        tail = clean_and_redact(text[-half - _MARGIN :])
    return with_gap(head[:half], len(text) - limit, tail[-half:]).strip()


def with_gap(start: str, left_out: int, end: str) -> str:
    """Return the two ends of a text, with a line between that says how many characters are left out."""
    return f"{start}\n[… {left_out:,} characters left out …]\n{end}"


def text_for_id(text: str, limit: int = MESSAGE_CHARS) -> str:
    """Return the form of *text* that an id may hash. It is the same in every release, and is not fit to be stored."""
    return sanitize(text, limit, generation=1)


def one_line(text: str, limit: int) -> str:
    """Return the start of *text* on one line of at most *limit* characters, which ends in "…" if it was cut."""
    line = " ".join(_PASTE_TAG.sub(" ", text[: limit * _LINE_LOOKAHEAD]).split())
    if len(line) <= limit and len(text) <= limit * _LINE_LOOKAHEAD:
        return line
    cut = line.rfind(" ", limit * 2 // 3, limit)
    return line[: cut if cut > 0 else limit - 1] + "…"


def without_element(text: str, name: str) -> str:
    """Remove every `<name ...>...</name>`. An opening tag with no end is left, as someone may be writing about it."""
    opening = f"<{name}"
    closing = f"</{name}>"
    kept = []
    kept_until = 0
    position = 0
    while True:
        start = text.find(opening, position)
        if start < 0:
            break
        position = start + len(opening)
        if text[position : position + 1] not in (">", " ", "\n"):
            continue
        end = text.find(closing, position)
        if end < 0:
            break
        kept.append(text[kept_until:start])
        position = end + len(closing)
        kept_until = position
    return "".join([*kept, text[kept_until:]])


def element(text: str, name: str) -> str | None:
    """Return what the first `<name>...</name>` holds, or None if there is no such element."""
    _, _, after_opening = text.partition(f"<{name}>")
    inside, found, _ = after_opening.partition(f"</{name}>")
    return inside.strip() if found else None
