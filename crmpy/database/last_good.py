"""crmpy.toml as a process sees it. While a Filter is open, a mistake in the file stops nothing."""

from __future__ import annotations

import os
from _weakref import ref

from crmpy.checksummed import pack, unpack
from crmpy.database.files import replace_file, write_lock
from crmpy.errors import SettingsError, describe
from crmpy.settings.keys import FILE_NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from crmpy.settings import Settings

    Table = dict[str, Any]
    Made = TypeVar("Made")

# crmpy.toml and what it parsed to: importing a TOML parser would double a delivery's time.
CACHE = ".settings-cache"
_CACHE_MARK = b"crmpy settings 1\n"


def read_or_empty(directory: str, name: str) -> bytes:
    try:
        with open(os.path.join(directory, name), "rb", buffering=0) as file:
            return file.read()
    except FileNotFoundError:
        return b""


def _cached(directory: str) -> tuple[bytes, Table]:
    try:
        return unpack(_CACHE_MARK, read_or_empty(directory, CACHE)) or (b"", {})
    except OSError:
        return b"", {}


def _parsed(directory: str, text: bytes) -> Table:
    cached_text, table = _cached(directory) if text else (b"", {})
    if text == cached_text:
        return table
    from crmpy.settings import toml

    return toml.parse(text, os.path.join(directory, FILE_NAME))


def file_table(directory: str) -> Table:
    """What the file says now. A mistake in it always raises."""
    return _parsed(directory, read_or_empty(directory, FILE_NAME))


def fresh_cache(directory: str) -> bytes | None:
    """What CACHE should hold, unless it does already, or the file has a mistake."""
    try:
        text = read_or_empty(directory, FILE_NAME)
        if text and text != _cached(directory)[0]:
            return pack(_CACHE_MARK, (text, _parsed(directory, text)))
    except (SettingsError, OSError, ValueError):  # The last is for a date in one of the tables.
        pass
    return None


def in_force(directory: str, make: Callable[[Table], Made]) -> Made:
    """What `make` makes of the file or, failing that, of an open Filter's last good one."""
    kept = _kept.get(directory)
    last_good = kept and kept()
    return last_good.use(make) if last_good else make(file_table(directory))


class LastGood:
    """The last settings that a model opened with. It lasts as long as somebody holds it."""

    def __init__(self, directory: str) -> None:
        # All that the files gave, for when one other than crmpy.toml goes bad.
        self.settings: Settings | None = None
        self._directory = directory
        self._good: tuple[bytes, Table] | None = None
        self._cached_then = b""
        self._refused: bytes | None = None
        self._complaint = ""

    @classmethod
    def of(cls, directory: str) -> LastGood:
        """The one that all of this process shares."""
        if not (found := (kept := _kept.get(directory)) and kept()):
            _kept[directory] = ref(found := cls(directory), lambda _: _kept.pop(directory, None))
        return found

    def use(self, make: Callable[[Table], Made], proves_good: bool = False) -> Made:
        """With `proves_good`, `make` opens the model, which is the last test that settings face."""
        text = None
        try:
            text = read_or_empty(self._directory, FILE_NAME)
            if proves_good or text != self._refused:
                made = make(table := _parsed(self._directory, text))
                if proves_good:
                    self._accept(text, table)
                return made
        except (SettingsError, OSError) as error:
            if not self._good or (isinstance(error, OSError) and text is not None):
                raise
            self._refused = text
            self._say(f"{describe(error)}; going on with the last good settings")
        return self._fall_back(make, text)

    def _fall_back(self, make: Callable[[Table], Made], bad_text: bytes | None) -> Made:
        assert self._good
        text, table = _cached(self._directory)
        if text not in (b"", bad_text, self._cached_then):  # Another process saw a later good one.
            try:
                return make(table)
            except SettingsError:
                pass
        return make(self._good[1])

    def _accept(self, text: bytes, table: Table) -> None:
        if self._good and not text:  # An editor may be halfway through saving it.
            return
        was_edited = self._good and text != self._good[0]
        self._good, self._refused = (text, table), None
        if was_edited:
            self._share()
        self._cached_then = _cached(self._directory)[0]
        if self._complaint:
            self._say(f"{os.path.join(self._directory, FILE_NAME)} is in force again")
            self._complaint = ""

    def _share(self) -> None:
        """For the server's idle processes, which may first look after the next, bad edit."""
        try:
            with write_lock(self._directory, wait=False) as locked:
                if locked and (cache := fresh_cache(self._directory)):
                    replace_file(os.path.join(self._directory, CACHE), cache)
        except OSError:
            pass  # The database may be read-only.

    def _say(self, text: str) -> None:
        if text != self._complaint:
            import logging

            self._complaint = text
            logging.getLogger("crmpy").warning(text)


_kept: dict[str, ref[LastGood]] = {}
