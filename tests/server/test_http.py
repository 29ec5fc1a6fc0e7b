"""HTTP keeps the bounds that the other protocols do, with or without a token."""

import os
import random
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from itertools import pairwise

import pytest

from crmpy.server.protocols.http.compression import zstd
from crmpy.server.protocols.http.protocol import LONGEST_HEADER, HttpRefusal, RequestParser
from tests.server.mail import HAM, SPAM
from tests.server.support import connect, http, read_all, spamd, wait_until
from tests.server.test_load import CRAMPED, SOAK, megabytes

CHUNKED = b"POST /sign-in?a=b HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"


def parsed(pieces):
    parser = RequestParser(1000)
    for piece in pieces:
        parser.feed(piece)
    return parser.request


@pytest.mark.parametrize("after", [b"", b"GET / HTTP/1.1\r\n\r\n", b"\0junk"])
def test_a_request_is_read_alike_however_it_is_split(after):
    data = CHUNKED + b"2\r\nab\r\n1;x=y\r\nc\r\n0\r\nPassword: late\r\n\r\n" + after
    chance = random.Random(1)
    for count in 0, 1, 5, len(data) - 1:
        cuts = [0, *sorted(chance.sample(range(1, len(data)), count)), len(data)]
        request = parsed(data[a:b] for a, b in pairwise(cuts))
        assert (request.path, request.query, request.body.read()) == ("/sign-in", b"a=b", b"abc")
        assert (request.is_whole, request.keep_alive) == (True, not after)
        assert not request.header(b"password")


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"GET /", b"a" * 1000),
        (b"GET / HTTP/1.1\r\n", b"a:\r\n" * 250),
        (b"GET / HTTP/1.1\r\na: ", b"a" * 1000),
        (b"", b"\r\n" * 500),
        (CHUNKED + b"0\r\n", b"a:\r\n" * 250),
        (CHUNKED + b"1\r\nx\r\n0\r\na: ", b"a" * 1000),
        (CHUNKED + b"1;", b"a" * 1000),
    ],
)
def test_nothing_but_a_body_is_longer_than_a_header(start, piece):
    with pytest.raises(HttpRefusal):
        parsed([start, *[piece] * (LONGEST_HEADER // 1000 + 2)])


def test_endless_trailers_are_refused(serve, db):
    server = serve("--http", 0, db=db)
    with connect(server.ports["http"]) as client:
        token = (db / "http-token").read_bytes().strip()
        start = CHUNKED.replace(b"/sign-in?a=b", b"/checkv2?password=" + token)
        client.sendall(start + b"0\r\n" + b"a: b\r\n" * 20_000)
        assert client.recv(100).startswith(b"HTTP/1.1 400")
    wait_until(lambda: "header is over 64 KiB" in server.log)


def test_clients_that_were_refused_do_not_stay_nor_crowd_out_mail(serve, db):
    limits = "--max-connections", 4, "--idle-timeout", 2
    ports = serve("--http", 0, "--spamd", 0, *limits, db=db).ports
    with ExitStack() as held:
        clients = [held.enter_context(connect(ports["http"])) for _ in range(4)]
        for client, path in zip(clients, [b"/checkv2", b"/rules"] * 2, strict=True):
            client.sendall(b"POST %b HTTP/1.1\r\nContent-Length: 999\r\n\r\n" % path)
            assert client.recv(100).startswith(b"HTTP/1.1 401")
        assert b"Spam: True" in spamd(ports["spamd"], "CHECK", SPAM)

        def trickle_and_ping():
            for client in clients:
                with suppress(OSError):
                    client.sendall(b"x")
            return http(ports["http"], "/ping").status == 200

        wait_until(trickle_and_ping, 15)


def test_a_connection_serves_many_requests_until_the_server_stops(serve):
    server = serve("--http-scan", 0)
    connection = HTTPConnection("127.0.0.1", server.ports["http_scan"], 60)
    for message, symbol in (SPAM, b"CRM114_SPAM"), (HAM, b"CRM114_GOOD"):
        connection.request("POST", "/checkv2", message)
        assert symbol in connection.getresponse().read()
        assert connection.sock
    waiting = connect(server.ports["http_scan"])
    waiting.sendall(b"POST /checkv2 HTTP/1.1\r\nExpect: 100-continue\r\n")
    waiting.sendall(b"Content-Length: %d\r\n\r\n" % len(SPAM))
    assert waiting.recv(100).startswith(b"HTTP/1.1 100")
    server.process.terminate()
    assert connection.sock.recv(100) == b""
    waiting.sendall(SPAM)
    waiting.shutdown(socket.SHUT_WR)
    assert b"CRM114_SPAM" in read_all(waiting)
    assert server.process.wait(30) == 0


def test_the_pages_are_replaced_if_they_die(serve, db):
    server = serve("--http", 0, db=db)
    os.kill(server.children[-1], signal.SIGKILL)
    wait_until(lambda: "starting another" in server.log)
    assert http(server.ports["http"], "/sign-in").status == 401


@pytest.mark.parametrize("compressed", [False, True])
def test_many_large_requests_at_once_take_bounded_memory(serve, compressed):
    clients, size = (
        ((40, 60_000_000) if compressed else (255, 8_000_000)) if SOAK else (40, 8_000_000)
    )
    server = serve("--http-scan", 0, command=["crmpy"] if SOAK else CRAMPED)
    body, at_rest, peak = HAM + (b"QUJD" * 2000 + b"\r\n") * (size // 8002), megabytes(server), 0
    body, headers = (zstd.compress(body), {"Compression": "zstd"}) if compressed else (body, {})
    with ThreadPoolExecutor(clients) as pool:
        arguments = http, server.ports["http_scan"], "/checkv2", body
        replies = [pool.submit(*arguments, **headers) for _ in range(clients)]
        for reply in replies:
            peak = max(peak, megabytes(server) - at_rest)
            assert reply.result().status == 200
    print(f"{clients} clients: {peak} MB more than at rest")
    # The documented bound, with three helpers at work.
    assert peak < (640 + 762 if SOAK else 4 + 2 * clients + 3 * 50) < clients * size >> 20
