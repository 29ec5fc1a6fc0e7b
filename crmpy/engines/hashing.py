"""Token hashes, and the schemes that combine them into a feature's key.

A feature of the token w0 and some of the four before it has two sums, as in CRM114:

    first = w0 + 3 w1 + 5 w2 + 11 w3 + 23 w4        second = 7 w0 + 13 w1 + 29 w2 + 51 w3 + 101 w4

Its key is one 64-bit word. `h1` keeps 32 bits of the first sum, `h1h2` puts 32 bits of the second
above those, and `h64` keeps the whole first sum of 64-bit token hashes.
"""

import cython
from cython.cimports.crmpy.native import const_u8p, index, u32, u32p, u32s, u64, u64p, u64s
from cython.cimports.libc.string import memcpy

# Tokens are hashed side by side if they are no longer than a line of base64, and as many at once
# as stay in the processor's first cache.
WIDEST = cython.declare(index, 76)
SIDE_BY_SIDE = cython.declare(index, 1024)
_MASKS = cython.declare(bytes, b"\xff" * 16 + bytes(16))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _rotate32(word: u32, bits: u32) -> u32:
    return (word << bits) | (word >> (32 - bits))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _rotate64(word: u64, bits: u32) -> u64:
    return (word << bits) | (word >> (64 - bits))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _four_bytes(data: const_u8p) -> u32:
    low: u32 = data[0] | data[1] << 8
    high: u32 = data[2] | data[3] << 8
    return low | high << 16


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _little_endian(data: const_u8p, size: index) -> u64:
    """Up to eight bytes as a number. Overlapping reads save a loop."""
    word: u64 = 0
    if size >= 4:
        last: u64 = _four_bytes(cython.address(data[size - 4]))
        word = _four_bytes(data) | last << (8 * (size - 4))
    elif size > 0:
        word = data[0] | data[size >> 1] << (8 * (size >> 1)) | data[size - 1] << (8 * (size - 1))
    return word


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _strnhash_step(state: u32, byte: u32) -> u32:
    state ^= byte * cython.cast(u32, 0x01010101)
    state += (state >> 12) & 0xFFFF
    return _rotate32(state << 24 | state & 0x00FFFF00 | state >> 24, 3)


def strnhash(token: const_u8p, size: index) -> u32:
    """CRM114's token hash."""
    state: u32 = size
    at: index
    for at in range(size):
        state = _strnhash_step(state, token[at])
    return state


@cython.cfunc
def _strnhash_side_by_side(
    text: const_u8p, edges: u32s, first: index, count: index, hashes: u64s
) -> None:
    """Hash `count` tokens from the `first` on. The text must have three bytes to spare.

    Each step of one hash waits for the last. So the tokens are lined up, longest first, and all
    take their first step, then their second, which the C compiler does with vector instructions.
    """
    room = bytearray(4 * (4 * count + WIDEST + 1))
    starts = cython.cast("u32 *", cython.cast("char *", room))
    states, words, owners = starts + count, starts + 2 * count, starts + 3 * count
    # In the end, for each size, how many tokens have at least that size.
    ends = starts + 4 * count
    at: index
    size: index
    for at in range(first, first + count):
        size = edges[2 * at + 1] - edges[2 * at]
        ends[size if size <= WIDEST else 0] += 1
    line: index = 0
    for size in range(WIDEST, -1, -1):
        line, ends[size] = line + ends[size], line
    for at in range(first, first + count):
        start: u32 = edges[2 * at]
        size = edges[2 * at + 1] - start
        state: u32 = size
        if size > WIDEST:
            state, size = strnhash(text + start, size), 0
        line = ends[size]
        ends[size] = line + 1
        starts[line], states[line], owners[line] = start, state, at
    column: index
    for column in range(WIDEST):
        unfinished: index = ends[column + 1]
        shift: u32 = 8 * (column & 3)
        if not shift:
            for line in range(unfinished):
                words[line] = _four_bytes(text + column + starts[line])
        for line in range(unfinished):
            states[line] = _strnhash_step(states[line], words[line] >> shift & 255)
    for line in range(count):
        hashes[owners[line]] = states[line]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _scramble32(block: u32) -> u32:
    return _rotate32(block * cython.cast(u32, 0xCC9E2D51), 15) * cython.cast(u32, 0x1B873593)


def murmur32(token: const_u8p, size: index) -> u32:
    """MurmurHash3_x86_32 with seed 0 (Austin Appleby, public domain)."""
    state: u32 = 0
    at: index = 0
    while at + 4 <= size:
        state ^= _scramble32(_four_bytes(cython.address(token[at])))
        state = _rotate32(state, 13) * 5 + cython.cast(u32, 0xE6546B64)
        at += 4
    state ^= _scramble32(_little_endian(cython.address(token[at]), size - at)) ^ size
    state = (state ^ state >> 16) * cython.cast(u32, 0x85EBCA6B)
    state = (state ^ state >> 13) * cython.cast(u32, 0xC2B2AE35)
    return state ^ state >> 16


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _avalanche64(state: u64) -> u64:
    state = (state ^ state >> 33) * cython.cast(u64, 0xFF51AFD7ED558CCD)
    state = (state ^ state >> 33) * cython.cast(u64, 0xC4CEB9FE1A85EC53)
    return state ^ state >> 33


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _finish64(low: u64, high: u64, first: u64, second: u64, size: index) -> u64:
    """Mix in the last bytes, up to 15 of them in two words."""
    c1: u64 = 0x87C37B91114253D5
    c2: u64 = 0x4CF5AD432745937F
    high ^= _rotate64(second * c2, 33) * c1 ^ size
    low = (low ^ _rotate64(first * c1, 31) * c2 ^ size) + high
    return _avalanche64(low) + _avalanche64(high + low)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _padded_word(data: const_u8p, size: index, masks: const_u8p) -> u64:
    """As `_little_endian`, with no branch, for a size from -8 to 16. It reads all eight bytes."""
    word: u64 = 0
    memcpy(cython.address(word), data, 8)
    mask: u64 = 0
    memcpy(cython.address(mask), masks + 16 - size, 8)
    return word & mask


def murmur64(token: const_u8p, size: index) -> u64:
    """The low half of MurmurHash3_x64_128 with seed 0."""
    c1: u64 = 0x87C37B91114253D5
    c2: u64 = 0x4CF5AD432745937F
    low: u64 = 0
    high: u64 = 0
    at: index = 0
    while at + 16 <= size:
        low ^= _rotate64(_little_endian(cython.address(token[at]), 8) * c1, 31) * c2
        low = (_rotate64(low, 27) + high) * 5 + 0x52DCE729
        high ^= _rotate64(_little_endian(cython.address(token[at + 8]), 8) * c2, 33) * c1
        high = (_rotate64(high, 31) + low) * 5 + 0x38495AB5
        at += 16
    left: index = size - at
    second: u64 = _little_endian(cython.address(token[at + 8]), left - 8) if left > 8 else 0
    return _finish64(low, high, _little_endian(token + at, min(left, 8)), second, size)


class Scheme:
    """A recipe's `hash` and `token_hash`. Narrowing the two masks cuts keys to fewer bits."""

    def __init__(self, name: str, token_hash: str) -> None:
        self.name = name
        self.token_hash = token_hash
        self._murmur = token_hash == "mmh3"
        self._wide = name == "h64"
        self.first_mask = 0xFFFFFFFFFFFFFFFF if self._wide else 0xFFFFFFFF
        self.second_mask = 0xFFFFFFFF if name == "h1h2" else 0
        self.first_factor = [1, 3, 5, 11, 23]
        self.second_factor = [7, 13, 29, 51, 101]

    def token(self, token: const_u8p, size: index) -> u64:
        if self._wide:
            return murmur64(token, size)
        return murmur32(token, size) if self._murmur else strnhash(token, size)

    def tokens(self, text: bytes, edges: u32s, count: index, hashes: u64s) -> None:
        """Set hashes[i] to `token` of text[edges[2 * i] : edges[2 * i + 1]], up to `count`."""
        padded: bytes = text + b"\0\0\0"
        data: const_u8p = padded
        at: index = 0
        if self._wide or self._murmur:
            for at in range(count):
                hashes[at] = self.token(data + edges[2 * at], edges[2 * at + 1] - edges[2 * at])
            return
        while at < count:
            _strnhash_side_by_side(data, edges, at, min(count - at, SIDE_BY_SIDE), hashes)
            at += SIDE_BY_SIDE

    def key(self, first: u64, second: u64) -> u64:
        """The key of a feature with these sums. A lone token's is key(hash, hash)."""
        return (first & self.first_mask) | (second & self.second_mask) << 32

    def pair(self, current: u64, earlier: u64, distance: index) -> u64:
        """The key of two token hashes that stand 1 to 4 tokens apart."""
        return self.key(
            current + self.first_factor[distance] * earlier,
            self.second_factor[0] * current + self.second_factor[distance] * earlier,
        )

    def hash_words(
        self, text: const_u8p, starts: u32p, ends: u32p, count: index, out: u64p
    ) -> cython.void:
        """`token` for each of these spans of a text that has 16 bytes to spare at its end."""
        masks: const_u8p = _MASKS
        at: index
        for at in range(count):
            word: const_u8p = text + starts[at]
            size: index = ends[at] - starts[at]
            if self._wide and size < 16:
                first: u64 = _padded_word(word, size, masks)
                out[at] = _finish64(0, 0, first, _padded_word(word + 8, size - 8, masks), size)
            else:
                out[at] = self.token(word, size)

    def word_keys(self, hashes: u64p, count: index, out: u64p) -> cython.void:
        """The key of each token by itself."""
        at: index
        for at in range(count):
            out[at] = self.key(hashes[at], hashes[at])

    def pair_keys(self, hashes: u64p, count: index, out: u64p) -> cython.void:
        """The keys of `count` pairs of neighbours."""
        at: index
        for at in range(count):
            out[at] = self.pair(hashes[at + 1], hashes[at], 1)

    def hash_of(self, token: bytes) -> int:
        """`token`, for callers that are not compiled."""
        return self.token(token, len(token))

    def key_of(self, current: u64, earlier: u64, distance: index) -> int:
        """`pair`, for callers that are not compiled."""
        if not 1 <= distance <= 4:
            raise ValueError("a pair's tokens stand 1 to 4 apart")
        return self.pair(current, earlier, distance)
