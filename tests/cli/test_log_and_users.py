"""crmpy log and crmpy users, on what the gateways recorded."""

import json
import os
import pty
import subprocess

from crmpy import Filter
from tests.history.support import letter, note, on_disk
from tests.letters import configure, lessons
from tests.server.conftest import db, trained  # noqa: F401
from tests.server.mail import HAM, SPAM
from tests.support import crmpy
from tests.web.support import BOB, EVE, keep_history

# ruff: noqa: F811


def lines(*arguments):
    return [json.loads(it) for it in crmpy(*arguments, "--json").stdout.splitlines()]


def test_from_the_pipe_to_the_log_and_out_again(db):
    assert b"history_days = 30" in crmpy("log", "--db", db).stderr
    keep_history(db)
    for message in HAM, SPAM:
        crmpy("filter", "--db", db, "--user", BOB, stdin=message)
    with Filter.open(db, BOB) as bobs:
        bobs.train(HAM, spam=True)
        spam, ham = lines("log", "--db", db)
        assert (spam["verdict"], spam["sender"]) == ("spam", "deals@offers.example")
        assert (ham["gateway"], ham["recipients"], ham["correction"]) == ("pipe", [BOB], "spam")
        wanted = ["--since", "1h", "--verdict", "GOOD", "--user", "Bob+x@example.org", "alice"]
        assert lines("log", "--db", db, *wanted) == [ham]
        assert b"1 corrected (50.0%)" in crmpy("status", "--db", db).stdout
        bobs.forget(SPAM)
    assert b"deals@" not in on_disk(db)
    assert b"is not a time" in crmpy("log", "--db", db, "--since", "x", code=os.EX_USAGE).stderr


def test_a_terminal_gets_lines_that_fit_and_no_control_characters(db):
    keep_history(db)
    note(db, letter("\x1b]0;title\x07\x9b2J\u202e" + "長" * 200), recipients=["a\rb\x1b[0m"])
    ours, theirs = pty.openpty()
    subprocess.run(["crmpy", "log", "--db", db], stdout=theirs, env=os.environ | {"COLUMNS": "110"})
    _, row = os.read(ours, 9999).decode().splitlines()
    os.close(ours), os.close(theirs)
    assert (row.isprintable(), row[-1], len(row) <= 110) == (True, "…", True)


def test_listing_and_removing_users(db):
    keep_history(db)
    with Filter.open(db, BOB) as bobs:
        bobs.train(SPAM, spam=True)
    note(db, HAM, recipients=[EVE])
    bob, eve = lines("users", "list", "--db", db)
    assert (eve["user"], eve["spam"], eve["history"]) == (EVE, 0, 1)
    assert (bob["user"], bob["spam"], bob["ham"]) == (BOB, 1, 0)
    for name in "Bob@example.org", EVE:
        assert lines("users", "--db", db, "remove", name)[0]["removed"] == name.lower()
    assert b"is not a user" in crmpy("users", "remove", BOB, "--db", db, code=os.EX_DATAERR).stderr
    assert (Filter.open(db).users(), b"eve@" in on_disk(db)) == ([], False)


def test_removing_an_alias_erases_only_what_is_under_that_name(db):
    keep_history(db)
    with Filter.open(db) as site:
        site.for_user(BOB).submit(lessons(2))
        site.for_user(EVE).train(SPAM, spam=True)
    note(db, HAM, recipients=[BOB])
    configure(db, f'aliases = {{ "{BOB}" = ["{EVE}"] }}')
    listed = lines("users", "list", "--db", db)
    said = crmpy("users", "remove", EVE, "--db", db).stdout.decode()
    assert Filter.open(db).users() == [BOB]
    assert [(it["user"], it["spam"], it["alias_of"]) for it in listed] == [
        (BOB, 2, None),
        (EVE, 1, BOB),
    ]
    assert said.startswith(f"Removed {EVE}: 1 trained message. It is still an alias of {BOB}")
    again = crmpy("users", "remove", EVE, "--db", db, code=os.EX_DATAERR)
    assert f"alias of {BOB}" in again.stderr.decode()
    assert not Filter.open(db).remove_user(EVE)
    (bob,) = lines("users", "list", "--db", db)
    assert (bob["user"], bob["spam"], bob["ham"], bob["history"]) == (BOB, 2, 2, 1)


def test_a_link_can_be_printed_and_revoked(db):
    assert b"public_url" in crmpy("users", "link", BOB, "--db", db, code=os.EX_CONFIG).stderr
    configure(db, 'serve = { public_url = "https://spam.example.org" }')
    assert crmpy("users", "link", BOB, "--db", db).stdout.startswith(b"https://spam.example.org/")
    crmpy("users", "revoke", BOB, "--db", db)
    crmpy("users", "revoke", BOB, "--db", db, code=os.EX_DATAERR)


def test_an_empty_path_never_means_the_default_database():
    crmpy("train", "--spam", stdin=SPAM)
    for arguments in ["forget", "--db", ""], ["--db=", "forget"]:
        assert b"path is empty" in crmpy(*arguments, stdin=SPAM, code=os.EX_DATAERR).stderr
    assert Filter.open().totals()[0] == 1
