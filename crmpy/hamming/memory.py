"""Kanerva's sparse distributed memory, with two ways of activating its locations."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crmpy.hamming.bits import (
    Words,
    as_words,
    distances_to,
    pack,
    random_limbs,
    random_orders,
    stream,
)
from crmpy.hamming.theory import radius_for
from crmpy.hamming.words import select

COUNTER_LIMIT = 127
MOST_COUNTERS = 1 << 32


class Memory(ABC):
    """Locations that each hold one counter for every bit of a data word."""

    def __init__(self, bits: int, locations: int, data_bits: int | None) -> None:
        self.bits = bits
        self.data_bits = bits if data_bits is None else data_bits
        if min(bits, locations, self.data_bits) < 1:
            raise ValueError("a memory needs at least one location and one bit")
        if locations * max(bits, self.data_bits) > MOST_COUNTERS:
            raise ValueError(f"locations times bits must be at most {MOST_COUNTERS}")
        self.counters = np.zeros((locations, self.data_bits), np.int8)

    @abstractmethod
    def _activate(self, address: Words) -> NDArray[np.intp]: ...

    def activated(self, address: ArrayLike) -> NDArray[np.intp]:
        """The numbers of the locations that one address activates."""
        word = as_words(address, self.bits)
        if word.ndim != 1:
            raise ValueError("give one address")
        return self._activate(word)

    def write(self, addresses: ArrayLike, data: ArrayLike | None = None) -> None:
        """Store a data word at each address, or with no data, the address itself."""
        places = as_words(addresses, self.bits)
        words = as_words(places if data is None else data, self.data_bits)
        if places.shape[:-1] != words.shape[:-1]:
            raise ValueError("give one data word for each address")
        for at in np.ndindex(places.shape[:-1]):
            active = self._activate(places[at])
            totals = self.counters[active] + (2 * words[at].astype(np.int16) - 1)
            self.counters[active] = totals.clip(-COUNTER_LIMIT, COUNTER_LIMIT)

    def read(self, addresses: ArrayLike) -> Words:
        """For each address, the word that its locations vote for. A tie gives 0."""
        places = as_words(addresses, self.bits)
        words = np.empty((*places.shape[:-1], self.data_bits), np.uint8)
        for at in np.ndindex(places.shape[:-1]):
            words[at] = self.counters[self._activate(places[at])].sum(axis=0, dtype=np.int64) > 0
        return words

    def recall(self, cues: ArrayLike, reads: int = 10) -> Words:
        """Clean up noisy words: read again from each result until it settles, or `reads` times."""
        if self.data_bits != self.bits:
            raise ValueError("recall needs data words as long as the addresses")
        words = as_words(cues, self.bits).copy()
        for at in np.ndindex(words.shape[:-1]):
            for _ in range(reads):
                result = self.read(words[at])
                if np.array_equal(result, words[at]):
                    break
                words[at] = result
        return words


class RadiusMemory(Memory):
    """An address activates every location whose own random address is within `radius` of it.

    Each access scans all the locations. The default radius activates about the square root of
    their number: for a million locations of 1,000 bits it is Kanerva's 451.
    """

    def __init__(
        self,
        bits: int,
        locations: int,
        radius: int | None = None,
        *,
        data_bits: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(bits, locations, data_bits)
        self.radius = radius_for(bits, locations**-0.5) if radius is None else radius
        if not 0 <= self.radius <= bits:
            raise ValueError(f"radius must be from 0 to {bits}, not {radius}")
        # Column order lets numpy sum over the limbs a whole column at a time.
        self._addresses = np.asfortranarray(random_limbs(locations, bits, stream(seed, 3)))

    def _activate(self, address: Words) -> NDArray[np.intp]:
        return np.flatnonzero(distances_to(self._addresses, pack(address)) <= self.radius)


class BankedMemory(Memory):
    """In each of `banks` banks, `width` fixed bits of an address pick one of 2**width locations.

    This is Jaeckel's and Karlsson's selected-coordinate design. Its time per access does not
    depend on the number of locations.
    """

    def __init__(
        self, bits: int, banks: int, width: int, *, data_bits: int | None = None, seed: int = 0
    ) -> None:
        if not 1 <= width <= min(bits, 32):
            raise ValueError(f"width must be from 1 to {min(bits, 32)}, not {width}")
        super().__init__(bits, banks << width, data_bits)
        self.coordinates = random_orders(banks, bits, stream(seed, 4))[:, :width]

    def _activate(self, address: Words) -> NDArray[np.intp]:
        banks, width = self.coordinates.shape
        fields = np.zeros((banks, 32), np.uint8)
        fields[:, -width:] = address[self.coordinates]
        locations = np.empty(banks, np.uint32)
        select(pack(fields.reshape(-1)), banks, 32, 1 << width, locations)
        return locations.astype(np.intp)
