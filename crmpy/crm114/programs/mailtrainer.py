"""mailtrainer.crm: learn from folders, naming and skipping mail that breaks the classifier."""

from __future__ import annotations

import os
from collections.abc import Container
from typing import TYPE_CHECKING

from crmpy.crm114.programs import trainer_report as report
from crmpy.crm114.programs.backends import CssBackend, open_backend
from crmpy.crm114.programs.installation import Installation, warn, write_all
from crmpy.crm114.programs.trainer_examples import Example, listing
from crmpy.crm114.programs.trainer_files import Timer
from crmpy.crm114.programs.trainer_run import TrainingRun
from crmpy.errors import InputError
from crmpy.guard.isolation import Failure, Watch, isolated
from crmpy.guard.restarting import run_restarting

if TYPE_CHECKING:
    from crmpy.crm114.programs.backends import Backend


def run(installation: Installation) -> None:
    flags = installation.flags
    if "SET" in (flags.get("good", "SET"), flags.get("spam", "SET")):
        raise InputError("mailtrainer.crm needs both --good=DIR/ and --spam=DIR/")
    examples = listing(flags["good"], False) + listing(flags["spam"], True)
    backend = open_backend(installation, ("goodcss", "spamcss"))
    training = TrainingRun(installation, flags, backend, _print)

    def attempt(watch: Watch, failed: Container[int]) -> None:
        skipped = {example for number, example in enumerate(examples) if number in failed}
        training.train(examples, _WatchTimer(watch, examples), skipped)

    def on_failure(number: int, why: str) -> None:
        _skip(examples[number].path, f"{why}; starting again without it")

    if isinstance(backend, CssBackend):
        run_restarting(attempt, on_failure)
    else:  # A database guards its own training.
        training.train(examples, Timer(), on_skip=_skip)
    if "validate" in flags:
        held_out = list(filter(training.held_out, examples))
        _print(report.validation(flags["validate"], _scored(backend, held_out)))


class _WatchTimer(Timer):
    """It also tells the parent process which example is in hand."""

    def __init__(self, watch: Watch, examples: list[Example]) -> None:
        self._watch = watch
        self._numbers = {example: number for number, example in enumerate(examples)}

    def start(self, example: Example, size: int) -> None:
        self._watch.start(self._numbers[example], size)

    def stop(self) -> None:
        self._watch.stop()


def _scored(backend: Backend, examples: list[Example]) -> list[tuple[Example, float]]:
    def score(batch: list[Example]) -> list[float]:
        return [backend.trainer_pr(example.read()) for example in batch]

    scored = []
    for example, pr in isolated(score, examples, lambda example: os.path.getsize(example.path)):
        if isinstance(pr, Failure):
            _skip(example.path, pr.reason)
        else:
            scored.append((example, pr))
    return scored


def _skip(path: str, why: str) -> None:
    warn(InputError(f"skipped {path}: {why}"))


def _print(text: str) -> None:
    # A report that nobody reads is no reason to stop half way through the training.
    try:
        write_all(1, os.fsencode(text))
    except OSError:
        pass
