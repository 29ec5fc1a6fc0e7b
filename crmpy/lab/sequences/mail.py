"""Does the order of a message's headers tell spam from ham, and does it add to the default?"""

from collections.abc import Callable
from functools import partial
from itertools import groupby, islice

import numpy as np

from crmpy.hamming import SequenceMemory
from crmpy.lab.corpus import Corpus
from crmpy.lab.jobs import Track, run_jobs
from crmpy.lab.metrics import Flags, Reals, paired_difference, ranking_error
from crmpy.lab.page import Page
from crmpy.lab.trials import in_words, run_trial, samples_of
from crmpy.mail.mime.fields import split_message
from crmpy.settings import Recipe

Order = tuple[str, ...]

# Scoring slows with every order learned, so these bound the time.
MOST_MESSAGES = 3000
MOST_HEADERS = 40
BLOCKS = 40
SEED = 1
WEIGHTS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)


def header_order(message: bytes) -> Order:
    """The names of the headers between a start and an end mark, a run of one name as one."""
    runs = groupby(name.decode("latin-1") for name, _ in split_message(message)[0])
    return (":start", *(name for name, _ in islice(runs, MOST_HEADERS)), ":end")


def surprises(orders: list[Order], to_learn: Flags) -> Reals:
    """The mean bits of surprise in each order, from the orders to learn in the earlier blocks."""
    # There are few header names, so a small memory will do. The cutoff saves time.
    memory = SequenceMemory(columns=4096, active=16, gated=False, cutoff=0.5)
    bits = np.empty(len(orders))
    for block in np.array_split(np.arange(len(orders)), BLOCKS):
        costs = {order: np.mean(memory.surprise(order)) for order in {orders[at] for at in block}}
        for at in block:
            bits[at] = costs[orders[at]]
            if to_learn[at]:
                memory.learn(orders[at])
    return bits


def section(page: Page, corpus: Corpus, track: Track) -> dict[str, object] | None:
    samples = samples_of(islice(corpus.in_order(SEED), MOST_MESSAGES))
    labelled = [(header_order(sample.message), sample.spam) for sample in samples]
    orders, spam = [order for order, _ in labelled], np.array([label for _, label in labelled])
    early, late = slice(len(spam) // 2), slice(len(spam) // 2, None)
    if len(set(orders)) < 2 or len(set(spam[early])) < 2 or len(set(spam[late])) < 2:
        page.finding(
            f"{corpus.name} cannot show whether the order of headers helps",
            "That needs headers in more than one order, and both classes in each half of the mail.",
        )
        return None
    jobs: dict[str, Callable[[], Reals]] = {
        "ham": partial(surprises, orders, ~spam),
        "spam": partial(surprises, orders, spam),
        "fused": lambda: run_trial(Recipe(), samples, None).run.scores,
    }
    done = run_jobs(jobs, "Header orders", track)
    fused, by_order = done["fused"], done["spam"] - done["ham"]
    unit = by_order * fused[early].std() / (by_order[early].std() or 1)
    weight = min(WEIGHTS, key=lambda w: ranking_error((fused + w * unit)[early], spam[early]))
    scores = {"header order": by_order, "fused": fused, "both": fused + weight * unit}
    errors = {name: ranking_error(score[late], spam[late]) for name, score in scores.items()}
    change = paired_difference(scores["both"][None, late], fused[None, late], spam[late])
    page.finding(
        f"Adding the order of headers to fused makes {in_words(change)} on {corpus.name}",
        f"Alone it has a (1-ROCA)% of {errors['header order']:.3f}, against {errors['fused']:.4f}"
        f" for fused. Adding it changes that by {change:+.4f}.",
    )
    page.heading("On mail")
    page.paragraph(
        "One memory for each class, of 4,096 columns with a cutoff of 0.5, learns the order of"
        f" headers in {len(spam):,} shuffled messages of {corpus.name}, in {BLOCKS} blocks that are"
        " scored before they are learned. A message's score is its surprise to the spam memory"
        " less that to the ham memory. The first half of the mail chose its weight,"
        f" {weight} of fused's spread; the figures are for the second half."
    )
    page.table(("Score", "(1-ROCA)%"), errors.items())
    with page.plot("Surprise, in mean bits a header, for the second half of the mail.") as figure:
        axes = figure.subplots()
        for name, members in (("ham", ~spam[late]), ("spam", spam[late])):
            across, up = done["ham"][late][members], done["spam"][late][members]
            axes.plot(across, up, ".", markersize=3, alpha=0.5, label=name)
        axes.set(xlabel="To the ham memory", ylabel="To the spam memory")
        axes.legend(markerscale=3)
    return {"corpus": corpus.name, "errors": errors, "weight": weight, "change": change}
