"""Prepare text for keyword search, so that a tokenizer which splits at punctuation finds every word.

Such a tokenizer alone would miss the words inside identifiers, in names such as C++, and in scripts without spaces.
"""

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

# A text's character classes: "a" for a small letter, "A" for a capital, "0" for a digit, and a space for all else.
_CLASS_OF = {
    **dict.fromkeys(string.ascii_lowercase, "a"),
    **dict.fromkeys(string.ascii_uppercase, "A"),
    **dict.fromkeys(string.digits, "0"),
}
_TO_CLASSES = bytes(ord(_CLASS_OF.get(chr(byte), " ")) for byte in range(256))
_INNER_CAPITAL = re.compile(rb"A(?:(?<=[a0]A)|(?<=AA)aa)[aA0]*")  # In the classes of getName or HTTPServer, to the end.
_IDENTIFIER_PART = re.compile(r"[A-Z]+(?![a-z]{2})[a-z]?\d*|[A-Z]?[a-z]+\d*|\d+")  # HTTP, URLs, Server, utf8, 404

_LANGUAGE_SUFFIX = re.compile(r"(?:\+\+|#)(?:(?<=\b[CcGg]\+\+)|(?<=\b[CcFf]#))")  # The signs of C++, g++, C# and F#
_SHARP = re.compile("#(?<=[CcFf]#)")
_AFTER_ESCAPE = re.compile(r"\\[nt](\w{2,64})")  # As in "\nword"
_SPEAKER = re.compile(r"([^\W\d_]{2,20}(?: [^\W\d_]{2,20})?): ")  # As in "Ada Byron:"
_MAX_IDENTIFIER_CHARS = 64


def separate_words(text: str) -> str:
    """Return *text* without accents, and with a space around each character of an unspaced script."""
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).replace("ς", "σ")
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", unicodedata.normalize("NFC", bare))


def hidden_words(text: str) -> list[str]:
    """Return the words of *text* that a tokenizer would miss, inside identifiers and next to symbols."""
    return split_camel_case(text) + words_behind_symbols(text)


def split_camel_case(text: str) -> list[str]:
    """Return the parts of each camel-case identifier in *text*: `parse HTTP Response` for `parseHTTPResponse`."""
    # Searching a string of character classes is ten times as fast as one pattern for a whole identifier.
    classes = text.encode("ascii", "replace").translate(_TO_CLASSES)
    identifiers: dict[str, None] = {}
    for match in _INNER_CAPITAL.finditer(classes):
        start = classes.rfind(b" ", 0, match.start()) + 1
        identifiers[text[start : match.end()]] = None
    return [" ".join(_IDENTIFIER_PART.findall(name)) for name in identifiers if len(name) <= _MAX_IDENTIFIER_CHARS]


def words_behind_symbols(text: str) -> list[str]:
    """Return the words that symbols hide: `Cplusplus` for `C++`, and any that quoted JSON glues to a line break."""
    # Each test for a single character is far faster than the one after it, and rules out most texts.
    found: list[str] = []
    if "\\" in text and "\\n" in text:
        found += dict.fromkeys(_AFTER_ESCAPE.findall(text))
    if ("+" in text and "++" in text) or ("#" in text and _SHARP.search(text)):
        for suffix in _LANGUAGE_SUFFIX.finditer(text):
            letter = text[suffix.start() - 1]
            found.append(letter + ("sharp" if suffix[0] == "#" else "plusplus"))
    return found


def text_to_index(text: str) -> str:
    """Return what is indexed for *text*. The hidden words come last, so that phrases stay whole."""
    return " \n".join([separate_words(text), *hidden_words(text)])


def speaker_name(text: str) -> str:
    """Return the name in a message that starts as `Ada: ` or `Ada Byron: ` does, or else an empty string."""
    match = _SPEAKER.match(text)
    return match[1] if match and match[1].istitle() else ""


class _FoldingTable(dict[int, str]):
    """A table for `str.translate` that works out each character's folded form when it is first met."""

    def __missing__(self, code: int) -> str:
        parts = unicodedata.normalize("NFKD", chr(code))
        simple = parts[0] if all(map(unicodedata.combining, parts[1:])) else chr(code)
        self[code] = simple.lower()[0]
        return self[code]


_FOLDING = _FoldingTable(zip(map(ord, "łŁøØđĐħĦıς"), "llooddhhiσ", strict=True))  # These do not decompose.


def fold(text: str) -> str:
    """Return *text* in lower case and without accents. Every character keeps its position."""
    return text.lower() if text.isascii() else text.translate(_FOLDING)
