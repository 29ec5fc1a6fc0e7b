"""Small caches that load in microseconds, where JSON or TOML would cost milliseconds of imports.

A packed value is a first line that names its format, a checksum, and `marshal` data. `marshal`
trusts its input, so nothing reaches it that has not passed the checksum.
"""

from __future__ import annotations

import marshal
from binascii import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CHECKSUM_SIZE = 4


def pack(first_line: bytes, value: Any) -> bytes:
    body = marshal.dumps(value, 4) + b"."
    return first_line + crc32(body).to_bytes(CHECKSUM_SIZE) + body


def unpack(first_line: bytes, data: bytes) -> Any:
    """The value, or None if it is damaged or of another format. Zeros may follow it."""
    start = len(first_line) + CHECKSUM_SIZE
    body = data[start:].rstrip(b"\0")
    if data[:start] != first_line + crc32(body).to_bytes(CHECKSUM_SIZE):
        return None
    try:
        return marshal.loads(body)
    except (EOFError, ValueError, TypeError):  # Written by a Python that marshals differently.
        return None
