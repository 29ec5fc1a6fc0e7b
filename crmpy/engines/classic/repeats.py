"""Thinning out a batch: mostly counting a feature once, in each of the ways that CRM114 does."""

import os

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.native import i32s, index, u8s, u32, u32s, u64, u64s

# Secret, so that no text can be made to collide in `_first_occurrences`. No result depends on it.
_MIXER = cython.declare(u64, int.from_bytes(os.urandom(8)) | 1)


def _first_occurrences(features: Features) -> i32s:
    """For each feature, the place of the first one with its key."""
    h1: u64s = features.h1
    h2: u64s = features.h2
    bits: index = 4
    while 1 << bits < 4 * features.count:
        bits += 1
    last_slot: u64 = (cython.cast(u64, 1) << bits) - 1
    # A place plus one, or 0 while empty.
    table: u32s = memoryview(bytearray(4 * (last_slot + 1))).cast("I")
    first: i32s = memoryview(bytearray(4 * features.count + 4)).cast("i")
    at: index
    for at in range(features.count):
        mixed: u64 = (h1[at] * _MIXER + h2[at]) * _MIXER
        slot: u64 = (mixed ^ mixed >> 32) * _MIXER >> (64 - bits)
        while table[slot] and (h1[table[slot] - 1] != h1[at] or h2[table[slot] - 1] != h2[at]):
            slot = (slot + 1) & last_slot
        if not table[slot]:
            table[slot] = at + 1
        first[at] = table[slot] - 1
    return first


def drop_repeats(features: Features) -> None:
    """Keep the first feature of each key, in the order of the text."""
    first: i32s = _first_occurrences(features)
    at: index
    for at in range(features.count):
        first[at] = first[at] == at
    keep_at_least(features, first, 1)


def keep_at_least(features: Features, values: i32s, least: index) -> None:
    """Keep the features whose value is at least `least`, in their order."""
    h1: u64s = features.h1
    h2: u64s = features.h2
    kind: u8s = features.kind
    kept: index = 0
    at: index
    for at in range(features.count):
        h1[kept] = h1[at]
        h2[kept] = h2[at]
        kind[kept] = kind[at]
        kept += values[at] >= least
    features.count = kept


def sort_unique(features: Features) -> None:
    """Sort narrow keys by (h1, h2) and keep one of each. The kinds no longer apply."""
    keys: u64s = features.h1
    spare: u64s = features.h2
    starts: u32s = memoryview(bytearray(4 * 256 * 8)).cast("I")
    count: index = features.count
    at: index
    byte: index
    for at in range(count):
        key: u64 = keys[at] << 32 | spare[at]
        keys[at] = key
        for byte in range(8):
            starts[256 * byte + (key >> 8 * byte & 255)] += 1
    for byte in range(8):
        before: u32 = 0
        for at in range(256 * byte, 256 * byte + 256):
            size: u32 = starts[at]
            starts[at] = before
            before += size
        for at in range(count):
            key = keys[at]
            digit: index = 256 * byte + (key >> 8 * byte & 255)
            spare[starts[digit]] = key
            starts[digit] += 1
        keys, spare = spare, keys
    kept: index = 0
    previous: u64 = 0
    for at in range(count):
        key = keys[at]
        keys[kept] = key >> 32
        spare[kept] = cython.cast(u32, key)
        kept += key != previous
        previous = key
    features.count = kept
