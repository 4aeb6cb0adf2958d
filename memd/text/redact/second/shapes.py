"""Tell generated strings from words, code and placeholders, by their shape alone."""

import re
from functools import lru_cache
from itertools import pairwise

JUDGED_CHARS = 200
"""No more of a value than this is looked at."""

# Each letter, and the letters that often follow it in English words.
_FOLLOWERS = """
    a:bcdfgiklmnprstuvwxyz b:abeijlorsuy c:acehiklorstuy d:adegilorsuvy e:abcdefgilmnopqrstuvwxy f:aefilortuy
    g:aeghilmnorsu h:aeimortuy i:abcdefgklmnoprstvxz j:aeosu k:aeinsuy l:adefilopstuvy m:abeimnopsuy
    n:acdefgiklnopstuvy o:abcdefgiklmnoprstuvwxy p:adehiloprstuy q:u r:abcdefgiklmnoprstuvwy s:acehiklmnopstuwy
    t:acehiloprstuwy u:abcdefgilmnoprst v:aeio w:aehinors x:aceipty y:aeilmnopst z:aeio
"""
_USUAL_PAIRS = frozenset((entry[0], letter) for entry in _FOLLOWERS.split() for letter in entry[2:])
_SHORT_WORDS = """
    a ai an as at be by ci db do go id if in io ip is it js me my no of ok on or os pw qa re to ts ui up us v
    api arn aws cfg cli cls cmd crd css csrf csv ctx cwd dev dns dsn dst env fmt ftp gcp gpg hmac html http https
    httpx jdbc json jwk jwt vec
    kms hkdf ldap mgr mfa msg npm oauth otp pbkdf pem pgp pkg ptr pwd rpc rsa sdk sha sftp smtp sql src ssh ssl sso std
    str svc tcp tls tmp txt uri url usr utf uuid xml yaml
"""
_KNOWN_WORDS = frozenset(_SHORT_WORDS.split())

_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+(?=[A-Za-z])")  # getDB2Name: get, DB, 2, Name
_VOWEL = re.compile("[aeiouy]")
_HEX = re.compile(r"(?i)(?:0x)?[0-9a-f]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ODD_SIGN = re.compile(r"[!@#$%^&*~+=?|;\\`](?=.)")

_TEMPLATE = re.compile(r"[$#]\{[\w{ .:-]+[}(\[]|\$\{\w+:-|\$\([a-z]{2,}[ )]|\{\{[ .]|%\(\w+\)s|<%=|\$\{\{")
_BRACKETED = re.compile(r"""[$#]?[{<\[]+[\w\s.:/|'"()\[\]$,!-]*[}>\]]|\$\([A-Z_]+\)|[<\[{][A-Za-z][a-z_-]+""")
_VARIABLE = re.compile(r"\$(?:env:)?[A-Za-z_]\w*|%\w+%|\$\d|%[-+#]?[a-z]")
_STAND_IN = re.compile(
    r"""(?ix) [\W_]* | (?-i:_?[A-Z]+(?:_[A-Z]+)+\d?) | .*(?:(?-i:x{4}|X{4})|\*{3}|•{3}|\.\.\.|…).*
    | x+ | \d{1,3}
    | (?:your|insert|replace|enter|paste)[-_ ]?[a-z_ -]+ | [a-z_-]+[-_]here
    | (?:my|the|a|some|new|old|db|user)?[-_]?(?:pass(?:word|wd|phrase)?|pwd|pw|secret|token|(?:api)?[-_]?key|value)
    | redacted|hidden|masked|placeholder|example|true|false|null|none|nil|undefined|yes|no|on|off|required|optional
    | (?:str|string|bool|boolean|int|number|bytes|text|any|unknown|object)[!?]?"""
)
_NAME = r"[A-Za-z_$][\w$]*"
_CODE = re.compile(
    rf"""(?x) [*&!(\[{{]* (?:
        {_NAME}(?:(?:[?!]?\.|::|->){_NAME})* (?:!?[(\[{{]|<[A-Za-z]+[>,<\[]).*  # getpass(), env["A"], Option<String>
        | [a-z_$][\w$]*(?:(?:[?!]?\.|::|->){_NAME})+ [!?)\]}}]*               # args.password
        | [A-Z]\w*(?:(?:\.|::)[A-Za-z_]+)+                                    # Settings.Password
    ) | [*&!@:]{_NAME} | \[\]\w+.*"""
)
_PATH = re.compile(r"(?:~|\.{1,2}|[A-Z]:)?[/\\][\w./\\@ -]*|[\w./@-]+\.[a-z]{2,5}(?::[\d-]+)*|[a-z][\w+]*://.*|arn:.*")
_TERM = re.compile(
    r"(?i)sha-?\d+|md5|base\d\d|argon2|pbkdf2|aes-?\d+|utf-?\d+|int\d+|float\d+|oauth2|25519|[hre]s256|256k1|x509"
    r"|pkcs-?\d+|web3|auth0|e2e|i18n|k8s"
)
_QUANTITY = re.compile(
    r"""(?x) v?\d+(?:\.\d+)+[\w.+-]*   # 1.2.3-beta
    | \d{4}-\d\d-\d\d[\w:.+-]*         # 2026-01-31T10:00
    | \d{1,4}(?:-[a-z]+)+              # 12-character
    | \**[+~]?\d{1,4}[a-z]{1,5}        # 256bits, +80k
    | \(?0x[0-9A-Fa-f]{1,8}U?L?\)?     # 0xFF00
    """
)
_KEY_CHARACTERS = re.compile(r"[\w+/=.~:%|$!#@*^&?-]+", re.ASCII)


def is_generated(value: str) -> bool:
    """Whether a value looks like random characters, and not like words joined into a name or a path."""
    value = value[:JUDGED_CHARS]
    if _HEX.fullmatch(value):
        return len(set(value)) > 4
    parts = _PART.findall(value)
    oddness = sum(map(_oddness, parts)) + len(_ODD_SIGN.findall(value)) / 2
    return len(value) >= 6 and oddness >= max(2, len(value) / 5)


@lru_cache(maxsize=4096)
def _oddness(part: str) -> float:
    """Return 0 for what could be a word in a name, and more the less it could."""
    word = part.lower()
    if word in _KNOWN_WORDS:
        return 0
    if len(word) <= 2 or word.isdigit():
        return 1
    oddness = float(sum(pair not in _USUAL_PAIRS for pair in pairwise(word)))
    if not _VOWEL.search(word):
        oddness += 1
    if part.isupper() and len(part) <= 4:
        oddness += 0.5
    return oddness


def is_placeholder(value: str) -> bool:
    """Whether a value only stands for a secret: `$TOKEN`, `{{ password }}`, `<your key>`, `****`."""
    value = value[:JUDGED_CHARS]
    if _STAND_IN.fullmatch(value) or _TEMPLATE.search(value):
        return True
    if _BRACKETED.fullmatch(value) or _VARIABLE.fullmatch(value):
        return len(value) < 8 or not is_generated(value)
    return False


def is_reference(value: str) -> bool:
    """Whether a value tells where a secret is: an expression, a path or a URL."""
    value = value[:JUDGED_CHARS]
    if not _CODE.fullmatch(value) and not _PATH.fullmatch(value):
        return False
    if value.endswith("()"):
        return True
    # A path can hold a random id and a call can take one, so the names that lead up to it can decide alone.
    head = re.match(r"\W*([\w.:]*)", value)
    assert head
    parts = _PART.findall(head[1])
    has_word = any(len(part) >= 3 and not _oddness(part) for part in parts)
    return (has_word and sum(map(_oddness, parts)) <= len(head[1]) / 5) or not is_generated(value)


def _is_technical(value: str) -> bool:
    """Whether the digits in a value are those of a version, a date, a size or a term such as `sha256`."""
    without_terms, terms = _TERM.subn(" ", value)
    return bool(_QUANTITY.fullmatch(value)) or (terms > 0 and not is_generated(without_terms))


def is_password_like(value: str) -> bool:
    """Whether a value could be nothing but a password: generated, or a word with digits or signs, like `Winter2026`."""
    value = value[:JUDGED_CHARS]
    if len(value) < 6 or " " in value or is_placeholder(value) or is_reference(value) or _is_technical(value):
        return False
    if len(set(value)) < 4:
        return False
    has_letter = any(character.isalpha() for character in value)
    return is_generated(value) or (has_letter and bool(re.search(r"[0-9]|\w[!@#$%^&*]+\w", value)))


def is_random_key(value: str, shortest: int = 12) -> bool:
    """Whether a value is long and random enough to be a key, also behind a prefix of words such as `live_key_`."""
    value = value[:JUDGED_CHARS]
    if len(value) < shortest or not _KEY_CHARACTERS.fullmatch(value):
        return False
    if is_placeholder(value) or is_reference(value) or (len(value) < 24 and _is_technical(value)):
        return False
    return is_generated(value) or any(map(is_generated, re.findall(r"[A-Za-z0-9]{16,}", value)))


def holds_hash_or_id(value: str) -> bool:
    """Whether a value holds a long hexadecimal number or a UUID, as some keys do, and most hashes and ids."""
    return bool(_HEX.search(value[:JUDGED_CHARS]))
