"""Bytes to text, however an editor or a shell saved them."""

import codecs

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}


def wide_encoding(head: bytes) -> str | None:
    """Return the UTF-16 or UTF-32 encoding that a file's first bytes show, if any."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    zeros = "".join("x" if byte else "0" for byte in head[:4])
    return {"x0x0": "utf-16-le", "0x0x": "utf-16-be"}.get(zeros)


def decode(raw: bytes) -> str:
    """Read UTF-8. Bytes that are not UTF-8 are taken for Windows-1252."""
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("utf-8-sig", "surrogateescape").translate(_STRAY_BYTES)


def decode_file(raw: bytes) -> str:
    """Read a whole file, with its line ends as `\\n`."""
    encoding = wide_encoding(raw)
    text = raw.decode(encoding, "replace") if encoding else decode(raw)
    return text.replace("\r\n", "\n").replace("\r", "\n")
