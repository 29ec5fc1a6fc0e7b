"""What a sequence memory recalls, and how much it can hold before recall is noise."""

from functools import partial
from itertools import takewhile

import numpy as np

from crmpy.hamming import SequenceMemory
from crmpy.hamming.bits import random_numbers
from crmpy.lab.jobs import Track, run_jobs
from crmpy.lab.page import Page

SEEDS = 500
MEMORIES = {
    "ungated": partial(SequenceMemory, gated=False),
    "gated": partial(SequenceMemory),
    "cutoff 0.5": partial(SequenceMemory, cutoff=0.5),
}
ALPHABETS = (26, 1000)
SHORT = 8
SIZES = tuple(2**power for power in range(2, 11))
QUESTIONS = {"length": "Length of one sequence", "number": f"Number of sequences of {SHORT}"}
LEAST_STEPS = 256
RELIABLE = 0.9


def _example(seed: int) -> SequenceMemory:
    memory = SequenceMemory(seed=seed)
    memory.learn("ABCDE")
    memory.learn("XBCYZ")
    return memory


def table(page: Page) -> dict[str, object]:
    memory = _example(0)
    predictions = {cue: list(memory.predictions(cue, 4)) for cue in "AXBCDYEZ"}
    weights = [list(_example(seed).predictions("A", 3))[-1]["D"] for seed in range(SEEDS)]
    mean, (low, high) = float(np.mean(weights)), np.quantile(weights, [0.01, 0.99])
    page.finding(
        f"The context picks the right branch with a weight of {mean:.2f}",
        f"That is D, three steps from the cue A, over {SEEDS} seeds; 98% lie from {low:.2f} to"
        f" {high:.2f}. The published 0.87 is one such draw.",
    )
    page.heading("After learning A B C D E and X B C Y Z")
    rows = [
        [cue, *map(_mixture, steps), *[None] * (4 - len(steps))]
        for cue, steps in predictions.items()
    ]
    page.table(("Cue", "Step 1", "Step 2", "Step 3", "Step 4"), rows, labels=5)
    return {"predictions": predictions, "right_branch": {"mean": mean, "low": low, "high": high}}


def _mixture(names: dict[str, float]) -> str:
    if len(names) == 1:
        return next(iter(names))
    return ", ".join(f"{weight:.2f} {name}" for name, weight in names.items())


def _share_right(kind: str, alphabet: int, question: str, size: int) -> float:
    """The share of steps whose likeliest symbol is right, running free from each first symbol."""
    number, length = (1, size) if question == "length" else (size, SHORT)
    right: list[bool] = []
    seed = 0
    while len(right) < LEAST_STEPS:
        seed += 1
        memory = MEMORIES[kind](seed=seed)
        sequences = (random_numbers(number * length, seed) % alphabet).astype(str)
        cued = list(enumerate(sequences.reshape(number, length).tolist()))
        for cue, sequence in cued:
            memory.learn([f"cue {cue}", *sequence])
        for cue, sequence in cued[: max(1, LEAST_STEPS // length)]:
            recalled = memory.predictions([f"cue {cue}"], length)
            right += [next(iter(next(recalled, {})), None) == symbol for symbol in sequence]
    return float(np.mean(right))


def _limit(shares: list[float]) -> str:
    held = len(list(takewhile(lambda share: share >= RELIABLE, shares)))
    if held == len(SIZES):
        return f"{SIZES[-1]:,} or more"
    return f"{SIZES[held - 1]:,}" if held else f"under {SIZES[0]}"


def limits(page: Page, track: Track) -> dict[str, object]:
    cases = [(kind, alphabet) for kind in MEMORIES for alphabet in ALPHABETS]
    jobs = {
        (*case, question, size): partial(_share_right, *case, question, size)
        for size in reversed(SIZES)
        for case in cases
        for question in QUESTIONS
    }
    done = run_jobs(jobs, "Limits of recall", track)
    shares = {
        case: {question: [done[*case, question, size] for size in SIZES] for question in QUESTIONS}
        for case in cases
    }
    held = {case: [_limit(row) for row in shares[case].values()] for case in cases}
    few, many = ALPHABETS
    page.finding(
        f"As published, over {few} symbols, recall holds for a length of {held['ungated', few][0]},"
        f" or for {held['ungated', few][1]} sequences of {SHORT}",
        f"Over {many:,} symbols the limits are {' and '.join(held['ungated', many])}. With a cutoff"
        f" on weak rules, those for {few} symbols are {' and '.join(held['cutoff 0.5', few])}.",
    )
    page.heading("How long, and how many?")
    page.paragraph(
        "Each random sequence starts with a cue of its own, from which the memory runs free. Two"
        " occurrences of a symbol share a tenth of their cells, so at each step some weight leaks"
        " to every other occurrence. Ungated is the memory as published, where weight also leaks"
        " through columns that symbols share by chance. A cutoff silences rules below half the"
        f" strongest. The table gives the last size tried at which {RELIABLE:.0%} of steps are"
        " right."
    )
    page.table(("Memory", "Symbols", *QUESTIONS.values()), [(*case, *held[case]) for case in cases])
    for alphabet in ALPHABETS:
        with page.plot(f"Recall with {alphabet:,} symbols to draw from.", 3) as figure:
            for axes, question in zip(figure.subplots(1, 2), QUESTIONS, strict=True):
                for kind, style in zip(MEMORIES, ("o-", "s--", ".:"), strict=True):
                    axes.semilogx(SIZES, shares[kind, alphabet][question], style, label=kind)
                axes.set(xlabel=QUESTIONS[question], ylabel="Share of steps right", ylim=(0, 1.05))
                axes.set_xticks(SIZES, map(str, SIZES))
                axes.minorticks_off()
            axes.legend()
    rows = [{"memory": kind, "symbols": count, **shares[kind, count]} for kind, count in cases]
    return {"sizes": SIZES, "share_right": rows}
