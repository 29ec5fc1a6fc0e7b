"""Code words and the locations that they select: the part that a delivery loads.

A word of n bits is ceil(n / 64) limbs of 64 bits, lowest bit first. Stored models depend on every
result here, so a change needs a new version of their formats.
"""

import cython
from cython.cimports.crmpy.native import const_u64s, index, u32s, u64, u64s

RESTART = -1
MOST_LOCATIONS = 1 << 32


def draw(seed: u64, count: u64) -> u64:
    """Number `count` of the random stream `seed`, by Steele, Lea and Flood's SplitMix64."""
    step: u64 = 0x9E3779B97F4A7C15
    first: u64 = 0xBF58476D1CE4E5B9
    second: u64 = 0x94D049BB133111EB
    mixed: u64 = seed + (count + 1) * step
    mixed = (mixed ^ (mixed >> 30)) * first
    mixed = (mixed ^ (mixed >> 27)) * second
    return mixed ^ (mixed >> 31)


def fill(numbers: u64s, seed: u64) -> None:
    """Write the start of the stream `seed` into `numbers`."""
    at: index
    for at in range(len(numbers)):
        numbers[at] = draw(seed, at)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _position(stream: u64, count: u64, bits: u64) -> index:
    return (draw(stream, count) >> 32) * bits >> 32


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _flip(words: u64s, start: index, position: index) -> cython.void:
    one: u64 = 1
    words[start + (position >> 6)] ^= one << (position & 63)


@cython.cfunc
@cython.exceptval(check=False)
def _position_of(
    bit: u64, words: u64s, start: index, bits: index, stream: u64, flip: index
) -> index:
    """A random position that holds `bit`. Half of them do, so it takes two tries on average."""
    tries: u64 = draw(stream, flip)
    count: u64 = 0
    while True:
        position: index = _position(tries, count, bits)
        if words[start + (position >> 6)] >> (position & 63) & 1 == bit:
            return position
        count += 1


def walk(words: u64s, bits: index, seed: u64, flips: list[int], balanced: cython.bint) -> None:
    """Fill `words` with a scatter code: word i is word i - 1 after flips[i] random flips.

    The first word is random, as is any whose entry is RESTART. A `balanced` code always has
    bits // 2 ones: it moves a one for every two flips.
    """
    limbs: index = (bits + 63) >> 6
    if not 2 <= bits < 1 << 30 or len(words) != len(flips) * limbs:
        raise ValueError("the table does not fit the code")
    all_ones: u64 = 0xFFFFFFFFFFFFFFFF
    streams: u64 = draw(seed, 0)
    total: index = 0
    point: index
    at: index
    for point in range(len(flips)):
        count: index = flips[point]
        start: index = point * limbs
        stream: u64 = draw(streams, point)
        if point and count >= 0:
            for at in range(start, start + limbs):
                words[at] = words[at - limbs]
            for at in range(count):
                total += 1
                if not balanced:
                    _flip(words, start, _position(stream, at, bits))
                elif total & 1:
                    leaving: index = _position_of(1, words, start, bits, stream, 2 * at)
                    _flip(words, start, _position_of(0, words, start, bits, stream, 2 * at + 1))
                    _flip(words, start, leaving)
        elif balanced:
            for at in range(limbs):
                words[start + at] = 0
            for at in range(bits >> 1):
                _flip(words, start, _position_of(0, words, start, bits, stream, at))
        else:
            for at in range(limbs):
                words[start + at] = draw(stream, at)
            words[start + limbs - 1] &= all_ones >> (-bits & 63)


def select(
    addresses: const_u64s, banks: index, width: index, bank_size: index, locations: u32s
) -> None:
    """Selected-coordinate activation: each `width` bits of an address pick a location in a bank.

    `addresses` is a run of such fields, `banks` to an address, and `locations` gets one number for
    each. Bank b holds the locations from b * bank_size. `width` is 1, 2, 4, 8, 16 or 32.
    """
    if not 0 < width <= 32 or 64 % width or len(locations) * width > len(addresses) * 64:
        raise ValueError("the addresses do not divide into such fields")
    if banks < 1 or not 0 < bank_size <= MOST_LOCATIONS // banks or len(locations) % banks:
        raise ValueError("the locations do not divide into such banks")
    mask: u64 = 1
    mask = (mask << width) - 1
    size: u64 = bank_size
    end: u64 = size * banks
    first: u64 = 0
    at: index
    for at in range(len(locations)):
        field: u64 = addresses[at * width >> 6] >> (at * width & 63) & mask
        locations[at] = first + (field * size >> width)
        first += size
        if first == end:
            first = 0
