"""Training under SIGKILL, a full disk and many processes. CRMPY_SOAK=1 runs them at full size."""

import itertools
import os
import random
import resource
import signal
import time

import pytest

from crmpy import CrmpyError, Filter, Lesson, engines
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.maintenance.check import check
from crmpy.database.maintenance.rebuild import rebuild
from crmpy.engines import has_outside_writers
from crmpy.settings import Settings
from tests.database.disks import FORK, SOAK, fill
from tests.letters import SMALL, lessons, letter, scores, trained

PROBE = letter(10**6, False)


def step(number):
    """Step `number` of an endless story of training, relabelling, forgetting and rebuilding."""
    draw = random.Random(number)
    if number % 12 == 11:
        return None
    return [
        Lesson(letter(draw.randrange(20), draw.random() < 0.5), draw.choice([True, False, None]))
        for _ in range(draw.randrange(1, 4))
    ]


def take_step(spam_filter, number):
    if batch := step(number):
        spam_filter.submit(batch)
    else:
        rebuild(spam_filter.directory, {})


def live(directory, start, acknowledged):
    with Filter.open(directory) as spam_filter:
        for number in itertools.count(start):
            take_step(spam_filter, number)
            acknowledged.value = number + 1


def fingerprint(directory):
    found = scores(directory), Filter.open(directory).totals()
    with Ledger(str(directory)) as ledger:
        return found, ledger.head.files, [(e.identity, e.spam) for e in ledger.messages.kept()]


def cut_power(directory, earlier, draw, piecemeal):
    """Lose writes made since `earlier`. CRM114's files are synced at every commit, so of those
    only a whole file can go back; ours can lose any page.
    """
    for name, old in earlier.items():
        new = (directory / name).read_bytes()
        size = 4096 if piecemeal else len(old)
        pages = (draw.choice([old, new])[at : at + size] for at in range(0, len(old), size))
        (directory / name).write_bytes(old if name == "state" else b"".join(pages))


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("power_cut", [False, True], ids=["kill", "power cut"])
@pytest.mark.parametrize("recipe", SMALL.values(), ids=SMALL)
def test_sigkill_leaves_each_step_whole_or_absent(tmp_path, recipe, power_cut):
    db, twin = trained(tmp_path / "db", recipe, 5), trained(tmp_path / "twin", recipe, 5)
    acknowledged, draw, done = FORK.RawValue("q", 0), random.Random(1), 0
    with Filter.open(twin) as undisturbed:
        for _ in range(125 if SOAK else 4):
            acknowledged.value = done
            names = ("state", *engines.file_names(recipe))
            earlier = {name: (db / name).read_bytes() for name in names}
            victim = FORK.Process(target=live, args=[db, done, acknowledged])
            victim.start()
            time.sleep(draw.uniform(0, 0.08))
            victim.kill()
            victim.join()
            assert victim.exitcode == -signal.SIGKILL
            if power_cut:
                cut_power(db, earlier, draw, piecemeal=not has_outside_writers(recipe))
            assert check(str(db)) == []
            for number in range(done, done := acknowledged.value):
                take_step(undisturbed, number)
            if fingerprint(db) != fingerprint(twin):
                take_step(undisturbed, done)
                done += 1
            assert fingerprint(db) == fingerprint(twin)


def step_under_limit(directory, number, size):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    if size:
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    try:
        take_step(Filter.open(directory), number)
    except (CrmpyError, OSError):
        os._exit(3)


def endure(db, twin, squeeze, relax):
    """Take steps while writes fail. Each must succeed, or fail cleanly and work when repeated."""
    failures = 0
    with Filter.open(twin) as undisturbed:
        for number in range(500 if SOAK else 14):
            before = scores(twin)
            child = FORK.Process(target=step_under_limit, args=[db, number, squeeze()])
            child.start()
            child.join()
            assert child.exitcode in (0, 3)
            earlier = fingerprint(twin)
            take_step(undisturbed, number)
            assert scores(db) in (before, scores(twin))
            relax()
            assert check(str(db)) == []
            if child.exitcode and fingerprint(db) == earlier:
                take_step(Filter.open(db), number)
            failures += bool(child.exitcode)
            assert fingerprint(db) == fingerprint(twin)
    assert failures


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("kind", ["fused", "osb"])
def test_writes_that_fail_part_way(tmp_path, kind):
    db, twin = (trained(tmp_path / name, SMALL[kind], 5) for name in ("db", "twin"))
    draw = random.Random(2)
    size = (db / "ledger.sqlite").stat().st_size
    endure(db, twin, lambda: draw.randrange(1, 2 * size), lambda: None)


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("kind", ["fused", "osb"])
def test_a_full_disk(tmp_path, small_disk, kind):
    db, twin = (trained(at / "db", SMALL[kind], 5) for at in (small_disk, tmp_path))
    draw = random.Random(3)

    spares = [0, 20_000, 150_000, 1_000_000]
    endure(db, twin, lambda: fill(small_disk, draw.choice(spares)), (small_disk / "ballast").unlink)


def train_some(directory, start, count):
    with Filter.open(directory) as spam_filter:
        for lesson in lessons(count, start):
            # Wrong labels move the score at every commit, so that a torn read would show.
            spam_filter.train(lesson.message, spam=lesson.identity[0] % 2)


def keep_classifying(directory, stop, results):
    seen = set()
    with Filter.open(directory) as spam_filter:
        while not stop.value:
            seen.add(spam_filter.classify(PROBE).pr)
            time.sleep(0.0002)
    results.put(seen)


@pytest.mark.parametrize("kind", ["fused", "osb"])
def test_eight_trainers_and_eight_classifiers_agree_with_a_replay(tmp_path, kind):
    recipe, count = SMALL[kind], 100 if SOAK else 8
    trained(tmp_path, recipe, 1)
    stop, results = FORK.RawValue("b", 0), FORK.Queue()
    readers = [
        FORK.Process(target=keep_classifying, args=[tmp_path, stop, results]) for _ in range(8)
    ]
    trainers = [
        FORK.Process(target=train_some, args=[tmp_path, n * 1000, count]) for n in range(1, 9)
    ]
    for process in readers + trainers:
        process.start()
    for process in trainers:
        process.join()
    stop.value = 1
    seen = set().union(*(results.get(timeout=30) for _ in readers))
    for process in readers:
        process.join()
    assert [process.exitcode for process in readers + trainers] == [0] * 16

    images = engines.blank_images(recipe)
    model = engines.open_model(Settings(recipe), images)
    committed = []
    with Ledger(str(tmp_path)) as ledger:
        for entry in ledger.messages.kept():
            model.learn(entry.message, entry.spam)
            committed.append(model.score(PROBE))
    assert len(committed) == 2 + 16 * count
    assert all((tmp_path / name).read_bytes() == image for name, image in images.items())
    assert len(seen) > 10
    assert seen <= set(committed)


def test_a_stopped_trainer_holds_up_no_reader(tmp_path):
    trained(tmp_path)
    trainer = FORK.Process(target=train_some, args=[tmp_path, 1000, 10**4])
    with Filter.open(tmp_path) as running:
        trainer.start()
        try:
            while running.totals()[0] < 27:
                time.sleep(0.01)
            for pause in range(10):
                time.sleep(0.003 * pause)
                os.kill(trainer.pid, signal.SIGSTOP)
                assert running.classify(PROBE).label
                assert Filter.open(tmp_path).classify(PROBE).label
                os.kill(trainer.pid, signal.SIGCONT)
        finally:
            trainer.kill()
            trainer.join()


def start_training(directory, count):
    Filter.open(directory).submit(lessons(count))


def test_a_first_training_that_is_killed_leaves_all_of_it_or_no_database(tmp_path):
    for number in range(100 if SOAK else 8):
        db = tmp_path / str(number)
        db.mkdir()
        victim = FORK.Process(target=start_training, args=[db, 100])
        victim.start()
        while not any(db.iterdir()):
            time.sleep(0.001)
        time.sleep(0.02 * (number % 8))
        victim.kill()
        victim.join()
        with Filter.open(db) as spam_filter:
            if (db / "ledger.sqlite").exists():
                assert (spam_filter.totals()[:2], check(str(db))) == ((100, 100), [])
            assert spam_filter.settings.recipe.classifier == "fused"
            spam_filter.submit(lessons(100))
            assert spam_filter.totals()[:2] == (100, 100)
        assert not list(db.glob(".first-ledger*"))
