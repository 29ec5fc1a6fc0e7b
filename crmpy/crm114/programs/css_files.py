"""Opening CSS files by path. Reading never writes, and writing is all or nothing for each file."""

from __future__ import annotations

import errno
import os
import stat

from crmpy.database.files import map_file, replace_file, write_lock
from crmpy.engines.classic.stores.store import blank_image
from crmpy.errors import DatabaseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.engines.classic.classifier import TextClassifier
    from crmpy.engines.classic.stores.store import Image, Store


def read_image(path: str) -> Image:
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise DatabaseError(f"{path}: not a regular file")
    return map_file(path)


def read_stores(engine: TextClassifier, paths: Sequence[str]) -> list[Store]:
    """Stores to classify with, named by their paths."""
    return [engine.open(path, read_image(path)) for path in paths]


class locking:
    """Hold the write locks of the folders of these files, and of those that they link to."""

    def __init__(self, paths: Sequence[str]) -> None:
        real = os.path.realpath
        folders = {real(os.path.dirname(name)) for path in paths for name in (path, real(path))}
        self._paths = paths
        # Always in one order, so that two writers cannot wait for each other.
        self._folders = sorted(folders)
        self._held: list[write_lock] = []

    def __enter__(self) -> None:
        try:
            for folder in self._folders:
                lock = write_lock(folder)
                lock.__enter__()
                self._held.append(lock)
            for path in self._paths:
                # A rename would replace a file whose owner has made it read-only.
                if os.path.exists(path) and not os.access(path, os.W_OK):
                    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        while self._held:
            self._held.pop().__exit__()


class updating:
    """`with updating(engine, paths) as stores:` learns on private copies, under the write locks.

    Leaving without an error saves the files that changed. A missing file starts blank, at the
    size that the engine's recipe gives.
    """

    def __init__(self, engine: TextClassifier, paths: Sequence[str]) -> None:
        self._engine = engine
        self._paths = paths
        self._locks = locking(paths)
        self._files: dict[str, tuple[str, Image | None, bytearray]] = {}

    def __enter__(self) -> list[Store]:
        self._locks.__enter__()
        try:
            return [self._engine.open(path, self._copy(path)) for path in self._paths]
        except BaseException:
            self._locks.__exit__()
            raise

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            for path, saved, copy in self._files.values():
                if not error and (saved is None or copy != saved):
                    replace_file(path, copy)
        finally:
            self._locks.__exit__()

    def _copy(self, path: str) -> bytearray:
        target = os.path.realpath(path)
        if target not in self._files:
            saved = read_image(path) if os.path.exists(path) else None
            copy = blank_image(self._engine.recipe) if saved is None else bytearray(saved)
            self._files[target] = path, saved, copy
        return self._files[target][2]
