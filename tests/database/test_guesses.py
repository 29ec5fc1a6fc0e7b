"""Guessed labels, Undo, and the database in memory."""

import itertools
import random

import pytest

from crmpy import Filter, Lesson
from crmpy.database.ledger.ledger import ledger_in
from crmpy.database.ledger.messages import Label
from crmpy.database.maintenance.rebuild import rebuild
from crmpy.database.memory import MemoryDatabase
from crmpy.undo import take_back, train_with_undo
from tests.campaigns import variant
from tests.letters import configure, lessons, letter, trained

MESSAGE = letter(70, True)


@pytest.fixture
def site(tmp_path):
    with Filter.open(trained(tmp_path / "db")) as opened:
        yield opened


def label(site, message=MESSAGE):
    with ledger_in(site.directory) as ledger:
        identity = Lesson(message, None).identity
        return ledger.messages.full_labels([identity]).get(identity)


@pytest.mark.parametrize("at_once", [False, True])
def test_a_guess_never_overrules_the_user_and_the_user_overrules_it(site, at_once):
    steps = list(itertools.product([True, False, None], [True, False]))
    draw = random.Random(1)
    for number in range(100, 125):
        message, expected = letter(number, True), None
        taught = [Lesson(message, spam, guess=guess) for spam, guess in draw.choices(steps, k=4)]
        for lesson in taught:
            if not (lesson.guess and expected and not expected.guess):
                expected = None if lesson.spam is None else Label(lesson.spam, lesson.guess)
        for some in [taught] if at_once else zip(taught):
            site.submit(some)
        assert label(site, message) == expected


def test_the_user_overrules_a_guess_even_without_relabel(site):
    site.submit([Lesson(MESSAGE, False, guess=True)])
    assert site.submit([Lesson(MESSAGE, True)], relabel=False) == {"relabelled": 1}


def test_a_guess_is_no_report_until_the_user_confirms_it(site):
    for guess in True, False:
        for number in range(5):
            site.for_user(f"u{number}").submit([Lesson(variant(number), True, guess=guess)])
        assert ("reported" in site.classify(variant(99)).reason) == (not guess)


def test_a_guess_stays_one_through_a_rebuild_and_a_repair(site, tmp_path):
    site.submit([Lesson(MESSAGE, True, guess=True)])
    site.close()
    rebuild(site.directory, {"hash": "h1"})
    ledger = tmp_path / "db/ledger.sqlite"
    ledger.write_bytes(ledger.read_bytes().replace(letter(3, True)[-30:], b"?" * 30))
    assert rebuild(site.directory, {})[0].only_repaired
    assert label(site) == Label(True, guess=True)


@pytest.mark.parametrize("before", [None, Label(True), Label(False), Label(True, guess=True)])
def test_undo_puts_back_exactly_what_was_there(site, before):
    if before:
        site.submit([Lesson(MESSAGE, before.spam, guess=before.guess)])
    totals = site.totals()
    change = train_with_undo(site, Lesson(MESSAGE, True))
    assert label(site) == Label(True)
    assert take_back(site, change, MESSAGE)
    assert (label(site), site.totals()) == (before, totals)


def test_undo_leaves_a_later_decision_alone(site):
    change = train_with_undo(site, Lesson(MESSAGE, True))
    site.train(MESSAGE, spam=False)
    assert not take_back(site, change, MESSAGE)
    assert label(site) == Label(False)


@pytest.mark.parametrize("keep_mail", [True, False])
def test_a_database_in_memory_learns_and_judges_as_one_on_disk(site, tmp_path, keep_mail):
    configure(tmp_path / "db", 'deny = ["bad.example"]')
    site.close()
    memory = MemoryDatabase(site.settings, keep_mail)
    assert memory.classify(MESSAGE).label == "unsure"
    memory.submit(lessons(25))
    for database in site, memory:
        assert database.submit([Lesson(letter(3, True), False)]) == {"relabelled": 1}
    for number in range(5):
        for layer in site.for_user(f"u{number}"), memory.layer(f"u{number}"):
            layer.train(variant(number), True)
    asked = [MESSAGE, letter(3, True), letter(1, False, "x@bad.example"), variant(99)]
    assert list(map(memory.classify, asked)) == site.classify_many(asked)
    assert "reported" in memory.classify(variant(99)).reason
