"""Upgrading earlier releases' databases. CRMPY_SOAK=1 runs the kills at full size."""

import itertools
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from hashlib import blake2b

import pytest

from crmpy import CrmpyError, Filter, Lesson
from crmpy.database.files import write_lock
from crmpy.database.ledger.ledger import Ledger, ledger_head
from crmpy.database.ledger.messages import signed
from crmpy.database.ledger.patch import digest
from crmpy.database.maintenance.backup import back_up
from crmpy.database.maintenance.check import check
from crmpy.database.maintenance.rebuild import rebuild
from crmpy.database.model import map_images
from crmpy.database.state import FORMAT
from crmpy.database.upgrade import has_old_model, upgrade_ledger
from tests.database.disks import FORK, SOAK, fill
from tests.faults import CRASH, HANG, faulty
from tests.letters import lessons, letter, scores
from tests.stored import format_of, tagged, unpack
from tests.support import NOBODY, as_nobody, crmpy

ANNS_HAM, BOBS_SPAM = letter(701, True), letter(801, False)
SORTED = [True, False] * 5


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpack("site-1", tmp_path_factory.mktemp("released"))


@pytest.fixture
def db(released, tmp_path):
    return shutil.copytree(released / "fused", tmp_path / "db")


def layers(db):
    return [db, *sorted(db.glob("users/*"))]


def signs(db, user=None):
    return [pr > 0 for pr in scores(db, user)]


def labels(db):
    with Filter.open(db) as site:
        asked = [("ann", ANNS_HAM), ("bob", BOBS_SPAM), ("cy", letter(35, True))]
        return [site.for_user(user).classify(message).label for user, message in asked]


def models(db):
    heads = [ledger_head(str(folder)) for folder in layers(db)]
    return [(head.format, head.files, head.spam, head.ham) for head in heads]


@pytest.mark.parametrize("kind", ["fused", "fused-sdm", "osb"])
@pytest.mark.parametrize(("release", "site_reports"), [("site-1", 0), ("site-2", 5)])
def test_nothing_is_lost(tmp_path, release, site_reports, kind):
    db = unpack(release, tmp_path) / kind
    settings = (db / "crmpy.toml").read_bytes()
    assert signs(db) == SORTED
    assert (format_of(db), check(str(db))) == (FORMAT, [])
    assert (db / "crmpy.toml").read_bytes() == settings
    with Filter.open(db) as site:
        assert site.totals() == (40, 42, "")
        assert site.settings.site_reports == site_reports
        assert site.classify(letter(0, False, "x@bad.example")).label == "spam"
        assert site.submit(lessons(40)) == {"already known": 80}
        assert site.train(letter(3, True), spam=False)
        assert site.classify(letter(3, True)).label == "good"
        assert site.forget(letter(4, True))
        assert site.totals()[:2] == (38, 43)
    if kind != "osb":
        assert labels(db) == ["good", "spam", "spam"]
        assert [format_of(folder) for folder in layers(db)] == [FORMAT] * 3
        assert not Filter.open(db, "ann").train(letter(700, True), spam=False)


@pytest.mark.parametrize("name", ["fused", "office"])
def test_an_old_model_is_upgraded_under_a_ledger_of_todays_format(tmp_path, name):
    db = unpack("site-2", tmp_path) / name
    for folder in layers(db):
        with Ledger(str(folder)) as ledger:
            upgrade_ledger(ledger)
            ledger.commit()
    assert signs(db) == signs(db, layers(db)[1].name) == SORTED
    for folder in layers(db)[:2]:
        head = ledger_head(str(folder))
        assert not has_old_model(head, map_images(str(folder), head.files))
    assert check(str(db)) == []


def test_training_whose_mail_is_gone_still_counts(db):
    with closing(sqlite3.connect(db / "ledger.sqlite")) as ledger, ledger:
        ledger.execute("DELETE FROM contents")
    assert signs(db) == SORTED
    assert format_of(db) == FORMAT


def test_files_that_lost_their_ledger_are_carried_over_too(db):
    (db / "ledger.sqlite").unlink()
    assert signs(db) == SORTED
    assert Filter.open(db).train(letter(99, True), spam=True)
    assert (signs(db), check(str(db))) == (SORTED, [])


def test_a_message_whose_identity_has_changed_counts_once(db):
    with Filter.open(db) as site:
        # The kept one is known at once by its plain copy, the evicted one once its own is seen.
        for message in letter(501, False), tagged(501), tagged(500), letter(500, False):
            assert not site.train(message, spam=False)
        assert site.train(letter(500, False), spam=True)
        assert site.forget(tagged(501))
        assert site.totals()[:2] == (41, 40)


def test_an_evicted_message_is_relabelled_by_its_former_identity(db):
    with Filter.open(db) as site:
        assert site.submit([Lesson(tagged(500), True)] * 2) == {"relabelled": 1, "already known": 1}
        assert site.totals()[:2] == (41, 41)


def test_a_framed_copy_that_the_release_trained_is_known_by_its_message(db):
    """Its ledger gains a row as the release would have written it, for an Apple Mail file."""
    message = letter(99, True)
    framed = b"%d\n%s<?xml version='1.0'?>\n<plist></plist>\n" % (len(message), message)
    (v1_bytes,) = Lesson(message, True, v1_bytes=framed).older_identities
    with closing(sqlite3.connect(db / "ledger.sqlite")) as ledger, ledger:
        ledger.execute("INSERT INTO messages VALUES (999, ?, 1, 0)", [v1_bytes])
        ledger.execute(
            "INSERT INTO contents VALUES (999, 1, ?, ?)", [signed(digest(framed)), framed]
        )
    assert not Filter.open(db).train(message, spam=True)


@pytest.mark.parametrize(
    ("release", "name", "fault"), [("site-1", "fused", CRASH), ("site-2", "office", HANG)]
)
def test_kept_mail_that_breaks_the_classifier_stops_no_delivery(
    tmp_path, faulty_classifier, release, name, fault
):
    db = unpack(release, tmp_path) / name
    before = Filter.open(db, read_only=True).totals()
    with closing(sqlite3.connect(db / "ledger.sqlite")) as ledger, ledger:
        row, kept = ledger.execute("SELECT id, message FROM contents").fetchone()
        harmful = faulty(kept[: -len(fault) - 1], fault)
        query = "UPDATE contents SET digest = ?, message = ? WHERE id = ?"
        ledger.execute(query, [signed(digest(harmful)), harmful, row])
    done = crmpy("filter", "--db", db, stdin=letter(10**6, True), timeout=60)
    assert b"X-CRM114-Status: SPAM" in done.stdout
    assert done.stderr.count(b"passed over a kept message") == 1
    assert (format_of(db), check(str(db)), Filter.open(db).totals()) == (FORMAT, [], before)
    assert b"skipped the kept message" in crmpy("rebuild", "--force", "--db", db).stderr


def test_looking_never_upgrades(db, tmp_path):
    before = {path: path.read_bytes() for path in db.rglob("*") if path.suffix and path.is_file()}
    assert check(str(db)) == []
    assert Filter.open(db, "ann").status()["awaits_upgrade"]
    assert b"older release" in crmpy("status", "--db", db).stdout
    back_up(str(db), str(tmp_path / "copy"))
    assert before == {path: path.read_bytes() for path in before}
    assert (db / "state").read_bytes().startswith(b"crmpy state 1\n")
    assert {format_of(folder) for folder in layers(tmp_path / "copy")} == {1}
    assert labels(tmp_path / "copy") == ["good", "spam", "spam"]


def test_a_delivery_upgrades_and_the_next_needs_no_sqlite(db):
    command = [sys.executable, "-X", "importtime", shutil.which("crmpy"), "filter"]
    command += ["--db", db, "--user", "ann"]
    for first in True, False:
        done = subprocess.run(command, input=ANNS_HAM, capture_output=True, check=True)
        assert b"X-CRM114-Status: GOOD" in done.stdout
        assert (b" sqlite3\n" in done.stderr) == first
    assert [format_of(folder) for folder in layers(db)] == [FORMAT, FORMAT, 1]


def test_training_and_rebuilding_upgrade(db, released, tmp_path):
    assert Filter.open(db, "bob").train(letter(99, True), spam=True)
    assert [format_of(folder) for folder in layers(db)] == [FORMAT, 1, FORMAT]
    other = shutil.copytree(released / "fused", tmp_path / "other")
    with pytest.raises(CrmpyError, match="30 of 40 spam and 31 of 42 ham"):
        rebuild(str(other), {})
    assert format_of(other) == 1
    rebuild(str(other), {}, force=True)
    assert {format_of(folder) for folder in layers(other)} == {FORMAT}
    assert signs(other) == signs(next(other.glob("before-rebuild-*"))) == SORTED


def test_watch_carries_on_where_it_was(db, released, tmp_path):
    maildir = shutil.copytree(released / "Maildir", tmp_path / "Maildir")
    # Its folder is named after the account, which has moved.
    name = blake2b(os.fsencode(f"{maildir}\0"), digest_size=8).hexdigest()
    next(db.glob("watch/*")).rename(db / "watch" / name)
    assert Filter.open(db).upgrade()
    (maildir / "cur/1.host:2,S").rename(maildir / ".Junk/cur/1.host:2,S")
    crmpy("watch", "--once", "--db", db, maildir)
    assert Filter.open(db).label_of(Lesson(letter(900, True), None).identity) is True


def test_a_reader_that_cannot_write_gives_verdicts(released, open_folder):
    db = shutil.copytree(released / "fused", open_folder / "db")
    for path in [open_folder, *open_folder.rglob("*")]:
        os.chown(path, -1, NOBODY)
        path.chmod(0o750)
    with write_lock(db):  # It loads the modules, which the other account may not be able to read.
        assert labels(db) == ["good", "spam", "spam"]
    assert as_nobody(signs, db) == SORTED
    assert as_nobody(labels, db) == ["good", "spam", "spam"]
    assert {format_of(folder) for folder in layers(db)} == {1}


def upgrade_until_killed(db, calls, count):
    def tick(frame, event, _):
        if event == "c_call" and "/database/" in frame.f_code.co_filename and os.getpid() == pid:
            count.value += 1
            if count.value == calls:
                os.kill(os.getpid(), signal.SIGKILL)

    pid = os.getpid()
    sys.setprofile(tick)
    Filter.open(db).upgrade()


@pytest.mark.timeout(1800)
def test_kills_at_random_moments(db, released, tmp_path):
    """Even rounds die before a chosen call. Odd ones die by the clock, so inside SQLite too."""
    count, draw, found = FORK.RawValue("q", 0), random.Random(1), set()
    assert Filter.open(shutil.copytree(db, tmp_path / "warm")).upgrade()
    whole = FORK.Process(target=upgrade_until_killed, args=[db, 0, count])
    start = time.monotonic()
    whole.start()
    whole.join()
    calls, seconds, expected = count.value, time.monotonic() - start, models(db)
    for turn in range(1000 if SOAK else 16):
        shutil.rmtree(db)
        shutil.copytree(released / "fused", db)
        count.value, last = 0, 0 if turn % 2 else draw.randrange(1, calls)
        victim = FORK.Process(target=upgrade_until_killed, args=[db, last, count])
        victim.start()
        victim.join(draw.uniform(0, seconds) if turn % 2 else None)
        victim.kill()
        victim.join()
        for folder in layers(db):
            with write_lock(folder):  # Its children hold this until they find that it has gone.
                pass
        found.add(tuple(format_of(folder) for folder in layers(db)))
        if turn % 4 < 2:
            assert check(str(db)) == []
        assert labels(db) == ["good", "spam", "spam"]
        assert (models(db), check(str(db))) == (expected, [])
    assert len(found) >= 3


def judge_under_limit(db, size):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    assert labels(db) == ["good", "spam", "spam"]


def test_writes_that_fail_part_way_stop_no_mail(db, released, tmp_path):
    assert Filter.open(twin := shutil.copytree(db, tmp_path / "twin")).upgrade()
    for size in 1, 100_000, 300_000, 500_000, 800_000:
        shutil.rmtree(db)
        shutil.copytree(released / "fused", db)
        child = FORK.Process(target=judge_under_limit, args=[db, size])
        child.start()
        child.join()
        assert child.exitcode == 0
        assert size > 1 or format_of(db) == 1
        assert Filter.open(db).upgrade()
        assert (models(db), check(str(db))) == (models(twin), [])


def test_a_full_disk_stops_no_mail(db, released, small_disk):
    assert Filter.open(db).upgrade()
    full, outcomes = small_disk / "db", set()
    for spare in itertools.chain([0], range(100_000, 3_000_000, 50_000 if SOAK else 400_000)):
        shutil.copytree(released / "fused", full)
        fill(small_disk, spare)
        try:
            outcomes.add(Filter.open(full).train(letter(35, True), spam=True))
        except (CrmpyError, OSError):
            outcomes.add("failed")
        assert labels(full) == ["good", "spam", "spam"]
        (small_disk / "ballast").unlink()
        assert Filter.open(full).upgrade()
        assert (models(full), check(str(full))) == (models(db), [])
        shutil.rmtree(full)
    assert outcomes == {"failed", False}


def test_a_format_from_the_future_is_refused_by_name(db):
    Filter.open(db).upgrade()
    with closing(sqlite3.connect(db / "ledger.sqlite")) as ledger:
        ledger.execute("PRAGMA user_version = 9")
    state = db / "state"
    state.write_bytes(state.read_bytes().replace(b"state %d" % FORMAT, b"state 9"))
    before = {path: path.read_bytes() for path in db.iterdir() if path.is_file()}
    site = Filter.open(db)
    for work in (
        lambda: site.classify(ANNS_HAM),
        lambda: site.train(ANNS_HAM, spam=True),
        lambda: site.for_user("ann").train(ANNS_HAM, spam=True),
        lambda: rebuild(str(db), {}, force=True),
    ):
        with pytest.raises(CrmpyError, match=r"ledger\.sqlite: format 9 needs a newer crmpy"):
            work()
    assert before == {path: path.read_bytes() for path in before}
