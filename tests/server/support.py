"""A server under test, a client that sends exactly what it is given, and a next hop."""

import os
import random
import re
import signal
import socket
import socketserver
import struct
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

STATUS_LINE = re.compile(rb"^X-CRM114-Status: (GOOD|UNSURE|SPAM) +\( +-?\d+\.\d\d +\)\r?\n", re.M)
_taken_ports = set()


def free_port():
    """From below the kernel's range for clients, and in a range of this pytest worker's own."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 20
    while True:
        port = 12000 + 1000 * worker + random.SystemRandom().randrange(1000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            if port not in _taken_ports:
                _taken_ports.add(port)
                return port


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for_port(port, process):
    wait_until(lambda: process.poll() is not None or is_listening(port))
    assert process.poll() is None, f"{process.args[0]} ended with {process.returncode}"


def without_status(message):
    """The message less our line, which it must have once."""
    rest, count = STATUS_LINE.subn(b"", message)
    assert count == 1, message[:2000]
    return rest


def verdict_of(message):
    (label,) = STATUS_LINE.findall(message)
    return label.decode().lower()


def with_crlf(message):
    return re.sub(rb"\r\n|\r|\n", b"\r\n", message)


class Server:
    """`crmpy serve`. Give it port 0, and `ports` says which it got."""

    def __init__(self, arguments, log_path, command=("crmpy",), **options):
        self._log_path = Path(log_path)
        with open(log_path, "wb") as log:
            line = [*command, "serve", *map(str, arguments)]
            self.process = subprocess.Popen(line, stderr=log, start_new_session=True, **options)
        wait_until(lambda: "listening:" in self.log or self.process.poll() is not None)
        assert "listening:" in self.log, self.log
        self.ports = {name: int(it) for name, it in re.findall(r"(\w+)=127\S+:(\d+)", self.log)}

    @property
    def log(self):
        return self._log_path.read_text()

    @property
    def children(self):
        """The workers first, and then their helpers."""
        pid = self.process.pid
        return [int(it) for it in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def connect(port, source="127.0.0.1"):
    return socket.create_connection(("127.0.0.1", port), 60, (source, 0))


def read_all(connection):
    with connection, connection.makefile("rb") as replies:
        return replies.read()


def spamd(port, verb, message=b"", *headers, version="1.5"):
    lines = [f"{verb} SPAMC/{version}", *headers, f"Content-length: {len(message)}", "", ""]
    connection = connect(port)
    connection.sendall("\r\n".join(lines).encode() + message)
    connection.shutdown(socket.SHUT_WR)
    return read_all(connection)


def http(port, path, body=None, recipients=(), **headers):
    """The response, with its body as `text`."""
    connection = HTTPConnection("127.0.0.1", port, 60)
    connection.putrequest("GET" if body is None else "POST", path)
    fields = [*headers.items(), *(("Rcpt", it) for it in recipients)]
    for name, value in [*fields, ("Content-Length", len(body or b""))]:
        connection.putheader(name.replace("_", "-"), value)
    connection.endheaders(body)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def packet(kind, payload=b""):
    return struct.pack("!I", len(payload) + 1) + kind + payload


def negotiation(options):
    return packet(b"O", struct.pack("!III", 6, 0x1FF, options))


def milter(port, message, recipients=("bob@example.org",), login=None):
    """As a mock of the MTA. Gives all the packets that come back."""
    header, _, body = message.partition(b"\r\n\r\n")
    packets = [negotiation(0x1FFFFF)]
    packets += [packet(b"D", b"M{auth_authen}\0%b\0" % login.encode())] if login else []
    packets += [packet(b"M", b"<a@example.com>\0")]
    packets += [packet(b"R", b"<%b>\0" % it.encode()) for it in recipients]
    packets += [packet(b"L", it.replace(b":", b"\0", 1) + b"\0") for it in header.split(b"\r\n")]
    connection = connect(port)
    connection.sendall(b"".join([*packets, packet(b"E", body), packet(b"Q")]))
    return read_all(connection)


class Client:
    """SMTP or LMTP. Unlike smtplib, it leaves addresses and bare line ends alone."""

    def __init__(self, port, hello=b"EHLO", source="127.0.0.1"):
        self.attach(connect(port, source))
        self.banner = self.reply()
        self.offers = self.say(hello + b" client.example") if hello else b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._replies.close()
        self.socket.close()

    def attach(self, connection):
        self.socket = connection
        self._replies = connection.makefile("rb")

    def reply(self):
        reply = line = self._replies.readline()
        while line[3:4] == b"-":
            reply += (line := self._replies.readline())
        return reply

    def say(self, line):
        self.socket.sendall(line + b"\r\n")
        return self.reply()

    def begin(self, sender=b"<a@example.com>", recipients=(b"<bob@example.org>",)):
        """Up to DATA. The result is its reply, or else the first refusal."""
        for line in [b"MAIL FROM:" + sender, *(b"RCPT TO:" + it for it in recipients)]:
            if not (reply := self.say(line)).startswith(b"2"):
                return reply
        return self.say(b"DATA")

    def finish(self, message):
        return self.say((b"\r\n" + message).replace(b"\r\n.", b"\r\n..")[2:] + b".")

    def send(self, message, *envelope, **named):
        reply = self.begin(*envelope, **named)
        return self.finish(message) if reply.startswith(b"354") else reply


@dataclass
class Mail:
    commands: list = field(default_factory=list)
    data: bytes = b""
    encrypted: bool = False


class NextHop(socketserver.ThreadingTCPServer):
    """A lax server, which takes a dot line after a bare CR or LF for the end of a message.

    `answer(line)` may give a reply of its own to a command, or to b"." at the end of a message;
    b"" hangs up.
    """

    allow_reuse_address = daemon_threads = True
    request_queue_size = 256

    def __init__(self, offers=(b"8BITMIME", b"SMTPUTF8", b"DSN", b"SIZE", b"XFORWARD NAME ADDR")):
        super().__init__(("127.0.0.1", free_port()), _NextHopSession)
        self.port = self.server_address[1]
        self.offers, self.lmtp, self.tls = offers, False, None
        self.answer = lambda line: None
        self.mail, self.connections = [], []
        self._serve()

    def _serve(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def hang_up(self):
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def stop(self):
        self.shutdown()
        self.server_close()
        self.hang_up()

    def restart(self):
        self.socket = socket.create_server(self.server_address, backlog=256)
        self._serve()


class _NextHopSession(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.append(self.connection)
        with suppress(OSError, EOFError):
            self._converse(self.server)

    def _converse(self, hop):
        mail, encrypted = Mail(), False
        self._reply(b"", b"220 hop")
        while line := self.rfile.readline().rstrip(b"\r\n"):
            verb = line.split()[0]
            if verb in (b"EHLO", b"LHLO") and hop.lmtp == (verb == b"LHLO"):
                offers = b"".join(b"250-%s\r\n" % it for it in (b"hop", *hop.offers))
                self._reply(line, offers + b"250 HELP")
            elif verb in (b"XFORWARD", b"MAIL", b"RCPT"):
                if self._reply(line, b"250 ok"):
                    mail.commands.append(line)
            elif verb == b"STARTTLS" and hop.tls:
                self._reply(line, b"220 go")
                self.connection, encrypted = hop.tls.wrap_socket(self.connection, True), True
                self.rfile = self.connection.makefile("rb")
            elif verb == b"DATA":
                if self._reply(line, b"354 go"):
                    mail.data, mail.encrypted = self._read_data(), encrypted
                    recipients = [it for it in mail.commands if it.startswith(b"RCPT")]
                    for recipient in recipients if hop.lmtp else [b""]:
                        self._reply(b"." + recipient, b"250 queued", keep=mail)
                    mail = Mail()
            elif verb == b"NOOP":
                self._reply(line, b"250 ok")
            else:
                self._reply(line, b"221 bye" if verb == b"QUIT" else b"500 what")

    def _reply(self, line, usual, keep=None):
        reply = self.server.answer(line)
        if reply == b"":
            raise EOFError
        if keep and not reply:
            self.server.mail.append(keep)
        self.connection.sendall((reply or usual) + b"\r\n")
        return not reply

    def _read_data(self):
        lines = []
        for line in self.rfile:
            if line in (b".\r\n", b".\n") or b"\r.\r" in line:
                return b"".join(lines)
            lines.append(line.removeprefix(b"."))
        raise EOFError
