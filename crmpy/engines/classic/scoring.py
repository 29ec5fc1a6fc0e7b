"""CRM114's classifiers as mail filters: messages in, pR out.

A delivery loads this module, so what only some settings need is imported where they are read.
"""

from __future__ import annotations

from crmpy.engines.classic.classifier import TextClassifier
from crmpy.mail.splice import without_verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.classic.scores import Scores
    from crmpy.engines.classic.stores.store import Store
    from crmpy.engines.interface import Images
    from crmpy.settings import Settings

# The pR that makes a verdict, and the pR that training aims for. 5 is from CRM114's own
# mailfilter.cf. Markovian and OSBF make fewer mistakes with a wider margin, and Winnow's pR is on
# a far smaller scale.
_THRESHOLDS = {"osb": (5, 5), "markovian": (5, 20), "osbf": (5, 20), "winnow": (0.1, 0.25)}


def _given(setting: float | None, default: float) -> float:
    return default if setting is None else setting


class MailScorer:
    """`images` are good mail's, then spam's. With `as_scripts`, as in a CRM114 directory, it reads
    and scores mail as CRM114's scripts do.
    """

    def __init__(self, settings: Settings, images: Images) -> None:
        recipe = settings.recipe
        self.classifier = TextClassifier(recipe)
        self.stores: list[Store] = [self.classifier.open(*named) for named in images.items()]
        self.as_scripts = settings.script_text
        self._settings = settings
        sure, thick = _THRESHOLDS["osb" if self.as_scripts else recipe.classifier]
        self.good_threshold = _given(settings.good_threshold, sure)
        self.spam_threshold = _given(settings.spam_threshold, -sure)
        self.thick_threshold = _given(settings.thick_threshold, thick)
        if recipe.classifier == "winnow" and not self.as_scripts:
            from crmpy.engines.classic.winnow import score_capped

            self.classifier.score = score_capped
        if recipe.numeric:
            from crmpy.engines.numeric import Quantities

            self.classifier.measurements = Quantities()

    def score(self, message: bytes) -> float:
        return self.pr(self.classifier.classify(self.text(message), self.stores))

    def text(self, message: bytes, training: bool = False) -> bytes:
        """The text for the classifier, which also takes this message's measurements."""
        message = without_verdict(message)
        if self.classifier.measurements:
            from crmpy.engines.measure import measure_message

            measure_message(message, self.classifier.measurements)
        if not self.as_scripts:
            return message[: self._settings.decision_length]
        from crmpy.mailfilter import script_text

        prepare = script_text.trainer_text if training else script_text.reaver_text
        return prepare(message, self._settings)

    def pr(self, scores: Scores) -> float:
        return scores.class_pr(0) if self.as_scripts else scores.pr()
