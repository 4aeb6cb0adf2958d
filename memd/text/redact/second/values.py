"""Read the value that starts at some place in a text, however it is quoted, and test whether it is a secret.

There are several tests, since the place where a value stands decides how much like a secret it must look.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from memd.text.redact import first_values
from memd.text.redact.finder import Cue, Reader
from memd.text.redact.rule import MARKER, Span
from memd.text.redact.second import shapes

REACH = 400
"""How many characters of a value are read before it is judged. A longer secret is then redacted to its end."""
MIN_KEY_CHARS = 8
MIN_LONG_KEY_CHARS = 16
_MIN_PASSWORD_CHARS = 3
_CUT_SHORT_CHARS = REACH - 2
"""A value of this length may have been cut off by `REACH`."""
_MAX_DISGUISED_CHARS = 12
"""Up to this length, the generated rest of a secret can have the form of a host or a path by chance."""
_OPENING_CHARS = 20
_AFTER_WORD_CHARS = 40

# Parts of patterns, for RE2 and for Python alike.
QUOTE = r"""(?:\\*["'`]|[“”‘’„«»]|&quot;)"""  # Also escaped, once or more, inside JSON.
LINE_NUMBER = r"(?: *\d+(?:→|\t))"  # As the tools that read files print it.
LINE_BREAK = rf"(?:(?:\n|\\+n){LINE_NUMBER}?[+-]?)"  # Also inside JSON, in a listing or in a diff.

_CLOSERS = {
    "“": ("”", "“"),
    "”": ("”",),
    "„": ("“", "”"),
    "‘": ("’", "‘"),
    "’": ("’",),
    "«": ("»",),
    "»": ("«",),
    "「": ("」",),
    "『": ("』",),
    "&quot;": ("&quot;",),
    "<![CDATA[": ("]]>",),
}
"""What can close a string, by what opened it. ASCII quotes close themselves."""
_STRING_PREFIX = "(?:[bruNL@$]|br|rb)?"  # b"...", N'...', @"..."
_ASCII_OPENING = r"""(?P<escapes>\\*)(?P<quote>"{3}|'{3}|["'`])"""
_OPENING = re.compile(rf"{_STRING_PREFIX}{_ASCII_OPENING}|[“”„‘’«»「『]|&quot;|<!\[CDATA\[")
# What can follow a closing quote. Before anything else, a quote is taken for a character of the secret.
_AFTER_CLOSING = re.compile(
    r"""(?x) $ | [\s\u3000-\ud7ff\uff00-\uffef] | /> | </ | \\+[nr"] | && | &[a-z]+[;=] | \|\|
    | [,;:.)\]}>*?!"'`]+ (?: $ | [\s"'{<\\] | [A-Za-z][a-z]{2} | \d+[,)] )"""
)
_INNER_APOSTROPHE = re.compile(r""" '"'"' | '\\'' | (?<=\w)''(?=\w) """, re.VERBOSE)  # In a shell, SQL or YAML.
# Up to a space, a closing quotation mark, or the punctuation of East Asia.
_WORD = re.compile(r"[^\s\u3000-\u303f\uff01-\uff0f\uff1a-\uff1f”’»]*")
_END_OF_WORD = re.compile(
    r"""(?x) \\+[nr](?![a-z]?[A-Z][a-z][A-Z])                  # A line break inside JSON.
    | \\*["'`](?:[,:]\\*["'{\[]|[)\]}]+(?:[,;.]|$)|/?>)        # The end of the string that the value is in.
    | </[A-Za-z]+ | <br | &&$ | &amp; | &quot;
    | [;&,]\\*["']?(?P<name>[A-Za-z_][\w.-]+)\\*["']?[=:]      # The next setting.
    | (?<=[!-~])[\u3040-\ud7ff]                                # Chinese, Japanese and Korean go on without a space.
    """
)
_NEXT_SETTING = re.compile(r"(?:;[A-Z][a-z]+|;[a-z]{4,})(?=(?: [A-Za-z]+){1,3}=)")  # As in ";User Id="
_REST_OF_KEY = re.compile(r"[\w+/=.~%-]*")
# Closing punctuation and then a line break, a comment or a tag; or else the next setting.
_END_OF_LINE = re.compile(r"""[.,;\\"'`)\]}*]*[ \t]*(?:$|\n|\\n|#|//|\||</)|\\+n|[;&]\w""")
_SYNTAX = re.compile(r"""\$\{\w+[}:]|://|\w\\*":\\*"|^\([a-z_]+\)$""")  # Of a template, a URL, JSON or a call.
_ASSIGNS_MARKER = re.compile(rf"""[A-Za-z]{{3}}[=:]["']{re.escape(MARKER)}""")  # Another setting's secret.
_ADDRESS = re.compile(r"@[\w-]+(?:[.:/(][\w.:/()?=&-]*)?|(?:/[a-z][\w.-]+)+/?")  # @db:5432/shop, /api/users
_CODE_AFTER_STRING = re.compile(r"[,;)+]|\$\(")  # What lies between two strings, as in "a" + b + "c".
_OPTION_OR_CONSTANT = re.compile(r"--?[A-Za-z][a-z-]*(?:=.*)?|[A-Z]+|[<>|&$(\\\"'`].*")  # Or a shell's syntax.
_ONE_WORD_OR_NUMBER = re.compile(r"[A-Za-z\u00c0-\u024f][a-z\u00c0-\u024f]{3,}!*|[0-9]{4,}")
_SPACE = re.compile(r"\s")
_MAX_INNER_QUOTES = 12
_PAIRS = {")": "(", "]": "[", "}": "{", ">": "<"}


class Value(NamedTuple):
    """A value without its quotes, and where it is in its text. `ends_line` is set only for an unquoted value."""

    text: str
    start: int
    end: int
    is_quoted: bool = False
    ends_line: bool = False

    @property
    def span(self) -> Span:
        """The value's start and end."""
        return self.start, self.end


SecretTest = Callable[[Value], bool]
"""Returns whether a value is a secret."""


def read_value(text: str, start: int) -> Value:
    """Return the quoted string or the word that begins at *start*."""
    if opening := _OPENING.match(text, start, start + _OPENING_CHARS):
        end = _find_closing_quote(text, opening)
        if end is not None:
            return _quoted_value(text, opening.end(), end)
    return read_word(text, start)


def character_after(text: str, value: Value) -> str:
    """Return the character that follows a value, or an empty string at the end of the text."""
    return text[value.end : value.end + 1]


def word_before(cue: Cue) -> str:
    """Return what stands between the last white space before a cue and the cue."""
    return _SPACE.split(cue.before(shapes.JUDGED_CHARS))[-1]


def _quoted_value(text: str, start: int, end: int) -> Value:
    """Return a quoted value, less the spaces that French puts inside guillemets and the breaks in triple quotes."""
    inside = text[start:end]
    if text[start - 1] == "«" or inside.startswith("\n"):
        start += len(inside) - len(inside.lstrip())
        inside = inside.strip()
    return Value(inside, start, start + len(inside), is_quoted=True)


def _find_closing_quote(text: str, opening: re.Match[str]) -> int | None:
    """Return where the string that *opening* begins ends, or None if it does not end on that line."""
    start = opening.end()
    escapes, quote = opening.groups()
    rest = text[start : start + REACH]
    if not quote or len(quote) == 1:
        rest = rest.partition("\n")[0]
    if not quote:
        closers = _CLOSERS[opening[0]]
        return min((start + rest.index(closer) for closer in closers if closer in rest), default=None)
    if quote == "'":
        rest = _INNER_APOSTROPHE.sub(lambda inner: "_" * len(inner[0]), rest)
    for found in islice(re.finditer(rf"(?<!\\)(\\*){quote}", rest), _MAX_INNER_QUOTES):
        # Each level of JSON doubles the backslashes, and adds one before a quote.
        is_escaped = len(found[1]) % (2 * len(escapes) + 2) != len(escapes)
        is_last = found.end() == len(rest)
        if (is_last or not is_escaped) and _AFTER_CLOSING.match(rest, found.end()):
            return start + max(0, found.end() - len(quote) - len(escapes))
    if len(rest) == REACH and " " not in rest:
        return start + REACH
    return None


def read_word(text: str, start: int) -> Value:
    """Return the unquoted value at *start*: all up to the next space, less what belongs to the text around it."""
    found = _WORD.match(text, start, start + REACH)
    assert found
    word = found[0]
    for ending in _END_OF_WORD.finditer(word):
        # A generated name is more of the secret. It is doubled, since a short one would never count as generated.
        if not ending["name"] or not shapes.is_generated(ending["name"] * 2):
            word = word[: ending.start()]
            break
    setting = _NEXT_SETTING.search(text, start, start + len(word) + _AFTER_WORD_CHARS) if ";" in word else None
    if setting:
        word = word[: setting.start() - start]
    word = _without_punctuation(word)
    end = start + len(word)
    return Value(word, start, end, ends_line=bool(_END_OF_LINE.match(text, end, end + _AFTER_WORD_CHARS)))


def _without_punctuation(word: str) -> str:
    """Remove from the end of a word what closes the sentence, the string or the call that the word is in."""
    while True:
        if not word.endswith("..."):
            word = word.rstrip(".,;:\\\"'`")
        last = word[-1:]
        if word.endswith("**") and not word.endswith("***"):
            word = word[:-2]
        elif last in _PAIRS and word.count(last) > word.count(_PAIRS[last]):
            word = word[:-1]
        else:
            return word


def secret_in(text: str, value: Value, is_secret: SecretTest) -> Iterator[Span]:
    """Yield the value's span if it is a secret, or if it is the rest of one that was redacted in part."""
    found = _is_cut_secret(value) if MARKER in value.text else is_secret(value)
    if not found:
        return
    if len(value.text) < _CUT_SHORT_CHARS:
        yield value.span
    elif rest := _REST_OF_KEY.match(text, value.end):
        yield value.start, rest.end()


def _is_cut_secret(value: Value) -> bool:
    """Whether what is left around a marker in a value is more of the same secret, and no host or syntax."""
    rest = value.text.replace(MARKER, "").replace("\\n", "")
    if _ASSIGNS_MARKER.search(value.text):
        return False
    if " " in rest:
        return value.is_quoted and value.text.startswith(MARKER) and shapes.is_generated(rest.replace(" ", ""))
    if _ADDRESS.fullmatch(rest) and (len(rest) > _MAX_DISGUISED_CHARS or not shapes.is_generated(rest)):
        return False
    return any(character.isalnum() for character in rest) and not _SYNTAX.search(rest)


def value_after(is_secret: SecretTest) -> Reader:
    """Return a reader that takes the value right after the cue, if *is_secret* says so."""

    def read(cue: Cue) -> Iterator[Span]:
        return secret_in(cue.text, read_value(cue.text, cue.end), is_secret)

    return read


def is_password(value: Value) -> bool:
    """Test a value where only a password can stand, so that even a plain word is one."""
    text = value.text[: shapes.JUDGED_CHARS]
    if len(text) < _MIN_PASSWORD_CHARS or text != text.strip() or shapes.is_placeholder(text):
        return False
    if " " in text:
        return not _CODE_AFTER_STRING.match(text)
    if shapes.is_reference(text) or (text.startswith("{") and _SYNTAX.search(text)):
        return False
    if shapes.is_password_like(text):
        return True
    return not _OPTION_OR_CONSTANT.fullmatch(text) and first_values.is_password(text)


def is_likely_password(value: Value) -> bool:
    """Test a value where code or prose can stand too. A plain word counts only if quoted or last in line."""
    if shapes.is_password_like(value.text):
        return True
    is_set_apart = value.is_quoted or value.ends_line
    is_lone_word = is_set_apart and bool(_ONE_WORD_OR_NUMBER.fullmatch(value.text))
    is_quoted_name = value.is_quoted and value.text.isascii() and " " not in value.text
    return (is_quoted_name or is_lone_word) and is_password(value)


def is_password_like(value: Value) -> bool:
    """Test a value where a password is only one of many things that can stand, so that it must look like one."""
    return shapes.is_password_like(value.text)


def is_key(value: Value) -> bool:
    """Test the value of something that is called a token, a secret or an API key."""
    return shapes.is_random_key(value.text, shortest=MIN_KEY_CHARS)


def is_long_key(value: Value) -> bool:
    """Test the value of something that is only called a key, and so could be a key of a map."""
    return shapes.is_random_key(value.text, shortest=MIN_LONG_KEY_CHARS)
