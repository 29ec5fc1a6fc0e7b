"""The command lines that other programs give crm, and the patterns that they read it with."""

import os
import re
import shutil
import subprocess

import pytest

from tests.crm114.homes import FILTER, GOOD, REAVER, SPAM, TRAINER, UNSURE, Home, made_up_folders
from tests.support import program

THRESHOLDS = "--good_threshold=10", "--spam_threshold=-10"
BARE_DECIMAL = re.compile(rb"\s*([+-]?\d+(?:\.\d*)?)\s*")
SPAMASSASSIN_STATUS = re.compile(rb"^X-CRM114-Status: ([A-Z]+)\s+\(\s*([-\d\.]+)\s*\)", re.M)
AMAVIS_STATUS = re.compile(rb"^([A-Z]+)\s+\(\s+([-\d\.]+)\s+\)")
VERDICTS = [(GOOD, b"GOOD", 1), (SPAM, b"SPAM", -1), (UNSURE, b"UNSURE", 0)]


@pytest.fixture
def links(tmp_path):
    """Runs a script through a symlink, from outside the CRM114 directory."""
    (tmp_path / "bin").mkdir()
    for script in (REAVER, FILTER, TRAINER):
        (tmp_path / "bin" / script).symlink_to(shutil.which("crmpy-crm"))
    return lambda script: Home(tmp_path, tmp_path / "bin" / script)


@pytest.fixture
def crm(tmp_path, home):
    return lambda *arguments, stdin: Home(tmp_path)("-u", home.path, *arguments, stdin=stdin)


def field(name, output):
    return re.search(rb"^X-CRM114-%b: (.*)$" % name, output.partition(b"\n\n")[0], re.M)[1]


def sign(number):
    return (float(number) > 0) - (float(number) < 0)


def score(home, message):
    return float(home(REAVER, "--stats_only", stdin=message))


@pytest.mark.parametrize(("flag", "side"), [("--spam", -1), ("--good", 1)])
def test_dovecot_sends_only_an_id_and_cannot_be_written_to(home, links, flag, side):
    cache_id = field(b"CacheID", home(REAVER, stdin=UNSURE)).strip()
    with open(os.devnull, "rb") as unwritable:
        subprocess.run(
            [links(REAVER).command, flag, f"--config={home / 'mailfilter.cf'}"],
            input=b"X-CRM114-CacheID: %b\r\n\r\n" % cache_id,
            stdout=unwritable,
            stderr=unwritable,
            cwd=home.path,
            check=True,
        )
    assert side * score(home, UNSURE) >= 3


@pytest.mark.parametrize(("message", "word", "side"), VERDICTS)
def test_spamassassin_checks(crm, message, word, side):
    bare = crm(REAVER, "--dontstore", "--stats_only", *THRESHOLDS, stdin=message)
    assert b"\n" not in bare
    assert sign(BARE_DECIMAL.fullmatch(bare)[1]) == side
    output = crm(REAVER, *THRESHOLDS, stdin=message)
    assert SPAMASSASSIN_STATUS.search(output).groups() == (word, bare.strip())
    assert field(b"Version", output).startswith(b"20100106")
    assert field(b"CacheID", output).startswith(b"sfid-2")
    assert side or field(b"Notice", output)


@pytest.mark.parametrize(("flag", "side"), [("--spam", -1), ("--good", 1)])
@pytest.mark.parametrize("by_id", [False, True])
def test_spamassassin_and_amavis_train(home, crm, flag, side, by_id):
    cache_id = b"X-CRM114-CacheID: %b\n" % field(b"CacheID", crm(REAVER, stdin=UNSURE))
    output = crm(REAVER, flag, *THRESHOLDS, stdin=cache_id * by_id + UNSURE)
    assert field(b"Action", output) == b"LEARNED AND CACHED " + flag[2:].upper().encode()
    assert side * score(home, UNSURE) >= 3


@pytest.mark.parametrize(("message", "word", "side"), VERDICTS)
def test_amavis_checks(crm, message, word, side):
    assert re.search(r"\bcrm", "crmpy-crm")
    flags = REAVER, "--dontstore", "--report_only", *THRESHOLDS
    assert sign(BARE_DECIMAL.fullmatch(crm(*flags, "--stats_only", stdin=message))[1]) == side
    assert AMAVIS_STATUS.match(field(b"Status", crm(*flags, stdin=message)))[1] == word


def test_a_listed_sender_still_gets_a_bare_score(make_home):
    home = make_home({"priolist.mfp": b"-^From: a@example\\.org"})
    assert BARE_DECIMAL.fullmatch(home(REAVER, "--stats_only", stdin=GOOD))[1] == b"-999.99"


def test_gnus(home, links):
    def status(message):
        return field(b"Status", links(FILTER)(prefix, stdin=message))

    prefix = f"--fileprefix={home.path}/"
    assert not re.match(rb"^SPAM", status(GOOD))
    assert float(re.search(rb"\( pR: (\S+)", status(GOOD))[1]) > 3
    for flag, is_spam in [("--learnspam", True), ("--unlearn", True), ("--learnnonspam", False)]:
        links(FILTER)(flag, prefix, stdin=UNSURE)
        assert bool(re.match(rb"^SPAM", status(UNSURE))) == is_spam


def test_mutt_puts_the_directory_after_the_script(home, links):
    output = links(FILTER)("-u", f"{home.path}/", "--learnspam", stdin=UNSURE)
    assert b"X-CRM114-Action: LEARNED SPAM" in output.splitlines()
    assert score(home, UNSURE) <= -3


def test_mailtrainer_through_a_symlink(make_home, links):
    home = make_home(made_up_folders(2, 2), trained=False)
    assert b"Finished 1 passes" in links(TRAINER)("-u", home.path, "--good=good", "--spam=spam")
    assert score(home, SPAM) < 0 < score(home, GOOD)


def deliver(folder, recipes, message):
    """The mailbox that procmail puts the message in, and what it then holds."""
    folder.mkdir()
    (folder / "rc").write_text(
        f"SHELL=/bin/sh\nPATH={os.environ['PATH']}\nMAILDIR={folder}\nDEFAULT={folder}/inbox\n"
        f"{recipes}\n:0:\n* ^X-CRM114-Status: SPAM.*\njunk\n"
    )
    subprocess.run([program("procmail"), "-m", folder / "rc"], input=message, check=True)
    (box,) = [path for path in folder.iterdir() if path.name != "rc"]
    return box.name, box.read_bytes()


@pytest.mark.parametrize("script", [REAVER, FILTER])
def test_procmail(tmp_path, home, script):
    recipe = f":0fw: .msgid.lock\n| crmpy-crm -u {home.path} {script}\n"
    assert deliver(tmp_path / "1", recipe, SPAM)[0] == "junk"
    assert deliver(tmp_path / "2", recipe, GOOD)[0] == "inbox"
    (home / "spam.css").unlink()
    box, content = deliver(tmp_path / "3", recipe, SPAM)
    assert (box, content.strip()) == ("inbox", SPAM.strip())


def test_procmail_with_only_a_score(tmp_path, home):
    recipe = f"""\
VERSION=`crmpy-crm '-{{ output /:*:_crm_version:/}}' < /dev/null`
SCORE=`head -c 10000 | crmpy-crm -u {home.path} mailfilter.crm --stats_only`
:0fw
* SCORE ?? ^-
| formail -A "X-CRM114-Version: $VERSION" -A "X-CRM114-Status: SPAM  ( pR: $SCORE)"
"""
    box, content = deliver(tmp_path / "1", recipe, SPAM)
    assert box == "junk"
    assert field(b"Version", content).startswith(b"20100106")
    assert deliver(tmp_path / "2", recipe, GOOD)[0] == "inbox"
