"""What `watch` says of one account, on the terminal and in its status."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from crmpy.accounts.account import AccountError
from crmpy.accounts.roles import Role
from crmpy.errors import CrmpyError, describe
from crmpy.problems import Problem
from crmpy.watch.activity import Say
from crmpy.watch.filing import FILING_TROUBLE
from crmpy.watch.scan import AccountScan
from crmpy.watch.status_file import StatusWriter

_MOST_SKIPS_NAMED = 20


class AccountReporter:
    def __init__(self, say: Say, warn: Say, status: StatusWriter) -> None:
        self.say, self.warn, self.status = say, warn, status
        self._last_wait = ""
        self._has_scanned = False

    def introduce(self, scan: AccountScan) -> None:
        count = scan.index.size()
        if not scan.options.dry_run:
            self.say(f"recorded where {count} messages are; moves now train")
        elif scan.options.sweep is None:
            self.say(f"the {count} messages here now would stay; --sweep 14d judges recent ones")
        for role in (Role.JUNK, Role.UNSURE, Role.TRASH):
            names = ", ".join(it.name for it in scan.survey.folders.values() if it.role == role)
            self.say(f"{role}: {names or f'no folder found; --{role} names one'}")

    def note_wait(self, text: str) -> None:
        """The server is being waited for. One cause is told once, however long it lasts."""
        if (cause := re.sub(r"\d+", "", text)) != self._last_wait:
            self._last_wait = cause
            self.warn(text)
        self._note_problem(text)

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except AccountError as error:
            self._note_problem(error.cause, error.next_step)
            raise
        except (CrmpyError, OSError) as error:
            self._note_problem(describe(error))
            raise

    def _note_problem(self, text: str, next_step: str = "") -> None:
        text = text.removeprefix(f"{self.status.current.account}: ")
        self.status.note_problem(Problem(text, next_step))

    def note_scan(self, scan: AccountScan, is_first: bool) -> None:
        if self._last_wait:
            self._last_wait = ""
            self.warn("the server is answering again")
        problem = _what_stops_the_work(scan)
        self._name_skipped(scan)
        status = self.status.current
        is_fresh_start = not self._has_scanned and bool(status.interval or scan.options.sweep)
        # Opening the model only to ask would be much of the time of an idle `watch --once`.
        may_be_young = is_fresh_start or scan.survey.changed or status.too_young
        too_young = _too_young(scan) if may_be_young or not status.last_scan else ""
        # Cron's runs say it only when it changes, lest each one send a mail.
        is_news = is_fresh_start or too_young != status.too_young
        if too_young and is_news and (scan.options.filed_roles or is_first):
            self.say(too_young)
        self._has_scanned = True
        self.status.note_scan(too_young, scan.activity.by_day(), scan.activity.lost(), problem)

    def _name_skipped(self, scan: AccountScan) -> None:
        skipped = scan.survey.account.skipped
        new = scan.index.unreported(skipped, scan.survey.now)
        for what in new[:_MOST_SKIPS_NAMED]:
            self.warn(f"skipped {what}: {skipped[what]}")
        if unnamed := new[_MOST_SKIPS_NAMED:]:
            self.warn(f"skipped {len(unnamed)} more")
        skipped.clear()


def _what_stops_the_work(scan: AccountScan) -> Problem:
    """Trouble with the inbox, with Junk or with filing. Its text is empty if there is none."""
    needed = {it.name for it in scan.survey.folders.values() if it.is_inbox or it.role == Role.JUNK}
    for what, why in scan.survey.account.skipped.items():
        if what in needed or what.startswith(FILING_TROUBLE):
            return Problem(f"skipped {what}: {why}", "see that the folder can be read and written")
    return Problem("")


def _too_young(scan: AccountScan) -> str:
    if not (why := scan.filter.too_young()):
        return ""
    ways = "run crmpy setup, or move mail into and out of Junk"
    if scan.options.learn_after is not None:
        ways += ", or wait while it learns from new mail that stays in Junk or is kept"
    return f"it cannot file mail yet, from {why}; {ways}"
