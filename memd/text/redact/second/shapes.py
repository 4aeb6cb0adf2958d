"""Tell generated strings from words, code and placeholders, by their shape alone.

A string's *oddness* counts what would be rare in words: unusual pairs of letters, parts without a vowel, digits between
letters, and signs. A string is *generated*, as keys are, if its oddness is high for its length.
"""

import re
from functools import lru_cache
from itertools import pairwise

JUDGED_CHARS = 200
"""No more of a value than this is looked at."""

_MIN_PASSWORD_CHARS = 6
_MIN_DISTINCT_IN_PASSWORD = 4
_MIN_DISTINCT_IN_HEX = 5
_MIN_ODDNESS = 2
_CHARS_PER_ODDNESS = 5
"""A generated string has a point of oddness for every so many characters."""
_MIN_WORD_CHARS = 3
_MAX_ACRONYM_CHARS = 4
_MIN_DISGUISED_CHARS = 8
"""From this length on, a generated value is a secret even if it has the form of a variable, as `$x7Qz9Lk2` has."""
_MAX_TECHNICAL_CHARS = 23
"""A longer value is no mere version or term, even if it holds one."""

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

_INTERPOLATION = r"[$#]\{[\w{ .:-]+[}(\[]|\$\{\w+:-"  # ${password}, #{ENV[, ${PASSWORD:-
_SUBSTITUTION = r"\$\([a-z]{2,}[ )]"  # As in "$(cat ..."
_TEMPLATE_TAG = r"\{\{[ .]|%\(\w+\)s|<%=|\$\{\{"  # {{ password }}, %(password)s, <%= ..., ${{ secrets...
_TEMPLATE = re.compile(f"{_INTERPOLATION}|{_SUBSTITUTION}|{_TEMPLATE_TAG}")
_IN_BRACKETS = r"""[$#]?[{<\[]+[\w\s.:/|'"()\[\]$,!-]*[}>\]]"""  # As in "<your key>"
_MAKE_VARIABLE = r"\$\([A-Z_]+\)"  # As in "$(TOKEN)"
_OPEN_BRACKET = r"[<\[{][A-Za-z][a-z_-]+"  # As in "<your"
_BRACKETED = re.compile(f"{_IN_BRACKETS}|{_MAKE_VARIABLE}|{_OPEN_BRACKET}")
_VARIABLE = re.compile(r"\$(?:env:)?[A-Za-z_]\w*|%\w+%|\$\d|%[-+#]?[a-z]")  # $TOKEN, %TOKEN%, $1, %s
_STAND_IN = re.compile(
    r"""(?ix) [\W_]*                                                  # ---
    | (?-i:_?[A-Z]+(?:_[A-Z]+)+\d?)                                   # DB_PASSWORD
    | .*(?:(?-i:x{4}|X{4})|\*{3}|•{3}|\.\.\.|…).*                     # sk-xxxx, ab***
    | x+ | \d{1,3}
    | (?:your|insert|replace|enter|paste)[-_ ]?[a-z_ -]+              # your-api-key
    | [a-z_-]+[-_]here                                                # token-goes-here
    | (?:my|the|a|some|new|old|db|user)?[-_]?                         # my_password
      (?:pass(?:word|wd|phrase)?|pwd|pw|secret|token|(?:api)?[-_]?key|value)
    | redacted|hidden|masked|placeholder|example
    | true|false|null|none|nil|undefined|yes|no|on|off|required|optional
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
_ROOTED_PATH = r"(?:~|\.{1,2}|[A-Z]:)?[/\\][\w./\\@ -]*"  # ~/.ssh/id, C:\keys
_FILE_NAME = r"[\w./@-]+\.[a-z]{2,5}(?::[\d-]+)*"  # certs/key.pem, app.py:12
_URL = r"[a-z][\w+]*://.*|arn:.*"
_PATH = re.compile(f"{_ROOTED_PATH}|{_FILE_NAME}|{_URL}")
_LEADING_NAMES = re.compile(r"\W*([\w.:]*)")  # os.environ.get in os.environ.get("A")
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
_DIGIT_OR_INNER_SIGN = re.compile(r"[0-9]|\w[!@#$%^&*]+\w")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{16,}")


def is_generated(value: str) -> bool:
    """Whether a value looks like random characters, and not like words joined into a name or a path."""
    value = value[:JUDGED_CHARS]
    if _HEX.fullmatch(value):
        return len(set(value)) >= _MIN_DISTINCT_IN_HEX
    parts = _PART.findall(value)
    oddness = sum(map(_oddness, parts)) + len(_ODD_SIGN.findall(value)) / 2
    return len(value) >= _MIN_PASSWORD_CHARS and oddness >= max(_MIN_ODDNESS, len(value) / _CHARS_PER_ODDNESS)


@lru_cache(maxsize=4096)
def _oddness(part: str) -> float:
    """Return 0 for what could be a word in a name, and more the less it could."""
    word = part.lower()
    if word in _KNOWN_WORDS:
        return 0
    if len(word) < _MIN_WORD_CHARS or word.isdigit():
        return 1
    unusual_pairs = [pair for pair in pairwise(word) if pair not in _USUAL_PAIRS]
    oddness = float(len(unusual_pairs))
    if not _VOWEL.search(word):
        oddness += 1
    if part.isupper() and len(part) <= _MAX_ACRONYM_CHARS:
        oddness += 0.5
    return oddness


def is_placeholder(value: str) -> bool:
    """Whether a value only stands for a secret: `$TOKEN`, `{{ password }}`, `<your key>`, `****`."""
    value = value[:JUDGED_CHARS]
    if _STAND_IN.fullmatch(value) or _TEMPLATE.search(value):
        return True
    if _BRACKETED.fullmatch(value) or _VARIABLE.fullmatch(value):
        return len(value) < _MIN_DISGUISED_CHARS or not is_generated(value)
    return False


def is_reference(value: str) -> bool:
    """Whether a value tells where a secret is: an expression, a path or a URL."""
    value = value[:JUDGED_CHARS]
    if not _CODE.fullmatch(value) and not _PATH.fullmatch(value):
        return False
    if value.endswith("()"):
        return True
    # A path can hold a random id and a call can take one, so the names that lead up to it can decide alone.
    head = _LEADING_NAMES.match(value)
    assert head
    parts = _PART.findall(head[1])
    has_word = any(len(part) >= _MIN_WORD_CHARS and not _oddness(part) for part in parts)
    starts_with_names = has_word and sum(map(_oddness, parts)) <= len(head[1]) / _CHARS_PER_ODDNESS
    return starts_with_names or not is_generated(value)


def _is_technical(value: str) -> bool:
    """Whether the digits in a value are those of a version, a date, a size or a term such as `sha256`."""
    without_terms, terms = _TERM.subn(" ", value)
    return bool(_QUANTITY.fullmatch(value)) or (terms > 0 and not is_generated(without_terms))


def is_password_like(value: str) -> bool:
    """Whether a value could be nothing but a password: generated, or a word with digits or signs, like `Winter2026`."""
    value = value[:JUDGED_CHARS]
    if len(value) < _MIN_PASSWORD_CHARS or " " in value or len(set(value)) < _MIN_DISTINCT_IN_PASSWORD:
        return False
    if is_placeholder(value) or is_reference(value) or _is_technical(value):
        return False
    has_letter = any(character.isalpha() for character in value)
    return is_generated(value) or (has_letter and bool(_DIGIT_OR_INNER_SIGN.search(value)))


def is_random_key(value: str, shortest: int = 12) -> bool:
    """Whether a value is long and random enough to be a key, also behind a prefix of words such as `live_key_`."""
    value = value[:JUDGED_CHARS]
    if len(value) < shortest or not _KEY_CHARACTERS.fullmatch(value):
        return False
    if is_placeholder(value) or is_reference(value) or (len(value) <= _MAX_TECHNICAL_CHARS and _is_technical(value)):
        return False
    return is_generated(value) or any(map(is_generated, _LONG_RUN.findall(value)))


def holds_hash_or_id(value: str) -> bool:
    """Whether a value holds a long hexadecimal number or a UUID, as some keys do, and most hashes and ids."""
    return bool(_HEX.search(value[:JUDGED_CHARS]))
