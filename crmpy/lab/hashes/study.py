"""Taking all of the hash report's measurements."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

from crmpy.lab.corpus import Corpus, shuffled
from crmpy.lab.evaluation import FEW, one_class
from crmpy.lab.hashes.accuracy import Accuracy, measure_accuracy
from crmpy.lab.hashes.avalanche import Avalanches, measure_avalanches
from crmpy.lab.hashes.census import Census
from crmpy.lab.hashes.collisions import Collisions, count_collisions
from crmpy.lab.hashes.cost import measure_hashing
from crmpy.lab.hashes.hard_tokens import FAMILIES, hard_texts
from crmpy.lab.hashes.lookups import FEWEST_FEATURES, Lookups, measure_lookups
from crmpy.lab.hashes.scale import Crowding, Cut, measure_crowding, measure_cuts
from crmpy.lab.hashes.variants import H1, VARIANTS, Variant
from crmpy.lab.jobs import Track, run_jobs
from crmpy.lab.trials import Sample, samples_of
from crmpy.settings import Settings


class Study(NamedTuple):
    """`accuracy` and `cuts` are empty if `no_accuracy` gives a reason."""

    corpus: str
    messages: int
    messages_in_corpus: int
    shuffles: int
    no_accuracy: str
    collisions: dict[Variant, Collisions]
    hard_tokens: dict[str, dict[Variant, Collisions]]
    lookups: dict[Variant, Lookups]
    crowding: dict[Variant, Crowding]
    avalanche: Avalanches
    hashing_microseconds: dict[Variant, float]
    accuracy: list[Accuracy]
    cuts: list[Cut]


def run_study(corpus: Corpus, track: Track, shuffles: int, most_messages: int) -> Study:
    chosen = set(shuffled(len(corpus), 0)[:most_messages])
    mail = enumerate(track(corpus, "Reading", len(corpus)))
    messages = samples_of(item for place, item in mail if place in chosen)
    texts = [item.message[: Settings.decision_length] for item in messages]
    counts = _count(texts, track)
    collisions = {variant: counts[variant][0] for variant in VARIANTS}
    no_accuracy = _why_no_accuracy(corpus, messages)
    seeds = range(1, shuffles + 1)
    features = collisions[H1].features
    return Study(
        corpus=corpus.name,
        messages=len(messages),
        messages_in_corpus=len(corpus),
        shuffles=shuffles,
        no_accuracy=no_accuracy,
        collisions=collisions,
        hard_tokens={family: counts[family] for family in FAMILIES},
        lookups={variant: counts[variant][1] for variant in VARIANTS if counts[variant][1]},
        crowding={variant: counts[variant][2] for variant in VARIANTS},
        avalanche=counts["avalanche"],
        hashing_microseconds=measure_hashing(texts),
        accuracy=[] if no_accuracy else measure_accuracy(messages, seeds, track),
        cuts=[] if no_accuracy else measure_cuts(messages, features, seeds, track),
    )


def _count(texts: list[bytes], track: Track) -> dict[Hashable, Any]:
    """All that needs no labels. The census is freed on return, before the models need room."""
    census = Census(track(texts, "Finding the true features", len(texts)))

    def on_mail(variant: Variant) -> tuple[Collisions, Lookups | None, Crowding]:
        hashes, keys = census.hashed(variant)
        lookups = measure_lookups(variant, keys) if len(keys) >= FEWEST_FEATURES else None
        return count_collisions(census, variant, hashes, keys), lookups, measure_crowding(keys)

    def on_hard_tokens(family: str) -> dict[Variant, Collisions]:
        hard = Census(hard_texts(family))
        return {v: count_collisions(hard, v, *hard.hashed(v)) for v in VARIANTS}

    jobs: dict[Hashable, Callable[[], Any]] = {
        **{family: partial(on_hard_tokens, family) for family in FAMILIES},
        **{variant: partial(on_mail, variant) for variant in VARIANTS},
        "avalanche": measure_avalanches,
    }
    return run_jobs(jobs, "Counting collisions", track)


def _why_no_accuracy(corpus: Corpus, messages: list[Sample]) -> str:
    if len(set(corpus.labels)) < 2:
        return f"{one_class(corpus)}."
    spam = sum(item.spam for item in messages)
    if min(spam, len(messages) - spam) < FEW:
        return (
            f"With {spam:,} spam and {len(messages) - spam:,} ham, this corpus is too small to "
            f"conclude from: accuracy needs {FEW} of each."
        )
    return ""
