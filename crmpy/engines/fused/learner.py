"""Learning: count the message, then take steps of dual coordinate descent on the weights.

A message's step is judged with its own counts left out, so that the weights learn to correct the
vote on mail that it has not seen. Rehearsing earlier messages, of each class in turn, leads the
weights to much the same place in whatever order the mail came (Hsieh and others, ICML 2008).
"""

import cython
from cython.cimports.crmpy.engines.fused.margin import Margin
from cython.cimports.crmpy.engines.fused.rehearsal import Rehearsal
from cython.cimports.crmpy.native import f64, index, u32s, u64s
from cython.cimports.libc.math import fabs, sqrt

from crmpy.engines.fused.view_table import GRAMS, RELATIONS
from crmpy.errors import DatabaseError

REHEARSALS = cython.declare(index, 2)
EXTRA_AFTER_A_SURPRISE = cython.declare(index, 10)
EXTRA_WHILE_YOUNG = cython.declare(f64, 150)
ROUNDS_AFTER_UNLEARNING = cython.declare(index, 8)
SOFTNESS = cython.declare(f64, 0.3)
SMALLEST_MOVE = cython.declare(f64, 0.01)
MOST_STRENGTH = cython.declare(f64, 1000)
MOST_COUNTED = cython.declare(index, 30_000)
_STRENGTH_UNIT = 1 << 16


@cython.final
@cython.cclass
class Learner:
    _margin: Margin
    _memory: Rehearsal
    _totals: u32s
    _needed_by_ham: f64
    _needed_by_spam: f64

    def __init__(
        self, margin: Margin, totals: memoryview, memory: memoryview, needed: tuple[float, float]
    ) -> None:
        """`needed` is the margin at which ham, and spam, gets its verdict."""
        self._needed_by_ham, self._needed_by_spam = needed
        self._margin = margin
        self._totals = totals
        try:
            self._memory = Rehearsal(memory, margin.shared_store is not None)
        except ValueError as error:
            raise DatabaseError("fused.memory has the wrong size: run crmpy rebuild") from error

    def learn(self, keys: u64s, ends: u32s, spam: cython.bint) -> int:
        """The receipt holds the message's serial number and its strength."""
        margin: Margin = self._margin
        if self._totals[spam] >= MOST_COUNTED:
            margin.store.halve(spam)
            self._totals[spam] //= 2
        margin.locate(keys, ends, True)
        margin.store.tally(margin.own, spam, 1)
        self._totals[spam] += 1
        return self._weigh(spam, 0)

    def adopt(self, keys: u64s, ends: u32s, spam: cython.bint, strength: f64) -> int:
        """For a message that has this strength already, and is counted in the older views."""
        margin: Margin = self._margin
        first: index = ends[RELATIONS]
        margin.own.count = ends[GRAMS] - first
        margin.store.locate(keys[first:], margin.own, True)
        margin.store.tally(margin.own, spam, 1)
        margin.locate(keys, ends, False)
        return self._weigh(spam, min(strength, MOST_STRENGTH))

    @cython.cfunc
    def _weigh(self, spam: cython.bint, strength: f64) -> int:
        margin: Margin = self._margin
        memory: Rehearsal = self._memory
        slot: index = memory.keep(margin, spam)
        memory.strength[slot] = strength
        self._step(slot, spam)
        self._rehearse(self._strength(slot) > 0)
        memory.recall(slot, margin)
        self._reach_verdict(slot, spam)
        serial: int = memory.serial[slot]
        return serial | int(self._strength(slot) * _STRENGTH_UNIT) << 32

    def unlearn(self, keys: u64s, ends: u32s, spam: cython.bint, receipt: int) -> None:
        margin: Margin = self._margin
        slot: index = self._memory.find(spam, receipt & 0xFFFFFFFF)
        strength: f64 = (receipt >> 32) / float(_STRENGTH_UNIT)
        if slot >= 0:
            strength = self._strength(slot)
            self._memory.drop(slot)
        margin.locate(keys, ends, False)
        margin.measure(spam)
        margin.push(-strength if spam else strength)
        margin.store.tally(margin.own, spam, -1)
        self._totals[spam] -= self._totals[spam] > 0
        # Other messages were strengthened to withstand this one, and can now let go.
        for _ in range(ROUNDS_AFTER_UNLEARNING if strength else 0):
            self._rehearse(True)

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
        return max(2 / (1 + sqrt(sqrt(ratio))), self._needed(spam))

    @cython.cfunc
    @cython.exceptval(check=False)
    def _needed(self, spam: cython.bint) -> f64:
        return self._needed_by_spam if spam else self._needed_by_ham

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

    @cython.cfunc
    def _reach_verdict(self, slot: index, spam: cython.bint) -> None:
        """A correction must stick. One push nearly always does it, but weights are rounded."""
        for _ in range(8):
            short: f64 = self._needed(spam) - (1 if spam else -1) * self._margin.measure(-1)
            if short <= 0 or not self._margin.length:
                break
            self._strengthen(slot, spam, (short + 0.05) / self._margin.length)
