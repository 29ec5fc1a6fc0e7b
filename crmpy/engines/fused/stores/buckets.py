"""The bucket store of `fused`: a hash table that never grows and never needs grooming.

A key picks one row, which is one 64-byte cache line of eight buckets. A bucket is four 16-bit
words: a check taken from the key (0 if free), the spam count, the ham count, and the weight in
1/8192ths. In a full row a newcomer takes the bucket that knows least.

A place is a bucket's number, with as much of its check above it as fits in 32 bits.
"""

import cython
from cython.cimports.crmpy.engines.fused.stores.tally import Tallies, TallyStore
from cython.cimports.crmpy.native import (
    const_u64p,
    const_u64s,
    f32,
    i16,
    i32,
    i64,
    index,
    prefetch,
    trailing_zeros,
    u16,
    u32,
    u64,
    u64s,
)

ROW = cython.declare(index, 8)
AHEAD = cython.declare(index, 48)
SPAM_BITS = cython.declare(u64, 16)
HAM_BITS = cython.declare(u64, 32)
WEIGHT_BITS = cython.declare(u64, 48)
WORD = cython.declare(u64, 0xFFFF)
COUNTS = cython.declare(u64, 0xFFFFFFFF0000)
WEIGHT_UNIT = cython.declare(f32, 8192)
NOWHERE = cython.declare(u32, 0xFFFFFFFF)
_ROWS_SAMPLED = 4096


def size_for(buckets: int) -> int:
    return 8 * ROW * -(-buckets // ROW)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _worth(bucket: u64) -> u64:
    """Sightings, and one more for each 1/32 of weight. A free bucket is worth nothing."""
    weight: i32 = cython.cast(i16, bucket >> WEIGHT_BITS)
    size: i32 = max(weight, -weight)  # Cython's `abs` would go through a Python object.
    return (bucket >> SPAM_BITS & WORD) + (bucket >> HAM_BITS & WORD) + (size >> 8)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _check(key: u64) -> u16:
    check: u16 = key
    return check + (check == 0)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _fetch(row: const_u64p) -> cython.void:
    """A row spans two cache lines unless the image is a mapped file."""
    prefetch(row)
    prefetch(row + 7)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _match(row: const_u64p, check: u16) -> index:
    """Which bucket of a row has this check, or -1."""
    matches: u32 = 1
    turn: index
    for turn in range(8):
        matches = 2 * matches + (cython.cast(u16, row[turn]) == check)
    return 7 - trailing_zeros(matches)


@cython.cfunc
@cython.exceptval(check=False)
def _unpack(tallies: Tallies) -> cython.void:
    """Fill the columns from the buckets in `spare`."""
    buckets = cython.address(tallies.spare[0])
    spam, ham = cython.address(tallies.spam[0]), cython.address(tallies.ham[0])
    weights = cython.address(tallies.weight[0])
    scale: f32 = 1 / WEIGHT_UNIT
    at: index
    for at in range(tallies.count):
        low: u32 = buckets[at]
        high: i32 = buckets[at] >> 32
        spam[at], ham[at], weights[at] = low >> 16, high, (high >> 16) * scale


@cython.final
@cython.cclass
class BucketTallies(TallyStore):
    _buckets: const_u64s
    _writable: u64s
    _rows: u64
    _number_bits: u32
    _number_mask: u32

    def __init__(self, buffer: memoryview) -> None:
        self._buckets = buffer.cast("Q")
        self._writable = memoryview(bytearray(8)).cast("Q") if buffer.readonly else buffer.cast("Q")
        self._rows = len(self._buckets) // ROW
        self._number_bits = len(self._buckets).bit_length()
        self._number_mask = (1 << self._number_bits) - 1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _row(self, key: u64) -> index:
        return ((key >> 32) * self._rows >> 32) * ROW

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _number(self, place: u32) -> index:
        """The bucket at a place, or -1 if it has since gone to another feature."""
        number: index = place & self._number_mask
        if number >= len(self._buckets):
            return -1
        check: u32 = self._buckets[number] & WORD
        return number if check and (check << self._number_bits | number) & NOWHERE == place else -1

    @cython.cfunc
    def _need_write_access(self) -> None:
        if len(self._writable) != len(self._buckets):
            raise TypeError("the store is read-only")

    @cython.cfunc
    @cython.exceptval(check=False)
    def _find_rows(self, keys: u64s, tallies: Tallies) -> cython.void:
        """Put each key's row in `place`, and start to fetch the first of them."""
        rows = cython.address(tallies.place[0])
        at: index
        for at in range(tallies.count):
            rows[at] = self._row(keys[at])
        for at in range(min(AHEAD, tallies.count)):
            prefetch(cython.address(self._buckets[rows[at]]))

    @cython.ccall
    def locate(self, keys: u64s, tallies: Tallies, create: cython.bint) -> None:
        if create:
            self._need_write_access()
        self._find_rows(keys, tallies)
        buckets = cython.address(self._buckets[0])
        places = cython.address(tallies.place[0])
        bits: u32 = self._number_bits
        count: index = tallies.count
        at: index
        for at in range(count):
            _fetch(buckets + places[min(at + AHEAD, count - 1)])
            check: u16 = _check(keys[at])
            row: index = places[at]
            found: index = _match(buckets + row, check)
            found = row + found | found >> 3
            if create and found < 0:
                found = self._claim(row, keys[at], check)
            places[at] = cython.cast(u32, check) << bits | found

    @cython.ccall
    def look_up(self, keys: u64s, tallies: Tallies) -> None:
        self._find_rows(keys, tallies)
        buckets = cython.address(self._buckets[0])
        rows = cython.address(tallies.place[0])
        found = cython.address(tallies.spare[0])
        count: index = tallies.count
        at: index
        for at in range(count):
            _fetch(buckets + rows[min(at + AHEAD, count - 1)])
            row = buckets + rows[at]
            check: u16 = _check(keys[at])
            bucket: u64 = row[0]
            turn: index
            for turn in range(1, 8):
                each: u64 = row[turn]
                bucket = each if cython.cast(u16, each) == check else bucket
            found[at] = bucket & -cython.cast(i64, cython.cast(u16, bucket) == check)
        _unpack(tallies)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _claim(self, row: index, key: u64, check: u32) -> index:
        """Ties go by the key, so that the newest arrivals do not always displace each other."""
        least: u64 = NOWHERE
        chosen: index = row
        turn: index
        for turn in range(ROW):
            number: index = row + ((key >> 16) + turn & 7)
            bucket: u64 = self._buckets[number]
            worth: u64 = _worth(bucket) + (bucket != 0)
            if worth < least:
                least, chosen = worth, number
                if not worth:
                    break
        self._writable[chosen] = check
        return chosen

    @cython.ccall
    def read(self, tallies: Tallies) -> None:
        """No branch depends on the content, so many cache misses can be under way at once."""
        buckets = cython.address(self._buckets[0])
        places = cython.address(tallies.place[0])
        found = cython.address(tallies.spare[0])
        last: u32 = len(self._buckets) - 1
        mask: u32 = self._number_mask
        bits: u32 = self._number_bits
        count: index = tallies.count
        at: index
        for at in range(count):
            prefetch(buckets + (places[min(at + 2 * AHEAD, count - 1)] & mask))
            number: u32 = min(places[at] & mask, last)
            bucket: u64 = buckets[number]
            place: u32 = (bucket & WORD) << bits | number
            found[at] = bucket & -cython.cast(i64, place == places[at])
        _unpack(tallies)

    @cython.ccall
    def tally(self, tallies: Tallies, spam: cython.bint, step: index) -> None:
        self._need_write_access()
        shift: u64 = SPAM_BITS if spam else HAM_BITS
        at: index
        for at in range(tallies.count):
            number: index = self._number(tallies.place[at])
            if number >= 0:
                bucket: u64 = self._buckets[number]
                count: index = bucket >> shift & WORD
                if 0 <= count + step <= 0xFFFF:
                    bucket += cython.cast(u64, step) << shift
                self._writable[number] = bucket if bucket & COUNTS else 0

    @cython.ccall
    def adjust(self, tallies: Tallies, step: f32) -> None:
        self._need_write_access()
        at: index
        for at in range(tallies.count):
            number: index = self._number(tallies.place[at])
            if number >= 0:
                bucket: u64 = self._buckets[number]
                change: f32 = step * tallies.value[at] * WEIGHT_UNIT
                weight: i32 = cython.cast(i16, bucket >> WEIGHT_BITS)
                weight += cython.cast(i32, change + 0.5 if change > 0 else change - 0.5)
                word: u64 = cython.cast(u16, max(-0x7FFF, min(weight, 0x7FFF)))
                self._writable[number] = bucket & (COUNTS | WORD) | word << WEIGHT_BITS

    @cython.ccall
    def halve(self, spam: cython.bint) -> None:
        self._need_write_access()
        shift: u64 = SPAM_BITS if spam else HAM_BITS
        number: index
        for number in range(len(self._buckets)):
            count: u64 = self._buckets[number] >> shift & WORD
            # Odd counts round either way, so that rare features fade without all going at once.
            lost: u64 = (count + (self._buckets[number] + self._buckets[number] // 5 & 1)) >> 1
            if lost:
                self._writable[number] -= lost << shift

    def fullness(self) -> float:
        sampled: index = min(len(self._buckets), ROW * _ROWS_SAMPLED)
        used: index = 0
        number: index
        for number in range(sampled):
            used += self._buckets[number] != 0
        return used / float(sampled)


def open_store(buffer: memoryview) -> TallyStore:
    return BucketTallies(buffer)
