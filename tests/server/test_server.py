"""What all the protocols share: settings, guards, limits, processes, the log and metrics."""

import os
import shutil
import signal
import socket
import time
from urllib.request import ProxyHandler, build_opener

import pytest

from crmpy import Filter
from crmpy.cli.serve import _typed, command
from crmpy.database.files import write_lock
from crmpy.errors import SettingsError
from crmpy.server.settings import read_options
from tests.fleet.hosts import Host
from tests.server.mail import HAM, SPAM, made_up
from tests.server.support import (
    Client,
    connect,
    free_port,
    is_listening,
    read_all,
    spamd,
    wait_until,
)
from tests.servers import Redis
from tests.support import crmpy


def options_for(line):
    """What the command would start with. Nothing listens or connects."""
    context = command.make_context("serve", line.split())
    return read_options("/nowhere", _typed(context, context.params))


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("", "say where to listen"),
        ("--smtp 25", "need --relay"),
        ("--spamd 783 --relay 25", "--relay needs"),
        ("--spamd 0.0.0.0:783", "list the clients with --allow"),
        ("--spamd 783 --metrics [::]:9000", "list the clients with --allow"),
        ("--smtp 25 --relay 26 --allow 0.0.0.0/0", "open relay"),
        ("--smtp 25 --relay localhost:25", "own --smtp address"),
        ("--milter 25 --reject-below 20", "spam's is negative"),
        ("--milter 25 --reject-below -9 --after-queue", "bounces"),
        ("--spamd 783 --quarantine kept", "is for --smtp"),
        ("--spamd 783 --milter 783", "cannot both listen"),
        ("--milter 25 --subject-tag \x01", "printable ASCII"),
        ("--smtp 25 --relay 26 --require-tls", "need --tls-cert"),
    ],
)
def test_settings_that_are_refused(line, problem):
    with pytest.raises(SettingsError, match=problem):
        options_for(line)


def test_mail_for_another_host_is_encrypted_by_default():
    assert options_for("--smtp 25 --relay mx.example.org:25").client_tls()
    assert not options_for("--smtp 25 --relay mx.example.org:25 --no-relay-tls").client_tls()
    assert not options_for("--smtp 25 --relay 26").client_tls()


def test_it_does_not_start_without_its_database_or_its_port(tmp_path, trained, hop):
    missing = crmpy("serve", "--db", tmp_path / "none", "--spamd", 0, code=os.EX_IOERR, timeout=60)
    assert b"no database" in missing.stderr
    assert not (tmp_path / "none").exists()
    taken = crmpy("serve", "--db", trained, "--spamd", hop.port, code=os.EX_UNAVAILABLE, timeout=60)
    assert b"cannot listen on 127.0.0.1:%d: Address already in use" % hop.port in taken.stderr


def test_settings_come_from_the_file_unless_they_are_typed(serve, db):
    settings = db / "crmpy.toml"
    start = settings.read_text() + "\n[serve]\n"
    settings.write_text(start + 'spamd = [0]\nsubject_tag = "[A]"\nmax_size = "2K"\nworkers = 2\n')
    server = serve("--subject-tag", "[B]", db=db)
    assert b"Subject: [B] " in spamd(server.ports["spamd"], "PROCESS", SPAM)
    assert b"limit of 2048" in spamd(server.ports["spamd"], "PROCESS", SPAM * 3)
    assert len(server.children) == 2 * len(serve("--workers", 1, db=db).children)
    for line, problem in ("worker = 2", b"did you mean 'workers'"), ("workers = 0", b"workers: 0"):
        settings.write_text(start + line)
        assert problem in crmpy("serve", "--db", db, code=os.EX_CONFIG, timeout=60).stderr


def test_only_listed_clients_are_served(serve, hop):
    listeners = ("--smtp", 0, "--spamd", 0, "--milter", 0, "--metrics", 0)
    ports = serve(*listeners, "--relay", hop.port, "--allow", "127.0.0.2/31").ports
    refusals = {"smtp": b"554 5.7.1", "spamd": b"SPAMD/1.0 77 "}
    for source in ("127.0.0.1", "127.0.0.4"):
        for name, refusal in refusals.items():
            assert read_all(connect(ports[name], source)).startswith(refusal)
        assert read_all(connect(ports["milter"], source)) == b""
        scraper = connect(ports["metrics"], source)
        scraper.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        assert b" 403 " in read_all(scraper)
    with Client(ports["smtp"], source="127.0.0.3") as client:
        assert client.send(HAM).startswith(b"250")


def test_the_limits_on_connections_and_idle_time(serve, hop):
    limits = ("--max-connections", 2, "--idle-timeout", 1.5)
    ports = serve("--smtp", 0, "--spamd", 0, "--relay", hop.port, *limits).ports
    with Client(ports["smtp"]) as slow, Client(ports["smtp"]) as idle:
        assert read_all(connect(ports["smtp"])).startswith(b"421 4.3.2")
        assert read_all(connect(ports["spamd"])).startswith(b"SPAMD/1.0 75 Too many")
        slow.begin()
        for _ in range(10):
            slow.socket.sendall(b"slow, but not idle\r\n")
            time.sleep(0.2)
        hop.answer = lambda line: time.sleep(2) if line == b"." else None
        slow.socket.sendall(b".\r\n")
        assert idle.reply().startswith(b"421 4.4.2")
        assert read_all(connect(ports["spamd"])).startswith(b"SPAMD/1.0 75 Timed out")
        assert slow.reply().startswith(b"250")


def test_a_unix_socket_is_private_and_is_taken_over_only_when_stale(serve, trained, open_folder):
    path = open_folder / "socket"
    first = serve("--spamd", path)
    assert path.stat().st_mode & 0o777 == 0o600
    crmpy("serve", "--db", trained, "--spamd", path, code=os.EX_UNAVAILABLE, timeout=60)
    first.process.kill()

    def abandoned():
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(path)) != 0

    wait_until(abandoned)
    second = serve("--spamd", path, "--socket-mode", 660)
    assert path.stat().st_mode & 0o777 == 0o660
    second.stop()
    assert not path.exists()
    path.write_text("not a socket")
    crmpy("serve", "--db", trained, "--spamd", path, code=os.EX_UNAVAILABLE, timeout=60)
    assert path.read_text() == "not a socket"


def test_sigterm_finishes_what_is_in_flight(serve, hop):
    server = serve("--smtp", 0, "--spamd", 0, "--relay", hop.port, "--workers", 2)
    asking = connect(server.ports["spamd"])
    asking.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n" % len(SPAM))
    with Client(server.ports["smtp"]) as busy, Client(server.ports["smtp"]) as idle:
        busy.begin()
        server.process.terminate()
        assert idle.reply().startswith(b"421")
        wait_until(lambda: not is_listening(server.ports["smtp"]))
        assert busy.finish(HAM).startswith(b"250")
        assert busy.send(HAM).startswith(b"421")
    asking.sendall(SPAM)
    assert b"Spam: True" in read_all(asking)
    assert server.process.wait(30) == 0
    assert len(hop.mail) == 1


def test_training_that_waits_holds_up_neither_mail_nor_sigterm(serve, db, hop):
    options = ("--smtp", 0, "--spamd", 0, "--allow-tell", "--stop-timeout", 0.2)
    server = serve(*options, "--relay", hop.port, db=db)
    with (
        write_lock(str(db)),
        connect(server.ports["spamd"]) as teacher,
        Client(server.ports["smtp"]) as stuck,
    ):
        teacher.sendall(b"TELL SPAMC/1.5\r\nMessage-class: ham\r\nSet: local\r\n\r\n" + HAM)
        teacher.shutdown(socket.SHUT_WR)
        assert b"Spam: True" in spamd(server.ports["spamd"], "CHECK", made_up(True, size=500_000))
        assert stuck.send(HAM).startswith(b"250")
        stuck.begin()
        server.stop()
        assert read_all(teacher).startswith(b"SPAMD/1.0 75 The server is stopping")
        assert stuck.reply().startswith(b"421")


def test_workers_see_new_training_and_are_replaced_and_counted(serve, db):
    server = serve("--spamd", 0, "--metrics", 0, "--workers", 2, db=db)

    def answers():
        return {spamd(server.ports["spamd"], "REPORT", HAM) for _ in range(10)}

    (before,) = answers()
    with Filter.open(db) as other_process:
        other_process.train(HAM, spam=True)
    (after,) = answers()
    assert after != before
    wait_until(lambda: server.log.count("spamd judged") == 20)
    metrics = f"http://127.0.0.1:{server.ports['metrics']}/metrics"

    def count():
        page = build_opener(ProxyHandler({})).open(metrics).read().decode()
        return sum(float(it.split()[-1]) for it in page.split("\n") if it[:15] == "crmpy_messages_")

    wait_until(lambda: count() == 20)
    for child in (children := server.children):
        os.kill(child, signal.SIGKILL)
    wait_until(lambda: server.log.count("starting another") == len(children))
    assert answers() == {after}
    assert b"Spam: True" in spamd(server.ports["spamd"], "CHECK", made_up(True, size=100_000))
    wait_until(lambda: count() == 31)
    server.stop()


def test_a_new_host_joins_its_fleet_and_follows_it(serve, tmp_path):
    redis = Redis(tmp_path / "redis")
    try:
        trainer, fresh = Host(tmp_path / "a", redis.url), Host(tmp_path / "b", redis.url)
        trainer.teach([(HAM, False)])
        server = serve("--spamd", 0, "--allow-tell", "--no-per-user", db=fresh.db)
        assert fresh.trained() == 1
        trainer.teach([(SPAM, True)])
        wait_until(lambda: fresh.trained() == 2)
    finally:
        redis.kill()
    port = server.ports["spamd"]
    assert spamd(port, "TELL", HAM, "Remove: local").startswith(b"SPAMD/1.0 75 ")
    assert b"( %6.2f  )" % trainer.scores([(SPAM, True)])[0] in spamd(port, "REPORT", SPAM)
    server.stop()


def test_mail_waits_while_the_database_is_away(serve, db, hop):
    ports = serve("--smtp", 0, "--spamd", 0, "--allow-tell", "--relay", hop.port, db=db).ports
    with Client(ports["smtp"]) as client:
        assert client.send(HAM).startswith(b"250")
        away = shutil.move(db, db.with_name("away"))
        wait_until(lambda: spamd(ports["spamd"], "CHECK", HAM).startswith(b"SPAMD/1.0 75 "))
        assert client.send(HAM).startswith(b"451")
        lesson = spamd(ports["spamd"], "TELL", HAM, "Message-class: ham", "Set: local")
        assert lesson.startswith(b"SPAMD/1.0 75 ")
        assert not db.exists()
        shutil.move(away, db)
        assert client.send(HAM).startswith(b"250")
    assert len(hop.mail) == 2


def test_the_log_has_one_line_for_each_message_and_none_of_its_content(serve, hop):
    port = free_port()
    server = serve("--smtp", port, "--spamd", 0, "--relay", hop.port)
    message = b"Subject: secret\r\nMessage-ID: <secret>\r\n\r\nsecret\r\n"
    spamd(server.ports["spamd"], "CHECK", message, 'User: a"\x1b[2J\rb')
    with Client(port) as client:
        client.send(message)
        hop.answer = lambda line: b"550 no secret here" if line == b"." else None
        client.send(message)
        client.say(b"secret")
    server.stop()
    lines = [line.split(" ", 1)[1] for line in server.log.splitlines()[1:]]
    lines.remove("stopping")
    assert [it.split()[:2] for it in lines] == [
        ["spamd", "judged"],
        ["smtp", "relayed"],
        ["smtp", "refused"],
    ]
    assert lines[0].endswith(r' user="a\"\x1b[2J\rb"')
    assert f"client=127.0.0.1 bytes={len(message)} verdict=" in lines[1]
    assert "secret" not in server.log
