"""A message that hangs or crashes the classifier is named and skipped, and the rest is trained."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from crmpy import Filter, Lesson, child
from crmpy.database.maintenance.check import check
from crmpy.database.maintenance.rebuild import rebuild
from crmpy.database.write import preparing
from crmpy.engines.fused.model import FusedModel
from crmpy.training import Training
from tests.letters import SMALL, lessons, letter, scores, trained

POISON = letter(70, True).replace(b"Subject: ", b"Subject: poison ")
FAULTS = {
    "hang": (lambda: time.sleep(60), "took too long"),
    "signal": (lambda: os.kill(os.getpid(), signal.SIGKILL), "crashed (Killed)"),
    "exception": (lambda: 1 / 0, "ZeroDivisionError"),
}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(child, "LIMIT_SECONDS", 2)
    monkeypatch.setattr(preparing, "FEWEST_WORTH_HELP", 10)


def inject(monkeypatch, method, fault):
    real = getattr(FusedModel, method)

    def faulty(model, message, *more):
        return FAULTS[fault][0]() if b"poison" in message else real(model, message, *more)

    monkeypatch.setattr(FusedModel, method, faulty)


def train(db, cores=1):
    """25 of each class, with the poison among them. Gives what was skipped."""
    Filter.create(db, SMALL["fused"]).close()
    mail, skipped = lessons(25), {}
    mail.insert(31, Lesson(POISON, True, source="bad.eml"))
    outcomes = Training(str(db)).submit(None, mail, True, None, True, cores, skipped.__setitem__)
    assert outcomes == {"learned": 50}
    return skipped


@pytest.mark.parametrize(
    ("method", "fault", "cores"),
    [
        ("learn", "hang", 1),
        ("learn", "signal", 1),
        ("learn", "exception", 2),
        ("extract", "signal", 2),
    ],
)
def test_the_rest_is_trained_as_if_it_had_not_been_there(
    tmp_path, monkeypatch, method, fault, cores
):
    expected = scores(trained(tmp_path / "without"))
    inject(monkeypatch, method, fault)
    skipped = train(db := tmp_path / "db", cores)
    assert list(skipped) == ["bad.eml"]
    assert FAULTS[fault][1] in skipped["bad.eml"]
    assert (scores(db), check(str(db))) == (expected, [])


def test_a_thread_is_guarded_too(tmp_path, monkeypatch):
    expected = scores(trained(tmp_path / "without"))
    inject(monkeypatch, "learn", "signal")
    with ThreadPoolExecutor() as threads:
        assert list(threads.submit(train, tmp_path / "db").result()) == ["bad.eml"]
    assert scores(tmp_path / "db") == expected


def test_a_rebuild_names_the_kept_message_that_it_left_out(tmp_path, monkeypatch):
    Filter.open(db := trained(tmp_path / "db")).train(POISON, spam=True)
    inject(monkeypatch, "learn", "signal")
    skipped = {}
    (result,) = rebuild(str(db), {}, on_skip=skipped.__setitem__)
    assert [name[:24] for name in skipped] == ['the kept message "poison']
    assert (result.spam, result.ham, result.lost) == (25, 25, 1)
    assert scores(db) == scores(trained(tmp_path / "without"))


@pytest.mark.parametrize("kind", ["fused", "osb"])
def test_the_model_is_the_same_on_any_number_of_cores(tmp_path, kind):
    found = []
    for cores in 1, 2, 3:
        with Filter.create(db := tmp_path / str(cores), SMALL[kind]) as new:
            # The known mail makes the helpers stop extracting, and the last makes them start again.
            new.submit([*lessons(20), *lessons(20) * 15, *lessons(150, 20)], cores=cores)
        found.append(scores(db))
        rebuild(str(db), {}, cores=cores)
        found.append(scores(db))
    assert found == found[:1] * 6
