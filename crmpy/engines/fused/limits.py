"""What a verdict may not be, whatever the odds. Each limit is a promise in the manual."""

import cython
from cython.cimports.crmpy.engines.fused.decision import squeezed
from cython.cimports.crmpy.native import f64

# Verdicts go by the pR as printed, to two decimals.
_JUST_PAST = cython.declare(f64, 0.02)
# Limited scores are squeezed into this much of the unsure band, which keeps them in order.
_SQUEEZE = 0.3
# A threshold beyond this means "never give this verdict", even to a message that was trained.
_FARTHEST_THRESHOLD = 30


class Limits:
    def __init__(self, good_threshold: float, spam_threshold: float) -> None:
        self._good, self._spam = good_threshold, spam_threshold
        self._width = max(min(_SQUEEZE, good_threshold - spam_threshold - 2 * _JUST_PAST), 0)

    def not_good(self, pr: float) -> float:
        return squeezed(pr, self._good - _JUST_PAST, self._width)

    def not_spam(self, pr: float) -> float:
        return -squeezed(-pr, -self._spam - _JUST_PAST, self._width)

    def as_trained(self, pr: float, spam: bool) -> float:
        """A message that was trained gets its label's verdict."""
        if spam and self._spam >= -_FARTHEST_THRESHOLD:
            return min(pr, self._spam - _JUST_PAST)
        if not spam and self._good <= _FARTHEST_THRESHOLD:
            return max(pr, self._good + _JUST_PAST)
        return pr
