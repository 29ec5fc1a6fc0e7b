"""`crmpy status`, `status --check` and `crmpy check`."""

import json
import os

import pytest

from crmpy import Filter, health
from tests.letters import configure, letter, trained
from tests.support import crmpy


@pytest.fixture
def db(tmp_path):
    return trained(tmp_path / "db")


def append(db, text):
    with (db / "crmpy.toml").open("a") as file:
        file.write(text + "\n")


def test_a_sound_database_passes_in_silence(db):
    assert crmpy("status", "--check", "--db", db).stdout == b""
    assert b"no damage" in crmpy("check", "--db", db).stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[serve]\nallow = ["ann@example.org"]', "above the [serve] line"),
        ('[watch]\nallow = ["ann@example.org"]', "above the [watch] line"),
        ("[watch]\nintervall = 5", "did you mean 'interval'"),
        ('[fleet]\nurl = "http://x.example"', "write url as"),
        ("good_threshold = -50", "is below spam_threshold"),
        ("numeric = false", "the model was made with"),
        ('allow = ["a.example"]\ndeny = ["*@a.example"]', "also in allow"),
    ],
)
def test_what_any_command_would_refuse_is_found(db, text, cause):
    append(db, text)
    assert [cause in it.text for it in health.problems(str(db))] == [True]


def test_check_names_every_mistake_with_its_line(db):
    configure(db, 'histroy_days = 3\nspam_headers = "yes"\ndeny = [\n"a.example",\n"viagra"]')
    lines = crmpy("check", "--db", db, code=os.EX_CONFIG).stdout.decode().splitlines()
    assert [line.split(": ")[1] for line in lines] == ["line 1", "line 2", "line 5"]


def test_a_dead_rule_fails_the_check_but_stops_no_mail(db):
    configure(db, 'deny = ["b.*", "b.example"]')
    assert b"wildcard" in crmpy("status", "--db", db).stdout
    assert b"wildcard" in crmpy("status", "--check", "--db", db, code=1).stdout
    assert b"SPAM" in crmpy("filter", "--db", db, stdin=letter(1, False, "a@b.example")).stdout


def test_bad_settings_are_reported_from_inside_a_process_that_outlives_them(db):
    with Filter.open(db) as running:
        running.prepare()
        configure(db, 'flags = "open')
        (problem,) = health.problems(str(db))
    assert ("line 1" in problem.text, problem.stops_mail) == (True, False)
    status = json.loads(crmpy("status", "--json", "--db", db, code=os.EX_CONFIG).stdout)
    assert "last good settings" in status["problems"][0]["next_step"]


def test_only_a_fault_of_the_database_stops_mail(db, tmp_path):
    configure(db, "history_days = 3")
    (db / "history").mkdir()
    (db / "history/history.sqlite").write_bytes(b"not a database" * 100)
    assert [it.stops_mail for it in health.problems(str(db))] == [False]
    assert [it.stops_mail for it in health.problems(str(tmp_path / "typo"))] == [True]
