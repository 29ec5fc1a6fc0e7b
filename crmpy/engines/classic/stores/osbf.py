"""OSBF's bucket table, in the layout of CRM114's 64-bit builds.

A header of 4,080 bytes is followed by buckets of three 64-bit words: hash, key and value. Under a
scheme with one word of key, that word serves as both hash and key. A bucket with no value is
empty, whatever else it holds. docs/reference/css.md has the details.
"""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.engines.classic.flags import list_flagged
from cython.cimports.crmpy.engines.classic.stores.bloom import BloomFilter
from cython.cimports.crmpy.native import (
    const_u64s,
    f64,
    index,
    prefetch,
    u8p,
    u8s,
    u16,
    u32s,
    u64,
    u64s,
)

from crmpy.errors import DatabaseError
from crmpy.settings import Recipe

HEADER_BYTES = 4080
VERSION = 5

LEARNINGS = cython.declare(index, 4)
# CRM114 marks a value's high bits while it learns, and a crash can leave them set.
VALUE_BITS = cython.declare(index, 0xFFFF)
LARGEST_COUNT = cython.declare(index, 65534)
LONGEST_WALK = cython.declare(index, 29)
MOST_DROPPED = cython.declare(index, 128)
# How many features ahead of the one in hand their buckets are fetched from memory.
AHEAD = cython.declare(index, 12)


def bucket_bytes(recipe: Recipe) -> int:
    return 24 if recipe.hash == "h1h2" else 16


def blank_table(recipe: Recipe, size: int) -> bytearray:
    image = bytearray(HEADER_BYTES + size * bucket_bytes(recipe))
    header: u64s = memoryview(image).cast("Q")
    header[0], header[2], header[3] = VERSION, HEADER_BYTES // bucket_bytes(recipe), size
    return image


@cython.final
@cython.cclass
class OsbfTable:
    name = cython.declare(str, visibility="readonly")
    size = cython.declare(index, visibility="readonly")
    stride = cython.declare(index, visibility="readonly")
    buckets = cython.declare(memoryview, visibility="readonly")
    _cells: memoryview
    _header: const_u64s
    _buckets: const_u64s
    _microgroom: cython.bint
    # Built once there have been enough lookups, at one count of documents, to repay the scan.
    _bloom: BloomFilter | None
    _asked: index
    _asked_at: u64
    # While learning: the buckets, writable, and which of them this text has already counted.
    _out: u64s
    _locked: u8s

    def __init__(self, name: str, image: memoryview, recipe: Recipe) -> None:
        width = bucket_bytes(recipe)
        header = image[:32].cast("Q").tolist() if len(image) >= 32 else []
        if header[:3] != [VERSION, 0, HEADER_BYTES // width]:
            raise DatabaseError(f"{name}: not a file for osbf, as a 64-bit CRM114 writes them")
        if len(image) != HEADER_BYTES + header[3] * width or not 0 < header[3] < 1 << 31:
            raise DatabaseError(
                f"{name}: cut short or damaged: {len(image)} bytes for {header[3]} buckets"
            )
        self.name = name
        self.size = header[3]
        self.stride = width // 8
        self._cells = image.cast("Q")
        self.buckets = self._cells[HEADER_BYTES // 8 :]
        self._header = self._cells
        self._buckets = self.buckets
        self._microgroom = recipe.has("microgroom")

    def look_up(self, features: Features) -> bytearray:
        result = bytearray(4 * features.count)
        values: u32s = memoryview(result).cast("I")
        places: u32s = memoryview(bytearray(4 * features.count + 4)).cast("I")
        room = bytearray(b"\1") * features.count
        flags: u8p = room
        if (bloom := self._bloom_if_due(features.count)) is not None:
            bloom.sift(features, flags)
        count: index = list_flagged(flags, features.count, cython.address(places[0]))
        homes: u64s = memoryview(bytearray(8 * count)).cast("Q")
        h1: u64s = features.h1
        h2: u64s = features.h2
        at: index
        line: index
        for at in range(-AHEAD, count):
            if at + AHEAD < count:
                home: index = self._home(h1[places[at + AHEAD]]) * self.stride
                homes[at + AHEAD] = home
                # These tables are crowded as a rule, so a walk crosses several cache lines.
                for line in range(4):
                    prefetch(cython.address(self._buckets[home]) + 8 * line)
            if at < 0:
                continue
            word: index = self._walk(homes[at], h1[places[at]], h2[places[at]])
            values[places[at]] = (
                self._buckets[word + self.stride - 1] & VALUE_BITS if word >= 0 else 0
            )
        return result

    @cython.cfunc
    def _bloom_if_due(self, lookups: index) -> BloomFilter | None:
        if self._asked_at != (documents := self.documents()):  # Another program has learned.
            self._bloom, self._asked, self._asked_at = None, 0, documents
        if self._bloom is None and 2 * self._asked > self.size:
            self._bloom = BloomFilter(self.size)
            self._bloom.add_table(self.buckets.cast("B").cast("I"), 2 * self.stride)
        self._asked += lookups
        return self._bloom

    def learn(self, features: Features, step: index) -> None:
        self._bloom, self._asked = None, 0
        self._out = self.buckets
        self._locked = bytearray(self.size)
        at: index
        for at in range(features.count):
            slot: index = self._find(features.h1[at], features.h2[at])
            if slot < 0:
                raise DatabaseError(f"{self.name}: the table is full: use more buckets")
            value: index = self._value(slot)
            if not value:
                if step > 0:
                    self._add(features.h1[at], features.h2[at], slot)
            elif self._locked[slot]:
                continue
            elif value + step:
                self._set_value(slot, min(value + step, LARGEST_COUNT))
                self._locked[slot] = 1
            else:
                self._write(slot, 0, 0, 0)
                self._pack(self._next(slot), self._run_length(self._next(slot)))
        learnings = max(self.documents() + step, 0)
        if learnings >= LARGEST_COUNT:
            learnings //= 2
            for at in range(self.size):
                self._set_value(at, self._value(at) // 2)
        self._cells[LEARNINGS] = learnings

    def documents(self) -> int:
        learnings: u64 = self._header[LEARNINGS]
        return learnings

    def total(self) -> float:
        total: u64 = 0
        slot: index
        for slot in range(self.size):
            total += self._value(slot)
        return total

    def fullness(self) -> float:
        used: f64 = 0
        slot: index
        for slot in range(self.size):
            used += self._value(slot) != 0
        return used / self.size

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _value(self, slot: index) -> index:
        value: index = self._buckets[slot * self.stride + self.stride - 1] & VALUE_BITS
        return value

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _set_value(self, slot: index, value: index) -> cython.void:
        self._out[slot * self.stride + self.stride - 1] = value

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _write(self, slot: index, h1: u64, h2: u64, value: index) -> cython.void:
        self._out[slot * self.stride] = h1
        self._out[slot * self.stride + self.stride - 2] = h2
        self._set_value(slot, value)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _next(self, slot: index) -> index:
        return slot + 1 if slot + 1 < self.size else 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _home(self, h1: u64) -> index:
        return h1 % cython.cast(u64, self.size)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _displacement(self, slot: index, h1: u64) -> index:
        home: index = self._home(h1)
        return slot - home if slot >= home else slot - home + self.size

    @cython.cfunc
    @cython.exceptval(check=False)
    def _find(self, h1: u64, h2: u64) -> index:
        """The feature's slot, or the empty one where it would go, or -1 if there is none."""
        word: index = self._walk(self._home(h1) * self.stride, h1, h2)
        return word // self.stride if word >= 0 else -1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _walk(self, home: index, h1: u64, h2: u64) -> index:
        """`_find`, from and to a bucket's first word."""
        stride: index = self.stride
        word: index = home
        end: index = self.size * stride
        for _ in range(2):
            while word < end:
                if not cython.cast(u16, self._buckets[word + stride - 1]) or (
                    self._buckets[word] == h1 and self._buckets[word + stride - 2] == h2
                ):
                    return word
                word += stride
            word, end = 0, home
        return -1

    @cython.cfunc
    def _run_length(self, slot: index) -> index:
        length: index = 0
        while length < self.size and self._value(slot):
            slot = self._next(slot)
            length += 1
        return length

    @cython.cfunc
    def _add(self, h1: u64, h2: u64, slot: index) -> None:
        while self._microgroom and self._displacement(slot, h1) > LONGEST_WALK:
            self._groom(slot)
            slot = self._find(h1, h2)
        self._write(slot, h1, h2, 1)
        self._locked[slot] = 1

    @cython.cfunc
    def _groom(self, end: index) -> None:
        """Drop the rarest features nearest home, from the run that stops at the empty `end`."""
        length: index = 0
        rarest: index = VALUE_BITS + 1
        rarest_unlocked: index = rarest
        start: index = end
        while value := self._value((start or self.size) - 1):
            start = (start or self.size) - 1
            length += 1
            rarest = min(rarest, value)
            if not self._locked[start]:
                rarest_unlocked = min(rarest_unlocked, value)
        heed_locks: cython.bint = rarest_unlocked <= VALUE_BITS
        if heed_locks:
            rarest = rarest_unlocked
        nearest: index = self.size
        dropped: index = 0
        sweep: index
        for sweep in range(2):
            slot: index = start
            for _ in range(length):
                if self._value(slot) == rarest and not (heed_locks and self._locked[slot]):
                    displacement: index = self._displacement(slot, self._out[slot * self.stride])
                    nearest = min(nearest, displacement)
                    if sweep and displacement == nearest and dropped < MOST_DROPPED:
                        self._set_value(slot, 0)
                        self._locked[slot] = 0
                        dropped += 1
                slot = self._next(slot)
        self._pack(start, length)

    @cython.cfunc
    def _pack(self, slot: index, length: index) -> None:
        for _ in range(length):
            h1: u64 = self._out[slot * self.stride]
            h2: u64 = self._out[slot * self.stride + self.stride - 2]
            target: index = self._find(h1, h2) if self._value(slot) else slot
            if target != slot:
                self._write(target, h1, h2, self._value(slot))
                self._locked[target] = self._locked[slot]
                self._write(slot, 0, 0, 0)
                self._locked[slot] = 0
            slot = self._next(slot)
