"""Learning and classifying raw text by file name, with flags as CRM114's statements take them."""

from collections.abc import Sequence
from typing import Any, BinaryIO

from crmpy.crm114.programs.css_reading import read_stores
from crmpy.crm114.programs.css_writing import updating
from crmpy.engines.classic.classifier import MOST_BYTES, TextClassifier
from crmpy.errors import InputError, SettingsError
from crmpy.settings.recipe import FLAGS, Recipe

CLASSIFIERS = ("osb", "markovian", "osbf", "winnow")
REFUTE = "refute"


def learn(source: BinaryIO, path: str, flags: str, choices: dict[str, Any]) -> None:
    words = flags.lower().split()
    classifier = TextClassifier(_recipe([word for word in words if word != REFUTE], choices))
    text = _read(source)
    with updating(classifier, [path]) as (store,):
        classifier.learn(text, store, REFUTE in words)


def classify(
    source: BinaryIO,
    paths: Sequence[str],
    against: Sequence[str],
    flags: str,
    choices: dict[str, Any],
) -> str:
    classifier = TextClassifier(_recipe(flags.lower().split(), choices))
    stores = read_stores(classifier, [*paths, *against])
    return classifier.classify(_read(source), stores).text(len(paths))


def _recipe(words: list[str], choices: dict[str, Any]) -> Recipe:
    for word in words:
        if word not in CLASSIFIERS + FLAGS:
            known = ", ".join(CLASSIFIERS + FLAGS)
            raise SettingsError(f"the flag {word!r} is not one of {known} and, to learn, {REFUTE}")
    named = [name for name in CLASSIFIERS if name in words]
    if len(named) > 1:
        raise SettingsError(f"the flags name more than one classifier: {' and '.join(named)}")
    flags = " ".join(word for word in words if word in FLAGS)
    return Recipe(named[0] if named else "markovian", flags=flags, **choices)


def _read(source: BinaryIO) -> bytes:
    text = source.read(MOST_BYTES + 1)
    if len(text) > MOST_BYTES:
        raise InputError(f"the text is longer than {MOST_BYTES:,} bytes, which is CRM114's limit")
    return text
