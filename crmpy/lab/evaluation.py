"""`crmpy eval`'s figures, and how they read as tables and as a page."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crmpy.database.memory import MemoryDatabase
from crmpy.errors import InputError
from crmpy.lab import calibration
from crmpy.lab.calibration import Band, Thresholds
from crmpy.lab.corpus import Corpus
from crmpy.lab.jobs import Track
from crmpy.lab.metrics import Estimate, Ranking, error_estimate, ranking_error
from crmpy.lab.online import Run, run_guarded
from crmpy.lab.page import Page
from crmpy.settings import Settings
from crmpy.verdict import GOOD, SPAM, UNSURE, WARM_UP

STRICT_HAM_LOSS = 0.1
HAM_LOSSES = (0.0, STRICT_HAM_LOSS, 1.0)
_FIRST_STRETCH = 50
# With fewer of either class, an interval is too wide to mean much.
FEW = 100


class VerdictCounts(NamedTuple):
    """How many messages of one class got each verdict."""

    messages: int
    good: int
    unsure: int
    spam: int


class Stretch(NamedTuple):
    """Messages `first` to `last`, counting from 1. An error is (1-ROCA)%, None for one class."""

    first: int
    last: int
    error: float | None
    error_so_far: float | None
    ham_lost: int
    spam_missed: int
    unsure: int


class Evaluation(NamedTuple):
    corpus: str
    recipe: dict[str, object]
    shuffle: int | None
    messages: int
    good_threshold: float
    spam_threshold: float
    one_minus_roca_percent: Estimate
    ham_lost: int
    spam_missed: int
    unsure: int
    spam_missed_percent_at_strict_cut: float
    ham: VerdictCounts
    spam: VerdictCounts
    learning_curve: list[Stretch]
    calibration: list[Band]
    thresholds: list[Thresholds]
    notes: list[str]


def evaluate(
    corpus: Corpus,
    settings: Settings,
    shuffle: int | None,
    track: Track,
    ham_losses: Sequence[float] = HAM_LOSSES,
) -> tuple[Evaluation, Run]:
    if len(set(corpus.labels)) < 2:
        raise InputError(one_class(corpus))
    model = MemoryDatabase(settings).model
    run = run_guarded(settings, lambda: track(corpus.in_order(shuffle), "Evaluating", len(corpus)))
    ham, spam = _outcomes(run, spam=False), _outcomes(run, spam=True)
    warmed_up, good_threshold = calibration.past_warm_up(run), model.good_threshold
    return Evaluation(
        corpus=corpus.name,
        recipe=vars(settings.recipe),
        shuffle=shuffle,
        messages=len(run.scores),
        good_threshold=good_threshold,
        spam_threshold=model.spam_threshold,
        one_minus_roca_percent=error_estimate(run.scores, run.spam),
        ham_lost=ham.spam,
        spam_missed=spam.good,
        unsure=ham.unsure + spam.unsure,
        spam_missed_percent_at_strict_cut=Ranking(run.scores, run.spam).spam_missed_at(
            STRICT_HAM_LOSS
        ),
        ham=ham,
        spam=spam,
        learning_curve=_learning_curve(run),
        calibration=calibration.bands(warmed_up),
        thresholds=[calibration.thresholds_for(warmed_up, p, good_threshold) for p in ham_losses],
        notes=_notes(ham, spam),
    ), run


def one_class(corpus: Corpus) -> str:
    has, lacks = ("spam", "ham") if corpus.labels[0] else ("ham", "spam")
    return f"{corpus.name} holds {has} but no {lacks}, and accuracy needs both"


def _outcomes(run: Run, spam: bool) -> VerdictCounts:
    verdicts = run.verdicts[run.spam == spam]
    return VerdictCounts(len(verdicts), *(int((verdicts == v).sum()) for v in (GOOD, UNSURE, SPAM)))


def _learning_curve(run: Run) -> list[Stretch]:
    """Each stretch is as long as all those before it."""

    def error(start: int, end: int) -> float | None:
        spam = run.spam[start:end]
        return ranking_error(run.scores[start:end], spam) if 0 < spam.sum() < len(spam) else None

    curve, start, total = [], 0, len(run.spam)
    while start < total:
        end = max(_FIRST_STRETCH, 2 * start)
        # A short last stretch would say little, so it joins the one before.
        end = total if total < 1.25 * end else end
        part = Run(run.scores[start:end], run.spam[start:end], run.verdicts[start:end])
        ham, spam = _outcomes(part, spam=False), _outcomes(part, spam=True)
        errors = error(start, end), error(0, end)
        curve.append(
            Stretch(start + 1, end, *errors, ham.spam, spam.good, ham.unsure + spam.unsure)
        )
        start = end
    return curve


def _notes(ham: VerdictCounts, spam: VerdictCounts) -> list[str]:
    notes = []
    if (fewest := min(ham.messages, spam.messages)) < FEW:
        notes.append(
            f"With only {fewest} messages in one class, this corpus is too small to conclude "
            f"from. Every verdict is unsure until {WARM_UP} of each class are learned."
        )
    if ham.messages * STRICT_HAM_LOSS < 100:
        notes.append(f"{STRICT_HAM_LOSS}% of {ham.messages:,} ham is less than one message.")
    return notes


def describe_run(result: Evaluation) -> str:
    recipe = "{classifier} ({hash}, {token_hash}, {store})".format_map(result.recipe)
    order = "in its own order" if result.shuffle is None else f"shuffled with seed {result.shuffle}"
    return (
        f"{recipe} on {result.corpus}: {result.spam.messages:,} spam and "
        f"{result.ham.messages:,} ham, {order}"
    )


def summary_table(result: Evaluation) -> tuple[Sequence[str], list[Sequence[object]]]:
    def share(count: int, total: int) -> str:
        return f"{count:,} of {total:,} ({count / total:.2%})"

    ham, spam = result.ham, result.spam
    return ("Measure", "Result"), [
        ("(1-ROCA)%, with 95% interval", f"{result.one_minus_roca_percent:.4f}"),
        ("Ham lost (marked spam)", share(ham.spam, ham.messages)),
        ("Spam missed (marked good)", share(spam.good, spam.messages)),
        ("Ham unsure", share(ham.unsure, ham.messages)),
        ("Spam unsure", share(spam.unsure, spam.messages)),
        (
            f"Spam missed at {STRICT_HAM_LOSS}% ham lost",
            f"{result.spam_missed_percent_at_strict_cut:.2f}%",
        ),
    ]


def curve_table(result: Evaluation) -> tuple[Sequence[str], list[Sequence[object]]]:
    header = ("Messages", "(1-ROCA)%", "So far", "Ham lost", "Spam missed", "Unsure")
    return header, [
        (f"{first:,} to {last:,}", *rest) for first, last, *rest in result.learning_curve
    ]


def fill_page(page: Page, result: Evaluation, run: Run) -> None:
    page.finding(f"(1-ROCA)% is {result.one_minus_roca_percent:.4f}", f"{describe_run(result)}.")
    for note in result.notes:
        page.finding("Read with care", note)
    page.paragraph(
        "The filter started empty, scored each message, and then learned its true label. "
        "(1-ROCA)% is the share of (spam, ham) pairs that it ranked wrongly: lower is better."
    )
    page.table(*summary_table(result))
    _plot_ranking(page, result, run)
    page.table(*calibration.thresholds_table(result.thresholds))
    calibration.plot(page, result.calibration)
    page.heading("Learning curve")
    with page.plot("(1-ROCA)% as the filter learns.", name="learning-curve") as figure:
        axes = figure.subplots()
        ends = [stretch.last for stretch in result.learning_curve]
        errors = np.array([(s.error, s.error_so_far) for s in result.learning_curve], float)
        axes.plot(ends, errors, "o-", label=["in the stretch that ends here", "so far"])
        axes.set_yscale("symlog", linthresh=0.01)
        axes.set(xscale="log", xlabel="messages", ylabel="(1-ROCA)%", ylim=(0, 100))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.legend()
    page.table(*curve_table(result))


def _plot_ranking(page: Page, result: Evaluation, run: Run) -> None:
    page.heading("ROC curve and scores")
    caption = "Left: what each possible cut would cost. Right: the scores, and the two thresholds."
    with page.plot(caption, 3.8, "roc") as figure:
        roc, scores = figure.subplots(1, 2)
        roc.plot(*Ranking(run.scores, run.spam).curve())
        ham, spam = result.ham, result.spam
        for label, lost, missed in (
            ("unsure mail delivered", ham.spam, spam.good + spam.unsure),
            ("unsure mail junked", ham.spam + ham.unsure, spam.good),
        ):
            point = 100 * lost / ham.messages, 100 * missed / spam.messages
            roc.plot(*point, "o", label=label, clip_on=False)
        roc.set_xscale("symlog", linthresh=0.1)
        roc.set_yscale("symlog", linthresh=0.1)
        roc.set(xlabel="ham lost, %", ylabel="spam missed, %", xlim=(0, 100), ylim=(0, 100))
        for axis in roc.xaxis, roc.yaxis:
            axis.set_major_formatter("{x:g}")
        roc.legend()
        shown = np.clip(run.scores, *np.percentile(run.scores, [2, 98]))
        edges = np.histogram_bin_edges(shown, 60)
        for label, members in ("ham", ~run.spam), ("spam", run.spam):
            scores.stairs(np.histogram(shown[members], edges)[0], edges, label=label)
        for threshold in result.spam_threshold, result.good_threshold:
            scores.axvline(threshold, color="grey", linestyle=":")
        scores.set(xlabel="pR (the outer 2% are piled at each end)", ylabel="messages")
        scores.legend()
