"""Keeping the site's file of reports in step with the users' ledgers.

Its lock is that of the folder of users, so that reporting never waits for the shared database.
"""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache

from crmpy.database.files import replace_file, write_lock
from crmpy.database.ledger.ledger import DamagedLedger, Ledger, ledger_in
from crmpy.database.location import USERS, user_directory, users
from crmpy.database.model import open_model
from crmpy.database.site import report_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.database.model import SharedModel


def report_spam(ledger: Ledger, shared: SharedModel) -> None:
    """Give a layer's latest spam its reports, except against senders whom the site trusts."""
    model = cache(lambda: open_model(shared.directory, shared.settings, shared.images))
    ledger.reports.add_missing(
        lambda message: None if model().trusts_sender(message) else model().sketch(message)
    )


def _section(ledger: Ledger | None) -> report_file.Section:
    sketches = ledger.reports.sketches() if ledger else []
    return len(sketches), b"".join(sketches)


def publish_reports(root: str, user: str, ledger: Ledger | None) -> None:
    """Show readers a user's committed reports, or with None withdraw all. Hold the layer's lock."""
    theirs = _section(ledger)
    with write_lock(os.path.join(root, USERS)):
        published = report_file.SiteReports(root)
        sections = published.sections() if published.whole else _gather(root)
        if not published.whole or sections.get(user, _section(None)) != theirs:
            replace_file(
                report_file.reports_path(root), report_file.encode(sections | {user: theirs})
            )


def republish_reports(root: str) -> None:
    """Make the file afresh, from every layer."""
    if os.path.isdir(folder := os.path.join(root, USERS)):
        with write_lock(folder):
            replace_file(report_file.reports_path(root), report_file.encode(_gather(root)))


def _gather(root: str) -> dict[str, report_file.Section]:
    sections = {}
    for user in users(root):
        with suppress(DamagedLedger), ledger_in(user_directory(root, user)) as ledger:
            sections[user] = _section(ledger)
    return sections
