"""The engines' `Model` for CRM114's classifiers. A delivery loads only what scores."""

from __future__ import annotations

from crmpy.engines.classic.scoring import MailScorer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from crmpy.engines.classic.training import MailTrainer
    from crmpy.engines.interface import Images
    from crmpy.settings import Settings
    from crmpy.verdict import Evidence


class ClassicModel:
    def __init__(self, settings: Settings, images: Images) -> None:
        self._scorer = scorer = MailScorer(settings, images)
        self.classifier, self.stores = scorer.classifier, scorer.stores
        self.good_threshold, self.spam_threshold = scorer.good_threshold, scorer.spam_threshold
        self._trainer: MailTrainer | None = None
        # An online run learns the message that it has just scored, which need not be scored again.
        self._scored: tuple[bytes, float] | None = None

    def score(self, message: bytes) -> float:
        self._scored = message, self._scorer.score(message)
        return self._scored[1]

    def extract(self, message: bytes) -> bytes:
        return b""

    def learn(self, message: bytes, spam: bool, extracted: bytes = b"") -> int:
        scored, self._scored = self._scored, None
        known_pr = scored[1] if scored and scored[0] == message else None
        return self._training().learn(message, spam, known_pr)

    def unlearn(self, message: bytes, spam: bool, receipt: int) -> None:
        self._scored = None
        self._training().unlearn(message, spam, receipt)

    def _training(self) -> MailTrainer:
        if not self._trainer:
            from crmpy.engines.classic.training import MailTrainer

            self._trainer = MailTrainer(self._scorer)
        return self._trainer

    def explain(self, message: bytes) -> list[Evidence]:
        from crmpy.engines.classic.evidence import evidence

        return evidence(self.classifier, self._scorer.text(message), self.stores)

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
