"""The server guide's site, with a history: Postfix and the milter, then Dovecot and spamc."""

import imaplib
import json
from pathlib import Path

from tests.server import programs
from tests.server.mail import FORGED, HAM, NEWSLETTERS, SPAM, configure, made_up
from tests.server.programs import recipe
from tests.server.support import Client, free_port, wait_until, with_crlf
from tests.server.test_dovecot import dovecot, install
from tests.support import crmpy, program

BOB, EVE = "bob@example.org", "eve@example.org"
SERVICES = "smtp inet n - n - - smtpd\nlmtp unix - - n - - lmtp\n"


def test_each_message_has_one_row_which_a_move_corrects_and_forget_erases(serve, db, open_folder):
    program("spamc")
    configure(db, "history_days = 30\nshare_reports = true")
    milter, spamd = free_port(), free_port()
    server = serve("--milter", milter, "--spamd", spamd, "--allow-tell", db=db)
    sent = {
        FORGED + SPAM: [BOB],
        HAM: [BOB, EVE],
        made_up(False, 7, size=100_000): ["Bob+lists@example.org"],
        # Postfix adds a Message-ID and a Date to this, as it comes from the site's own network.
        NEWSLETTERS[0]: [BOB],
    }

    def rows():
        return list(map(json.loads, crmpy("log", "--json", "--db", db).stdout.splitlines()))

    (open_folder / "postfix").mkdir()
    with dovecot("2.3", open_folder) as (_, lmtp, imap):
        install(Path("/"), open_folder, spamd)
        main = f"virtual_transport = lmtp:inet:127.0.0.1:{lmtp}\nrecipient_delimiter = +"
        script = recipe("postfix/milter.sh", {"7831": milter})
        with (
            programs.postfix(open_folder / "postfix", SERVICES, main, script) as smtp,
            Client(smtp) as client,
        ):
            for message, to in sent.items():
                reply = client.send(message, recipients=[f"<{it}>".encode() for it in to])
                assert reply.startswith(b"250")
            wait_until(lambda: len(list(open_folder.glob("mail/**/new/*"))) == 5)
        with imaplib.IMAP4("127.0.0.1", imap) as reader:
            reader.login(BOB, "secret")
            reader.select()
            reader.copy("1:*", "Junk")
    server.stop()
    assert [server.log.count(it) for it in ("milter tagged", "spamd judged")] == [4, 5]
    found = rows()
    assert [it["recipients"] for it in found] == list(sent.values())[::-1], found
    assert [it["correction"] for it in found] == ["spam", "spam", "spam", None], found
    junk = open_folder / "mail" / BOB / "Maildir/.Junk"
    said = crmpy("forget", "--everywhere", "--db", db, junk).stdout
    assert b"Erased 4 rows from the history." in said
    assert rows() == []


def test_a_release_reaches_an_aliass_inboxes_and_a_copy_of_it_does_not(serve, db, open_folder):
    program("spamc")
    configure(db, 'deny = ["offers.example"]')
    milter, spamd, held = free_port(), free_port(), open_folder / "held"
    serve("--milter", milter, "--spamd", spamd, "--quarantine", held, db=db)
    (open_folder / "postfix").mkdir()
    with dovecot("2.3", open_folder) as (_, lmtp, _):
        install(Path("/"), open_folder, spamd)
        main = f"virtual_transport = lmtp:inet:127.0.0.1:{lmtp}\n"
        main += f"virtual_alias_maps = inline:{{ {{team@example.org = {BOB} {EVE}}} }}"
        script = recipe("postfix/milter.sh", {"7831": milter})
        with (
            programs.postfix(open_folder / "postfix", SERVICES, main, script) as smtp,
            Client(smtp) as client,
        ):
            assert client.send(SPAM, recipients=[b"<team@example.org>"]).startswith(b"250")
            (name,) = [it.name for it in (held / "new").iterdir()]
            crmpy("quarantine", "release", name, "--db", db, "--relay", smtp)
            wait_until(lambda: len(list(open_folder.glob("mail/**/new/*"))) == 2)
            in_inboxes = list(open_folder.glob("mail/*/Maildir/new/*"))
            assert len(in_inboxes) == 2
            copy = with_crlf(in_inboxes[0].read_bytes())
            assert b"X-CRM114-Pass" not in copy
            assert client.send(copy, recipients=[b"<team@example.org>"]).startswith(b"250")
            assert len(programs.delivered(held)) == 1
