"""Reading an entry's fields in turn."""

import struct
from typing import Any


class Cursor:
    """Reading past the end raises EOFError."""

    def __init__(self, payload: bytes) -> None:
        self._payload = payload
        self._at = 0

    def has_more(self) -> bool:
        return self._at < len(self._payload)

    def take(self, size: int) -> bytes:
        start, self._at = self._at, self._at + size
        if self._at > len(self._payload):
            raise EOFError
        return self._payload[start : self._at]

    def unpack(self, layout: struct.Struct) -> tuple[Any, ...]:
        return layout.unpack(self.take(layout.size))

    def words(self, count: int) -> tuple[int, ...]:
        """Signed, of 64 bits."""
        return self.unpack(struct.Struct(f"<{count}q"))
