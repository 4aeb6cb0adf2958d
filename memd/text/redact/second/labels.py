"""The words that name a secret, such as "password" or "token", and the test that each calls for of its value."""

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
FOREIGN_HINT = f"(?i){FOREIGN_PASSWORD}"
_LONG_PASSWORD = "pass[_-]?(?:word|wd|phrase|code)"
_SHORT_PASSWORD = "pass|pwd?|pswd?|psk"
_KEY = "secret|token|key|auth|credentials?|creds|pat|salt|pepper|bearer|hmac|sessid|jsessionid"
_VARIANT = r"prod(?:uction)?|stag(?:e|ing)|dev|test|live|local|old|new|value|data|base(?:64)?|b64|hex|plain|string|\d+"

PASSWORD_LABEL = rf"(?:{_LONG_PASSWORD}|{_SHORT_PASSWORD}|{FOREIGN_PASSWORD})"
LABEL = rf"(?:{_LONG_PASSWORD}|{_SHORT_PASSWORD}|{_KEY})(?:[_.-]?(?:{_VARIANT}))?"
"""How the name of a secret ends, in English. `secret_test_for` decides on the whole name."""
ANY_LABEL = rf"(?:{LABEL}|{FOREIGN_PASSWORD})"

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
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


def name_at(cue: Cue) -> str:
    """Return the whole name, given a cue that begins with the name's last word."""
    before = cue.before(60)
    head = before[len(before.rstrip(_NAME_CHARACTERS)) :]
    if before.endswith("\\" + head):  # The `n` of an escaped line break.
        head = head[1:]
    if not head:  # A name can be two words, as "API key" is.
        word = re.search(r"(?i)\b(?:api|access|secret|private|license|cache|public) $", before[-9:])
        head = word[0] if word else ""
    label = re.match(r"[\w.-]*", cue.text[cue.start : cue.start + 40])
    assert label
    return head + label[0]


@lru_cache(maxsize=1024)
def secret_test_for(name: str, *, is_code: bool = True) -> SecretTest | None:
    """Return the test for the value of something called *name*, or None if that is no name of a secret.

    *is_code* says that an unquoted value could be a variable.
    """
    words = re.sub(r"[ .-]", "_", _CAMEL_CASE_BOUNDARY.sub("_", name)).lower()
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
    """`secret: db-login-v2` names a secret, and `secret: Winter2026` is one."""
    is_name = re.fullmatch(r"[a-z0-9]+(?:[-_./][a-z0-9]+)+", value.text[: shapes.JUDGED_CHARS]) is not None
    return values.is_key(value) or (values.is_password_like(value) and not is_name)


def _is_secret_setting(value: Value) -> bool:
    return _is_secret(value) or (value.text.isalpha() and values.is_likely_password(value))


def _is_key_but_no_id(value: Value) -> bool:
    is_one_run = re.fullmatch(r"[\w+/=-]{20,}", value.text) is not None
    return is_one_run and values.is_long_key(value) and re.search("[G-Z]", value.text) is not None
