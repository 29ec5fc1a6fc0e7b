"""How far a message lies on the spam side: a vote by counts, corrected by learned weights.

Each feature votes r * |r|, where r is the log ratio of its rates in spam and in ham. Each view's
mean vote is squashed, so that no view can outshout the rest, and the views are averaged. The
weights are those of a support vector machine that learns what this vote gets wrong.
"""

import cython
from cython.cimports.crmpy.engines.fused.stores.tally import Tallies, TallyStore
from cython.cimports.crmpy.native import (
    const_u8s,
    const_u32s,
    f32,
    f32s,
    f64,
    f64s,
    i32,
    i64,
    index,
    u16s,
    u32s,
    u64s,
)
from cython.cimports.libc.math import fabs, sqrt
from cython.cimports.libc.string import memcpy

from crmpy.engines.fused import view_table
from crmpy.engines.fused.view_table import MOST_FEATURES

NOBODY, HAM, SPAM = -1, 0, 1
VIEWS = cython.declare(index, len(view_table.VIEWS))
STRUCTURE = cython.declare(index, view_table.STRUCTURE)
CLAIM_ROLE = cython.declare(index, view_table.CLAIM_ROLE)
HEADER_ROLE = cython.declare(index, view_table.HEADER_ROLE)
BODY_ROLE = cython.declare(index, view_table.BODY_ROLE)
TEXT_ROLE = cython.declare(index, view_table.TEXT_ROLE)
AGAINST_ROLE = cython.declare(index, view_table.AGAINST_ROLE)

# A feature's vote is r|r| / (1 + CROWDING (s + h)), where s and h are its rates in spam and in ham,
# r = ln((s + f) / (h + f)), and f = SMOOTHING / sqrt(spam trained * ham trained). Common features
# come in crowds that all say the same, so each counts for less.
SMOOTHING = cython.declare(f64, 0.05)
CROWDING = cython.declare(f32, 2)
# A view votes VOTE_SCALE v / (n + SQUASH |v|), where v is the sum of its votes: near their mean,
# but never beyond 6.25. In n, a feature never seen counts NOVELTY times, and ABSTENTIONS are added.
VOTE_SCALE = cython.declare(f64, 1.25)
SQUASH = cython.declare(f64, 0.2)
NOVELTY = cython.declare(f64, 4.5)
ABSTENTIONS = cython.declare(f64, 16)
# The views' votes are averaged by share, over shares of at least this much, so that a message with
# next to nothing in it is not judged firmly by that little.
QUORUM = cython.declare(f64, 3)
# Each of a view's n weights counts length / sqrt(n + SHORT_VIEW), so a short view counts less.
SHORT_VIEW = cython.declare(f64, 64)
# What a weight is worth beside a vote, in a view of some 300 words.
VOTES_PER_WEIGHT = cython.declare(f32, 20)
# A layer's weight starts to move at this log likelihood ratio, 20 to 1, and is free at twice it.
SIGNIFICANT = cython.declare(f32, 3)
# A user's other training must not drown a feature: it is sought among at most this many messages
# for each sighting.
MOST_DILUTION = cython.declare(f32, 20)
# Sums are taken in whole numbers, which a compiler may add in any order, and so several at once.
UNIT = cython.declare(f32, 8192)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _log(number: f32) -> f32:
    """Within 0.01 of the natural logarithm, quickly, and the same on every machine."""
    bits: i32 = 0
    memcpy(cython.address(bits), cython.address(number), 4)
    whole: f32 = (bits >> 23) - 127
    part: f32 = (bits & 0x7FFFFF) / cython.cast(f32, 0x800000)
    bend: f32 = 0.3466
    one: f32 = 1  # A bare 1 would make the sums doubles, at half the speed.
    return (whole + part + bend * part * (one - part)) * cython.cast(f32, 0.693147)


@cython.cfunc
def _by_view() -> f64s:
    return memoryview(bytearray(8 * VIEWS)).cast("d")


class Margin:
    """Holds one message at a time: its places in `own` and `shared`, and its views' `ends`.

    `measure` leaves each view's share of the margin in `parts`, and the message's squared `length`
    as a vector. It `has_new_structure` if it has a type of part, or a fault, that was never seen.

    A view may be made to count only against the message: the claims if it `doubts_sender`, all the
    header if it `doubts_header`, and the body's views if it `is_passage`.
    """

    def __init__(
        self, own: tuple[TallyStore, memoryview], shared: tuple[TallyStore, memoryview] | None
    ) -> None:
        self.store = own[0]
        self._totals: const_u32s = own[1]
        self.shared_store = shared[0] if shared else None
        self._shared_totals: const_u32s = shared[1] if shared else memoryview(bytes(8)).cast("I")
        self.own, self.shared = Tallies(), Tallies()
        self.own.resize(MOST_FEATURES)
        self.shared.resize(MOST_FEATURES if shared else 0)
        self.ends: u32s = memoryview(bytearray(4 * VIEWS + 4)).cast("I")
        self._votes: f32s = memoryview(bytearray(4 * MOST_FEATURES)).cast("f")
        self._vote_worth: f64s = _by_view()
        self._weight_worth: f64s = _by_view()
        self._shares: f64s = _by_view()
        self._lengths: f64s = _by_view()
        self._voted: f64s = _by_view()
        self.parts: f64s = _by_view()
        self._roles: const_u8s = bytes([declared.role for declared in view_table.VIEWS])
        self.is_passage: cython.bint = False
        self.doubts_sender: cython.bint = False
        self.doubts_header: cython.bint = False
        view: index
        for view, declared in enumerate(view_table.VIEWS):
            self._shares[view], self._lengths[view] = declared.share, declared.length

    def locate(self, keys: u64s, ends: u32s, create: cython.bint) -> None:
        self._take_ends(ends)
        self.own.count = self.shared.count = ends[VIEWS]
        self.store.locate(keys, self.own, create)
        if self.shared_store is not None:
            self.shared_store.locate(keys, self.shared, False)

    def _take_ends(self, ends: u32s) -> cython.void:
        memcpy(cython.address(self.ends[0]), cython.address(ends[0]), 4 * VIEWS + 4)

    def total(self, spam: cython.bint) -> f64:
        """How many messages of a class have been counted."""
        own: f64 = self._totals[spam]
        shared: f64 = self._shared_totals[spam]
        return own + shared

    def measure(self, left_out: index) -> f64:
        """The margin, as if the message's own counts in the class `left_out` were not there."""
        self.store.read(self.own)
        if self.shared_store is not None:
            self.shared_store.read(self.shared)
            self._add_shared()
        return self._sum(left_out)

    def score(self, keys: u64s, ends: u32s) -> f64:
        """As `locate` and `measure`, for a message that will not be learned."""
        self._take_ends(ends)
        self.count_each(keys, ends[VIEWS])
        return self._sum(-1)

    def _sum(self, left_out: index) -> f64:
        self._vote(left_out)
        weights: f32s = self.own.weight
        votes: f32s = self._votes
        spam: u16s = self.own.spam
        ham: u16s = self.own.ham
        itself: i32 = left_out >= 0
        shares: f64 = 0
        self.length: f64 = 0
        self._label: index = left_out
        view: index
        at: index
        for view in range(VIEWS):
            start: index = self.ends[view]
            end: index = self.ends[view + 1]
            weight: i64 = 0
            vote: i64 = 0
            unseen: i32 = 0
            for at in range(start, end):
                weight += cython.cast(i32, weights[at] * UNIT)
                vote += cython.cast(i32, votes[at] * UNIT)
                unseen += spam[at] + ham[at] <= itself
            size: f64 = end - start
            voters: f64 = size + (NOVELTY - 1) * unseen + ABSTENTIONS
            share: f64 = self._shares[view] if size else 0
            self._vote_worth[view] = VOTE_SCALE * share / (voters + SQUASH * fabs(vote / UNIT))
            self._weight_worth[view] = self._lengths[view] / sqrt(size + SHORT_VIEW)
            self._voted[view] = self._vote_worth[view] * vote / UNIT
            self.parts[view] = self._weight_worth[view] * weight / UNIT
            if self._roles[view] != AGAINST_ROLE:
                shares += share
            if view == STRUCTURE:
                self.has_new_structure: cython.bint = unseen > 0
            if self.shared_store is not None and left_out >= 0:
                size = self._set_values(view)
            self.length += size * self._weight_worth[view] * self._weight_worth[view]
        shares = max(shares, QUORUM)
        total: f64 = 0
        for view in range(VIEWS):
            self._vote_worth[view] /= shares
            self.parts[view] += self._voted[view] / shares
            if left_out < 0 and self.parts[view] < 0 and self._counts_only_against(view):
                self.parts[view] = 0
            total += self.parts[view]
        return total

    def claims_part(self) -> f64:
        """What the sender's claims gave to the margin last measured."""
        return self._part(CLAIM_ROLE)

    def header_part(self) -> f64:
        """What the whole header gave to it."""
        return self._part(CLAIM_ROLE) + self._part(HEADER_ROLE)

    def text_part(self) -> f64:
        """What the text alone gave to it."""
        return self._part(TEXT_ROLE)

    def _part(self, role: index) -> f64:
        total: f64 = 0
        view: index
        for view in range(VIEWS):
            total += self.parts[view] if self._roles[view] == role else 0
        return total

    def _counts_only_against(self, view: index) -> cython.bint:
        """Padding brings links, markup and size of its own, so those cannot speak for a passage."""
        role: index = self._roles[view]
        if role == CLAIM_ROLE:
            return self.doubts_sender or self.doubts_header
        if role == HEADER_ROLE:
            return self.doubts_header
        return role == AGAINST_ROLE or (self.is_passage and role == BODY_ROLE)

    def count_each(self, keys: u64s, count: index) -> None:
        """Put these keys' counts in `own`. This drops the message in hand."""
        self.own.count = self.shared.count = count
        self.store.look_up(keys, self.own)
        if self.shared_store is not None:
            self.shared_store.look_up(keys, self.shared)
            self._add_shared()

    def weigh_each(self, keys: u64s, count: index, worths: f32s) -> None:
        """What each of these keys says by itself, in votes. This drops the message in hand."""
        self.count_each(keys, count)
        self._vote(-1)
        votes, weights = cython.address(self._votes[0]), cython.address(self.own.weight[0])
        at: index
        for at in range(count):
            worths[at] = votes[at] + VOTES_PER_WEIGHT * weights[at]

    def _add_shared(self) -> None:
        own: Tallies = self.own
        at: index
        for at in range(own.count):
            own.spam[at] = min(own.spam[at] + self.shared.spam[at], 0xFFFF)
            own.ham[at] = min(own.ham[at] + self.shared.ham[at], 0xFFFF)
            own.weight[at] += self.shared.weight[at]

    def _vote(self, left_out: index) -> None:
        own_spam: i32 = left_out == 1
        own_ham: i32 = left_out == 0
        per_spam: f32 = 1 / (max(self.total(True) - own_spam, 0) + 1)
        per_ham: f32 = 1 / (max(self.total(False) - own_ham, 0) + 1)
        floor: f32 = SMOOTHING * sqrt(per_spam * per_ham)
        spam = cython.address(self.own.spam[0])
        ham = cython.address(self.own.ham[0])
        votes = cython.address(self._votes[0])
        one: f32 = 1
        crowding: f32 = CROWDING
        at: index
        for at in range(self.own.count):
            spam_rate: f32 = (spam[at] - (own_spam & (spam[at] > 0))) * per_spam
            ham_rate: f32 = (ham[at] - (own_ham & (ham[at] > 0))) * per_ham
            ratio: f32 = _log((spam_rate + floor) / (ham_rate + floor))
            votes[at] = ratio * abs(ratio) / (one + crowding * (spam_rate + ham_rate))

    def _set_values(self, view: index) -> f64:
        """Say how freely each of a view's weights moves, and return the sum of that."""
        total: f64 = 0
        at: index
        for at in range(self.ends[view], self.ends[view + 1]):
            freedom: f32 = 1 if self.shared_store is None else self._freedom(at)
            self.own.value[at] = self._weight_worth[view] * freedom
            total += freedom
        return total

    def _freedom(self, at: index) -> f32:
        """A layer's user may train one class only, and then nothing would pull its weights back.

        So a weight is free only as far as its feature is commoner in the user's mail of this class
        than in the site's mail of the other, by the Poisson log likelihood ratio.
        """
        spam: cython.bint = self._label == 1
        both: f32 = self.own.spam[at] if spam else self.own.ham[at]
        sites: f32 = self.shared.spam[at] if spam else self.shared.ham[at]
        rivals: f32 = self.shared.ham[at] if spam else self.shared.spam[at]
        if not rivals:
            return 1
        sightings: f32 = max(both - sites, 1)
        among: f32 = min(max(self._totals[spam], 1), MOST_DILUTION * sightings)
        expected: f32 = among * rivals / (self._shared_totals[not spam] + 1.0)
        if sightings <= expected:
            return 0
        surprise: f32 = sightings * _log(sightings / expected) - sightings + expected
        return max(0, min(surprise / SIGNIFICANT - 1, 1))

    def push(self, step: f64) -> None:
        """Move the weights, so that the margin last measured grows by `step * length`."""
        view: index
        for view in range(VIEWS):
            self._set_values(view)
        self.store.adjust(self.own, step)

    def shares(self) -> list[float]:
        """Each feature's part in the margin last measured."""
        return [
            self._weight_worth[view] * self.own.weight[at]
            + self._vote_worth[view] * self._votes[at]
            if self.parts[view]
            else 0.0
            for view in range(VIEWS)
            for at in range(self.ends[view], self.ends[view + 1])
        ]
