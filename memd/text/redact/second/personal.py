"""Payment cards and national ids: by their shape and check digit, or by a label such as "passport".

Each `_read_` function is given a cue, a place where the pattern of its rule in `RULES` matched, and yields the spans of
the secrets there.
"""

import re
from collections.abc import Callable, Iterator

from memd.text.redact.finder import Cue, Finder, Reader
from memd.text.redact.rule import Span
from memd.text.redact.second import checksums

_NUMBERS_AFTER = r"""(?:[A-Za-z]\w{0,30}"?[:=]|[^A-Za-z])*"""
"""Ends a pattern, so that a long table of numbers, with or without names, is one cue and not a million."""
_MAX_MISSES = 4
"""Reading a table of numbers stops once this many more are invalid than valid."""
_MIN_CARD_DIGITS = 13
_MAX_CARD_DIGITS = 19
_MIN_ID_CHARS = 7
_MIN_ID_DIGITS = 4

# How far from a cue each thing is looked for, in characters. The limits keep the time linear.
_WORDS_BEFORE_CHARS = 30
_GROUP_BEFORE_CHARS = 7
_CARD_CHARS = 40
_ID_CHARS = 30
_CODE_CHARS = 12

_CARD = (
    r"[2-6]\d{3}(?:\d{9,15}"  # 4111111111111111
    r"|(?:[ .\xa0-]\d{4}){3}"  # 4111 1111 1111 1111
    r"|[ -]\d{6}[ -]\d{4,5})"  # 3782 822463 10005
)
_ISSUED = re.compile(
    r"""(?x) 4\d{15}(?:\d{3})?                                     # Visa
    | (?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}  # Mastercard
    | 3[47]\d{13}                                                  # American Express
    | 3(?:0[0-5]|[689]\d)\d{11}(?:\d\d)?                           # Diners Club
    | 35(?:2[89]|[3-8]\d)\d{12}                                    # JCB
    | (?:6011|64[4-9]\d|65\d\d|60[678]\d)\d{12}                    # Discover, RuPay
    | 62\d{14,17}                                                  # UnionPay
    | (?:220[0-4]|50(?:18|20|38|67)|6304|67(?:59|6[1-3]))\d{12}    # Mir, Maestro, Elo
    """
)
_GROUP = r"(?=[A-F]*\d)[0-9A-F]{4,5}"  # Of a table of numbers, decimal or hexadecimal.
# What shows a number to be part of a path, a name or a longer number.
_PART_OF_MORE_BEFORE = re.compile(rf"(?:[\w/#@+$%~^]|\w[.-]|(?<![\w/]){_GROUP} |(?<![ \n])-)\Z", re.ASCII)
_PART_OF_MORE_AFTER = re.compile(rf"[\w/@%]|[.*-]\w| {_GROUP}\b(?![/-])", re.ASCII)
_SHORT_NAME_OF_NUMBER = r"(?:\b|_)(?:ts|ns|at|run|job|pid|seq|sum)|(?-i:\bid|_id|Id|_ID)"  # created_at, userId
_TECHNICAL_NUMBER = r"time\w*|seed|rng|hash|size|bytes|offset|count|nonce|inode"
_EVERYDAY_NUMBER = "order|tracking|invoice|imei|isbn|build|version|phone|tel|fax"
_OTHER_NUMBER_BEFORE = re.compile(
    rf"(?i)(?:{_SHORT_NAME_OF_NUMBER}|{_TECHNICAL_NUMBER}|{_EVERYDAY_NUMBER})(?: (?:number|no))?\W{{1,5}}$"
)
_UNIT_AFTER = re.compile(r" ?(?:[€$£%]|(?:bytes|[kKMG]?B|[mnµ]?s|rows|tokens|EUR|USD)\b)")

_CARD_LABEL = r"card|\bcc|\bpan\b|visa|amex|tarjeta|carte|cartão|karte|карт[аы]|卡号|カード番号"
_ID_LABEL = "|".join(
    (
        r"\b(?:ssn|social[ _]security|itin|tax(?:payer)?[ _]?(?:id|file)|national[ _]?(?:id|insurance|identity)|nino)",
        r"\b(?:social[ _]insurance|passport|driver['’]?s?[ _]licen[cs]e|driving[ _]licen[cs]e|aadhaa?r|nhs|medicare)",
        r"\b(?:(?-i:SIN|NI|TFN|PAN|NAS|NIR|RUT|OIB|CNP|CPR)|dni|nie|nif|cpf|curp|bsn|pesel|nric|hkid)\b",
        r"\b(?:steuer-?id|steuer(?:identifikations)?nummer|personalausweis\w*|reisepass\w*|personnummer|pasaporte)",
        r"\b(?:passeport|sécurité sociale|codice fiscale|kimlik|sozialversicherungsnummer)",
        r"身份证|身份證|护照|マイナンバー|주민(?:등록)?번호|паспорта?|снилс",
    )
)
_CODE_LABEL = (
    r"\b(?:cvv2?|cvc2?|cvn|(?:card |security |verification )(?:security |verification )?code|prüfziffer)|安全码"
)
_PIN_LABEL = r"(?:\b(?-i:PIN)|\b(?:my|card|the|atm|sim)[ _]pin|\"pin\"|\bpin[ _-]?(?:code|number)|geheimzahl|пин-код)"
_NUMBER_WORD = r"(?:[ _-]?(?:number|num|no\.?|nr\.?|card|code|id|#|号码?|號碼?))*"
# Between a label and its number: `": "`, " is ", or the bar of a table.
_IS = r"""\\*["']?\**(?: (?:is|was|ist|lautet|es|est|é|è)|是|は|는)?[ \t]*[:=：#|]?\**[ \t]*\\*["'`]?"""
# C01X00T47, AB 12 34 56 C
_LABELLED_ID = re.compile(r"(?:[A-Z]{1,6}[ -]?)?\d(?:[\dA-Z]|[ ./-](?=\d))*(?:[ -][A-Z]\b)?(?![a-z])")
_DATE = re.compile(r"\d{4}[./-]\d\d[./-]\d\d|\d\d[./-]\d\d[./-]\d{4}|\d{1,2}\.\d+\.\d+")  # Or a version.
_SEPARATOR = re.compile(r"[\W_]")
_NEXT_DIGIT = re.compile(r"[ -]?[0-9]")
_SHORT_CODE = re.compile(r"[0-9]{3,8}\b(?![.-]\d)", re.ASCII)
_DATE_STAMP = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d[TZ]")  # As in "20260131T"


def _without_separators(number: str) -> str:
    return _SEPARATOR.sub("", number)


def _is_card(number: str) -> bool:
    return bool(_ISSUED.fullmatch(number)) and checksums.passes_luhn(number) and len(set(number)) > 1


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Whether a number is no part of a longer one, a path or a name, and is not said to be something else."""
    before = text[max(0, start - _WORDS_BEFORE_CHARS) : start]
    just_before = before[-_GROUP_BEFORE_CHARS:].replace("\\n", "\n")
    if _PART_OF_MORE_BEFORE.search(just_before) or _PART_OF_MORE_AFTER.match(text, end):
        return False
    return not _OTHER_NUMBER_BEFORE.search(before) and not _UNIT_AFTER.match(text, end)


def _number_reader(shape: str, is_valid: Callable[[str], bool]) -> Reader:
    """Return a reader for the numbers of some *shape* in a cue.

    Some of any table's numbers are valid by chance, so the reader yields none unless at least half are valid.
    """

    def read(cue: Cue) -> Iterator[Span]:
        found = []
        misses = 0
        for number in re.compile(rf"(?a)(?<!\d)(?:{shape})(?!\d)").finditer(cue.text, cue.start, cue.end):
            if is_valid(_without_separators(number[0])) and _stands_alone(cue.text, *number.span()):
                found.append(number.span())
            else:
                misses += 1
            if misses >= len(found) + _MAX_MISSES:
                return
        if len(found) >= misses:
            yield from found

    return read


def _rule_by_shape(name: str, shape: str, is_valid: Callable[[str], bool], sample: str, hint: str) -> Finder:
    """Return a rule for numbers that need no label. *sample* is one such number, and *hint* is as in `Finder`.

    *is_valid* is given a number without its separators. With `bool`, the shape alone decides.
    """
    pattern = rf"(?:\b|\\n)(?:{shape})\b{_NUMBERS_AFTER}"
    return Finder(name, pattern, _number_reader(shape, is_valid), "It is §.", sample, hint=hint)


def _read_labelled_card(cue: Cue) -> Iterator[Span]:
    """Read a card's number after a label. The check digit is enough, whatever its issuer and its grouping."""
    digits = list(_NEXT_DIGIT.finditer(cue.after(_CARD_CHARS)))
    number = ""
    end = 0
    for digit in digits[:_MAX_CARD_DIGITS]:
        if digit.start() != end:
            return
        number += digit[0][-1]
        end = digit.end()
        is_whole = not cue.after(end + 1)[end:].isdigit()
        if len(number) >= _MIN_CARD_DIGITS and is_whole and checksums.passes_luhn(number):
            yield cue.end, cue.end + end
            return


def _read_labelled_id(cue: Cue) -> Iterator[Span]:
    number = _LABELLED_ID.match(cue.text, cue.end, cue.end + _ID_CHARS)
    if not number or _DATE.fullmatch(number[0]):
        return
    characters = _without_separators(number[0])
    digits = [character for character in characters if character.isdecimal()]
    if len(characters) >= _MIN_ID_CHARS and len(digits) >= _MIN_ID_DIGITS and len(set(digits)) > 1:
        yield number.span()


def _read_labelled_digits(cue: Cue) -> Iterator[Span]:
    if digits := _SHORT_CODE.match(cue.after(_CODE_CHARS)):
        yield cue.end, cue.end + digits.end()


def _is_ssn(number: str) -> bool:
    """Whether nine digits could have been issued as a US social security number."""
    area, group, serial = number[:3], number[3:5], number[5:]
    return area not in ("000", "666") and group != "00" and serial != "0000"


def _is_sin(number: str) -> bool:
    """Whether nine digits are a Canadian social insurance number, and no round amount."""
    return checksums.passes_luhn(number) and not number.endswith("00")


def _is_nino(number: str) -> bool:
    """Whether the prefix is one that UK national insurance numbers can have."""
    return number[:2] not in ("BG", "GB", "KN", "NK", "NT", "TN", "ZZ")


def _is_dni(number: str) -> bool:
    """Whether a number is a Spanish id, and not the date in a timestamp."""
    return not _DATE_STAMP.fullmatch(number) and checksums.is_spanish_id(number)


_MONTH_DAY = r"(?:0[1-9]|1[0-2])[0-3]\d"

RULES = (
    _rule_by_shape("card number", _CARD, _is_card, "4111 " + "1111 1111 1111", hint=r"\d{4}[ .\xa0-]\d{4}|\d{13}"),
    _rule_by_shape("US SSN", r"\d{3}-\d\d-\d{4}", _is_ssn, "078-05" + "-1120", hint=r"-\d\d-\d{4}"),
    _rule_by_shape(
        "UK NINO", r"[A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]", _is_nino, "AB 12 34 56 C", hint=r"\d\d ?[A-D]\b"
    ),
    _rule_by_shape("Canadian SIN", r"\d{3}(?: \d{3} |-\d{3}-)\d{3}", _is_sin, "046 454 286", hint=r"\d[ -]\d{3}[ -]\d"),
    _rule_by_shape(
        "Spanish DNI or NIE",
        r"(?:\d{8}|[XYZ]-?\d{7}|\d\d\.\d{3}\.\d{3})-?[A-Z]",
        _is_dni,
        "12345678Z",
        hint=r"\d{3}-?[A-Z]\b",
    ),
    _rule_by_shape(
        "Brazilian CPF", r"\d{3}\.\d{3}\.\d{3}-\d\d", checksums.is_brazilian_cpf, "111.444.777-35", hint=r"\.\d{3}-\d"
    ),
    _rule_by_shape(
        "Chinese resident id",
        rf"[1-8]\d{{5}}(?:19|20)\d\d{_MONTH_DAY}\d{{3}}[\dXx]",
        checksums.is_chinese_id,
        "11010519491231002X",
        hint=r"\d{13}",
    ),
    _rule_by_shape(
        "Aadhaar", r"[2-9]\d{3}[ -]\d{4}[ -]\d{4}", checksums.passes_verhoeff, "9999 4105 7058", hint=r"\d{4}[ -]\d{4}"
    ),
    _rule_by_shape(
        "French NIR",
        r"[12] \d\d \d\d \d\d \d{3} \d{3} \d\d",
        checksums.is_french_nir,
        "2 55 08 14 168 025 38",
        hint=r"\d \d{3} \d",
    ),
    _rule_by_shape(
        "Korean resident number", rf"\d\d{_MONTH_DAY}-[1-4]\d{{6}}", bool, "900101-1234567", hint=r"\d{6}-\d"
    ),
    _rule_by_shape(
        "Italian tax code",
        r"[A-Z]{6}\d\d[A-EHLMPRST]\d\d[A-Z]\d{3}[A-Z]",
        bool,
        "RSSMRA85T10A562S",
        hint=r"\d{3}[A-Z]\b",
    ),
    _rule_by_shape(
        "Mexican CURP",
        rf"[A-Z]{{4}}\d\d{_MONTH_DAY}[HM][A-Z]{{5}}[A-Z\d]\d",
        bool,
        "HEGG560427MVZRRL04",
        hint=r"\d{6}[HM]",
    ),
    Finder(
        "labelled card",
        rf"(?i)((?:{_CARD_LABEL}){_NUMBER_WORD}{_IS})\d{{4}}",
        _read_labelled_card,
        "card_number=§",
        "4222" + "222222222",
        hint="(?i)" + _CARD_LABEL,
    ),
    Finder(
        "labelled id",
        rf"(?i)((?:{_ID_LABEL}){_NUMBER_WORD}{_IS})(?-i:[A-Z]{{0,6}})[ -]?\d",
        _read_labelled_id,
        "My passport number is §.",
        "C01X00T47",
        hint="(?i)" + _ID_LABEL,
    ),
    Finder(
        "card's code",
        rf"(?i)((?:{_CODE_LABEL}){_NUMBER_WORD}{_IS})\d{{3}}",
        _read_labelled_digits,
        "CVC: §",
        "737",
        hint="(?i)" + _CODE_LABEL,
    ),
    Finder(
        "PIN",
        rf"(?i)({_PIN_LABEL}{_NUMBER_WORD}{_IS})\d{{4}}",
        _read_labelled_digits,
        "My PIN is §.",
        "4821",
        hint="(?i)" + _PIN_LABEL,
    ),
)
