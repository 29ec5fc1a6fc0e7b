"""Held behind Postfix, told of in Dovecot, and released from a phone: delivered exactly once."""

import email.policy
import imaplib
import os
import re

from playwright.sync_api import expect

from tests.server import programs
from tests.server.mail import HAM, SPAM
from tests.server.support import Client, free_port, verdict_of, wait_until
from tests.support import crmpy
from tests.web.support import BOB, EVE, PHONE, Site, label, open_rows

POSTFIX = """
smtpd_milters = inet:127.0.0.1:{milter}
non_smtpd_milters = $smtpd_milters
virtual_transport = lmtp:inet:127.0.0.1:{lmtp}
"""
SERVICES = "smtp inet n - n - - smtpd\nlmtp unix - - n - - lmtp\n"
SETTINGS = """
[serve]
milter = "127.0.0.1:{milter}"
http = "127.0.0.1:{http}"
quarantine = "held"
public_url = "http://127.0.0.1:{http}"
local_domains = ["example.org"]
"""


def inbox(port, user):
    with imaplib.IMAP4("127.0.0.1", port) as imap:
        imap.login(user, "secret")
        if imap.select()[1] == [b"0"]:
            return []
        return [it[1] for it in imap.fetch("1:*", "(BODY.PEEK[])")[1] if isinstance(it, tuple)]


def test_from_held_mail_through_the_digest_to_its_release(serve, db, open_folder, visit):
    ports = {"milter": free_port(), "http": free_port()}
    # The rule would hold the message a second time, if the release did not pass it.
    settings = 'deny = ["offers.example"]\n' + (db / "crmpy.toml").read_text()
    (db / "crmpy.toml").write_text(settings + SETTINGS.format(**ports))
    for name in "postfix", "dovecot":
        (open_folder / name).mkdir()
    environment = os.environ | {"MAIL_CONFIG": str(open_folder / "postfix")}
    site = Site(db, db / "held", serve(db=db, env=environment))
    with (
        programs.dovecot(open_folder / "dovecot") as (lmtp, imap),
        programs.postfix(
            open_folder / "postfix", SERVICES, POSTFIX.format(lmtp=lmtp, **ports)
        ) as smtp,
        Client(smtp) as client,
        visit(site, admin=False, **PHONE) as page,
    ):
        both = [f"<{it}>".encode() for it in (BOB, EVE)]
        assert client.send(SPAM, recipients=both).startswith(b"250")
        crmpy("digest", "--db", db, env=environment)
        (digest,) = wait_until(lambda: inbox(imap, BOB))
        text = email.message_from_bytes(digest, policy=email.policy.default).get_body(["plain"])
        page.goto(re.search(r"http://\S+", text.get_content())[0])
        expect(open_rows(page)).to_have_count(1)
        assert len(inbox(imap, BOB)) == 1

        page.locator("[data-row]").get_by_role("button", name="Release").dblclick()
        expect(page.get_by_role("status")).to_contain_text("Released “")
        page.reload()
        expect(page.get_by_text("Nothing is waiting for you")).to_be_visible()

        # It follows the release through the queue, so that a second copy would be in by then.
        wait_until(lambda: len(inbox(imap, BOB)) > 1)
        assert client.send(HAM, recipients=both).startswith(b"250")
        queue = open_folder / "postfix" / "queue"
        wait_until(lambda: len(inbox(imap, BOB)) > 2 and not any(queue.glob("[aim]*/*")))
        body = SPAM.partition(b"\r\n\r\n")[2]
        copies = {
            user: [it for it in inbox(imap, user) if it.endswith(body)] for user in (BOB, EVE)
        }
        assert ([verdict_of(it) for it in copies[BOB]], copies[EVE]) == (["good"], [])
        assert [label(db, SPAM, it) for it in (BOB, EVE, None)] == [False, None, None]
        page.goto(site.link(EVE))
        expect(open_rows(page)).to_have_count(1)
