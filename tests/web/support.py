"""A database with a history and a quarantine, and a server for its pages."""

import http.client
from dataclasses import dataclass
from pathlib import Path

from crmpy import Filter, Verdict
from crmpy.mail.identity.digest import identity
from crmpy.mail.splice import with_verdict
from crmpy.quarantine import storing as quarantine
from tests.history.support import note
from tests.server.support import NextHop, Server

BOB, EVE = "bob@example.org", "eve@example.org"


def keep_history(db):
    settings = Path(db, "crmpy.toml")
    settings.write_text("history_days = 30\n" + settings.read_text())


def label(db, message, user=None):
    with Filter.open(db, user) as spam_filter:
        return spam_filter.label_of(identity(message))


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
