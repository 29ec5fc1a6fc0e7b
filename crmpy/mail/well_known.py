"""The domains that many people visit. Good bulk mail mostly comes from one, and spam seldom does.

The build makes the table with scripts/well_known_domains.py, from the Chrome UX Report's million
most visited sites (Google, CC BY 4.0). It is 32-bit words: the version, where each of ROWS rows
starts and the last ends, and then the rows, which are checks taken from the names' hashes.
"""

import mmap
import os
import sys

from mmh3 import mmh3_x64_128_utupledigest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

PATH = os.path.join(os.path.dirname(__file__), "well_known.bin")
VERSION = 1
ROWS = 1 << 16
# Before a host at a well-known domain, such as docs.google.com, where anyone can put a page.
OPEN_HOST = b"!"

_table: list[tuple[mmap.mmap, memoryview]] = []


def _row_and_check(name: bytes) -> tuple[int, int]:
    first, second = mmh3_x64_128_utupledigest(name)
    return first % ROWS, second & 0xFFFFFFFF


def table_of(names: "Iterable[bytes]") -> list[int]:
    rows: list[list[int]] = [[] for _ in range(ROWS)]
    for row, check in sorted(map(_row_and_check, names)):
        rows[row].append(check)
    starts = [ROWS + 2]
    for checks in rows:
        starts.append(starts[-1] + len(checks))
    return [VERSION, *starts, *(check for checks in rows for check in checks)]


def is_well_known(domain: bytes) -> bool:
    """`domain` is a registered domain, in lower case."""
    if not _table:
        with open(PATH, "rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
            _table.append((mapped, memoryview(mapped).cast("I")))
    (mapped, words), (row, check) = _table[0], _row_and_check(domain)
    wanted = check.to_bytes(4, sys.byteorder)
    return mapped.find(wanted, 4 * words[1 + row], 4 * words[2 + row]) % 4 == 0


def is_well_known_link(host: bytes, domain: bytes) -> bool:
    """Whether a link leads to a well-known domain's own pages. `domain` is the host's."""
    if not is_well_known(domain):
        return False
    while len(host) >= len(domain):
        if is_well_known(OPEN_HOST + host):
            return False
        host = host.partition(b".")[2]
    return True
