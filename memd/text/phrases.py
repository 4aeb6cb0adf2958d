"""Find a forgotten phrase in any case, with any accents, and with anything but words between its words.

Stored tombstones (the records of what was forgotten) hold hashes of the normal form, so that form may never change.
It therefore shares no code with search, which may change. tests/forget/test_phrases.py pins its values.
"""

import re
import unicodedata
from collections.abc import Iterator

_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1100-\u11ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff]"
)
"""Scripts in which each character counts as a word, since no space marks where one ends."""
_ACCENT = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")
_WITHOUT_STROKES = str.maketrans("łøđħı", "lodhi")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_PUNCTUATION_TO_SPACES = bytes(byte if byte > 0x7F or chr(byte).isalnum() else ord(" ") for byte in range(256))

_LETTER = r"[a-z0-9\x80-\U0010ffff]"
_MARKER = rf"[@$#](?={_LETTER})"  # @acme, $HOME, #42
_PREFIX = rf"(?<!{_LETTER})(?:--|[-./])(?={_LETTER})"  # --force, .env, /etc
_SUFFIX = rf"(?<={_LETTER})(?:\+\+|[+#](?!{_LETTER}))"  # C++, C#
_SIGNED_TOKEN = re.compile(rf"{_LETTER}+|{_MARKER}|{_PREFIX}|{_SUFFIX}")
_NEEDS_SIGNS = re.compile(rf"^[\s\"'`(]*(?:{_MARKER}|{_PREFIX})|{_SUFFIX}")

_ESCAPE = re.compile(r"\\{1,8}(?:[nrt]|u([0-9a-fA-F]{4}))")  # \n, \\n, \u00e9
_BETWEEN_WORDS = r"(?:\\[nrt]|[\W_]){1,40}?"
_MIN_BYTES = 3
"""The words of a shorter phrase, as of "a = ", say too little about it."""
_MAX_BYTES = 2**16


class _FoldingTable(dict[int, str]):
    """A table for `str.translate` that works out what a character outside ASCII becomes when it is first met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if unicodedata.category(character)[0] in "LMN":  # A letter, a mark or a number.
            decomposed = unicodedata.normalize("NFKD", character).casefold()
            bare = unicodedata.normalize("NFC", _ACCENT.sub("", decomposed))
            self[code] = _UNSPACED.sub(r" \g<0> ", bare.translate(_WITHOUT_STROKES))
        else:
            self[code] = " "
        return self[code]


_FOLDING = _FoldingTable()


def normal_form(text: str, *, signed: bool = False) -> bytes:
    """Return the words of *text* without case and accents, with one space before, between and after them.

    The *signed* form also keeps the symbols that belong to a word, as those of `C++` and `--force` do.
    """
    return _join_words(_fold(text), signed=signed)


def readings(text: str) -> Iterator[str]:
    r"""Yield *text*, and then its unescaped form if it may be quoted JSON. `C:\new` shows that both are needed."""
    yield text
    if "\\" in text:
        unescaped = _ESCAPE.sub(_unescape, text)
        if unescaped != text:
            yield unescaped


class Phrase:
    """A string to forget. `signed` says that signs are part of it, as in `C++`, so that the signed form applies."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.signed = bool(_NEEDS_SIGNS.search(_fold(text)))
        form = normal_form(text, signed=self.signed)
        usable = len(form.replace(b" ", b"")) >= _MIN_BYTES and len(form) <= _MAX_BYTES
        self.form = form if usable else b""
        """Its normal form, or nothing if it is found only letter for letter."""
        self._longest_word = max(normal_form(text).decode().split(), key=len, default="")
        words = map(re.escape, text.split())
        self._loose_pattern = re.compile(rf"(?<![^\W_]){_BETWEEN_WORDS.join(words)}(?![^\W_])", re.IGNORECASE)

    def is_in(self, text: str) -> bool:
        """Return whether *text* holds the phrase: letter for letter, also inside a word, or else as whole words."""
        if self.text in text:
            return True
        if not self.form:
            return False
        if "\\u" not in text and self._longest_word not in _fold(text):  # Other escapes only stand for spaces.
            return False
        for reading in readings(text):
            folded = _fold(reading)
            if self._longest_word in folded and self.form in _join_words(folded, signed=self.signed):
                return True
        return False

    def replace_in(self, text: str, replacement: str) -> str:
        """Replace the phrase where case and white space are all that differ. The result may hold it in other ways."""
        if not self.form or not self.is_in(text):
            return text
        return self._loose_pattern.sub(replacement, text)


def _fold(text: str) -> str:
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: run[0].translate(_FOLDING), text)
    return text.lower()


def _join_words(folded: str, *, signed: bool) -> bytes:
    if signed:
        words = " ".join(_SIGNED_TOKEN.findall(folded)).encode()
    else:
        words = b" ".join(folded.encode().translate(_PUNCTUATION_TO_SPACES).split())
    return b" " + words + b" "


def _unescape(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " "
