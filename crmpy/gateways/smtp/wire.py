"""A message as SMTP carries it, converted a block at a time rather than a line at a time."""

from collections.abc import Iterator

END_OF_DATA = b"\r\n.\r\n"
BLOCK = 256 << 10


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
        text = text.replace(b"\r\n.", b"\r\n")
        if not text.count(b"\r") == text.count(b"\n") == text.count(b"\r\n"):
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\n", b"\r\n")
        if text and self._skip:
            text, self._skip = text[self._skip :], 0
        return text


class Stuffer:
    """Dot-stuffs text whose line ends are all CRLF."""

    def __init__(self) -> None:
        self._at_line_start = True

    def feed(self, text: bytes) -> Iterator[bytes]:
        for start in range(0, len(text), BLOCK):
            block = text[start : start + BLOCK]
            first_dot = b"." if self._at_line_start and block.startswith(b".") else b""
            self._at_line_start = block.endswith(b"\n")
            yield first_dot + block.replace(b"\n.", b"\n..")

    def end(self) -> bytes:
        return END_OF_DATA[2:] if self._at_line_start else END_OF_DATA
