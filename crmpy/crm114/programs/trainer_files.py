"""mailtrainer's steps on CRM114's two files, each under a time limit."""

from __future__ import annotations

from crmpy.engines.classic.thick import Step, reaver_pr, thick_step
from crmpy.guard.child import start_timer, stop_timer
from crmpy.mailfilter.script_text import trainer_text, without_repeated_copy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.crm114.programs.backends import CssBackend
    from crmpy.crm114.programs.trainer_examples import Example
    from crmpy.engines.classic.stores.store import Store


class Timer:
    """The time limit on the example in hand."""

    def start(self, example: Example, size: int) -> None:
        start_timer(size)

    def stop(self) -> None:
        stop_timer()


class TrainingFiles:
    """A backend's two files, open for training."""

    def __init__(self, backend: CssBackend, stores: list[Store], timer: Timer) -> None:
        self._classifier = backend.classifier
        self._settings = backend.settings
        self._stores = stores
        self._timer = timer
        # The original creates its files this way, and so counts one more document on every run.
        for store in stores:
            self._classifier.learn(b"\n", store)

    def train(self, example: Example, thick: float, raw: bool) -> Step:
        text = self._start(example, raw)
        step = thick_step(self._classifier, text, self._stores, example.spam, thick)
        self._timer.stop()
        return step

    def learn(self, example: Example) -> None:
        self._classifier.learn(self._start(example), self._stores[example.spam])
        self._timer.stop()

    def margin(self, example: Example) -> float:
        pr = reaver_pr(self._classifier.classify(self._start(example), self._stores))
        self._timer.stop()
        return -pr if example.spam else pr

    def _start(self, example: Example, raw: bool = False) -> bytes:
        """Start the timer, and give the text to work on."""
        message = example.read()
        self._timer.start(example, len(message))
        if raw:
            return message[: self._settings.decision_length]
        return without_repeated_copy(trainer_text(message, self._settings), self._settings.recipe)
