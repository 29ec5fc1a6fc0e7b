"""MAIL and RCPT commands. They are relayed as the client wrote them, and only looked into."""

import re

# Quotes may hide a > or a space. Without brackets is wrong, but Postfix and Exim accept it.
_PATH = re.compile(
    r"""(FROM|TO):\s*(?:<((?:"(?:[^"\\]|\\.)*+"|[^">])*+)>|([^<\s]\S*+))((?:\s++\S++)*+)""",
    re.IGNORECASE | re.ASCII,
)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
# The extension that each parameter belongs to.
_EXTENSIONS = {
    "BODY=8BITMIME": b"8BITMIME",
    "SMTPUTF8": b"SMTPUTF8",
    "RET": b"DSN",
    "ENVID": b"DSN",
    "NOTIFY": b"DSN",
    "ORCPT": b"DSN",
}


def as_sent(argument: str) -> bytes:
    return argument.encode(errors="surrogateescape")


def is_one_line(argument: str) -> bool:
    """A bare CR would let a client slip the next hop a command of its own."""
    return not _CONTROL.search(argument)


class Path:
    """The argument of MAIL or RCPT. The null sender's address is empty."""

    __slots__ = ("_bare", "_text", "address", "parameters")

    def __init__(self, keyword: str, text: str) -> None:
        found = _PATH.fullmatch(text)
        if not found or found[1].upper() != keyword or not is_one_line(text):
            raise ValueError("not a path")
        self.address = found[2] or found[3] or ""
        self.parameters = found[4].split()
        self._text = text
        self._bare = text[: found.start(4)]

    def __len__(self) -> int:
        return len(self._text)

    @property
    def declared_size(self) -> int:
        sizes = [it[5:] for it in self.parameters if it[:5].upper() == "SIZE="]
        return int(sizes[0][:20]) if sizes and sizes[0].isdecimal() else 0

    @property
    def extensions(self) -> set[bytes]:
        words = [word for it in self.parameters for word in (it, it.partition("=")[0])]
        return {_EXTENSIONS[word.upper()] for word in words if word.upper() in _EXTENSIONS}

    def for_next_hop(self, offered: dict[bytes, bytes]) -> bytes:
        """SIZE is the one thing that we offer on our own account, so it may have to stay here."""
        if b"SIZE" in offered or not self.parameters:
            return as_sent(self._text)
        kept = [it for it in self.parameters if it[:5].upper() != "SIZE="]
        return as_sent(" ".join([self._bare, *kept]))
