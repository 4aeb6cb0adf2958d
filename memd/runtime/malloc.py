"""Tell glibc's allocator when to hold on to freed memory. Other allocators are left as they are."""

import ctypes

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
# The parameters of mallopt, from <malloc.h>.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_MEBIBYTE = 2**20


def share_arenas() -> None:
    """Make all threads share two heaps. Call it before any thread starts, or each gets a heap that never shrinks."""
    if _IS_GLIBC:
        _LIBC.mallopt(_M_ARENA_MAX, 2)


def keep_freed_memory() -> None:
    """Keep freed memory for reuse, rather than ask the system anew for each batch's memory.

    This suits only a process that ends with its work.
    """
    if _IS_GLIBC:
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 256 * _MEBIBYTE)
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 32 * _MEBIBYTE)


def trim() -> None:
    """Return freed memory to the system. A first index of 120,000 messages leaves about 190 MB of it."""
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
