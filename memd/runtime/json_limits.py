"""Judge a request's JSON before it is parsed, since 16 MiB of `{},` would become 400 MB of objects."""

import numpy as np

from memd.errors import Invalid
from memd.protocol import MAX_NESTING, MAX_VALUES

_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'"[]{},')
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1


def check_shape(line: bytes) -> None:
    """Raise Invalid if it has too many values, or is nested too deeply."""
    if line.count(b"[") + line.count(b"{") <= MAX_NESTING and len(line) <= MAX_VALUES:
        return
    signs = np.frombuffer(line.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE), np.uint8)
    quotes = signs == ord('"')
    outside = signs[~(np.logical_xor.accumulate(quotes) | quotes)]
    if len(outside) - np.count_nonzero(outside == ord("]")) - np.count_nonzero(outside == ord("}")) > MAX_VALUES:
        raise Invalid(f"A request holds at most {MAX_VALUES:,} values.")
    if len(outside) > 2 * MAX_VALUES or _STEPS[outside].cumsum().max(initial=0) > MAX_NESTING:
        raise Invalid(f"A request is nested at most {MAX_NESTING} deep.")
