"""Compressed mail, as archives and Dovecot keep it. A file's first bytes tell its kind."""

import sys
from collections.abc import Callable
from io import BufferedIOBase, BytesIO

from crmpy.errors import InputError
from crmpy.mail.stores.skips import LARGEST_MESSAGE, too_large

Read = Callable[[int], bytes]

_BZIP2 = tuple(b"BZh%d1AY&SY" % level for level in range(1, 10))
_KINDS = {b"\x1f\x8b": "gzip", b"\xfd7zXZ\0": "xz", b"(\xb5/\xfd": "zstd"}
_KINDS |= dict.fromkeys(_BZIP2, "bzip2")
_REFUSED = {
    b"Dovecot-LZ4": "compressed by Dovecot with LZ4; read this account over IMAP",
    b"CRYPTED\x03": "encrypted by Dovecot; read this account over IMAP",
    b'\x04"M\x18': "compressed with LZ4; unpack it first",
}
_SIGNATURES = (*_KINDS, *_REFUSED)


def is_packed(start: bytes) -> bool:
    return start.startswith(_SIGNATURES)


class Rewound(BufferedIOBase):
    """A stream with the bytes already taken from it put back in front."""

    def __init__(self, taken: bytes, rest: Read) -> None:
        self._taken = BytesIO(taken)
        self._rest = rest

    def read(self, size: int | None = -1) -> bytes:
        data = self._taken.read(size)
        return data + self._rest(size - len(data) if size and size > 0 else size or 0)


def _open(kind: str, stream: Rewound) -> tuple[BufferedIOBase, type[Exception]]:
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

        return lzma.LZMAFile(stream), lzma.LZMAError  # type: ignore[arg-type]
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return zstd.ZstdFile(stream), zstd.ZstdError


def unpacking(start: bytes, rest: Read, whole: bool = True) -> Read:
    """A `read` of what a packed stream holds. Unless `whole`, the stream may be cut short."""
    for signature, why in _REFUSED.items():
        if start.startswith(signature):
            raise InputError(why)
    kind = next(kind for signature, kind in _KINDS.items() if start.startswith(signature))
    stream, damage = _open(kind, Rewound(start, rest))

    def read(size: int) -> bytes:
        pieces = []
        try:
            while size > 0 and (piece := stream.read1(min(size, 1 << 20))):
                pieces.append(piece)
                size -= len(piece)
        except (EOFError, OSError, damage) as error:
            if whole or not (pieces and isinstance(error, EOFError)):
                raise InputError(f"damaged {kind} data ({error})") from None
        return b"".join(pieces)

    return read


def unpacked(data: bytes, most: int | None = None) -> bytes:
    """A file's content, unpacked if need be. For its first `most` bytes, its start may do."""
    if not is_packed(data):
        return data[:most]
    content = unpacking(data, BytesIO().read, most is None)(most or LARGEST_MESSAGE + 1)
    if len(content) > LARGEST_MESSAGE:
        raise too_large()
    return content
