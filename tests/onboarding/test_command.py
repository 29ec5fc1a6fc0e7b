"""`crmpy setup` as users run it."""

import json
import os
import pty
import shlex
import subprocess
import tomllib

import pytest

from crmpy.onboarding import service
from tests.letters import letter, mbox
from tests.onboarding.accounts import Item, as_maildir, as_takeout, dated, on_server, tidy
from tests.servers import PASSWORD
from tests.support import crmpy, program
from tests.watch.mailboxes import subject_of


@pytest.fixture(autouse=True)
def unit(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return tmp_path / "config/systemd/user/crmpy-watch.service"


def on_a_terminal(arguments, prompt, answer):
    """All that the command shows, given one answer."""
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(["crmpy", *map(str, arguments)], start_new_session=True, **streams) as it:
        os.close(terminal)
        shown = b""
        with open(screen, "r+b", buffering=0) as file:
            while prompt not in shown:
                shown += file.read(4096)
            file.write(answer + b"\n")
            try:
                while more := file.read(4096):
                    shown += more
            except OSError:  # Linux's way of saying that the command has ended.
                pass
    assert it.returncode == 0, shown
    return shown.decode()


def test_a_new_user_gets_from_a_password_to_filed_spam(imap, tmp_path, unit, monkeypatch):
    account = on_server(imap, tidy(45))
    monkeypatch.delenv("CRMPY_IMAP_PASSWORD")
    arguments = ["setup", account, "--ca-file", imap.options["ca_file"]]
    shown = on_a_terminal(arguments, b"Password for", PASSWORD.encode())
    assert "Learned 45 spam and 45 good messages." in shown
    assert "spam caught" in shown
    assert "  crmpy watch --file-spam\r\n" in shown
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"sesame" in data for data in (shown.encode(), *stored))
    assert not unit.exists()
    on_a_terminal(["watch", "--file-spam", "--once"], b"Password for", PASSWORD.encode())
    before = imap.client.folder_status("Junk")[b"MESSAGES"]
    for spam in True, False:
        imap.deliver(dated(50, spam))
    monkeypatch.setenv("CRMPY_IMAP_PASSWORD", PASSWORD)
    assert crmpy("watch", "--file-spam", "--once").stdout.endswith(b"1 filed in Junk\n")
    assert imap.client.folder_status("Junk")[b"MESSAGES"] == before + 1
    assert subject_of(dated(50, True)) in imap.contents("Junk")


def test_several_accounts_as_json_with_no_terminal(db, tmp_path, unit):
    maildir = as_maildir(tmp_path / "Maildir", [*tidy(3), Item(dated(9, True), "Rubbish")])
    takeout = as_takeout(tmp_path, tidy(5))
    settings = db / "accounts.toml"
    settings.write_text("# mine\n")
    arguments = ["setup", "Maildir", takeout, "--db", db, "--json", "--trash", "Rubbish"]
    for learned in 5, 0:
        data = json.loads(crmpy(*arguments, cwd=tmp_path).stdout)
        assert data["learned"] == {"spam": learned, "ham": learned}
    assert [it["kind"] for it in data["accounts"]] == ["a Maildir", "a Google Takeout export"]
    assert shlex.split(data["next"]) == ["crmpy", "watch", "--file-spam", "--db", str(db)]
    assert (data["totals"], data["service"], unit.exists()) == ({"spam": 5, "ham": 5}, None, False)
    assert settings.read_text().startswith("# mine\n")
    watched = tomllib.loads(settings.read_text())["accounts"]
    assert watched == [{"account": str(maildir), "trash": ["Rubbish"]}]


def test_a_subject_cannot_steer_the_terminal_and_a_bad_file_shows_in_the_exit_code(db, tmp_path):
    message = (
        b"From: a@example.org\nSubject: =?utf-8?q?caf=C3=A9=1B[2J?= =?utf-7?q?+2AA-?=\n\nhello\n"
    )
    items = [*tidy(2), Item(message, "INBOX"), Item(message, "Junk"), Item(b"\x1f\x8b?", "Junk")]
    done = crmpy("setup", as_maildir(tmp_path / "Maildir", items), "--db", db, code=65)
    assert "café\\x1b[2J" in done.stdout.decode()
    assert b"Learned 2 spam and 2 good" in done.stdout
    assert b"damaged gzip" in done.stderr


def test_the_service(imap, tmp_path, unit):
    db, password = tmp_path / '100% "$odd" é', tmp_path / "password"
    arguments = ["setup", on_server(imap, tidy(2)), "--ca-file", imap.options["ca_file"]]
    arguments += ["--db", db, "--service"]
    assert b"cannot ask for the password" in crmpy(*arguments, code=78).stderr
    password.write_text(PASSWORD)
    password.chmod(0o644)
    assert b"chmod 600" in crmpy(*arguments, "--password-file", password, code=78).stderr
    assert not unit.exists()
    password.chmod(0o600)
    assert service.START_COMMAND.encode() in crmpy(*arguments).stdout
    assert "sesame" not in unit.read_text()
    assert [path.name for path in unit.parent.iterdir()] == [unit.name]
    verify = [program("systemd-analyze"), "verify", unit]
    read = subprocess.run(verify, capture_output=True, env={"SYSTEMD_LOG_LEVEL": "debug"})
    assert read.returncode == 0, read.stderr
    # systemd turns $$ into $ only as it starts the command.
    assert rf'watch --file-spam --db "{tmp_path}/100% \"\$\$odd\" é"' in read.stdout.decode()
    unit.write_text("# edited\n")
    assert b"exists" in crmpy(*arguments, code=78).stderr
    assert unit.read_text() == "# edited\n"


def test_the_service_is_offered_on_a_terminal(db, tmp_path, unit):
    program("systemctl")
    arguments = ["setup", as_maildir(tmp_path / "Maildir", tidy(2)), "--db", db]
    for answer, written in (b"", False), (b"y", True):
        on_a_terminal(arguments, b"Write a systemd user unit", answer)
        assert unit.exists() == written


def test_a_maildir_whose_path_is_not_utf8_can_be_watched(db, tmp_path):
    maildir = as_maildir(tmp_path / os.fsdecode(b"Bo\xeete"), tidy(2))
    assert b"Learned 2 spam and 2 good" in crmpy("setup", maildir, "--db", db).stdout
    crmpy("watch", "--once", "--db", db)


def test_mboxes_are_known_by_their_names(db, tmp_path):
    for number, name in enumerate(["spam", "ham", "export"]):
        (tmp_path / f"{name}.mbox").write_bytes(mbox([dated(number, name == "spam")]))
    shown = crmpy("setup", "spam.mbox", "ham.mbox", "export.mbox", "--db", db, cwd=tmp_path).stdout
    assert b"Learned 1 spam and 1 good" in shown
    assert shown.count(b"name it with --good or --junk") == 1


def test_it_ends_by_offering_a_sweep(db, tmp_path):
    unread = [Item(letter(50, spam), "INBOX", seen=False) for spam in (True, False)]
    maildir = as_maildir(tmp_path / "Maildir", tidy(25) + unread)
    arguments = ["setup", maildir, "--db", db, "--no-service"]
    line = json.loads(crmpy(*arguments, "--json").stdout)["sweep"]
    assert crmpy(*arguments).stdout.decode().endswith(f"  {line}\n")
    assert (
        subject_of(unread[0].message).encode() in crmpy(*shlex.split(line)[1:], "--dry-run").stdout
    )
    for answer, in_junk in (b"", 25), (b"y", 26):
        on_a_terminal(arguments, b"Sweep now?", answer)
        assert len(list(maildir.glob(".Junk/cur/*"))) == in_junk


def test_each_account_in_one_tree_is_watched_by_itself(tmp_path):
    tree, db = tmp_path / "Mail", tmp_path / "db"
    for account, junk, numbers in ("home", "Junk", range(15)), ("work", "Bad", range(15, 30)):
        for folder, spam in ("INBOX", False), (junk, True):
            for part in "cur", "new", "tmp":
                (tree / account / folder / part).mkdir(parents=True)
            for number in numbers:
                (tree / account / folder / f"cur/{number}:2,S").write_bytes(dated(number, spam))
    assert b"watch --file-spam" in crmpy("setup", tree, "--junk", "work/Bad", "--db", db).stdout
    crmpy("watch", "--file-spam", "--once", "--db", db)
    for number, account in enumerate(("home", "work"), 50):
        (tree / account / f"INBOX/new/{number}").write_bytes(dated(number, True))
    crmpy("watch", "--file-spam", "--once", "--db", db)
    assert [len(list(tree.glob(f"{it}/*/*"))) for it in ("home/Junk", "work/Bad")] == [16, 16]
