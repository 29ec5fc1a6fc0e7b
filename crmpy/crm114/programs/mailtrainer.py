"""mailtrainer.crm: learn from folders, training only what the model is not yet sure of.

mailreaver runs this for one message, so what only some flags need is imported where they are read.
"""

from __future__ import annotations

import os

from crmpy.crm114.programs import trainer_report as report
from crmpy.crm114.programs.css_writing import updating
from crmpy.crm114.programs.installation import write_all
from crmpy.crm114.programs.judges import CssJudge, open_judge
from crmpy.crm114.programs.trainer_examples import Example, listing, mixed, paired
from crmpy.engines.classic.thick import Step, reaver_pr, thick_step
from crmpy.errors import InputError
from crmpy.mailfilter.script_text import trainer_text, without_echo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from crmpy.crm114.programs.installation import Installation
    from crmpy.crm114.programs.judges import Judge
    from crmpy.engines.classic.stores.store import Store

# --worst has no end of its own when some message can never be learned well enough.
MOST_WORST_LESSONS_PER_FILE = 10


def run(installation: Installation) -> None:
    flags = installation.flags
    if "SET" in (flags.get("good", "SET"), flags.get("spam", "SET")):
        raise InputError("mailtrainer.crm needs both --good=DIR/ and --spam=DIR/")
    good, spam = listing(flags["good"], False), listing(flags["spam"], True)
    judge = open_judge(installation, ("goodcss", "spamcss"))
    _Run(installation, flags, judge, _print).train(good, spam)


def train_one(installation: Installation, judge: Judge, path: str, text: bytes, spam: bool) -> str:
    """Train as mailreaver has mailtrainer do it, and return the report."""
    example = Example(path, path, spam, text)
    empty = os.path.join(os.path.dirname(os.path.dirname(path)), "empty", "")
    flags = {"spam": path, "good": empty} if spam else {"spam": empty, "good": path}
    lines: list[str] = []
    _Run(installation, flags, judge, lines.append).train(
        [] if spam else [example], [example] if spam else []
    )
    return "".join(lines)


def _print(text: str) -> None:
    # A report that nobody reads is no reason to stop half way through the training.
    try:
        write_all(1, os.fsencode(text))
    except OSError:
        pass


class _Files:
    """A judge's two files, open for training."""

    def __init__(self, judge: CssJudge, stores: list[Store]) -> None:
        self._classifier = judge.classifier
        self._settings = judge.settings
        self._stores = stores
        # The original creates its files this way, and so counts one more document on every run.
        for store in stores:
            self._classifier.learn(b"\n", store)

    def _text(self, example: Example) -> bytes:
        return without_echo(trainer_text(example.read(), self._settings), self._settings.recipe)

    def train(self, example: Example, thick: float, raw: bool) -> Step:
        text = example.read()[: self._settings.decision_length] if raw else self._text(example)
        return thick_step(self._classifier, text, self._stores, example.spam, thick)

    def learn(self, example: Example) -> None:
        self._classifier.learn(self._text(example), self._stores[example.spam])

    def margin(self, example: Example) -> float:
        pr = reaver_pr(self._classifier.classify(self._text(example), self._stores))
        return -pr if example.spam else pr


class _Run:
    def __init__(
        self,
        installation: Installation,
        flags: dict[str, str],
        judge: Judge,
        say: Callable[[str], None],
    ) -> None:
        self.flags = flags
        self.judge = judge
        self.say = say
        self.thick = self._number("thick", installation.config.thick_threshold)
        self.passes = self._number("repeat", 1)
        self.longest_streak = self._number("streak", 10_000)
        self.streak = 0
        self.held_out: Callable[[Example], bool] = lambda _: False
        if "validate" in flags:
            from crmpy.mailfilter.posix_regex import compile_posix

            pattern = compile_posix(os.fsencode(flags["validate"]), where="--validate")
            self.held_out = lambda example: pattern.found_in(os.fsencode(example.name))
        self.heading = report.heading(flags, installation.config, isinstance(judge, CssJudge))

    def _number(self, flag: str, default: float) -> float:
        try:
            number = float(self.flags.get(flag, default))
        except ValueError:
            number = float("nan")
        if not abs(number) < float("inf"):
            raise InputError(f"--{flag} takes a number, not {self.flags[flag]!r}")
        return number

    def train(self, good: list[Example], spam: list[Example]) -> None:
        if "collapse" not in self.flags:
            self.say(self.heading)
        examples = [example for example in good + spam if not self.held_out(example)]
        if isinstance(judge := self.judge, CssJudge):
            with updating(judge.classifier, judge.paths) as stores:
                self._train_files(_Files(judge, stores), good, spam, examples)
        else:
            self.say(report.outcomes(judge.train_all(mixed(examples))))
        if "validate" in self.flags:
            held = [example for example in good + spam if self.held_out(example)]
            scored = [(example, self.judge.trainer_pr(example.read())) for example in held]
            self.say(report.validation(self.flags["validate"], scored))

    def _train_files(
        self, files: _Files, good: list[Example], spam: list[Example], examples: list[Example]
    ) -> None:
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

    def _train_rounds(self, files: _Files, rounds: Iterator[list[Example]]) -> None:
        for examples in rounds:
            for example in examples:
                if not self.held_out(example):
                    self._train(files, example)
            if self.streak > self.longest_streak:
                self.say(report.streak(self.streak))
                return

    def _train(self, files: _Files, example: Example) -> None:
        # Under --worst the original learns the message as it is, with no decoding or rewrites.
        step = files.train(example, self.thick, raw="worst" in self.flags)
        self.streak = 0 if step.learned else self.streak + 1
        self.say(report.lesson(example, step, self.flags))

    def _train_worst(self, files: _Files, examples: list[Example]) -> None:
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
