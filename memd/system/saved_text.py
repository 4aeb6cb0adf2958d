"""Turn a text file that a person saved, in whichever encoding their editor or shell chose, into a string."""

import io

from memd.errors import Invalid

LIKELY_ENCODINGS = ("utf_32", "utf_16", "utf_8", "cp1252")
"""In order of preference. UTF-32 and UTF-16 are considered only if the text starts with their byte-order mark."""


def encoding_of(raw: bytes, candidates: tuple[str, ...] = LIKELY_ENCODINGS) -> str:
    """Return the first of the candidate encodings in which the bytes are valid. Raise Invalid if there is none."""
    from charset_normalizer import from_bytes  # Imported here so that clients start fast.

    # The library's own ranking goes by how natural a text looks, which misjudges short or odd UTF-8.
    matches = from_bytes(raw, cp_isolation=list(candidates), threshold=float("inf"), preemptive_behaviour=False)
    if not matches:
        raise Invalid("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return min((match.encoding for match in matches), key=candidates.index)


def decode_saved(raw: bytes) -> str:
    """Return a whole file's text, without a byte-order mark and with `\\n` for its line ends.

    Raises:
        Invalid: The bytes are not text. The message is meant to follow the file's name.
    """
    text = io.TextIOWrapper(io.BytesIO(raw), encoding_of(raw)).read()
    return text.removeprefix("\N{BYTE ORDER MARK}")
