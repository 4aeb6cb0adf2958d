"""Recognise a forgotten string inside other texts, without keeping the string.

A 24-bit rolling hash points out the places that might hold it, and a salted, slow hash decides.
"""

import os
from functools import cache, lru_cache
from hashlib import scrypt
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 2**16
_BASE = 0x9E3779B97F4A7C15
_WINDOW = 2**18


def fingerprint(text: str) -> tuple[int, int, str]:
    """Return the rolling hash, the length in bytes, and the salt and slow hash."""
    raw, salt = text.encode(), os.urandom(16).hex()
    return int(_rolling(_sums(raw), len(raw))[0]), len(raw), f"{salt}:{_slow(raw, salt)}"


def holds(raw: bytes, fingerprints: list[tuple[int, int, str]]) -> bool:
    """Whether a UTF-8 text holds any of the strings."""
    for start in range(0, len(raw) if fingerprints else 0, _WINDOW - MAX_BYTES):
        sums = _sums(piece := raw[start : start + _WINDOW])
        for rolling, length, proof in fingerprints:
            salt, _, slow = proof.partition(":")
            places = np.flatnonzero(_rolling(sums, length) == rolling) if length <= len(piece) else ()
            if any(_slow(piece[at : at + length], salt) == slow for at in places):
                return True
    return False


@cache
def _powers(base: int) -> NDArray[Any]:
    return np.cumprod(np.full(_WINDOW, base, np.uint64))


def _sums(raw: bytes) -> NDArray[Any]:
    sums = np.zeros(len(raw) + 1, np.uint64)
    np.cumsum(np.frombuffer(raw, np.uint8) * _powers(_BASE)[: len(raw)], out=sums[1:])
    return sums


def _rolling(sums: NDArray[Any], length: int) -> NDArray[Any]:
    windows = sums[length:] - sums[:-length]
    hashes: NDArray[Any] = (windows * _powers(pow(_BASE, -1, 2**64))[: len(windows)]) >> np.uint64(40)
    return hashes


@lru_cache(64)
def _slow(raw: bytes, salt: str) -> str:
    return scrypt(raw, salt=salt.encode(), n=2**13, r=8, p=1, dklen=16).hex()
