"""The spool: whatever happens to it, recording neither fails nor waits."""

import asyncio
import fcntl
import os
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crmpy import Verdict
from crmpy.database.files import write_lock
from crmpy.durations import DAY
from crmpy.errors import DatabaseError
from crmpy.history import recording, spool
from crmpy.history.housekeeping import open_history, tidy
from crmpy.history.lines import read_for_history
from crmpy.history.search import text_of
from crmpy.history.statistics import summary
from crmpy.server import reporter
from tests.history.support import letter, note, on_disk, rows, subjects, trained
from tests.server.support import wait_until


def test_a_row_has_what_was_recorded(db):
    message = letter("=?utf-8?q?Gr=C3=BC=C3=9Fe?=\n\tand more")
    envelope = {"sender": "bounce@example.com", "recipients": ["Bob+x@example.org"]}
    note(db, message, "unsure", -0.5, "relayed", user="Bob+x@example.org", detail="250", **envelope)
    (row,) = rows(db)
    assert (row.subject, row.sender) == ("Grüße and more", "Ann <ann@example.com>")
    assert (row.envelope_sender, row.recipients) == ("bounce@example.com", "Bob+x@example.org")
    assert (row.verdict, row.pr, row.outcome, row.detail) == ("unsure", -0.5, "relayed", "250")
    assert row.user == "bob@example.org"
    assert abs(row.time - time.time()) < 60


def test_only_unsure_mail_keeps_its_text(db):
    note(db, read_for_history(letter("one", body="sure words" * 2000), True), "good")
    note(db, unsure := letter("two", body="doubtful words"), "unsure")
    with open_history(db) as sql:
        assert [text_of(sql, 1), text_of(sql, 2)] == [None, unsure]


def test_nothing_is_kept_by_default(db):
    Path(db, "crmpy.toml").write_text("")
    note(db, letter("private"))
    assert (rows(db), summary(db)) == ([], None)
    assert os.listdir(db) == ["crmpy.toml"]


@pytest.mark.parametrize(("folder_mode", "open_bits"), [(0o755, 0), (0o2770, 0o070)])
def test_the_files_are_private_or_shared_as_the_database_is(db, folder_mode, open_bits):
    os.chmod(db, folder_mode)
    for _ in range(2):
        tidy(db)
        note(db, letter("private"))
    paths = [Path(db, "history"), *Path(db, "history").iterdir()]
    assert {it.stat().st_mode & 0o067 for it in paths} == {open_bits & 0o067}


def test_failures_and_locks_do_not_reach_the_caller(db):
    note(db, letter("first"))
    with write_lock(f"{db}/history"), open(f"{db}/history/spool") as taken:
        note(db, letter("while a reader works"))
        fcntl.flock(taken, fcntl.LOCK_EX)
        note(db, letter("dropped"))
    assert subjects(db) == ["while a reader works", "first"]
    shutil.rmtree(f"{db}/history")
    Path(db, "history").write_text("not a folder")
    note(db, letter("nowhere to go"))
    Path(db, "crmpy.toml").write_text("not toml")
    note(db, letter("no settings"))


def test_writers_and_readers_at_once_lose_and_double_nothing(db):
    note(db, letter("0"))
    with ThreadPoolExecutor(4) as pool:
        jobs = [
            pool.submit(note, db, letter(n)) if n % 40 else pool.submit(tidy, db)
            for n in range(1, 400)
        ]
        assert [job.result() for job in jobs] == [None] * 399
    assert sorted(map(int, subjects(db))) == [0, *(n for n in range(400) if n % 40)]


def test_an_ingestion_that_was_cut_short_is_not_repeated(db, monkeypatch):
    note(db, letter("once"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", lambda path: None if ".new" in path else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            tidy(db)
    assert subjects(db) == ["once"]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(message=st.binary(), text=st.text(st.characters()), cut=st.integers(0, 80))
def test_any_mail_gives_one_row_even_after_a_torn_line(db, message, text, cut):
    note(db, letter("before"))
    count = len(rows(db))
    note(db, letter("torn"))
    os.truncate(f"{db}/history/spool", cut)
    note(db, b"Subject: " + message, "unsure", user=text, sender=text, recipients=[text, text])
    assert len(rows(db)) == count + 1


def test_the_spool_is_bounded_even_if_nothing_can_ingest_it(db, monkeypatch):
    monkeypatch.setattr(spool, "LARGEST", 1000)
    for n in range(50):
        note(db, letter(n))
    assert 1000 <= len(on_disk(db)) < 1200


def test_recording_alone_has_old_rows_erased(db):
    note(db, letter("ancient"), at=time.time() - 31 * DAY)
    os.utime(f"{db}/history/tidied", (0, 0))
    note(db, letter("recent"))
    wait_until(lambda: b"SQLite" in (kept := on_disk(db)) and b"ancient" not in kept)
    assert subjects(db) == ["recent"]


def test_recording_alone_has_a_large_spool_ingested(db, monkeypatch):
    monkeypatch.setattr(recording, "TIDY_BYTES", 1)
    note(db, letter("one"))
    os.utime(f"{db}/history/tidied", (time.time() - 10,) * 2)
    note(db, letter("two"))
    wait_until(lambda: b"SQLite" in on_disk(db))
    assert subjects(db) == ["two", "one"]


@pytest.mark.parametrize("then", [rows, lambda db: note(db, letter("next"))])
def test_turning_it_off_erases_it(db, then):
    note(db, letter("private"))
    Path(db, "crmpy.toml").write_text("history_days = 0\n")
    then(db)
    wait_until(lambda: not Path(db, "history").exists())


def test_a_damaged_or_newer_store_is_named(db):
    note(db, letter("one"))
    tidy(db)
    sqlite3.connect(path := f"{db}/history/history.sqlite").execute("PRAGMA user_version = 3")
    with pytest.raises(DatabaseError, match="format 3 needs a newer crmpy"):
        rows(db)
    Path(path).write_bytes(b"damaged" * 1000)
    assert "remove it to start a new history" in summary(db)["problem"]


def test_a_busy_servers_lines_wait_briefly_and_are_still_corrected(db, monkeypatch):
    monkeypatch.setattr(reporter, "QUIET_SECONDS", 60)

    async def serve():
        busy = reporter.DeliveryReporter(db, None)
        for n in range(3):
            record = reporter.DeliveryRecord("smtp", "unix")
            record.excerpt, record.verdict = read_for_history(letter(n), False), Verdict("good", 1)
            record.end("relayed")
            busy.report(record)
        assert subjects(db) == ["0"]
        trained(db, None, letter(2), True)
        await asyncio.sleep(2 * reporter.DELAY_SECONDS)

    asyncio.run(serve())
    note(db, letter(2))
    assert [it.subject + it.correction for it in rows(db)] == ["2", "2spam", "1", "0"]
