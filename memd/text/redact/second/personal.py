"""Payment cards and national ids: by their shape and check digit, or by a label."""

import re
from collections.abc import Callable, Iterator

from memd.text.redact.finder import Cue, Finder, Reader
from memd.text.redact.rule import Span
from memd.text.redact.second import checksums

_NUMBERS_AFTER = r"""(?:[A-Za-z]\w{0,30}"?[:=]|[^A-Za-z])*"""
"""Ends a pattern, so that a long table of numbers, with or without names, is one cue and not a million."""
_MAX_MISSES = 4
_MIN_CARD_DIGITS = 13
_MAX_CARD_DIGITS = 19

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
_PART_OF_MORE_BEFORE = re.compile(rf"(?:[\w/#@+$%~^]|\w[.-]|(?<![\w/]){_GROUP} |(?<![ \n])-)\Z", re.ASCII)
_PART_OF_MORE_AFTER = re.compile(rf"[\w/@%]|[.*-]\w| {_GROUP}\b(?![/-])", re.ASCII)
_OTHER_NUMBER_BEFORE = re.compile(
    r"(?i)(?:(?:\b|_)(?:ts|ns|at|run|job|pid|seq|sum)|(?-i:\bid|_id|Id|_ID)|time\w*|seed|rng|hash|size|bytes|offset|count"
    r"|nonce|inode|order|tracking|invoice|imei|isbn|build|version|phone|tel|fax)(?: (?:number|no))?\W{1,5}$"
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
_IS = r"""\\*["']?\**(?: (?:is|was|ist|lautet|es|est|é|è)|是|は|는)?[ \t]*[:=：#|]?\**[ \t]*\\*["'`]?"""
_LABELLED_ID = re.compile(r"(?:[A-Z]{1,6}[ -]?)?\d(?:[\dA-Z]|[ ./-](?=\d))*(?:[ -][A-Z]\b)?(?![a-z])")
_DATE = re.compile(r"\d{4}[./-]\d\d[./-]\d\d|\d\d[./-]\d\d[./-]\d{4}|\d{1,2}\.\d+\.\d+")


def _without_separators(number: str) -> str:
    return re.sub(r"[\W_]", "", number)


def _is_card(number: str) -> bool:
    return bool(_ISSUED.fullmatch(number)) and checksums.passes_luhn(number) and len(set(number)) > 1


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Whether a number is no part of a longer one, a path or a name, and is not said to be something else."""
    before = text[max(0, start - 30) : start]
    if _PART_OF_MORE_BEFORE.search(before[-7:].replace("\\n", "\n")) or _PART_OF_MORE_AFTER.match(text, end):
        return False
    return not _OTHER_NUMBER_BEFORE.search(before) and not _UNIT_AFTER.match(text, end)


def _number_reader(shape: str, is_valid: Callable[[str], bool]) -> Reader:
    """Return a reader for the numbers of some *shape* in a cue. Some of any table's numbers are valid by chance."""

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
    pattern = rf"(?:\b|\\n)(?:{shape})\b{_NUMBERS_AFTER}"
    return Finder(name, pattern, _number_reader(shape, is_valid), "It is §.", sample, hint=hint)


def _read_labelled_card(cue: Cue) -> Iterator[Span]:
    """After a label, the check digit is enough, whoever issued the card and however its digits are grouped."""
    digits = list(re.finditer(r"[ -]?[0-9]", cue.after(40)))
    number = ""
    end = 0
    for digit in digits[:_MAX_CARD_DIGITS]:
        if digit.start() != end:
            return
        number += digit[0][-1]
        end = digit.end()
        is_whole = not cue.after(41)[end : end + 1].isdigit()
        if len(number) >= _MIN_CARD_DIGITS and is_whole and checksums.passes_luhn(number):
            yield cue.end, cue.end + end
            return


def _read_labelled_id(cue: Cue) -> Iterator[Span]:
    number = _LABELLED_ID.match(cue.text, cue.end, cue.end + 30)
    if number and not _DATE.fullmatch(number[0]):
        digits = re.sub(r"\D", "", number[0])
        if len(digits) >= 4 and len(_without_separators(number[0])) >= 7 and len(set(digits)) > 1:
            yield number.span()


def _read_labelled_digits(cue: Cue) -> Iterator[Span]:
    if digits := re.match(r"[0-9]{3,8}\b(?![.-]\d)", cue.after(12), re.ASCII):
        yield cue.end, cue.end + digits.end()


def _is_ssn(number: str) -> bool:
    return number[:3] not in ("000", "666") and number[3:5] != "00" and number[5:] != "0000"


def _is_sin(number: str) -> bool:
    return checksums.passes_luhn(number) and not number.endswith("00")


def _is_nino(number: str) -> bool:
    return number[:2] not in ("BG", "GB", "KN", "NK", "NT", "TN", "ZZ")


def _is_dni(number: str) -> bool:
    is_timestamp = re.fullmatch(r"(?:19|20)\d\d[01]\d[0-3]\d[TZ]", number)
    return not is_timestamp and checksums.is_spanish_id(number)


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
