"""Learning and classifying raw text by file name, with flags as CRM114's statements take them."""

from collections.abc import Sequence
from typing import Any, BinaryIO

from crmpy.crm114.programs.css_reading import read_stores
from crmpy.crm114.programs.css_writing import updating
from crmpy.engines.classic.classifier import MOST_BYTES, TextClassifier
from crmpy.errors import CrmpyError, InputError
from crmpy.guard.isolation import Failure, Watch, run_watched
from crmpy.mailfilter.mailfilter_cf import classifier_and_flags
from crmpy.settings import Recipe

REFUTE = "refute"
# The guard's time is meant for mail, of which only the start is read. Here every byte is, and
# learning into a full table grooms it at nearly every feature.
_TIME_FACTOR = 64


def learn(source: BinaryIO, path: str, flags: str, choices: dict[str, Any]) -> None:
    words = flags.lower().split()
    classifier = TextClassifier(_recipe([word for word in words if word != REFUTE], choices))
    text = _read(source)

    def work(watch: Watch) -> None:
        with updating(classifier, [path]) as (store,):
            watch.start(0, _TIME_FACTOR * len(text))
            classifier.learn(text, store, REFUTE in words)
            watch.stop()

    if isinstance(failure := run_watched(work), Failure):
        raise CrmpyError(f"{path}: the classifier could not learn the text: {failure.reason}")


def classify(
    source: BinaryIO,
    paths: Sequence[str],
    against: Sequence[str],
    flags: str,
    choices: dict[str, Any],
) -> str:
    classifier = TextClassifier(_recipe(flags.lower().split(), choices))
    stores = read_stores(classifier, [*paths, *against])
    text = _read(source)

    def work(watch: Watch) -> str:
        watch.start(0, _TIME_FACTOR * len(text))
        return classifier.classify(text, stores).text(len(paths))

    if isinstance(statistics := run_watched(work), Failure):
        raise CrmpyError(f"the classifier could not score the text: {statistics.reason}")
    return statistics


def _recipe(words: list[str], choices: dict[str, Any]) -> Recipe:
    classifier, flags = classifier_and_flags(words)
    return Recipe(classifier, flags=flags, **choices)


def _read(source: BinaryIO) -> bytes:
    text = source.read(MOST_BYTES + 1)
    if len(text) > MOST_BYTES:
        raise InputError(f"the text is longer than {MOST_BYTES:,} bytes, which is CRM114's limit")
    return text
