"""`crmpy filter`, alone and under real procmail."""

import os
import re
import resource
import shutil
import subprocess
import sys

import pytest

from tests.letters import SMALL, configure, letter, trained
from tests.support import ROOT, crmpy, program

OURS = re.compile(rb"X-CRM114-Status: (GOOD|SPAM |UNSURE) \( +-?\d+\.\d\d +\)\r?\n")


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("pipe"))


@pytest.mark.parametrize(
    "message",
    [
        b"From a@example.org Mon Mar  2 10:00:00 2026\n" + letter(1, True) + b"\nFrom b\n",
        letter(1, False).replace(b"\n", b"\r\n"),
        b"Subject: \xff\0\n\n\0\0\r\r\n.\nno final newline",
        bytes(range(256)) * 9,
        b"\n",
    ],
    ids=["mbox line", "crlf", "nul", "junk", "one newline"],
)
def test_every_other_byte_is_kept(db, message):
    result = crmpy("filter", "--db", db, stdin=message)
    assert OURS.subn(b"", result.stdout) == (message, 1)
    assert result.stdout.startswith(b"From ") == message.startswith(b"From ")


def test_a_forged_verdict_is_replaced(db):
    forged = b"X-CRM114-Status: GOOD ( 99.00 )\nx-crm114-CacheID: a\n\tb\n" + letter(1, True)
    honest = crmpy(f"--db={db}", "filter", stdin=letter(1, True)).stdout
    assert crmpy("filter", f"--db={db}", stdin=forged).stdout == honest
    assert b"X-CRM114-Status: SPAM  ( " in honest


@pytest.mark.parametrize("arguments", [[], ["--bogus"], ["--db"], ["--user", "../x"]])
def test_a_failure_is_75_one_line_and_the_mail_unchanged(arguments):
    result = crmpy("filter", *arguments, stdin=letter(1, True), code=75)
    assert (result.stdout, result.stderr.count(b"\n")) == (letter(1, True), 1)


def test_empty_input_and_unwritable_output_are_failures(db):
    assert b"empty" in crmpy("filter", "--db", db, code=75).stderr
    with open(os.devnull, "rb") as unwritable:
        done = subprocess.run(["crmpy", "filter", "--db", db], input=b"A: b\n", stdout=unwritable)
    assert done.returncode == 75


@pytest.mark.parametrize("megabytes", [100, 140])
def test_a_huge_message_comes_out_whole_in_bounded_memory(db, megabytes):
    message = letter(1, True) + (b"x" * 1023 + b"\n") * (megabytes << 10)

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))

    tagged = crmpy("filter", "--db", db, stdin=message, preexec_fn=cap).stdout
    whole = OURS.sub(b"", tagged[:1000]) + tagged[1000:] == message
    assert whole


@pytest.mark.parametrize("kind", ["fused", "osb"])
def test_a_delivery_imports_nothing_slow(tmp_path, kind):
    command = [sys.executable, "-X", "importtime", shutil.which("crmpy"), "filter", "--db"]
    command.append(trained(tmp_path, SMALL[kind]))
    result = subprocess.run(command, input=letter(1, True), capture_output=True, check=True)
    ours = result.stderr.decode().split("| site\n")[1]
    loaded = {line.split("|")[-1].strip() for line in ours.splitlines()}
    assert "crmpy.classifier" in loaded
    assert not loaded & {"click", "numpy", "re", "sqlite3", "tomllib", "typing"}


def deliver(home, message):
    recipe = (ROOT / "filters/procmailrc").read_text()
    (home / "rc").write_text(recipe)
    (home / "Maildir").mkdir(exist_ok=True)
    before = set(home.glob("Maildir/**/new/*"))
    where = [f"HOME={home}", f"PATH={os.environ['PATH']}"]
    subprocess.run([program("procmail"), "-m", *where, home / "rc"], input=message, check=True)
    (path,) = set(home.glob("Maildir/**/new/*")) - before
    return path.parent.parent.name, path.read_bytes()


def test_procmail_sorts_real_mail(tmp_path, real_mail):
    for number, (message, spam) in enumerate(real_mail[:600]):
        (tmp_path / str(spam)).mkdir(exist_ok=True)
        (tmp_path / f"{spam}/{number}").write_bytes(message)
    db = tmp_path / ".local/share/crmpy"
    crmpy("train", "--db", db, "--spam", tmp_path / "True")
    crmpy("train", "--db", db, "--ham", tmp_path / "False")
    right = 0
    for message, spam in real_mail[600:640]:
        folder, delivered = deliver(tmp_path, message)
        right += folder == (".Junk" if spam else "Maildir")
        # procmail drops the mbox line from a Maildir's files.
        body = message.split(b"\n", 1)[1] if message.startswith(b"From ") else message
        assert OURS.sub(b"", delivered) == body
    assert right >= 34
    configure(db, "good_threshold = 900\nspam_threshold = -900")
    assert deliver(tmp_path, real_mail[700][0])[0] == ".Unsure"


def test_procmail_delivers_to_the_inbox_when_the_filter_fails(tmp_path):
    message = b"X-CRM114-Status: SPAM\n" + letter(1, False)
    folder, delivered = deliver(tmp_path, message)
    assert (folder, delivered.rstrip()) == ("Maildir", message.rstrip())
