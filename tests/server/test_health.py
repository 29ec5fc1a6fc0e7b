"""What `crmpy status` and `crmpy check` learn of the server."""

import os
import signal
import time

import pytest

from crmpy.server import health
from crmpy.server.settings import read_table_options
from tests.server.mail import HAM
from tests.server.support import Client, free_port, spamd, wait_until
from tests.support import crmpy


def problems(db):
    return " ".join(it.text for it in health.problems(str(db)))


def add_table(db, text):
    with (db / "crmpy.toml").open("a") as settings:
        settings.write(f"\n[serve]\n{text}\n")


def test_a_server_is_missed_until_another_does_its_work(serve, db):
    assert (problems(db), health.lines(health.report(str(db)))) == ("", [])
    server = serve("--spamd", 0, db=db)
    assert problems(db) == ""
    assert "running since" in health.lines(health.report(str(db)))[0]
    server.stop()
    assert f"spamd on 127.0.0.1:{server.ports['spamd']} stopped at" in problems(db)
    serve("--milter", 0, db=db).kill()
    wait_until(lambda: "ended abruptly" in problems(db))
    assert "stopped at" in problems(db)
    by_hand = serve("--spamd", 0, "--milter", 0, db=db)
    assert problems(db) == ""
    by_hand.process.send_signal(signal.SIGINT)
    assert (by_hand.process.wait(30), problems(db)) == (0, "")


def test_a_listener_in_the_settings_must_be_there(serve, db, open_folder):
    add_table(db, f'milter = {free_port()}\nspamd = "{open_folder}/socket"')
    assert "No server is listening for spamd on" in problems(db)
    serve(db=db)
    assert problems(db) == ""
    (open_folder / "socket").unlink()
    assert "has gone" in problems(db)


def test_the_next_hop_deferrals_and_silence(serve, db, hop, monkeypatch):
    ports = serve("--smtp", 0, "--spamd", 0, "--relay", hop.port, db=db).ports
    hop.stop()
    assert f"The next hop, 127.0.0.1:{hop.port}, takes no mail: connection refused" in problems(db)
    hop.restart()
    hop.answer = lambda line: b"452 disk full" if line == b"." else None
    with Client(ports["smtp"]) as client:
        assert [client.send(HAM)[:3] for _ in range(5)] == [b"452"] * 5
    wait_until(lambda: "The last 5 messages were deferred" in problems(db))
    spamd(ports["spamd"], "CHECK", HAM)
    wait_until(lambda: problems(db) == "")
    later = time.time() + 20.5 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert problems(db) == "No mail has reached the server for 20 days."


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('milter = 7831\nallow = ["alice@example.org"]', "above the [serve] line"),
        ("miltr = 7831", "did you mean 'milter'"),
        ("smtp = 7832", "need --relay"),
        ('milter = 7831\ntls_cert = "crmpy.toml"', "PEM certificate"),
        ('milter = 7831\nquarantine = "crmpy.toml/held"', "not a folder"),
        ('milter = 7831\npublic_url = "spam.example.org"', "like https://"),
        ('milter = 7831\npublic_url = "https://example.org/spam"', "has a path"),
        ('milter = 7831\nlocal_domains = "a.example, b.example"', "not one domain"),
    ],
)
def test_check_finds_what_serve_refuses(db, table, cause):
    add_table(db, table)
    (found,) = health.settings_problems(str(db))
    assert cause in found.text
    assert cause in crmpy("serve", "--db", db, code=os.EX_CONFIG, timeout=60).stderr.decode()


@pytest.mark.parametrize(
    ("table", "cause"), [("miltr = 7831", "did you mean 'milter'"), ("smtp = 2525", "--relay")]
)
def test_a_mistake_at_the_top_hides_none_in_the_table(db, table, cause):
    add_table(db, table)
    (db / "crmpy.toml").write_text("history_day = 3\n" + (db / "crmpy.toml").read_text())
    top, below = crmpy("check", "--db", db, code=os.EX_CONFIG).stdout.decode().splitlines()
    assert "did you mean 'history_days'" in top
    assert cause in below


def test_settings_for_digests_are_put_in_normal_form(db):
    add_table(db, 'public_url = "HTTPS://Spam.Example.org/"\nlocal_domains = "@Example.org"')
    wanted = {"public_url": "https://spam.example.org", "local_domains": ("example.org",)}
    assert read_table_options(str(db)) == wanted
    assert health.settings_problems(str(db)) == []
