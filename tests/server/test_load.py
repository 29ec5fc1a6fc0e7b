"""The bounds on memory and open files, and that no client holds up another.

CRMPY_SOAK=1 runs them at full size.
"""

import hashlib
import os
import random
import re
import resource
import shutil
import socket
import struct
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy import Filter
from crmpy.database.files import write_lock
from crmpy.errors import UnavailableError
from crmpy.server.arena import BLOCK, Arena
from crmpy.server.spool import Spool
from tests.server.mail import FORGED, HAM, NEWSLETTERS, SPAM, made_up
from tests.server.support import (
    Client,
    connect,
    negotiation,
    packet,
    read_all,
    spamd,
    wait_until,
    without_status,
)

SOAK = os.environ.get("CRMPY_SOAK")
# crmpy, with so little memory for mail that the small tests spool.
CRAMPED = [
    sys.executable,
    "-c",
    "from crmpy import cli; from crmpy.server import arena\n"
    "arena.MEMORY_FOR_MAIL = 4 << 20; cli.main()",
]


def limited(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


def megabytes(server):
    """Of all its processes, with what they share counted once."""
    rollups = [Path(f"/proc/{it}/smaps_rollup") for it in (server.process.pid, *server.children)]
    return sum(int(re.search(r"\nPss: +(\d+)", it.read_text())[1]) for it in rollups) >> 10


class Digests(list):
    """Stands in for the next hop's list of mail, which would hold it all."""

    def append(self, mail):
        super().append(hashlib.sha1(without_status(mail.data[:2000]) + mail.data[2000:]).digest())


def test_many_large_messages_at_once_arrive_once_in_bounded_memory(serve, hop):
    clients, size = (255, 8_000_000) if SOAK else (40, 3_000_000)
    server = serve(
        *("--smtp", 0, "--relay", hop.port),
        command=["crmpy"] if SOAK else CRAMPED,
        preexec_fn=limited(resource.RLIMIT_AS, 1 << 30),
    )
    hop.mail, at_rest, peaks = Digests(), megabytes(server), []
    body = HAM + (b"QUJD" * 2000 + b"\r\n") * (size // 8002)
    all_uploaded = threading.Barrier(clients, lambda: peaks.append(megabytes(server)), 120)

    def send(number):
        head = b"X-Number: %d\r\n" % number
        with Client(server.ports["smtp"]) as client:
            client.socket.settimeout(120)
            client.begin()
            client.socket.sendall(head)
            client.socket.sendall(body)
            all_uploaded.wait()
            assert client.say(b".").startswith(b"250")
        if number % 8 == 0:
            peaks.append(megabytes(server))
        (digest := hashlib.sha1(head)).update(body)
        return digest.digest()

    began = time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        sent = list(pool.map(send, range(clients)))
    seconds = time.monotonic() - began
    print(f"{clients} clients: {seconds:.0f} s, from {at_rest} MB to {max(peaks)} MB")
    assert sorted(hop.mail) == sorted(sent)
    # The documented bounds: first with every message waiting, and then with three helpers busy.
    for_mail = (128 if SOAK else 4) + 2 * clients
    assert peaks[0] - at_rest < for_mail < clients * size >> 20
    assert max(peaks) - at_rest < for_mail + 3 * 50
    assert seconds < 120


def test_spooled_mail_comes_back_whole_or_is_deferred(serve, hop, tmp_path):
    (folder := tmp_path / "spool").mkdir()
    listeners = "--spamd", 0, "--smtp", 0, "--relay", hop.port
    server = serve(*listeners, command=CRAMPED, env={**os.environ, "TMPDIR": str(folder)})
    large = made_up(True, size=6_000_000)
    long_header = (FORGED + b"X-Padding: a\r\n" * 10) * 3000 + SPAM
    for message in large, long_header:
        reply = spamd(server.ports["spamd"], "PROCESS", message).partition(b"\r\n\r\n")[2]
        assert without_status(reply) == message.replace(FORGED, b"")
    folder.rmdir()
    with Client(server.ports["smtp"]) as client:
        assert [client.send(it)[:3] for it in (large, HAM)] == [b"451", b"250"]
    assert spamd(server.ports["spamd"], "CHECK", large).startswith(b"SPAMD/1.0 75 ")
    wait_until(lambda: server.log.count(f"cannot spool to {folder}") == 2)


@given(
    st.lists(st.integers(0, 300_000), max_size=6), st.integers(0, 4), *[st.integers(0, 900_000)] * 2
)
def test_two_spools_give_back_what_they_were_given(sizes, room, start, end):
    pieces, spools = [random.Random(it).randbytes(it) for it in sizes], (Spool(), Spool())
    arena = Arena(4 * BLOCK)
    os.close(arena.descriptor)
    del arena.free[room:]
    with patch("crmpy.server.spool.own_arena", lambda: arena):
        for piece in pieces:
            spools[0].write(piece)
            spools[1].write(piece[::-1])
        for message, step in zip(spools, (1, -1), strict=True):
            message.prepend(b"first")
            whole = b"first" + b"".join(it[::step] for it in pieces)
            assert b"".join(message.blocks(start, end)) == whole[start:end]
            blocks, size, spans = message.for_helper(end)
            assert len(sent := b"".join(blocks)) == size
            assert sent + b"".join(arena.memory[a:b] for a, b in spans) == whole[:end]
            message.close()
    assert len(arena.free) == room


def test_a_closed_spool_never_gives_the_next_message():
    (first := Spool()).write(bytes(2 * BLOCK))
    next(blocks := first.blocks())
    first.close()
    with pytest.raises(UnavailableError):
        next(blocks)


def test_uploads_that_are_cut_short_give_their_memory_back(serve, tmp_path):
    """With no disk to spool to, the last message needs nearly all of it."""
    server = serve(
        "--spamd", 0, command=CRAMPED, env={**os.environ, "TMPDIR": str(tmp_path / "no")}
    )
    port, large = server.ports["spamd"], made_up(True, size=3_500_000)
    start = b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(large), large[:-1])
    ended = connect(port)
    ended.sendall(start)
    ended.shutdown(socket.SHUT_WR)
    assert b"cut short" in read_all(ended)
    with connect(port) as reset:
        reset.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        reset.sendall(start)
    reply = wait_until(lambda: spamd(port, "PROCESS", large).partition(b"\r\n\r\n")[2], 10)
    assert without_status(reply) == large
    maps = [Path(f"/proc/{it}/maps").read_text() for it in server.children[1:]]
    assert {it for text in maps for it in re.findall(r" (r.)-s .*memfd:crmpy", text)} == {"r-"}


def test_many_users_and_idle_clients_within_a_limit_on_files(serve, db):
    users, idle, files = (1000, 240, 1024) if SOAK else (100, 50, 384)
    with Filter.open(db, "user0") as first:
        first.train(NEWSLETTERS[0], spam=True)
        expected = b"( %6.2f  )" % first.classify(NEWSLETTERS[0]).pr
    for number in range(1, users):
        shutil.copytree(db / "users/user0", db / f"users/user{number}", copy_function=os.link)
    server = serve("--spamd", 0, db=db, preexec_fn=limited(resource.RLIMIT_NOFILE, files))
    port = server.ports["spamd"]
    with ExitStack() as held, ThreadPoolExecutor(8) as pool:
        for _ in range(idle):
            held.enter_context(connect(port))

        def ask(number):
            large = spamd(port, "CHECK", made_up(True, size=70_000), f"User: user{number}")
            return large, spamd(port, "REPORT", NEWSLETTERS[0], f"User: user{number}")

        replies = list(pool.map(ask, range(users)))
        print(f"{len(os.listdir(f'/proc/{server.children[0]}/fd'))} files are open")
    assert all(b"Spam: True" in large and expected in small for large, small in replies)
    assert ("allows each worker only" in server.log) == (files < 1024)


def test_a_low_soft_limit_on_files_is_raised(serve):
    server = serve("--spamd", 0, preexec_fn=_low_soft_limit)
    assert resource.prlimit(server.children[0], resource.RLIMIT_NOFILE)[0] >= 1024


def _low_soft_limit():
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


def test_one_users_lock_holds_up_no_others_training(serve, db):
    with Filter.open(db, "bob") as bob:
        bob.train(HAM, spam=False)
    port = serve("--spamd", 0, "--allow-tell", db=db).ports["spamd"]
    lesson = b"TELL SPAMC/1.5\r\nMessage-class: spam\r\nSet: local\r\nUser: Bob\r\n\r\n"
    with write_lock(db / "users/bob"):
        waiting = [connect(port) for _ in NEWSLETTERS]
        for connection, message in zip(waiting, NEWSLETTERS, strict=True):
            connection.sendall(lesson + message)
            connection.shutdown(socket.SHUT_WR)
        eves = spamd(port, "TELL", SPAM, "Message-class: spam", "Set: local", "User: eve")
        assert b"DidSet" in eves
    assert all(b"DidSet" in read_all(it) for it in waiting)


def test_a_flood_of_commands_or_fields_leaves_room_for_others(serve, hop):
    """Each flood goes on until another client has been served."""
    ports = serve("--smtp", 0, "--milter", 0, "--spamd", 0, "--relay", hop.port).ports
    opening = negotiation(0x1FFFFF) + packet(b"M", b"<>\0")
    for name, start, piece in (
        ("smtp", b"", b"NOOP\r\n"),
        ("milter", opening, packet(b"L", b"a\0b\0")),
    ):
        with connect(ports[name]) as flooder, ThreadPoolExecutor(2) as pool:

            def flood(flooder=flooder, start=start, piece=piece):
                with suppress(OSError):
                    flooder.sendall(start)
                    for _ in range(200):
                        flooder.sendall(piece * 20_000)

            flooder.recv(1) if name == "smtp" else None
            flooding = pool.submit(flood)
            pool.submit(lambda it=flooder: all(iter(lambda: it.recv(1 << 20), b"")))
            for _ in range(3):
                assert b"Spam: True" in spamd(ports["spamd"], "CHECK", SPAM)
            assert not flooding.done()
            flooder.shutdown(socket.SHUT_RDWR)
