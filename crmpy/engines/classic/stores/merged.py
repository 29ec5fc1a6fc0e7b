"""For bulk classifying: an index in memory of two `css.Table`s, with both classes in one entry.

Each file needs its own linear probing, which takes longest for a feature that is not there, as
most are not. A Bloom filter that fits the processor's cache rules out most of those.
"""

import mmap
import os
import sys

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.engines.classic.stores.css import Table
from cython.cimports.crmpy.engines.classic.stores.matches import Matches
from cython.cimports.crmpy.native import (
    const_u32s,
    index,
    prefetch,
    u32,
    u32s,
    u64,
    u64s,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.engines.classic.stores.store import Store

# Secret, so that no mail can be made to crowd the index. No result depends on it.
_MIXER = cython.declare(u64, int.from_bytes(os.urandom(8)) | 1)
# How many features ahead of the one in hand their entries are fetched from memory.
AHEAD = cython.declare(index, 32)
# Two files of the usual sizes have at most half as many. The index takes 28 bytes for each.
MOST_FEATURES = 1 << 22
_HUGE_PAGE = 2 << 20
# Words with three scattered bits, to be looked up: that is quicker than shifting them into place.
_PATTERNS = memoryview(bytearray(8 * 1024)).cast("Q")
for _at in range(1024):
    _PATTERNS[_at] = 1 << _at % 32 | 1 << 32 + _at // 32 | 1 << (_at * 37 + _at // 32 * 11) % 64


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


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _pattern(mixed: u64) -> u32:
    return cython.cast(u32, mixed) >> 22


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

    bits: u64s
    patterns: u64s
    entries: u64s
    size: index

    def __init__(self, tables: list[Table], used: index) -> None:
        filter_words = used // 6 + 1  # 11 bits for each feature let about 3% through.
        self.patterns = _PATTERNS
        self.size = used * 5 // 3 + 1
        # A run of entries never wraps: it has room to end even if all of them are in it.
        memory = _zeroed_words(filter_words + 2 * (self.size + used + 2))
        self.bits, self.entries = memory[:filter_words], memory[filter_words + filter_words % 2 :]
        self._add(tables[0], 0, used)
        self._add(tables[1], 32, used)

    @cython.cfunc
    def _add(self, table: Table, shift: u64, used: index) -> None:
        buckets: const_u32s = table._buckets
        entries: u64s = self.entries
        patterns: u64s = self.patterns
        stride: index = table.stride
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
            self.bits[_home(mixed, len(self.bits))] |= patterns[_pattern(mixed)]

    @cython.cfunc
    def sift(self, features: Features, places: u32s) -> index:
        """List the features that the filter lets through, and count them."""
        h1: u64s = features.h1
        h2: u64s = features.h2
        bits: u64s = self.bits
        words: u64 = len(bits)
        patterns: u64s = self.patterns
        count: index = 0
        at: index
        for at in range(features.count):
            mixed: u64 = _mixed(h1[at], h2[at])
            places[at] = not (patterns[_pattern(mixed)] & ~bits[_home(mixed, words)])
        # In one loop with the above, the stores would queue up behind each cache miss.
        for at in range(features.count):
            passed: u32 = places[at]
            places[count] = at
            count += passed
        return count

    @cython.cfunc
    def find(self, features: Features, matches: Matches) -> None:
        places: u32s = matches.places
        listed: index = self.sift(features, places)
        h1: u64s = features.h1
        h2: u64s = features.h2
        entries: u64s = self.entries
        size: u64 = self.size
        # Each listed feature's mixed key, which then makes way for the values of a match.
        words = cython.cast("u64 *", cython.address(matches.values[0]))
        at: index
        for at in range(listed):
            words[at] = _mixed(h1[places[at]], h2[places[at]])
        count: index = 0
        for at in range(-AHEAD, listed):
            if at + AHEAD < listed:
                home = cython.address(entries[2 * _home(words[at + AHEAD], size)])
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
            words[count] = ~entries[word + 1]
            places[count] = places[at]
            count += entries[word] != 0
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

    @cython.ccall
    def find(self, features: Features, stores: "Sequence[Store]") -> None:
        if self._is_indexed(features, stores):
            assert self._index is not None
            self.reserve(features.count, 2)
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
