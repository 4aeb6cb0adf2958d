"""Recognise a forgotten string inside other texts, without keeping the string.

A 24-bit rolling hash points out the offsets that might hold the string. It is too short to give the string away. A
salted, slow hash then decides. Both are stored for each forgotten string, so their formulas must never change.
"""

import os
from collections.abc import Sequence
from functools import cache, lru_cache
from hashlib import scrypt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 2**16
"""The longest string that can be recognised."""
ROLLING_HASH_BITS = 24
_BASE = 0x9E3779B97F4A7C15
"""The base of the rolling hash. It is odd, so that it has an inverse modulo 2 ** 64."""
_INVERSE_BASE = pow(_BASE, -1, 2**64)
_CHUNK_BYTES = 2**18
"""A long text is searched in chunks of this size, which overlap by MAX_BYTES."""
_SALT_BYTES = 16


class Fingerprint(NamedTuple):
    """What is kept of a string in order to recognise it."""

    rolling_hash: int
    length: int
    """The string's length in bytes."""
    proof: str
    """The salt and the slow hash, in hex, with a colon between."""


def fingerprint(text: str) -> Fingerprint:
    """Return a fingerprint of *text*, with a new salt."""
    raw = text.encode()
    salt = os.urandom(_SALT_BYTES).hex()
    rolling_hash = int(_rolling_hashes(_prefix_sums(raw), len(raw))[0])
    return Fingerprint(rolling_hash, len(raw), f"{salt}:{_slow_hash(raw, salt)}")


def holds(raw: bytes, fingerprints: Sequence[Fingerprint]) -> bool:
    """Whether a UTF-8 text contains any of the strings that have these fingerprints."""
    if not fingerprints:
        return False
    for start in range(0, len(raw), _CHUNK_BYTES - MAX_BYTES):
        chunk = raw[start : start + _CHUNK_BYTES]
        sums = _prefix_sums(chunk)
        for rolling_hash, length, proof in fingerprints:
            if length > len(chunk):
                continue
            salt, _, slow_hash = proof.partition(":")
            offsets = np.flatnonzero(_rolling_hashes(sums, length) == rolling_hash)
            if any(_slow_hash(chunk[offset : offset + length], salt) == slow_hash for offset in offsets):
                return True
    return False


@cache
def _powers(base: int) -> NDArray[Any]:
    """Return base, base ** 2, base ** 3 and so on, modulo 2 ** 64."""
    return np.cumprod(np.full(_CHUNK_BYTES, base, np.uint64))


def _prefix_sums(raw: bytes) -> NDArray[Any]:
    """Return, for each prefix of *raw* from the empty one on, the sum of its bytes times the powers of the base."""
    sums = np.zeros(len(raw) + 1, np.uint64)
    np.cumsum(np.frombuffer(raw, np.uint8) * _powers(_BASE)[: len(raw)], out=sums[1:])
    return sums


def _rolling_hashes(sums: NDArray[Any], length: int) -> NDArray[Any]:
    """Return the hash of the *length* bytes at each offset of the text that has these prefix sums."""
    window_sums = sums[length:] - sums[:-length]
    # Dividing by the power at which a window starts makes its hash the same at any offset.
    full_hashes = window_sums * _powers(_INVERSE_BASE)[: len(window_sums)]
    hashes: NDArray[Any] = full_hashes >> np.uint64(64 - ROLLING_HASH_BITS)
    return hashes


@lru_cache(64)
def _slow_hash(raw: bytes, salt: str) -> str:
    return scrypt(raw, salt=salt.encode(), n=2**13, r=8, p=1, dklen=16).hex()
