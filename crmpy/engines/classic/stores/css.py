"""CRM114's bucket table for OSB, Markovian and Winnow: its layout, and reading it.

A bucket is three 32-bit words: hash, key and value. Under the scheme h1 it is two, and its first
word serves as both hash and key. A feature stands at its home, hash mod size, or in a slot after
it. docs/reference/css.md has the details, and `css_learning` the writing.
"""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.native import (
    const_u32s,
    f64,
    index,
    prefetch,
    u32,
    u32s,
    u64,
    u64s,
)
from cython.cimports.libc.string import memset

from crmpy.engines.classic.stores import is_crm114_format
from crmpy.errors import DatabaseError
from crmpy.settings import Recipe

# Two buckets with key 0 count documents and features. These are their hashes.
DOCUMENTS_MARK = 0x2997B62E
TOTAL_MARK = 0x40C4B7B5
# CRM114 keeps them among the features. In our own files they come first, out of the way.
COUNTER_BYTES = 24

UNKNOWN = cython.declare(u32, 0xFFFFFFFF)
# How many features ahead of the one in hand their buckets are fetched from memory.
AHEAD = cython.declare(index, 96)


def bucket_bytes(recipe: Recipe) -> int:
    return 8 if recipe.hash == "h1" else 12


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _goes_on(key: u32, wanted: u32) -> index:
    """All ones unless the key is 0 or the wanted one, which a single product tells."""
    return -cython.cast(index, cython.cast(u64, key) * (key ^ wanted) != 0)


class Table:
    """`cells` is all the words of the image, and `buckets` those of its buckets."""

    def __init__(self, name: str, image: memoryview, recipe: Recipe) -> None:
        width = bucket_bytes(recipe)
        start = 0 if is_crm114_format(recipe) else COUNTER_BYTES
        size, excess = divmod(len(image) - start, width)
        if excess or not 3 <= size < 1 << 30:
            raise DatabaseError(
                f"{name}: cut short, or not a CSS file: "
                f"{len(image)} bytes make no table of {width}-byte buckets"
            )
        self.name = name
        self.classifier = recipe.classifier
        self.microgroom = recipe.has("microgroom")
        self.unique = recipe.has("unique")
        self.size = size
        self.stride = width // 4
        self.first_slot = int(recipe.classifier == "markovian")
        self.cells = image.cast("I")
        self.buckets = self.cells[start // 4 :]
        self._cells: const_u32s = self.cells
        self._buckets: const_u32s = self.buckets
        self.documents_at = 0 if start else DOCUMENTS_MARK % size * 3
        self.total_at = 3 if start else TOTAL_MARK % size * 3
        self._make_room(1)

    def look_up(self, features: Features) -> bytearray:
        """The value words of the features' buckets, and -1 for those that are not there.

        Most probing ends within a few slots, but where cannot be predicted. So three slots are
        probed for every feature, with no branch to mispredict, and only the stragglers go on.
        """
        result = bytearray(4 * features.count)
        values: u32s = memoryview(result).cast("I")
        if features.count:
            memset(cython.address(values[0]), 0xFF, 4 * features.count)
        count: index = features.count
        if count + 8 > len(self._homes):
            self._make_room(count + 8)
        homes: u32s = self._homes
        stragglers: u32s = self._stragglers
        buckets: const_u32s = self._buckets
        h1: u64s = features.h1
        h2: u64s = features.h2
        stride: index = self.stride
        size: u32 = self.size
        first: u32 = self.first_slot
        near_the_end: index = (self.size - 2) * stride
        left: index = 0
        at: index
        for at in range(-AHEAD, count):
            if at + AHEAD < count:
                home: index = max(cython.cast(u32, h1[at + AHEAD]) % size, first) * stride
                homes[at + AHEAD] = home
                prefetch(cython.address(buckets[home]))
                prefetch(cython.address(buckets[home]) + 7)
            if at < 0:
                continue
            stragglers[left] = at
            if homes[at] >= near_the_end:
                left += 1
                continue
            wanted: u32 = h2[at]
            word: index = homes[at] + stride - 2
            second_step: index = stride & _goes_on(buckets[word + stride], wanted)
            word += (stride + second_step) & _goes_on(buckets[word], wanted)
            key: u32 = buckets[word]
            missed: u32 = buckets[word + 2 - stride] ^ cython.cast(u32, h1[at]) | key ^ wanted
            values[at] = buckets[word + 1] | -cython.cast(u32, missed != 0)
            left += cython.cast(u64, key) * missed != 0
        # Many stragglers mean a crowded table, and so long walks.
        lines: index = 2 + 10 * left // (count + 1)
        line: index
        for at in range(left):
            for line in range(lines):
                prefetch(cython.address(buckets[homes[stragglers[at + 8]]]) + 16 * line)
            feature: index = stragglers[at]
            values[feature] = self._walk(homes[feature], h1[feature], h2[feature])
        return result

    def _make_room(self, count: index) -> None:
        self._homes: u32s = memoryview(bytearray(4 * count)).cast("I")
        self._stragglers: u32s = memoryview(bytearray(4 * count)).cast("I")

    def value_of(self, h1: u32, h2: u32) -> u32:
        """`look_up` for one feature."""
        size: u32 = self.size
        return self._walk(max(h1 % size, self.first_slot) * self.stride, h1, h2)

    def _walk(self, home: index, h1: u32, h2: u32) -> u32:
        stride: index = self.stride
        word: index = home + stride - 2
        end: index = self.size * stride
        for _ in range(2):
            while word < end:
                key: u32 = self._buckets[word]
                if not key:
                    return UNKNOWN
                if key == h2 and self._buckets[word + 2 - stride] == h1:
                    return cython.cast(u32, self._buckets[word + 1])
                word += stride
            word, end = self.first_slot * stride + stride - 2, home
        return UNKNOWN

    def learn(self, features: Features, step: int) -> None:
        raise DatabaseError(f"{self.name} is open for reading only")

    def counters(self) -> u64:
        """Both counters' words, which learning moves."""
        documents: u64 = self._cells[self.documents_at + 2]
        total: u64 = self._cells[self.total_at + 2]
        return documents << 32 | total

    def _counter(self, at: index, mark: u32) -> u32:
        """An absent counter reads as 1, which is where CRM114 would start it."""
        value: u32 = self._cells[at + 2]
        return value if self._cells[at] == mark and not self._cells[at + 1] else 1

    def documents(self) -> int:
        return self._counter(self.documents_at, DOCUMENTS_MARK)

    def total(self) -> float:
        if self.classifier == "osb":
            return self._counter(self.total_at, TOTAL_MARK)
        buckets: const_u32s = self._buckets
        stride: index = self.stride
        slot: index
        if self.classifier == "winnow":
            weights: f64 = 0
            for slot in range(1, self.size):
                weights += cython.cast("const float *", cython.address(buckets[slot * stride]))[
                    stride - 1
                ]
            return weights or 1
        counts: u64 = 0
        for slot in range(1, self.size):
            counts += buckets[slot * stride + stride - 1]
        return counts or 1

    def fullness(self) -> float:
        return float(self._count_set(self.stride - 1)) / self.size

    def keys(self) -> int:
        return self._count_set(self.stride - 2)

    def _count_set(self, word: index) -> int:
        buckets: const_u32s = self._buckets
        used: index = 0
        slot: index
        for slot in range(self.size):
            used += buckets[slot * self.stride + word] != 0
        return used

    def check(self) -> None:
        """Refuse what cannot be this classifier's table. CRM114's files do not name their type."""
        buckets: const_u32s = self._buckets
        stride: index = self.stride
        # The first bucket in use of each 64th of the table: few page faults, and enough to tell.
        gap: index = self.size // 64 + 1
        sampled: index = 0
        at_home: index = 0
        fractions: index = 0
        start: index = 0
        slot: index
        while start < self.size:
            for slot in range(start, min(start + min(gap, 256), self.size)):
                if buckets[slot * stride + stride - 2] and buckets[slot * stride + stride - 1]:
                    sampled += 1
                    at_home += buckets[slot * stride] % self.size == slot
                    # Read as a count, any weight over 0.002 is larger than a count can be.
                    fractions += buckets[slot * stride + stride - 1] > 1_000_000_000
                    break
            start += gap
        if sampled >= 3 and not at_home:
            problem = "cut short, damaged or not a CSS file: its buckets are not where they belong"
        elif sampled and (2 * fractions > sampled) != (self.classifier == "winnow"):
            holds = "counts" if self.classifier == "winnow" else "Winnow's weights"
            problem = f"not a file for {self.classifier}: it holds {holds}"
        elif self.classifier == "osb" and self._cells[self.documents_at + 1]:
            problem = "damaged, or not a file for osb: its count of documents is overwritten"
        else:
            return
        raise DatabaseError(f"{self.name}: {problem}")
