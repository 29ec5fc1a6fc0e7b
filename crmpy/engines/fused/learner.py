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

from crmpy.errors import DatabaseError

# After each message come REHEARSALS + EXTRA_WHILE_YOUNG / (the smaller class's size + 20) earlier
# ones, and more if it had to be given strength. More cost time, and ranked the corpora no better.
REHEARSALS = cython.declare(index, 2)
EXTRA_AFTER_A_SURPRISE = cython.declare(index, 10)
EXTRA_WHILE_YOUNG = cython.declare(f64, 150)
ROUNDS_AFTER_UNLEARNING = cython.declare(index, 8)
# The 1 / 2C of a machine with squared hinge loss: a message may fall short of its margin by this
# times its strength, so that a wrong label cannot bend the weights without end.
SOFTNESS = cython.declare(f64, 0.2)
# A smaller change of margin would be lost in rounding the weights.
SMALLEST_MOVE = cython.declare(f64, 0.01)
MOST_STRENGTH = cython.declare(f64, 30)  # As much as a receipt holds.
MOST_COUNTED = cython.declare(index, 30_000)  # Counts have 16 bits, and a layer adds two.
# A calibration is due when a class has changed in size by this share, or after so many messages.
GROWTH_WHILE_SMALL = cython.declare(f64, 0.1)
LATER_GROWTH = cython.declare(f64, 0.35)
SMALL_CLASS = cython.declare(index, 48)
LONGEST_UNCALIBRATED = cython.declare(index, 1024)
# While the memory holds no more than this, all of it is rehearsed before each calibration.
MOST_REHEARSED_AT_ONCE = cython.declare(index, 600)
# Near-copies with opposite labels pull on the same weights, so they settle slowly.
ROUNDS_WITH_RIVALS = cython.declare(index, 6)
MOST_RIVALS = cython.declare(index, 8)


@cython.final
@cython.cclass
class Learner:
    _margin: Margin
    _memory: Rehearsal
    _totals: u32s
    _ham_figures: f32s

    def __init__(
        self, margin: Margin, totals: memoryview, memory: memoryview, ham_figures: f32s
    ) -> None:
        """`calibrate` writes the `ham_figures`."""
        self._ham_figures = ham_figures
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

    def is_mastered(self, spam: cython.bint, margin: f64) -> bool:
        """Whether a message with this margin would add nothing to the weights."""
        own_side: f64 = margin if spam else -margin
        return not self._margin.total(not spam) or own_side > self._target(spam)

    def weigh(
        self, spam: cython.bint, strength: f64, is_copy: cython.bint, rivals: list[int]
    ) -> tuple[int, float]:
        """Fit the weights to the counted message in hand. Gives its serial number and strength.

        `rivals` are the serial numbers of its near-copies in the other class.
        """
        memory: Rehearsal = self._memory
        slot: index = memory.keep(self._margin, spam)
        memory.is_copy[slot], memory.strength[slot] = is_copy, strength
        self._step(slot, spam)
        if rivals and self._strength(slot):
            self._rehearse_rivals(slot, spam, rivals)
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
        memory: Rehearsal = self._memory
        then: u32s = memory.calibrated
        due: cython.bint = memory.clock[0] - then[2] >= LONGEST_UNCALIBRATED
        spam: index
        for spam in range(2):
            size: f64 = self._size(spam == 1)
            share: f64 = GROWTH_WHILE_SMALL if size < SMALL_CLASS else LATER_GROWTH
            due |= fabs(size - then[spam]) > share * then[spam]
        if due:
            then[0], then[1], then[2] = self._size(False), self._size(True), memory.clock[0]
            self._rehearse_all()
            self.calibrate()

    @cython.cfunc
    @cython.exceptval(check=False)
    def _size(self, spam: cython.bint) -> index:
        """An upgraded model has counted more than it has ever rehearsed."""
        counted: index = self._totals[spam]
        return min(counted, self._memory.kept(spam))

    @cython.ccall
    def calibrate(self) -> None:
        """Measure the latest ham, each message as if it had not been learned.

        The figures are the margin that five in six stay below, and the share that are copies.
        """
        memory: Rehearsal = self._memory
        margins: list[float] = []
        copies: f64 = 0
        slot: index
        for slot in range(memory.held(False) if self._margin.total(True) else 0):
            if memory.is_recent(slot):
                memory.recall(slot, self._margin)
                margin: f64 = self._margin.measure(False)
                margins.append(margin + self._strength(slot) * self._margin.length)
                copies += memory.is_copy[slot] != 0
        self._ham_figures[0] = sorted(margins)[len(margins) * 5 // 6] if margins else 0
        self._ham_figures[1] = copies / max(len(margins), 1)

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
        return 2 / (1 + sqrt(sqrt(sqrt(ratio))))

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
            self._revisit(slot, spam)

    @cython.cfunc
    def _rehearse_all(self) -> None:
        """Once through the memory, with the classes evenly mixed."""
        hams: index = self._memory.held(False)
        spams: index = self._memory.held(True)
        if not (hams and spams) or hams + spams > MOST_REHEARSED_AT_ONCE:
            return
        ham: index = 0
        at: index
        for at in range(hams + spams):
            if ham * spams <= (at - ham) * hams and ham < hams:
                self._revisit(ham, False)
                ham += 1
            else:
                self._revisit(self._memory.first_slot(True) + at - ham, True)

    @cython.cfunc
    def _rehearse_rivals(self, slot: index, spam: cython.bint, serials: list[int]) -> None:
        rivals = [
            self._memory.find(not spam, serial) for serial in sorted(serials)[::-1][:MOST_RIVALS]
        ]
        rival: index
        for _ in range(ROUNDS_WITH_RIVALS):
            for rival in rivals:
                if rival >= 0:
                    self._revisit(rival, not spam)
            self._revisit(slot, spam)

    @cython.cfunc
    def _revisit(self, slot: index, spam: cython.bint) -> None:
        self._memory.recall(slot, self._margin)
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
