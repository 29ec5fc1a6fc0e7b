"""crmpy digest, with a made-up next hop. tests/web follows one through Postfix and Dovecot."""

import email.policy
import os
import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from crmpy import Filter
from crmpy.digest_mark import is_digest
from crmpy.quarantine import digest
from crmpy.quarantine.digest_text import defanged
from crmpy.quarantine.held import Quarantine
from crmpy.quarantine.passes import find_pass
from crmpy.user_links import UserLinks
from tests.history.support import letter
from tests.support import crmpy, program
from tests.web.support import BOB, EVE, hold

URL = "https://spam.example.org"
SETTINGS = f'[serve]\npublic_url = "{URL}"\nlocal_domains = ["example.org"]\n'


@pytest.fixture
def run(db, site):
    with (db / "crmpy.toml").open("a") as settings:
        settings.write(SETTINGS)
    return lambda *options, **checks: crmpy("digest", "--db", db, *options, **checks)


def received(hop):
    """The text for each recipient, since this was last called."""
    texts = {}
    for mail in hop.mail:
        opening, recipient = mail.commands
        assert opening == b"MAIL FROM:<>"
        message = email.message_from_bytes(mail.data, policy=email.policy.default)
        assert (message.get_content_type(), message.defects) == ("text/plain", [])
        assert recipient.decode() == f"RCPT TO:<{message['to']}>"
        assert texts.setdefault(message["to"], text := message.get_content()) is text
    hop.mail.clear()
    return texts


def subjects(hop):
    return {to: re.findall(r"Subject: (\w+)", it) for to, it in received(hop).items()}


def test_each_user_hears_once_of_their_own_mail(db, site, hop, run):
    hold(db, site.quarantine, letter("doubtful"), ["sales@example.org", "Bob+x@example.org"], -2)
    shared = hold(db, site.quarantine, letter("certain"), [BOB, EVE, "far@example.net"], -30)
    seen = hold(db, site.quarantine, letter("seen"), [BOB, EVE])
    Quarantine(site.quarantine, str(db)).confirm(seen, True, BOB)
    assert b"Would tell bob@example.org of 2 messages" in run("--dry-run").stdout
    assert (hop.mail, UserLinks(str(db)).users()) == ([], [])
    assert run("--user", "bob").stdout == b"Told bob@example.org of 2 messages.\n"
    text = received(hop)[BOB]
    assert re.findall(r"Subject: (\w+)", text) == ["doubtful", "certain"]
    assert UserLinks(str(db)).user_of(re.search(rf"{URL}/my/(\S+)", text)[1]) == BOB
    assert EVE not in text
    with ThreadPoolExecutor(2) as pool:
        for done in pool.map(lambda _: run(), range(2)):
            assert b"no digest: far@example.net" in done.stderr
    assert subjects(hop) == {EVE: ["seen", "certain"]}
    crmpy("quarantine", "release", "--db", db, "--user", BOB, shared)
    hop.mail.clear()
    hold(db, site.quarantine, letter("later"), [EVE])
    run()
    assert subjects(hop) == {EVE: ["later"]}


def test_what_was_not_accepted_is_listed_next_time(db, site, hop, run):
    hold(db, site.quarantine, letter("one"), [BOB, EVE])
    hop.answer = lambda line: b""
    run(code=os.EX_UNAVAILABLE)
    hop.answer = lambda line: b"452 full" if b"<bob" in line else None
    assert b"bob@example.org was refused: 452 full" in run(code=os.EX_UNAVAILABLE).stderr
    assert subjects(hop) == {EVE: ["one"]}
    hop.answer = lambda line: None
    run()
    assert subjects(hop) == {BOB: ["one"]}
    assert b"Nothing new" in run().stderr


def test_those_told_before_the_next_hop_went_down_are_not_told_again(db, site, hop, run):
    users = [f"user{n}@example.org" for n in range(4)]
    hold(db, site.quarantine, letter("one"), users)
    hop.answer = lambda line: b"" if b"<user3" in line else None
    run(code=os.EX_UNAVAILABLE)
    assert list(subjects(hop)) == users[:3]
    hop.answer = lambda line: None
    run()
    assert list(subjects(hop)) == users[3:]


def test_it_is_short_and_goes_only_to_plain_local_addresses(db, site, hop, monkeypatch):
    monkeypatch.setattr(digest, "MOST_LISTED", 2)
    others = ["a%b.example@example.org", '"a@b.example"@example.org', "b!a@example.org", "root"]
    for n in range(5):
        hold(db, site.quarantine, letter(n), [BOB, *others, "a@sub.example.org", "../a"], -2 - n)
    for _ in range(2):
        list(digest.send_digests(Filter.open(db), site, URL, ["example.org"]))
    (text,) = received(hop).values()
    assert (re.findall(r"Subject: (\w+)", text), "the other 3" in text) == (["0", "1"], True)


def test_missing_settings_are_named(db, site):
    assert b'public_url = "https' in crmpy("digest", "--db", db, code=os.EX_CONFIG).stderr


def test_text_from_mail_stays_text(db, site, hop, run):
    subject = (
        "=?utf-8?q?Gr=C3=BC=C3=9Fe=0AFrom:_x_=E2=80=AE_https://a.example/x?= www.b.example 3.50"
    )
    hold(db, site.quarantine, letter(subject, '"see c.example" <ann@example.com>'))
    run()
    text = received(hop)[BOB]
    assert "Subject: Grüße From: x  https[:]//a[.]example/x www[.]b[.]example 3.50" in text
    assert "From:    see c[.]example <ann@example.com>" in text


def test_no_link_survives_defanging():
    chance = random.Random(1)
    pieces = ["http", ":", "//", "www", ".", "\u200b", "\uff0e", "\u3002", "com", "10.", "1", "\\"]
    link = re.compile(r"://|[a-z]:\S|\w[.\u3002\uff0e][a-z]|(\d{1,3}\.){3}\d|\\\\|\u200b")
    for _ in range(3000):
        assert not link.search(defanged("".join(chance.choices(pieces, k=8)), 100))


def test_its_marks_fit_no_other_message(db, site, hop, run, tmp_path):
    hold(db, site.quarantine, letter("one"))
    run()
    sent = b"Received: by mx\r\n" + hop.mail[0].data
    assert is_digest(str(db), sent.replace(b"\r\n", b"\n"))
    assert not is_digest(str(tmp_path), sent)
    assert find_pass(site.quarantine, sent, "smtp", "", [BOB]).verdict.label == "good"
    assert not find_pass(site.quarantine, sent, "smtp", "", [EVE])
    for changed in sent + b"Buy now.\r\n", sent.replace(b"held as spam", b"to buy"):
        assert not is_digest(str(db), changed)
        assert not find_pass(site.quarantine, changed, "smtp", "", [BOB])
    assert not is_digest(str(db), sent.replace(b"To: bob", b"To: eve"))


def test_systemd_accepts_the_units(tmp_path):
    for unit in Path(__file__).parents[2].glob("filters/crmpy-digest.*"):
        text = unit.read_text().replace("/usr/local/bin/crmpy", shutil.which("crmpy"))
        (tmp_path / unit.name).write_text(text)
    command = [program("systemd-analyze"), "verify", *tmp_path.iterdir()]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert (len(command), checked.returncode, "digest" in checked.stderr) == (4, 0, False)
