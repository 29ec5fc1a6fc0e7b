"""A `css.Table` that can learn. The three classifiers differ in small ways, which decide where a
feature lands, and so each is kept exactly.
"""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.engines.classic.stores.css import Table
from cython.cimports.crmpy.native import f32, f32s, index, u8s, u32, u32s

from crmpy.engines.classic.stores import DEMOTION, PROMOTION
from crmpy.engines.classic.stores.css import DOCUMENTS_MARK, TOTAL_MARK
from crmpy.engines.classic.stores.groom import groom
from crmpy.errors import DatabaseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# CRM114's limits on a count, and on a walk before it grooms.
LARGEST_COUNT = cython.declare(u32, 999_999_999)
LONGEST_WALK = cython.declare(index, 256)
# A feature's first groom makes room, unless the table is damaged.
MOST_GROOMS = cython.declare(index, 1000)


@cython.final
@cython.cclass
class LearningTable(Table):
    def learn(self, features: Features, step: int) -> None:
        self.learn_in_parts([features], step)

    def learn_in_parts(self, parts: "Iterable[Features]", step: index) -> None:
        """One text, whose features come a batch at a time."""
        if self.classifier != "winnow":
            _count_document(self, step)
        marks = bytearray(self.size) if self.unique and self.classifier == "markovian" else None
        for features in parts:
            if self.classifier == "winnow":
                _scale_weights(self, features, PROMOTION if step > 0 else DEMOTION)
            elif self.classifier == "osb":
                _count_pairs(self, features, step)
            else:
                _count_phrases(self, features, step, marks)


@cython.cfunc
def _count_document(table: Table, step: index) -> None:
    cells: u32s = table.cells
    at: index = table.documents_at
    if cells[at] == DOCUMENTS_MARK and not cells[at + 1]:
        cells[at + 2] = max(cells[at + 2] + step, 0)
    for at, mark in (table.documents_at, DOCUMENTS_MARK), (table.total_at, TOTAL_MARK):
        if not cells[at] and not cells[at + 1]:
            cells[at], cells[at + 2] = mark, 1


def _full(table: Table) -> DatabaseError:
    remedy = "use more buckets" if table.microgroom else "use more buckets, or the flag microgroom"
    return DatabaseError(f"{table.name}: the table is full: {remedy}")


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _stepped(value: u32, step: index) -> u32:
    return min(max(value + step, 0), LARGEST_COUNT)


@cython.cfunc
def _count_pairs(table: Table, features: Features, step: index) -> None:
    """OSB takes the first bucket with no value, and refuting adds none."""
    cells: u32s = table.cells
    buckets: u32s = table.buckets
    stride: index = table.stride
    size: u32 = table.size
    at: index
    for at in range(features.count):
        h1: u32 = features.h1[at]
        h2: u32 = features.h2[at]
        slot: index = h1 % size
        steps: index = 0
        grooms: index = 0
        while True:
            found: u32 = buckets[slot * stride]
            key: u32 = buckets[slot * stride + stride - 2]
            value: u32 = buckets[slot * stride + stride - 1]
            if (found == h1 and key == h2) or not (value if step > 0 else found | key | value):
                break
            steps += 1
            if table.microgroom and steps > LONGEST_WALK:
                zeroed: u32 = groom(table, slot, None)
                cells[table.total_at + 2] -= zeroed
                # The step below then passes over the home slot, as CRM114's does.
                slot, steps, grooms = h1 % size, 0, grooms + 1
            if steps > size - 3 or grooms > MOST_GROOMS:
                raise _full(table)
            slot = slot + 1 if slot + 1 < size else 0
        cells[table.total_at + 2] += step
        if step > 0:
            buckets[slot * stride] = h1
            buckets[slot * stride + stride - 2] = h2
        value = buckets[slot * stride + stride - 1]
        buckets[slot * stride + stride - 1] = _stepped(value, step)


@cython.cfunc
def _count_phrases(table: Table, features: Features, step: index, marks: bytearray | None) -> None:
    """Markovian takes the first bucket with no key, even a counter's, and even to refute.

    With `unique`, `marks` are on the slots that this text has counted already.
    """
    buckets: u32s = table.buckets
    stride: index = table.stride
    size: u32 = table.size
    counted: u8s = marks or bytearray(1)
    at: index
    for at in range(features.count):
        h1: u32 = features.h1[at]
        h2: u32 = features.h2[at]
        slot: index = max(h1 % size, 1)
        steps: index = 0
        grooms: index = 0
        while True:
            key: u32 = buckets[slot * stride + stride - 2]
            if not key or (key == h2 and buckets[slot * stride] == h1):
                break
            steps += 1
            if table.microgroom and steps > LONGEST_WALK:
                groom(table, slot, marks)
                slot, steps, grooms = max(h1 % size, 1), 0, grooms + 1
            if steps > size - 3 or grooms > MOST_GROOMS:
                raise _full(table)
            slot = slot + 1 if slot + 1 < size else 1
        buckets[slot * stride] = h1
        buckets[slot * stride + stride - 2] = h2
        if table.unique:
            if counted[slot]:
                continue
            counted[slot] = 1
        buckets[slot * stride + stride - 1] = _stepped(buckets[slot * stride + stride - 1], step)


@cython.cfunc
def _scale_weights(table: Table, features: Features, factor: f32) -> None:
    """Winnow multiplies a weight that starts at 1, so refuting adds features too."""
    buckets: u32s = table.buckets
    weights: f32s = table.buckets.cast("B").cast("f")
    stride: index = table.stride
    size: u32 = table.size
    at: index
    for at in range(features.count):
        h1: u32 = features.h1[at]
        h2: u32 = features.h2[at]
        slot: index = h1 % size
        steps: index = 0
        grooms: index = 0
        while weights[slot * stride + stride - 1] != 0 and not (
            buckets[slot * stride] == h1 and buckets[slot * stride + stride - 2] == h2
        ):
            if table.microgroom and steps > LONGEST_WALK:
                slot, steps, grooms = h1 % size, 0, grooms + 1
                groom(table, slot, None)
            if steps > size - 3 or grooms > MOST_GROOMS:
                raise _full(table)
            steps += 1
            slot = slot + 1 if slot + 1 < size else 0
        weight: f32 = weights[slot * stride + stride - 1]
        buckets[slot * stride] = h1
        buckets[slot * stride + stride - 2] = h2
        weights[slot * stride + stride - 1] = weight * factor if weight != 0 else factor
