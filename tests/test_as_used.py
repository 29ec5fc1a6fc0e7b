"""Faults that users met, in their steps: commands, ports, files and the public API.

Nothing here imports crmpy's insides, so it also runs against another release.
"""

import email
import email.policy
import os
import re
import signal
import socket
import subprocess
import time
from contextlib import suppress

import pytest

from crmpy import Filter
from tests.server.conftest import db, hop, serve, trained  # noqa: F401
from tests.server.mail import HAM, NEWSLETTERS, SPAM, configure
from tests.server.support import Client, verdict_of
from tests.support import ROOT, crmpy, program, unavailable

# ruff: noqa: F811

GTUBE = b"XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"


def send(server, message, *envelope):
    with Client(server.ports["smtp"]) as client:
        return client.send(message, *envelope)[:3]


def test_a_typo_in_a_running_servers_settings_defers_no_mail(serve, db, hop):
    configure(db, "history_days = 3")
    good = (db / "crmpy.toml").read_text()
    server = serve("--smtp", 0, "--relay", hop.port, db=db)
    replies = []
    for slip in "", "histroy_days = 3", 'flags = "open', "history_days = 4":
        (db / "crmpy.toml").write_text(f"{slip}\n{good}")
        time.sleep(0.1)
        replies.append(send(server, HAM))
    assert replies == [b"250"] * 4
    assert "last good settings" in server.log


def test_check_finds_a_rule_below_the_serve_table(db):
    with (db / "crmpy.toml").open("a") as settings:
        settings.write('[serve]\nmilter = "127.0.0.1:7831"\nallow = ["ann@example.org"]\n')
    assert b"above the [serve] line" in crmpy("check", "--db", db, code=os.EX_CONFIG).stdout


def test_a_train_command_waits_for_no_stopped_helper_and_is_undone_by_nothing(serve, db):
    server, message = serve("--pipe", db=db), NEWSLETTERS[0]
    for helper in server.children[1:]:
        os.kill(helper, signal.SIGSTOP)
    with suppress(subprocess.TimeoutExpired):
        crmpy("train", "--spam", "--db", db, stdin=message, timeout=1)
    crmpy("train", "--ham", "--db", db, stdin=message, timeout=25)
    os.killpg(server.process.pid, signal.SIGCONT)
    # The server takes lessons in order, so the earlier ones are over by then.
    crmpy("train", "--ham", "--db", db, stdin=NEWSLETTERS[1])
    server.stop()
    assert not Filter.open(db).train(message, spam=False)


def test_a_copy_that_python_saved_is_forgotten(db):
    message = HAM.replace(b"Subject:", "Subject: Grüße, ".encode() + b"and more " * 9)
    with Filter.open(db) as spam_filter:
        spam_filter.train(message, spam=False)
        saved = email.message_from_bytes(message, policy=email.policy.default).as_bytes()
        assert spam_filter.forget(saved)


def test_forget_names_the_quarantine(serve, db, hop, tmp_path):
    server = serve("--smtp", 0, "--relay", hop.port, "--quarantine", tmp_path / "held", db=db)
    send(server, SPAM)
    server.stop()
    assert b"quarantine" in crmpy("forget", "--everywhere", "--db", db, stdin=SPAM).stdout


def test_a_release_passes_no_copy_of_its_text(serve, db, hop, tmp_path):
    configure(db, 'deny = ["offers.example"]')
    server = serve("--smtp", 0, "--relay", hop.port, "--quarantine", tmp_path / "held", db=db)
    send(server, SPAM)
    (held,) = tmp_path.glob("held/new/*")
    crmpy("quarantine", "release", "--db", db, held.name)
    released = hop.mail.pop().data
    assert send(server, SPAM, b"<x@other.example>", [b"<kim@example.org>"]) == b"250"
    assert [verdict_of(it.data) for it in hop.mail] == []
    assert send(server, released) == b"250"
    assert [verdict_of(it.data) for it in hop.mail] == ["good"]


def test_a_test_spam_is_spam(db):
    assert verdict_of(crmpy("filter", "--db", db, stdin=HAM + GTUBE).stdout) == "spam"


@pytest.mark.parametrize("page", ["README.md", "docs/guides/server.md"])
def test_the_servers_installation_has_the_pages(page):
    assert re.search(r"/opt/pipx .* install (.*)", (ROOT / page).read_text())[1] == "'.[web]'"


def test_the_guide_knows_where_the_service_keeps_its_token():
    folder = re.search(r"ExecStart=.* --db (\S+)", (ROOT / "filters/crmpy.service").read_text())[1]
    assert f"cat {folder}/http-token" in (ROOT / "docs/guides/web.md").read_text()


def test_rspamc_finds_the_server_that_the_moving_guide_starts(serve, db):
    guide = (ROOT / "docs/guides/moving.md").read_text()
    port = int(re.search(r"`rspamc` \| `crmpy serve --http (\d+)`", guide)[1])
    # Checked first, so that rspamc is never sent to another's server.
    assert port == 11334
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        unavailable(f"port {port} is taken")
    serve("--http", port, db=db)
    command = [program("rspamc"), "-h", "127.0.0.1", "-P", (db / "http-token").read_text().strip()]
    assert b"Action: add header" in subprocess.run(command, input=SPAM, capture_output=True).stdout
