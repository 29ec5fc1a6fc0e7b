"""From tokens to features: each token with some of the four before it.

A window function fills a batch with the two sums that `hashing` describes. `narrow_keys` or
`wide_keys` then turns the sums into what a bucket holds. Where a scheme has no second word,
h2 repeats h1.
"""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.engines.classic.tokens import Tokens
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.native import index, u8p, u32, u64, u64p, u64s

# Stands for the tokens before the text, and for a key of 0, which would mean an empty bucket.
FILLER = cython.declare(u32, 0xDEADBEEF)


def singles(tokens: Tokens, features: Features) -> None:
    """OSB's unigrams, which are of the same kind as pairs of neighbours."""
    features.count = 0
    features.reserve(tokens.count)
    at: index
    for at in range(tokens.count):
        features.h1[at] = features.h2[at] = tokens.hashes[at]
        features.kind[at] = 1
    features.count = tokens.count


def pairs(tokens: Tokens, features: Features, lag: index = 0) -> None:
    """Four pairs a token, whose kind is their distance. OSBF's second factors lag by one."""
    features.count = 0
    features.reserve(4 * tokens.count)
    scheme: Scheme = tokens.scheme
    hashes: u64s = tokens.hashes
    h1: u64s = features.h1
    h2: u64s = features.h2
    kind: u8p = cython.address(features.kind[0])
    count: index = tokens.count
    own: u64 = scheme.second_factor[0]
    distance: index
    at: index
    for at in range(count):
        current: u64 = hashes[at]
        for distance in range(1, 5):
            earlier: u64 = hashes[at - distance] if at >= distance else FILLER
            second: u64 = scheme.second_factor[distance - lag]
            h1[4 * at + distance - 1] = current + scheme.first_factor[distance] * earlier
            h2[4 * at + distance - 1] = own * current + second * earlier
    for at in range(count):
        for distance in range(1, 5):
            kind[4 * at + distance - 1] = distance
    features.count = 4 * count


def phrases(tokens: Tokens, features: Features, reach: index, start: index, stop: index) -> None:
    """Each token of a range, with every subset of the `reach` before it.

    The kind has a bit for each of those.
    """
    count: index = (min(stop, tokens.count) - start) << reach
    features.count = 0
    features.reserve(count)
    # A constant lets the C compiler unroll the loops for the usual case.
    if reach == 4:
        _fill_phrases(tokens, features, 4, start, count >> 4)
    else:
        _fill_phrases(tokens, features, reach, start, count >> reach)
    kind: u8p = cython.address(features.kind[0])
    at: index
    for at in range(count):
        kind[at] = at & ((1 << reach) - 1)
    features.count = count


@cython.cfunc
@cython.inline
def _fill_phrases(
    tokens: Tokens, features: Features, reach: index, start: index, count: index
) -> None:
    scheme: Scheme = tokens.scheme
    hashes: u64s = tokens.hashes
    h1: u64s = features.h1
    h2: u64s = features.h2
    at: index
    distance: index
    subset: index
    for at in range(start, start + count):
        alone: index = (at - start) << reach
        h1[alone] = hashes[at]
        h2[alone] = scheme.second_factor[0] * hashes[at]
        for distance in range(1, reach + 1):
            earlier: u64 = hashes[at - distance] if at >= distance else FILLER
            first: u64 = scheme.first_factor[distance] * earlier
            second: u64 = scheme.second_factor[distance] * earlier
            bit: index = 1 << (distance - 1)
            for subset in range(bit):
                h1[alone + bit + subset] = h1[alone + subset] + first
                h2[alone + bit + subset] = h2[alone + subset] + second


def narrow_keys(scheme: Scheme, features: Features) -> None:
    """The two 32-bit halves of the scheme's key."""
    # Constants let the C compiler leave out most steps for CRM114's own scheme.
    whole: u64 = 0xFFFFFFFF
    if scheme.first_mask == whole and scheme.second_mask == whole:
        _narrow(features, whole, whole, False)
    else:
        _narrow(features, scheme.first_mask, scheme.second_mask, scheme.name == "h1")


@cython.cfunc
@cython.inline
def _narrow(features: Features, first_mask: u64, second_mask: u64, one_word: cython.bint) -> None:
    h1: u64p = cython.address(features.h1[0])
    h2: u64p = cython.address(features.h2[0])
    filler: u64 = FILLER
    at: index
    for at in range(features.count):
        first: u64 = h1[at] & first_mask
        low: u64 = first & cython.cast(u64, 0xFFFFFFFF)
        high: u64 = low if one_word else first >> 32 | h2[at] & second_mask
        # Only 0 borrows. Unlike a comparison, this suits every processor's vector unit.
        high |= (high - 1) >> 32 & filler
        h1[at] = high if one_word else low
        h2[at] = high


def wide_keys(scheme: Scheme, features: Features) -> None:
    """OSBF's 64-bit words. Under h1h2 it keeps both sums whole."""
    two_words: cython.bint = scheme.name == "h1h2"
    if two_words and scheme.first_mask == scheme.second_mask == 0xFFFFFFFF:
        return
    at: index
    for at in range(features.count):
        features.h1[at] &= scheme.first_mask
        features.h2[at] = features.h2[at] & scheme.second_mask if two_words else features.h1[at]
