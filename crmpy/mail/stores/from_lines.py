"""Finding the lines that may part the messages of an mbox."""

import cython
from cython.cimports.crmpy.native import const_u8s, index, u8
from cython.cimports.libc.string import memchr, memcmp


def next_from_line(data: const_u8s, start: index, after: u8 = 10) -> index:
    """data.find(b"\\nFrom ", start), or with another byte than the line feed before it.

    It is ten times as fast, since capital Fs are rare.
    """
    at: index = start + 1
    while at + 5 <= len(data):
        here = cython.address(data[at])
        found = memchr(here, ord("F"), len(data) - 4 - at)
        if not found:
            break
        at += cython.cast(index, cython.cast("const unsigned char *", found) - here)
        if data[at - 1] == after and not memcmp(cython.address(data[at]), b"From ", 5):
            return at - 1
        at += 1
    return -1
