import os
import signal
import socket
import subprocess
import time
import zlib
from contextlib import contextmanager

import pytest

from crmpy import Filter, Lesson, Recipe
from crmpy.database.files import write_lock
from crmpy.mail.splice import with_verdict
from tests.server.mail import FORGED, HAM, NEWSLETTERS, SPAM, made_up
from tests.server.support import Client, connect, read_all, spamd, wait_until, without_status
from tests.support import crmpy, program


def spamc(server, *options, message=b"", code=0):
    command = [program("spamc"), "-x", "-d", "127.0.0.1", "-p", str(server.ports["spamd"])]
    result = subprocess.run([*command, *options], input=message, capture_output=True)
    assert result.returncode == code, result
    return result.stdout


def score(server, user, message=NEWSLETTERS[0]):
    reply = spamd(server.ports["spamd"], "CHECK", message, *[f"User: {user}"] * bool(user))
    return float(reply.split(b" ; ")[1].split()[0])


def test_every_verb_through_spamc(serve, trained):
    server = serve("--spamd", 0)
    pr = Filter.open(trained).classify(SPAM).pr
    assert spamc(server, "-K") == b"SPAMD/1.5 0\n"
    assert spamc(server, "-c", message=SPAM, code=1).startswith(b"%.1f/" % -pr)
    assert spamc(server, "-c", message=HAM).startswith(b"-")
    assert spamc(server, "-y", message=SPAM) == b"CRM114_SPAM"
    assert b"\nGOOD (" in spamc(server, "-R", message=HAM)
    assert b"\nSPAM  (" in spamc(server, "-r", message=SPAM)
    assert spamc(server, "-r", message=HAM) == b""
    spamc(server, "-E", message=SPAM, code=1)
    unix = b"From a@example.com Mon Jan  4 10:00:00 2021\n" + SPAM.replace(b"\r\n", b"\n")
    for message in (FORGED + SPAM, unix, made_up(True, size=400_000)):
        piped = crmpy("filter", "--db", trained, stdin=message).stdout
        for options in ([], ["--headers"]):
            assert spamc(server, *options, message=message) == piped


def test_clients_other_than_spamc(serve):
    port = serve("--spamd", 0).ports["spamd"]
    assert spamd(port, "SKIP") == b""
    assert spamd(port, "REPORT", SPAM, version="1.2").startswith(b"SPAMD/1.1 0 EX_OK\r\nSpam: True")
    assert without_status(spamd(port, "HEADERS", b"A: b\n").partition(b"\r\n\r\n")[2]) == b"A: b\n"
    assert spamd(port, "PROCESS", zlib.compress(HAM), "Compress: zlib") == spamd(
        port, "PROCESS", HAM
    )
    without_length = connect(port)
    without_length.sendall(b"PROCESS SPAMC/1.0\n\n" + HAM)
    without_length.shutdown(socket.SHUT_WR)
    assert without_status(read_all(without_length).partition(b"\r\n\r\n")[2]) == HAM
    never_closes = connect(port)
    never_closes.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s\r\n" % (len(HAM), HAM))
    assert b"Spam: False" in read_all(never_closes)


def test_a_message_over_the_limit_gets_its_error_while_it_is_still_being_sent(serve):
    server = serve("--spamd", 0, "--max-size", "100K")
    reply = spamd(server.ports["spamd"], "CHECK", made_up(True, size=20_000_000))
    assert reply == b"SPAMD/1.0 65 The message is over the limit of 102400 bytes\r\n"
    spamc(server, message=made_up(True, size=400_000), code=os.EX_IOERR)
    bomb = spamd(server.ports["spamd"], "CHECK", zlib.compress(bytes(20_000_000)), "Compress: zlib")
    assert bomb == reply


def test_training_is_off_until_allowed(serve, db):
    server = serve("--spamd", 0, db=db)
    assert b"learned" not in spamc(server, "-L", "spam", message=HAM, code=74)
    assert not (db / "users").exists()


def test_a_users_training_changes_only_their_own_verdicts(serve, db, hop):
    server = serve("--spamd", 0, "--allow-tell", "--smtp", 0, "--relay", hop.port, db=db)
    shared = score(server, None)
    assert score(server, "bob@example.org") == shared
    assert not (db / "users").exists()
    tell = ("-u", "Bob+birds@Example.org", "-L")
    for message in NEWSLETTERS:
        assert b"successfully" in spamc(server, *tell, "spam", message=message)
    assert b"already" in spamc(server, *tell, "spam", message=NEWSLETTERS[0])
    assert score(server, "bob@example.org") > shared == score(server, "eve") == score(server, None)
    with Client(server.ports["smtp"]) as client:
        client.send(NEWSLETTERS[0], b"<>", [b"<BOB+x@example.org>"])
        client.send(NEWSLETTERS[0], b"<>", [b"<bob@example.org>", b"<eve@example.org>"])
    for mail, user in zip(hop.mail, ("bob@example.org", None), strict=True):
        assert mail.data == with_verdict(NEWSLETTERS[0], Filter.open(db, user).classify(mail.data))
    assert b"successfully" in spamc(server, *tell, "forget", message=NEWSLETTERS[0])
    assert b"already" in spamc(server, *tell, "forget", message=NEWSLETTERS[0])
    assert [it.name for it in (db / "users").iterdir()] == ["bob@example.org"]


@pytest.mark.parametrize("delay", ["a lock", "the worker"])
def test_a_lesson_that_waited_is_taught_only_if_spamc_is_still_there(serve, db, open_folder, delay):
    path = open_folder / "socket"
    server = serve("--spamd", 0, "--spamd", path, "--allow-tell", "--no-per-user", db=db)
    by_tcp, by_path = ["-d", "127.0.0.1", "-p", str(server.ports["spamd"])], ["-U", path]
    with write_lock(str(db)) if delay == "a lock" else stopped(server.children[0]):
        clients = []
        for message, way in zip(NEWSLETTERS, [by_tcp, by_path] * 2, strict=False):
            command = [program("spamc"), "-x", "-L", "spam", *way]
            clients.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            with clients[-1].stdin as stdin:
                stdin.write(message)
        time.sleep(3)
        for client in clients[:2]:
            client.kill()
            client.wait()
    for client, stayed in zip(clients, [False, False, True, True], strict=True):
        with client:
            assert (b"successfully" in client.stdout.read()) == stayed
    wait_until(lambda: server.log.count("left before its lesson") == 2)
    labels = [Filter.open(db).label_of(Lesson(it, None).identity) for it in NEWSLETTERS[:4]]
    assert labels == [None, None, True, True]


@contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    yield
    os.kill(pid, signal.SIGCONT)


def test_bad_lessons_change_nothing(serve, db):
    port = serve("--spamd", 0, "--allow-tell", db=db).ports["spamd"]
    before = sorted(db.parent.rglob("*")), Filter.open(db).totals()
    learn = ("Message-class: spam", "Set: local")
    for name in ("../escape", "/tmp/escape", "..", "a\0b", "x" * 300):
        assert spamd(port, "TELL", HAM, *learn, f"User: {name}").startswith(b"SPAMD/1.0 65 ")
        assert b"Spam: True" in spamd(port, "CHECK", SPAM, f"User: {name}")
    for headers in ([], ["Set: local"], [*learn, "Remove: remote, local"]):
        assert spamd(port, "TELL", HAM, *headers).startswith(b"SPAMD/1.0 76 ")
    assert spamd(port, "TELL", HAM, "Set: remote") == b"SPAMD/1.1 0 EX_OK\r\n\r\n"
    assert (sorted(db.parent.rglob("*")), Filter.open(db).totals()) == before


@pytest.mark.parametrize(("classifier", "options"), [("fused", ["--no-per-user"]), ("osb", [])])
def test_spamc_trains_the_shared_model_where_there_are_no_users(
    serve, tmp_path, classifier, options
):
    with Filter.create(tmp_path / "db", Recipe(classifier)) as created:
        server = serve("--spamd", 0, "--allow-tell", *options, db=created.directory)
        spamc(server, "-u", "bob", "-C", "report", message=SPAM)
        spamc(server, "-u", "bob", "-C", "revoke", message=HAM)
        assert created.totals()[:2] == (1, 1)
