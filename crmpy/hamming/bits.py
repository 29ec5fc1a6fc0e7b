"""Words as numpy arrays of 0 and 1, whose last axis runs along the word."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crmpy.hamming.words import draw, fill

Words: TypeAlias = NDArray[np.uint8]
Limbs: TypeAlias = NDArray[np.uint64]


def as_words(words: ArrayLike, bits: int | None = None) -> Words:
    """A caller's word or words, checked."""
    given = np.asarray(words)
    if given.ndim == 0 or not ((given == 0) | (given == 1)).all():
        raise ValueError("a word is an array of 0 and 1")
    if bits is not None and given.shape[-1] != bits:
        raise ValueError(f"expected words of {bits} bits, not {given.shape[-1]}")
    return given.astype(np.uint8, copy=False)


def limb_count(bits: int) -> int:
    return (bits + 63) // 64


def pack(words: Words) -> Limbs:
    packed = np.zeros((*words.shape[:-1], 8 * limb_count(words.shape[-1])), np.uint8)
    packed[..., : (words.shape[-1] + 7) // 8] = np.packbits(words, axis=-1, bitorder="little")
    return packed.view("<u8").astype(np.uint64, copy=False)


def unpack(limbs: Limbs, bits: int) -> Words:
    octets = np.ascontiguousarray(limbs, "<u8").view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=bits, bitorder="little")


def distances_to(table: Limbs, word: Limbs) -> NDArray[np.int64]:
    """The distance from one packed word to each row of a packed table."""
    distances: NDArray[np.int64] = np.bitwise_count(table ^ word).sum(axis=-1, dtype=np.int64)
    return distances


def distance(one: ArrayLike, other: ArrayLike) -> Any:
    """The Hamming distance between two words, or between arrays of words that broadcast."""
    first = as_words(one)
    return np.count_nonzero(first != as_words(other, first.shape[-1]), axis=-1)


def stream(seed: int, purpose: int = 0) -> int:
    """The seed of a stream that is unrelated to those of other seeds and purposes."""
    return draw(seed % (1 << 64), purpose)


def random_numbers(count: int, seed: int) -> Limbs:
    """64-bit numbers that depend on the seed alone, where numpy's may change with its version."""
    numbers = np.empty(count, np.uint64)
    fill(numbers, stream(seed, 1))
    return numbers


def random_orders(count: int, size: int, seed: int) -> NDArray[np.intp]:
    """`count` shuffles of range(size)."""
    return random_numbers(count * size, seed).reshape(count, size).argsort(axis=1, kind="stable")


def random_limbs(count: int, bits: int, seed: int) -> Limbs:
    if count < 0 or bits < 1:
        raise ValueError(f"cannot make {count} words of {bits} bits")
    limbs = random_numbers(count * limb_count(bits), seed).reshape(count, limb_count(bits))
    limbs[:, -1] &= pack(np.ones(bits, np.uint8))[-1]
    return limbs


def random_words(count: int, bits: int, seed: int = 0) -> Words:
    """`count` independent random words."""
    return unpack(random_limbs(count, bits, seed), bits)


def with_noise(words: ArrayLike, flips: int, seed: int = 0) -> Words:
    """A copy with exactly `flips` bits of each word changed."""
    clean = as_words(words)
    bits = clean.shape[-1]
    if not 0 <= flips <= bits:
        raise ValueError(f"flips must be from 0 to {bits}, not {flips}")
    changed = random_orders(clean.size // bits, bits, stream(seed, 2)) < flips
    return clean ^ changed.reshape(clean.shape).astype(np.uint8)
