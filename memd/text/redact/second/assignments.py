"""Secrets that are assigned to a name: in settings, code, JSON, YAML, TOML and XML.

A *label* is the word that makes a name one of a secret, as "token" does in `API_TOKEN`. Each `_read_` function is given
a cue, a place where the pattern of its rule in `RULES` matched, and yields the spans of the secrets there.
"""

import re
from collections.abc import Iterator

from memd.text.redact.finder import Cue, Finder
from memd.text.redact.rule import MARKER, Span
from memd.text.redact.second import shapes, values
from memd.text.redact.second.labels import (
    ANY_LABEL,
    FOREIGN_HINT,
    FOREIGN_PASSWORD,
    LABEL,
    NAME_CHARS,
    name_at,
    secret_test_for,
)
from memd.text.redact.second.values import (
    LINE_BREAK,
    LINE_NUMBER,
    QUOTE,
    REACH,
    SecretTest,
    Value,
    character_after,
    read_value,
    secret_in,
)

_CLOSING = rf"{QUOTE}?\]?\*{{0,2}}"  # Of a name in quotes, brackets or Markdown's bold.
_TYPE = r"(?:: ?&?(?:str|string|SecretStr)| string)?"  # As in "token: str = ..."
_SPACE = r"[ \t\x{a0}\x{202f}\x{3000}]*"
_OPERATOR = r"(?::=|=>|\?=|:-|[:=：＝])"
ASSIGNED = rf"{_CLOSING}{_TYPE}{_SPACE}{_OPERATOR}(?:\*\* )?{_SPACE}"
"""All that stands between a name and its value."""
_NOTE = r"(?: ?[(（][^()（）\n]+[)）])?"  # As in "Passwort (Admin): ..."
_LEADING_LABEL = "KEY|TOKEN|SECRET|PASS(?:WORD)?|PWD?|api_?key|token|secret|password"
_PLURAL = "(?:password|secret|token|key)s"
_LOGIN_CALL = r"(?:auth|login|credentials?|authenticate)(?: ?= ?)?\("
_SOME_VALUE = r"(?:« |Bot |Key |\S{4})"  # Spares the call of a reader for most of the code that has such names.

_LINE_START = rf"(?:\n|\\n){LINE_NUMBER}?(?:[+-](?= ))?"  # Also inside JSON, in a listing or in a diff.
_BLOCK_LINE = re.compile(rf"{_LINE_START}(?P<indent> *)(?P<text>(?:[^\n\\]|\\[^n\n])*)")
_BETWEEN_ITEMS = re.compile(rf"{QUOTE}?(?:,\s*|{LINE_BREAK} *- +)")
_MAX_BLOCK_LINES = 200
# `X-Auth-Token: Bot ...`, or YAML's `!!str`, which the first generation of rules takes for the password.
_SCHEME = re.compile(r"""["']?(?:[A-Z][A-Za-z]+|!!\w+|\[REDACTED\]) """)
_TEST_NAME = re.compile(r"(?i)test|example|benchmark|fuzz|[a-z]{3,}[_/.-]")  # As in "--- PASS: TestLogin/user_1"
_ABOUT_A_SECRET = "ids?|name|file|path|dir|ur[il]|arn|ref|type"  # As in "TOKEN_FILE"
_MADE_FROM_A_SECRET = r"hash|sha\d*|digest|fingerprint|version|prefix|public|pub"  # As in "KEY_FINGERPRINT"
_OTHER_SENSE = "address|mint|contract|pattern|regex|chars|alphabet|header"  # As in "TOKEN_CONTRACT"
_NO_SECRET_ENDING = re.compile(f"(?i)(?:{_ABOUT_A_SECRET}|{_MADE_FROM_A_SECRET}|{_OTHER_SENSE})$")
_IN_ADDRESS = re.compile(r"://[^\s/]*$|\S:\S*:$")  # Ends in a URL's authority, or in arn:aws:
_FUNCTION_WORD = re.compile(r"\b(?:the|an?|of|to|for|and|or|is|in|if|not?|with|from|as|be|on|must|pass\w+|user\w*)\b")
_PARAMETER = re.compile(r"[A-Za-z_]+=[^=]")  # realm=api, but not the padding of base64
_ENDS_IN_OPENING_TAG = re.compile(r"<[\w:.-]*$")  # As in "<a:client"
_NESTED_TAG = re.compile(r"^<|<[\w:]+/?>")
_MAP_ENTRY = re.compile(r"[\w-]+:(?: |$)")  # As in "user: ann"
_SETTING = re.compile(r"\w{3,}=.")  # As in "PORT=80"
_ENDS_IN_FIRST_ARGUMENT = re.compile(r"""\(\s*\\*["'][\w.-]*$""")  # setenv("DB_
_ENDS_IN_FIRST_NAME_OF_LINE = re.compile(r"(?:^|\n|→|\t)[ +-]*[\w.-]*$")  # Also in a listing or a diff.
_PASSWORD_DIRECTIVES = ("requirepass", "masterauth", "rootpw", "bindpw", "auth_pass")  # Redis, OpenLDAP, keepalived

# How far from a cue each thing is looked for, in characters. The limits keep the time linear.
_SCHEME_CHARS = 30
_ADDRESS_CHARS = 40
_TEST_NAME_CHARS = 40
_ITEM_GAP_CHARS = 80
_RETURN_TYPE_CHARS = 30
_ELEMENT_CHARS = 8 * REACH
_FIRST_BLOCK_LINE_CHARS = 40 * REACH


def _read_assignment(cue: Cue) -> Iterator[Span]:
    """Read the value in `name = value` or `name: value`."""
    name = name_at(cue)
    is_in_environment = name.isupper() and cue.matched.endswith("=") and " " not in cue.matched
    is_secret = secret_test_for(name, is_code=not is_in_environment)
    if not is_secret or _only_looks_assigned(cue, name):
        return
    yield from secret_in(cue.text, read_value(cue.text, cue.end), is_secret)
    if scheme := _SCHEME.match(cue.text, cue.end, cue.end + _SCHEME_CHARS):
        yield from _secret_after_scheme(cue, scheme, is_secret)


def _secret_after_scheme(cue: Cue, scheme: re.Match[str], is_secret: SecretTest) -> Iterator[Span]:
    """Yield the span of a value's second word, if it is the last and a secret. *is_secret* is the name's own test."""
    key = read_value(cue.text, scheme.end())
    is_last = key.ends_line or character_after(cue.text, key) in ("'", '"')
    if not is_last or _PARAMETER.match(key.text):
        return
    follows_marker = cue.matched.endswith(": ") and scheme[0] == f"{MARKER} "
    is_password = follows_marker and is_secret is values.is_likely_password
    yield from secret_in(cue.text, key, values.is_password_like if is_password else values.is_long_key)


def _only_looks_assigned(cue: Cue, name: str) -> bool:
    """Whether the sign after *name* is part of an address, a comparison or a test report."""
    if cue.matched.endswith(":"):  # arn:aws:secret:name, or the user in https://x-access-token:...@host
        return bool(_IN_ADDRESS.search(cue.before(_ADDRESS_CHARS)))
    if cue.matched.endswith("="):
        return cue.after(1) == "=" and not name.isupper()  # A comparison.
    return name == "PASS" and bool(_TEST_NAME.match(cue.after(_TEST_NAME_CHARS)))


def _read_qualified_name(cue: Cue) -> Iterator[Span]:
    """Read a name whose label comes first, as in `TOKEN_GITHUB`. Most such names are about a secret and hold none."""
    if not _NO_SECRET_ENDING.search(name_at(cue)):
        yield from secret_in(cue.text, read_value(cue.text, cue.end), values.is_long_key)


def _read_list(cue: Cue) -> Iterator[Span]:
    """Read the items of a list such as `api_keys`, up to the first that is no secret."""
    singular = name_at(cue).removesuffix("s").removesuffix("S")
    is_secret = secret_test_for(singular)
    if not is_secret:
        return
    position = cue.end
    while True:
        value = read_value(cue.text, position)
        if value.text != MARKER and not (values.is_password_like(value) and is_secret(value)):
            return
        yield value.span
        gap = _BETWEEN_ITEMS.match(cue.text, value.end, value.end + _ITEM_GAP_CHARS)
        if not gap:
            return
        position = gap.end()


def _read_last_argument(cue: Cue) -> Iterator[Span]:
    """Read `setPassword("...")` and `login("ann", "...")`. Such a function can also take the name of a secret."""
    value = read_value(cue.text, cue.end)
    follows_user = "," in cue.matched
    is_secret = values.is_password_like if follows_user else secret_test_for(name_at(cue))
    if is_secret and value.is_quoted and values.is_password_like(value):
        yield from secret_in(cue.text, value, is_secret)


def _read_element(cue: Cue) -> Iterator[Span]:
    """Read the content of an XML element such as `<password>`, if that is one word or a CDATA section."""
    is_secret = secret_test_for(name_at(cue), is_code=False)
    inside, closing, _ = cue.after(_ELEMENT_CHARS).partition("</")
    if not is_secret or not closing or not _ENDS_IN_OPENING_TAG.search(cue.before(NAME_CHARS)):
        return
    if inside.startswith("<![CDATA["):
        yield from secret_in(cue.text, read_value(cue.text, cue.end), is_secret)
    elif len(inside.split()) == 1 and not _NESTED_TAG.search(inside):
        word = inside.rstrip()
        yield from secret_in(cue.text, Value(word, cue.end, cue.end + len(word)), is_secret)


def block_after(text: str, position: int) -> Value | None:
    """Return the YAML block scalar whose `|` or `>` ends at *position*, or None if no indented line follows.

    The value's span covers all lines of the block. Its text is only the first line, by which the block is judged.
    """
    first = _BLOCK_LINE.match(text, position, position + _FIRST_BLOCK_LINE_CHARS)
    if not first or not first["indent"]:
        return None
    last = first
    for _ in range(_MAX_BLOCK_LINES):
        line = _BLOCK_LINE.match(text, last.end(), last.end() + REACH)
        if not line or len(line["indent"]) < len(first["indent"]):
            break
        if not line["text"] or line["text"].endswith(("|", ">")):
            break
        last = line
    return Value(first["text"][: shapes.JUDGED_CHARS], first.start("text"), last.end("text"), is_quoted=True)


def _read_block(cue: Cue) -> Iterator[Span]:
    """Read the indented lines after `token: |`, unless they are a map."""
    is_secret = secret_test_for(name_at(cue), is_code=False)
    block = block_after(cue.text, cue.end)
    if not is_secret or not block:
        return
    if not _MAP_ENTRY.match(block.text) and MARKER not in block.text and is_secret(block):
        yield block.span


def _read_next_line(cue: Cue) -> Iterator[Span]:
    """Read a value that stands alone on the line after its name."""
    is_secret = secret_test_for(name_at(cue))
    is_return_type = "->" in cue.before(_RETURN_TYPE_CHARS)  # As in "def fetch() -> Token:"
    if not is_secret or is_return_type:
        return
    value = read_value(cue.text, cue.end)
    is_alone = value.is_quoted or value.ends_line
    is_next_setting = character_after(cue.text, value) == ":" or _SETTING.match(value.text)
    if is_alone and not is_next_setting and MARKER not in value.text and values.is_password_like(value):
        yield from secret_in(cue.text, value, is_secret)


def _read_call(cue: Cue) -> Iterator[Span]:
    """Read the second argument of `setenv("DB_PASSWORD", "...")`, but not a list such as `["password", "token"]`."""
    is_secret = secret_test_for(name_at(cue))
    value = read_value(cue.text, cue.end)
    is_first_argument = _ENDS_IN_FIRST_ARGUMENT.search(cue.before(NAME_CHARS))
    if is_secret and is_first_argument and value.is_quoted and values.is_password_like(value):
        yield from secret_in(cue.text, value, is_secret)


def _read_after_space(cue: Cue) -> Iterator[Span]:
    """Read a value that only a space separates from its name, as in Dockerfiles, C's macros and servers' settings."""
    name = name_at(cue)
    is_secret = secret_test_for(name)
    value = read_value(cue.text, cue.end)
    is_code = "," in value.text or "(" in value.text
    if name.lower() in _PASSWORD_DIRECTIVES:
        yield from secret_in(cue.text, value, values.is_password)
    elif is_secret and "_" in name and not is_code and values.is_password_like(value):
        yield from secret_in(cue.text, value, is_secret)


def _read_passphrase(cue: Cue) -> Iterator[Span]:
    """Read the several words after a `passphrase:` that starts its line, unless they read as a sentence."""
    words = cue.after(REACH).partition("\n")[0]
    starts_line = _ENDS_IN_FIRST_NAME_OF_LINE.search(cue.before(NAME_CHARS))
    if starts_line and not _FUNCTION_WORD.search(words):
        yield cue.end, cue.end + len(words)


RULES = (
    Finder(
        "assignment",
        rf"(?i)({LABEL}{ASSIGNED}){_SOME_VALUE}",
        _read_assignment,
        'MAILER_KEY="§"',
        hint=rf"(?i){LABEL}{_CLOSING}{_SPACE}(?:[:=：＝]|\?=| string)",
    ),
    Finder(
        "assignment in another language",
        rf"(?i)((?:{FOREIGN_PASSWORD}){_NOTE}{ASSIGNED})\S",
        _read_assignment,
        "Kennwort: §",
        hint=FOREIGN_HINT,
    ),
    Finder(
        "name that goes on after its label",
        rf"((?:{_LEADING_LABEL})_\w+{ASSIGNED})\S{{16}}",
        _read_qualified_name,
        'API_KEY_MAPS="§"',
        hint=f"(?:{_LEADING_LABEL})_",
    ),
    Finder(
        "list",
        rf"(?i)({_PLURAL}{_CLOSING} ?[:=](?: *\[\s*|{LINE_BREAK} *- +))\S{{8}}",
        _read_list,
        "api_keys:\n  - §",
        hint=f"(?i){_PLURAL}{_CLOSING} ?[:=]",
    ),
    Finder(
        "setter",
        rf"(?i)((?:password|secret|token|apikey)\()b?{QUOTE}",
        _read_last_argument,
        'builder.setPassword("§")',
        hint=r"(?i)(?:password|secret|token|apikey)\(",
    ),
    Finder(
        "user and password as arguments",
        rf"(?i)({_LOGIN_CALL}{QUOTE}[\w.@+-]+{QUOTE}, *){QUOTE}",
        _read_last_argument,
        'get(url, auth=("ann", "§"))',
        hint=f"(?i){_LOGIN_CALL}",
    ),
    Finder(
        "XML element",
        rf"(?i)({ANY_LABEL}(?: [\w:]+=\"[^\"\n]*\")?>\s*){_SOME_VALUE}",
        _read_element,
        "<a:clientSecret>§</a:clientSecret>",
        hint=rf"(?i){ANY_LABEL}(?:>| [\w:]+=\")",
    ),
    Finder(
        "block scalar",
        rf"(?i)({ANY_LABEL}{QUOTE}?: +[|>][+-]?)(?:\n|\\n)",
        _read_block,
        "token: |\n  §\nport: 1",
        hint=r": +[|>][+-]?(?:\n|\\n)",
    ),
    Finder(
        "value on the next line",
        rf"(?i)({ANY_LABEL}{ASSIGNED}{LINE_BREAK}(?:\n?```\w*\n)?[ \t]*)[^\s]{{8}}",
        _read_next_line,
        "const apiKey =\n  '§';",
        hint=rf"(?i){ANY_LABEL}{_CLOSING} ?[:=：>]\** *(?:\n|\\n)",
    ),
    Finder(
        "argument of a call",
        rf"(?i)({LABEL}{QUOTE}, *){QUOTE}[^\s]{{6}}",
        _read_call,
        'os.Setenv("DB_PW", "§")',
        hint=rf"(?i){LABEL}{QUOTE},",
    ),
    Finder(
        "name and value with a space",
        rf"(?im)((?:_{LABEL}|requirepass|masterauth|rootpw|bindpw)[ \t]+)[^\s=:][^\s]{{3,}}$",
        _read_after_space,
        "ENV API_TOKEN §",
        hint=rf"(?i)(?:_{LABEL}|requirepass|masterauth|rootpw|bindpw)[ \t]",
    ),
    Finder(
        "passphrase of words",
        r"(?m)((?i:pass(?:word|phrase)) ?[:=] ?)(?:\[REDACTED\]|[a-z]+)(?: [a-z]+){2,7}$",
        _read_passphrase,
        "passphrase: §",
        "correct llama battery staple",
        hint="(?i)pass(?:word|phrase) ?[:=]",
    ),
)
