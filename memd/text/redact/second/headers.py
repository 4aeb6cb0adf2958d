"""Secrets in HTTP headers. Headers such as `X-Api-Key` are read as any other assignment."""

import re
from collections.abc import Iterator

from memd.text.redact.finder import Cue, Finder
from memd.text.redact.rule import MARKER, Span
from memd.text.redact.second import shapes, values
from memd.text.redact.second.assignments import ASSIGNED
from memd.text.redact.second.values import QUOTE, REACH, Value, read_word, secret_in

# `Name: `, `("Name", "`, `"Name": ["`, a pair of name and value, or nginx's `Name "`.
_TO_VALUE = rf"(?:{ASSIGNED}\[?(?:f?{QUOTE})?|{QUOTE}?,?\s+{QUOTE}?value{ASSIGNED}{QUOTE}?|{QUOTE}, *{QUOTE}| {QUOTE})"

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{1,24} +(?=\S)")
_USUAL_SCHEME = re.compile(r"(?i)(?:basic|bearer|token|bot|key|api-?key|ssws|oauth|splunk|ntlm|negotiate) +")
_PARAMETER = re.compile(
    r"""(?:,? *)(?P<name>[\w-]+)=(?:\\*"(?P<quoted>[^"\\\n]*)\\*"|(?P<bare>[^\s,"'\\=][^\s,"'\\]*))"""
)
_SECRET_PARAMETER = re.compile(r"(?i).*(?:response|signature|sig|token|key|secret|mac|password|auth)")

_COOKIE_NAME = r"(?P<name>[\w.$%\[\]-]+)"
_COOKIE_VALUE = r"""\\*"(?P<quoted>[^\s;"\\]+)\\*"|(?P<bare>[^\s;"'`\\]*)"""
_FURTHER_WORDS = r"""(?: [^;\n="']*)?"""  # The rest of the date in Expires=Wed, 21 Oct 2026
_COOKIE = re.compile(f" *{_COOKIE_NAME}(?:=(?:{_COOKIE_VALUE}))?{_FURTHER_WORDS}(?P<semicolon>;?)")
_COOKIE_ATTRIBUTES = ("path", "domain", "expires", "max-age", "samesite", "priority", "version")
_LOGIN_COOKIE = re.compile(r"(?i)sess|sid|auth|token|jwt|login|remember|csrf|xsrf")
_MAX_HEADER_CHARS = 16_000


def _read_authorization(cue: Cue) -> Iterator[Span]:
    start = cue.end
    scheme = _SCHEME.match(cue.text, start, start + 40)
    if scheme and (scheme[0].isupper() or not shapes.is_random_key(scheme[0].strip(), shortest=8)):
        start = scheme.end()
    parameters = list(_parameters(cue.text, start))
    if parameters:
        yield from (value.span for name, value in parameters if _is_secret_parameter(name, value))
        return
    value = values.read_value(cue.text, start)
    is_usual = _USUAL_SCHEME.fullmatch(cue.text, cue.end, start) and len(value.text) >= 8
    yield from secret_in(cue.text, value, values.is_likely_password if is_usual else values.is_password_like)


def _parameters(text: str, start: int) -> Iterator[tuple[str, Value]]:
    """Yield the names and values in a header such as `Digest username="ann", response="..."`."""
    limit = start + 4 * REACH
    while found := _PARAMETER.match(text, start, limit):
        group = "bare" if found["quoted"] is None else "quoted"
        yield found["name"], Value(found[group], *found.span(group))
        start = found.end()


def _is_secret_parameter(name: str, value: Value) -> bool:
    return bool(_SECRET_PARAMETER.fullmatch(name[-20:])) and values.is_password_like(value)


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
    """A cookie of any name can hold a login, but `theme=dark` does not."""
    if MARKER in value:
        return True
    if name.lower() in _COOKIE_ATTRIBUTES or shapes.is_placeholder(value) or value.startswith(("$", "{", "<")):
        return False
    return shapes.is_random_key(value, shortest=8) or (len(value) >= 6 and bool(_LOGIN_COOKIE.search(name)))


def _read_lone_cookie(cue: Cue) -> Iterator[Span]:
    value = read_word(cue.text, cue.end)
    if "=" not in value.text.rstrip("="):
        yield from secret_in(cue.text, value, values.is_long_key)


def _is_session_secret(value: Value) -> bool:
    is_uuid = value.text.count("-") == 4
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
