"""Secrets that are told in a sentence, in English or another language."""

import re
from collections.abc import Iterator

from memd.text.redact.finder import Cue, Finder
from memd.text.redact.rule import MARKER, Span
from memd.text.redact.second import shapes, values
from memd.text.redact.second.labels import FOREIGN_HINT, FOREIGN_PASSWORD
from memd.text.redact.second.values import LINE_NUMBER, QUOTE, Value, read_value, secret_in

_ENGLISH_PASSWORD = r"\b(?:pass(?:word|phrase|code|wd)|pwd?)\b"
_ENGLISH_KEY = r"\b(?:token|secret|key|credentials?|creds)\b"
_FOREIGN_KEY = "schlüssel|clé|jeton|chave|chiave|sleutel|klucz|ключ|secreto|segredo|geheimnis"
_IS = "is|was|to|be"
_FOREIGN_IS = (
    "is|ist|lautet|war|auf|es|era|a|est|sera|c['’]est|é|è|e|para|är|er|on|jest|je|adalah|là|это|на|будет"
    "|είναι|هي|הוא|היא|है"
)
_NOW = "now|still|just|jetzt|nun|ahora|maintenant|agora|ora|nu|теперь"
_IS_WITHOUT_SPACES = "是|为|為|成|は|を|는|은|คือ"
_FEW_WORDS = r"(?: [^\s.,;=(){}]+(?:\.[a-z]+'?)*){0,5}?"  # for the staging database
_COLON_OR_DASH = r"(?: \([^()\n]+\))? ?[:：] +| (?:[—–→-]|->) "
_VERB = rf"(?: (?:{_IS}|ist|es|est|é|è)(?: (?:{_NOW}))?:? +|{_COLON_OR_DASH})"  # Other languages borrow `password`.
_FOREIGN_VERB = rf"(?: (?:{_FOREIGN_IS})(?: (?:{_NOW}))?:? +|{_COLON_OR_DASH})"

_NO_PLAIN_WORD = rf"[!-~]{{0,40}}[0-9]|{QUOTE}|(?-i:[a-z]*[A-Z][a-z]*[A-Z])"
_KEY_OF_A_MAP = re.compile(
    r"(?i)\b(?:cache|public|host|primary|foreign|sort|partition|object|storage|idempotency|page) (?:key|token)"
)
_OWN_KEY = re.compile(r"(?i)\b(?:api|access|secret|licen[cs]e|private|(?:my|our)(?: \w+)?) (?:key|token)|token.* is\b")

_SEED_LABEL = (
    r"(?:seed|recovery|secret|backup|wallet)[ _-]?(?:phrase|words)|mnemonic|\bseed\b|助记词|сид-фраза|frase semilla"
)
_BEFORE_SEED = r"""(?:[\s\\*`"'“]|\[["'])*"""
_SEED_WORD = re.compile(rf"(?:[ ,\n]|\\n|{LINE_NUMBER}|\d{{1,2}}[.)]|[\"'](?=,)|(?<=[ ,])[\"'])*([a-z]{{3,8}})\b")
_NO_SEED_WORDS = frozenset(["the", "and", "for", "with", "from", "are", "was", "not", "which", "should", "words"])
_SEED_LENGTHS = range(12, 26)

# Code points: Greek and other alphabets follow the first, and symbols and the scripts of East Asia the second.
_END_OF_LATIN = 0x370
_END_OF_ALPHABETS = 0x2000


def _read_told_password(cue: Cue) -> Iterator[Span]:
    value = read_value(cue.text, cue.end)
    is_in_backticks = cue.after(1) == "`"
    is_after_verb = not cue.matched.rstrip().endswith((":", "-", "—", "–", " to", " a", " on", " e"))
    # In a script without Latin letters, a Latin word stands out as a quoted one does.
    stands_out = (value.is_quoted and not is_in_backticks) or (ord(cue.matched[0]) > _END_OF_LATIN and value.ends_line)
    if (stands_out and is_after_verb) or (is_after_verb and value.text.isdigit()):
        yield from secret_in(cue.text, value, values.is_likely_password)
    elif value.text.isascii() or ord(max(value.text)) < _END_OF_ALPHABETS:
        yield from secret_in(cue.text, value, values.is_password_like)


def _read_after_label(cue: Cue) -> Iterator[Span]:
    is_apart = cue.matched[-1].isspace() or ord(cue.matched[-1]) > _END_OF_ALPHABETS
    value = read_value(cue.text, cue.end)
    is_setting = re.match(r"[=:(]|\w+=", value.text)
    if (
        is_apart
        and not is_setting
        and MARKER not in value.text
        and value.text.isascii()
        and values.is_password_like(value)
    ):
        yield value.span


def _read_told_key(cue: Cue) -> Iterator[Span]:
    value = read_value(cue.text, cue.end)
    phrase = cue.before(30) + cue.matched
    is_of_a_map = _KEY_OF_A_MAP.search(phrase)
    # A key of a map is often a hash, and only an owner or a kind makes it clear that this one is not.
    could_be_id = shapes.holds_hash_or_id(value.text) and not _OWN_KEY.search(phrase)
    if not is_of_a_map and not could_be_id:
        yield from secret_in(cue.text, value, values.is_long_key)


def _read_before_label(cue: Cue) -> Iterator[Span]:
    before = cue.before(shapes.JUDGED_CHARS)
    word = re.split(r"\s", before)[-1]
    value = read_value(cue.text, cue.start - len(word))
    if MARKER not in word and values.is_password_like(value):
        yield value.span


def _read_user_and_password(cue: Cue) -> Iterator[Span]:
    value = read_value(cue.text, cue.end)
    if "/" not in value.text and re.search("[A-Z0-9]", value.text):
        yield from secret_in(cue.text, value, values.is_password_like)


def _read_seed_phrase(cue: Cue) -> Iterator[Span]:
    # The first generation can have taken the first word for a password.
    position = cue.end + len(MARKER) if cue.after(len(MARKER)) == MARKER else cue.end
    words: list[Value] = []
    while len(words) < _SEED_LENGTHS[-1]:
        word = _SEED_WORD.match(cue.text, position, position + 40)
        if not word:
            break
        starts_other_line = "\n" in word[0] and len(words) in (12, 24) and "\n" not in cue.text[cue.end : position]
        if word[1] in _NO_SEED_WORDS or (starts_other_line and not cue.text.startswith(" ", word.end())):
            break
        words.append(Value(word[1], *word.span(1)))
        position = word.end()
    if cue.after(len(MARKER)) == MARKER:
        words.insert(0, Value(MARKER, cue.end, cue.end + len(MARKER)))
    if len(words) in _SEED_LENGTHS:
        yield words[0].start, words[-1].end


RULES = (
    Finder(
        "password in a sentence",
        rf"(?i)({_ENGLISH_PASSWORD}{_FEW_WORDS}{_VERB})\S{{4}}",
        _read_told_password,
        "The pw for the router is §.",
        hint="(?i)" + _ENGLISH_PASSWORD,
    ),
    Finder(
        "password in a sentence in another language",
        rf"(?i)((?:{FOREIGN_PASSWORD}){_FEW_WORDS}{_FOREIGN_VERB})(?:« |\S{{4}})",
        _read_told_password,
        "Das Passwort für den Server lautet §.",
        hint=FOREIGN_HINT,
    ),
    Finder(
        "password in a sentence without spaces",
        rf"(?i)((?:{FOREIGN_PASSWORD})[^\x00-\x7f]{{0,6}}?(?:{_IS_WITHOUT_SPACES})[:：、]? ?)[!-~“「『]",
        _read_told_password,
        "数据库的密码是§，别忘了",
        hint=FOREIGN_HINT,
    ),
    Finder(
        "password after its label",
        rf"(?i)((?:{_ENGLISH_PASSWORD}|{FOREIGN_PASSWORD})[ \t]*)(?:{_NO_PLAIN_WORD})",
        _read_after_label,
        "usuario ana, contraseña § y listo",
        hint=f"(?i){_ENGLISH_PASSWORD}|{FOREIGN_PASSWORD}",
    ),
    Finder(
        "key in a sentence",
        rf"(?i)({_ENGLISH_KEY}{_FEW_WORDS}{_VERB})\S{{16}}",
        _read_told_key,
        "The token for the staging cluster is §.",
        hint="(?i)" + _ENGLISH_KEY,
    ),
    Finder(
        "key in another language",
        rf"(?i)((?:{_FOREIGN_KEY}){_FEW_WORDS}{_FOREIGN_VERB})\S{{16}}",
        values.value_after(values.is_long_key),
        "Mein API-Schlüssel ist §",
        hint=f"(?i){_FOREIGN_KEY}",
    ),
    Finder(
        "password before its label",
        r"(?i) (?:as|is) (?:the|my|your|our|a) (?:\w+ )?pass(?:word|phrase)\b",
        _read_before_label,
        "Use § as the password.",
        hint="(?i)" + _ENGLISH_PASSWORD,
    ),
    Finder(
        "user and password in a sentence",
        r"(?i)(\b(?:login|credentials|creds|log in with|zugangsdaten)(?: is| are)?:? +`?[\w.@-]+(?:`? / |:))\S{6}",
        _read_user_and_password,
        "The login is admin / §",
        hint=r"(?i)login|cred(?:ential)?s|log in with|zugangsdaten",
    ),
    Finder(
        "seed phrase",
        rf"(?i)(?:{_SEED_LABEL})(?:(?:[ _][^\s:=]+){{0,5}}?(?:{QUOTE}?\** ?[:：=]| is:?|是))?{_BEFORE_SEED}",
        _read_seed_phrase,
        "My recovery phrase is §.",
        " ".join(["llama", "zoo", "wrong"] * 4),
        hint="(?i)" + _SEED_LABEL,
    ),
)
