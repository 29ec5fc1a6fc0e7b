"""The core commands, run as users run them."""

import gzip
import json
import os
import pty
import subprocess
from email.message import EmailMessage
from email.parser import BytesParser
from email.policy import default

import pytest

from crmpy.cli.group import COMMANDS
from tests.letters import SMALL, lessons, letter, mbox, trained
from tests.support import crmpy


def status(db):
    return json.loads(crmpy("status", "--json", "--db", db).stdout)


def test_train_names_the_database_the_skips_and_the_totals(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/box.gz").write_bytes(gzip.compress(mbox([letter(n, True) for n in (0, 1, 1)])))
    (tmp_path / "in/\x1b[2Jjunk").write_bytes(b"\0\1")
    result = crmpy("train", "--spam", tmp_path / "in")
    assert result.stdout.decode().splitlines() == [
        f"{tmp_path}/data-home/crmpy: 2 learned, 1 already known, 1 skipped.",
        "Totals: 2 spam, 0 ham.",
        "Every verdict is unsure for now, from too little training: "
        "it needs 8 more spam and 10 more ham.",
    ]
    assert result.stderr.endswith(b"\\x1b[2Jjunk: binary data, not mail\n")
    assert b"10 more ham" in crmpy("status").stdout


def test_the_option_beats_the_variable(tmp_path):
    environment = os.environ | {"CRMPY_DB": str(tmp_path / "a")}
    crmpy("train", "--ham", stdin=letter(0, False), env=environment)
    crmpy("--db", tmp_path / "b", "train", "--spam", "-", stdin=letter(0, True), env=environment)
    assert (status(tmp_path / "a")["ham"], status(tmp_path / "b")["ham"]) == (1, 0)


def test_init_never_overwrites(tmp_path):
    crmpy("init", "--db", tmp_path, "--classifier", "osb", "--buckets", 1009)
    assert (tmp_path / "spam.css").stat().st_size == 12 * 1009
    assert b"here already" in crmpy("init", "--db", tmp_path, code=74).stderr
    assert status(tmp_path)["classifier"] == "osb"


@pytest.mark.parametrize(
    ("arguments", "stdin", "code", "complaint"),
    [
        (["train"], b"x", 64, b"one of --spam, --ham and --corpus"),
        (["train", "--spam", "--ham"], b"x", 64, b"one of --spam"),
        (["train", "--spam", "/no/such"], b"", 66, b"/no/such: No such file"),
        (["train", "--spam"], b"", 65, b"standard input: empty"),
        (["train", "--spam"], b"\0\xff" * 99, 65, b"binary data"),
        (["classify"], b"x", 74, b"crmpy: no database"),
        (["forget"], b"x", 74, b"no database"),
        (["status"], b"", 74, b"no database"),
        (["check"], b"", 74, b"no database"),
        (["rebuild"], b"", 74, b"no database"),
        (["init", "--hash", "h64", "--token-hash", "strnhash"], b"", 78, b"64-bit token hash"),
    ],
)
def test_mistakes_get_a_cause_and_create_nothing(tmp_path, arguments, stdin, code, complaint):
    assert complaint in crmpy(*arguments, stdin=stdin, code=code).stderr
    assert not (tmp_path / "data-home").exists()


def test_classify_keeps_input_order_on_any_number_of_cores(tmp_path):
    db = trained(tmp_path / "db")
    mail = lessons(700, start=100)
    (tmp_path / "in").mkdir()
    for number, lesson in enumerate(mail):
        (tmp_path / f"in/{number:04}").write_bytes(lesson.message)
    (tmp_path / "in/0500-empty").touch()
    box = mbox(lesson.message for lesson in mail)
    one, two = (
        crmpy("classify", "--db", db, "--json", "--jobs", jobs, tmp_path / "in", "-", stdin=box)
        for jobs in (1, 2)
    )
    assert (one.stdout, one.stderr) == (two.stdout, two.stderr)
    rows = [json.loads(line) for line in one.stdout.splitlines()]
    assert [row["pr"] < 0 for row in rows] == [lesson.spam for lesson in mail] * 2
    assert (rows[0]["source"], rows[-1]["source"]) == (f"{tmp_path}/in/0000", "-:1400")


def test_a_closed_pipe_is_silent(tmp_path):
    (tmp_path / "box").write_bytes(mbox([letter(0, True)] * 9000))
    command = f"crmpy classify --db {trained(tmp_path / 'db')} {tmp_path}/box | head -1"
    result = subprocess.run(command, shell=True, capture_output=True, timeout=60)
    assert (result.stdout.count(b"\n"), result.stderr) == (1, b"")


def test_progress_shows_on_a_terminal(tmp_path):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
    subprocess.run(
        ["crmpy", "train", "--spam"], input=letter(0, True), stderr=terminal, env=environment
    )
    shown = os.read(screen, 1 << 16)
    assert b"Training" in shown
    assert b"\x1b[3" not in shown


def test_train_takes_the_messages_out_of_a_forward(tmp_path):
    forward = EmailMessage()
    forward["Subject"] = "Fwd: look at these"
    forward.set_content("More spam for the filter.")
    forward.add_attachment(BytesParser(policy=default).parsebytes(letter(1, True)))
    forward.add_attachment(letter(2, True), "application", "octet-stream", filename="Two.EML")
    crmpy("train", "--spam", "--attached", stdin=bytes(forward))
    originals = mbox([letter(1, True), letter(2, True)])
    assert b": 2 already known.\nTotals: 2 spam" in crmpy("train", "--spam", stdin=originals).stdout
    plain = crmpy("train", "--spam", "--attached", stdin=letter(3, True), code=65)
    assert b"no message is attached" in plain.stderr


def test_train_on_a_corpus_then_forget(tmp_path):
    for name, spam in (("spam", True), ("ham", False)):
        (tmp_path / f"corpus/{name}").mkdir(parents=True)
        (tmp_path / f"corpus/{name}/1").write_bytes(letter(0, spam))
    db = trained(tmp_path / "db", SMALL["osb"], count=0)
    assert b"1 spam, 1 ham" in crmpy("train", "--db", db, "--corpus", tmp_path / "corpus").stdout
    assert b"0 spam, 1 ham" in crmpy("forget", "--db", db, tmp_path / "corpus/spam").stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(name):
    assert b"Example" in crmpy(name, "--help").stdout


def test_shell_completion():
    asking = {"_CRMPY_COMPLETE": "bash_complete", "COMP_WORDS": "crmpy tr", "COMP_CWORD": "1"}
    assert crmpy(env=os.environ | asking).stdout == b"plain,train\n"
