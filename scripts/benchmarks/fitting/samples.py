"""Living lives, and noting how the filter measures each later message."""

import copyreg
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from benchmarks.mailmaking.lives import Life
from crmpy import engines
from crmpy.cli.progress import track
from crmpy.engines.fused.decision import Measurements
from crmpy.engines.fused.model import FusedModel
from crmpy.lab.jobs import run_jobs
from crmpy.settings import Settings

MOST_OF_A_KIND = 100

_FIELDS = [name for name in dir(Measurements) if not name.startswith("_")]


def _measurements(*values: object) -> Measurements:
    it = Measurements()
    for name, value in zip(_FIELDS, values, strict=True):
        setattr(it, name, value)
    return it


# Workers send these back, and a compiled class cannot be pickled by itself.
copyreg.pickle(Measurements, lambda it: (_measurements, tuple(getattr(it, k) for k in _FIELDS)))


class Sample(NamedTuple):
    """The measurements of one life's later mail. Each kind of stranger has a list."""

    kind: str
    mailbox: str
    corpus: str
    size: tuple[int, int]
    ham: list[Measurements]
    spam: list[Measurements]
    strangers: list[list[Measurements]]


def samples_of(lives: Sequence[Life]) -> list[Sample]:
    jobs = {at: partial(_sample, life) for at, life in enumerate(lives)}
    return list(run_jobs(jobs, "Lives", track).values())


def _sample(life: Life) -> Sample:
    settings = Settings()
    model = FusedModel(settings, engines.blank_images(settings.recipe), None)
    for message, spam in life.training:
        model.learn(message, spam)

    def measured(messages: Sequence[bytes]) -> list[Measurements]:
        found = []
        for message in messages:
            model.extractor.extract(message, False)
            found.append(model.scorer.measure())
        return found

    ham, junk = ([one for one, spam in life.later if spam == label] for label in (False, True))
    kinds = [mail[:: 1 + len(mail) // MOST_OF_A_KIND] for mail in life.strangers.values()]
    names = life.kind, life.mailbox.name, life.mailbox.corpus
    return Sample(*names, life.size, measured(ham), measured(junk), list(map(measured, kinds)))
