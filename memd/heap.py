"""Keep glibc's allocator from holding on to freed memory. Other allocators give it back by themselves."""

import ctypes

_LIBC = ctypes.CDLL(None)
_M_ARENA_MAX = -8


def share_arenas() -> None:
    """Call before any thread starts, or each gets a heap of its own that never shrinks."""
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.mallopt(_M_ARENA_MAX, 2)


def trim() -> None:
    """Return freed memory to the system. A first index of 120,000 messages leaves about 190 MB of it."""
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
