"""All that 0.2.0 stored for a site and for one user opens whole."""

import json

import pytest

from crmpy import Filter, Lesson
from crmpy.database.ledger.ledger import ledger_in
from crmpy.database.maintenance.check import check
from tests.letters import lessons, letter, scores
from tests.stored import unpack
from tests.support import crmpy


@pytest.fixture
def site(tmp_path):
    return unpack("site-2", tmp_path)


def contacts(db):
    with ledger_in(str(db)) as ledger:
        return ledger.contacts.all()


def test_models_give_the_verdicts_that_they_gave(site):
    for name, before in json.loads((site / "made.json").read_text())["scores"].items():
        if name == "osb":
            assert scores(site / name) == pytest.approx(before)
        assert [pr > 0 for pr in scores(site / name)] == [pr > 0 for pr in before]
        assert check(str(site / name)) == []
        assert Filter.open(site / name).submit(lessons(40)) == {"already known": 80}


def test_contacts_and_reports_still_count(site):
    with Filter.open(site / "office") as office:
        assert office.upgrade()
        assert office.users() == ["ann@example.org", "bob@example.org"]
        assert office.for_user("sales@example.org").totals()[:2] == (41, 40)
        verdict = office.for_user("cy").classify(letter(600, False, "offers@campaign.example"))
    assert (verdict.label, verdict.reason) == ("spam", "2 users reported mail like this as spam")
    assert Filter.open(site / "fused").upgrade()
    assert contacts(site / "office/users/ann@example.org") == contacts(site / "fused") != []


def test_the_history_and_the_quarantine_list_what_they_did(site):
    before = [json.loads(line) for line in (site / "office-log.jsonl").read_text().splitlines()]
    lines = crmpy("log", "--json", "--db", site / "office").stdout.splitlines()
    spooled, *rows = map(json.loads, lines)
    assert (spooled["gateway"], spooled["verdict"]) == ("pipe", "good")
    assert [{key: row[key] for key in before[0]} for row in rows] == before
    listed = crmpy("quarantine", "list", "--db", site / "office").stdout.decode()
    held = [row["detail"] for row in before if row["outcome"] == "quarantined"]
    assert len(held) == 2
    assert all(name in listed for name in held)


def test_watch_carries_on_where_it_was(site):
    db, maildir = site / "home", site / "Maildir"
    (maildir / "cur/952.host:2,S").rename(maildir / ".Junk/cur/952.host:2,S")
    crmpy("watch", "--once", "--db", db)
    moved, filed = (Lesson(it, None).identity for it in (letter(952, False), letter(950, True)))
    with Filter.open(db) as home:
        assert home.labels_of([moved, filed]) == {moved: True}
        assert home.totals() == (32, 30, "")
