"""Secrets in connection strings, and in the files that keep logins.

Each `_read_` function is given a cue, a place where the pattern of its rule in `RULES` matched, and yields the spans of
the secrets there.
"""

import re
from collections.abc import Iterator

from memd.text.redact.finder import DUMMY, Cue, Finder
from memd.text.redact.rule import MARKER, Span
from memd.text.redact.second import shapes, values
from memd.text.redact.second.values import LINE_BREAK, REACH, Value, read_value, secret_in, value_after

_USER = r"""[^\s/:"'<>]*"""  # It can be a mail address.
_ESCAPED_LINE_BREAK = r"\\n(?=[A-Z_]{3}|[a-z]{3}|\\| )"  # In JSON, before what looks like a new line's start.
_NEXT_IN_LIST = r"""["'],["']|[,;][a-z+]+://"""
_END_OF_URL = re.compile(rf"\s|{_ESCAPED_LINE_BREAK}|{_NEXT_IN_LIST}")
_HOST = re.compile(r"[\w$\[{<%(/]")  # The first character of a host, or of a variable that stands for one.
_HOST_NAME = r"[a-z0-9-]+(?:\.[a-z0-9-]+)*(?:\.[a-z]{2,}|\.\d+\.\d+|:\d{2,5})"  # db.example, 10.0.0.1, db:5432
_AFTER_HOST = r"""(?:[/:?,;"')\\]|$)"""
_SURE_HOST = re.compile(rf"(?:localhost|{_HOST_NAME}){_AFTER_HOST}|(?:tcp|unix)\(")
_HOST_AND_PATH = re.compile(r"[a-z][a-z0-9_-]+/(?:[\w./-]*\?\w+=.*|(?:[a-z-]+/)*)")  # Up to the @ of /@scope or ?to=a@b
_PORT_AND_PATH = re.compile(r"(?:\d{1,5}|\$\{?\w+\}?|\{\w*\}|%[sd]|<\w+>|port|PORT)[/?#,].*")  # As in "8080/users/"
_WEB_SCHEME = re.compile(r"(?:https?|wss?|file|ssh|git|docker|oci)$")
_NAME_OF_VARIABLE = re.compile(r"[A-Z_]+|.*\$\{\w+\}.*")  # DB_PASSWORD, ${password}
_USER_AND_COLON = re.compile(r"""(?:^|[="'`(])(?P<user>[\w.%@-]+):(?!//)""")  # As in "DSN=app:"
_NO_USERS = ("mailto", "npm", "sip", "acct", "to", "from", "cc", "email")  # As in "mailto:ann@shop.example"
_OTHER_SYNTAX = re.compile(r"""^\d+:|["']:|/.*/""")  # A port, a key in JSON, or a path.
_ENDS_IN_ORACLE_LOGIN = re.compile(r"""(?:^|[\s="'])[A-Za-z]\w+/(?P<password>[^\s/@]{8,})\Z""")  # As in "scott/..."
_ORACLE_PASSWORD = re.compile(r"[\w#$!]+")
_IPV6_GROUPS = re.compile(r"[0-9a-f]{1,4}:[0-9a-f]{1,4}")
_POSTGRES_PORT = re.compile(r"\*|\d?[56]43\d|6543")  # Also those of its usual poolers and tunnels.

_SCHEME_CHARS = 8
_ORACLE_LOGIN_CHARS = 100
_HASH_ENDING_CHARS = 20
"""A hash is judged by its end, since it starts with its algorithm and parameters."""

_SETTING_OF_CONNECTION = re.compile(
    r"(?i)\b(?:server|host|data source|dsn|driver|database|dbname|uid|user(?: ?id|name)?|provider|ssl)=|jdbc:|\?\w+="
)
# A value in ODBC's braces, or all up to the next semicolon.
_UP_TO_SEMICOLON = re.compile(r"\{(?:[^}\n]|\}\})+\}(?=;|\W|$)|[^\s;\"'][^;\n\"']*(?=;)")
_ORACLE_TOOL = r"(?:sqlplus|sqlldr|sqlcl|expdp|impdp|rman)(?: +(?:-\w+|target))* +(?:userid=)?"


def _password_up_to_host(text: str, start: int) -> Value | None:
    """Return what lies between *start* and the `@` before the host. The password can hold an `@` itself."""
    rest = _END_OF_URL.split(text[start : start + REACH], maxsplit=1)[0]
    end = None
    for sign in re.finditer("@", rest):
        if not _HOST.match(rest, sign.end()):
            continue
        if end is not None and _HOST_AND_PATH.fullmatch(rest, end + 1, sign.start()):
            break
        end = sign.start()
        if _SURE_HOST.match(rest, sign.end()):
            break
    return None if end is None else Value(rest[:end], start, start + end)


def _is_login_password(value: Value) -> bool:
    """Whether what stands between a user and a host is a password, as anything but a placeholder is."""
    return not shapes.is_placeholder(value.text) and not _NAME_OF_VARIABLE.fullmatch(value.text)


def _read_password_in_url(cue: Cue) -> Iterator[Span]:
    """Read `scheme://user:password@host`, but not `https://host:8080/users/@ann`."""
    password = _password_up_to_host(cue.text, cue.end)
    if not password or "[" in cue.matched.replace(MARKER, ""):  # The colon is one of an IPv6 address.
        return
    if _PORT_AND_PATH.fullmatch(password.text):
        could_be_host = (
            _WEB_SCHEME.search(cue.before(_SCHEME_CHARS)) or "." in cue.matched or "localhost" in cue.matched
        )
        if could_be_host or not shapes.is_generated(password.text):
            return
    if MARKER in password.text or _is_login_password(password):
        yield password.span


def _read_token_as_user(cue: Cue) -> Iterator[Span]:
    start = cue.start + len("://")
    user = cue.text[start : cue.end]
    if shapes.is_random_key(user, shortest=values.MIN_LONG_KEY_CHARS):
        yield start, cue.end


def _read_password_without_scheme(cue: Cue) -> Iterator[Span]:
    """Read `user:password@host` backwards from its host, which is the cue."""
    word = values.word_before(cue)
    login = _USER_AND_COLON.search(word)
    if not login or "://" in word or login["user"] in _NO_USERS:
        return
    password = Value(word[login.end() :], cue.start - len(word) + login.end(), cue.start)
    is_go_dsn = cue.matched.endswith("(") and cue.matched != "@("  # `a@(b)` can be a product of matrices.
    if is_go_dsn:
        is_secret = MARKER in password.text or _is_login_password(password)
    else:
        is_secret = not _OTHER_SYNTAX.search(password.text) and values.is_password_like(password)
    if is_secret:
        yield password.span


def _read_oracle_password(cue: Cue) -> Iterator[Span]:
    value = read_value(cue.text, cue.end)
    if not value.is_quoted:
        value = _password_up_to_host(cue.text, cue.end) or value
    if _is_login_password(value):
        yield value.span


def _read_password_before_alias(cue: Cue) -> Iterator[Span]:
    """Read `user/password@alias` backwards. An image or a package has that shape too, but no random name."""
    login = _ENDS_IN_ORACLE_LOGIN.search(cue.before(_ORACLE_LOGIN_CHARS))
    if not login:
        return
    password = login["password"]
    if _ORACLE_PASSWORD.fullmatch(password) and shapes.is_generated(password):
        yield cue.start - len(password), cue.start


def _read_password_among_settings(cue: Cue) -> Iterator[Span]:
    """Read `Server=db;Password=...`, where the value is no variable, and can hold spaces up to the semicolon."""
    line_before = cue.before(shapes.JUDGED_CHARS).rpartition("\n")[2]
    line_after = cue.after(shapes.JUDGED_CHARS).partition("\n")[0]
    is_argument = line_before.rstrip().endswith((",", "("))
    if is_argument or not _SETTING_OF_CONNECTION.search(f"{line_before} {line_after}"):
        return
    value = read_value(cue.text, cue.end)
    whole = _UP_TO_SEMICOLON.match(line_after)
    if whole and line_before.rstrip().endswith(";") and len(whole[0]) > len(value.text):
        value = Value(whole[0], cue.end, cue.end + whole.end())
        if MARKER in value.text:
            yield value.span
    yield from secret_in(cue.text, value, values.is_password)


def _read_pgpass(cue: Cue) -> Iterator[Span]:
    """Read the last field of PostgreSQL's `host:port:database:user:password`."""
    port, database, user = cue.matched.split(":")[1:4]
    if _IPV6_GROUPS.fullmatch(f"{database}:{user}"):
        return
    is_usual_port = _POSTGRES_PORT.fullmatch(port)
    value = values.read_word(cue.text, cue.end)
    yield from secret_in(cue.text, value, values.is_password if is_usual_port else values.is_key)


def _read_password_hash(cue: Cue) -> Iterator[Span]:
    if shapes.is_generated(cue.matched[-_HASH_ENDING_CHARS:]):
        yield cue.start, cue.end


_NETRC_GAP = rf"(?:[ \t]|{LINE_BREAK})+"
_CRYPT_HASH = r"\$(?:apr1|2[abxy]|[156y]|argon2(?:id|i|d))\$[\w./$=,+]{20,}"  # As in "$2b$12$..."
_GO_ADDRESS = r"(?:tcp[46]?|unix|cloudsql)?\(|/[a-z]"  # tcp(db:3306), /shop
_HOST_WITH_PORT_OR_QUERY = r"[a-z][\w.-]*(?::\d{2,5}\b|/[\w/]+\?)"  # db:5432, db/shop?
_IPV4_ADDRESS = r"\d+\.\d+\.\d+\.\d+"

RULES = (
    Finder(
        "password in a URL",
        rf"(:\\*/\\*/{_USER}:)[^\s@]{{0,300}}@",
        _read_password_in_url,
        "amqp://a@b.example:§@mq/x",
        "k/3#@?:z9",
        hint=r":\\*/\\*/",
    ),
    Finder(
        "token as a URL's user",
        r"(://[\w.~%+=-]{16,})(?::[^\s@/]*)?@",
        _read_token_as_user,
        "https://§@git.example",
        hint="://",
    ),
    Finder(
        "login without a scheme",
        f"@(?:{_GO_ADDRESS}|{_HOST_WITH_PORT_OR_QUERY}|{_IPV4_ADDRESS})",
        _read_password_without_scheme,
        "DSN=app:§@tcp(db:3306)/shop",
        hint=r"\S@[a-z\d(/]",
    ),
    Finder(
        "Oracle login",
        rf"""(?i)((?:jdbc:oracle:\w+:|\b{_ORACLE_TOOL})["']?[\w$#]+/)\S""",
        _read_oracle_password,
        "sqlplus -s scott/§@orcl",
        hint="(?i)oracle:|sqlplus|sqlldr|sqlcl|expdp|impdp|rman ",
    ),
    Finder(
        "Oracle connect string",
        r"""(?i)(\bconn(?:ect)? +\w+/)[^\s@]{1,100}@\w""",
        _read_oracle_password,
        "CONNECT scott/§@orcl",
        hint="(?i)conn(?:ect)? ",
    ),
    Finder(
        "Oracle address",
        r"""((?:^|[\s="'])\w+/)[^\s@]{1,100}@(?://)?[\w.-]+:15\d\d\b""",
        _read_oracle_password,
        "DB=scott/§@db:1521/orcl",
        hint=r":15\d\d",
    ),
    Finder(
        "Oracle alias", r"""@[A-Za-z_]{3,}\d?(?:[\s"';]|$)""", _read_password_before_alias, "scott/§@orcl", hint=r"\w@"
    ),
    Finder(
        "password among settings",
        r"(?i)(\b(?:password|pwd)=)\S",
        _read_password_among_settings,
        "Server=db;Pwd=§;Encrypt=yes",
        "{two; words}",
    ),
    Finder(
        ".pgpass",
        r"(:(?:\d{4,5}|\*):[\w*-]+:[\w*.@-]+:)\S{3}",
        _read_pgpass,
        "db.example:5432:*:app:§",
        hint=r":(?:\d{4,5}|\*):",
    ),
    Finder(
        ".netrc",
        rf"(?:\bmachine +\S+\.\S+|\b(?:machine +\S+|default){_NETRC_GAP}login +\S+){_NETRC_GAP}password +",
        value_after(values.is_likely_password),
        "machine git.example\n  login ann\n  password §",
        hint="password ",
    ),
    Finder(
        "password hash",
        rf"{_CRYPT_HASH}|\{{S?SHA\d*\}}[\w+/=]{{20,}}",
        _read_password_hash,
        "ann:§",
        f"$apr1$salt${DUMMY}",
        hint=r"\$(?:apr1|2[abxy]|[156y]|argon2\w+)\$|\{S?SHA",
    ),
)
