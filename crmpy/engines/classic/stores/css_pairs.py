"""Merging and comparing two `css.Table`s of counts, slot by slot as cssmerge and cssdiff do.

Both leave slot 0 out, and each has its own idea of an empty bucket.
"""

import cython
from cython.cimports.crmpy.engines.classic.stores.css import Table
from cython.cimports.crmpy.native import const_u32s, i64, index, u32, u32s

from crmpy.errors import DatabaseError


@cython.cfunc
@cython.exceptval(check=False)
def _find(table: Table, h1: u32, h2: u32, empty_word: index) -> index:
    """The first slot that matches or has a 0 in this word, or -1."""
    slot: index = max(h1 % table.size, 1)
    for _ in range(table.size - 1):
        at: index = slot * table.stride
        if not table._buckets[at + empty_word] or (
            table._buckets[at] == h1 and table._buckets[at + table.stride - 2] == h2
        ):
            return slot
        slot = slot + 1 if slot + 1 < table.size else 1
    return -1


def merge(target: Table, source: Table) -> None:
    out: u32s = target.buckets
    buckets: const_u32s = source.buckets
    stride: index = source.stride
    slot: index
    for slot in range(1, source.size):
        h1: u32 = buckets[slot * stride]
        h2: u32 = buckets[slot * stride + stride - 2]
        value: u32 = buckets[slot * stride + stride - 1]
        if not value:
            continue
        found: index = _find(target, h1, h2, 0)
        if found < 0:
            raise DatabaseError(f"{target.name}: the table is full: use a file with more buckets")
        out[found * stride] = h1
        out[found * stride + stride - 2] = h2
        out[found * stride + stride - 1] += value


def compare(one: Table, other: Table) -> tuple[int, int, int]:
    """Over the features of `one`: its counts, what `other` matches of them, and the differences."""
    buckets: const_u32s = one.buckets
    stride: index = one.stride
    total: i64 = 0
    shared: i64 = 0
    apart: i64 = 0
    slot: index
    for slot in range(1, one.size):
        h2: u32 = buckets[slot * stride + stride - 2]
        if not h2:
            continue
        found: index = _find(other, buckets[slot * stride], h2, stride - 1)
        own: i64 = buckets[slot * stride + stride - 1]
        theirs: i64 = other._buckets[found * stride + stride - 1] if found >= 0 else 0
        total += own
        shared += min(own, theirs)
        apart += abs(own - theirs)
    return total, shared, apart
