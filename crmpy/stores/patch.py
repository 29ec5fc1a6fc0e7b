"""Differences between two states of a model file, and the digest that follows them.

A patch is a list of runs. Each run is a 64-bit header, (first word << 16) | word count, followed
by that many 64-bit words of new content. A file whose size is no multiple of 8 ends in a short
word, which counts as padded with zeros.
"""

import cython
from cython.cimports.crmpy.native import const_u8s, index, u8s, u64, u64s
from cython.cimports.libc.string import memcmp, memcpy

WORD = cython.declare(index, 8)
BLOCK_WORDS = cython.declare(index, 32)
LONGEST_RUN = cython.declare(u64, 0xFFFF)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _word(image: const_u8s, at: index) -> u64:
    word: u64 = 0
    if (at + 1) * WORD <= len(image):
        memcpy(cython.address(word), cython.address(image[at * WORD]), 8)
    else:
        memcpy(cython.address(word), cython.address(image[at * WORD]), len(image) - at * WORD)
    return word


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _share(word: u64, at: u64) -> u64:
    """What one word adds to the digest. Zero adds nothing, and no two values add the same."""
    multiplier: u64 = 0x9E3779B97F4A7C15
    mixed: u64 = word * multiplier
    return (mixed ^ (mixed >> 32)) * ((2 * at + 1) * multiplier)


def digest(image: const_u8s) -> int:
    """A 64-bit sum over the words, so that `diff` can bring it up to date from the changes."""
    total: u64 = 0
    at: index
    for at in range((len(image) + WORD - 1) // WORD):
        total += _share(_word(image, at), at)
    return total


def diff(old: const_u8s, new: const_u8s, old_digest: u64) -> tuple[bytearray, int]:
    """The patch that turns `old` into `new`, and the digest of `new`."""
    if len(old) != len(new):
        raise ValueError("a patch cannot change a file's size")
    words: index = (len(new) + WORD - 1) // WORD
    patch = bytearray(1 << 16)
    out: u64s = memoryview(patch).cast("Q")
    total: u64 = old_digest
    used: index = 0
    header: index = 0
    run_end: index = -1
    start: index = -BLOCK_WORDS
    at: index
    while start + BLOCK_WORDS < words:
        start += BLOCK_WORDS
        size: index = min(BLOCK_WORDS * WORD, len(new) - start * WORD)
        if not memcmp(cython.address(old[start * WORD]), cython.address(new[start * WORD]), size):
            continue
        if used + 2 * BLOCK_WORDS > len(out):
            patch = patch * 2
            out = memoryview(patch).cast("Q")
        for at in range(start, min(start + BLOCK_WORDS, words)):
            before: u64 = _word(old, at)
            after: u64 = _word(new, at)
            if before == after:
                continue
            total += _share(after, at) - _share(before, at)
            if at != run_end or out[header] & LONGEST_RUN == LONGEST_RUN:
                header = used
                out[header] = at << 16
                used += 1
            out[header] += 1
            out[used] = after
            used += 1
            run_end = at + 1
    return patch[: used * WORD], total


def apply(patch: const_u8s, image: u8s) -> None:
    """Write a patch into `image`. One that does not fit raises ValueError."""
    read: index = 0
    while read < len(patch):
        header: u64 = _word(patch, read // WORD)
        first: index = (header >> 16) * WORD
        size: index = (header & LONGEST_RUN) * WORD
        read += WORD
        if size == 0 or read + size > len(patch) or first + size >= len(image) + WORD:
            raise ValueError("a patch does not fit its file")
        target = cython.address(image[first])
        memcpy(target, cython.address(patch[read]), min(size, len(image) - first))
        read += size
