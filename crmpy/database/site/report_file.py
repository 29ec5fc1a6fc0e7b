"""What a site learns from its users: everyone's spam reports, in one file that readers map.

It is a cache of the layers' ledgers, and holds sketches but no text. After 8 bytes that give the
header's size comes the header, a packed list of (user, reports, bytes), and then the sketches.
"""

from __future__ import annotations

import os

from crmpy.checksummed import pack, unpack
from crmpy.database.files import map_file, stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from crmpy.engines.interface import Model

_FIRST_LINE = b"crmpy reports 1\n"
_SIZE_BYTES = 8
# The sketches start on a cache line.
_ALIGNMENT = 64

# How many reports a user has, and their sketches end to end.
Section = tuple[int, "bytes | memoryview"]


def reports_path(root: str) -> str:
    return os.path.join(root, "site-reports")


def encode(sections: Mapping[str, Section]) -> bytes:
    names = sorted(name for name in sections if sections[name][0])
    header = pack(_FIRST_LINE, [(it, sections[it][0], len(sections[it][1])) for it in names])
    header += bytes(-(_SIZE_BYTES + len(header)) % _ALIGNMENT)
    sketches = (sections[name][1] for name in names)
    return b"".join([len(header).to_bytes(_SIZE_BYTES, "little"), header, *sketches])


class SiteReports:
    """The file as it was when opened. One that is missing or damaged is not `whole`, and empty."""

    def __init__(self, root: str) -> None:
        self._path = reports_path(root)
        self._stamp = stamp(self._path)
        try:
            data = memoryview(map_file(self._path))
        except FileNotFoundError:
            data = memoryview(b"")
        start = _SIZE_BYTES + int.from_bytes(data[:_SIZE_BYTES], "little")
        users = unpack(_FIRST_LINE, bytes(data[_SIZE_BYTES:start]))
        self._sketches = data[start:]
        self.whole = users is not None and sum([it[2] for it in users]) == len(self._sketches)
        self._users: list[tuple[str, int, int]] = users if self.whole else []

    def replaced(self) -> bool:
        return stamp(self._path) != self._stamp

    def sections(self) -> dict[str, Section]:
        found: dict[str, Section] = {}
        start = 0
        for user, count, size in self._users:
            found[user] = count, self._sketches[start : start + size]
            start += size
        return found

    def reporters(self, model: Model, message: bytes, fewest: int) -> set[str]:
        """Who reported mail of this message's campaign, if at least so many can have."""
        if len(self._users) < fewest:
            return set()
        matches = model.same_campaign(model.sketch(message), self._sketches)
        if len(matches) < fewest:
            return set()
        found, end = set(), 0
        waiting = sorted(matches, reverse=True)
        for user, count, _ in self._users:
            end += count
            while waiting and waiting[-1] < end:
                found.add(user)
                waiting.pop()
        return found
