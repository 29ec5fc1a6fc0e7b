"""Searching, counting and erasing."""

import random
import time
from datetime import datetime

import pytest

from crmpy import Lesson
from crmpy.durations import DAY
from crmpy.errors import InputError
from crmpy.history import erasing, housekeeping, search
from crmpy.history.housekeeping import open_history
from crmpy.history.marks import marks_of, restore_marks
from crmpy.history.search import Query
from crmpy.history.statistics import counts, scores, summary, summary_line
from crmpy.history.times import parse_time
from crmpy.history.training import without_text
from tests.history.support import letter, note, on_disk, rows, subjects, trained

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
            trained(db, None, message, n % 2 == 0)
    everything = rows(db)
    assert [row.id for row in everything] == list(range(1200, 0, -1))
    for _ in range(60):
        query = {
            "text": choose(["", "größe", "%", "_ plain", "求", "n51", "N700X", "'q", "absent"]),
            "verdict": choose(["", "", "spam"]),
            "outcome": choose(["", "", "relayed"]),
            "user": choose(["", "", BOB]),
            "corrected": choose([False, False, True]),
            "since": choose([0, now - 600.5]),
        }
        with open_history(db) as sql:
            count = search.count(sql, Query(**query))
        assert count == len(rows(db, **query))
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
    for it in message, letter("other"):
        trained(db, BOB, it, True)
    assert [row.correction for row in rows(db)] == ["", "", "spam"]
    assert summary_line(summary(db)) == (
        "3 in the last 7 days (2 good, 0 unsure, 1 spam); 1 corrected (33.3%)"
    )
    assert (summary(db, BOB)["correction_rate"], summary(db, EVE)["correction_rate"]) == (1, 0)
    trained(db, BOB, message, None)
    assert summary(db)["corrections"] == 0
    with open_history(db) as sql:
        assert scores(sql, 0) == [(-8, "spam", 1), (1, "good", 2)]


def test_forgetting_leaves_no_trace(db):
    secret = letter("Confidential", body="unmentionable")
    for user in BOB, EVE:
        note(db, secret, "unsure", user=user)
    note(db, letter("other"))
    assert erasing.forget(db, BOB, [Lesson(secret, None)]) == 1
    assert [row.user for row in rows(db)] == ["", EVE]
    erasing.forget(db, None, [Lesson(secret, None)])
    assert subjects(db) == ["other"]
    for trace in b"onfidential", b"unmentionable", Lesson(secret, None).identity:
        assert trace not in on_disk(db)


def test_removing_a_user_spares_the_other_recipients(db):
    note(db, letter("Bobs own"), user=BOB)
    note(db, letter("for both"), recipients=["Bob+x@example.org", EVE])
    trained(db, BOB, letter("for both"), True)
    assert rows(db)[0].trained == "spam"
    assert erasing.remove_user(db, BOB) == 2
    assert rows(db)[0].trained == ""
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
        assert parse_time(text) == pytest.approx(time.time() - ago, abs=20)
    assert parse_time("2026-04-01") == datetime(2026, 4, 1).timestamp()
    assert parse_time("2026-04-01t10:00z") == 1775037600
    assert parse_time("yesterday") < parse_time("Today") <= time.time()
    for text in "soon", "7", "2 months", "":
        with pytest.raises(InputError, match="is not a time"):
            parse_time(text)


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ('"Dana Frost" <dana@growth.example>', ["dana"]),
        ("\u201cDana Frost\u201d<mailto:dana@growth.example>", ["dana"]),
        ("Frost, Dana", ["dana"]),
        ("'frost'", ["dana"]),
        ("jose muller", ["jose"]),
        ("JOSE\u0301 MÜLLER", ["jose"]),
        ("soren o'neil", ["søren"]),
        ("dana muller", []),
        (";", []),
    ],
)
def test_names_are_found_as_people_type_them(db, typed, found):
    note(db, letter("dana", "Dana Frost <dana@growth.example>"))
    note(db, letter("jose", "=?utf-8?q?Jos=C3=A9_M=C3=BCller?= <jm@example.com>"))
    note(db, letter("søren", "S O\u2019Neil <s@example.com>"))
    assert subjects(db, text=typed) == found


def test_a_user_without_a_domain_is_widened_only_on_request(db):
    for user in "kim", "kim@example.org", "kimberly@example.org":
        note(db, letter(user), user=user)
    assert subjects(db, user="kim") == ["kim"]
    assert subjects(db, user="kim", any_domain=True) == ["kim@example.org", "kim"]
    with open_history(db) as sql:
        assert search.users(sql) == {"kim": 1, "kim@example.org": 1, "kimberly@example.org": 1}
        assert [bool(search.row_with(sql, n, "kim")) for n in (1, 2)] == [True, False]


def test_counts_equal_the_lists_from_any_second(db):
    chance, now = random.Random(2), int(time.time())
    for n in range(200):
        verdict = chance.choice(["good", "unsure", "spam", None])
        note(db, letter(n), verdict, at=now - 60 * n, user=chance.choice([BOB, EVE]))
        if n % 5 == 0:
            trained(db, None, letter(n), n % 2 == 0)
    for _ in range(20):
        since, until = sorted(now - chance.uniform(0, 12_000) for _ in range(2))
        span = {"since": since, "until": until, "user": chance.choice(["", BOB])}
        with open_history(db) as sql:
            found, scored = counts(sql, **span), sum(it[2] for it in scores(sql, since))
            assert search.time_span(sql) == (now - 60 * 199, now)
        assert found.messages == len(rows(db, **span))
        assert found.spam == len(rows(db, verdict="spam", **span))
        assert found.unjudged == len(rows(db, verdict="unjudged", **span))
        assert found.corrections == len(rows(db, corrected=True, **span))
        assert found.spam_called_good == len(rows(db, verdict="good", trained="spam", **span))
        assert scored == sum(it.verdict != "unjudged" for it in rows(db, since=since))


def test_one_recipients_mark_leaves_a_shared_row_waiting_for_the_other(db):
    note(db, message := letter("for both"), "unsure", recipients=[BOB, EVE])

    def waiting():
        with open_history(db) as sql:
            return [len(search.waiting(sql, "", 9, it)) for it in ("", BOB, EVE)]

    assert waiting() == [1, 1, 1]
    trained(db, BOB, message, True)
    assert waiting() == [0, 0, 1]
    before = marks_of(db, Lesson(message, None))
    trained(db, None, message, False)
    assert waiting() == [0, 0, 0]
    restore_marks(db, before)
    assert [rows(db, user=it)[0].trained for it in ("", BOB, EVE)] == ["spam", "spam", ""]


def test_no_trace_of_a_removed_user_stays_in_shared_rows(db):
    message = f"From: {BOB}\nTo: {BOB}, {EVE}\nSubject: s\n\nDear Bob+x@Example.org\n".encode()
    reply = f"250 2.0.0 <{BOB}> Saved"
    note(db, message, "unsure", 0, "relayed", recipients=[BOB, EVE], sender=BOB, detail=reply)
    note(db, letter("to a list"), recipients=["all@example.org"], detail=reply)
    note(db, f"To: {BOB}, jimbob@example.org\n\n".encode())
    assert erasing.remove_user(db, BOB) == 1
    assert rows(db)[0].recipients == "[removed], jimbob@example.org"
    assert rows(db, user=EVE)[0].detail == "250 2.0.0 <[removed]> Saved"
    assert b"bob" not in on_disk(db).lower().replace(b"jimbob", b"")


@pytest.mark.parametrize(("gone", "stays"), [(BOB, EVE), (EVE, BOB)])
def test_a_name_that_became_an_alias_is_removed_alone(db, gone, stays):
    for recipients in [BOB], [EVE], [BOB, EVE]:
        note(db, letter(len(recipients)), recipients=recipients)
    rows(db)
    with open(f"{db}/crmpy.toml", "a") as settings:
        settings.write(f'[aliases]\n"{BOB}" = ["{EVE}"]\n')
    assert erasing.remove_user(db, gone) == 2
    assert [it.recipients for it in rows(db)] == [stays, stays]


@pytest.mark.parametrize(
    "header", [b"Content-Type: multipart/mixed; boundary=x\n", b"Message-ID: <%d@example.com>\n"]
)
@pytest.mark.parametrize("lines", [1000, 2250, 40_000])
def test_a_large_message_is_known_again_by_its_start(db, header, lines):
    one, other = (
        header.replace(b"%d", b"%d" % n) + letter("s", body=f"line number {n}\n" * lines)
        for n in (1, 2)
    )
    for message in one, other:
        note(db, b"Received: by mx\r\n" + message.replace(b"\n", b"\r\n"))
    trained(db, None, one, True)
    assert [it.correction for it in rows(db)] == ["", "spam"]
    assert rows(db)[1].identity == Lesson(one, None).identity
    assert erasing.forget(db, None, [without_text(Lesson(other, None))]) == 1
    assert [it.correction for it in rows(db)] == ["spam"]
