"""HTTP's requests and responses, as bytes in and bytes out. httptools does the parsing."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from http import HTTPStatus
from itertools import chain
from typing import Any, NamedTuple
from urllib.parse import unquote

import httptools

from crmpy.server.spool import Spool

# For the header and any trailer together. It has room for a thousand of rspamd's Rcpt fields.
LONGEST_HEADER = 64 << 10
_STATUS_LINES = {it.value: b"HTTP/1.1 %d %b\r\n" % (it, it.phrase.encode()) for it in HTTPStatus}


class HttpRefusal(Exception):
    """A request that gets an error. The text never quotes the client."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


def too_large(limit: int) -> HttpRefusal:
    size = f"{limit / (1 << 20):.3g} MiB" if limit >= 1 << 20 else f"{limit:,} bytes"
    return HttpRefusal(413, f"That is over the limit of {size}.")


class HttpResponse(NamedTuple):
    status: int
    headers: Iterable[tuple[bytes, bytes]]
    body: Spool

    @classmethod
    def of(cls, status: int, content_type: bytes, text: bytes) -> "HttpResponse":
        body = Spool()
        body.write(text)
        return cls(status, [(b"content-type", content_type)], body)

    @classmethod
    def of_json(cls, value: dict[str, Any], status: int = 200) -> "HttpResponse":
        return cls.of(status, b"application/json", json.dumps(value).encode())

    @classmethod
    def of_refusal(cls, refusal: HttpRefusal) -> "HttpResponse":
        # OpenSMTPD's filter reads the action, and not the status.
        later = {"action": "soft reject"} if refusal.status == 503 else {}
        return cls.of_json({"error": str(refusal), **later}, refusal.status)

    def blocks(self, keep_alive: bool = False, with_body: bool = True) -> Iterator[bytes]:
        lines = [b"%b: %b\r\n" % it for it in self.headers if it[0].lower() != b"content-length"]
        if any(line.count(b"\n") + line.count(b"\r") > 2 for line in lines):
            raise ValueError("a response's header has a line break")
        lines.append(b"content-length: %d\r\n" % self.body.size)
        lines.append(b"connection: %b\r\n\r\n" % (b"keep-alive" if keep_alive else b"close"))
        body = self.body.blocks() if with_body else iter(())
        return chain([b"".join([_STATUS_LINES[self.status], *lines, next(body, b"")])], body)


class HttpRequest:
    """`headers` has lower-case names. `body` fills as the rest of the request comes."""

    method = version = path = ""
    raw_path = query = b""
    keep_alive = is_whole = False

    def __init__(self) -> None:
        self.headers: list[tuple[bytes, bytes]] = []
        self.body = Spool()
        # It counts what is past the limit too, which is not kept.
        self.body_size = 0

    def header(self, name: bytes) -> bytes:
        return next((value.strip() for it, value in self.headers if it == name), b"")


class _Pipelined(Exception):
    pass


class RequestParser:
    """Reads one request, however its bytes are split. `request.method` is set with its header.

    If more bytes follow it, they are dropped and `keep_alive` is turned off: a client that
    pipelines must be ready to send them again.
    """

    def __init__(self, largest_body: int) -> None:
        self.request = HttpRequest()
        self._largest_body = largest_body
        self._parser: httptools.HttpRequestParser | None = httptools.HttpRequestParser(self)
        self._target = b""
        self._header_size = 0
        # What has come since the last byte of a body. httptools keeps an unfinished line.
        self._pending_size = 0

    def feed(self, data: bytes) -> None:
        request, size_before = self.request, self.request.body_size
        if not self._parser:
            request.keep_alive = False
            return
        try:
            # A request to upgrade is answered as an ordinary one, and is the connection's last.
            with suppress(httptools.HttpParserUpgrade):
                self._parser.feed_data(data)
        except httptools.HttpParserError as error:
            self.close()
            if request.is_whole:
                request.keep_alive = False
                return
            if isinstance(error.__context__, HttpRefusal):
                raise error.__context__ from None
            raise HttpRefusal(400, "That is not an HTTP request.") from None
        self._pending_size = (
            self._pending_size + len(data) if request.body_size == size_before else 0
        )
        if request.is_whole:
            self.close()
        elif self._pending_size > LONGEST_HEADER:
            self.close()
            raise _header_too_long()

    def close(self) -> None:
        """The library's parser refers back to this one, a cycle that would keep the body."""
        self._parser = None

    def on_message_begin(self) -> None:
        if self.request.is_whole:
            raise _Pipelined

    def on_url(self, piece: bytes) -> None:
        self._count(len(piece))
        self._target += piece

    def on_header(self, name: bytes, value: bytes) -> None:
        self._count(len(name) + len(value) + 4)
        if not self.request.method:  # Else it is a trailer, which comes after all the checks.
            self.request.headers.append((name.lower(), value))

    def on_headers_complete(self) -> None:
        request, parser = self.request, self._parser
        assert parser
        url = httptools.parse_url(self._target)
        request.raw_path, request.query = url.path or b"/", url.query or b""
        request.path = unquote(request.raw_path.decode("latin-1"))
        request.keep_alive = parser.should_keep_alive() and not parser.should_upgrade()
        request.version, request.method = parser.get_http_version(), parser.get_method().decode()

    def on_body(self, piece: bytes) -> None:
        request = self.request
        request.body_size += len(piece)
        if request.body_size <= self._largest_body:
            request.body.write(piece)

    def on_message_complete(self) -> None:
        self.request.is_whole = True

    def _count(self, size: int) -> None:
        self._header_size += size
        if self._header_size > LONGEST_HEADER:
            raise _header_too_long()


def _header_too_long() -> HttpRefusal:
    return HttpRefusal(400, f"The request's header is over {LONGEST_HEADER >> 10} KiB.")
