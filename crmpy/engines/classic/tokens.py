"""A text's tokens as CRM114 finds them, and their hashes."""

import cython
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.native import const_u8p, index, u8, u32s, u64, u64s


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
            from crmpy.crm114.config.posix_regex import compile_posix

            self._pattern = compile_posix(pattern, False, "the token pattern", caret_matches)

    def read(self, text: bytes, most: index) -> None:
        """Replace the tokens by the first `most` of this text."""
        found: index = self._find_matches(text) if self._pattern else self._find_graphic(text)
        self.count = min(found, most)
        if self.count > len(self.hashes):
            self.hashes = memoryview(bytearray(16 * self.count)).cast("Q")
        data: const_u8p = text
        edges: u32s = self.edges
        hashes: u64s = self.hashes
        at: index
        for at in range(self.count):
            start: index = edges[2 * at]
            hashes[at] = self.scheme.token(cython.address(data[start]), edges[2 * at + 1] - start)

    def merge_long(self) -> None:
        """Join each run of tokens over 60 bytes with the token that ends it, as OSBF does."""
        edges: u32s = self.edges
        hashes: u64s = self.hashes
        merged: u64 = 0
        run: index = 0
        kept: index = 0
        at: index
        for at in range(self.count):
            merged ^= hashes[at]
            run += 1
            if edges[2 * at + 1] - edges[2 * at] > 60 and run <= 1000 and at + 1 < self.count:
                continue
            edges[2 * kept] = edges[2 * (at + 1 - run)]
            edges[2 * kept + 1] = edges[2 * at + 1]
            hashes[kept] = merged
            kept += 1
            merged = run = 0
        self.count = kept

    def _reserve(self, size: index) -> None:
        if size > len(self.edges):
            self.edges = memoryview(bytearray(4 * max(size, 1 << 14))).cast("I")

    def _find_graphic(self, text: bytes) -> index:
        self._reserve(len(text) + 2)
        data: const_u8p = text
        edges: u32s = self.edges
        found: index = 0
        inside: index = 0
        at: index
        # No branch depends on the text, so none is mispredicted.
        for at in range(len(text)):
            offset: u8 = data[at] - 0x21
            graphic: index = offset < 0x5E
            edges[found] = at
            found += graphic ^ inside
            inside = graphic
        edges[found] = len(text)
        return (found + 1) // 2

    def _find_matches(self, text: bytes) -> index:
        assert self._pattern is not None
        spans = self._pattern.spans(text)
        self._reserve(2 * len(spans))
        at: index
        for at, (start, end) in enumerate(spans):
            self.edges[2 * at] = start
            self.edges[2 * at + 1] = end
        return len(spans)
