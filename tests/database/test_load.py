"""Who waits for whom, and what many users and threads hold open."""

import itertools
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from crmpy import Filter
from crmpy.database import state
from crmpy.database.files import write_lock
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.maintenance.check import check
from crmpy.database.maintenance.rebuild import rebuild
from crmpy.database.read.reader import Reader
from tests.database.disks import SOAK
from tests.letters import letter, trained
from tests.server.support import wait_until

MESSAGE = letter(700, True)


@pytest.fixture
def site(tmp_path):
    with Filter.open(trained(tmp_path)) as opened:
        yield opened


@pytest.fixture
def pool():
    threads = ThreadPoolExecutor(40)
    yield threads
    threads.shutdown(wait=False)


def test_a_user_waits_for_no_other_writer(site, tmp_path, pool):
    site.for_user("ann").train(letter(1, True), spam=False)
    with write_lock(tmp_path), write_lock(tmp_path / "users/ann"):
        hers = pool.submit(site.for_user("ann").train, MESSAGE, False)
        assert pool.submit(site.for_user("bob").train, MESSAGE, False).result(30)
        assert pool.submit(site.for_user("ann").classify, letter(1, True)).result(30).pr > 0
        assert not hers.done()
    assert hers.result(30)


@pytest.mark.parametrize("choices", [{}, {"hash": "h1"}], ids=["same recipe", "another"])
def test_a_rebuild_blocks_only_the_one_in_hand(site, tmp_path, pool, choices):
    for user in "ann", "bob":
        site.for_user(user).train(MESSAGE, spam=False)
    turns, taught = iter([None, "ann", "bob"]), []

    def meanwhile(entries):
        in_hand = next(turns)
        for user in {None, "ann", "bob"} - {in_hand}:
            chosen = site.for_user(user) if user else site
            taught.append((chosen, letter(800 + len(taught), True)))
            assert pool.submit(chosen.train, taught[-1][1], True).result(30)
        assert pool.submit(site.classify, letter(1, True)).result(30).label == "spam"
        return entries

    rebuild(site.directory, choices, progress=meanwhile)
    assert [chosen.train(message, True) for chosen, message in taught] == [False] * 6
    assert site.for_user("bob").classify(MESSAGE).label == "good"
    assert check(site.directory) == []


@pytest.mark.parametrize("user", [None, "ann"])
def test_a_slow_message_is_scored_twice_at_most(site, pool, user):
    chosen = site.for_user(user) if user else site
    chosen.train(MESSAGE, spam=False)
    stop, asked, commits = threading.Event(), [], []

    def keep_training():
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(100)):
            commits.append(chosen.train(letter(number, True), spam=True))

    def slow(snapshot):
        """It lasts until the model changes, or long enough for several commits."""
        asked.append(snapshot.spam)
        if len(asked) == 1:
            wait_until(lambda: not snapshot.files.unchanged())
        stop.wait(0.2)
        return snapshot.spam

    trainer = pool.submit(keep_training)
    try:
        assert Reader(site.directory).consult(user, slow) == asked[1] > asked[0]
        assert len(asked) == 2
        wait_until(lambda: chosen.totals()[0] > asked[1])
    finally:
        stop.set()
        trainer.result(30)


def test_flushing_settles_the_files_and_training_goes_on(site):
    for number in 700, 701:
        site.train(letter(number, True), spam=False)
        assert state.read_state(site.directory).phase == state.UNSYNCED
        site.flush()
        assert state.read_state(site.directory).phase == state.SYNCED
    assert (site.totals()[1], check(site.directory)) == (27, [])


def test_a_stopped_reader_holds_up_training_only_so_long(site, monkeypatch):
    monkeypatch.setattr(state, "LONGEST_HOLD_SECONDS", 0.02)
    with state.hold_commits([site.directory]):
        assert site.train(MESSAGE, spam=False)


def test_open_files_are_bounded_however_many_users_and_threads(site, tmp_path, pool):
    site.for_user("0").train(MESSAGE, spam=False)
    site.close()
    users = [str(number) for number in range(1000 if SOAK else 120)]
    for user in users[1:]:
        shutil.copytree(tmp_path / "users/0", tmp_path / "users" / user)
    before, counts = len(os.listdir("/dev/fd")), []
    inside = threading.Barrier(16)

    def ask(snapshot):
        if not inside.broken:  # Every reader is in use at once, with more threads waiting.
            try:
                inside.wait(30)
            finally:
                inside.abort()
        counts.append(len(os.listdir("/dev/fd")) - before)
        return snapshot.policy.classify(MESSAGE).label

    def consult(user):
        try:
            return site.for_user(user)._consult(ask)
        except threading.BrokenBarrierError:
            return consult(user)

    assert set(pool.map(consult, users * 3)) == {"good"}
    # Each of the 16 may be opening one model more than it keeps.
    assert 16 * 4 < max(counts) < 550
    assert len(os.listdir("/dev/fd")) - before < 400


def test_a_look_at_the_ledger_leaves_another_threads_lock_standing(site):
    write = "import sqlite3 as s, sys; s.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
    with Ledger(site.directory) as writing:
        writing.contacts.add([1])
        assert site.label_of(bytes(16)) is None
        other = subprocess.run([sys.executable, "-c", write, writing.path], capture_output=True)
    assert b"database is locked" in other.stderr
