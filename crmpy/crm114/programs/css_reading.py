"""Opening CSS files by path, to classify with. It never writes."""

from __future__ import annotations

import mmap
import os
import stat

from crmpy.errors import DatabaseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.engines.classic.classifier import TextClassifier
    from crmpy.engines.classic.stores.store import Store


def read_image(path: str, access: int = mmap.ACCESS_READ) -> mmap.mmap | bytearray:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise DatabaseError(f"{path}: not a regular file")
    with open(path, "rb", buffering=0) as file:
        return mmap.mmap(file.fileno(), 0, access=access) if status.st_size else bytearray()


def read_stores(classifier: TextClassifier, paths: Sequence[str]) -> list[Store]:
    """Stores to classify with, named by their paths."""
    return [classifier.open(path, read_image(path)) for path in paths]
