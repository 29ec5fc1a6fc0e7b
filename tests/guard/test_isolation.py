"""The guard, alone and around `classify` and `filter`."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from crmpy.errors import DatabaseError
from crmpy.guard import child
from crmpy.guard.isolation import Failure, isolated, run_watched
from tests.faults import CRASH, HANG, RAISE, faulty
from tests.letters import configure, letter, mbox, trained
from tests.support import crmpy


def square(number):
    if number == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    if number == 300:
        time.sleep(60)
    if number == 599:
        raise ValueError("text of the mail")
    return number * number


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_failure_costs_one_item_and_order_is_kept(monkeypatch, jobs):
    monkeypatch.setattr(child, "LIMIT_SECONDS", 1)
    expected = {number: number * number for number in range(600)} | {
        3: Failure("it crashed (Killed)"),
        300: Failure("it took too long"),
        599: Failure("it crashed (ValueError)"),
    }
    found = isolated(lambda batch: map(square, batch), range(600), lambda item: 0, jobs)
    assert list(found) == list(expected.items())


def test_a_database_error_is_no_fault_of_the_item():
    def work(batch):
        raise DatabaseError("gone")

    with pytest.raises(DatabaseError, match="gone"):
        list(isolated(work, [b"a"], len))


def test_watched_work_names_its_item_and_has_no_limit_between_items(monkeypatch):
    monkeypatch.setattr(child, "LIMIT_SECONDS", 1)

    def work(watch, numbers):
        for number in numbers:
            watch.start(number)
            square(number)
        watch.stop()
        time.sleep(1.2)
        return "done"

    assert run_watched(lambda watch: work(watch, range(5))) == Failure("it crashed (Killed)", 3)
    assert run_watched(lambda watch: work(watch, range(3))) == "done"


@pytest.fixture
def db(tmp_path):
    configure(trained(tmp_path / "db"), 'deny = ["bad.example"]')
    return tmp_path / "db"


def test_classify_goes_on_past_mail_that_breaks_the_classifier(db, tmp_path, faulty_classifier):
    good = letter(1, False)
    (tmp_path / "1").write_bytes(faulty(good, CRASH))
    (tmp_path / "2").write_bytes(mbox([good, faulty(good, RAISE), good]))
    denied = faulty(letter(1, False, "x@bad.example"), CRASH)
    stdin = mbox([faulty(good, HANG), denied, good])
    done = crmpy("classify", "--json", "--db", db, tmp_path / "1", tmp_path / "2", "-", stdin=stdin)
    rows = list(map(json.loads, done.stdout.splitlines()))
    labels = ["unsure", "good", "unsure", "good", "unsure", "spam", "good"]
    assert [row["verdict"] for row in rows] == labels
    assert rows[4]["reason"] == "the classifier failed: it took too long"


def test_sigterm_ends_a_run_that_hangs(db, faulty_classifier):
    with subprocess.Popen(["crmpy", "classify", "--db", db], stdin=subprocess.PIPE) as process:
        process.stdin.write(faulty(letter(1, False), HANG))
        process.stdin.close()
        time.sleep(1)
        process.terminate()
        assert process.wait(2) == -signal.SIGTERM


@pytest.mark.parametrize("fault", [HANG, CRASH, RAISE])
def test_filter_passes_such_mail_whole_as_unsure(db, faulty_classifier, fault):
    message = faulty(letter(1, True), fault)
    done = crmpy("filter", "--db", db, stdin=message, timeout=30)
    status = b"X-CRM114-Status: UNSURE (   0.00  )\n"
    assert done.stdout.replace(status, b"") == message != done.stdout
    assert b"the classifier failed" in done.stderr


def test_explain_says_that_the_classifier_failed(db, faulty_classifier):
    done = crmpy("explain", "--db", db, stdin=faulty(letter(1, True), CRASH), code=os.EX_DATAERR)
    assert b"the classifier failed: it crashed" in done.stderr


def test_filter_applies_rules_to_such_mail(db, faulty_classifier):
    done = crmpy("filter", "--db", db, stdin=faulty(letter(1, False, "x@bad.example"), CRASH))
    assert b"X-CRM114-Status: SPAM" in done.stdout


def test_filter_passes_all_of_a_message_that_is_longer_than_it_judges(db, faulty_classifier):
    message = faulty(letter(1, True), CRASH) + b"0123456789" * 50_000
    run = "from crmpy.gateways import pipe; pipe.JUDGED_BYTES = 1000; pipe.run(sys.argv[1:])"
    command = [sys.executable, "-c", f"import sys; {run}", "--db", db]
    tagged = subprocess.run(command, input=message, capture_output=True, check=True).stdout
    assert tagged.replace(b"X-CRM114-Status: UNSURE (   0.00  )\n", b"") == message != tagged
