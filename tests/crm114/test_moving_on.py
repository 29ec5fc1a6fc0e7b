"""crmpy's own commands on a CRM114 directory, and the scripts after a move to fused."""

import json
import re

import pytest

from tests.crm114.homes import FILTER, FOLDERS, GOOD, REAVER, SPAM, TRAINER, UNSURE, in_folders
from tests.support import crmpy


def classify(home, message):
    return json.loads(crmpy("classify", "--json", "--db", home.path, stdin=message).stdout)


def score(home, message):
    return float(home(REAVER, "--stats_only", stdin=message))


@pytest.mark.parametrize("clf", ["osb unique microgroom", "osbf microgroom"])
def test_both_commands_share_crm114s_files(make_home, clf):
    home = make_home({"rewrites.mfp": b"cheap>->dear\n"}, clf=clf)
    assert classify(home, SPAM)["pr"] == pytest.approx(score(home, SPAM), abs=0.01)
    crmpy("train", "--spam", "--db", home.path, stdin=UNSURE)
    as_spam = score(home, UNSURE)
    home(REAVER, "--good", stdin=UNSURE)
    assert score(home, UNSURE) > as_spam < 0
    assert classify(home, UNSURE)["pr"] == pytest.approx(score(home, UNSURE), abs=0.01)


@pytest.mark.parametrize("script", [REAVER, FILTER])
def test_allow_and_deny_hold_on_crm114s_files(home, script):
    (home / "crmpy.toml").write_text('allow = ["aunt@example.net"]\ndeny = ["@spam.example"]\n')
    for sender, message, word in (
        (b"aunt@example.net", SPAM, b"good"),
        (b"someone@spam.example", GOOD, b"spam"),
        (b"someone@example.com", SPAM, b"spam"),
    ):
        message = re.sub(rb"(?m)^From:.*", b"From: " + sender, message)
        assert b"x-crm114-status: " + word in home(script, stdin=message).lower()


@pytest.mark.parametrize("move", ["--classifier=fused", "--hash=h64"])
def test_the_scripts_follow_a_move_to_another_model(make_home, real_mail, move):
    home = make_home(in_folders(real_mail[:300]), add_verbose_stats="yes")
    home(REAVER, "--spam", stdin=UNSURE)
    crmpy("rebuild", move, "--db", home.path)
    old_files = home.statistics()
    assert b"300 learned" in home(TRAINER, *FOLDERS)

    message = next(message for message, spam in real_mail[300:] if spam)
    verdict = classify(home, message)
    delivered = home(REAVER, stdin=message)
    word, pr = re.search(rb"X-CRM114-Status: (\w+) +\( +(\S+)", delivered).groups()
    assert word.decode().lower() == verdict["verdict"]
    assert float(pr) == pytest.approx(verdict["pr"], abs=0.01)
    assert home(FILTER, stdin=message).endswith(message.partition(b"\n\n")[2])

    assert b"LEARNED AND CACHED GOOD" in home(REAVER, "--good", stdin=delivered)
    as_good = score(home, message)
    assert as_good > verdict["pr"]
    assert b"UNNECESSARY" in home(FILTER, "--learnnonspam", stdin=message)
    assert b"LEARNED SPAM" in home(FILTER, "--learnspam", stdin=message)
    assert score(home, message) < as_good
    assert (home.statistics() == old_files) == ("fused" in move)
