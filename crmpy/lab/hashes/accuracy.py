"""Each classifier under each scheme: accuracy, size and speed."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from crmpy.engines import blank_images
from crmpy.engines.classic.stores.store import DEFAULT_BUCKETS
from crmpy.lab.hashes.contrasts import MATERIAL, STANDARD_ERRORS, Contrast, contrast, contrast_cells
from crmpy.lab.hashes.variants import CRM114, H1, H1_MMH3, H1H2_MMH3, H64, VARIANTS, Variant
from crmpy.lab.jobs import Track, run_jobs
from crmpy.lab.page import COLOURS, Page
from crmpy.lab.trials import Sample, Trial, mean_error, run_trial
from crmpy.verdict import GOOD, SPAM, UNSURE

# The slowest first, so that the cores finish together.
CLASSIFIERS = ("markovian", "winnow", "osbf", "fused", "osb")
# Each variant is held against the one that differs from it in a single way.
REFERENCES = {H1: CRM114, H1_MMH3: H1H2_MMH3, H1H2_MMH3: CRM114, H64: H1H2_MMH3}


class Arm(NamedTuple):
    """`buckets` is 0 for the classifier's default, or as many as fit in h1h2's bytes."""

    classifier: str
    variant: Variant
    buckets: int = 0

    def __str__(self) -> str:
        return f"{self.variant}{', equal bytes' * bool(self.buckets)}"


class Accuracy(NamedTuple):
    """Means over the shuffles. `error` is (1-ROCA)%."""

    arm: Arm
    error: float
    ham_lost: float
    spam_missed: float
    unsure: float
    against: Variant | None
    contrast: Contrast | None
    bytes_per_feature: int
    fullness: float
    microseconds: float


def bucket_bytes(classifier: str, variant: Variant) -> int:
    """Measured as the growth of the files, so that it holds for any store."""
    small, large = (blank_images(variant.recipe(classifier, size)) for size in (4096, 8192))
    return max(len(large[name]) - len(small[name]) for name in small) // 4096


def _arms() -> Iterator[Arm]:
    for classifier in CLASSIFIERS:
        for variant in VARIANTS:
            yield Arm(classifier, variant)
            gain = bucket_bytes(classifier, CRM114) / bucket_bytes(classifier, variant)
            if gain > 1:
                yield Arm(classifier, variant, int(gain * DEFAULT_BUCKETS[classifier]) | 1)


def measure_accuracy(messages: Sequence[Sample], seeds: range, track: Track) -> list[Accuracy]:
    def trial(arm: Arm, seed: int) -> Trial:
        return run_trial(arm.variant.recipe(arm.classifier, arm.buckets), messages, seed)

    def summarise(arm: Arm) -> Accuracy:
        ours = [trials[arm, seed] for seed in seeds]
        against = REFERENCES.get(arm.variant)
        theirs = [trials[Arm(arm.classifier, against), seed] for seed in seeds] if against else []
        verdicts, spam = np.array([t.run.verdicts for t in ours]), ours[0].run.spam
        return Accuracy(
            arm=arm,
            error=mean_error(ours),
            ham_lost=np.count_nonzero(verdicts[:, ~spam] == SPAM) / len(seeds),
            spam_missed=np.count_nonzero(verdicts[:, spam] == GOOD) / len(seeds),
            unsure=np.count_nonzero(verdicts == UNSURE) / len(seeds),
            against=against,
            contrast=contrast(ours, theirs) if theirs else None,
            bytes_per_feature=bucket_bytes(arm.classifier, arm.variant),
            fullness=float(np.mean([t.fullness for t in ours])),
            microseconds=min(t.scoring_time + t.learning_time for t in ours),
        )

    arms = list(_arms())
    jobs = {(arm, seed): partial(trial, arm, seed) for arm in arms for seed in seeds}
    trials = run_jobs(jobs, "Learning under each scheme", track)
    summaries = run_jobs({arm: partial(summarise, arm) for arm in arms}, "Comparing", track)
    return sorted(summaries.values(), key=lambda row: row.arm.classifier)


def show(page: Page, rows: Sequence[Accuracy], shuffles: int) -> None:
    page.heading("Accuracy")
    page.paragraph(
        f"Each classifier learns the corpus online, with its default settings, in {shuffles} "
        "shuffled orders; the figures are means. Each scheme is held against h1h2 with the same "
        "token hash, and h1h2 with mmh3 against CRM114's own. Intervals are 95%, from a paired "
        "bootstrap over messages and orders. With so many comparisons a few will miss zero by "
        f"chance, so a difference counts only beyond {STANDARD_ERRORS} standard errors and "
        f"{MATERIAL:.0%} of the reference. Buckets are equal in number, except in the rows that "
        "spend a smaller bucket's savings on more of them. In a full table, any change of keys "
        "changes what is groomed away, and with it some verdicts."
    )
    groups = {
        name: [row for row in rows if row.arm.classifier == name] for name in sorted(CLASSIFIERS)
    }
    _plot(page, groups)
    header = ("Scheme", "(1-ROCA)%", "Ham lost", "Spam missed", "Unsure")
    for classifier, group in groups.items():
        page.heading(classifier, 3)
        page.table(
            (*header, "Change in (1-ROCA)%", "Verdicts changed", "Outcome"),
            [
                (row.arm, f"{row.error:.4f}", *_errors(row), *contrast_cells(row.contrast))
                for row in group
            ],
        )
    page.csv(
        "accuracy",
        (
            *("classifier", "hash", "token_hash", "buckets", "one_minus_roca_percent"),
            *("ham_lost", "spam_missed", "unsure", "change", "low", "high", "verdicts_changed"),
        ),
        [
            (
                row.arm.classifier,
                *row.arm.variant,
                row.arm.buckets or None,
                row.error,
                *_errors(row),
            )
            + (
                (*row.contrast.difference, row.contrast.changed_verdicts)
                if row.contrast
                else (None,) * 4
            )
            for row in rows
        ],
    )


def _errors(row: Accuracy) -> tuple[float, float, float]:
    return row.ham_lost, row.spam_missed, row.unsure


def _plot(page: Page, groups: dict[str, list[Accuracy]]) -> None:
    compared = [row for group in groups.values() for row in group if row.contrast]
    labels = sorted({str(row.arm) for row in compared}, reverse=True)
    caption = "The change in (1-ROCA)% as a share of h1h2's, with its interval. Right is worse."
    with page.plot(caption, 3, "accuracy") as figure:
        panels = figure.subplot_mosaic([list(groups)], sharex=True, sharey=True)
        for row in compared:
            assert row.contrast
            reference = row.error - row.contrast.difference.value
            value, low, high = np.array(row.contrast.difference) / (reference or np.nan)
            place, axes = labels.index(str(row.arm)), panels[row.arm.classifier]
            axes.plot([low, high], [place, place], color=COLOURS[0])
            axes.plot(value, place, "o", color=COLOURS[0])
        for classifier, axes in panels.items():
            axes.axvline(0, color="black", linewidth=1)
            axes.set_yticks(range(len(labels)), labels)
            axes.locator_params("x", nbins=3)
            axes.xaxis.set_major_formatter("{x:+.0%}")
            axes.set_title(classifier)
