"""Secrets in HTTP headers. Headers such as `X-Api-Key` are read as any other assignment.

Each `_read_` function is given a cue, a place where the pattern of its rule in `RULES` matched, and yields the spans of
the secrets there.
"""

import re
from collections.abc import Iterator

from memd.text.redact.finder import Cue, Finder
from memd.text.redact.rule import MARKER, Span
from memd.text.redact.second import shapes, values
from memd.text.redact.second.assignments import ASSIGNED
from memd.text.redact.second.values import MIN_KEY_CHARS, QUOTE, REACH, Value, read_word, secret_in

# What can stand between a header's name and its value.
_AS_ASSIGNMENT = rf"{ASSIGNED}\[?(?:f?{QUOTE})?"  # Name: ... or "Name": ["...
_AS_TWO_FIELDS = rf"{QUOTE}?,?\s+{QUOTE}?value{ASSIGNED}{QUOTE}?"  # "name": "Name", "value": "...
_AS_ARGUMENTS = rf"{QUOTE}, *{QUOTE}"  # ("Name", "...
_AS_IN_NGINX = f" {QUOTE}"  # Name "...
_TO_VALUE = f"(?:{_AS_ASSIGNMENT}|{_AS_TWO_FIELDS}|{_AS_ARGUMENTS}|{_AS_IN_NGINX})"

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{1,24} +(?=\S)")
_USUAL_SCHEME = re.compile(r"(?i)(?:basic|bearer|token|bot|key|api-?key|ssws|oauth|splunk|ntlm|negotiate) +")
_QUOTED_PARAMETER = r'\\*"(?P<quoted>[^"\\\n]*)\\*"'
_BARE_PARAMETER = r"""(?P<bare>[^\s,"'\\=][^\s,"'\\]*)"""
_PARAMETER = re.compile(rf"(?:,? *)(?P<name>[\w-]+)=(?:{_QUOTED_PARAMETER}|{_BARE_PARAMETER})")  # , realm="api"
_SECRET_PARAMETER = re.compile(r"(?i).*(?:response|signature|sig|token|key|secret|mac|password|auth)")

_COOKIE_NAME = r"(?P<name>[\w.$%\[\]-]+)"
_COOKIE_VALUE = r"""\\*"(?P<quoted>[^\s;"\\]+)\\*"|(?P<bare>[^\s;"'`\\]*)"""
_FURTHER_WORDS = r"""(?: [^;\n="']*)?"""  # The rest of the date in Expires=Wed, 21 Oct 2026
_COOKIE = re.compile(f" *{_COOKIE_NAME}(?:=(?:{_COOKIE_VALUE}))?{_FURTHER_WORDS}(?P<semicolon>;?)")
_COOKIE_ATTRIBUTES = ("path", "domain", "expires", "max-age", "samesite", "priority", "version")
_LOGIN_COOKIE = re.compile(r"(?i)sess|sid|auth|token|jwt|login|remember|csrf|xsrf")

# How far from a cue each thing is looked for, in characters. The limits keep the time linear.
_SCHEME_CHARS = 40
_PARAMETERS_CHARS = 4 * REACH
_PARAMETER_NAME_CHARS = 20
_MAX_HEADER_CHARS = 16_000

_MIN_LOGIN_COOKIE_CHARS = 6
_DASHES_IN_UUID = 4


def _read_authorization(cue: Cue) -> Iterator[Span]:
    """Read what follows a header's scheme, such as `Bearer`: one credential, or a list of parameters."""
    start = cue.end
    scheme = _SCHEME.match(cue.text, start, start + _SCHEME_CHARS)
    if scheme and (scheme[0].isupper() or not shapes.is_random_key(scheme[0].strip(), shortest=MIN_KEY_CHARS)):
        start = scheme.end()
    parameters = list(_parameters(cue.text, start))
    if parameters:
        yield from (value.span for name, value in parameters if _is_secret_parameter(name, value))
        return
    value = values.read_value(cue.text, start)
    is_usual = _USUAL_SCHEME.fullmatch(cue.text, cue.end, start) and len(value.text) >= MIN_KEY_CHARS
    yield from secret_in(cue.text, value, values.is_likely_password if is_usual else values.is_password_like)


def _parameters(text: str, start: int) -> Iterator[tuple[str, Value]]:
    """Yield the names and values in a header such as `Digest username="ann", response="..."`."""
    limit = start + _PARAMETERS_CHARS
    while found := _PARAMETER.match(text, start, limit):
        group = "bare" if found["quoted"] is None else "quoted"
        yield found["name"], Value(found[group], *found.span(group))
        start = found.end()


def _is_secret_parameter(name: str, value: Value) -> bool:
    return bool(_SECRET_PARAMETER.fullmatch(name[-_PARAMETER_NAME_CHARS:])) and values.is_password_like(value)


def _read_cookies(cue: Cue) -> Iterator[Span]:
    position = cue.end
    while cookie := _COOKIE.match(cue.text, position, cue.end + _MAX_HEADER_CHARS):
        group = "quoted" if cookie["quoted"] else "bare"
        if cookie[group] and _is_secret_cookie(cookie["name"], cookie[group]):
            yield cookie.span(group)
        if not cookie["semicolon"]:
            return
        position = cookie.end()


def _is_secret_cookie(name: str, value: str) -> bool:
    """Whether a cookie holds a login. One of any name can, but `theme=dark` does not."""
    if MARKER in value:
        return True
    if name.lower() in _COOKIE_ATTRIBUTES or shapes.is_placeholder(value) or value.startswith(("$", "{", "<")):
        return False
    if shapes.is_random_key(value, shortest=MIN_KEY_CHARS):
        return True
    return len(value) >= _MIN_LOGIN_COOKIE_CHARS and bool(_LOGIN_COOKIE.search(name))


def _read_lone_cookie(cue: Cue) -> Iterator[Span]:
    """Read a cookie's value that comes without `name=`. The `=` signs at its end are the padding of base64."""
    value = read_word(cue.text, cue.end)
    if "=" not in value.text.rstrip("="):
        yield from secret_in(cue.text, value, values.is_long_key)


def _is_session_secret(value: Value) -> bool:
    is_uuid = value.text.count("-") == _DASHES_IN_UUID
    return values.is_long_key(value) and not is_uuid


RULES = (
    Finder(
        "Authorization header",
        rf"(?i)((?:authori[sz]ation|\bauthentication|x-auth){_TO_VALUE})\S",
        _read_authorization,
        "Proxy-Authorization: SSWS §",
        hint="(?i)authori[sz]ation|authentication|x-auth",
    ),
    Finder(
        "Cookie header",
        rf"(?i)((?:cookies?{_TO_VALUE}|(?:--cookie| -b)[ =]{QUOTE}?))[\w.$%\[\]-]+=",
        _read_cookies,
        "Set-Cookie: id=§; Path=/account; Secure",
        hint="(?i)cookie| -b[ =]",
    ),
    Finder(
        "cookie without a name",
        rf"(?i)(cookie{_TO_VALUE})[\w%+/.-]{{16}}",
        _read_lone_cookie,
        "SESSION_COOKIE=§",
        hint="(?i)cookie",
    ),
    Finder(
        "cookie jar",
        r"\t(?:TRUE|FALSE)\t\d+\t[^\s]+\t",
        values.value_after(values.is_key),
        "shop.example\tFALSE\t/\tTRUE\t0\tid\t§",
        hint=r"(?:TRUE|FALSE)\t",
    ),
    Finder(
        "session cookie",
        rf"(?:\bsessionid|connect\.sid|_session|NET_SessionId)(?:=|{QUOTE}: *)",
        values.value_after(_is_session_secret),
        "it sends connect.sid=§",
        hint=r"sessionid|connect\.sid|_session\b|NET_SessionId",
    ),
)
