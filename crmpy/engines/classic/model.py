"""The engines' `Model` for CRM114's classifiers. A delivery loads no more of it than scores."""

from __future__ import annotations

from crmpy.engines.classic.scoring import MailScorer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from crmpy.engines.classic.training import Trainer
    from crmpy.verdict import Evidence


class ClassicModel(MailScorer):
    def extract(self, message: bytes) -> bytes:
        return b""

    def learn(self, message: bytes, spam: bool, extracted: bytes = b"") -> int:
        return self._training().learn(message, spam)

    def unlearn(self, message: bytes, spam: bool, receipt: int) -> None:
        self._training().unlearn(message, spam, receipt)

    def _training(self) -> Trainer:
        from crmpy.engines.classic.training import Trainer

        return Trainer(self)

    def explain(self, message: bytes) -> list[Evidence]:
        from crmpy.engines.classic.evidence import evidence

        return evidence(self.classifier, self.text(message), self.stores)

    def fullness(self) -> float:
        return max(store.fullness() for store in self.stores)

    # CRM114's files have no room for whole messages or for senders.

    def remember_contacts(self, digests: Iterable[int]) -> None:
        pass

    def sketch(self, message: bytes) -> bytes:
        return b""

    def same_campaign(self, sketch: bytes, others: bytes | memoryview) -> list[int]:
        return []

    def trusts_sender(self, message: bytes) -> bool:
        return False

    def own_label(self, message: bytes) -> bool | None:
        return None
