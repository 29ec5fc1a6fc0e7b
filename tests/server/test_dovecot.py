"""filters/dovecot and the proxy, with real Dovecot."""

import imaplib
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from crmpy import Filter
from tests.server import programs
from tests.server.mail import FORGED, HAM, SPAM
from tests.server.programs import delivered, recipe, serve_arguments
from tests.server.support import Client, free_port, verdict_of, wait_until
from tests.server.test_recipes import (
    BOB,
    EVE,
    HARD_HAM,
    LARGE_SPAM,
    assert_delivered,
    stored,
)
from tests.support import ROOT, crmpy, program

# Another filter's Sieve settings, in the shape that rspamd's manual gives them.
NEIGHBOUR = {
    "2.3": """
protocol imap {{
  mail_plugins = $mail_plugins imap_sieve
}}
plugin {{
  sieve_plugins = sieve_imapsieve sieve_extprograms
  sieve_global_extensions = +vnd.dovecot.pipe +vnd.dovecot.environment
  sieve_pipe_bin_dir = {0}/other
  sieve_before = {0}/other/keep.sieve
  imapsieve_mailbox1_name = Junk
  imapsieve_mailbox1_causes = COPY
  imapsieve_mailbox1_before = file:{0}/other/report.sieve
}}
""",
    "2.4": """
sieve_plugins = sieve_imapsieve sieve_extprograms
sieve_global_extensions {{
  vnd.dovecot.pipe = yes
}}
sieve_pipe_bin_dir = {0}/other
mailbox Junk {{
  sieve_script report {{
    type = before
    cause = copy
    path = {0}/other/report.sieve
  }}
}}
""",
}
# As Debian has them, but for the last.
MAILBOXES = """
namespace inbox {
  inbox = yes
  mailbox Junk {
    special_use = \\Junk
  }
  mailbox Away {
    special_use = \\Trash
  }
}
"""


@contextmanager
def dovecot(version, name):
    settings = NEIGHBOUR[version].format(name) + MAILBOXES + "!include_try conf.d/*.conf\n"
    if version == "2.4":
        with programs.dovecot_2_4(name, settings) as found:
            yield found
    else:
        (name / "conf.d").mkdir()
        with programs.dovecot(name, settings) as ports:
            yield Path("/"), *ports


def install(root, name, port):
    """Run the recipe, and give the text of its script."""
    folder = root / name.relative_to("/")
    (folder / "other").mkdir()
    (folder / "other").chmod(0o777)
    (folder / "other/keep.sieve").write_text("")
    (folder / "other/report.sieve").write_text(
        'require ["vnd.dovecot.pipe", "copy"]; pipe :copy "r";'
    )
    (folder / "other/r").write_text(f"#!/bin/sh\n/bin/cat > {name}/other/reported\n")
    (folder / "other/r").chmod(0o755)
    shutil.copytree(ROOT / "filters" / "dovecot", folder / "recipe")
    (folder / "recipe/crmpy-spamc").write_text(recipe("dovecot/crmpy-spamc", {"7830": port}))
    ours = {it: f"{it} -c {name}/dovecot.conf" for it in ("doveconf", "doveadm", "sievec")}
    text = recipe("dovecot/install.sh", {"7830": port, "/etc/dovecot": name, **ours})
    (folder / "recipe/install.sh").write_text(text)
    command = ["chroot", root, "/usr/bin/dash", name / "recipe/install.sh"]
    subprocess.run(command, check=True, env=programs.DOVECOT_ENVIRONMENT)
    wait_until(lambda: "reloading configuration" in (folder / "log").read_text())
    return text


@pytest.mark.parametrize("version", NEIGHBOUR)
def test_sieve_beside_another_filters(version, serve, db, open_folder):
    program("spamc")
    shared = Filter.open(db).totals()[:2]

    def own_training():
        spam, ham, _ = Filter.open(db, "bob@example.org").totals()
        return spam - shared[0], ham - shared[1]

    with dovecot(version, open_folder) as (root, lmtp, imap):
        folder = root / open_folder.relative_to("/")
        server = serve(*serve_arguments(install(root, open_folder, free_port())), db=db)
        maildir = folder / "mail" / "bob@example.org" / "Maildir"
        with Client(lmtp, b"LHLO") as client, imaplib.IMAP4("127.0.0.1", imap) as reader:
            codes = {client.send(it)[:3] for it in (FORGED + SPAM, HARD_HAM, LARGE_SPAM)}
            assert (codes, "Error" in (log := (folder / "log").read_text())) == ({b"250"}, False), (
                log
            )
            assert_delivered(maildir, {HARD_HAM: "good"})
            assert_delivered(maildir / ".Junk", {SPAM: "spam", LARGE_SPAM: "spam"})
            reader.login("bob@example.org", "secret")
            assert b"Junk" in b"".join(reader.lsub()[1])
            # The fourth is the Russian for Trash.
            for name in (
                "Papierkorb",
                "Away",
                "Archive",
                "&BBoEPgRABDcEOAQ9BDA-",
                "Spam",
                '"Junk E-mail"',
            ):
                reader.create(name)
            for source, number, target, expected in [
                ("INBOX", "1", "Archive", (0, 0)),
                ("INBOX", "1", "Junk", (1, 0)),
                ("Junk", "1", "Papierkorb", (1, 0)),
                ("Junk", "1", "Away", (1, 0)),
                ("Junk", "1", "&BBoEPgRABDcEOAQ9BDA-", (1, 0)),
                ("Junk", "3", "INBOX", (0, 1)),
                ("INBOX", "1", "Spam", (1, 0)),
                ("Junk", "1", "Spam", (1, 0)),
                ("Spam", "1", "Archive", (0, 1)),
                ("Archive", "1", '"Junk E-mail"', (1, 0)),
            ]:
                reader.select(source)
                assert reader.copy(number, target)[0] == "OK"
                assert own_training() == expected, (source, target, (folder / "log").read_text())
            assert (folder / "other/reported").read_bytes().endswith(HARD_HAM[-100:])
            assert "Error" not in (log := (folder / "log").read_text()), log
            server.stop()
            before = set(delivered(maildir))
            assert client.send(HAM).startswith(b"250")
            (unjudged,) = set(delivered(maildir)) - before
            assert unjudged.endswith(stored(HAM))
            assert reader.copy("1", "Junk")[0] == "OK"
            for said in "was delivered unjudged", "moved was not learned as spam":
                wait_until(lambda said=said: said in (folder / "log").read_text(), 10)


def test_the_proxy_in_front_of_dovecots_lmtp(serve, db, open_folder):
    with Filter.open(db, "eve@example.org") as eve:
        eve.train(HARD_HAM, spam=True)
        verdicts = {"bob@example.org": "good", "eve@example.org": eve.classify(HARD_HAM).label}
    assert verdicts["eve@example.org"] != "good"
    with programs.dovecot(open_folder) as (lmtp, _):
        with Client(serve("--lmtp", 0, "--relay", lmtp, db=db).ports["lmtp"], b"LHLO") as client:
            replies = [client.send(HARD_HAM, b"<>", [BOB, EVE]), client.reply()]
        assert [it.split()[2] for it in replies] == [BOB, EVE]
        for user, verdict in verdicts.items():
            (copy,) = delivered(open_folder / "mail" / user / "Maildir")
            assert verdict_of(copy) == verdict

        arguments = "serve", "--db", db, "--smtp", 0, "--relay", lmtp
        assert b"use --lmtp instead" in crmpy(*arguments, code=os.EX_CONFIG, timeout=60).stderr
