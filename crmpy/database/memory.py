"""A database that is never saved, for trials and experiments. It learns and judges as any does."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Iterable

from crmpy import engines
from crmpy.database.batch import REMEMBERED, Batch, in_batches
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.lesson import Lesson
from crmpy.database.model import SharedModel, open_model
from crmpy.database.read.judging import VerdictPolicy, why_too_young
from crmpy.database.site.reporting import report_spam
from crmpy.database.state import Head
from crmpy.database.write.preparing import screened
from crmpy.database.write.teaching import teach
from crmpy.mail.stores.skips import OnSkip
from crmpy.settings import Settings
from crmpy.verdict import Verdict


class MemoryDatabase:
    """Without `keep_mail` it holds labels but no text, so its memory hardly grows."""

    def __init__(
        self, settings: Settings, keep_mail: bool = True, below: MemoryDatabase | None = None
    ) -> None:
        self.settings = settings
        self.images: dict[str, bytearray] = engines.blank_images(settings.recipe)
        self.model = open_model("", settings, self.images, below.images if below else None)
        self._below = below
        self._kept_bytes = keep_mail * settings.ledger_megabytes << 20
        self._ledger = Ledger.in_memory(Head(made_with=vars(settings.recipe), files={}))
        weakref.finalize(self, self._ledger.close)
        # Each user's sketches, end to end. The layers share the database's.
        self._reports: dict[str, bytes] = below._reports if below else {}
        self._user: str | None = None

    def layer(self, user: str | None = None) -> MemoryDatabase:
        """A new layer, which follows later training here. With a `user`, its spam is reported."""
        layer = MemoryDatabase(self._as_shared().layer_settings(), bool(self._kept_bytes), self)
        layer._user = user
        return layer

    def trained(self, spam: bool) -> int:
        return self._ledger.head.trained(spam) + (self._below.trained(spam) if self._below else 0)

    def classify(self, message: bytes) -> Verdict:
        too_young = why_too_young(self.trained(True), self.trained(False))
        shared = self._below.model if self._below else None
        reporters = self._reporters if self._reports else None
        policy = VerdictPolicy(self.settings, self.model, too_young, shared, reporters)
        return policy.classify(message)

    def train(self, message: bytes, spam: bool) -> None:
        self.submit([Lesson(message, spam)])

    def forget(self, message: bytes) -> None:
        self.submit([Lesson(message, None)])

    def submit(
        self,
        lessons: Iterable[Lesson],
        relabel: bool = True,
        cores: int = 1,
        on_skip: OnSkip | None = None,
    ) -> Counter[str]:
        """As `Filter.submit`. With `on_skip`, each lesson is left with its `features`."""
        outcomes: Counter[str] = Counter()
        for some in in_batches(lessons):
            safe = screened(self.settings, some, cores, on_skip) if on_skip else some
            outcomes += teach(self.model, self._ledger, Batch(safe, relabel), cores)
            if self._user and self._below:
                report_spam(self._ledger, self._below._as_shared())
                self._reports[self._user] = b"".join(self._ledger.reports.sketches())
            self._ledger.messages.evict(self._kept_bytes)
        return outcomes

    def remember_contacts(self, digests: Iterable[int]) -> int:
        return teach(self.model, self._ledger, Batch(contacts=list(digests)))[REMEMBERED]

    def _as_shared(self) -> SharedModel:
        return SharedModel("", self.settings, self.images)

    def _reporters(self, message: bytes, fewest: int) -> list[str]:
        sketch, alike = self.model.sketch(message), self.model.same_campaign
        return [user for user, sketches in self._reports.items() if alike(sketch, sketches)]
