"""Secrets that are assigned to a name: in settings, code, JSON, YAML, TOML and XML."""

import re
from collections.abc import Iterator

from memd.text.redact.finder import Cue, Finder
from memd.text.redact.rule import MARKER, Span
from memd.text.redact.second import shapes, values
from memd.text.redact.second.labels import ANY_LABEL, FOREIGN_HINT, FOREIGN_PASSWORD, LABEL, name_at, secret_test_for
from memd.text.redact.second.values import LINE_BREAK, LINE_NUMBER, QUOTE, REACH, Value, read_value, secret_in

_CLOSING = rf"{QUOTE}?\]?\*{{0,2}}"  # Of a name in quotes, brackets or Markdown's bold.
_TYPE = r"(?:: ?&?(?:str|string|SecretStr)| string)?"  # token: str = ...
_SPACE = r"[ \t\x{a0}\x{202f}\x{3000}]*"
_OPERATOR = r"(?::=|=>|\?=|:-|[:=：＝])"
ASSIGNED = rf"{_CLOSING}{_TYPE}{_SPACE}{_OPERATOR}(?:\*\* )?{_SPACE}"
_NOTE = r"(?: ?[(（][^()（）\n]+[)）])?"  # Passwort (Admin): ...
_LEADING_LABEL = "KEY|TOKEN|SECRET|PASS(?:WORD)?|PWD?|api_?key|token|secret|password"
_PLURAL = "(?:password|secret|token|key)s"
_LOGIN_CALL = r"(?:auth|login|credentials?|authenticate)(?: ?= ?)?\("
_SOME_VALUE = r"(?:« |Bot |Key |\S{4})"  # Spares the call of a reader for most of the code that has such names.

_BLOCK_LINE = re.compile(rf"(?:\n|\\n){LINE_NUMBER}?(?:[+-](?= ))?(?P<indent> *)(?P<text>(?:[^\n\\]|\\[^n\n])*)")
_BETWEEN_ITEMS = re.compile(rf"{QUOTE}?(?:,\s*|{LINE_BREAK} *- +)")
_MAX_BLOCK_LINES = 200
# `X-Auth-Token: Bot ...`, or YAML's `!!str`, which the first generation takes for the password.
_SCHEME = re.compile(r"""["']?(?:[A-Z][A-Za-z]+|!!\w+|\[REDACTED\]) """)
_TEST_NAME = re.compile(r"(?i)test|example|benchmark|fuzz|[a-z]{3,}[_/.-]")  # --- PASS: TestLogin/user_1
_NO_SECRET_ENDING = re.compile(
    r"(?i)(?:ids?|name|file|path|dir|ur[il]|arn|ref|type|hash|sha\d*|digest|fingerprint|version|prefix|public|pub"
    r"|address|mint|contract|pattern|regex|chars|alphabet|header)$"
)
_IN_ADDRESS = re.compile(r"://[^\s/]*$|\S:\S*:$")
_FUNCTION_WORD = re.compile(r"\b(?:the|an?|of|to|for|and|or|is|in|if|not?|with|from|as|be|on|must|pass\w+|user\w*)\b")


def _read_assignment(cue: Cue) -> Iterator[Span]:
    name = name_at(cue)
    is_in_environment = name.isupper() and cue.matched.endswith("=") and " " not in cue.matched
    is_secret = secret_test_for(name, is_code=not is_in_environment)
    if not is_secret or _only_looks_assigned(cue, name):
        return
    yield from secret_in(cue.text, read_value(cue.text, cue.end), is_secret)
    if scheme := _SCHEME.match(cue.text, cue.end, cue.end + 30):
        key = read_value(cue.text, scheme.end())
        is_password = (
            cue.matched.endswith(": ") and scheme[0] == f"{MARKER} " and is_secret is values.is_likely_password
        )
        is_last = key.ends_line or cue.text[key.end : key.end + 1] in ("'", '"')
        if is_last and not re.match(r"[A-Za-z_]+=[^=]", key.text):
            yield from secret_in(cue.text, key, values.is_password_like if is_password else values.is_long_key)


def _only_looks_assigned(cue: Cue, name: str) -> bool:
    if cue.matched.endswith(":"):  # arn:aws:secret:name, or the user in https://x-access-token:...@host
        return bool(_IN_ADDRESS.search(cue.before(40)))
    if cue.matched.endswith("="):
        return cue.after(1) == "=" and not name.isupper()  # A comparison.
    return name == "PASS" and bool(_TEST_NAME.match(cue.after(40)))


def _read_qualified_name(cue: Cue) -> Iterator[Span]:
    """The label can come first in a name, as in `TOKEN_GITHUB`. Most such names are about a secret and hold none."""
    if not _NO_SECRET_ENDING.search(name_at(cue)):
        yield from secret_in(cue.text, read_value(cue.text, cue.end), values.is_long_key)


def _read_list(cue: Cue) -> Iterator[Span]:
    name = name_at(cue).removesuffix("s").removesuffix("S")
    is_secret = secret_test_for(name)
    position = cue.end
    while is_secret:
        value = read_value(cue.text, position)
        if value.text != MARKER and not (values.is_password_like(value) and is_secret(value)):
            return
        yield value.span
        gap = _BETWEEN_ITEMS.match(cue.text, value.end, value.end + 80)
        if not gap:
            return
        position = gap.end()


def _read_last_argument(cue: Cue) -> Iterator[Span]:
    """Read `setPassword("...")` and `login("ann", "...")`. Such a function can also take the name of a secret."""
    value = read_value(cue.text, cue.end)
    is_secret = values.is_password_like if "," in cue.matched else secret_test_for(name_at(cue))
    if is_secret and value.is_quoted and values.is_password_like(value):
        yield from secret_in(cue.text, value, is_secret)


def _read_element(cue: Cue) -> Iterator[Span]:
    is_secret = secret_test_for(name_at(cue), is_code=False)
    inside, closing, _ = cue.after(8 * REACH).partition("</")
    if not is_secret or not closing or not re.search(r"<[\w:.-]*$", cue.before(60)):
        return
    if inside.startswith("<![CDATA["):
        yield from secret_in(cue.text, read_value(cue.text, cue.end), is_secret)
    elif len(inside.split()) == 1 and not re.search(r"^<|<[\w:]+/?>", inside):
        word = inside.rstrip()
        yield from secret_in(cue.text, Value(word, cue.end, cue.end + len(word)), is_secret)


def block_after(text: str, position: int) -> Value | None:
    """Return the lines of the YAML block scalar whose `|` or `>` ends at *position*."""
    first = _BLOCK_LINE.match(text, position, position + 40 * REACH)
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
    # The first line stands for the block when it is judged.
    return Value(first["text"][: shapes.JUDGED_CHARS], first.start("text"), last.end("text"), is_quoted=True)


def _read_block(cue: Cue) -> Iterator[Span]:
    is_secret = secret_test_for(name_at(cue), is_code=False)
    block = block_after(cue.text, cue.end)
    if not is_secret or not block:
        return
    is_map = re.match(r"[\w-]+:(?: |$)", block.text)
    if not is_map and MARKER not in block.text and is_secret(block):
        yield block.span


def _read_next_line(cue: Cue) -> Iterator[Span]:
    value = read_value(cue.text, cue.end)
    is_alone = value.is_quoted or value.ends_line
    is_setting = cue.text[value.end : value.end + 1] == ":" or re.match(r"\w{3,}=.", value.text)
    is_secret = secret_test_for(name_at(cue))
    is_signature = "->" in cue.before(30)
    if (
        is_secret
        and is_alone
        and not is_setting
        and not is_signature
        and MARKER not in value.text
        and values.is_password_like(value)
    ):
        yield from secret_in(cue.text, value, is_secret)


def _read_call(cue: Cue) -> Iterator[Span]:
    """`setenv("DB_PASSWORD", "...")` sets a secret, and `["password", "token"]` lists names."""
    is_secret = secret_test_for(name_at(cue))
    value = read_value(cue.text, cue.end)
    is_first_argument = re.search(r"""\(\s*\\*["'][\w.-]*$""", cue.before(60))
    if is_secret and is_first_argument and value.is_quoted and values.is_password_like(value):
        yield from secret_in(cue.text, value, is_secret)


def _read_after_space(cue: Cue) -> Iterator[Span]:
    """Dockerfiles, C's macros and many servers' settings put only a space between a name and its value."""
    name = name_at(cue)
    is_secret = secret_test_for(name)
    value = read_value(cue.text, cue.end)
    is_directive = name.lower() in ("requirepass", "masterauth", "rootpw", "bindpw", "auth_pass")
    if is_directive:
        yield from secret_in(cue.text, value, values.is_password)
    elif is_secret and "_" in name and values.is_password_like(value) and not re.search(r"[,(]", value.text):
        yield from secret_in(cue.text, value, is_secret)


def _read_passphrase(cue: Cue) -> Iterator[Span]:
    words = cue.after(REACH).partition("\n")[0]
    starts_line = re.search(r"(?:^|\n|→|\t)[ +-]*[\w.-]*$", cue.before(60))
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
