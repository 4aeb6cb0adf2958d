"""Spell text so that a tokenizer which splits at punctuation finds the words in identifiers and in CJK."""

import re
import string
import unicodedata

UNSPACED = (
    "\u0e00-\u0eff\u1100-\u11ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
)
"""Scripts that put no space between words, or, as Korean, none before endings. Each character is a token."""

STOP_WORDS = frozenset(
    """a about again all also am an and any are as at be been being but by can could d did do does doing don for from
    had has have having he her hers him his how i if in into is it its just ll m me my no not of on or our ours please
    re s she should so some t than that the their theirs them then there these they this those to us ve was we were
    what when where which while who whom whose why will with would you your yours""".split()  # noqa: SIM905
)

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_ACCENTS = re.compile("[\u0300-\u036f]+")
_SHAPES = bytes(
    next(
        (ord(kind[0]) for kind in (string.ascii_lowercase, string.ascii_uppercase, string.digits) if chr(byte) in kind),
        32,
    )
    for byte in range(256)
)
_HUMP = re.compile(rb"A(?:(?<=[a0]A)|(?<=AA)aa)[aA0]*")
_PART = re.compile(r"[A-Z]+(?![a-z]{2})[a-z]?\d*|[A-Z]?[a-z]+\d*|\d+")
_LANGUAGE = re.compile(r"(?:\+\+|#)(?:(?<=\b[CcGg]\+\+)|(?<=\b[CcFf]#))")
_SHARP = re.compile("#(?<=[CcFf]#)")
_AFTER_ESCAPE = re.compile(r"\\[nt](\w{2,64})")
_SPEAKER = re.compile(r"([^\W\d_]{2,20}(?: [^\W\d_]{2,20})?): ")
_LONGEST_IDENTIFIER = 64


def spaced(text: str) -> str:
    """Return *text* without accents, and with a space around each character of an unspaced script."""
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).replace("ς", "σ")
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", unicodedata.normalize("NFC", bare))


def hidden_words(text: str) -> list[str]:
    """Return what a tokenizer would miss."""
    return humps(text) + signs(text)


def humps(text: str) -> list[str]:
    """Return `parse HTTP Response` for `parseHTTPResponse`."""
    # Searching a string of character classes is ten times as fast as one pattern for a whole identifier.
    shapes = text.encode("ascii", "replace").translate(_SHAPES)
    names = dict.fromkeys(text[shapes.rfind(b" ", 0, hump.start()) + 1 : hump.end()] for hump in _HUMP.finditer(shapes))
    return [" ".join(_PART.findall(name)) for name in names if len(name) <= _LONGEST_IDENTIFIER]


def signs(text: str) -> list[str]:
    """Return `cplusplus` for `C++`, and the words that quoted JSON glues to an escaped line break."""
    found = list(dict.fromkeys(_AFTER_ESCAPE.findall(text))) if "\\" in text and "\\n" in text else []
    if ("+" in text and "++" in text) or ("#" in text and _SHARP.search(text)):
        found += [
            text[sign.start() - 1] + ("sharp" if sign[0] == "#" else "plusplus") for sign in _LANGUAGE.finditer(text)
        ]
    return found


def searchable(text: str) -> str:
    """Return what is indexed for *text*. The hidden words come last, so that phrases stay whole."""
    return " \n".join([spaced(text), *hidden_words(text)])


def speaker(text: str) -> str:
    """Return the name in a message that starts as `Ada: ` or `Ada Byron: ` does, or else an empty string."""
    return match[1] if (match := _SPEAKER.match(text)) and match[1].istitle() else ""


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        parts = unicodedata.normalize("NFKD", chr(code))
        simple = parts[0] if all(map(unicodedata.combining, parts[1:])) else chr(code)
        self[code] = simple.lower()[0]
        return self[code]


_FOLDING = _Folding(zip(map(ord, "łŁøØđĐħĦıς"), "llooddhhiσ", strict=True))  # These do not decompose.


def fold(text: str) -> str:
    """Return *text* in lower case and without accents, every character in its place."""
    return text.lower() if text.isascii() else text.translate(_FOLDING)
