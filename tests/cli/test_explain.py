import json

import pytest

from crmpy import Filter
from tests.letters import SMALL, trained
from tests.support import crmpy

MESSAGE = b"From: a@example.org\nSubject: claim your prize\n\nfree cash \x1b[2J at the meeting\n"


@pytest.fixture(params=["fused", "osb"])
def db(request, tmp_path):
    with Filter.open(trained(tmp_path / "db", SMALL[request.param])) as spam_filter:
        spam_filter.train(MESSAGE + b"\xc2\x9b again", spam=True)
    return tmp_path / "db"


def test_the_table_names_words_and_is_safe_for_a_terminal(db):
    shown = crmpy("explain", "--db", db, "--top", 500, stdin=MESSAGE).stdout.decode()
    assert ", pR -" in shown.splitlines()[0]
    assert "cash" in shown.partition("For spam:")[2].partition("For good mail:")[0]
    assert shown.replace("\n", "").isprintable()


def test_json_agrees_with_classify(db, tmp_path):
    path = tmp_path / "message.eml"
    path.write_bytes(MESSAGE)
    explained = json.loads(crmpy("explain", "--db", db, "--json", path).stdout)
    evidence = explained.pop("evidence")
    explained.pop("summary", None)
    assert explained == json.loads(crmpy("classify", "--db", db, "--json", path).stdout)
    assert set(evidence[0]) == {"source", "text", "weight"}


def test_a_mailbox_of_several_is_refused(db):
    mbox = b"From a Mon Jan  4 09:32:00 2021\n%b\n" % MESSAGE * 2
    assert b"more than one" in crmpy("explain", "--db", db, stdin=mbox, code=65).stderr
