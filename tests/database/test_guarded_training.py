"""A message that hangs or crashes the classifier is named and skipped, and the rest is trained."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from crmpy import Filter, Lesson
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.maintenance.check import check
from crmpy.database.maintenance.rebuild import rebuild
from crmpy.database.write import preparing, relearning
from crmpy.guard import child
from tests.faults import CRASH, HANG, RAISE, faulty
from tests.letters import SMALL, lessons, letter, scores, trained
from tests.support import crmpy

POISON = letter(70, True).replace(b"Subject: ", b"Subject: poison ")


@pytest.fixture(autouse=True)
def quick(monkeypatch, faulty_classifier):
    monkeypatch.setattr(child, "LIMIT_SECONDS", 2)
    monkeypatch.setattr(preparing, "FEWEST_WORTH_HELP", 10)


def train(db, fault, cores=1):
    """25 of each class, with the poison among them. Gives what was skipped."""
    Filter.create(db, SMALL["fused"]).close()
    mail, skipped = lessons(25), {}
    mail.insert(31, Lesson(faulty(POISON, fault), True, source="bad.eml"))
    outcomes = Filter.open(db).submit(mail, cores=cores, on_skip=skipped.__setitem__)
    assert outcomes == {"learned": 50}
    return skipped


@pytest.mark.parametrize(
    ("fault", "cores", "reason"),
    [(HANG, 1, "too long"), (CRASH, 1, "crashed"), (CRASH, 2, "crashed"), (RAISE, 1, "Index")],
)
def test_the_rest_is_trained_as_if_it_had_not_been_there(tmp_path, fault, cores, reason):
    skipped = train(db := tmp_path / "db", fault, cores)
    assert list(skipped) == ["bad.eml"]
    assert reason in skipped["bad.eml"]
    assert (scores(db), check(str(db))) == (scores(trained(tmp_path / "without")), [])


def test_a_thread_is_guarded_too(tmp_path):
    with ThreadPoolExecutor() as threads:
        assert list(threads.submit(train, tmp_path / "db", CRASH).result()) == ["bad.eml"]
    assert scores(tmp_path / "db") == scores(trained(tmp_path / "without"))


@pytest.mark.parametrize("damaged", [False, True])
def test_a_rebuild_names_the_kept_message_that_it_left_out(tmp_path, damaged):
    extra = [letter(71, True)] * damaged
    with Ledger(str(db := trained(tmp_path / "db"))) as ledger:
        ledger.messages.add([(Lesson(it, True), 0) for it in [faulty(POISON, CRASH), *extra]])
        ledger.commit()
    if damaged:
        with closing(sqlite3.connect(db / "ledger.sqlite")) as ledger, ledger:
            ledger.execute("UPDATE contents SET digest = 0 WHERE id = 52")
        (db / "fused.store").write_bytes(b"")
    done = crmpy("rebuild", "--db", db)
    assert b'skipped the kept message "poison' in done.stderr
    assert b"25 spam, 25 ham" in done.stdout
    assert scores(db) == scores(trained(tmp_path / "without"))


def test_a_rebuild_outlasts_a_fault_in_unwrapping(tmp_path, monkeypatch):
    with Filter.open(db := trained(tmp_path / "db")) as spam_filter:
        spam_filter.train(POISON, True)
    monkeypatch.setattr(relearning, "bare_message", lambda it: it[len(it)] if it == POISON else it)
    skipped = []
    rebuild(str(db), {}, on_skip=lambda source, _: skipped.append(source))
    assert ["poison" in it for it in skipped] == [True]
    assert scores(db) == scores(trained(tmp_path / "without"))


@pytest.mark.parametrize("kind", ["fused", "osb"])
def test_the_model_is_the_same_on_any_number_of_cores(tmp_path, kind, monkeypatch):
    found = []
    for cores in 1, 2, 3:
        if cores == 3:  # Features that do not fit come back through the pipe.
            monkeypatch.setattr(preparing, "_SLOT_BYTES", 64)
        with Filter.create(db := tmp_path / str(cores), SMALL[kind]) as new:
            # The known mail makes the helpers stop extracting, and the last makes them start again.
            new.submit([*lessons(20), *lessons(20) * 15, *lessons(150, 20)], cores=cores)
        found.append(scores(db))
        rebuild(str(db), {}, cores=cores)
        found.append(scores(db))
    assert found == found[:1] * 6
