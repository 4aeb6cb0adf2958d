"""Secrets whose name and value are two fields, as in Kubernetes, ECS, Terraform and XML settings.

Each `_read_` function is given a cue, a place where the pattern of its rule in `RULES` matched, and yields the spans of
the secrets there. A *label* is the word that marks a name as a secret's, as "token" does in `API_TOKEN`.
"""

import re
from collections.abc import Iterator

from memd.text.redact.finder import Cue, Finder
from memd.text.redact.rule import MARKER, Span
from memd.text.redact.second import values
from memd.text.redact.second.assignments import block_after
from memd.text.redact.second.labels import LABEL, name_at, secret_test_for
from memd.text.redact.second.values import LINE_BREAK, LINE_NUMBER, QUOTE, REACH, Value, read_value, secret_in

_GAP = rf"(?:[ \t,;]|{LINE_BREAK})+"
_IS = rf"{QUOTE}? *[:=] *"
_NAME_FIELD = rf"{QUOTE}?(?:parameter_?|option_?)?(?:name|key){_IS}{QUOTE}?"
_VALUE_FIELD = rf"{QUOTE}?(?:(?:parameter|secret|string|default)_?)?(?:value|default|secret_?string|content){_IS}"
_VALUE_HINT = rf"(?i)(?:value|default|secret_?string|content){QUOTE}? *[:=]"
_OTHER_FIELD = (
    rf"{QUOTE}?(?:type|description|sync|scope|sensitive|secure|category|namespace|version_?id){_IS}[^\n,]*?{_GAP}"
)

_NAME_BEFORE = re.compile(rf"(?i)(?:name|key|id|type|variable|env){_IS}{QUOTE}?[\w.:/ -]*\Z")
_VALUE_BEFORE = re.compile(rf"(?i)\b(?:parameter_?)?value{_IS}")
_ONLY_GAP = re.compile(rf"{QUOTE}?{_GAP}")
_VALUE_FOLLOWS = re.compile(rf"(?i){QUOTE}?{_GAP}{QUOTE}?(?:parameter_?)?value")

_LAST_NAME = re.compile(r"[\w.-]*$")
_OTHER_CONTENT = re.compile(r"[A-Za-z{}<>]")  # Of another field or another entry.

# How far from a cue each thing is looked for, in characters. The limits keep the time linear.
_NAME_FIELD_CHARS = 100
_LAST_NAME_CHARS = 80
_NEXT_FIELD_CHARS = 60
_MAX_MANIFEST_CHARS = 16_000
_OWN_API_VERSION_CHARS = 12
"""An `apiVersion` this close after `kind` belongs to the same manifest."""
_CLOSING_QUOTE_CHARS = 8

_MANIFEST_EDGE = re.compile(r"""---\n|\bapiVersion\\*"?:|\bkind\\*"?:""")
_DATA_FIELD = re.compile(r"""\b(?:data|stringData)\\*"?: *(\{?)""")
# The key of one entry. The group is its indent, which only YAML has.
_YAML_ENTRY = re.compile(rf"\n{LINE_NUMBER}?\+?( +)[\w.-]+: +")
_FLAT_ENTRY = re.compile(r"\n?()(?!(?:kind|type|metadata|apiVersion|immutable):)[\w.-]+: +")
_JSON_ENTRY = re.compile(r"""(?:[\s,+]|\\+n|\d+[→\t])*()\\*"?[\w.-]+\\*"?: *""")
_BLOCK_SIGN = re.compile(r"[|>][+-]?(?=\n|\\n)")  # Starts a block scalar in YAML.


def _field_value(text: str, start: int) -> Value:
    """Return the value at *start*, which can be a block scalar."""
    if sign := _BLOCK_SIGN.match(text, start):
        return block_after(text, sign.end()) or read_value(text, start)
    return read_value(text, start)


def _read_value_after_name(cue: Cue) -> Iterator[Span]:
    """Read the value field, if the label before it stands in a field such as `name`."""
    if _NAME_BEFORE.search(cue.before(_NAME_FIELD_CHARS)):
        yield from _read_value_of_field(cue)


def _read_value_of_field(cue: Cue) -> Iterator[Span]:
    is_secret = secret_test_for(name_at(cue), is_code=False)
    value = _field_value(cue.text, cue.end)
    is_in_object = "," in cue.matched and values.character_after(cue.text, value) in (",", "}")
    is_variable = is_in_object and not value.is_quoted  # {name: "token", value: token}
    if is_secret and (values.is_password_like(value) or not is_variable):
        yield from secret_in(cue.text, value, is_secret)


def _read_value_before_name(cue: Cue) -> Iterator[Span]:
    """Read the value field that comes just before a name field with a label."""
    before = cue.before(REACH)
    fields = list(_VALUE_BEFORE.finditer(before))
    name = _LAST_NAME.search(cue.matched[-_LAST_NAME_CHARS:])
    is_secret = secret_test_for(name[0], is_code=False) if name else None
    if not fields or not is_secret:
        return
    value = read_value(cue.text, cue.start - len(before) + fields[-1].end())
    gap = cue.text[value.end : cue.start + 1]
    if not _ONLY_GAP.match(gap) or _OTHER_CONTENT.search(gap[:-1].replace("\\n", "")):
        return
    # In a list, the value before a name can be that of the entry before.
    could_be_other_entry = _VALUE_FOLLOWS.match(cue.after(_NEXT_FIELD_CHARS))
    if not could_be_other_entry or (values.is_key(value) and "- " not in gap):
        yield from secret_in(cue.text, value, is_secret)


def _read_text_of_element(cue: Cue) -> Iterator[Span]:
    is_secret = secret_test_for(name_at(cue), is_code=False)
    inside, closing, _ = cue.after(REACH).partition("</")
    if is_secret and closing and len(inside.split()) == 1 and not inside.startswith("<"):
        yield from secret_in(cue.text, Value(inside, cue.end, cue.end + len(inside)), is_secret)


def _read_kubernetes_secret(cue: Cue) -> Iterator[Span]:
    """Read every entry of a Secret's `data`, whatever its name. `data` can come before `kind` or after it."""
    text = cue.text
    position, end = _manifest_span(cue)
    while field := _DATA_FIELD.search(text, position, end):
        position = field.end()
        for value in _entries(text, field, end):
            position = value.end
            if MARKER not in value.text:
                yield from secret_in(text, value, values.is_password)


def _manifest_span(cue: Cue) -> Span:
    """Return where the manifest starts and ends whose `kind` is the cue."""
    text = cue.text
    earliest = max(0, cue.start - _MAX_MANIFEST_CHARS)
    latest = cue.end + _MAX_MANIFEST_CHARS
    edges_before = [text.rfind(edge, earliest, cue.start) for edge in ("---\n", "apiVersion", "kind")]
    start = max(earliest, *edges_before)
    next_edge = _MANIFEST_EDGE.search(text, cue.end, latest)
    if next_edge and "apiVersion" in next_edge[0] and next_edge.start() - cue.end < _OWN_API_VERSION_CHARS:
        next_edge = _MANIFEST_EDGE.search(text, next_edge.end(), latest)
    return start, next_edge.start() if next_edge else latest


def _entries(text: str, field: re.Match[str], end: int) -> Iterator[Value]:
    """Yield the values of the map that follows *field*: in JSON, in YAML, or in a tool call's flattened arguments."""
    position = field.end()
    is_json = bool(field[1])
    if is_json:
        pattern = _JSON_ENTRY
    elif text.startswith("\n", position):
        pattern = _YAML_ENTRY
    else:
        pattern = _FLAT_ENTRY
    indent = None
    while entry := pattern.match(text, position, end):
        if indent is not None and entry[1] != indent:
            return
        indent = entry[1]
        value = _field_value(text, entry.end())
        yield value
        position = _after_closing_quote(text, value) if is_json else text.find("\n", value.end, end)
        if position < 0:
            return


def _after_closing_quote(text: str, value: Value) -> int:
    """Return the position after a value's closing quote, which can be escaped."""
    following = text[value.end : value.end + _CLOSING_QUOTE_CHARS]
    quotes = following.removesuffix(following.lstrip("\\\"'"))
    return value.end + len(quotes.removesuffix("\\"))  # A last backslash is that of an escaped line break.


RULES = (
    Finder(
        "name, then value",
        rf"(?i){LABEL}{QUOTE}?{_GAP}(?:{_OTHER_FIELD})*{_VALUE_FIELD}",
        _read_value_after_name,
        '<add key="MailPassword" value="§" />',
        hint=_VALUE_HINT,
    ),
    Finder(
        "value, then name",
        rf"(?i)({_NAME_FIELD}[\w./-]*{LABEL})(?:[^\w.-]|$)",
        _read_value_before_name,
        "- value: §\n  name: API_TOKEN",
        hint=_VALUE_HINT,
    ),
    Finder(
        "name with a block",
        rf"(?i){LABEL}{QUOTE}? *(?:[:=]? *\{{|:)(?:[ \t]|{LINE_BREAK})*(?:{_OTHER_FIELD})*{_VALUE_FIELD}",
        _read_value_of_field,
        'variable "db_password" {\n  type    = string\n  default = "§"\n}',
        hint=_VALUE_HINT,
    ),
    Finder(
        "name and value as elements",
        rf"(?i){LABEL}(?:</(?:name|key)>(?:\s|{LINE_BREAK})*<(?:value|string)>|{QUOTE}>(?:\s*<value>)?)",
        _read_text_of_element,
        "<name>fs.secret.key</name>\n<value>§</value>",
        hint=rf"(?i){LABEL}(?:</|{QUOTE}>)",
    ),
    Finder(
        "Kubernetes Secret",
        rf"\bkind{QUOTE}?: *{QUOTE}?Secret\b",
        _read_kubernetes_secret,
        "data:\n  url: §\nkind: Secret\nmetadata:\n  name: shop",
    ),
)
