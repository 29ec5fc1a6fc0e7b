"""One committed state of a database, or of a user's layer over it, ready to judge mail."""

from __future__ import annotations

import os
import time

from crmpy.database.files import Stamp, stamp
from crmpy.database.model import in_todays_format, open_model
from crmpy.database.read.judging import VerdictPolicy, why_too_young
from crmpy.database.site.report_file import SiteReports
from crmpy.database.state import FORMAT, STATE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from crmpy.database.read.committed import CommittedFiles
    from crmpy.engines.interface import Images, Model
    from crmpy.settings import Settings

# Our own commits are seen at once; edits and writes by other programs, within this time. Looking
# takes several system calls, which would be a tenth of the time for a small message.
RECHECK_SECONDS = 0.01


def stamps_in(directory: str, names: Iterable[str]) -> dict[str, Stamp]:
    return {(path := os.path.join(directory, name)): stamp(path) for name in names}


class _CurrentReports:
    """The site's reports, which users' training replaces without a commit to the shared model."""

    def __init__(self, root: str, model: Model) -> None:
        self.may_be_old = False
        self._root = root
        self._model = model
        self._file: SiteReports | None = None

    def reporters(self, message: bytes, fewest: int) -> set[str]:
        if not self._file or (self.may_be_old and self._file.replaced()):
            self._file = SiteReports(self._root)
        self.may_be_old = False
        return self._file.reporters(self._model, message, fewest)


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
        self._reports: _CurrentReports = (
            below._reports if below else _CurrentReports(files.directory, self.model)
        )
        self.policy = VerdictPolicy(
            settings,
            self.model,
            self.too_young,
            below.model if below else None,
            self._reports.reporters,
        )
        self._watched = watched | stamps_in(files.directory, (STATE, *images))
        self._recheck_at = time.monotonic() + RECHECK_SECONDS

    def is_latest(self) -> bool:
        """Asked before each use, which may be of many messages."""
        self._reports.may_be_old = True
        if not self.files.unchanged():
            return False
        if (now := time.monotonic()) >= self._recheck_at:
            if any(stamp(path) != then for path, then in self._watched.items()):
                return False
            self._recheck_at = now + RECHECK_SECONDS
        return True
