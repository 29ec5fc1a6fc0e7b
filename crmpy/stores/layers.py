"""One user's store over a shared one: reading sees both, and learning changes only the user's."""

import cython
from cython.cimports.crmpy.features.batch import Features
from cython.cimports.crmpy.native import f32s, i32s, index

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.stores.store import Store


class Layers:
    """Counts add up. Winnow's weights, for which `weighted` is set, multiply."""

    def __init__(self, own: "Store", shared: "Store", weighted: bool) -> None:
        self.name = own.name
        self._own = own
        self._shared = shared
        self._weighted = weighted

    def look_up(self, features: Features) -> bytearray:
        result = self._own.look_up(features)
        if not features.count:
            return result
        below = memoryview(self._shared.look_up(features))
        own: i32s = memoryview(result).cast("i")
        shared: i32s = below.cast("i")
        own_weights: f32s = memoryview(result).cast("f")
        shared_weights: f32s = below.cast("f")
        weighted: cython.bint = self._weighted
        at: index
        for at in range(features.count):
            if own[at] <= 0 or shared[at] <= 0:
                own[at] = max(own[at], shared[at])
            elif weighted:
                own_weights[at] *= shared_weights[at]
            else:
                own[at] += shared[at]
        return result

    def learn(self, features: Features, step: int) -> None:
        self._own.learn(features, step)

    def documents(self) -> int:
        return self._own.documents() + self._shared.documents()

    def total(self) -> float:
        return self._own.total() + self._shared.total()

    def fullness(self) -> float:
        return self._own.fullness()
