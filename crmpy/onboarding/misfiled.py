"""Finding the spam left among good mail, and the good mail lost in Junk.

Each message is scored by a model that has not seen it (cross-validation). Misfiled mail blurs
those models too. So a first round cleans the sample that they learn from, and a second judges
every message.
"""

from collections.abc import Collection, Iterator

import numpy as np

from crmpy.onboarding.spool import Flags
from crmpy.onboarding.teaching import SpoolTeacher
from crmpy.onboarding.trial import Scores, TrialFilter
from crmpy.settings import Settings

# Of each class. With fewer, a model's mistakes outnumber the user's.
FEWEST = 30
# With this many of each class, half of them make a good model. Two folds then take half the time
# of three.
_ENOUGH_FOR_TWO_FOLDS = 1000
# Of each class: past this, time grows but hardly any more is found.
_LARGEST_SAMPLE = 3000
# A range of scores belongs to a class if its messages outnumber the other's there by this much.
# A message in the other class's range is a suspect. The figure is low since learning one misfiled
# message does more harm than leaving out several hard ones (`scripts/bench setup_accuracy`).
_DOMINANCE = 2
# However untidy the account, a class's range holds this share of it.
_LEAST_SHARE = 0.75
# Each range reaches this far into any gap between the two.
_SHARE_OF_GAP = 0.15
# A folder is doubted if most of its mail scores like spam, given enough to tell.
_FEWEST_IN_A_FOLDER = 10


class MisfiledSearch:
    """After `run`, `suspects` marks the messages, and `doubted` has the folders."""

    def __init__(
        self, settings: Settings, teacher: SpoolTeacher, unproven_folders: Collection[int]
    ) -> None:
        """`unproven_folders` are those taken for good mail only for want of a telling name."""
        self._settings, self._teacher, self._mail = settings, teacher, teacher.mail
        self._unproven_folders = unproven_folders
        self.suspects: Flags = self._mail.in_both.copy()
        self.doubted: set[int] = set()
        self._classes = self._mail.spam, ~self._mail.spam
        self._sample = np.zeros_like(self.suspects)
        for indexes in map(np.flatnonzero, self._classes):
            # Spread evenly over time, since the oldest mail must be recognised too.
            spread = np.linspace(0, len(indexes) - 1, min(len(indexes), _LARGEST_SAMPLE))
            self._sample[indexes[spread.round().astype(np.intp)]] = True
        rarer_class = min(it.sum() for it in self._classes)
        self._folds = 2 if rarer_class >= _ENOUGH_FOR_TWO_FOLDS else 3
        # The mail that each round judges.
        self._rounds = [self._sample, np.ones_like(self._sample)] if rarer_class >= FEWEST else []
        # About how often `run` will yield.
        self.steps = sum(
            int((self._folds - 1) * self._sample.sum() + it.sum()) for it in self._rounds
        )

    def run(self) -> Iterator[None]:
        """It yields for each message handled, for a progress bar."""
        folds = np.zeros(len(self._sample), np.intp)
        for members in self._classes:
            for part in members & self._sample, members & ~self._sample:
                folds[part] = np.arange(part.sum()) % self._folds
        for judged in self._rounds:
            scores = np.zeros(len(folds))
            for fold in range(self._folds):
                trial = TrialFilter(self._settings, self._teacher)
                trial.add_contacts()
                yield from trial.learn(self._sample & ~self.suspects & (folds != fold))
                yield from trial.score(np.flatnonzero(judged & (folds == fold)), scores)
                border = sum(trial.thresholds) / 2
                del trial  # Before the next one takes as much memory.
            self._find_suspects(scores, judged & ~self._teacher.failed, border)

    def _find_suspects(self, scores: Scores, judged: Flags, border: float) -> None:
        mail, (spam, ham) = self._mail, (it & judged for it in self._classes)
        if not (spam.any() and ham.any()):
            return
        # How many spam, and how many good messages, each judged one stands for.
        weights = mail.spam.sum() / spam.sum(), (~mail.spam).sum() / ham.sum()
        spams_end = _end_of_range(scores[spam], scores[ham], *weights)
        hams_end = -_end_of_range(-scores[ham], -scores[spam], *weights[::-1])
        # A misfiled message may happen to be the very last of the class that it is like.
        slack = max(hams_end - spams_end, 0) * _SHARE_OF_GAP
        like_spam = scores < min(border, spams_end + slack)
        like_ham = scores > max(border, hams_end - slack)
        self.suspects = mail.in_both | (spam & like_ham) | (ham & like_spam)
        halfway = (np.median(scores[spam]) + np.median(scores[ham])) / 2
        for folder in self._unproven_folders:
            members = judged & (mail.folders == folder)
            if members.sum() >= _FEWEST_IN_A_FOLDER and np.median(scores[members]) < halfway:
                self.doubted.add(folder)
        self.suspects |= np.isin(mail.folders, list(self.doubted))


def _end_of_range(own: Scores, others: Scores, weight: float, others_weight: float) -> float:
    """The highest score that belongs to the class with the low scores, given both classes'."""
    scores = np.concatenate([own, others])
    votes = np.repeat([weight, -_DOMINANCE * others_weight], [len(own), len(others)])
    order = np.argsort(scores, kind="stable")
    best = scores[order[np.cumsum(votes[order]).argmax()]]
    return float(max(best, np.quantile(own, _LEAST_SHARE)))
