"""Secrets on command lines: after an option, or as an argument.

Each `_read_` function is given a cue, a place where the pattern of its rule in `RULES` matched, and yields the spans of
the secrets there.
"""

import re
from collections.abc import Iterator

from memd.text.redact.finder import Cue, Finder, Reader
from memd.text.redact.rule import Span
from memd.text.redact.second import values
from memd.text.redact.second.labels import LABEL, name_at, secret_test_for
from memd.text.redact.second.values import LINE_BREAK, QUOTE, Value, read_value, secret_in, value_after

# Between two arguments, in a shell or in a list in JSON or YAML.
_GAP = rf"(?:[ \t]+(?:\\\n[ \t]*)?|{QUOTE}, *{QUOTE}|{QUOTE}?{LINE_BREAK} *- +)"
# Any arguments of the same command, which can go on after a backslash.
ARGUMENTS = r"""(?:[^\n|;&]|\\\n)*?"""
_ARGUMENT = r"[^\s|;&-][^\s|;&]*"
_OPTIONS = r"(?: +--?[\w=-]+)*"

# The programs that take a password after -p, after -P, and joined to -p without a space.
_TAKES_SMALL_P = (
    r"login|mongo(?:sh|dump|restore|import|export|stat|top)?|cqlsh|cypher-shell|twine upload|rabbitmqadmin"
    r"|couchbase-cli|beeline|xfreerdp|rdesktop|useradd|usermod|security \w+-keychain"
)
_TAKES_CAPITAL_P = r"sqlcmd|bcp|osql|isql|tsql|mosquitto_(?:pub|sub)|ipmitool|zip|unzip|ssh-keygen"
_TAKES_JOINED_P = (
    r"mysql(?:admin|dump|import|show|check|sh|pump)?|mariadb(?:-\w+)?|docker login|7z[az]?|rar|unrar|sshpass"
)
_STORES_SECRET = r"secrets? (?:set|create|put)|(?:put|create|update)-secret[\w-]*"
# Commands, each up to the argument that is a password or a token.
_BEFORE_PASSWORD = (
    rf"htpasswd +-\w*(?:n\w*b|b\w*n)\w* +{_ARGUMENT}",  # With -n it takes no file.
    rf"htpasswd +-\w*b\w*{_OPTIONS} +[^\s|;&]*[./][^\s|;&]* +{_ARGUMENT}",
    rf"rabbitmqctl +(?:add_user|change_password) +{_ARGUMENT}",
    r"mysqladmin(?: +\S+){0,8}? password",
    rf"(?:wpa_passphrase|net user) +{_ARGUMENT}",
    rf"mc alias set +{_ARGUMENT} +{_ARGUMENT} +{_ARGUMENT}",
    r"net use (?:\S+ ){1,2}/user:\S+",
    r"ConvertTo-SecureString(?: +-String)?",
)
_BEFORE_TOKEN = r"(?:vault|cargo|wandb) login|pypi-token\.\w+|operator unseal|authtoken|AUTH(?: default)?"
_SQL_LOGIN = (
    r"identified (?:with \w+ )?by"  # MySQL, Oracle
    r"|\b(?:user|role|login) \S+ (?:\w+ ){0,6}password(?: ?=)?"  # PostgreSQL, SQL Server
    r"|set password(?: for \S+)? ?="
)

_PORT_MAPPING = re.compile(r"[\d.]+:[\d:]+")  # As in "127.0.0.1:80:80"
_NAME_OR_PORT = re.compile(r"[a-z]+\d?(?:[-_.][a-z\d]+)*|[\d.:]+(?:/\w+)?")  # shop-eu, 8080:80/tcp
_LAST_LABEL = rf"(?i){LABEL}(?=[\W]*$)"  # Compiled at its first use, since it is long.
_OPTION_OR_ID = re.compile(r"--?[a-z-]+(?:=|$)|id=")  # --verbose, or Docker's --secret id=npmrc
_END_OF_COMMAND = re.compile(r"(?<!\\)\n| [|&]|secret(?:s set| generic)")
_ENTRY_NAME = re.compile(r"(?:--from-literal[= ]|\s)[A-Za-z_][\w.-]*=")  # As in "--from-literal=url="
_SQL_STATEMENT = re.compile(r"(?i)\b(?:(?:create|alter) (?:user|role|login)|grant|set password)\b")

# How far from a cue each thing is looked for, in characters. The limits keep the time linear.
_LAST_LABEL_CHARS = 80
_COMMAND_CHARS = 4 * values.REACH
_SQL_STATEMENT_CHARS = 200


def password_in(text: str, value: Value) -> Iterator[Span]:
    """Yield the span of a command's argument if it is a password, and no port mapping such as 80:80."""
    if not _PORT_MAPPING.fullmatch(value.text):
        yield from secret_in(text, value, values.is_password)


def _argument_at(text: str, start: int) -> Value:
    """Return the argument that begins at *start*, without its quotes."""
    value = read_value(text, start)
    if text[start - 1] in "\"'":  # In a list of arguments, the cue has taken the opening quote.
        quoted = read_value(text, start - 1)
        return quoted if quoted.is_quoted else value
    return value


def _read_password(cue: Cue) -> Iterator[Span]:
    return password_in(cue.text, _argument_at(cue.text, cue.end))


def _login_reader(separator: str) -> Reader:
    """Return a reader for an argument such as `user:password`."""

    def read(cue: Cue) -> Iterator[Span]:
        return password_after_user(cue.text, _argument_at(cue.text, cue.end), separator)

    return read


def password_after_user(text: str, login: Value, separator: str) -> Iterator[Span]:
    """Yield the span of the password in a *login* such as `user:password`, and of a user that is a key."""
    user, found, password = login.text.partition(separator)
    if not found or " " in user:
        return
    start = login.start + len(user) + 1
    if password:
        yield from password_in(text, login._replace(text=password, start=start))
    if values.is_long_key(Value(user, login.start, start - 1)):  # Some services take the key as the user.
        yield login.start, start - 1


def _read_password_beside_user(cue: Cue) -> Iterator[Span]:
    """Read `-p` for an unknown program, where it can be a port or a project even after `-u`."""
    value = _argument_at(cue.text, cue.end)
    if not _NAME_OR_PORT.fullmatch(value.text) and values.is_password_like(value):
        yield from password_in(cue.text, value)


def _read_key_as_user(cue: Cue) -> Iterator[Span]:
    """Read `curl -u KEY:`, where the key is the user and the password is empty."""
    value = read_value(cue.text, cue.end)
    if values.character_after(cue.text, value) == ":":
        yield from secret_in(cue.text, value, values.is_long_key)


def _read_named_argument(cue: Cue) -> Iterator[Span]:
    """Read the value after an argument that names it, as in `--api-key X` or `config set token X`."""
    ending = cue.matched[-_LAST_LABEL_CHARS:]
    label = re.search(_LAST_LABEL, ending)
    if not label:
        return
    label_start = cue.end - len(ending) + label.start()
    name = name_at(cue._replace(start=label_start))
    is_secret = secret_test_for(name)
    value = _argument_at(cue.text, cue.end)
    if is_secret is values.is_key and values.is_password_like(value):
        is_secret = values.is_password_like
    if is_secret and not name.startswith("--no-") and not _OPTION_OR_ID.match(value.text):
        yield from secret_in(cue.text, value, is_secret)


def _read_entries_of_secret(cue: Cue) -> Iterator[Span]:
    """Read `secrets set A=... B=...`, where each value is a secret whatever its name."""
    command = _END_OF_COMMAND.split(cue.after(_COMMAND_CHARS), maxsplit=1)[0]
    for entry in _ENTRY_NAME.finditer(command):
        yield from secret_in(cue.text, read_value(cue.text, cue.end + entry.end()), values.is_password_like)


def _read_sql_password(cue: Cue) -> Iterator[Span]:
    """Read the password in a statement such as `CREATE USER`. The same words in prose are left alone."""
    value = read_value(cue.text, cue.end)
    is_statement = _SQL_STATEMENT.search(cue.before(_SQL_STATEMENT_CHARS) + cue.matched)
    if is_statement and cue.after(1) != "`" and (value.is_quoted or values.is_password_like(value)):
        yield from secret_in(cue.text, value, values.is_password)


def _option_rule(name: str, programs: str, options: str, read: Reader, sample: str) -> Finder:
    """Return a rule for *options* that take a secret only when they are given to one of *programs*."""
    program = rf"""\b(?:{programs})(?:\.exe)?"""
    pattern = rf"""{program}(?:[\s"']{ARGUMENTS})?[\s"'](?:{options})(?:=|{_GAP})"""
    return Finder(name, pattern, read, sample, hint=rf"""{program}[\s"']""")


RULES = (
    Finder(
        "long option",
        rf"(?i)((?:^|[\s\"'`])--?[\w.-]*{LABEL}{_GAP})\S{{4}}",
        _read_named_argument,
        "run --api-key §",
        hint=rf"(?i){LABEL}(?:[ \t]|{QUOTE},|{QUOTE}?\n|\\n)",
    ),
    _option_rule("option -p", _TAKES_SMALL_P, "-p", _read_password, "podman login -u ann -p § quay.example"),
    Finder(
        "option -p after -u",
        r" (?:-[uU]|--user(?:name)?)[ =]\S+ -[pP] +",
        _read_password_beside_user,
        "deploy -u ann -p § now",
        hint=" -[pP] ",
    ),
    _option_rule("option -P", _TAKES_CAPITAL_P, "-P", _read_password, "sqlcmd -S db -U sa -P '§'"),
    _option_rule("option -N", "ssh-keygen", "-N", _read_password, "ssh-keygen -t ed25519 -N '§'"),
    _option_rule("option -a", "(?:redis|valkey|keydb)-(?:cli|benchmark)", "-a", _read_password, "valkey-cli -a §"),
    _option_rule("option -k", "openssl (?:enc|aes[\\w-]+)|nuget push", "-k|-K", _read_password, "openssl enc -d -k §"),
    _option_rule(
        "option -w",
        r"ldap(?:search|add|modify|delete|passwd|whoami)|security add-\w+-password",
        "-w",
        _read_password,
        "ldapsearch -x -D cn=admin -w §",
    ),
    Finder(
        "joined option -p",
        rf"(\b(?:{_TAKES_JOINED_P})\b{ARGUMENTS} -p)\S",
        _read_password,
        "mysqladmin -p§ ping",
        hint=" -p",
    ),
    Finder("sshpass", rf"\bsshpass{_GAP}-p{_GAP}", _read_password, "sshpass -p § ssh db", hint="sshpass"),
    _option_rule(
        "user and password",
        "curl|https?|xh|wget|etcdctl",
        "-[a-zA-Z]*u|-U|-a|--user|--proxy-user|--auth",
        _login_reader(":"),
        "http -a ann:§ localhost",
    ),
    _option_rule("key as the user", "curl", "-u", _read_key_as_user, "curl localhost -u §:"),
    _option_rule("Samba login", "smbclient|rpcclient|smbget", "-U", _login_reader("%"), "smbclient -U ann%§"),
    _option_rule("lftp login", "lftp", "-u", _login_reader(","), "lftp -u ann,§ files.example"),
    Finder("OpenSSL", r"-pass(?:in|out|word)? +[\"']?pass:", value_after(values.is_password), "-passin pass:§ -in a"),
    Finder(
        "setting by name",
        rf"(?i)(\b(?:set|setx|setenv|config|put)(?: +-[\w-]+)* +[^\s=]*{LABEL}{QUOTE}? +)[^\s]{{4}}",
        _read_named_argument,
        "aws configure set aws_session_token §",
        hint=r"(?i)\b(?:set|setx|setenv|config|put) ",
    ),
    _option_rule(
        "body of a secret",
        _STORES_SECRET,
        "-b|--body|--value|--secret-string",
        _read_password,
        "gh secret set DEPLOY --body §",
    ),
    Finder(
        "value of a named parameter",
        rf"(?i){LABEL}{QUOTE}?(?: +--type \w+| +--overwrite)* +--value[ =]",
        value_after(values.is_likely_password),
        "aws ssm put-parameter --name /db/password --value §",
        hint="--value",
    ),
    Finder(
        "password as an argument",
        rf"\b(?:{'|'.join(_BEFORE_PASSWORD)}) +",
        _read_password,
        "htpasswd -bc .htpasswd ann §",
        hint="htpasswd|rabbitmqctl|mysqladmin|wpa_passphrase|net use|mc alias|SecureString",
    ),
    Finder(
        "token as an argument",
        rf"\b(?:{_BEFORE_TOKEN}) +",
        value_after(values.is_key),
        "cargo login §",
    ),
    Finder("entries of a secret", r"secrets set|create secret generic", _read_entries_of_secret, "fly secrets set A=§"),
    Finder(
        "SQL login",
        rf"(?i)(?:{_SQL_LOGIN}) +",
        _read_sql_password,
        "ALTER ROLE app PASSWORD '§';",
        hint="(?i)identified |password",
    ),
)
