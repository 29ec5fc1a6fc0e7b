"""Searching, counting and erasing."""

import random
import time
from datetime import datetime

import pytest

from crmpy.errors import InputError
from crmpy.history import erasing, housekeeping, note_training, search
from crmpy.history.housekeeping import DAY, open_history
from crmpy.history.statistics import scores, summary, summary_line
from crmpy.mail.identity.digest import identity
from tests.history.support import letter, note, on_disk, rows, subjects

BOB, EVE = "bob@example.org", "eve@example.org"


def test_searches_agree_with_looking_at_every_row(db, monkeypatch):
    monkeypatch.setattr(search, "_BATCH", 300)
    choose, now = random.Random(1).choice, time.time()
    words = ["Größe", "100%", "a_b", "請求書", "plain", "'quoted\""]
    for n in range(1200):
        message = letter(f"{choose(words)} {choose(words)} n{n}x")
        kind = (choose(["good", "unsure", "spam"]), 1, choose(["relayed", "quarantined"]))
        note(db, message, *kind, at=now - 1200 + n, recipients=[choose([BOB, EVE])])
        if n % 7 == 0:
            note_training(db, None, [(identity(message), n % 2 == 0)])
    everything = rows(db)
    assert [row.id for row in everything] == list(range(1200, 0, -1))
    for _ in range(60):
        query = {
            "text": choose(["", "GRÖSSE", "%", "_ plain", "求", "n51", "N700X", "'q", "absent"]),
            "verdict": choose(["", "", "spam"]),
            "outcome": choose(["", "", "relayed"]),
            "user": choose(["", "", BOB]),
            "corrected": choose([False, False, True]),
            "since": choose([0, now - 600.5]),
        }
        assert rows(db, **query) == [
            row
            for row in everything
            if all(it in row.subject.casefold() for it in query["text"].casefold().split())
            and query["verdict"] in ("", row.verdict)
            and query["outcome"] in ("", row.outcome)
            and query["user"] in ("", row.recipients)
            and (row.correction or not query["corrected"])
            and row.time >= query["since"]
        ]


def test_a_correction_is_the_trainers_own(db):
    message = letter("offer")
    note(db, message, "good", user=BOB)
    note(db, message, "good", user=EVE)
    note(db, letter("other"), "spam", -7.5)
    note_training(db, BOB, [(identity(message), True), (identity(letter("other")), True)])
    assert [row.correction for row in rows(db)] == ["", "", "spam"]
    assert summary_line(summary(db)) == (
        "3 in the last 7 days (2 good, 0 unsure, 1 spam); 1 corrected (33.3%)"
    )
    assert (summary(db, BOB)["correction_rate"], summary(db, EVE)["correction_rate"]) == (1, 0)
    note_training(db, BOB, [(identity(message), None)])
    assert summary(db)["corrections"] == 0
    with open_history(db) as sql:
        assert scores(sql, 0) == [(-8, "spam", 1), (1, "good", 2)]


def test_forgetting_leaves_no_trace(db):
    secret = letter("Confidential", body="unmentionable")
    for user in BOB, EVE:
        note(db, secret, "unsure", user=user)
    note(db, letter("other"))
    assert erasing.forget(db, BOB, [identity(secret)]) == 1
    assert [row.user for row in rows(db)] == ["", EVE]
    erasing.forget(db, None, [identity(secret)])
    assert subjects(db) == ["other"]
    for trace in b"onfidential", b"unmentionable", identity(secret):
        assert trace not in on_disk(db)


def test_removing_a_user_spares_the_other_recipients(db):
    note(db, letter("Bobs own"), user=BOB)
    note(db, letter("for both"), recipients=["Bob+x@example.org", EVE])
    assert erasing.remove_user(db, BOB) == 2
    assert [(row.subject, row.recipients) for row in rows(db, user=EVE)] == [("for both", EVE)]
    assert b"bob" not in on_disk(db).lower()


def test_old_rows_go(db):
    for age in 31, 29:
        note(db, letter(f"aged{age}"), "unsure", at=time.time() - age * DAY)
    assert subjects(db) == ["aged29"]
    assert b"aged31" not in on_disk(db)


def test_the_store_is_bounded(db, monkeypatch):
    monkeypatch.setattr(housekeeping, "MOST_TEXT_BYTES", 2500)
    for n in range(5):
        note(db, letter(n, body="x" * 1000), "unsure")
    assert [row.text_size > 0 for row in rows(db)] == [True, True, False, False, False]
    monkeypatch.setattr(housekeeping, "MOST_BYTES", 800_000)
    for n in range(2000):
        note(db, letter(f"{n} " + "long " * 40))
    kept = rows(db)
    assert kept[0].subject.startswith("1999 ")
    assert 400 < len(kept) < 1500


def test_ways_to_say_when():
    for text, ago in ("90m", 5400), ("2 Days ago", 2 * DAY), ("1.5h", 5400), ("30s", 30):
        assert search.moment(text) == pytest.approx(time.time() - ago, abs=20)
    assert search.moment("2026-04-01") == datetime(2026, 4, 1).timestamp()
    assert search.moment("2026-04-01t10:00z") == 1775037600
    assert search.moment("yesterday") < search.moment("Today") <= time.time()
    for text in "soon", "7", "2 months", "":
        with pytest.raises(InputError, match="is not a time"):
            search.moment(text)
