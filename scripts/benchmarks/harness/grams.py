"""A peer that is no program: a linear learner on runs of four bytes, which is strong on some mail.

Its features are the distinct runs in a message's first 3,000 raw bytes, at unit length, and it
learns by the passive-aggressive rule (Crammer and others, 2006).
"""

from collections.abc import Iterable

import numpy as np

_BYTES_READ = 3000
_HASH_BITS = 24


def online(mail: Iterable[tuple[bytes, bool]]) -> list[float]:
    """Each message's score before it is learned. Higher is ham."""
    weights, scores = np.zeros(1 << _HASH_BITS), []
    for message, spam in mail:
        text = message[:_BYTES_READ].ljust(4)
        runs = np.ndarray(len(text) - 3, "<u4", text, strides=(1,))
        places = np.unique(runs * np.uint32(0x9E3779B1) >> np.uint32(32 - _HASH_BITS))
        value, side = len(places) ** -0.5, -1 if spam else 1
        scores.append(float(weights[places].sum() * value))
        weights[places] += side * max(0, 1 - side * scores[-1]) * value
    return scores
