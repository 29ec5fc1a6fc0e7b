"""A message has one row, however often it is tried and however many gateways judge it."""

import random

import pytest

from crmpy import Verdict, history
from crmpy.history import erasing
from crmpy.history.outcomes import RELEASE_REASON
from tests.history.support import letter, note, on_disk, rows

BOB, EVE, KIM = "bob@example.org", "eve@example.org", "kim@example.org"
MESSAGE = letter("one")
JUDGED = b"X-CRM114-Status: GOOD (  1.00  )\n" + MESSAGE


def attempt(db, outcome, to=(BOB,), message=MESSAGE, verdict="good", gateway="smtp", detail=""):
    envelope = {"sender": "ann@example.com", "recipients": to, "detail": detail}
    note(db, message, verdict, 1, outcome, gateway, **envelope)


def at_mailbox(db, user, verdict="good", message=JUDGED):
    note(db, message, verdict, 2, "judged", "spamd", user=user)


def shown(db, *names):
    return [tuple(getattr(row, it) for it in names) for row in reversed(rows(db))]


@pytest.mark.parametrize("seed", range(12))
def test_retries_that_fail_at_any_step_count_once(db, seed):
    chance = random.Random(seed)
    message = MESSAGE + b"more\n" * chance.choice([0, 30_000])
    steps = [
        ((), b"", None),
        ([BOB], b"", None),
        ([BOB], message[:900], None),
        ([BOB], message, "good"),
    ]
    for _ in range(5):
        attempt(db, "deferred", *chance.choice(steps), detail="451 down")
        if chance.random() < 0.5:
            assert shown(db, "id", "outcome", "detail") == [(1, "deferred", "451 down")]
    attempt(db, "relayed", message=b"Received: again\n" + message, detail="250 ok")
    assert shown(db, "id", "subject", "outcome", "detail", "attempts") == [
        (1, "one", "relayed", "250 ok", 6)
    ]


def test_other_messages_and_recipients_keep_their_rows(db):
    attempt(db, "deferred", [BOB, EVE])
    attempt(db, "deferred", message=letter("two"))
    attempt(db, "relayed", [KIM])
    attempt(db, "relayed", [BOB])
    assert shown(db, "subject", "outcome", "recipients") == [
        ("one", "deferred", EVE),
        ("two", "deferred", BOB),
        ("one", "relayed", KIM),
        ("one", "relayed", BOB),
    ]
    assert [len(rows(db, user=it)) for it in (BOB, EVE)] == [2, 1]


def test_a_retry_for_some_recipients_finishes_the_row(db):
    attempt(db, "partly-relayed", [BOB, EVE], gateway="lmtp", detail="250 452")
    attempt(db, "deferred", [EVE], gateway="lmtp")
    attempt(db, "relayed", [EVE], gateway="lmtp")
    assert shown(db, "outcome", "attempts") == [("relayed", 3)]


def test_oversize_mail_has_a_row_with_the_reason(db):
    attempt(db, "refused", message=MESSAGE[:-3], verdict=None, detail="552 too large")
    assert shown(db, "verdict", "subject", "detail") == [("unjudged", "one", "552 too large")]


@pytest.mark.parametrize("login", [BOB, "bob"])
@pytest.mark.parametrize("size", [0, 1600, 2100, 30_000])
def test_the_mailboxs_verdict_replaces_the_milters(db, login, size):
    body = b"a line of text\n" * size
    attempt(db, "tagged", message=(MESSAGE + body).replace(b"\n", b"\r\n"), gateway="milter")
    for _ in range(2):
        at_mailbox(db, login, "unsure", JUDGED + body)
    assert shown(db, "gateway", "verdict", "user", "recipients") == [
        ("milter", "unsure", login, BOB)
    ]
    assert rows(db, user=login)[0].text_size
    assert erasing.remove_user(db, login) == 1
    assert rows(db) == []


def test_recipients_whose_verdicts_differ_have_a_row_each(db):
    attempt(db, "tagged", [BOB, EVE, KIM], gateway="milter")
    for user, verdict in ("bob", "spam"), ("eve", "good"), ("kim", "spam"):
        at_mailbox(db, user, verdict)
    assert shown(db, "verdict", "recipients") == [("good", EVE), ("spam", f"{BOB}\n{KIM}")]
    assert [it.verdict for it in rows(db, user=KIM)] == ["spam"]
    erasing.remove_user(db, KIM)
    assert b"kim" not in on_disk(db)


def test_an_alias_that_the_mail_server_expands_adds_no_row(db):
    attempt(db, "tagged", ["sales@example.org"], gateway="milter")
    at_mailbox(db, BOB)
    assert len(rows(db)) == len(rows(db, user=BOB)) == 1
    at_mailbox(db, EVE, message=MESSAGE)
    assert len(rows(db)) == 2


def test_a_release_that_comes_by_again_adds_no_row(db):
    attempt(db, "quarantined", verdict="spam", detail="id")
    history.record(db, "smtp", MESSAGE, Verdict("good", 999.99, RELEASE_REASON), "relayed")
    history.note_outcome(db, ["id"], "released")
    assert shown(db, "verdict", "outcome") == [("spam", "released")]
