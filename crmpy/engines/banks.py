"""Which locations of a sparse distributed memory a message's features activate."""

from cython.cimports.crmpy.hamming.words import draw, select
from cython.cimports.crmpy.native import index, u32s, u64s


class Banks:
    """`locations` locations, split into an even `count` of equal banks.

    A feature's place seeds its address, and each 32 bits of that select a location in one bank.
    """

    def __init__(self, count: index, locations: index) -> None:
        self.count = count
        self.size = locations // count
        self.locations: u32s = memoryview(bytearray(4)).cast("I")
        self._addresses: u64s = memoryview(bytearray(8)).cast("Q")

    def activate(self, places: u32s, features: index) -> None:
        """Make locations[count * i + b] the location of places[i] in bank b."""
        needed: index = features * self.count
        if needed > len(self.locations):
            self.locations = memoryview(bytearray(8 * needed)).cast("I")
            self._addresses = memoryview(bytearray(8 * needed)).cast("Q")
        addresses: u64s = self._addresses
        limbs: index = self.count // 2
        at: index
        limb: index
        for at in range(features):
            for limb in range(limbs):
                addresses[at * limbs + limb] = draw(places[at], limb)
        select(addresses, self.count, 32, self.size, self.locations[:needed])
