"""A message as SMTP carries it, converted a block at a time rather than a line at a time."""

from collections.abc import Iterable, Iterator

from cython.cimports.crmpy.native import const_u8s, index, u8

END_OF_DATA = b"\r\n.\r\n"


def _is_plain(text: const_u8s) -> bool:
    """Whether it has no bare CR or LF, and no dot after a line end: most blocks are like that."""
    lf: u8 = 10
    cr: u8 = 13
    dot: u8 = 46
    size: index = len(text)
    odd: u8 = size > 0 and (text[0] == lf or text[size - 1] == cr)
    at: index
    # No early exit and no branch, so that the compiler can take many bytes at a time.
    for at in range(1, size):
        before: u8 = text[at - 1]
        odd |= ((before == cr) ^ (text[at] == lf)) | ((before == lf) & (text[at] == dot))
    return not odd


class Unstuffer:
    """Undoes dot-stuffing, and then turns each bare CR or LF into CRLF.

    Only CRLF starts a line on the wire. A dot after a bare LF is therefore content, and is
    stuffed on the way out, so that no next hop can take it for the end of the message.
    The first block starts with the CRLF of the DATA command, which is dropped.
    """

    def __init__(self) -> None:
        # The line end that the last block finished with: what follows decides what it means.
        self._held = b""
        self._skip = 2

    def feed(self, block: bytes, last: bool = False) -> bytes:
        text = self._held + block
        held = 0 if last else 2 if text.endswith(b"\r\n") else int(text.endswith(b"\r"))
        text, self._held = text[: len(text) - held], text[len(text) - held :]
        if not _is_plain(text):
            text = text.replace(b"\r\n.", b"\r\n")
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\n", b"\r\n")
        if text and self._skip:
            text, self._skip = text[self._skip :], 0
        return text


def stuffed(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Whole lines that end with CRLF, dot-stuffed and followed by the final dot."""
    # A block is held until the next has come, so that the final dot needs no write of its own.
    held = b""
    for block in filter(None, blocks):
        first_dot = block.startswith(b".") and (not held or held.endswith(b"\n"))
        if held:
            yield held
        if not _is_plain(block):
            block = block.replace(b"\n.", b"\n..")
        held = b"." + block if first_dot else block
    yield held + b".\r\n"
