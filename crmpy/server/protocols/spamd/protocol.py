"""Requests and replies of the spamd protocol, as bytes in and bytes out.

rspamd's older protocol, RSPAMC, has requests of the same form, with an envelope in the header.
"""

import os
import re
import zlib
from collections.abc import Iterator

from crmpy.server.arena import BLOCK
from crmpy.server.spool import Spool
from crmpy.verdict import SPAM, Verdict

# Room for a thousand of RSPAMC's Rcpt fields.
LONGEST_HEAD = 64 << 10
MESSAGE_VERBS = frozenset(
    ["CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "TELL"]
)
# What every answer to TELL starts with.
REPLY_START = b"SPAMD/1."
PONG = b"SPAMD/1.5 0 PONG\r\n"

_OK = "SPAMD/1.1 0 EX_OK\r\n"
_FIRST_LINE = re.compile(rb"([A-Z_]++) (R?)SPAMC/(\d{1,3})\.(\d{1,3})[ \t]*+\r?\n")
_EMPTY_LINE = re.compile(rb"\n\r?\n")


class Refusal(Exception):
    """A request that gets an error. `code` is from sysexits.h; `text` never quotes the client."""

    def __init__(self, code: int, text: str) -> None:
        super().__init__(text)
        self.code = code

    @property
    def reply(self) -> bytes:
        # No empty line follows: with one, spamc takes a failed TELL for "already learned".
        return f"SPAMD/1.0 {self.code} {self}\r\n".encode()


class Request:
    """Names of fields are in lower case. `body` is as it was sent, perhaps compressed."""

    __slots__ = ("body", "fields", "headers", "is_rspamc", "verb", "version")

    def __init__(self, verb: str, version: tuple[int, int], is_rspamc: bool = False) -> None:
        self.verb = verb
        self.version = version
        self.is_rspamc = is_rspamc
        self.fields: list[tuple[str, str]] = []
        # The last field of each name.
        self.headers: dict[str, str] = {}
        self.body = Spool()

    def message(self, max_size: int) -> bytes:
        return b"".join(self.inflated(max_size)) if self.is_compressed else self.body.read()

    @property
    def is_compressed(self) -> bool:
        return "compress" in self.headers

    def inflated(self, max_size: int) -> Iterator[bytes]:
        inflater, size = zlib.decompressobj(), 0
        for data in self.body.blocks():
            full = False
            while (data or full) and not inflater.unused_data:
                try:
                    block = inflater.decompress(data, BLOCK)
                except zlib.error:
                    raise Refusal(os.EX_PROTOCOL, "The compressed message is damaged") from None
                if (size := size + len(block)) > max_size:
                    raise _too_large(max_size)
                yield block
                data, full = inflater.unconsumed_tail, len(block) == BLOCK
        if not inflater.eof or inflater.unused_data:
            raise Refusal(os.EX_PROTOCOL, "The compressed message has the wrong length")

    def lesson(self) -> tuple[bool, bool | None]:
        """For TELL: whether the local database is meant, and spam, ham, or None to forget."""
        to_set, to_remove = (
            {word.strip() for word in self.headers.get(name, "").lower().split(",")} - {""}
            for name in ("set", "remove")
        )
        if to_set & to_remove:
            raise Refusal(os.EX_PROTOCOL, "One target cannot be both set and removed")
        if not (to_set | to_remove) or (to_set | to_remove) - {"local", "remote"}:
            raise Refusal(os.EX_PROTOCOL, "TELL needs Set or Remove, with local or remote")
        if "local" not in to_set:
            return "local" in to_remove, None
        label = self.headers.get("message-class", "").lower()
        if label not in ("spam", "ham"):
            raise Refusal(os.EX_PROTOCOL, "Message-class must be spam or ham")
        return True, label == "spam"


class Parser:
    """Reads one request, however its bytes are split. What follows the request is ignored."""

    __slots__ = ("_head", "_max_size", "length", "request")

    def __init__(self, max_size: int) -> None:
        self._max_size = max_size
        self._head = b""
        self.request: Request | None = None
        self.length: int | None = None

    def feed(self, data: bytes) -> Request | None:
        """The request, once it is whole."""
        if self.request is None:
            data = self._read_head(self._head + data)
            if self.request is None:
                return None
        body = self.request.body
        body.write(data if self.length is None else data[: self.length - body.size])
        if body.size > self._max_size:
            raise _too_large(self._max_size)
        return self.request if body.size == self.length else None

    def finish(self) -> Request:
        """The client has sent all that it will."""
        if self.request is None or self.length is not None:
            raise Refusal(os.EX_PROTOCOL, "The request was cut short")
        return self.request

    def _read_head(self, data: bytes) -> bytes:
        """Sets the request if its head is whole, and gives the bytes after that."""
        self._head = data
        if first := _FIRST_LINE.match(data, 0, LONGEST_HEAD):
            request = Request(first[1].decode(), (int(first[3]), int(first[4])), bool(first[2]))
            if request.verb in ("PING", "SKIP"):
                self.request, self.length = request, 0
                return b""
            if request.verb not in MESSAGE_VERBS:
                raise Refusal(os.EX_PROTOCOL, "Unknown command")
            if end := _EMPTY_LINE.search(data, first.end() - 1, LONGEST_HEAD):
                self.request, self._head = request, b""
                self._read_headers(request, data[first.end() : end.start() + 1])
                return data[end.end() :]
        elif data.find(b"\n", 0, LONGEST_HEAD) >= 0:
            raise Refusal(os.EX_PROTOCOL, "Bad request line")
        if len(data) >= LONGEST_HEAD:
            raise Refusal(os.EX_PROTOCOL, f"The request's header is over {LONGEST_HEAD} bytes")
        return b""

    def _read_headers(self, request: Request, lines: bytes) -> None:
        for line in lines.decode(errors="surrogateescape").split("\n")[:-1]:
            name, colon, value = line.partition(":")
            if not colon:
                raise Refusal(os.EX_PROTOCOL, "Bad header line")
            request.fields.append((name.strip().lower(), value.strip()))
        headers = request.headers = dict(request.fields)
        if (length := headers.get("content-length")) is not None:
            if not (length.isascii() and length.isdigit() and len(length) < 20):
                raise Refusal(os.EX_PROTOCOL, "Content-length is not a number")
            self.length = int(length)
            if self.length > self._max_size:
                raise _too_large(self._max_size)
        if "compress" in headers and (headers["compress"].lower() != "zlib" or length is None):
            raise Refusal(os.EX_PROTOCOL, "Compress must be zlib, with a Content-length")


def _too_large(max_size: int) -> Refusal:
    return Refusal(os.EX_DATAERR, f"The message is over the limit of {max_size} bytes")


def spam_header(verdict: Verdict, spam_threshold: float) -> str:
    """The verdict in spamd's terms, where positive is spam.

    Exim ignores the word and compares the numbers, so the score is kept on the verdict's side
    of the threshold, whatever rounding or a rule has done.
    """
    score, threshold = round(_bounded(-verdict.pr) * 10), round(_bounded(-spam_threshold) * 10)
    spam = verdict.label == SPAM
    score = max(score, threshold) if spam else min(score, threshold - 1)
    return f"Spam: {spam} ; {score / 10:.1f} / {threshold / 10:.1f}\r\n"


def _bounded(pr: float) -> float:
    return min(9999.0, max(-9999.0, pr))


def verdict_head(request: Request, spam_line: str, body_size: int | None) -> bytes:
    # Exim asks as version 1.2, and cannot parse a reply that has both a length and a Spam line.
    old = request.version < (1, 3) and request.verb not in ("PROCESS", "HEADERS")
    length = "" if body_size is None or old else f"Content-length: {body_size}\r\n"
    return f"{_OK}{length}{spam_line}\r\n".encode()


def tell_reply(changed: bool, spam: bool | None) -> bytes:
    did = "DidRemove: local\r\n" if spam is None else "DidSet: local\r\n"
    return f"{_OK}{did if changed else ''}\r\n".encode()
