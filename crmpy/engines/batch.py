"""The features of one text, as the arrays that pass from stage to stage."""

from cython.cimports.crmpy.native import index, u8s, u64s


class Features:
    """Feature i, for i below `count`, has the key (h1[i], h2[i]) and the kind kind[i].

    What a kind means is up to the classifier. One batch is reused from message to message:
    set `count` to 0, `reserve` room, then write.
    """

    def __init__(self) -> None:
        self.count = 0
        self.h1: u64s = memoryview(bytearray(8)).cast("Q")
        self.h2: u64s = memoryview(bytearray(8)).cast("Q")
        self.kind: u8s = bytearray(1)

    def reserve(self, extra: index) -> None:
        """Make room for `extra` more features, keeping those that are there."""
        kept: index = self.count
        if kept + extra <= len(self.kind):
            return
        capacity: index = max(kept + extra, 2 * len(self.kind))
        h1: u64s = memoryview(bytearray(8 * capacity)).cast("Q")
        h2: u64s = memoryview(bytearray(8 * capacity)).cast("Q")
        kind: u8s = bytearray(capacity)
        if kept:
            h1[:kept] = self.h1[:kept]
            h2[:kept] = self.h2[:kept]
            kind[:kept] = self.kind[:kept]
        self.h1, self.h2, self.kind = h1, h2, kind

    def __len__(self) -> int:
        return self.count
