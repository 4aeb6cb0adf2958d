"""Secrets in connection strings, and in the files that keep logins."""

import re
from collections.abc import Iterator

from memd.text.redact.finder import DUMMY, Cue, Finder
from memd.text.redact.rule import MARKER, Span
from memd.text.redact.second import shapes, values
from memd.text.redact.second.values import LINE_BREAK, REACH, Value, read_value, secret_in, value_after

_USER = r"""[^\s/:"'<>]*"""  # It can be a mail address.
_END_OF_URL = re.compile(r"""\s|\\n(?=[A-Z_]{3}|[a-z]{3}|\\| )|["'],["']|[,;][a-z+]+://""")
_HOST = re.compile(r"[\w$\[{<%(/]")
_SURE_HOST = re.compile(
    r"""(?:localhost|[a-z0-9-]+(?:\.[a-z0-9-]+)*(?:\.[a-z]{2,}|\.\d+\.\d+|:\d{2,5}))(?:[/:?,;"')\\]|$)|(?:tcp|unix)\("""
)
_HOST_AND_PATH = re.compile(r"[a-z][a-z0-9_-]+/(?:[\w./-]*\?\w+=.*|(?:[a-z-]+/)*)")  # Up to the @ of /@scope or ?to=a@b
_PORT_AND_PATH = re.compile(r"(?:\d{1,5}|\$\{?\w+\}?|\{\w*\}|%[sd]|<\w+>|port|PORT)[/?#,].*")
_WEB_SCHEME = re.compile(r"(?:https?|wss?|file|ssh|git|docker|oci)$")

_SETTING_OF_CONNECTION = re.compile(
    r"(?i)\b(?:server|host|data source|dsn|driver|database|dbname|uid|user(?: ?id|name)?|provider|ssl)=|jdbc:|\?\w+="
)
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
    """Between a user and a host, anything but a placeholder is a password."""
    return not shapes.is_placeholder(value.text) and not re.fullmatch(r"[A-Z_]+|.*\$\{\w+\}.*", value.text)


def _read_password_in_url(cue: Cue) -> Iterator[Span]:
    password = _password_up_to_host(cue.text, cue.end)
    if not password or "[" in cue.matched.replace(MARKER, ""):  # The colon is one of an IPv6 address.
        return
    if _PORT_AND_PATH.fullmatch(password.text):
        could_be_host = _WEB_SCHEME.search(cue.before(8)) or re.search(r"\.|localhost", cue.matched)
        if could_be_host or not shapes.is_generated(password.text):
            return
    if MARKER in password.text or _is_login_password(password):
        yield password.span


def _read_token_as_user(cue: Cue) -> Iterator[Span]:
    start = cue.start + len("://")
    user = cue.text[start : cue.end]
    if shapes.is_random_key(user, shortest=16):
        yield start, cue.end


def _read_password_without_scheme(cue: Cue) -> Iterator[Span]:
    """Read `user:password@host` backwards from its host, which is the cue."""
    word = re.split(r"\s", cue.before(shapes.JUDGED_CHARS))[-1]
    login = re.search(r"""(?:^|[="'`(])([\w.%@-]+):(?!//)""", word)
    if not login or "://" in word or login[1] in ("mailto", "npm", "sip", "acct", "to", "from", "cc", "email"):
        return
    password = Value(word[login.end() :], cue.start - len(word) + login.end(), cue.start)
    is_go_dsn = cue.matched.endswith("(") and cue.matched != "@("  # That one can be a product of matrices.
    if is_go_dsn:
        is_secret = MARKER in password.text or _is_login_password(password)
    else:
        is_other_syntax = re.search(r"""^\d+:|["']:|/.*/""", password.text)  # A port, a key in JSON, or a path.
        is_secret = not is_other_syntax and values.is_password_like(password)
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
    login = re.search(r"""(?:^|[\s="'])[A-Za-z]\w+/([^\s/@]{8,})\Z""", cue.before(100))
    if login and re.fullmatch(r"[\w#$!]+", login[1]) and shapes.is_generated(login[1]):
        yield cue.start - len(login[1]), cue.start


def _read_password_among_settings(cue: Cue) -> Iterator[Span]:
    """In `Server=db;Password=...`, the value is no variable, and can hold spaces up to the semicolon."""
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
    port, database, user = cue.matched.split(":")[1:4]
    if re.fullmatch(r"[0-9a-f]{1,4}:[0-9a-f]{1,4}", f"{database}:{user}"):  # An IPv6 address.
        return
    is_usual_port = re.fullmatch(r"\*|\d?[56]43\d|6543", port)
    value = values.read_word(cue.text, cue.end)
    yield from secret_in(cue.text, value, values.is_password if is_usual_port else values.is_key)


def _read_password_hash(cue: Cue) -> Iterator[Span]:
    if shapes.is_generated(cue.matched[-20:]):
        yield cue.start, cue.end


_NETRC_GAP = rf"(?:[ \t]|{LINE_BREAK})+"
_CRYPT_HASH = r"\$(?:apr1|2[abxy]|[156y]|argon2(?:id|i|d))\$[\w./$=,+]{20,}"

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
        r"@(?:(?:tcp[46]?|unix|cloudsql)?\(|/[a-z]|[a-z][\w.-]*(?::\d{2,5}\b|/[\w/]+\?)|\d+\.\d+\.\d+\.\d+)",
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
