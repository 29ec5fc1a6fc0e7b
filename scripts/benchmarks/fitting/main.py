"""The command line of scripts/fit."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from benchmarks.fitting.regressions import fit
from benchmarks.fitting.samples import Sample, samples_of
from benchmarks.harness import Bench, print_table
from benchmarks.mailmaking import lives
from benchmarks.mailmaking.mailboxes import VARIED
from benchmarks.mailmaking.sets import LISTS
from crmpy.engines.fused import weights as weights_module
from crmpy.engines.fused.decision import SPAM_THRESHOLD, Measurements, Terms, decide


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Fit the default classifier's decision, on the corpora in $CRMPY_CORPORA."
    )
    parser.add_argument("--dry-run", action="store_true", help="report, but write nothing")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="crmpy-fit-") as scratch:
        bench = Bench(Path(scratch))
        fitting = [life for name in VARIED + LISTS for life in lives.for_fitting(bench, name)]
        trying = [
            life
            for name in VARIED
            for seed in lives.SEEDS
            for life in lives.first_weeks(bench, name, seed)
        ]
        trying += [lives.narrow(bench, name, seed) for name in LISTS for seed in (1, 2)]
        samples, trials = samples_of(fitting), samples_of(trying)
    _report(samples, trials)
    source = _source(fit(samples))
    print(source)
    if not options.dry_run:
        Path(weights_module.__file__).write_text(source)


def _source(weights: dict[str, Terms]) -> str:
    lines = [f'"""{weights_module.__doc__}"""', "", "WEIGHTS = {"]
    for name, terms in weights.items():
        lines += [
            f'    "{name}": {{',
            *(f'        "{k}": {v},' for k, v in terms.items()),
            "    },",
        ]
    return "\n".join([*lines, "}", ""])


def _junked(mail: Sequence[Measurements], weights: dict[str, Terms]) -> float:
    return mean([round(decide(it, weights), 2) <= SPAM_THRESHOLD for it in mail])


def _report(samples: Sequence[Sample], trials: Sequence[Sample]) -> None:
    without = {
        corpus: fit([sample for sample in samples if sample.corpus != corpus])
        for corpus in {trial.corpus for trial in trials}
    }

    def cell(name: str, spam: int | None = None) -> str:
        chosen = [it for it in trials if it.mailbox == name and spam in (None, it.size[1])]
        weights = without[chosen[0].corpus]
        caught = mean(_junked(trial.spam, weights) for trial in chosen)
        lost = mean(
            max(_junked(mail, weights) for mail in trial.strangers or [trial.ham])
            for trial in chosen
        )
        return f"{caught:.0%}, {lost:.2%}"

    print_table(
        "The first week, with each corpus fitted without itself",
        ["Mailbox", *(f"{count} spam" for count in lives.SPAM_COUNTS)],
        [(name, *(cell(name, count) for count in lives.SPAM_COUNTS)) for name in VARIED],
        "Spam caught, and good mail lost, by the decision alone.",
    )
    print_table(
        "One list, likewise",
        ["List", "Its spam caught, and the worst kind of other good mail lost"],
        [(name, cell(name)) for name in LISTS],
    )
