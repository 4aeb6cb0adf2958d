"""Tell a secret from a placeholder, code or prose, for the first generation of rules. Like those, it never changes."""

import re
from itertools import pairwise

_PLACEHOLDER = re.compile(
    r"""(?ix) \$\{.* | \$\(.* | (?-i:\$[A-Z_][A-Z0-9_]*|\$[a-z_]+) | %\(?\w+\)?s? | %\w+% | \{.*\}* | <.*>? | \[.*
    | \W+ | x+ | your[-_ ][a-z_ -]+ | redacted | .*\.\.\. | \d{1,3}
    | (?:true|false|null|none|nil|undefined|yes|no|on|off|required|optional|str|string|bool|int|bytes|text|any)[!?]?
    | password|passwd|pass|pwd|secret|token|key"""
)
# getpass(), args.password or DB_PASSWORD
_CODE = re.compile(r"[A-Za-z_][\w.]*(?:[(\[<].*|::.*)|[*&!]*[A-Za-z_]\w*(?:\??\.[A-Za-z_]\w*)+!?|[A-Z]+(?:_[A-Z]+)+")
# os.environ or config[
_LOOKUP = re.compile(r"(?:os|process|env|settings|config|self|args)\..*|\w+(?:\.\w+)*[(\[]|.*\(\)")
# userPassword or db_password
_VARIABLE = re.compile(r"[*&]?(?:[a-z]+(?:[A-Z][a-z]*)+|[A-Za-z]*(?:_[A-Za-z]+)+|pw|tok)")
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
# A SHA-1, a SHA-256 or a UUID
_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# What follows "the password is" in a sentence that does not give it
_PROSE = re.compile(
    r"""(?ix) [a-z]{3,}(?:ed|ing|ly) | a|about|already|also|always|an|any|as|at|bad|blank|both|but|correct
    |different|empty
    |fine|for|from|gone|good|here|hidden|in|inside|incorrect|invalid|just|kept|long|longer|lost|mandatory|never|not|now|of
    |ok|okay|old|only|present|read|reset|right|secure|sent|set|short|shown|somewhere|still|strong|sufficient|that|the
    |there|this|to|too|unknown|unset|used|valid|very|visible|weak|what|where|with|written|wrong"""
)


def is_value(value: str) -> bool:
    """Whether *value* is a real value, and no placeholder such as `$PASSWORD`, `<token>`, `xxx` or `null`."""
    return not _PLACEHOLDER.fullmatch(value)


def is_setting(value: str) -> bool:
    """Whether the value in `NAME=value` is a secret. Any characters can be, but not a lookup or a plain path."""
    return is_value(value) and not _LOOKUP.fullmatch(value) and (is_random(value) or value[0] not in "/~")


def is_password(value: str) -> bool:
    """Whether a value in prose or on a command line is a password, and no ordinary word or lookup."""
    return is_value(value) and not _LOOKUP.fullmatch(value) and not _PROSE.fullmatch(value.rstrip(".,!?"))


def is_coined(value: str) -> bool:
    """Whether the word after `password` is a password, which it is only if it mixes letters and digits."""
    return is_password(value) and bool(re.search("[0-9]", value) and re.search("[A-Za-z]", value)) and "/" not in value


def is_literal(value: str) -> bool:
    """Whether an unquoted value in what may be code is a password, unlike `args.password` or a variable."""
    value = value.rstrip("})]")
    return is_password(value) and not _CODE.fullmatch(value) and not _VARIABLE.fullmatch(value)


def is_key(value: str) -> bool:
    """Whether the quoted value of something called a key or a token is a secret, and no header's name or label."""
    return is_value(value) and len(value) >= 8 and not re.fullmatch(r"[A-Za-z]+(?:[-_ .:/][A-Za-z]+)+|.*\s.*", value)


def is_random(value: str) -> bool:
    """Whether some stretch of *value* is no word, unlike the parts of a path or a branch's name."""
    return is_value(value) and any(map(_is_jumbled, _RUN.findall(value)))


def is_assigned_key(value: str) -> bool:
    """Whether a value assigned to a key or token is a secret: random and no dotted name, or a hash or UUID."""
    return (is_random(value) and not re.fullmatch(r"[A-Za-z_]+(?:\.[A-Za-z_]+)*", value)) or bool(_ID.fullmatch(value))


def is_mentioned_key(value: str) -> bool:
    """Whether the word after a bare `token` or `key` is a secret. There, a hash or a UUID is only an id."""
    return is_random(value) and not _ID.fullmatch(value)


def _is_jumbled(run: str) -> bool:
    """Whether letters and digits alternate too often for a word, or the run is long and mixes the two."""
    if run.isdigit():
        return False
    kinds = [_kind_of(character) for character in run]
    changes = sum(left != right and (left, right) != ("capital", "small") for left, right in pairwise(kinds))
    return changes >= max(3, len(run) // 4) or ("digit" in kinds and len(run) >= 12)


def _kind_of(character: str) -> str:
    if character.isdigit():
        return "digit"
    return "capital" if character.isupper() else "small"
