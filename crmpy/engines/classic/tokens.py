"""A text's tokens as CRM114 finds them, and their hashes."""

import cython
from cython.cimports.crmpy.engines.classic.flags import list_flagged
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.native import const_u8p, index, u8, u8p, u32s, u64, u64s

# CRM114's OSBF joins tokens that are longer than this, and up to so many of them.
LONGEST_LONE_TOKEN = cython.declare(index, 60)
MOST_JOINED = cython.declare(index, 1000)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_graphic(byte: u8) -> u8:
    return cython.cast(u8, byte - 0x21) < 0x7F - 0x21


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
        size: index = len(text)
        self._reserve(size + 1)
        data: const_u8p = text
        room = bytearray(size + 1)
        is_edge: u8p = room
        # After its last byte, a `bytes` has a zero.
        is_edge[0] = _is_graphic(data[0])
        at: index
        for at in range(size):
            is_edge[at + 1] = _is_graphic(data[at]) ^ _is_graphic(data[at + 1])
        return list_flagged(is_edge, size + 1, cython.address(self.edges[0])) // 2

    def _find_matches(self, text: bytes) -> index:
        assert self._pattern is not None
        spans = self._pattern.spans(text)
        self._reserve(2 * len(spans))
        at: index
        for at, (start, end) in enumerate(spans):
            self.edges[2 * at] = start
            self.edges[2 * at + 1] = end
        return len(spans)
