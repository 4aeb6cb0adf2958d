"""Secrets whose name and value are two fields, as in Kubernetes, ECS, Terraform and XML settings."""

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

_MAX_MANIFEST_CHARS = 16_000
_MANIFEST_EDGE = re.compile(r"""---\n|\bapiVersion\\*"?:|\bkind\\*"?:""")
_DATA_FIELD = re.compile(r"""\b(?:data|stringData)\\*"?: *(\{?)""")
# The key of one entry. The group is its indent, which only YAML has.
_YAML_ENTRY = re.compile(rf"\n{LINE_NUMBER}?\+?( +)[\w.-]+: +")
_FLAT_ENTRY = re.compile(r"\n?()(?!(?:kind|type|metadata|apiVersion|immutable):)[\w.-]+: +")
_JSON_ENTRY = re.compile(r"""(?:[\s,+]|\\+n|\d+[→\t])*()\\*"?[\w.-]+\\*"?: *""")
_BLOCK_SIGN = re.compile(r"[|>][+-]?(?=\n|\\n)")


def _field_value(text: str, start: int) -> Value:
    if sign := _BLOCK_SIGN.match(text, start):
        return block_after(text, sign.end()) or read_value(text, start)
    return read_value(text, start)


def _read_value_after_name(cue: Cue) -> Iterator[Span]:
    if _NAME_BEFORE.search(cue.before(100)):
        yield from _read_value_of_field(cue)


def _read_value_of_field(cue: Cue) -> Iterator[Span]:
    is_secret = secret_test_for(name_at(cue), is_code=False)
    value = _field_value(cue.text, cue.end)
    is_variable = not value.is_quoted and cue.text[value.end : value.end + 1] in (",", "}") and "," in cue.matched
    if is_secret and (values.is_password_like(value) or not is_variable):
        yield from secret_in(cue.text, value, is_secret)


def _read_value_before_name(cue: Cue) -> Iterator[Span]:
    before = cue.before(REACH)
    fields = list(_VALUE_BEFORE.finditer(before))
    name = re.search(r"[\w.-]*$", cue.matched[-80:])
    is_secret = secret_test_for(name[0], is_code=False) if name else None
    if not fields or not is_secret:
        return
    value = read_value(cue.text, cue.start - len(before) + fields[-1].end())
    gap = cue.text[value.end : cue.start + 1]
    if not _ONLY_GAP.match(gap) or re.search(r"[A-Za-z{}<>]", gap[:-1].replace("\\n", "")):
        return
    # In a list, the value before a name can be that of the entry before.
    could_be_other_entry = _VALUE_FOLLOWS.match(cue.after(60))
    if not could_be_other_entry or (values.is_key(value) and "- " not in gap):
        yield from secret_in(cue.text, value, is_secret)


def _read_text_of_element(cue: Cue) -> Iterator[Span]:
    is_secret = secret_test_for(name_at(cue), is_code=False)
    inside, closing, _ = cue.after(REACH).partition("</")
    if is_secret and closing and len(inside.split()) == 1 and not inside.startswith("<"):
        yield from secret_in(cue.text, Value(inside, cue.end, cue.end + len(inside)), is_secret)


def _read_kubernetes_secret(cue: Cue) -> Iterator[Span]:
    """Every entry of a Secret's `data` is a secret, whatever its name. `data` can come before `kind` or after it."""
    text = cue.text
    earliest = max(0, cue.start - _MAX_MANIFEST_CHARS)
    start = max(earliest, *(text.rfind(edge, earliest, cue.start) for edge in ("---\n", "apiVersion", "kind")))
    next_edge = _MANIFEST_EDGE.search(text, cue.end, cue.end + _MAX_MANIFEST_CHARS)
    if next_edge and "apiVersion" in next_edge[0] and next_edge.start() - cue.end < 12:
        next_edge = _MANIFEST_EDGE.search(text, next_edge.end(), cue.end + _MAX_MANIFEST_CHARS)
    end = next_edge.start() if next_edge else cue.end + _MAX_MANIFEST_CHARS
    position = start
    while field := _DATA_FIELD.search(text, position, end):
        position = field.end()
        for value in _entries(text, field, end):
            position = value.end
            if MARKER not in value.text:
                yield from secret_in(text, value, values.is_password)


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
        if is_json:
            closing_quote = re.split(r"""[^\\"']""", text[value.end : value.end + 8])[0].removesuffix("\\")
            position = value.end + len(closing_quote)
        else:
            position = text.find("\n", value.end, end)
        if position < 0:
            return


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
