"""One run of mailtrainer: its passes and orders, training only what the model is not sure of.

mailreaver runs this for one message, so what only some flags need is imported where they are read.
"""

from __future__ import annotations

import os

from crmpy.crm114.programs import trainer_report as report
from crmpy.crm114.programs.backends import CssBackend
from crmpy.crm114.programs.css_writing import updating
from crmpy.crm114.programs.trainer_examples import Example, by_label, mixed, paired
from crmpy.crm114.programs.trainer_files import Timer, TrainingFiles
from crmpy.errors import InputError
from crmpy.mailfilter.mailfilter_cf import finite_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterator

    from crmpy.crm114.programs.backends import Backend
    from crmpy.crm114.programs.installation import Installation
    from crmpy.mail.stores.skips import OnSkip

# --worst has no end of its own when some message can never be learned well enough.
MOST_WORST_LESSONS_PER_FILE = 10


def train_one(
    installation: Installation, backend: Backend, path: str, text: bytes, spam: bool
) -> str:
    """Train as mailreaver has mailtrainer do it, and return the report."""
    example = Example(path, path, spam, text)
    empty = os.path.join(os.path.dirname(os.path.dirname(path)), "empty", "")
    flags = {"spam": path, "good": empty} if spam else {"spam": empty, "good": path}
    lines: list[str] = []
    TrainingRun(installation, flags, backend, lines.append).train([example], Timer())
    return "".join(lines)


class TrainingRun:
    def __init__(
        self,
        installation: Installation,
        flags: dict[str, str],
        backend: Backend,
        say: Callable[[str], None],
    ) -> None:
        self.flags = flags
        self.backend = backend
        self.say = say
        self.thick = self._number("thick", installation.config.thick_threshold)
        self.passes = self._number("repeat", 1)
        self.longest_streak = self._number("streak", 10_000)
        self.streak = 0
        self._skipped: Container[Example] = ()
        self.held_out: Callable[[Example], bool] = lambda _: False
        if "validate" in flags:
            from crmpy.mailfilter.posix_regex import PosixPattern

            pattern = PosixPattern(os.fsencode(flags["validate"]), where="--validate")
            self.held_out = lambda example: pattern.found_in(os.fsencode(example.name))
        self.heading = report.heading(flags, installation.config, isinstance(backend, CssBackend))

    def _number(self, flag: str, default: float) -> float:
        if flag not in self.flags:
            return default
        if (number := finite_number(self.flags[flag])) is None:
            raise InputError(f"--{flag} takes a number, not {self.flags[flag]!r}")
        return number

    def train(
        self,
        examples: list[Example],
        timer: Timer,
        skipped: Container[Example] = (),
        on_skip: OnSkip | None = None,
    ) -> None:
        """`skipped` broke the classifier in an earlier try. A database tells `on_skip` of such."""
        if "collapse" not in self.flags:
            self.say(self.heading)
        self._skipped = skipped
        if isinstance(backend := self.backend, CssBackend):
            with updating(backend.classifier, backend.paths) as stores:
                self._train_files(TrainingFiles(backend, stores, timer), examples)
        else:
            learned = mixed(list(filter(self._is_learned, examples)))
            self.say(report.outcomes(backend.train_all(learned, on_skip)))

    def _is_learned(self, example: Example) -> bool:
        return not self.held_out(example) and example not in self._skipped

    def _train_files(self, files: TrainingFiles, listed: list[Example]) -> None:
        good, spam = by_label(listed)
        examples = list(filter(self._is_learned, listed))
        if "worst" in self.flags:
            self._train_worst(files, examples)
        elif "random" in self.flags:
            import random

            random.shuffle(examples)
            self._train_rounds(files, self._passes([[example] for example in examples]))
        elif "reload" in self.flags:
            self._train_rounds(files, self._reloading(good, spam))
        else:
            self._train_rounds(files, self._passes(paired(good, spam)))

    def _passes(self, rounds: list[list[Example]]) -> Iterator[list[Example]]:
        done = 0
        while done < self.passes:
            self.say(report.NEW_PASS)
            yield from rounds
            done += 1
        self.say(report.finished(done))

    def _reloading(self, good: list[Example], spam: list[Example]) -> Iterator[list[Example]]:
        """A list that is used up starts again, at most one a round, and counts as half a pass."""
        self.say(report.NEW_PASS)
        lists = {"good": good, "spam": spam}
        taken = dict.fromkeys(lists, 0)
        restarts = 0
        while True:
            yield [lists[label][at] for label, at in taken.items() if at < len(lists[label])]
            taken = {label: at + 1 for label, at in taken.items()}
            if used_up := [label for label, at in taken.items() if at >= len(lists[label])]:
                restarts += 1
                if restarts >= 2 * self.passes:
                    return
                self.say(report.repeating(used_up[0]))
                taken[used_up[0]] = 0

    def _train_rounds(self, files: TrainingFiles, rounds: Iterator[list[Example]]) -> None:
        for examples in rounds:
            for example in examples:
                if self._is_learned(example):
                    self._train(files, example)
            if self.streak > self.longest_streak:
                self.say(report.streak(self.streak))
                return

    def _train(self, files: TrainingFiles, example: Example) -> None:
        # Under --worst the original learns the message as it is, with no decoding or rewrites.
        step = files.train(example, self.thick, raw="worst" in self.flags)
        self.streak = 0 if step.learned else self.streak + 1
        self.say(report.lesson(example, step, self.flags))

    def _train_worst(self, files: TrainingFiles, examples: list[Example]) -> None:
        count = max(int(self._number("worst", 1)), 1)
        for label in (False, True):
            first = next((example for example in examples if example.spam == label), None)
            # Files that know nothing yet would rank every message alike.
            if first and files.margin(first) == 0:
                files.learn(first)
        for _ in range(0, MOST_WORST_LESSONS_PER_FILE * len(examples), count):
            margins = {example: files.margin(example) for example in examples}
            worst = sorted(examples, key=margins.__getitem__)[:count]
            if margins[worst[0]] >= self.thick:
                self.say(report.ALL_LEARNED)
                return
            for example in worst:
                self._train(files, example)
            if self.streak >= len(worst):
                break
        self.say(report.GAVE_UP)
