"""From a flag for each item to a list of the flagged items, with no branch to mispredict."""

import cython
from cython.cimports.crmpy.native import const_u8p, index, u32, u32p, u64
from cython.cimports.libc.string import memcpy


@cython.cfunc
def _table_of_bits() -> bytes:
    """For each byte, eight 32-bit words that begin with the numbers of its set bits."""
    table = bytearray(256 * 8 * 4)
    words = cython.cast(u32p, cython.cast("char *", table))
    byte: index
    bit: u32
    for byte in range(256):
        at: index = 8 * byte
        for bit in range(8):
            if byte >> bit & 1:
                words[at] = bit
                at += 1
    return bytes(table)


_SET_BITS = cython.declare(bytes, _table_of_bits())


def list_flagged(flags: const_u8p, count: index, places: u32p) -> index:
    """Write where the flags, each 0 or 1, are 1, and say how many. `places` must hold `count`."""
    set_bits = cython.cast(u32p, cython.cast("char *", _SET_BITS))
    found: index = 0
    eight: u64 = 0
    two_places: u64 = 0
    at: index
    pair: index
    for at in range(count // 8):
        memcpy(cython.address(eight), flags + 8 * at, 8)
        # One product gathers the eight flags into its top byte, and another adds them up there.
        byte: u64 = eight * cython.cast(u64, 0x0102040810204080) >> 56
        for pair in range(4):
            memcpy(cython.address(two_places), set_bits + 8 * byte + 2 * pair, 8)
            two_places += at * cython.cast(u64, 0x800000008)
            memcpy(places + found + 2 * pair, cython.address(two_places), 8)
        found += eight * cython.cast(u64, 0x0101010101010101) >> 56
    for at in range(count & ~7, count):
        places[found] = at
        found += flags[at]
    return found
