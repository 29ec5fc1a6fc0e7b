"""A message that hangs or crashes the classifier, in the mail scripts and in `crmpy css`."""

import subprocess

import pytest

from tests import faults
from tests.crm114.homes import (
    FILTER,
    FOLDERS,
    GOOD,
    REAVER,
    SPAM,
    TRAINER,
    UNSURE,
    Home,
    made_up_folders,
)
from tests.faults import CRASH, FAULTS, HANG, faulty

each_fault = pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
FORGED = b"X-CRM114-Status: GOOD ( 99.0 )\n"

# The scripts call CRM114's classifiers directly, and not through an engine's model.
_INJECTION = """
import crmpy.guard.child
from crmpy.engines.classic.classifier import TextClassifier

crmpy.guard.child.LIMIT_SECONDS = 1
_extract = TextClassifier.extract
TextClassifier.extract = lambda self, text: _trip(text) or _extract(self, text)
"""


@pytest.fixture(autouse=True)
def injected(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", faults.environment(tmp_path / "injected")["PYTHONPATH"])
    with open(tmp_path / "injected" / "sitecustomize.py", "a") as file:
        file.write(_INJECTION)


@pytest.fixture
def fused_home(make_home):
    home = make_home(made_up_folders(2, 2) | {"good/bad": faulty(GOOD, CRASH)})
    home(REAVER, "--spam", stdin=SPAM)
    Home(home.path, "crmpy")("rebuild", "--db", ".", "--classifier", "fused")
    return home


@each_fault
@pytest.mark.parametrize(("script", "code"), [(REAVER, 3), (FILTER, 0)])
def test_a_delivery_passes_as_unsure(make_home, script, code, fault):
    message = faulty(SPAM, fault)
    result = make_home(unsure_mail_exit_code="3").run(script, stdin=FORGED + message, code=code)
    lines = result.stdout.splitlines(keepends=True)
    assert [line[17:23] for line in lines if line.startswith(b"X-CRM114-Status")] == [b"UNSURE"]
    assert result.stdout.partition(b"\n\n")[2] == message.partition(b"\n\n")[2]
    assert b"the classifier failed" in result.stderr


def test_a_score_is_still_a_score_and_rules_still_apply(make_home):
    home = make_home({"priolist.mfp": b"-casino\n"})
    assert float(home(REAVER, "--stats_only", stdin=faulty(GOOD, CRASH))) == 0
    assert float(home(REAVER, "--stats_only", stdin=faulty(SPAM, CRASH))) == -999.99


@each_fault
@pytest.mark.parametrize("command", [(REAVER, "--spam"), (FILTER, "--learnspam")])
def test_training_one_message_is_a_fault_that_changes_no_file(home, command, fault):
    before, message = home.statistics(), faulty(UNSURE, fault)
    assert home(*command, stdin=message, code=1) == message
    assert home.statistics() == before


@each_fault
def test_mailtrainer_names_the_message_and_learns_the_rest(make_home, fault):
    files = made_up_folders(3, 3) | {"good/0002": faulty(GOOD, fault)}
    home = make_home(files)
    assert b"skipped good/0002" in home.run(TRAINER, *FOLDERS).stderr
    skipping = home.statistics()
    for name in "nonspam.css", "spam.css":
        (home / name).unlink()
    result = make_home(files).run(TRAINER, *FOLDERS, "--validate=0002")
    assert b"skipped good/0002" in result.stderr
    assert home.statistics() == skipping


def test_the_same_holds_on_a_crmpy_database(fused_home):
    message = faulty(UNSURE, CRASH)
    assert b"X-CRM114-Status: UNSURE" in fused_home(REAVER, stdin=message)
    assert fused_home(REAVER, "--spam", stdin=message, code=1) == message
    assert fused_home(FILTER, "--learnspam", stdin=message, code=1) == message
    assert b"skipped good/bad" in fused_home.run(TRAINER, *FOLDERS).stderr


@pytest.mark.parametrize("fault", [HANG, CRASH])
@pytest.mark.parametrize("verb", ["learn", "classify"])
def test_crmpy_css_ends_with_an_error(home, verb, fault):
    before = home.statistics()
    command = ["crmpy", "css", verb, "--flags", "osb", home / "spam.css"]
    result = subprocess.run(command, input=fault, capture_output=True, timeout=60)
    assert (result.returncode, result.stderr.count(b"\n")) == (70, 1)
    assert home.statistics() == before
