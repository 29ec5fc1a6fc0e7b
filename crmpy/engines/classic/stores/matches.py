"""The features of a batch that some class has learned. Only these few move a score."""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.native import f64s, i32, i32s, index, u8s, u32s
from cython.cimports.libc.string import memset

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.engines.classic.stores.store import Store


class Matches:
    """Match m, for m below `count`, is the feature places[m]. places[count] ends the batch.

    Class k has values[m * classes + k] for it, as `Store.look_up` gives that. `evidence` is room
    for a classifier to weigh those values, in the same order. All are reused from text to text.

    Between `start` and `find`, a classifier may clear counted[i] to have feature i passed over.
    """

    def __init__(self) -> None:
        self.count = self.classes = 0

    def start(self, features: index, classes: index) -> None:
        if classes != self.classes or features >= len(self.places):
            # Doubling makes the next message fit, as a rule, once there has been a first.
            room: index = (2 * features if self.classes else features) + 1
            self.classes = classes
            self.counted: u8s = bytearray(room)
            self.places: u32s = memoryview(bytearray(4 * room)).cast("I")
            self.values: i32s = memoryview(bytearray(4 * room * classes)).cast("i")
            self.evidence: f64s = memoryview(bytearray(8 * room * classes)).cast("d")
        memset(cython.address(self.counted[0]), 1, features)

    def find(self, features: Features, stores: "Sequence[Store]") -> None:
        total: index = features.count
        classes: index = len(stores)
        rows: i32s = memoryview(bytearray().join([s.look_up(features) for s in stores])).cast("i")
        places: u32s = self.places
        values: i32s = self.values
        counted: u8s = self.counted
        count: index = 0
        at: index
        k: index
        for at in range(total):
            unknown: i32 = -1
            for k in range(classes):
                values[count * classes + k] = rows[k * total + at]
                unknown &= rows[k * total + at]
            places[count] = at
            count += counted[at] & (unknown >= 0)
        places[count] = total
        self.count = count
