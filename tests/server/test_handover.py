"""`crmpy filter`, `train` and `forget` give the same with a server as without one."""

import gzip
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

import pytest

from crmpy import Filter, Lesson
from crmpy.database.state import SYNCED, read_state
from crmpy.gateways import handover
from crmpy.gateways.teaching_terms import TeachingRequest
from tests.server.mail import FORGED, HAM, NEWSLETTERS, SPAM, configure, made_up
from tests.server.support import Client, connect, wait_until
from tests.support import NOBODY, as_nobody, crmpy, unavailable

HTML = b"Content-Type: text/html\n\n" + b"<p>cheap <b>pills</b></p>\n" * 2000


# crmpy, waiting for a server however loaded the machine is.
PATIENT = """
from crmpy import cli
from crmpy.gateways import handover
handover.GREETING_SECONDS = handover.VERDICT_SECONDS = handover.TEACHING_SECONDS = 60
cli.main()
"""


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(handover, "GREETING_SECONDS", 60)
    monkeypatch.setattr(handover, "VERDICT_SECONDS", 60)


def said(*arguments, stdin, command=(sys.executable, "-c", PATIENT)):
    result = subprocess.run([*command, *map(str, arguments)], input=stdin, capture_output=True)
    return result.returncode, result.stdout, result.stderr


def test_the_output_is_the_same(serve, db):
    configure(db, 'spam_headers = true\ndeny = ["late.example"]')
    with Filter.open(db, "bob") as bob:
        bob.train(large := made_up(True, size=900_000), spam=False)
    cases = [
        ([], b"From a Mon Jan  4 10:00:00 2021\nX-Spam-Flag: NO\n" + FORGED + SPAM),
        (["--user", "Bob"], large),
        ([], HTML),
        ([], b"X-Padding: a\n" * 30_000 + b"From: a@late.example\n\nbody"),
        ([], b" no header, and no line end"),
        (["--user", "../x"], SPAM),
    ]
    alone = [said("filter", "--db", db, *options, stdin=text) for options, text in cases]
    assert b"X-Spam-Flag: YES" in alone[0][1]
    server = serve("--pipe", "--subject-tag", "[S]", "--no-per-user", db=db)
    assert [said("filter", "--db", db, *options, stdin=text) for options, text in cases] == alone
    server.stop()
    assert server.log.count("pipe tagged") == 5
    assert not (db / "socket").exists()


def test_training_is_the_same(serve, db, tmp_path):
    (tmp_path / "one.eml").write_bytes(NEWSLETTERS[1])
    mbox = b"".join(b"From a Mon Jan  4 10:00:00 2021\n%b\n" % it for it in NEWSLETTERS[2:])
    cases = [
        (["train", "--spam"], NEWSLETTERS[0]),
        (["train", "--user=bob", "--ham", tmp_path / "one.eml"], b""),
        (["forget"], NEWSLETTERS[0]),
        # The server declines the first, and is not asked about the second.
        (["train", "--spam", "--attached"], HAM),
        (["train", "--ham"], gzip.compress(mbox)),
    ]
    shutil.copytree(db, tmp_path / "before")
    alone = [said(*arguments, "--db", db, stdin=text) for arguments, text in cases]
    totals = Filter.open(db, "bob").totals()
    shutil.rmtree(db)
    shutil.move(tmp_path / "before", db)
    server = serve("--spamd", 0, db=db)
    assert [said(*arguments, "--db", db, stdin=text) for arguments, text in cases] == alone
    assert Filter.open(db, "bob").totals() == totals
    said("train", "--spam", "--db", db, stdin=SPAM)
    server.stop()
    assert read_state(str(db)).phase == SYNCED
    assert server.log.count("pipe taught") == 4


@pytest.mark.parametrize("command", [["filter"], ["train", "--spam"]])
def test_a_client_loads_no_engine(serve, db, command):
    folder = shutil.move(db, db.with_name("a-path-too-long-for-a-socket-" * 4))
    serve("--pipe", db=folder)
    timed = sys.executable, "-X", "importtime", "-c", PATIENT
    code, _, loaded = said(*command, "--db", folder, stdin=HTML, command=timed)
    assert (code, b"crmpy.gateways.handover" in loaded) == (0, True)
    assert b"crmpy.engines" not in loaded
    assert b"click" not in loaded


def test_a_server_that_is_stopped_or_dead_is_done_without(serve, db):
    expected = said("filter", "--db", db, stdin=SPAM)
    before = Filter.open(db).totals()[0]
    server = serve("--pipe", db=db)
    os.killpg(server.process.pid, signal.SIGSTOP)
    assert said("filter", "--db", db, stdin=SPAM, command=["crmpy"]) == expected
    assert b"1 learned" in crmpy("train", "--spam", "--db", db, stdin=SPAM).stdout
    Filter.open(db).forget(SPAM)
    os.killpg(server.process.pid, signal.SIGCONT)
    assert handover.tagged(str(db), None, HAM)
    server.kill()
    assert "taught" not in server.log
    assert Filter.open(db).totals()[0] == before
    assert (db / "socket").exists()
    assert said("filter", "--db", db, stdin=SPAM)[::2] == expected[::2]


@pytest.mark.parametrize("stopped", ["idle helpers", "helpers that have trained", "the worker"])
def test_a_request_that_is_given_up_does_nothing(serve, db, stopped):
    server, message = serve("--pipe", db=db), NEWSLETTERS[0]
    if stopped != "idle helpers":
        said("train", "--ham", "--db", db, stdin=NEWSLETTERS[1])
    worker, *helpers = server.children
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(db / "socket"))
        client.recv(8192)
        for pid in [worker] if stopped == "the worker" else helpers:
            os.kill(pid, signal.SIGSTOP)
        fields = handover.TEACH, vars(TeachingRequest(True, None, False))
        client.sendall(handover.frame_head(fields, len(message)) + message)
        time.sleep(0.1)
    impatient = sys.executable, "-c", PATIENT.replace("60", "0.2")
    assert b"1 learned" in said("train", "--ham", "--db", db, stdin=message, command=impatient)[1]
    os.killpg(server.process.pid, signal.SIGCONT)
    # The server takes one user's lessons in order, so the earlier ones are over by then.
    said("train", "--ham", "--db", db, stdin=NEWSLETTERS[2])
    server.stop()
    assert Filter.open(db).label_of(Lesson(message, None).identity) is False
    assert "train --spam" not in server.log


def test_a_lesson_by_http_whose_client_has_left_does_nothing(serve, db):
    server, message = serve("--http", 0, db=db), NEWSLETTERS[0]
    token = (db / "http-token").read_bytes().strip()
    for pid in server.children[1:]:
        os.kill(pid, signal.SIGSTOP)
    with connect(server.ports["http"]) as client:
        head = b"POST /learnspam HTTP/1.1\r\nPassword: %b\r\nContent-Length: %d\r\n\r\n"
        client.sendall(head % (token, len(message)) + message)
    wait_until(lambda: "left before its lesson" in server.log)
    os.killpg(server.process.pid, signal.SIGCONT)
    said("train", "--ham", "--db", db, stdin=NEWSLETTERS[1])
    server.stop()
    assert Filter.open(db).label_of(Lesson(message, None).identity) is None


def test_forget_says_where_the_text_still_is(serve, db, hop, tmp_path):
    server = serve("--smtp", 0, "--relay", hop.port, "--quarantine", tmp_path / "held", db=db)
    with Client(server.ports["smtp"]) as client:
        client.send(SPAM)
    arguments = "forget", "--everywhere", "--db", db
    handed_over = said(*arguments, stdin=SPAM)
    server.stop()
    assert "pipe taught" in server.log
    assert b"The quarantine still holds the text of 1 message" in handed_over[1]
    assert said(*arguments, stdin=SPAM) == handed_over


@pytest.mark.parametrize(
    ("greeting", "answer"),
    [
        (b"crmpy 0.0.1 0 ''\n", handover.frame_head(0, 1) + b"x"),
        (None, b""),
        (None, handover.frame_head(0, 9) + b"short"),
        (None, b"what\n"),
    ],
)
def test_another_release_or_a_broken_answer_is_not_believed(open_folder, greeting, answer):
    """The server is a mock."""
    with socket.create_server(str(open_folder / "socket"), family=socket.AF_UNIX) as listener:

        def pretend():
            with listener.accept()[0] as client, client.makefile("rb") as request:
                client.sendall(greeting or handover.greeting(str(open_folder)))
                if sizes := request.read(handover.SIZES_BYTES):
                    request.read(sum(handover.frame_sizes(sizes)) - len(sizes))
                    client.sendall(answer)

        (thread := threading.Thread(target=pretend)).start()
        assert handover.tagged(str(open_folder), None, HAM) is None
        thread.join()


def heard_from(path):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(path)
        return client.recv(100)


def test_no_rights_are_gained_through_the_socket(serve, db, open_folder):
    if os.geteuid():
        unavailable("acting as a second account needs root")
    folder = shutil.move(db, open_folder / "db")
    serve("--pipe", "--socket-mode", 666, db=folder)
    assert (folder / "socket").stat().st_mode & 0o777 == 0o600
    assert handover.tagged(str(folder), None, SPAM)
    folder.chmod(0o755)
    (folder / "socket").chmod(0o666)
    assert as_nobody(heard_from, str(folder / "socket")) == b""


def test_mail_is_not_handed_to_another_accounts_server(open_folder):
    if os.geteuid():
        unavailable("acting as a second account needs root")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(open_folder / "socket"))
        os.seteuid(NOBODY)
        try:
            listener.listen()
        finally:
            os.seteuid(0)
        heard = []

        def pretend():
            with listener.accept()[0] as client, suppress(OSError):
                client.sendall(handover.greeting(str(open_folder)))
                heard.append(client.recv(100))

        (thread := threading.Thread(target=pretend)).start()
        assert handover.tagged(str(open_folder), None, HAM) is None
        thread.join()
    assert not any(heard)


def test_a_second_server_leaves_the_socket_to_the_first(serve, db):
    serve("--pipe", db=db)
    serve("--spamd", 0, db=db).stop()
    assert heard_from(str(db / "socket")).startswith(b"crmpy ")
    crmpy("serve", "--pipe", "--db", db, code=os.EX_UNAVAILABLE, timeout=60)
