"""One committed state of a database, or of a user's layer over it, ready to judge mail."""

from __future__ import annotations

import os
import time

from crmpy.database.files import Stamp, stamp
from crmpy.database.model import in_todays_format, open_model
from crmpy.database.read.judging import by_rule, by_score, why_too_young
from crmpy.database.site.report_file import SiteReports
from crmpy.database.state import FORMAT, STATE
from crmpy.verdict import SPAM, Evidence, Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from crmpy.database.read.committed import CommittedFiles
    from crmpy.engines.interface import Images
    from crmpy.settings import Settings

# Our own commits are seen at once; edits and writes by other programs, within this time. Looking
# takes several system calls, which would be a tenth of the time for a small message.
RECHECK_SECONDS = 0.01


def stamps_in(directory: str, names: Iterable[str]) -> dict[str, Stamp]:
    return {(path := os.path.join(directory, name)): stamp(path) for name in names}


class Snapshot:
    """`below` is the shared database's, if this is a layer's. `watched` are more files' stamps."""

    def __init__(
        self,
        files: CommittedFiles,
        settings: Settings,
        images: Images,
        below: Snapshot | None,
        watched: dict[str, Stamp],
    ) -> None:
        self.files = files
        self.settings = settings
        self.below = below
        shared = below.images if below else None
        self.images: Images = in_todays_format(files.directory, settings, images, shared)
        self.model = open_model(files.directory, settings, self.images, shared)
        head = files.head
        self.outdated = bool(head and (head.format < FORMAT or self.images is not images))
        self.spam: int = (head.spam if head else 0) + (below.spam if below else 0)
        self.ham: int = (head.ham if head else 0) + (below.ham if below else 0)
        self.adopted: bool = below.adopted if below else not head or head.adopted
        self.too_young = "" if self.adopted else why_too_young(self.spam, self.ham)
        self._reports: SiteReports | None = None
        self._reports_may_be_old = False
        self._watched = watched | stamps_in(files.directory, (STATE, *images))
        self._recheck_at = time.monotonic() + RECHECK_SECONDS

    def is_latest(self) -> bool:
        """Asked before each use, which may be of many messages."""
        self._reports_may_be_old = True
        if not self.files.unchanged():
            return False
        if (now := time.monotonic()) >= self._recheck_at:
            if any(stamp(path) != then for path, then in self._watched.items()):
                return False
            self._recheck_at = now + RECHECK_SECONDS
        return True

    def classify(self, message: bytes) -> Verdict:
        if verdict := by_rule(self.settings, message):
            return verdict
        verdict = by_score(self.model, message, self.too_young)
        return self._by_reports(message, verdict) or verdict

    def explain(self, message: bytes) -> list[Evidence]:
        evidence = self.model.explain(message)
        if self.settings.site_reports:
            scored = by_score(self.model, message, self.too_young)
            if reported := self._by_reports(message, scored):
                evidence.append(Evidence("site", reported.reason, reported.pr - scored.pr))
                evidence.sort(key=lambda piece: -abs(piece.weight))
        return evidence

    def _by_reports(self, message: bytes, scored: Verdict) -> Verdict | None:
        """Spam, if enough users say so, and neither the site nor this user knows better."""
        needed, shared = self.settings.site_reports, self.below or self
        if not needed or scored.label == SPAM:
            return None
        names = shared._site_reports().reporters(shared.model, message, needed)
        # A layer may be older than the setting that made its name an alias.
        reporters = len({self.settings.aliases.resolve(name) for name in names})
        if reporters < needed or shared.model.trusts_sender(message):
            return None
        own = self.model.own_label(message)
        if (shared.model.own_label(message) if own is None else own) is False:
            return None
        # Just spam: the count says nothing of the odds, so it is no cause to refuse mail.
        pr = min(scored.pr, self.model.spam_threshold)
        users = "1 user" if reporters == 1 else f"{reporters} users"
        return Verdict(SPAM, pr, f"{users} reported mail like this as spam")

    def _site_reports(self) -> SiteReports:
        if not self._reports or (self._reports_may_be_old and self._reports.replaced()):
            self._reports = SiteReports(self.files.directory)
        self._reports_may_be_old = False
        return self._reports
