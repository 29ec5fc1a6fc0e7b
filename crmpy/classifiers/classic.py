"""CRM114's four classifiers as mail filters, on one file for good mail and one for spam."""

from __future__ import annotations

from crmpy.classifiers.engine import Engine
from crmpy.classifiers.thick import thick_step
from crmpy.mail.script_text import reaver_text, trainer_text
from crmpy.mail.splice import without_verdict
from crmpy.stores.store import blank_image

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.classifiers import Images
    from crmpy.classifiers.scores import Scores
    from crmpy.settings import Recipe, Settings
    from crmpy.verdict import Evidence

FILE_NAMES = ("nonspam.css", "spam.css")

# The pR that makes a verdict, and the pR that training aims for.
_THRESHOLDS = {"osb": (5, 5), "markovian": (5, 20), "osbf": (5, 20), "winnow": (0.1, 0.5)}
MOST_STEPS = 16


def file_names(recipe: Recipe) -> tuple[str, ...]:
    return FILE_NAMES


def blank_images(recipe: Recipe) -> dict[str, bytearray]:
    return {name: blank_image(recipe) for name in FILE_NAMES}


def open_model(settings: Settings, images: Images, shared: Images | None) -> ClassicModel:
    if shared is not None:
        raise ValueError("CRM114's classifiers have no layer for a user")
    return ClassicModel(settings, images)


def _given(setting: float | None, default: float) -> float:
    return default if setting is None else setting


class ClassicModel:
    """In a CRM114 directory (`script_text`) it reads and scores mail as CRM114's scripts do."""

    def __init__(self, settings: Settings, images: Images) -> None:
        self.engine = Engine(settings.recipe)
        self.stores = [self.engine.open(name, images[name]) for name in FILE_NAMES]
        self._settings = settings
        sure, thick = _THRESHOLDS[settings.recipe.classifier]
        self.good_threshold = _given(settings.good_threshold, sure)
        self.spam_threshold = _given(settings.spam_threshold, -sure)
        self._thick = _given(settings.thick_threshold, thick)

    def score(self, message: bytes) -> float:
        return self._pr(self.engine.classify(self._text(message), self.stores))

    def learn(self, message: bytes, spam: bool) -> int:
        """The receipt counts the learns in its low byte, and the refutes in the next."""
        text = self._text(message, training=True)
        step = thick_step(self.engine, text, self.stores, spam, self._thick, self._pr)
        return step.learned | step.refuted << 8

    def unlearn(self, message: bytes, spam: bool, receipt: int) -> None:
        text = self._text(message, training=True)
        for _ in range(receipt & 0xFF):
            self.engine.learn(text, self.stores[spam], refute=True)
        for _ in range(receipt >> 8 & 0xFF):
            self.engine.learn(text, self.stores[not spam])

    def explain(self, message: bytes) -> list[Evidence]:
        from crmpy.classifiers.classic_evidence import evidence

        return evidence(self.engine, self._text(message), self.stores)

    def fullness(self) -> float:
        return max(store.fullness() for store in self.stores)

    def _text(self, message: bytes, training: bool = False) -> bytes:
        message = without_verdict(message)
        if self._settings.script_text:
            return (trainer_text if training else reaver_text)(message, self._settings)
        return message[: self._settings.decision_length]

    def _pr(self, scores: Scores) -> float:
        return scores.class_pr(0) if self._settings.script_text else scores.pr()
