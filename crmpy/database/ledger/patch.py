"""Differences between two states of a model file, and the digest that follows them.

A patch is a list of runs. Each run is a 64-bit header, (first word << 20) | word count, followed
by that many 64-bit words of new content. A file whose size is no multiple of 8 ends in a short
word, which counts as padded with zeros.
"""

import cython
from cython.cimports.crmpy.native import const_u8s, index, u8s, u64, u64s
from cython.cimports.libc.string import memcmp, memcpy

WORD = cython.declare(index, 8)
BLOCK_WORDS = cython.declare(index, 32)  # Compared at once, as most are unchanged.
COUNT_BITS = cython.declare(u64, 20)
COUNT_MASK = cython.declare(u64, 0xFFFFF)
PAGE = cython.declare(index, 4096)
WINDOW = 1 << 20  # The bytes that one patch covers: its runs' counts must fit in COUNT_BITS.


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _word(image: const_u8s, at: index) -> u64:
    word: u64 = 0
    if (at + 1) * 8 <= len(image):
        memcpy(cython.address(word), cython.address(image[at * 8]), 8)
    else:
        memcpy(cython.address(word), cython.address(image[at * WORD]), len(image) - at * WORD)
    return word


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _share(word: u64, at: u64) -> u64:
    """What one word adds to the digest. Zero adds nothing, so a blank file needs no patch."""
    multiplier: u64 = 0x9E3779B97F4A7C15
    mixed: u64 = (word + at * multiplier) * multiplier
    mixed = (mixed ^ (mixed >> 32)) * multiplier
    return (mixed ^ (mixed >> 32)) * (word != 0)


def digest(image: const_u8s) -> int:
    """A 64-bit sum over the words, so that `diff` can bring it up to date from the changes."""
    total: u64 = 0
    at: index
    word: u64 = 0
    whole: index = len(image) // 8
    for at in range(whole):
        memcpy(cython.address(word), cython.address(image[8 * at]), 8)
        total += _share(word, at)
    return total + (_share(_word(image, whole), whole) if len(image) % 8 else 0)


def diff(old: const_u8s, new: const_u8s, offset: index, out: u64s) -> tuple[int, int]:
    """Write into `out` the patch that turns `old` into `new`, which lie `offset` bytes into a file.

    Gives the patch's size in bytes and what it adds to the digest. `out` needs one word more
    than `new` has, and `new` at most WINDOW bytes.
    """
    words: index = (len(new) + WORD - 1) // WORD
    if len(old) != len(new) or len(out) <= words or len(new) > WINDOW or offset % WORD:
        raise ValueError("these windows cannot be compared")
    first: index = offset // WORD
    added: u64 = 0
    used: index = 0
    header: index = 0
    run_end: index = -1
    block: index
    at: index
    for block in range((words + BLOCK_WORDS - 1) // BLOCK_WORDS):
        start: index = block * BLOCK_WORDS
        size: index = min(BLOCK_WORDS * WORD, len(new) - start * WORD)
        if not memcmp(cython.address(old[start * WORD]), cython.address(new[start * WORD]), size):
            continue
        for at in range(start, min(start + BLOCK_WORDS, words)):
            before: u64 = _word(old, at)
            after: u64 = _word(new, at)
            if before == after:
                continue
            added += _share(after, first + at) - _share(before, first + at)
            if at != run_end:
                header = used
                out[header] = (first + at) << COUNT_BITS
                used += 1
            out[header] += 1
            out[used] = after
            used += 1
            run_end = at + 1
    return used * WORD, added


def spans(patch: const_u8s) -> list[tuple[int, int]]:
    """The byte ranges that cover a patch's changes, joined where under a page lies between."""
    found = []
    start: index = 0
    end: index = 0
    read: index = 0
    while read < len(patch) // WORD:
        header: u64 = _word(patch, read)
        first: index = (header >> COUNT_BITS) * WORD
        if not read or first - end >= PAGE:
            if read:
                found.append((start, end))
            start = first
        end = first + (header & COUNT_MASK) * WORD
        read += 1 + (header & COUNT_MASK)
    return [*found, (start, end)] if read else found


def apply(patch: const_u8s, image: u8s) -> None:
    """Write a patch into `image`. One that does not fit raises ValueError."""
    read: index = 0
    while read < len(patch):
        header: u64 = _word(patch, read // WORD)
        first: index = (header >> COUNT_BITS) * WORD
        size: index = (header & COUNT_MASK) * WORD
        read += WORD
        if size == 0 or read + size > len(patch) or first + size >= len(image) + WORD:
            raise ValueError("a patch does not fit its file")
        target = cython.address(image[first])
        memcpy(target, cython.address(patch[read]), min(size, len(image) - first))
        read += size
