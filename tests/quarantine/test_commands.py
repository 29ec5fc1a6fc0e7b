"""crmpy quarantine, with a made-up next hop. tests/web has releases behind Postfix."""

import json
import os
import time

import pytest

from crmpy import Filter
from crmpy.errors import InputError, UnavailableError
from crmpy.quarantine.held import Quarantine
from crmpy.quarantine.release import release
from crmpy.quarantine.site import Site
from crmpy.quarantine.storing import was_released
from tests.server.mail import SPAM, made_up
from tests.server.support import verdict_of, without_status
from tests.support import crmpy
from tests.web.support import BOB, EVE, hold, label

# Byte for byte as version 1 of the quarantine holds it.
VERSION_1 = (
    b"Subject: [SPAM] \x1b[2Jold\r\nX-CRM114-Status: SPAM  ( -12.50  )\r\n"
    b'X-CRM114-Envelope-From: <>\r\nX-CRM114-Envelope-To: <"j\\udcf6 x"@example.org>\r\n'
    b"\r\n.body\r\nX-CRM114-Envelope-To: <other@example.net>\r\n"
)


def test_mail_of_version_1_that_a_reader_has_seen(db, hop, tmp_path):
    for folder in "new", "cur":
        (db / "held" / folder).mkdir(parents=True)
    (db / "held" / "cur" / "1600000000.M1P2Q3.mx:2,S").write_bytes(VERSION_1)
    with (db / "crmpy.toml").open("a") as settings:
        settings.write(f'[serve]\nquarantine = "held"\nrelay = {hop.port}\nper_user = false\n')
    table = crmpy("quarantine", "list", "--db", db).stdout
    assert (b"-12.50" in table, b"\\x1b[2Jold" in table, b"\x1b" in table) == (True, True, False)
    done = json.loads(
        crmpy("--db", db, "quarantine", "release", "--json", "1600000000.M1P2Q3.mx").stdout
    )
    assert (done["refused"], done["trained"]) == ({}, True)
    (mail,) = hop.mail
    assert mail.commands == [b"MAIL FROM:<> SMTPUTF8", b'RCPT TO:<"j\xf6 x"@example.org>']
    original = b"Subject: [SPAM] \x1b[2Jold\r\n" + VERSION_1[VERSION_1.index(b"\r\n.body") :]
    assert mail.data == original.replace(b"old\r\n", b"old\r\nX-CRM114-Status: GOOD ( 999.99 )\r\n")
    assert (label(db, original), Filter.open(db).users()) == (False, [])


@pytest.mark.parametrize("lmtp", [False, True])
def test_those_who_got_it_do_not_get_it_again(db, hop, tmp_path, lmtp):
    site = Site(str(tmp_path / "held"), str(hop.port))
    name, hop.lmtp = hold(db, site.quarantine, SPAM, [BOB, EVE]), lmtp
    refused = b".RCPT TO:<eve" if lmtp else b"RCPT TO:<eve"
    hop.answer = lambda line: b"452 full" if line.startswith(refused) else None
    with Filter.open(db) as shared:
        first = release(shared, site, name)
        assert (first.delivered, first.refused) == ([BOB], {EVE: "452 full"})
        assert [label(db, SPAM, it) for it in (BOB, EVE)] == [False, None]
        hop.answer = lambda line: None
        assert release(shared, site, name).delivered == [EVE]
    assert hop.mail[1].commands[1:] == [b"RCPT TO:<eve@example.org>"]
    assert [(verdict_of(it.data), without_status(it.data)) for it in hop.mail] == [
        ("good", SPAM)
    ] * 2
    assert was_released(site.quarantine, b"Received: by mx\r\n" + SPAM)
    assert not was_released(site.quarantine, SPAM + b"more\r\n")


@pytest.mark.parametrize(
    ("at", "reply"),
    [
        (b"MAIL", b"550 no"),
        (b"RCPT", b"450 no"),
        (b"DATA", b"554 no"),
        (b".", b"451 no"),
        (b".", b""),
    ],
)
def test_a_failed_release_changes_nothing(db, hop, tmp_path, at, reply):
    site = Site(str(tmp_path / "held"), str(hop.port))
    name = hold(db, site.quarantine, SPAM)
    before = Quarantine(site.quarantine).find(name).read()
    hop.answer = lambda line: reply if line.startswith(at) else None
    with pytest.raises(UnavailableError, match="stays in the quarantine"):
        release(Filter.open(db), site, name)
    with pytest.raises(InputError, match="is not in the quarantine"):
        release(Filter.open(db), site, f"../new/{name}")
    assert Quarantine(site.quarantine).find(name).read() == before
    assert (label(db, SPAM, BOB), was_released(site.quarantine, SPAM)) == (None, False)


def test_purge(db, tmp_path):
    assert (
        b"give --quarantine" in crmpy("quarantine", "purge", "--db", db, code=os.EX_CONFIG).stderr
    )
    old, new = (hold(db, tmp_path / "held", made_up(True, n)) for n in range(2))
    os.utime(tmp_path / "held" / "new" / old, (time.time() - 31 * 86_400,) * 2)
    command = ["quarantine", "--db", db, "--quarantine", tmp_path / "held", "purge", "--json"]
    assert json.loads(crmpy(*command, "--older-than", "30d").stdout) == {"purged": 1}
    assert os.listdir(tmp_path / "held" / "new") == [new]
    assert json.loads(crmpy(*command).stdout) == {"purged": 1}
