"""Compressed mail, as archives and Dovecot keep it. A file's first bytes tell its kind."""

import sys
from collections.abc import Callable
from functools import partial
from io import DEFAULT_BUFFER_SIZE, BufferedIOBase, BytesIO

from crmpy.errors import InputError
from crmpy.mail.stores.skips import LARGEST_MESSAGE

Read = Callable[[int], bytes]

# zstd has a limit of its own, 128 MiB. `xz -9` needs 65 MiB; gzip and bzip2 need under 4.
_MOST_MEMORY = 256 << 20
_XZ = b"\xfd7zXZ\0"
_BZIP2 = tuple(b"BZh%d1AY&SY" % level for level in range(1, 10))
_KINDS = {b"\x1f\x8b": "gzip", _XZ: "xz", b"(\xb5/\xfd": "zstd"}
_KINDS |= dict.fromkeys(_BZIP2, "bzip2")
_REFUSED = {
    b"Dovecot-LZ4": "compressed by Dovecot with LZ4; read this account over IMAP",
    b"CRYPTED\x03": "encrypted by Dovecot; read this account over IMAP",
    b'\x04"M\x18': "compressed with LZ4; unpack it first",
}
_SIGNATURES = (*_KINDS, *_REFUSED)


def is_packed(start: bytes) -> bool:
    return start.startswith(_SIGNATURES)


class _Rewound(BufferedIOBase):
    """A stream with the bytes already taken from it put back in front."""

    def __init__(self, taken: bytes, rest: Read) -> None:
        self._taken = BytesIO(taken)
        self._rest = rest

    def read(self, size: int | None = -1) -> bytes:
        data = self._taken.read(size)
        return data + self._rest(size - len(data) if size and size > 0 else size or 0)


class _XzFile(BufferedIOBase):
    """As lzma.LZMAFile, which has no memory limit: a file of 80 bytes can ask for 4 GiB."""

    def __init__(self, stream: _Rewound) -> None:
        import lzma

        self._stream = stream
        self._new_decompressor = partial(lzma.LZMADecompressor, memlimit=_MOST_MEMORY)
        self._decompressor = self._new_decompressor()

    def read1(self, size: int = -1) -> bytes:
        while True:
            data = b""
            if self._decompressor.eof:
                # Another stream may follow, after any padding.
                data = self._decompressor.unused_data.lstrip(b"\0")
                while not data and (more := self._stream.read(DEFAULT_BUFFER_SIZE)):
                    data = more.lstrip(b"\0")
                if not data.startswith(_XZ[:1]):
                    return b""
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input:
                data = self._stream.read(DEFAULT_BUFFER_SIZE)
                if not data:
                    raise EOFError("it is cut short")
            if piece := self._decompressor.decompress(data, size):
                return piece


def _open(kind: str, stream: _Rewound) -> tuple[BufferedIOBase, type[Exception]]:
    """The unpacked stream, and the error that its library has for damage."""
    if kind == "gzip":
        import gzip
        import zlib

        return gzip.GzipFile(fileobj=stream), zlib.error
    if kind == "bzip2":
        import bz2

        return bz2.BZ2File(stream), OSError
    if kind == "xz":
        import lzma

        return _XzFile(stream), lzma.LZMAError
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return zstd.ZstdFile(stream), zstd.ZstdError


def unpacking(start: bytes, rest: Read, limit: int = sys.maxsize, whole: bool = True) -> Read:
    """A `read` of what a packed stream holds, which raises InputError past `limit` bytes.

    Unless `whole`, the stream may be cut short.
    """
    for signature, why in _REFUSED.items():
        if start.startswith(signature):
            raise InputError(why)
    kind = next(kind for signature, kind in _KINDS.items() if start.startswith(signature))
    stream, damage = _open(kind, _Rewound(start, rest))
    total = 0

    def read(size: int) -> bytes:
        nonlocal total
        pieces = []
        try:
            while size > 0 and (piece := stream.read1(min(size, 1 << 20))):
                pieces.append(piece)
                size -= len(piece)
                if (total := total + len(piece)) > limit:
                    raise InputError(f"it unpacks to over {limit / 2**20:g} MiB")
        except (EOFError, OSError, MemoryError, damage) as error:
            # Neither xz nor zstd has an exception of its own for its limit.
            if isinstance(error, MemoryError) or "memory" in str(error).lower():
                raise InputError(
                    f"its {kind} data needs too much memory; unpack it first"
                ) from None
            if whole or not (pieces and isinstance(error, EOFError)):
                raise InputError(f"damaged {kind} data ({error})") from None
        return b"".join(pieces)

    return read


def unpacked(data: bytes, most: int | None = None, limit: int = LARGEST_MESSAGE) -> bytes:
    """A file's content, unpacked if need be. For its first `most` bytes, its start may do."""
    if not is_packed(data):
        return data[:most]
    return unpacking(data, BytesIO().read, limit, most is None)(most or limit + 1)
