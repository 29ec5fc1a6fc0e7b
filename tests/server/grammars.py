"""What clients and the next hop send, from grammars, and the parsers that read it.

A stream is fed in pieces of a size that its checksum picks.
"""

import asyncio
import re
import struct
import zlib
from contextlib import suppress
from types import SimpleNamespace

from crmpy import Verdict
from crmpy.errors import UnavailableError
from crmpy.gateways import handover
from crmpy.server.options import ServerOptions
from crmpy.server.policy import ExtraMarks
from crmpy.server.protocols.handover import HandoverConnection
from crmpy.server.protocols.http.compression import inflated, is_compressed, zstd
from crmpy.server.protocols.http.protocol import HttpRefusal, RequestParser
from crmpy.server.protocols.milter.mail import MilterMessage
from crmpy.server.protocols.milter.protocol import Conversation, ProtocolError
from crmpy.server.protocols.replies import with_status_codes
from crmpy.server.protocols.rspamd import read_envelope
from crmpy.server.protocols.smtp.delivery import TOP_BYTES, came_authenticated
from crmpy.server.protocols.smtp.lines import LineConnection
from crmpy.server.protocols.spamd.protocol import Parser, Refusal
from crmpy.transport.envelope import Path
from crmpy.transport.smtp_client import SmtpClient
from crmpy.transport.smtp_wire import stuffed
from tests.mail.grammars import LARGEST, damaged, encoded, many, nested, run_of

MAX_SIZE = 2 * LARGEST
_WORKER = SimpleNamespace(mail_connections=set(), options=ServerOptions())
_WORDS = [*' \t<>"\\@=,:;()%.', "a", "§", "é", "\udcff", "\0", "\r", "²", "9" * 30, "a@b.example"]
_LINES = ["\r\n", "\r\n", "\n", "\r", ".", "..", "\r\n.", "\n.\n", "a", "word " * 12, "\0"]


class Wire:
    """A transport that goes nowhere."""

    closed = False

    def abort(self):
        self.closed = True

    def is_closing(self):
        return self.closed

    def write(self, data):
        pass

    pause_reading = resume_reading = lambda self: None


def pieces(data):
    size = max((1, 3, 50, 1460, 16 << 10, 256 << 10)[zlib.crc32(data) % 6], len(data) // 2000)
    return (data[start : start + size] for start in range(0, len(data), size))


def _value(draw, room=3000):
    return run_of(draw, _WORDS, draw.choice([20, 20, room]))


def _fields(draw, usual):
    names = draw.choices(["Rcpt", "From", "User", "Deliver-To", "X-§"], k=draw.randrange(3))
    fields = [many(draw, f"{name}: <§@b.example>\r\n", 40_000) for name in names]
    fields += [f"{it}\r\n" for it in draw.sample(usual, draw.randrange(3))]
    odd = f"{draw.choice(usual).partition(':')[0]}:{_value(draw, 70_000)}\r\n"
    return "".join(fields) + odd * (draw.random() < 0.3)


def _text(draw):
    return encoded(run_of(draw, _LINES, LARGEST // 4))


def _spamd(draw):
    verb = draw.choice(["CHECK", "TELL", "TELL", "PROCESS", "PING", many(draw, "A_", 70_000)])
    usual = ["Set: local", "Remove: local, remote", "Message-class: ham", "Content-length: 1"]
    head = f"{verb} {draw.choice(['', 'R'])}SPAMC/1.5\r\n{_fields(draw, usual)}"
    body = _text(draw)
    if draw.random() < 0.4:
        head, body = head + "Compress: zlib\r\n", zlib.compress(body * draw.choice([1, 1, 9]), 1)
    return encoded(f"{head}Content-length: {len(body)}\r\n\r\n") + body


def _read_spamd(data):
    parser = Parser(MAX_SIZE)
    with suppress(Refusal):
        request = next(filter(None, map(parser.feed, pieces(data))), None) or parser.finish()
        assert len(request.message(MAX_SIZE)) <= MAX_SIZE
        read_envelope(request.fields, 0)
        request.lesson()


def _http(draw):
    target = "/" + run_of(draw, ["a", "%", "%41", "%ff", "?", "/..", "#", "&a=§"], 30_000)
    usual = ["Connection: upgrade", "Upgrade: h2c", "Compression: gzip", "Expect: 100-continue"]
    head, body = f"POST {target} HTTP/1.1\r\n{_fields(draw, usual)}", _text(draw)
    if draw.random() < 0.4:
        frame = zstd.compress(body[: draw.choice([0, 9, LARGEST])], 1)
        head += "Content-Encoding: zstd\r\n"
        body = frame * draw.choice([1, 1, 2, LARGEST // 2 // len(frame)])
    if draw.random() < 0.5:
        return encoded(f"{head}Content-Length: {len(body)}\r\n\r\n") + body
    size, extension = draw.choice([1, 100, LARGEST]), many(draw, draw.choice(["", ";a=b"]), 900)
    starts = range(0, min(len(body), size * LARGEST // (len(extension) + 9)), size)
    chunks = [body[start : start + size] for start in starts]
    body = b"".join(b"%x%b\r\n%b\r\n" % (len(it), extension.encode(), it) for it in chunks)
    trailer = encoded(many(draw, "A§: b\r\n"))
    return encoded(f"{head}Transfer-Encoding: chunked\r\n\r\n") + body + b"0\r\n%b\r\n" % trailer


def _read_http(data):
    parser = RequestParser(MAX_SIZE)
    with suppress(HttpRefusal):
        for piece in pieces(data):
            parser.feed(piece)
        if parser.request.is_whole and is_compressed(parser.request):
            assert asyncio.run(inflated(parser.request.body, MAX_SIZE)).size <= MAX_SIZE


def _milter(draw):
    def packets(kind, text):
        count = draw.choice([1, 1, 1, 2, 40, 1500, LARGEST // 4]) * 9 // (len(text) + 9) or 1
        payloads = (encoded(kind + text.replace("§", str(it))) for it in range(min(count, 30_000)))
        return b"".join(len(it).to_bytes(4) + it for it in payloads)

    names = ["Subject", "X-CRM114-Status", "X-CRM114-§", "X-Spam-Flag", "To", _value(draw)]
    macro = draw.choice(["i", "j", "_", "{auth_type}"])
    flags = draw.choice([0, 0x1FFFFF, draw.getrandbits(32)])
    events = [
        ("H", _value(draw) + "\0"),
        ("D", f"M{macro}\0{_value(draw)}\0"),
        ("M", f"<{_value(draw)}>\0"),
        ("R", f"<§{_value(draw)}>\0"),
        *(("L", f"{it}\0{_value(draw, 90_000)}\0") for it in draw.sample(names, 3)),
        ("L", f"{draw.choice(names)}\0{run_of(draw, [*_LINES, 'X-CRM114-§:'], 90_000)}\0"),
        ("B", run_of(draw, _LINES, 60_000)),
        (draw.choice("EEEEEAKQUTN"), ""),
    ]
    told = b"".join(packets(*it) for it in events if draw.random() < 0.9)
    told *= draw.choice([1, 1, LARGEST // (len(told) + 1) + 1])
    return struct.pack("!IcIII", 13, b"O", 6, 0x1FF, flags) + told


def _read_milter(data):
    conversation = Conversation(MAX_SIZE)
    with suppress(ProtocolError):
        for result in (it for piece in pieces(data) for it in conversation.feed(piece)):
            if isinstance(result, MilterMessage) and not result.is_too_large:
                edits = result.edits(Verdict("spam", -9.0), ExtraMarks(True, b"[S]"))
                assert b"X-Spam-Flag" in b"".join(edits)


def _handover(draw):
    text = _text(draw)
    return handover.frame_head((handover.FILTER, {"user": _value(draw)}), len(text)) + text


def _read_handover(data):
    """Only the frame. Its fields come from the server's own account, and `marshal` reads them."""
    connection = HandoverConnection(_WORKER, b"")
    connection.wire, connection.start_work = Wire(), lambda work: work.close()
    for piece in pieces(data):
        if not connection.wire.closed:
            connection.data_received(piece)


def _smtp_client(draw):
    def path():
        address = draw.choice(["<a@b.example>", f"<{_value(draw)}>", nested(draw, '"', "a", "\\")])
        words = [" SIZE=", " SIZE=§", " RET=a", " SMTPUTF8", *_WORDS]
        return address + run_of(draw, words, 1300)

    received = run_of(draw, ["from a ", "by b ", "with ", "ESMTPSA", "(", ")", "\r\n "], 3000)
    commands = [f"MAIL FROM:{path()}\r\n", f"RCPT TO: {path()}\r\n", f"{_value(draw, 9000)}\n"]
    envelope = "".join(many(draw, it, LARGEST // 8) for it in commands)
    return encoded(f"{envelope}DATA\r\nReceived: {received}\r\n") + _text(draw) + b"\r\n.\r\n"


async def _hear_client(connection, messages):
    while True:
        verb, _, argument = (await connection.read_command() or b"").partition(b" ")
        if verb == b"DATA":
            messages.append([block async for block in connection.read_message()])
        elif verb in (b"MAIL", b"RCPT"):
            try:
                path = Path("TO" if verb == b"RCPT" else "FROM", argument.decode(errors="replace"))
            except ValueError:
                continue
            assert path.declared_size >= 0 <= len(path.extensions)
            assert b"\r" not in path.for_next_hop({})


async def _converse(protocol, listening, data):
    protocol.wire, task = Wire(), asyncio.create_task(listening)
    for piece in pieces(data):
        protocol.data_received(piece)
        await asyncio.sleep(0)
    while not task.done() and (getattr(protocol, "working", False) or not protocol.wire.closed):
        protocol.wire.abort()
        await asyncio.sleep(0)
    task.cancel()
    with suppress(asyncio.CancelledError, UnavailableError):
        await task


def _read_smtp_client(data):
    async def converse():
        connection = LineConnection(_WORKER)
        await _converse(connection, _hear_client(connection, messages), data)

    messages = []
    asyncio.run(converse())
    for blocks in messages:
        came_authenticated(b"".join(blocks)[:TOP_BYTES])
        relayed = b"\r\n" + b"".join(stuffed(blocks))
        # The next hop must find the end where we did, however it takes a bare CR or LF.
        assert relayed.count(b"\r") == relayed.count(b"\n") == relayed.count(b"\r\n")
        assert relayed.find(b"\r\n.\r\n") == len(relayed) - 5


def _next_hop(draw):
    code = draw.choice(["250", "250", "451", "550", "421", "354", "25"])
    words = [*_WORDS, "2.0.0 ", "5.§.1", "SIZE", "-"]
    more = many(draw, f"{code}-{run_of(draw, words, draw.choice([9, 9000]))}\r\n", 70_000)
    return encoded("250-a\r\n250 DSN\r\n" + many(draw, f"{more}{code} {_value(draw)}\r\n"))


def _read_next_hop(data):
    async def ask(client):
        await client.greet(b"a.example")
        for _ in range(1000):
            reply = with_status_codes(await client.ask(b"NOOP"))
            assert re.fullmatch(rb"[245]\d\d( [^\r\n]*)?", reply.rpartition(b"\n")[2])

    async def converse():
        client = SmtpClient("next.example", 60)
        await _converse(client, ask(client), data)

    asyncio.run(converse())


def either(*protocols):
    """A target and its grammar, for some pairs of the same. The first byte picks the pair."""

    def read(data):
        protocols[data[0]][0](data[1:])

    def make(draw):
        number = draw.randrange(len(protocols))
        return bytes([number]) + damaged(draw, protocols[number][1](draw))

    return read, make


GRAMMARS = {
    "requests": either(
        (_read_spamd, _spamd),
        (_read_http, _http),
        (_read_milter, _milter),
        (_read_handover, _handover),
    ),
    "smtp": either((_read_smtp_client, _smtp_client), (_read_next_hop, _next_hop)),
}
