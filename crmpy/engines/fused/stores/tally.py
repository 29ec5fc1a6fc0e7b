"""What `fused` asks of a store: for each feature, a count for each class and a weight.

A store is made from the part of an image after its header, which may be read-only and may hold
anything. All zeros is an empty store. Each call handles all the features of one message.
"""

import cython
from cython.cimports.crmpy.native import f32, f32s, index, u16s, u32s, u64s


class Tallies:
    """Columns for the `count` features of one message, reused from message to message.

    A place is the store's own 32-bit handle on a feature. Places are kept for rehearsal, so a
    store must bear with one that is years old, or damaged. `spare` is for its own use.
    """

    def __init__(self) -> None:
        self.place: u32s = memoryview(bytearray(4)).cast("I")
        self.resize(256)
        self.count = 0

    def resize(self, count: index) -> None:
        """Hold `count` features. The columns' content is lost."""
        self.count = count
        if count > len(self.place):
            self.place = memoryview(bytearray(8 * count)).cast("I")
            self.spare: u64s = memoryview(bytearray(16 * count)).cast("Q")
            self.spam: u16s = memoryview(bytearray(4 * count)).cast("H")
            self.ham: u16s = memoryview(bytearray(4 * count)).cast("H")
            self.weight: f32s = memoryview(bytearray(8 * count)).cast("f")
            self.value: f32s = memoryview(bytearray(8 * count)).cast("f")


class TallyStore:
    def locate(self, keys: u64s, tallies: Tallies, create: cython.bint) -> None:
        """Fill `place` from well-mixed keys. Nothing is written unless `create` is set."""
        raise NotImplementedError

    def read(self, tallies: Tallies) -> None:
        """Fill `spam`, `ham` and `weight` from `place`. An unknown feature reads as zeros."""
        raise NotImplementedError

    def look_up(self, keys: u64s, tallies: Tallies) -> None:
        """As `locate` and then `read`, for a caller that has no use for `place`."""
        self.locate(keys, tallies, False)
        self.read(tallies)

    def tally(self, tallies: Tallies, spam: cython.bint, step: index) -> None:
        """Add 1 or -1 to one class's count at each place, staying within 0 to 65,535."""
        raise NotImplementedError

    def adjust(self, tallies: Tallies, step: f32) -> None:
        """Add `step * value` to the weight at each place. Weights need a range of 4 either way."""
        raise NotImplementedError

    def halve(self, spam: cython.bint) -> None:
        """Halve all of one class's counts, which keeps them from overflowing."""
        raise NotImplementedError

    def fullness(self) -> float:
        """The share of the store that is in use."""
        raise NotImplementedError
