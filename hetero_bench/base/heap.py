"""Give freed memory back to the system, where the C library would keep it.

glibc can seldom reuse the gap that a tensor leaves for another of its size, because aligning one takes a little more
room. So a process that frees tensors all the time still grows.
"""

import ctypes
import mmap
import platform
from typing import Any

import psutil

SLACK_BLOCKS = 3  # by which the process may grow between two trims
LEAST_SLACK = 32 << 20


class Trimmer:
    def __init__(self) -> None:
        self.libc: Any = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self.process = psutil.Process()
        self.floor = self.process.memory_info().rss
        self.slack = LEAST_SLACK
        if self.libc:
            self.libc.sbrk.restype = self.libc.malloc.restype = ctypes.c_void_p
            self.start = self._end()

    def trim_if_grown(self, block: int) -> None:
        """`block` is the size of something that has just been used, and will soon be freed."""
        self.slack = max(self.slack, SLACK_BLOCKS * block)
        if self.libc and self.process.memory_info().rss > self.floor + self.slack:
            self.libc.malloc_trim(ctypes.c_size_t(0))
            self._ask_for_huge_pages()
            self.floor = self.process.memory_info().rss

    def _ask_for_huge_pages(self) -> None:
        """They come back many times faster than small ones. The heap is first widened, which touches no memory."""
        self.libc.free(ctypes.c_void_p(self.libc.malloc(ctypes.c_size_t(2 * self.slack))))
        size = max(0, self._end() - self.start)
        self.libc.madvise(ctypes.c_void_p(self.start), ctypes.c_size_t(size), mmap.MADV_HUGEPAGE)

    def _end(self) -> int:
        return self.libc.sbrk(ctypes.c_ssize_t(0)) // mmap.PAGESIZE * mmap.PAGESIZE
