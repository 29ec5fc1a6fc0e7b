"""Memory for mail in flight, which a worker writes and its helpers can only read.

So a large message reaches a helper without being copied, and no fault there can alter it.
"""

import heapq
import mmap
import os
import sys
import tempfile
from functools import cache

BLOCK = 256 << 10
MEMORY_FOR_MAIL = 128 << 20
# Beyond this, a block's memory goes back to the system when its message is done.
KEPT_RESIDENT = 64 << 20


class Arena:
    """A block is named by its offset."""

    def __init__(self, size: int) -> None:
        if sys.platform == "linux":
            self.descriptor = os.memfd_create("crmpy")
        else:
            with tempfile.TemporaryFile() as file:
                self.descriptor = os.dup(file.fileno())
        os.ftruncate(self.descriptor, size)
        self._mapping = mmap.mmap(self.descriptor, size)
        self.memory = memoryview(self._mapping)
        # A heap, so that the same few blocks are used again and the rest are never touched.
        self.free = list(range(0, size, BLOCK))

    def take(self) -> int:
        return heapq.heappop(self.free)

    def give_back(self, block: int) -> None:
        if block >= KEPT_RESIDENT and sys.platform == "linux":
            self._mapping.madvise(mmap.MADV_REMOVE, block, BLOCK)
        heapq.heappush(self.free, block)


@cache
def own_arena() -> Arena:
    """This process's. The supervisor must not ask, or all its children would share one."""
    return Arena(MEMORY_FOR_MAIL)
