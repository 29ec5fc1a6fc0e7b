"""Starting a process that handles one message, where importing is most of the work.

`scripts/bench pipe` measures it. Elsewhere, this is why the modules that a delivery loads use
`TYPE_CHECKING = False` in place of `typing`, and import what writes only where it is used.
"""

import gc
import sys


def start_quickly() -> None:
    gc.disable()
    if "collections" not in sys.modules:
        # Cython's runtime would import all of `collections`, about 4% of a delivery's time, only
        # to register its memoryviews as Sequences. It does without when that import fails.
        sys.modules["collections.abc"] = None  # type: ignore[assignment]
        try:
            __import__("crmpy._cython")
        finally:
            del sys.modules["collections.abc"]
