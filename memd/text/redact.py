"""Replace secrets with a marker.

The patterns run on RE2, whose time is linear in the text. One pass over a text tells which rules match at all.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import re2

MARKER = "[REDACTED]"


class Rule(NamedTuple):
    """The secret is the pattern's one group that took part in the match."""

    name: str
    pattern: str
    is_secret: Callable[[str], bool] = bool


_PLACEHOLDER = re.compile(
    r"""(?ix) \$\{.* | \$\(.* | (?-i:\$[A-Z_][A-Z0-9_]*|\$[a-z_]+) | %\(?\w+\)?s? | %\w+% | \{.*\}* | <.*>? | \[.*
    | \W+ | x+ | your[-_ ][a-z_ -]+ | redacted | .*\.\.\.
    | true|false|null|none|nil|undefined|yes|no|on|off|required|optional|str|string|bool|int|bytes|text|any
    | password|passwd|pass|pwd|secret|token|key"""
)
_CODE = re.compile(r"[A-Za-z_][\w.]*(?:[(\[<].*|::.*)|[*&!]*[A-Za-z_]\w*(?:\??\.[A-Za-z_]\w*)+!?|[A-Z]+(?:_[A-Z]+)+")
_NAME = re.compile(r"[*&]?[A-Za-z_-]+")
_PROSE = frozenset(
    """a about actually already also always an any as at bad being blank both but changed checked correct definitely
    different empty encrypted entered exactly expired fine for from generated getting gone good hardcoded hashed here
    hidden in inside incorrect invalid just kept leaked logged long longer lost mandatory masked missing needed never no
    not now of ok okay old on only passed present printed probably protected provided read really rejected reset right
    rotated saved secure sent set short shown simply somewhere still stored strong sufficient supposed that the there
    this to too unchanged unknown unset updated used valid very visible weak what where with working written wrong
    """.split()  # noqa: SIM905
)


def _is_value(value: str) -> bool:
    return not _PLACEHOLDER.fullmatch(value)


def _is_literal(value: str) -> bool:
    """Whether an unquoted value is more than a reference to one, such as `args.password` or `getpass()`."""
    return _is_value(value) and not _CODE.fullmatch(value)


def _is_password(value: str) -> bool:
    return _is_literal(value) and value.lower().rstrip(".,!?") not in _PROSE


def _is_unnamed(value: str) -> bool:
    """Whether an unquoted value in code is a password, and not a variable that holds one."""
    return _is_password(value) and not (_NAME.fullmatch(value) and re.search("(?i)pass|pw|secret|_", value))


def _is_random(value: str) -> bool:
    letters = any(map(str.isalpha, value))
    mixed = any(map(str.isdigit, value)) or (len(value) >= 32 and value.isalpha() and not value.islower())
    return letters and mixed and _is_literal(value) and not value.startswith(("/", "./", "~/", "http"))


_PASSWORD = r"(?:pass(?:word|wd|phrase)|[_.-]pass|[_.-]pwd)"
_KEY = (
    r"(?:secret|token|(?:api|access|secret|private|account|auth|signing|encryption|master|license)[_ -]?key(?:_base)?)"
)
_ASSIGNED = r"""\\?["'`]?\]?[ \t]*(?::=|=>|[:=])[ \t]*"""
_QUOTED = r"""(?:\\"([^"\n\\]{3,})\\"|"([^"\n]{3,})"|'([^'\n]{3,})'|`([^`\n]{3,})`)"""
_BARE = r"""([^\s"'`\\,;&=>)}][^\s"'`\\,;]{3,})"""
_PEM = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_BREAK = r"(?:\s|\\[nr]|\d+(?:→|\t))"  # A line break, also inside JSON or a numbered listing.

RULES = (
    Rule("private key", rf"(?s)(-----BEGIN{_PEM}.*?-----END{_PEM})"),
    Rule("start of a private key", rf"(-----BEGIN{_PEM}(?:{_BREAK}+[A-Za-z0-9+/=]{{16,}})+)"),
    Rule("end of a private key", rf"((?:[A-Za-z0-9+/=]{{4,}}{_BREAK}+)+-----END{_PEM})"),
    Rule("GitHub", r"(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{22,})"),
    Rule("GitLab", r"(gl(?:pat|rt|dt|ptt)-[\w-]{20,})"),
    Rule("AWS key id", r"((?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16})\b"),
    Rule("Anthropic, OpenAI", r"(?:\b|\\n)(sk-[\w-]{20,})", _is_random),
    Rule("Stripe", r"\b([sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/]{24,})"),
    Rule("Slack", r"(xox[abeprs]-[A-Za-z0-9-]{10,}|xapp-\d-[A-Za-z0-9-]{10,})"),
    Rule("webhook", r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})"),
    Rule("Google", r"(AIza[\w-]{35}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,})"),
    Rule("registries", r"\b((?:npm|hf)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{20,}|dckr_pat_[\w-]{20,})"),
    Rule("services", r"\b((?:do[por]_v1|shp(?:at|ss|ca)|gsk|lin_api|sbp|ntn)_[A-Za-z0-9]{30,}|xai-[A-Za-z0-9]{40,})"),
    Rule("SendGrid, Vault, age", r"\b(SG\.[\w-]{16,}\.[\w-]{16,}|hvs\.[\w-]{24,}|AGE-SECRET-KEY-1[A-Z0-9]{20,})"),
    Rule("JSON web token", r"(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)"),
    Rule("URL password", r"""://[^\s/:@"']*:([^\s/"']+)@[\w\[$]""", _is_value),
    Rule("URL signature", r"(?i)[?&](?:sig|x-amz-signature|key)=([\w%+/=-]{20,})", _is_random),
    Rule(
        "authorization",
        rf"""(?i)authorization{_ASSIGNED}\\?["']?(?:basic|bearer|token) +([\w.~+/=-]{{8,}})""",
        _is_value,
    ),
    Rule("bearer token", r"(?i)\bbearer +([\w.~+/=-]{16,})", _is_random),
    Rule("curl user", r"""\bcurl [^\n]*?(?:-u|--user)[ =]["']?[^\s:"']+:([^\s"']{3,})""", _is_value),
    Rule("mysql password", r"""\b(?:mysql|mysqldump|mariadb) (?:[^\n]*? )?-p["']?([^\s"']{4,})""", _is_value),
    Rule("password option", rf"""(?i)(?:--password|sshpass -p) +(?:{_QUOTED}|([^\s"'-]\S{{3,}}))""", _is_password),
    Rule("quoted password", rf"(?i){_PASSWORD}{_ASSIGNED}{_QUOTED}", _is_value),
    Rule("SQL password", r"(?i)(?:identified by|(?:with|encrypted|login) password) '([^'\n]{3,})'", _is_value),
    Rule("environment", rf"(?:PASS(?:WORD|WD|PHRASE)?|_PWD|SECRET|(?:SECRET|API)_?KEY)={_BARE}", _is_literal),
    Rule("bare password", rf"(?i){_PASSWORD}{_ASSIGNED}{_BARE}", _is_unnamed),
    Rule(
        "spoken password",
        r"(?i)\bpass(?:word|phrase|code)(?: (?:for|to|of|on)(?: [\w@.'-]+){1,4}?)? (?:is|was)(?: now| still)?:? +"
        rf"""(?:{_QUOTED}|([^\s"'`]{{3,}}[^\s"'`.,;]))""",
        _is_password,
    ),
    Rule("named password", r"""(?i)\bpassword (?:to )?["'`]?([^\s"'`]{5,}[^\s"'`.,;:)])""", _is_random),
    Rule("named key", rf"""(?i){_KEY}(?:{_ASSIGNED}| is:? +| +)\\?["'`]?([\w.~+/=-]{{11,}}[\w+/=-])""", _is_random),
)


def _compile() -> tuple[Any, list[Any]]:
    options = re2.Options()
    options.max_mem = 16 * 2**20
    together = re2.Set.SearchSet(options)
    for rule in RULES:
        together.Add(rule.pattern)
    together.Compile()
    return together, [re2.compile(rule.pattern.encode()) for rule in RULES]


_ANY, _PATTERNS = _compile()


def redact(text: str) -> str:
    """Return *text*, which must hold no lone surrogate, with each secret replaced."""
    raw = text.encode()
    if not (matching := _ANY.Match(raw)):
        return text
    pieces, done = [], 0
    for start, end in sorted(span for number in matching for span in _secrets(number, raw)):
        if start >= done:
            pieces += [raw[done:start], MARKER.encode()]
        done = max(done, end)
    return b"".join([*pieces, raw[done:]]).decode()


def _secrets(number: int, raw: bytes) -> list[tuple[int, int]]:
    spans = (match.span(match.lastindex) for match in _PATTERNS[number].finditer(raw))
    return [
        (start, end) for start, end in spans if RULES[number].is_secret(raw[start:end][:200].decode(errors="ignore"))
    ]
