"""The filter as `watch` uses it: no message can hang or crash it, and a dry run trains nothing.

The guard and the lessons are imported where they are used, since an idle `watch --once` needs
neither, and imports are most of its time.
"""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from crmpy.database.location import has_ledger
from crmpy.database.read.judging import why_too_young
from crmpy.errors import DatabaseError
from crmpy.filter import Filter
from crmpy.verdict import BY_SCORE, SPAM, UNSURE, Verdict, unscored
from crmpy.watch.activity import Say, describe_mail
from crmpy.watch.moves import Copy

# A filter that knows spam mostly from guesses has never been shown the good mail that looks like
# it, and nobody may be correcting it. So spam must score twice the threshold. That still files
# over half of it (`scripts/bench watch_month`).
_CAUTION = 2


class Opinion(NamedTuple):
    # What `watch` acts on: unsure, if it is spam by less than the margin of caution.
    verdict: Verdict
    # What the filter says anywhere else.
    plain_verdict: Verdict
    # Spam's, then good mail's.
    thresholds: tuple[float, float] = (0, 0)
    knows_sender: bool = False
    # How it has been trained, if it has.
    label: bool | None = None
    broke_classifier: bool = False


class GuardedFilter:
    """Empty messages, which stand for what is not mail, are left out of every answer."""

    def __init__(self, spam_filter: Filter, is_dry: bool, warn: Say) -> None:
        self.directory = spam_filter.directory
        self._filter = spam_filter
        self._is_dry = is_dry
        self._warn = warn
        # How much of its spam it has learned from this account's guesses.
        self.guessed_spam = 0

    @property
    def user(self) -> str | None:
        return self._filter.user

    def _totals(self) -> tuple[int, int, str] | None:
        """None until the first training makes a database."""
        try:
            return self._filter.totals()
        except DatabaseError:
            if has_ledger(self.directory):
                raise
            return None

    def too_young(self) -> str:
        """Why it can give no verdicts yet, or nothing if it can."""
        return totals[2] if (totals := self._totals()) else why_too_young(0, 0)

    def opinions(self, messages: Mapping[Copy, bytes]) -> dict[Copy, Opinion]:
        if not (copies := [copy for copy in messages if messages[copy]]):
            return {}
        if not (totals := self._totals()):
            verdict = unscored(self.too_young())
            return dict.fromkeys(copies, Opinion(verdict, verdict))
        from crmpy.database.lesson import Lesson
        from crmpy.guard.isolation import Failure, isolated

        def examine(message: bytes) -> tuple[Verdict, bool, bytes]:
            verdict, identity = self._filter.classify(message), Lesson(message, None).identity
            return verdict, self._filter.trusts_sender(message), identity

        self._filter.prepare()
        thresholds = self._filter.spam_threshold, self._filter.good_threshold
        is_cautious = 2 * self.guessed_spam > totals[0]
        is_cautious &= self._filter.settings.spam_threshold is None
        results = list(isolated(partial(map, examine), map(messages.__getitem__, copies), len))
        labels = self._filter.labels_of(it[2] for _, it in results if not isinstance(it, Failure))
        opinions = {}
        for copy, (message, result) in zip(copies, results, strict=True):
            if isinstance(result, Failure):
                self._warn(f"could not judge {describe_mail(message)}: {result.reason}")
                verdict = self._filter.classify_unscored(message, result.reason)
                opinions[copy] = Opinion(verdict, verdict, broke_classifier=True)
            else:
                plain, knows_sender, identity = result
                is_close = plain.decided_by == BY_SCORE and plain.pr > _CAUTION * thresholds[0]
                is_doubted = is_cautious and plain.label == SPAM and is_close
                verdict = Verdict(UNSURE, plain.pr) if is_doubted else plain
                label = labels.get(identity)
                opinions[copy] = Opinion(verdict, plain, thresholds, knows_sender, label)
        return opinions

    def teach(self, messages: Mapping[Copy, bytes], spam: bool, guess: bool = False) -> list[Copy]:
        """Train durably, and give those that could be learned."""
        from crmpy.database.lesson import Lesson

        copies = {str(copy.id): copy for copy in messages if messages[copy]}

        def skip(source: str, why: str) -> None:
            self._warn(f"could not learn {describe_mail(messages[copies.pop(source)])}: {why}")

        lessons = [Lesson(messages[it], spam, guess=guess, source=n) for n, it in copies.items()]
        if lessons and not self._is_dry:
            self._filter.submit(lessons, on_skip=skip)
        return list(copies.values())

    def remember_contacts(self, digests: list[int]) -> None:
        if not self._is_dry:
            self._filter.remember_contacts(digests)
