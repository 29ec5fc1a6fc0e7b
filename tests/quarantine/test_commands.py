"""crmpy quarantine, with a made-up next hop. tests/web has releases behind Postfix."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from crmpy import Filter, Lesson
from crmpy.database.location import SETUP_DOWNLOADS
from crmpy.errors import InputError, UnavailableError
from crmpy.mail.splice import without_headers, without_verdict
from crmpy.quarantine.held import Quarantine, Wanted
from crmpy.quarantine.release import release
from crmpy.quarantine.release_settings import ReleaseSettings
from crmpy.quarantine.remains import held_for, text_remains
from tests.faults import CRASH, faulty
from tests.history.support import rows
from tests.server.mail import SPAM, made_up
from tests.server.support import verdict_of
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
    assert without_headers(mail.data, b"x-crm114-pass") == original.replace(
        b"old\r\n", b"old\r\nX-CRM114-Status: GOOD ( 999.99 )\r\n"
    )
    assert (label(db, original), Filter.open(db).users()) == (False, [])


@pytest.mark.parametrize("lmtp", [False, True])
def test_those_who_got_it_do_not_get_it_again(db, hop, tmp_path, lmtp):
    site = ReleaseSettings(str(tmp_path / "held"), str(hop.port))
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
    assert [(verdict_of(it.data), without_verdict(it.data)) for it in hop.mail] == [
        ("good", SPAM)
    ] * 2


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
    site = ReleaseSettings(str(tmp_path / "held"), str(hop.port))
    name = hold(db, site.quarantine, SPAM)
    before = Quarantine(site.quarantine, str(db)).find(name).read()
    hop.answer = lambda line: reply if line.startswith(at) else None
    with pytest.raises(UnavailableError, match="stays in the quarantine"):
        release(Filter.open(db), site, name)
    with pytest.raises(InputError, match="is not in the quarantine"):
        release(Filter.open(db), site, f"../new/{name}")
    assert Quarantine(site.quarantine, str(db)).find(name).read() == before
    assert (label(db, SPAM, BOB), os.listdir(tmp_path / "held/passes")) == (None, [])


def test_mail_that_breaks_the_classifier_is_released_untrained(db, hop, site, faulty_classifier):
    bad, good = (hold(db, site.quarantine, it) for it in (faulty(SPAM, CRASH), SPAM))
    run = crmpy("quarantine", "release", "--db", db, bad, good, code=os.EX_IOERR)
    assert b"was delivered, but not trained: the classifier could not learn it" in run.stderr
    assert (len(hop.mail), listed(db), label(db, SPAM, BOB)) == (2, [], False)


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


def listed(db, *options):
    lines = crmpy("quarantine", "list", "--json", "--db", db, *options).stdout.splitlines()
    return [(it["id"], it["recipients"]) for it in map(json.loads, lines)]


def test_one_users_mail_is_listed_and_released_alone(db, hop, site):
    bobs = ["Bob+x@example.org", "sales@example.org"]
    shared = hold(db, site.quarantine, SPAM, [*bobs, EVE])
    eves = hold(db, site.quarantine, made_up(True, 1), [EVE])
    assert listed(db, "--user", "bob") == listed(db, "--user", BOB) == [(shared, bobs)]
    slip = crmpy("quarantine", "release", "--db", db, "--user", BOB, eves, code=os.EX_DATAERR)
    assert b"is not held for bob@" in slip.stderr
    crmpy("quarantine", "release", "--db", db, "--user", BOB, shared)
    assert hop.mail[0].commands[1:] == [b"RCPT TO:<%b>" % it.encode() for it in bobs]
    assert EVE.encode() not in hop.mail[0].data
    assert listed(db) == [(eves, [EVE]), (shared, [EVE])]
    assert [label(db, SPAM, it) for it in (BOB, EVE)] == [False, None]
    assert [it.outcome for it in rows(db)] == ["quarantined", "partly-released"]
    crmpy("quarantine", "purge", "--db", db)
    assert [it.outcome for it in rows(db)] == ["purged", "partly-purged"]


def test_a_user_has_the_mail_of_just_the_names_that_stand_for_them(db, site):
    with (db / "crmpy.toml").open("a") as settings:
        settings.write('"@example.org" = ["@old.example"]\nkim = ["bob@kim.example", "root"]\n')
    domains = "", "@example.org", "@old.example", "@kim.example"
    names = [local + it for local in ("bob", "bob.x", "bobby", "sales", "root") for it in domains]
    hold(db, site.quarantine, SPAM, names)
    quarantine = Quarantine(site.quarantine, str(db))

    def theirs(user, **how):
        return {it for held in quarantine.messages(Wanted(user, **how)) for it in held.recipients}

    bobs = {BOB, "bob@old.example", "sales@example.org", "sales@old.example"}
    assert (theirs(BOB), theirs("kim")) == (bobs, {"bob@kim.example", "root"})
    assert theirs("bob", any_domain=True) == bobs | {"bob", "bob@kim.example"}


def test_a_hanging_release_holds_up_no_other(db, hop, site):
    first, second = (hold(db, site.quarantine, made_up(True, n), [BOB, EVE]) for n in range(2))
    hanging, go_on = threading.Event(), threading.Event()

    def answer(line):
        if b"<bob" in line and not hanging.is_set():
            hanging.set()
            go_on.wait(60)

    hop.answer = answer
    with Filter.open(db) as shared, ThreadPoolExecutor(1) as pool:
        stuck = pool.submit(release, shared, site, first, BOB, False)
        assert hanging.wait(60)
        try:
            with pytest.raises(InputError, match="being released already"):
                release(shared, site, first, BOB)
            assert release(shared, site, second, train=False).delivered == [BOB, EVE]
            assert release(shared, site, first, train=False).delivered == [EVE]
            assert not stuck.done()
        finally:
            go_on.set()
        assert stuck.result().delivered == [BOB]
    assert (listed(db), len(hop.mail)) == ([], 3)
    assert [it.outcome for it in rows(db)] == ["released"] * 2


def test_each_recipient_has_their_own_mark(db, site):
    name = hold(db, site.quarantine, SPAM, [BOB, EVE])
    quarantine = Quarantine(site.quarantine, str(db))

    def confirmed():
        found = [quarantine.count(Wanted(it, confirmed=True)) for it in ("", BOB, EVE)]
        assert found == [quarantine.find(name, it).confirmed for it in ("", BOB, EVE)]
        return found

    quarantine.confirm(name, True, BOB)
    assert confirmed() == [0, 1, 0]
    quarantine.confirm(name, True)
    assert confirmed() == [1, 1, 1]
    quarantine.confirm(name, False)
    assert confirmed() == [0, 1, 0]
    quarantine.confirm(name, True, EVE)
    assert confirmed() == [1, 1, 1]
    for stranger in "bob", "bob@example.com":
        with pytest.raises(InputError, match=f"is not held for {stranger}"):
            quarantine.find(name, stranger)


def test_purge_takes_only_what_is_named(db, site, tmp_path):
    recipients = [BOB], ["sales@example.org", EVE], [EVE], [EVE]
    names = [hold(db, site.quarantine, made_up(True, n), it) for n, it in enumerate(recipients)]
    (tmp_path / "held/cur/letter:2,S").write_bytes(b"Subject: not ours\n\n")
    command = ["quarantine", "--db", db, "purge"]
    for slip in ["--user", ""], ["--older-than", "2999-01-01"], [names[0], "typo"]:
        assert crmpy(*command, *slip, code=None).returncode
    assert b"Purged 0 messages for bob " in crmpy(*command, "--user", "bob").stdout
    done = crmpy(*command, "--user", "sales@example.org")
    assert (
        done.stdout.decode() == f"Purged 1 message for sales@example.org from {site.quarantine}.\n"
    )
    assert b"Still held for other recipients: 1 message" in done.stderr
    assert b"sales" not in (tmp_path / "held/index.sqlite").read_bytes()
    assert [(it.outcome, it.addresses) for it in rows(db, user=BOB)] == [
        ("purged", ["sales@example.org"]),
        ("quarantined", [BOB]),
    ]
    assert [(it.outcome, it.addresses) for it in rows(db, user=EVE)] == [("quarantined", [EVE])] * 3
    crmpy(*command, names[2])
    assert listed(db)[1:] == [(names[3], [EVE]), (names[1], [EVE]), (names[0], [BOB])]
    assert b"did not put them there: 1 message" in crmpy(*command).stderr
    assert listed(db) == [("letter", [])]


def test_mail_that_a_reader_deletes_or_moves_is_followed(db, site, tmp_path):
    deleted, moved = (hold(db, site.quarantine, made_up(True, n)) for n in range(2))
    assert len(listed(db)) == 2
    (tmp_path / "held/new" / deleted).unlink()
    (tmp_path / "held/new" / moved).rename(tmp_path / f"held/cur/{moved}:2,S")
    assert listed(db) == [(moved, [BOB])]
    assert [it.outcome for it in rows(db)] == ["quarantined", "purged"]


def test_what_remains_is_named(db, site):
    name = hold(db, site.quarantine, SPAM, [BOB])
    hold(db, site.quarantine, SPAM + b"Another.\r\n", [BOB])
    assert "holds 2 messages for bob@example.org" in held_for(str(db), BOB)
    assert held_for(str(db), EVE) == ""
    Filter.open(db, EVE).forget(SPAM)
    in_history, in_quarantine = text_remains(str(db), [Lesson(SPAM, None)])
    assert "history still has 1 message" in in_history
    assert in_quarantine.endswith(f"crmpy quarantine purge {name}")
    Filter.open(db).forget(SPAM, everywhere=True)
    crmpy("quarantine", "purge", "--db", db, name)
    assert text_remains(str(db), [Lesson(SPAM, None)]) == []
    (db / SETUP_DOWNLOADS).mkdir()
    (db / SETUP_DOWNLOADS / "account.sqlite").touch()
    assert "unfinished crmpy setup" in text_remains(str(db), [Lesson(SPAM, None)])[0]
