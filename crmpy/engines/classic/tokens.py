"""A text's tokens as CRM114 finds them, and their hashes."""

import cython
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.native import const_u8p, index, u8, u32, u32s, u64, u64s
from cython.cimports.libc.string import memcpy

# CRM114's OSBF joins tokens that are longer than this, and up to so many of them.
LONGEST_LONE_TOKEN = cython.declare(index, 60)
MOST_JOINED = cython.declare(index, 1000)


@cython.cfunc
def _table_of_bits() -> bytes:
    """For each byte, eight 32-bit places with the numbers of its set bits; then one that counts."""
    table = bytearray(256 * 9 * 4)
    places = cython.cast("u32 *", cython.cast("char *", table))
    byte: index
    bit: u32
    for byte in range(256):
        for bit in range(8):
            if byte >> bit & 1:
                places[9 * byte + places[9 * byte + 8]] = bit
                places[9 * byte + 8] += 1
    return bytes(table)


_SET_BITS = cython.declare(bytes, _table_of_bits())


class Tokens:
    """Token i, for i below `count`, is text[edges[2 * i] : edges[2 * i + 1]], with hashes[i].

    A token is a run of graphic ASCII, or a match of the POSIX `pattern` if there is one.
    """

    def __init__(self, scheme: Scheme, pattern: bytes = b"", caret_matches: bool = True) -> None:
        self.scheme = scheme
        self.count = 0
        self.edges: u32s = memoryview(bytearray(4)).cast("I")
        self.hashes: u64s = memoryview(bytearray(8)).cast("Q")
        self._pattern = None
        if pattern:
            from crmpy.mailfilter.posix_regex import PosixPattern  # Few deliveries need it.

            self._pattern = PosixPattern(pattern, False, "the token pattern", caret_matches)

    def read(self, text: bytes, most: index) -> None:
        """Replace the tokens by the first `most` of this text."""
        found: index = self._find_matches(text) if self._pattern else self._find_graphic(text)
        self.count = min(found, most)
        if self.count > len(self.hashes):
            self.hashes = memoryview(bytearray(16 * self.count)).cast("Q")
        self.scheme.tokens(text, self.edges, self.count, self.hashes)

    def merge_long(self) -> None:
        """Join each run of long tokens with the token that ends it, as OSBF does."""
        edges: u32s = self.edges
        hashes: u64s = self.hashes
        merged: u64 = 0
        run: index = 0
        kept: index = 0
        at: index
        for at in range(self.count):
            merged ^= hashes[at]
            run += 1
            size: index = edges[2 * at + 1] - edges[2 * at]
            if size > LONGEST_LONE_TOKEN and run <= MOST_JOINED and at + 1 < self.count:
                continue
            edges[2 * kept] = edges[2 * (at + 1 - run)]
            edges[2 * kept + 1] = edges[2 * at + 1]
            hashes[kept] = merged
            kept += 1
            merged = run = 0
        self.count = kept

    def _reserve(self, size: index) -> None:
        if size > len(self.edges):
            self.edges = memoryview(bytearray(4 * max(size, 2 * len(self.edges)))).cast("I")

    def _find_graphic(self, text: bytes) -> index:
        self._reserve(len(text) + 16)
        # Spaces fill the last word, and end the last token.
        padded: bytes = text + b"        "
        data: const_u8p = padded
        edges = cython.address(self.edges[0])
        set_bits = cython.cast("u32 *", cython.cast("char *", _SET_BITS))
        ones: u64 = 0x0101010101010101
        found: index = 0
        inside: u64 = 0
        word: u64 = 0
        offsets: u64 = 0
        at: index
        pair: index
        # Eight bytes at a time, and no branch depends on the text, so none is mispredicted.
        for at in range(len(text) // 8 + 1):
            memcpy(cython.address(word), data + 8 * at, 8)
            low: u64 = word & 0x7F * ones
            # A byte's top bit ends up set if it is at least 0x21, and below both 0x7F and 0x80.
            tops: u64 = (low + 0x5F * ones) & ~((low + ones) | word) & 0x80 * ones
            graphic: u64 = tops * cython.cast(u64, 0x0002040810204081) >> 56
            changes: u8 = graphic ^ (graphic << 1 | inside)
            inside = graphic >> 7
            for pair in range(4):
                memcpy(cython.address(offsets), set_bits + 9 * changes + 2 * pair, 8)
                offsets += at * cython.cast(u64, 0x800000008)
                memcpy(edges + found + 2 * pair, cython.address(offsets), 8)
            found += set_bits[9 * changes + 8]
        return found // 2

    def _find_matches(self, text: bytes) -> index:
        assert self._pattern is not None
        spans = self._pattern.spans(text)
        self._reserve(2 * len(spans))
        at: index
        for at, (start, end) in enumerate(spans):
            self.edges[2 * at] = start
            self.edges[2 * at + 1] = end
        return len(spans)
