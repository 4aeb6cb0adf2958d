"""Secrets that are told in a sentence, in English or another language.

Each `_read_` function is given a cue, a place where the pattern of its rule in `RULES` matched, and yields the spans of
the secrets there.
"""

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
_FEW_WORDS = r"(?: [^\s.,;=(){}]+(?:\.[a-z]+'?)*){0,5}?"  # As in "for the staging database"
_COLON_OR_DASH = r"(?: \([^()\n]+\))? ?[:：] +| (?:[—–→-]|->) "
_VERB = rf"(?: (?:{_IS}|ist|es|est|é|è)(?: (?:{_NOW}))?:? +|{_COLON_OR_DASH})"  # Other languages borrow `password`.
_FOREIGN_VERB = rf"(?: (?:{_FOREIGN_IS})(?: (?:{_NOW}))?:? +|{_COLON_OR_DASH})"

# The start of a word with a digit, a quote or two capitals.
_NO_PLAIN_WORD = rf"[!-~]{{0,40}}[0-9]|{QUOTE}|(?-i:[a-z]*[A-Z][a-z]*[A-Z])"
_KEY_OF_A_MAP = re.compile(
    r"(?i)\b(?:cache|public|host|primary|foreign|sort|partition|object|storage|idempotency|page) (?:key|token)"
)
_OWN_KEY = re.compile(r"(?i)\b(?:api|access|secret|licen[cs]e|private|(?:my|our)(?: \w+)?) (?:key|token)|token.* is\b")

# A seed phrase is the list of words from which the keys of a cryptocurrency wallet are made.
_SEED_LABEL = (
    r"(?:seed|recovery|secret|backup|wallet)[ _-]?(?:phrase|words)|mnemonic|\bseed\b|助记词|сид-фраза|frase semilla"
)
_BEFORE_SEED = r"""(?:[\s\\*`"'“]|\[["'])*"""
_BETWEEN_SEED_WORDS = rf"(?:[ ,\n]|\\n|{LINE_NUMBER}|\d{{1,2}}[.)]|[\"'](?=,)|(?<=[ ,])[\"'])*"  # `", "` or ` 2. `
_SEED_WORD = re.compile(rf"{_BETWEEN_SEED_WORDS}(?P<word>[a-z]{{3,8}})\b")
_NO_SEED_WORDS = frozenset(["the", "and", "for", "with", "from", "are", "was", "not", "which", "should", "words"])
_SEED_LENGTHS = range(12, 26)
_USUAL_SEED_LENGTHS = (12, 24)

# After these, a value is as often a remark as a password: "the password - see above", "send the password to Ann".
_WEAK_LINKS = (":", "-", "—", "–", " to", " a", " on", " e")
_SETTING = re.compile(r"[=:(]|\w+=")
_CAPITAL_OR_DIGIT = re.compile("[A-Z0-9]")

# How far from a cue each thing is looked for, in characters. The limits keep the time linear.
_WORDS_BEFORE_CHARS = 30
_SEED_WORD_CHARS = 40

# Code points: Greek and other alphabets follow the first, and symbols and the scripts of East Asia the second.
_END_OF_LATIN = 0x370
_END_OF_ALPHABETS = 0x2000


def _read_told_password(cue: Cue) -> Iterator[Span]:
    """Read what follows "the password is". A plain word or number counts only after a verb, and if it stands out."""
    value = read_value(cue.text, cue.end)
    is_after_verb = not cue.matched.rstrip().endswith(_WEAK_LINKS)
    if is_after_verb and (_stands_out(cue, value) or value.text.isdigit()):
        yield from secret_in(cue.text, value, values.is_likely_password)
    elif value.text.isascii() or ord(max(value.text)) < _END_OF_ALPHABETS:
        yield from secret_in(cue.text, value, values.is_password_like)


def _stands_out(cue: Cue, value: Value) -> bool:
    """Whether a value is in quotes other than those of code, or ends a sentence in a script without Latin letters."""
    if value.is_quoted and cue.after(1) != "`":
        return True
    return ord(cue.matched[0]) > _END_OF_LATIN and value.ends_line


def _read_after_label(cue: Cue) -> Iterator[Span]:
    """Read the word after "password", with no verb or sign between them."""
    is_apart = cue.matched[-1].isspace() or ord(cue.matched[-1]) > _END_OF_ALPHABETS
    if not is_apart:
        return
    value = read_value(cue.text, cue.end)
    if _SETTING.match(value.text) or MARKER in value.text:
        return
    if value.text.isascii() and values.is_password_like(value):
        yield value.span


def _read_told_key(cue: Cue) -> Iterator[Span]:
    """Read what follows "the key is" or "the token is", unless the sentence is about a key of a map."""
    value = read_value(cue.text, cue.end)
    phrase = cue.before(_WORDS_BEFORE_CHARS) + cue.matched
    is_of_a_map = _KEY_OF_A_MAP.search(phrase)
    # A key of a map is often a hash, and only an owner or a kind makes it clear that this one is not.
    could_be_id = shapes.holds_hash_or_id(value.text) and not _OWN_KEY.search(phrase)
    if not is_of_a_map and not could_be_id:
        yield from secret_in(cue.text, value, values.is_long_key)


def _read_before_label(cue: Cue) -> Iterator[Span]:
    """Read the word before "is the password"."""
    word = values.word_before(cue)
    value = read_value(cue.text, cue.start - len(word))
    if MARKER not in word and values.is_password_like(value):
        yield value.span


def _read_user_and_password(cue: Cue) -> Iterator[Span]:
    value = read_value(cue.text, cue.end)
    if "/" not in value.text and _CAPITAL_OR_DIGIT.search(value.text):
        yield from secret_in(cue.text, value, values.is_password_like)


def _read_seed_phrase(cue: Cue) -> Iterator[Span]:
    # The first generation of rules may have taken the first word for a password.
    if cue.after(len(MARKER)) == MARKER:
        after_marker = cue.end + len(MARKER)
        words = [Value(MARKER, cue.end, after_marker), *_seed_words(cue, after_marker)]
    else:
        words = _seed_words(cue, cue.end)
    if len(words) in _SEED_LENGTHS:
        yield words[0].start, words[-1].end


def _seed_words(cue: Cue, position: int) -> list[Value]:
    """Return the run of words from *position* on that could be those of a seed phrase."""
    words: list[Value] = []
    while len(words) < _SEED_LENGTHS[-1]:
        found = _SEED_WORD.match(cue.text, position, position + _SEED_WORD_CHARS)
        if not found or found["word"] in _NO_SEED_WORDS:
            break
        # After a whole phrase on one line, a lone word on the next is something else, such as a setting's name.
        is_whole = len(words) in _USUAL_SEED_LENGTHS and "\n" not in cue.text[cue.end : position]
        if is_whole and "\n" in found[0] and not cue.text.startswith(" ", found.end()):
            break
        words.append(Value(found["word"], *found.span("word")))
        position = found.end()
    return words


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
