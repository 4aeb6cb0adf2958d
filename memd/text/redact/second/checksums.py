"""The check digits of payment cards and national ids. Each function takes a number without its separators."""

_VERHOEFF_STEP = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)
"""The permutation that Verhoeff's check applies to a digit once for each place from the right."""
_VERHOEFF_PERIOD = 8
_SPANISH_LETTERS = "TRWAGMYFPDXBNJZSQVHLCKE"
_CHINESE_CHECK_CHARACTERS = "10X98765432"


def passes_luhn(number: str) -> bool:
    """Whether a number passes Luhn's check, as payment cards and the ids of Canada and Sweden do."""
    total = 0
    for position, digit in enumerate(map(int, reversed(number))):
        is_doubled = position % 2 == 1
        term = 2 * digit if is_doubled else digit
        total += term // 10 + term % 10
    return total % 10 == 0


def passes_verhoeff(number: str) -> bool:
    """Whether a number passes Verhoeff's check, as India's Aadhaar does."""
    check = 0
    for position, digit in enumerate(map(int, reversed(number))):
        for _ in range(position % _VERHOEFF_PERIOD):
            digit = _VERHOEFF_STEP[digit]
        check = _dihedral_product(check, digit)
    return check == 0


def _dihedral_product(left: int, right: int) -> int:
    """Combine two symmetries of a pentagon, of which 0 to 4 are rotations and 5 to 9 are reflections."""
    rotation = (left + right if left < 5 else left - right) % 5
    is_reflection = (left < 5) != (right < 5)
    return rotation + 5 if is_reflection else rotation


def is_spanish_id(number: str) -> bool:
    """Whether the check letter is right for a DNI, or for an NIE, whose first letter stands for a digit."""
    digits = number[:-1].translate(str.maketrans("XYZ", "012"))
    return _SPANISH_LETTERS[int(digits) % len(_SPANISH_LETTERS)] == number[-1]


def is_brazilian_cpf(number: str) -> bool:
    """Whether the last two of eleven digits are the check digits of a CPF."""
    for length in (9, 10):
        total = sum(int(digit) * (length + 1 - position) for position, digit in enumerate(number[:length]))
        if total * 10 % 11 % 10 != int(number[length]):
            return False
    return True


def is_chinese_id(number: str) -> bool:
    """Whether the last of eighteen characters is the check character of a resident id."""
    total = sum(int(digit) * 2 ** (17 - position) for position, digit in enumerate(number[:17]))
    return _CHINESE_CHECK_CHARACTERS[total % 11] == number[17].upper()


def is_french_nir(number: str) -> bool:
    """Whether the last two of fifteen digits are the key of a French social security number."""
    return 97 - int(number[:13]) % 97 == int(number[13:])
