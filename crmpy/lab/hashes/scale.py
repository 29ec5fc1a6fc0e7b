"""Where 32 bits begin to hurt. Cutting keys short crowds them as a far larger corpus would."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from crmpy.engines.classic.model import ClassicModel
from crmpy.engines.interface import Model
from crmpy.lab.corpus import shuffled
from crmpy.lab.hashes.census import Words, distinct
from crmpy.lab.hashes.contrasts import WORSE, Contrast, contrast, contrast_cells
from crmpy.lab.hashes.variants import CRM114, H1, H1_MMH3, VARIANTS, Variant, ideal_loss
from crmpy.lab.jobs import Track, run_jobs
from crmpy.lab.metrics import ranking_error
from crmpy.lab.page import COLOURS, Page
from crmpy.lab.trials import Sample, Trial, run_trial

BITS = (12, 14, 16, 18, 20, 22, 24, 28, 32)
FULL_KEY = 64
PROJECTED_TO = 10**9
SHARES = (0.25, 0.5, 1.0)
# So many that nothing is groomed away, which leaves collisions as the only loss.
UNGROOMED_BUCKETS = 4_000_037


class Crowding(NamedTuple):
    """Features lost among the first so many, and among all when keys are cut to so many bits."""

    by_features: dict[int, int]
    by_bits: dict[int, int]


class Cut(NamedTuple):
    """OSB on keys of `bits` bits. `errors` is (1-ROCA)% after each of the SHARES of the corpus.

    32-bit keys are projected to be as crowded in a corpus of `projected_features`.
    """

    bits: int
    errors: list[float]
    contrast: Contrast | None
    projected_features: float | None


def measure_crowding(keys: Words) -> Crowding:
    sizes = sorted({len(keys) >> halvings for halvings in range(6)} - {0})
    return Crowding(
        {size: size - distinct(keys[:size]) for size in sizes},
        {bits: len(keys) - distinct(keys & (1 << bits) - 1) for bits in BITS},
    )


def measure_cuts(
    messages: Sequence[Sample], features: int, seeds: range, track: Track
) -> list[Cut]:
    def trial(bits: int, seed: int) -> Trial:
        def cut_keys(model: Model) -> None:
            assert isinstance(model, ClassicModel)
            model.classifier.scheme.first_mask = (1 << bits) - 1

        variant, adjust = (CRM114, None) if bits == FULL_KEY else (H1, cut_keys)
        return run_trial(variant.recipe(buckets=UNGROOMED_BUCKETS), messages, seed, adjust)

    def error(bits: int, seed: int, share: float) -> float:
        run = trials[bits, seed].run
        first = shuffled(len(messages), seed)[: int(share * len(messages))]
        both = 0 < run.spam[first].sum() < len(first)
        return ranking_error(run.scores[first], run.spam[first]) if both else np.nan

    def summarise(bits: int) -> Cut:
        errors = [float(np.mean([error(bits, seed, share) for seed in seeds])) for share in SHARES]
        if bits == FULL_KEY:
            return Cut(bits, errors, None, None)
        ours, theirs = ([trials[width, seed] for seed in seeds] for width in (bits, FULL_KEY))
        return Cut(bits, errors, contrast(ours, theirs), features * 2.0 ** (32 - bits))

    widths = (*BITS, FULL_KEY)
    jobs = {(bits, seed): partial(trial, bits, seed) for bits in widths for seed in seeds}
    trials = run_jobs(jobs, "Learning with shorter keys", track)
    jobs_after = {bits: partial(summarise, bits) for bits in widths}
    return list(run_jobs(jobs_after, "Comparing", track).values())


def widest_that_hurts(cuts: Sequence[Cut]) -> Cut | None:
    hurting = [cut for cut in cuts if cut.contrast and cut.contrast.outcome == WORSE]
    return max(hurting, key=lambda cut: cut.bits, default=None)


def projected_losses() -> dict[int, dict[str, float]]:
    """An ideal hash's, by the number of features."""
    sizes = PROJECTED_TO // 100, PROJECTED_TO // 10, PROJECTED_TO
    return {size: {f"{bits} bits": ideal_loss(size, bits) for bits in (32, 64)} for size in sizes}


def show_collisions(page: Page, crowding: Mapping[Variant, Crowding], features: int) -> None:
    page.heading("Scale")
    caption = (
        "Features lost as the corpus grows, and as keys are cut short. Marks are measured. The "
        "line is an ideal hash's, and the shaded part is projected."
    )
    with page.plot(caption, name="scale-collisions") as figure:
        growing, cut = figure.subplots(1, 2)
        for variant, marker in zip(VARIANTS, "o+sx.", strict=True):
            found = crowding[variant]
            style = {"marker": marker, "fillstyle": "none", "linestyle": ""}
            growing.plot(
                list(found.by_features),
                list(found.by_features.values()),
                label=str(variant),
                **style,
            )
            if variant in (H1, H1_MMH3):
                cut.plot(
                    BITS, list(found.by_bits.values()), color=growing.lines[-1].get_color(), **style
                )
        sizes = np.geomspace(min(crowding[H1].by_features), PROJECTED_TO)
        growing.plot(sizes, [ideal_loss(size, 32) for size in sizes], "k--", linewidth=1)
        growing.axvspan(features, PROJECTED_TO, color="#f0f0f0", zorder=0)
        growing.text(0.97, 0.05, "projected", ha="right", transform=growing.transAxes)
        growing.set(xscale="log", xlabel="true features")
        growing.legend(loc="upper left")
        widths = range(BITS[0], BITS[-1] + 1)
        cut.plot(widths, [ideal_loss(features, bits) for bits in widths], "k--", linewidth=1)
        cut.set(xlabel="bits in a key", xticks=BITS)
        for axes in growing, cut:
            axes.set_yscale("symlog", linthresh=1)
            axes.set(ylabel="features lost", ylim=(-0.3, 4 * axes.dataLim.ymax + 1))
    page.table(
        ("Features (projected)", "Lost by an ideal 32-bit key", "Share", "By a 64-bit key"),
        [
            (size, lost["32 bits"], f"{lost['32 bits'] / size:.2%}", lost["64 bits"])
            for size, lost in projected_losses().items()
        ],
    )


def show_cuts(page: Page, cuts: Sequence[Cut]) -> None:
    page.heading("Accuracy on shorter keys", 3)
    page.paragraph(
        "OSB learns with h1 cut to fewer bits, in a table too large to need grooming, and is held "
        "against h1h2. Each bit removed crowds the keys as twice the features would. The last "
        "column projects that onto 32 bits; it assumes that a larger corpus is otherwise alike, "
        "and that OSB learns the same share of it."
    )
    *short, full = cuts
    caption = "(1-ROCA)% on shorter keys, as the corpus grows. The dashed lines are h1h2's."
    with page.plot(caption, name="scale-accuracy") as figure:
        axes = figure.subplots()
        for part, (share, colour) in enumerate(zip(SHARES, COLOURS, strict=False)):
            errors = [cut.errors[part] for cut in short]
            axes.plot(BITS, errors, "o-", color=colour, label=f"{share:.0%} of the messages")
            axes.axhline(full.errors[part], color=colour, linestyle="--", linewidth=1)
        axes.set_yscale("symlog", linthresh=0.1)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set(xlabel="bits in a key", ylabel="(1-ROCA)%", xticks=BITS, ylim=(0, 100))
        axes.legend()
        above = axes.secondary_xaxis("top")
        above.set_xticks(
            BITS,
            [
                f"{cut.projected_features:.0e}".replace("e+0", "e").replace("e+", "e")
                for cut in short
            ],
        )
        above.set_xlabel("features at which 32 bits are as crowded (projected)")
    page.table(
        ("Bits", "(1-ROCA)%", "Change", "Verdicts changed", "Outcome", "Features (projected)"),
        [
            (
                cut.bits,
                f"{cut.errors[-1]:.4f}",
                *contrast_cells(cut.contrast),
                cut.projected_features,
            )
            for cut in reversed(cuts)
        ],
    )
