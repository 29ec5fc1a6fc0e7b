"""For bulk classifying: an index in memory of two `css.Table`s, with both classes in one entry.

Each file needs its own linear probing, which takes longest for a feature that is not there, as
most are not. A Bloom filter rules out most of those.
"""

import mmap
import os
import sys

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.engines.classic.flags import list_flagged
from cython.cimports.crmpy.engines.classic.stores.bloom import BloomFilter
from cython.cimports.crmpy.engines.classic.stores.css import Table
from cython.cimports.crmpy.engines.classic.stores.matches import Matches
from cython.cimports.crmpy.native import (
    const_u32s,
    index,
    prefetch,
    u8p,
    u32,
    u32p,
    u64,
    u64p,
    u64s,
)
from cython.cimports.libc.string import memcpy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.engines.classic.stores.store import Store

# Secret, so that no mail can be made to crowd the index. No result depends on it.
_MIXER = cython.declare(u64, int.from_bytes(os.urandom(8)) | 1)
# How many features ahead of the one in hand their entries are fetched from memory.
AHEAD = cython.declare(index, 48)
# Two files of the usual sizes have at most half as many. The index takes about 28 bytes for each.
MOST_FEATURES = 1 << 22
_HUGE_PAGE = 2 << 20


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _mixed(h1: u64, h2: u64) -> u64:
    """A word that stands for this key alone. It is 0 only for a key that no feature has."""
    return (h1 | h2 << 32) * _MIXER


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _home(mixed: u64, size: u64) -> index:
    return (mixed >> 32) * size >> 32


def _zeroed_words(count: int) -> memoryview:
    memory = mmap.mmap(-1, (8 * count | _HUGE_PAGE - 1) + 1, flags=mmap.MAP_PRIVATE)
    if sys.platform == "linux":
        try:
            # Reads land all over it, and with small pages each would also miss the TLB.
            memory.madvise(mmap.MADV_HUGEPAGE)
        except OSError:
            pass
    return memoryview(memory).cast("Q")


@cython.final
@cython.cclass
class _Index:
    """An entry is two words: a mixed key, or 0, and the complements of both classes' values.

    So a class that never wrote its half reads as -1, which is unknown.
    """

    bloom: BloomFilter
    entries: u64s
    size: index

    def __init__(self, tables: list[Table], used: index) -> None:
        self.bloom = BloomFilter(used)
        self.size = used * 5 // 3 + 1
        # A run of entries never wraps: it has room to end even if all of them are in it.
        self.entries = _zeroed_words(2 * (self.size + used + 2))
        self._add(tables[0], 0, used)
        self._add(tables[1], 32, used)

    @cython.cfunc
    def _add(self, table: Table, shift: u64, used: index) -> None:
        buckets: const_u32s = table._buckets
        entries: u64s = self.entries
        stride: index = table.stride
        self.bloom.add_table(buckets, stride)
        slot: index
        for slot in range(table.size):
            later: index = min(slot + AHEAD, table.size - 1) * stride
            mixed: u64 = _mixed(buckets[later], buckets[later + stride - 2])
            prefetch(cython.address(entries[2 * _home(mixed, self.size)]))
            h1: u32 = buckets[slot * stride]
            h2: u32 = buckets[slot * stride + stride - 2]
            if not h2:
                continue
            mixed = _mixed(h1, h2)
            entry: index = _home(mixed, self.size)
            while entries[2 * entry] and entries[2 * entry] != mixed:
                entry += 1
            # Only if the file grew since it was counted, and then this index is never trusted.
            if entry >= self.size + used:
                continue
            # Looked up, not copied: grooming can leave a bucket unreachable, or a duplicate.
            complement: u32 = ~table.value_of(h1, h2)
            entries[2 * entry] = mixed
            entries[2 * entry + 1] |= cython.cast(u64, complement) << shift

    @cython.cfunc
    def find(self, features: Features, matches: Matches) -> None:
        places: u32p = cython.address(matches.places[0])
        # The evidence is not yet written, so there is room there.
        flags = cython.cast(u8p, cython.address(matches.evidence[0]))
        memcpy(flags, cython.address(matches.counted[0]), features.count)
        self.bloom.sift(features, flags)
        listed: index = list_flagged(flags, features.count, places)
        h1: u64p = cython.address(features.h1[0])
        h2: u64p = cython.address(features.h2[0])
        entries: u64p = cython.address(self.entries[0])
        size: u64 = self.size
        # Each listed feature's mixed key, which then makes way for its values.
        words = cython.cast(u64p, cython.address(matches.values[0]))
        at: index
        for at in range(listed):
            words[at] = _mixed(h1[places[at]], h2[places[at]])
        for at in range(-AHEAD, listed):
            if at + AHEAD < listed:
                home: u64p = entries + 2 * _home(words[at + AHEAD], size)
                prefetch(home)
                prefetch(home + 4)  # Two entries on, which may be in the next cache line.
            if at < 0:
                continue
            mixed: u64 = words[at]
            word: index = 2 * _home(mixed, size)
            # One step without a branch to mispredict ends most walks.
            word += 2 * (entries[word] != mixed)
            while entries[word] != mixed and entries[word]:
                word += 2
            words[at] = entries[word + 1] if entries[word] else 0
        # In one loop with the above, the stores would queue up behind each cache miss.
        count: index = 0
        for at in range(listed):
            complements: u64 = words[at]
            words[count], places[count] = ~complements, places[at]
            count += complements & cython.cast(u64, 0x8000000080000000) != 0
        places[count] = features.count
        matches.count = count


@cython.final
@cython.cclass
class MergedMatches(Matches):
    """Builds the index once there have been enough lookups to repay that.

    It does so only for two tables that are open for reading. Their database opens them afresh
    after any change. The index is also dropped when their counters change, as when `crm` learns.
    """

    _version: object
    _asked: index
    _index: _Index | None

    @cython.cfunc
    def find(self, features: Features, stores: "Sequence[Store]") -> None:
        if self._is_indexed(features, stores):
            assert self._index is not None
            self._index.find(features, self)
        else:
            Matches.find(self, features, stores)

    @cython.cfunc
    def _is_indexed(self, features: Features, stores: "Sequence[Store]") -> cython.bint:
        # A table that can learn is of a subclass.
        if len(stores) != 2 or type(stores[0]) is not Table or type(stores[1]) is not Table:
            return False
        one: Table = stores[0]
        other: Table = stores[1]
        if (version := (one, other, one.counters(), other.counters())) != self._version:
            self._version, self._asked, self._index = version, 0, None
        # Indexing two buckets costs about as much as it saves on one feature.
        due: index = (one.size + other.size) // 2
        if self._asked <= due < self._asked + features.count:
            used = one.keys() + other.keys()
            self._index = _Index([one, other], used) if used <= MOST_FEATURES else None
        self._asked += features.count
        return self._index is not None
