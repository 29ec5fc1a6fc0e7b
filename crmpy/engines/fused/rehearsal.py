"""The rehearsal memory: the features of some earlier messages, as places in the store.

It holds no text. Half of its slots are for ham and half for spam, and a full half gives up a
message that the model finds easy. The image is 32-bit words: 16 counters, six columns with a word
for each slot, then the records.
"""

import cython
from cython.cimports.crmpy.engines.fused.margin import Margin
from cython.cimports.crmpy.hamming.words import draw
from cython.cimports.crmpy.native import f32, f32s, index, u32, u32s, u64
from cython.cimports.libc.string import memcpy, memset

from crmpy.engines.fused.view_table import MOST_FEATURES, VIEWS

# In 32-bit words. A record is the views' ends, then the places.
COUNTERS = cython.declare(index, 16)
ENDS = cython.declare(index, len(VIEWS) + 1)
PLACES = cython.declare(index, MOST_FEATURES)
COLUMNS = cython.declare(index, 6)
# The counters. HELD, TURN and KEPT have one for each class, and CALIBRATED has three.
HELD = cython.declare(index, 0)
TURN = cython.declare(index, 2)
DRAWS = cython.declare(index, 4)
CLOCK = cython.declare(index, 5)
KEPT = cython.declare(index, 6)
CALIBRATED = cython.declare(index, 8)
# The best of this many slots drawn at random is nearly as good as the best of all.
CANDIDATES = cython.declare(index, 8)
# A unit of margin is worth 20,000 messages of age when evicting, and 100,000 since the last visit.
AGEING = cython.declare(f32, 5e-5)
STALENESS = cython.declare(f32, 1e-5)
_BUCKETS_PER_SLOT = 512
_FEWEST_SLOTS, _MOST_SLOTS = 64, 16384


def size_for(buckets: int) -> int:
    slots = min(max(buckets // _BUCKETS_PER_SLOT, _FEWEST_SLOTS), _MOST_SLOTS)
    return 4 * (COUNTERS + slots * (COLUMNS + ENDS + PLACES))


class Rehearsal:
    """By slot: the message's `serial` number, its `strength` in the weights, the `slack` by which
    it would clear its margin without that strength, the time of its last `visit`, and whether it
    `is_copy` of an earlier message.

    `clock[0]` counts the messages learned, and `calibrated` has both classes' totals and the clock
    as they were at the last calibration.
    A layer's records also hold places in the shared store.
    """

    def __init__(self, buffer: memoryview, layered: bool) -> None:
        words = buffer.cast("I")
        self._stride: index = ENDS + PLACES * (2 if layered else 1)
        self._slots: index = (len(words) - COUNTERS) // (COLUMNS + self._stride) // 2
        if self._slots < 1:
            raise ValueError("the memory is too small")
        size: index = 2 * self._slots
        columns = [words[COUNTERS + at * size :][:size] for at in range(COLUMNS)]
        self._counters: u32s = words[:COUNTERS]
        self._columns: u32s = words[COUNTERS:]
        self.calibrated: u32s = words[CALIBRATED : CALIBRATED + 3]
        self.clock: u32s = words[CLOCK : CLOCK + 1]
        self.serial: u32s = columns[0]
        self.visit: u32s = columns[1]
        self.strength: f32s = columns[2].cast("B").cast("f")
        self.slack: f32s = columns[3].cast("B").cast("f")
        self.is_copy: u32s = columns[4]
        self._ordinal: u32s = columns[5]
        self._records: u32s = words[COUNTERS + COLUMNS * size :]

    def _random(self) -> u64:
        self._counters[DRAWS] += 1
        return draw(1, self._counters[DRAWS]) >> 1

    def held(self, spam: cython.bint) -> index:
        return min(cython.cast(index, self._counters[HELD + spam]), self._slots)

    def _ease(self, slot: index) -> f32:
        """Age counts too, or the hard cases of years ago would hold the memory for ever."""
        age: u32 = self.clock[0] - self.serial[slot]
        slack: f32 = self.slack[slot]
        return -1e30 if self.is_recent(slot) else slack + AGEING * age

    def is_recent(self, slot: index) -> cython.bint:
        """The latest quarter of a class's slots are a fair sample, since none is given up."""
        later: u32 = self._counters[KEPT + (slot >= self._slots)] - self._ordinal[slot]
        return later < self._slots // 4

    def kept(self, spam: cython.bint) -> index:
        """How many messages of a class have ever had a slot."""
        return cython.cast(index, self._counters[KEPT + spam])

    def first_slot(self, spam: cython.bint) -> index:
        return spam * self._slots

    def keep(self, margin: Margin, spam: cython.bint) -> index:
        """Give a slot to the message that `margin` holds."""
        slot: index = spam * self._slots + self.held(spam)
        if self.held(spam) < self._slots:
            self._counters[HELD + spam] += 1
        else:
            slot -= 1 + self._random() % self._slots
            for _ in range(CANDIDATES):
                other: index = spam * self._slots + self._random() % self._slots
                slot = other if self._ease(other) > self._ease(slot) else slot
        self.clock[0] += 1
        self.serial[slot] = self.visit[slot] = self.clock[0]
        self.strength[slot] = self.slack[slot] = 0
        self._counters[KEPT + spam] += 1
        self._ordinal[slot] = self._counters[KEPT + spam]
        record = cython.address(self._records[slot * self._stride])
        memset(record, 0, 4 * self._stride)
        memcpy(record, cython.address(margin.ends[0]), 4 * len(margin.ends))
        size: index = 4 * margin.own.count
        memcpy(record + ENDS, cython.address(margin.own.place[0]), size)
        if margin.shared_store is not None:
            memcpy(record + ENDS + PLACES, cython.address(margin.shared.place[0]), size)
        return slot

    def recall(self, slot: index, margin: Margin) -> None:
        """Put a slot's message into `margin`."""
        record = cython.address(self._records[slot * self._stride])
        count: u32 = 0
        view: index
        for view in range(len(margin.ends)):
            count = min(max(record[view], count), PLACES)
            margin.ends[view] = count
        margin.own.count = margin.shared.count = count
        memcpy(cython.address(margin.own.place[0]), record + ENDS, 4 * count)
        if margin.shared_store is not None:
            memcpy(cython.address(margin.shared.place[0]), record + ENDS + PLACES, 4 * count)

    def next_in_turn(self, spam: cython.bint) -> index:
        turn: index = (self._counters[TURN + spam] + 1) % self.held(spam)
        self._counters[TURN + spam] = turn
        return spam * self._slots + turn

    def most_needed(self, spam: cython.bint) -> index:
        """Of a few slots drawn at random, the nearest to its margin, else the stalest."""
        best: index = spam * self._slots
        least: f32 = 1e30
        for _ in range(CANDIDATES):
            slot: index = spam * self._slots + self._random() % self.held(spam)
            calm: f32 = max(self.slack[slot], 0) - STALENESS * (self.clock[0] - self.visit[slot])
            if calm < least:
                best, least = slot, calm
        return best

    def find(self, spam: cython.bint, serial: index) -> index:
        """The slot of a message, or -1 if it is no longer held."""
        slot: index
        for slot in range(spam * self._slots, spam * self._slots + self.held(spam)):
            if self.serial[slot] == serial:
                return slot
        return -1

    def drop(self, slot: index) -> None:
        """Wipe a slot, filling the gap with the last one."""
        spam: cython.bint = slot >= self._slots
        self._counters[HELD + spam] = self.held(spam) - 1
        last: index = spam * self._slots + self.held(spam)
        record = cython.address(self._records[last * self._stride])
        if slot != last:
            memcpy(cython.address(self._records[slot * self._stride]), record, 4 * self._stride)
        memset(record, 0, 4 * self._stride)
        size: index = 2 * self._slots
        column: index
        for column in range(COLUMNS):
            self._columns[column * size + slot] = self._columns[column * size + last]
            self._columns[column * size + last] = 0
