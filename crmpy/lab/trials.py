"""Online runs over one corpus, under several recipes and in several orders, for comparison."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from crmpy import engines
from crmpy.batches import usable_cores
from crmpy.database.lesson import Lesson
from crmpy.database.read.judging import VerdictPolicy, why_too_young
from crmpy.database.write.preparing import screened
from crmpy.engines.interface import Model
from crmpy.lab.corpus import Labelled, shuffled
from crmpy.lab.metrics import Estimate, paired_difference, ranking_error
from crmpy.lab.online import Run, warn_skipped
from crmpy.lab.page import Page
from crmpy.mail.identity.abridge import abridge
from crmpy.settings import Recipe, Settings


class Sample(NamedTuple):
    """A message as it is judged, and the text and identity with which a database would learn it."""

    message: bytes
    spam: bool
    learned_text: bytes
    identity: bytes


class Trial(NamedTuple):
    """`run` is in the corpus's own order, whatever the trial's. Times are CPU µs a message."""

    run: Run
    error: float
    scoring_time: float
    learning_time: float
    fullness: float


def samples_of(mail: Iterable[Labelled]) -> list[Sample]:
    """Digested once for all trials. Mail that breaks the classifier is named and left out."""
    texts = {}
    for source, message, spam in mail:
        text = abridge(message)
        texts[Lesson(text, spam, source=source)] = text
    safe = screened(Settings(), list(texts), usable_cores(), warn_skipped)
    return [Sample(texts[it], bool(it.spam), it.message, it.identity) for it in safe]


def run_trial(
    recipe: Recipe,
    samples: Sequence[Sample],
    seed: int | None,
    adjust: Callable[[Model], None] | None = None,
) -> Trial:
    """What `run_online` gives on a new database. Its ledger would take half the time.

    `adjust` may change the model before it starts.
    """
    settings = Settings(recipe)
    # numpy asks Linux for huge pages, on which random reads take about a fifth less time.
    images: dict[str, Any] = {
        name: np.array(blank).data for name, blank in engines.blank_images(recipe).items()
    }
    model = engines.open_model(settings, images)
    if adjust:
        adjust(model)
    learned: dict[bytes, tuple[Sample, int]] = {}
    totals, verdicts = [0, 0], {}
    scoring = learning = 0.0
    for place in shuffled(len(samples), seed):
        message, spam, text, identity = sample = samples[place]
        started = time.process_time()
        policy = VerdictPolicy(settings, model, why_too_young(totals[True], totals[False]))
        verdicts[place] = policy.classify(message)
        scored = time.process_time()
        copy, receipt = learned.get(identity, (None, 0))
        if copy and copy.spam != spam:
            model.unlearn(copy.learned_text, copy.spam, receipt)
            totals[copy.spam] -= 1
        if not copy or copy.spam != spam:
            learned[identity] = sample, model.learn(text, spam)
            totals[spam] += 1
        scoring += scored - started
        learning += time.process_time() - scored
    run = Run.of((verdicts[place], sample.spam) for place, sample in enumerate(samples))
    error, scale = ranking_error(run.scores, run.spam), 1e6 / len(samples)
    return Trial(run, error, scoring * scale, learning * scale, model.fullness())


def mean_error(trials: Sequence[Trial]) -> float:
    return float(np.mean([trial.error for trial in trials]))


def difference(trials: Sequence[Trial], reference: Sequence[Trial]) -> Estimate:
    """How much higher the mean (1-ROCA)% of the trials is than that of the reference."""
    ours, theirs = (np.array([trial.run.scores for trial in side]) for side in (trials, reference))
    return paired_difference(ours, theirs, trials[0].run.spam)


def in_words(change: Estimate) -> str:
    """What a change in (1-ROCA)% shows."""
    if change.low <= 0 <= change.high:
        return "no clear difference"
    return "a clear gain" if change.high < 0 else "a clear loss"


def order_name(seed: int | None) -> str:
    return "own order" if seed is None else f"seed {seed}"


def say_no_corpus(page: Page, left_out: str) -> None:
    page.finding("No corpus was given", f"{left_out} is left out. Name a corpus to measure it.")
