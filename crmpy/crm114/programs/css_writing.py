"""Changing CSS files by path. It is all or nothing for each file."""

from __future__ import annotations

import errno
import mmap
import os

from crmpy.crm114.programs.css_reading import read_image
from crmpy.database.files import replace_file, write_lock
from crmpy.engines.classic.stores.store import blank_image

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from crmpy.engines.classic.classifier import TextClassifier
    from crmpy.engines.classic.stores.store import Image, Store


# The widest of CRM114's counters.
_WORD = 8
# Small enough to be compared inside the processor's cache.
_CHUNK = 1 << 16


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
    """`with updating(classifier, paths) as stores:` learns on private copies, under the locks.

    Leaving without an error saves the files that changed. A missing file starts blank, at the
    size that the classifier's recipe gives.
    """

    def __init__(self, classifier: TextClassifier, paths: Sequence[str]) -> None:
        self._classifier = classifier
        self._paths = paths
        self._locks = locking(paths)
        self._files: dict[str, tuple[str, Image | None, Image]] = {}

    def __enter__(self) -> list[Store]:
        self._locks.__enter__()
        try:
            return [self._classifier.open(path, self._copy(path)) for path in self._paths]
        except BaseException:
            self._locks.__exit__()
            raise

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if not error:
                _save(self._files.values())
        finally:
            self._locks.__exit__()

    def _copy(self, path: str) -> Image:
        target = os.path.realpath(path)
        if target not in self._files:
            self._files[target] = (
                (path, read_image(path), read_image(path, mmap.ACCESS_COPY))
                if os.path.exists(path)
                else (path, None, blank_image(self._classifier.recipe))
            )
        return self._files[target][2]


def _save(files: Iterable[tuple[str, Image | None, Image]]) -> None:
    """Replace each file that changed, unless only one word did: that is written in place.

    It is the usual case, since mailtrainer counts a text even in a file that learns nothing of it.
    Such words are written last, so that a full disk leaves every file as it was.
    """
    words = []
    for path, saved, copy in files:
        if saved is None or (changes := _changed_words(saved, copy)) is None:
            replace_file(path, copy)
        else:
            words += [(path, start, copy[start : start + _WORD]) for start in changes]
    for path, start, word in words:
        with open(path, "r+b", buffering=0) as file:
            os.pwrite(file.fileno(), word, start)


def _changed_words(saved: Image, copy: Image) -> list[int] | None:
    """Where they start, or None if there are several."""
    starts: list[int] = []
    for at in range(0, len(copy), _CHUNK):
        before, after = saved[at : at + _CHUNK], copy[at : at + _CHUNK]
        if before != after:
            bits = int.from_bytes(before, "little") ^ int.from_bytes(after, "little")
            last = (bits.bit_length() - 1) // (8 * _WORD) * _WORD
            if starts or before[:last] != after[:last]:
                return None
            starts.append(at + last)
    return starts
