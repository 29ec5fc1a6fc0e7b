"""Learning: count the message, then take steps of dual coordinate descent on the weights.

A message's step is judged with its own counts left out, so that the weights learn to correct the
vote on mail that it has not seen. Rehearsing earlier messages, of each class in turn, leads the
weights to much the same place in whatever order the mail came (Hsieh and others, ICML 2008).
"""

import cython
from cython.cimports.crmpy.engines.fused.margin import Margin
from cython.cimports.crmpy.engines.fused.rehearsal import Rehearsal
from cython.cimports.crmpy.native import f32s, f64, index, u32s, u64s
from cython.cimports.libc.math import fabs, sqrt

from crmpy.engines.fused.calibration import bars_for, evidence_of
from crmpy.errors import DatabaseError

# After each message come REHEARSALS + EXTRA_WHILE_YOUNG / (the smaller class's size + 20) earlier
# ones, and more if it had to be given strength. More cost time, and ranked the corpora no better.
REHEARSALS = cython.declare(index, 2)
EXTRA_AFTER_A_SURPRISE = cython.declare(index, 10)
EXTRA_WHILE_YOUNG = cython.declare(f64, 150)
ROUNDS_AFTER_UNLEARNING = cython.declare(index, 8)
# The 1 / 2C of a machine with squared hinge loss: a message may fall short of its margin by this
# times its strength, so that a wrong label cannot bend the weights without end.
SOFTNESS = cython.declare(f64, 0.3)
# A smaller change of margin would be lost in rounding the weights.
SMALLEST_MOVE = cython.declare(f64, 0.01)
MOST_STRENGTH = cython.declare(f64, 30)  # As much as a receipt holds.
MOST_COUNTED = cython.declare(index, 30_000)  # Counts have 16 bits, and a layer adds two.
# However lopsided the training, ham and spam are taken at least to their default verdicts.
LEAST_HAM_MARGIN = cython.declare(f64, 0.26)
LEAST_SPAM_MARGIN = cython.declare(f64, 0.66)
# Setting the bars takes as long as learning some 50 messages.
LONGEST_UNCALIBRATED = cython.declare(index, 1024)
# From the first verdicts until a class has some dozens, each of its messages moves all margins.
FEW_FROM = cython.declare(index, 10)
FEW_UNTIL = cython.declare(index, 48)
EARLY_GROWTH = cython.declare(f64, 0.05)
LATER_GROWTH = cython.declare(f64, 0.35)


@cython.final
@cython.cclass
class Learner:
    _margin: Margin
    _memory: Rehearsal
    _totals: u32s
    _bars: f32s

    def __init__(self, margin: Margin, totals: memoryview, memory: memoryview, bars: f32s) -> None:
        self._bars = bars
        self._margin = margin
        self._totals = totals
        try:
            self._memory = Rehearsal(memory, margin.shared_store is not None)
        except ValueError as error:
            raise DatabaseError("fused.memory has the wrong size: run crmpy rebuild") from error

    def count(self, spam: cython.bint) -> None:
        """Count the message that the margin holds."""
        if self._totals[spam] >= MOST_COUNTED:
            self._margin.store.halve(spam)
            self._totals[spam] //= 2
        self._margin.store.tally(self._margin.own, spam, 1)
        self._totals[spam] += 1

    def weigh(self, spam: cython.bint, likeness: f64, strength: f64) -> tuple[int, float]:
        """Fit the weights to the counted message in hand. Gives its serial number and strength."""
        memory: Rehearsal = self._memory
        slot: index = memory.keep(self._margin, spam)
        memory.likeness[slot], memory.strength[slot] = likeness, strength
        self._step(slot, spam)
        self._rehearse(self._strength(slot) > 0)
        self._calibrate_if_due()
        return memory.serial[slot], self._strength(slot)

    def unlearn(
        self, keys: u64s, ends: u32s, spam: cython.bint, serial: index, strength: f64
    ) -> None:
        margin: Margin = self._margin
        slot: index = self._memory.find(spam, serial)
        margin.locate(keys, ends, False)
        if slot >= 0:
            strength = self._strength(slot)
            self._memory.recall(slot, margin)
            self._memory.drop(slot)
        margin.measure(spam)
        margin.push(-strength if spam else strength)
        margin.locate(keys, ends, False)
        margin.store.tally(margin.own, spam, -1)
        self._totals[spam] -= self._totals[spam] > 0
        # Other messages were strengthened to withstand this one, and can now let go.
        for _ in range(ROUNDS_AFTER_UNLEARNING if strength else 0):
            self._rehearse(True)
        self._calibrate_if_due()

    @cython.cfunc
    def _calibrate_if_due(self) -> None:
        """When a class has changed in size by a share, and at least every so many messages."""
        memory: Rehearsal = self._memory
        then: u32s = memory.calibrated
        due: cython.bint = memory.clock[0] - then[2] >= LONGEST_UNCALIBRATED
        spam: index
        for spam in range(2):
            size: f64 = self._size(spam == 1)
            share: f64 = EARLY_GROWTH if FEW_FROM <= size < FEW_UNTIL else LATER_GROWTH
            due |= fabs(size - then[spam]) > share * then[spam]
        if due:
            then[0], then[1], then[2] = self._size(False), self._size(True), memory.clock[0]
            self._calibrate()

    @cython.cfunc
    @cython.exceptval(check=False)
    def _size(self, spam: cython.bint) -> index:
        """An upgraded model has counted more than it has ever rehearsed."""
        counted: index = self._totals[spam]
        return min(counted, self._memory.kept(spam))

    @cython.cfunc
    def _calibrate(self) -> None:
        self._bars[0] = self._bars[1] = 0
        if self._memory.held(False) and self._memory.held(True):
            ham, _ = self._sample(False)
            spam, evidence = self._sample(True)
            if ham and spam:
                hams: f64 = max(self._margin.total(False), 1)
                self._bars[0], self._bars[1] = bars_for(ham, spam, evidence, hams)

    @cython.cfunc
    def _sample(self, spam: cython.bint) -> tuple[list[float], list[float]]:
        """The margins and evidence of a class's latest messages, each as if it were not learned."""
        margins: list[float] = []
        evidence: list[float] = []
        first: index = self._memory.first_slot(spam)
        slot: index
        for slot in range(first, first + self._memory.held(spam)):
            if self._memory.is_recent(slot):
                self._memory.recall(slot, self._margin)
                margin: f64 = self._margin.measure(spam)
                margin -= (1 if spam else -1) * self._strength(slot) * self._margin.length
                margins.append(margin)
                evidence.append(evidence_of(margin, self._memory.likeness[slot], self._margin))
        return margins, evidence

    @cython.cfunc
    @cython.exceptval(check=False)
    def _strength(self, slot: index) -> f64:
        strength: f64 = self._memory.strength[slot]
        return strength if 0 < strength <= MOST_STRENGTH else 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def _target(self, spam: cython.bint) -> f64:
        """The rarer class is less known, so it gets the wider margin (Cao and others, 2019)."""
        ratio: f64 = (self._margin.total(spam) + 5) / (self._margin.total(not spam) + 5)
        return max(2 / (1 + sqrt(sqrt(ratio))), LEAST_SPAM_MARGIN if spam else LEAST_HAM_MARGIN)

    @cython.cfunc
    def _rehearse(self, surprised: cython.bint) -> None:
        """The classes take turns. Two visits in three go round all, and one to those in doubt."""
        memory: Rehearsal = self._memory
        if not (memory.held(True) and memory.held(False)):
            return
        fewer: f64 = min(self._totals[0], self._totals[1])
        extra: f64 = EXTRA_AFTER_A_SURPRISE * surprised + EXTRA_WHILE_YOUNG / (fewer + 20)
        turn: index
        for turn in range(REHEARSALS + cython.cast(index, extra)):
            count: index = turn + memory.clock[0]
            spam: cython.bint = count & 1 != 0
            slot: index = memory.next_in_turn(spam) if count % 3 else memory.most_needed(spam)
            memory.recall(slot, self._margin)
            self._step(slot, spam)

    @cython.cfunc
    def _step(self, slot: index, spam: cython.bint) -> None:
        """Give the message in hand the strength that brings it to its margin, or none."""
        side: f64 = 1 if spam else -1
        excess: f64 = side * self._margin.measure(spam) - self._target(spam)
        length: f64 = self._margin.length
        strength: f64 = self._strength(slot)
        self._memory.slack[slot] = excess - strength * length
        self._memory.visit[slot] = self._memory.clock[0]
        change: f64 = max(-(excess + SOFTNESS * strength) / (length + SOFTNESS), -strength)
        if self._margin.total(not spam) and fabs(change) * length >= SMALLEST_MOVE:
            self._strengthen(slot, spam, change)

    @cython.cfunc
    def _strengthen(self, slot: index, spam: cython.bint, change: f64) -> None:
        self._margin.push(change if spam else -change)
        self._memory.strength[slot] = min(self._strength(slot) + change, MOST_STRENGTH)
