"""A full scan of a CRM114 classifier's file, for buckets that no learning could have written."""

import numpy as np

from crmpy.engines.classic.stores.css import Table
from crmpy.engines.classic.stores.osbf import OsbfTable
from crmpy.engines.classic.stores.store import Image, open_store
from crmpy.errors import DatabaseError
from crmpy.settings import Recipe

# Grooming can leave a feature cut off from its home by an empty slot, but never this far away.
FURTHEST_STRAY = 1024
_LARGEST_VALUE = {"osb": 10**9, "markovian": 10**9, "osbf": 0xFFFFFFFF, "winnow": 0x7F800000}


def fault(recipe: Recipe, name: str, image: Image) -> str:
    """What is wrong, starting with the file's name, or nothing."""
    try:
        table = open_store(recipe, name, image)
    except DatabaseError as error:
        return str(error)
    if not isinstance(table, Table | OsbfTable):
        return ""
    rows = np.asarray(table.buckets).reshape(table.size, table.stride)
    slots = np.flatnonzero((rows[:, -2] != 0) & (rows[:, -1] != 0))
    homes = (rows[slots, 0] % table.size).astype(np.int64)
    far = (slots - homes) % table.size > FURTHEST_STRAY
    # Some walks step over slot 0, so it is no gap.
    gaps = np.flatnonzero(~rows[1:].any(axis=1)) + 1
    crossed = np.searchsorted(gaps, slots[far]) - np.searchsorted(gaps, homes[far])
    crossed += len(gaps) * (slots[far] < homes[far])
    bad = rows[slots, -1] > _LARGEST_VALUE[recipe.classifier]
    bad[far] |= crossed > 0
    if not bad.any():
        return ""
    return f"{name}: damaged: {bad.sum()} impossible buckets, the first in slot {slots[bad][0]}"
