"""A database with a history and a quarantine, and a server for its pages."""

import http.client
from dataclasses import dataclass
from pathlib import Path

from crmpy import Filter, Verdict
from crmpy.mail.identity.digest import identity
from crmpy.mail.splice import with_verdict
from crmpy.quarantine import storing as quarantine
from crmpy.user_links import UserLinks
from tests.history.support import note
from tests.server.support import NextHop, Server

BOB, EVE = "bob@example.org", "eve@example.org"
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
# The shared server's. Its midnight is not on a whole hour of UTC.
TIME_ZONE = "Asia/Kolkata"


def keep_history(db):
    settings = Path(db, "crmpy.toml")
    settings.write_text("history_days = 30\n" + settings.read_text())


def label(db, message, user=None):
    with Filter.open(db, user) as spam_filter:
        return spam_filter.label_of(identity(message))


def open_rows(page):
    """The subjects in Review that still await a decision."""
    return page.locator("[data-row]:not(.settled) .subject")


def button_in(page, subject, name):
    return page.locator("[data-row]", has_text=subject).get_by_role("button", name=name)


def upload(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def mbox(messages):
    line = b"From a@example.com Mon Jan  4 10:00:00 2021\n"
    return b"".join(line + it.replace(b"\r", b"") + b"\n" for it in messages)


def fits(page):
    """Whether the page needs no scrolling sideways."""
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def hold(db, maildir, message, recipients=(BOB,), pr=-9.0, sender="a@example.com"):
    """As the server does. Gives its id."""
    quarantine.prepare(str(maildir))
    tagged = with_verdict(message, Verdict("spam", pr))
    name = quarantine.keep(str(maildir), tagged, sender, list(recipients))
    note(db, message, "spam", pr, "quarantined", recipients=recipients, detail=name)
    return name


@dataclass
class Site:
    db: Path
    maildir: Path
    server: Server
    hop: NextHop | None = None

    @property
    def port(self):
        return self.server.ports["http"]

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def token(self):
        return (self.db / "http-token").read_text().strip()

    def link(self, user):
        """The path of a user's own page."""
        return UserLinks(str(self.db)).url("", user)

    def hold(self, message, *arguments, **options):
        return hold(self.db, self.maildir, message, *arguments, **options)

    def ask(self, path, body=None, source="127.0.0.1", **headers):
        """The response, with its body as `text`. Password=True sends the token."""
        headers = {
            name.replace("_", "-"): self.token if value is True else value
            for name, value in headers.items()
        }
        if isinstance(body, str):
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        connection = http.client.HTTPConnection("127.0.0.1", self.port, 60, (source, 0))
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response
