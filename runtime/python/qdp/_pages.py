"""Asks for huge pages under a new array on the host, as NumPy does and torch does not.

With ordinary pages, the faults of a large result can take three times as long as computing it.
"""

import ctypes
import mmap

LEAST_ELEMENTS = 1 << 20  # a smaller array has too few pages to gain

_madvise = ctypes.CDLL(None).madvise
_madvise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def prefer_huge_pages(address: int, size: int) -> None:
    """This is only advice, so a kernel that refuses it is no error."""
    skipped = -address % mmap.PAGESIZE
    whole_pages = (size - skipped) // mmap.PAGESIZE * mmap.PAGESIZE
    _madvise(address + skipped, whole_pages, mmap.MADV_HUGEPAGE)
