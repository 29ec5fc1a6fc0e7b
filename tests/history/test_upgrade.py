"""The history that 0.2.0 wrote. tests/database/test_stored_site.py compares its every row."""

import sqlite3
from contextlib import closing

import pytest

from crmpy import Lesson
from crmpy.errors import DatabaseError
from crmpy.history import erasing, note_outcome, store, upgrade
from crmpy.history.housekeeping import open_history
from crmpy.history.search import text_of
from crmpy.mail.identity.digest import format_2_identity
from tests.history.support import letter, note, rows, trained
from tests.stored import unpack

TABLES = "SELECT name, sql FROM sqlite_master WHERE name != 'texts' ORDER BY name"


@pytest.fixture
def office(tmp_path):
    return str(unpack("site-2", tmp_path) / "office")


def test_all_of_it_is_carried_over(office):
    with closing(sqlite3.connect(f"{office}/history/history.sqlite")) as old:
        old.execute("UPDATE sqlite_sequence SET seq = 500")
        old.execute("INSERT INTO texts VALUES (1, ?)", [b"Subject: unsure\n\n"])
        old.commit()
        texts, owners, scores = (
            old.execute(f"SELECT {it}").fetchall()
            for it in ("* FROM texts", "* FROM owners", "pr FROM messages ORDER BY id")
        )
    with open_history(office) as sql, store.connected(None) as new:
        assert sql.execute(TABLES).fetchall() == new.execute(TABLES).fetchall()
        assert texts == [(number, text_of(sql, number)) for number, _ in texts] != []
        found = sql.execute("SELECT whole_pr FROM messages WHERE id < 500 ORDER BY id")
        assert [it for (it,) in found] == [store.whole_pr(it) for (it,) in scores]
    assert all(number in [it.id for it in rows(office, user=user)] for number, user in owners)
    note(office, letter("new"))
    assert [it.id for it in rows(office)[:2]] == [502, 501]
    row = rows(office, outcome="quarantined")[0]
    assert row in rows(office, text=row.subject.upper())
    note_outcome(office, [row.detail], "purged")
    assert [it.id for it in rows(office, outcome="purged")] == [row.id]
    assert erasing.forget(office, None, [Lesson(b"", None, row.identity)]) == 1


def test_an_upgrade_that_fails_is_done_again(office, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(upgrade, "searchable", lambda *_: 1 / 0)
        with pytest.raises(DatabaseError):
            rows(office)
    assert len(rows(office, outcome="quarantined")) == 2


def test_each_kind_of_line_in_an_old_spool_is_read(db):
    note(db, letter("makes the folder"), at=1)
    identity = "ab" * 16
    with open(f"{db}/history/spool", "a") as spool:
        for line in (
            f"verdict|9e9|-3.00|smtp|spam||quarantined|id|||bob|{identity}|ann|list|old|",
            f"training|9e9|bob|{identity}|good",
            f"outcome|9e9|id|{identity}|released",
        ):
            spool.write(f"\n1|{line}|.".replace("|", "\t"))
    assert [(it.subject, it.trained, it.outcome) for it in rows(db)] == [
        ("old", "good", "released")
    ]


def test_rows_with_an_older_identity_are_corrected_and_forgotten(db):
    message = (
        b'From: "Ann" <a@example.com>\nContent-Type: multipart/mixed; boundary=x\n\n--x\n\nhi\n'
    )
    older = format_2_identity(message)
    assert older != Lesson(message, None).identity
    for user in "bob", "eve":
        note(db, [older.hex().encode(), *[b""] * 6], user=user)
    trained(db, "bob", message, True)
    assert [it.correction for it in rows(db)] == ["", "spam"]
    assert erasing.forget(db, None, [Lesson(message, None)]) == 2
