"""The labels of secrets, and the test that a value must pass under each.

A *label* is the word that makes a name one of a secret, as "password" does in `DB_PASSWORD`.
"""

import re
import string
from functools import lru_cache

from memd.text.redact.finder import Cue
from memd.text.redact.second import shapes, values
from memd.text.redact.second.values import SecretTest, Value

_IN_LATIN_SCRIPT = (
    "passwort|kennwort|zugangscode",  # German
    "contraseña|contrasena|(?:\\b|_)clave(?: de acceso| secreta)?",  # Spanish
    "mot[ _-]de[ _-]passe|mdp",  # French
    "senha|palavra[ -](?:passe|chave)",  # Portuguese
    "parola(?: d['’]ordine)?|parolă|contrasenya",  # Italian, Turkish, Romanian, Catalan
    "wachtwoord",  # Dutch
    "lösenord(?:et)?|passord(?:et)?|adgangskoden?|kodeord(?:et)?|salasana(?:ni)?",  # The Nordic languages
    "hasło|haslo|heslo|geslo|lozinka|jelszó|jelszavam",  # Polish, Czech, Slovene, Croatian, Hungarian
    "şifre(?:m|si)?|sifre",  # Turkish
    "kata[ _]sandi|kata laluan|mật khẩu",  # Indonesian, Malay, Vietnamese
)
_IN_OTHER_SCRIPTS = (
    "密码|密碼|口令|密钥|密鑰|秘钥|令牌",  # Chinese
    "パスワード|暗証番号|トークン|APIキー",  # Japanese
    "비밀번호|비번|암호|패스워드|토큰",  # Korean
    "парол[ьяюеа]м?|токен|лозинка",  # Russian, Ukrainian, Bulgarian, Serbian
    "κωδικός(?: πρόσβασης)?",  # Greek
    "كلمة (?:المرور|السر)|رمز عبور|סיסמ[הא]",  # Arabic, Persian, Hebrew
    "पासवर्ड|รหัสผ่าน",  # Hindi, Thai
)
FOREIGN_PASSWORD = "|".join(_IN_LATIN_SCRIPT + _IN_OTHER_SCRIPTS)
"""The words for a password or a key in languages other than English."""
FOREIGN_HINT = f"(?i){FOREIGN_PASSWORD}"
_LONG_PASSWORD = "pass[_-]?(?:word|wd|phrase|code)"
_SHORT_PASSWORD = "pass|pwd?|pswd?|psk"
_KEY = "secret|token|key|auth|credentials?|creds|pat|salt|pepper|bearer|hmac|sessid|jsessionid"
# What can follow a label without changing its sense: API_KEY_PROD
_VARIANT = r"prod(?:uction)?|stag(?:e|ing)|dev|test|live|local|old|new|value|data|base(?:64)?|b64|hex|plain|string|\d+"

LABEL = rf"(?:{_LONG_PASSWORD}|{_SHORT_PASSWORD}|{_KEY})(?:[_.-]?(?:{_VARIANT}))?"
"""How the name of a secret ends, in English. `secret_test_for` decides on the whole name."""
ANY_LABEL = rf"(?:{LABEL}|{FOREIGN_PASSWORD})"

NAME_CHARS = 60
"""How far before its label a name can start."""
_LABEL_CHARS = 40
_FIRST_OF_TWO_WORDS = re.compile(r"(?i)\b(?:api|access|secret|private|license|cache|public) $")  # As in "API key"
_FIRST_WORD_CHARS = 9
"""The longest such word, with the character on each side of it."""
_REST_OF_NAME = re.compile(r"[\w.-]*")
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_SEPARATOR = re.compile(r"[ .-]")

# These are applied to a name in lower case, with underscores between its words.
_ENDING = re.compile(rf"_?(?:{_VARIANT})$")
_PASSWORD_NAME = re.compile(
    r"(?:pass_?(?:word|wd|phrase|code)|(?:require|store|key|db|admin|root|ssh)_?pass|(?:redis(?:cli)?|master)_?auth)$"
)
_SHORT_NAME = re.compile(rf"(?:^|_|db|my|admin|root|user)(?:{_SHORT_PASSWORD})$")
_NO_SECRET_NAME = re.compile(
    r"""(?x) (?:^|_) (?:
        (?:public|pub|publishable|site|cache|primary|foreign|sort|partition|range|hash|row|object|s3|storage|unique
        |idempotency|dedupe?|index|map|lookup|routing|query|translation|i18n|message|group|project|issue|item|node
        |host|parent|file|lock|series|metric|author)_?key
        | (?:page|next|continuation|cursor|sync|cancel|cancellation|pagination|request|lock|idempotency)_?token
        | amz_credential
        | (?:first|second|last|single|multi|render|by|old)_?(?:pass|pwd)
    )$ | ^(?:mon|tur|hot|hoc|don|joc)key$"""
)
# These also mean a key of a map, a word or a model's token.
_AMBIGUOUS_FOREIGN_NAME = re.compile("(?:clave|chave|parola|mdp|令牌|トークン|토큰|токен)$")
_KEY_NAME = re.compile(
    r"(?:secret|token|credentials?|sessid|jsessionid|(?:^|_)(?:o?auth|creds|pat|pepper|bearer)"
    r"|(?:api|access|secret|private|auth|signing|encryption|master|license|account|shared|subscription)_?key)$"
)

_JOINED_WORDS = re.compile(r"[a-z0-9]+(?:[-_./][a-z0-9]+)+")  # As in "db-login-v2"
_LONG_RUN = re.compile(r"[\w+/=-]{20,}")
_CAPITAL_BEYOND_HEX = re.compile("[G-Z]")


def name_at(cue: Cue) -> str:
    """Return the whole name, given a cue that begins with the name's last word."""
    before = cue.before(NAME_CHARS)
    head = before[len(before.rstrip(_NAME_CHARACTERS)) :]
    if before.endswith("\\" + head):  # The `n` of an escaped line break.
        head = head[1:]
    if not head:  # A name can be two words, as "API key" is.
        word = _FIRST_OF_TWO_WORDS.search(before[-_FIRST_WORD_CHARS:])
        head = word[0] if word else ""
    label = _REST_OF_NAME.match(cue.text, cue.start, cue.start + _LABEL_CHARS)
    assert label
    return head + label[0]


@lru_cache(maxsize=1024)
def secret_test_for(name: str, *, is_code: bool = True) -> SecretTest | None:
    """Return the test for the value of something called *name*, or None if that is no name of a secret.

    *is_code* says that an unquoted value could be a variable.
    """
    words = _SEPARATOR.sub("_", _CAMEL_CASE_BOUNDARY.sub("_", name)).lower()
    words = _ENDING.sub("", words)
    for_password = values.is_likely_password if is_code else values.is_password
    if _NO_SECRET_NAME.search(words):
        return None
    if _PASSWORD_NAME.search(words):
        return for_password
    is_setting = name.isupper() and "_" in name
    if _SHORT_NAME.search(words):
        return for_password if is_setting else values.is_password_like
    if words.endswith("secret"):
        return _is_secret_setting if is_setting else _is_secret
    if _KEY_NAME.search(words):
        return values.is_key
    if words.strip("_") == "key":
        return _is_key_but_no_id
    if words.endswith(("key", "_salt", "hmac")):
        return values.is_long_key
    if _AMBIGUOUS_FOREIGN_NAME.search(words):
        return values.is_password_like
    return for_password if _is_foreign(name) else None


def _is_foreign(name: str) -> bool:
    # Not compiled in advance: the pattern is long, and most runs never get here.
    return not name.isascii() or bool(re.search(rf"(?i)(?:{FOREIGN_PASSWORD}|^mot|^kata|^palavra)$", name))


def _is_secret(value: Value) -> bool:
    """Test the value of `secret`, which can be a secret (`Winter2026`) or only the name of one (`db-login-v2`)."""
    is_name = bool(_JOINED_WORDS.fullmatch(value.text[: shapes.JUDGED_CHARS]))
    return values.is_key(value) or (values.is_password_like(value) and not is_name)


def _is_secret_setting(value: Value) -> bool:
    """Test the value of a setting such as `JWT_SECRET`, where a plain word counts too."""
    return _is_secret(value) or (value.text.isalpha() and values.is_likely_password(value))


def _is_key_but_no_id(value: Value) -> bool:
    """Test the value of a bare `key`, which is more often a hash or an id."""
    if not _LONG_RUN.fullmatch(value.text):
        return False
    return values.is_long_key(value) and bool(_CAPITAL_BEYOND_HEX.search(value.text))
