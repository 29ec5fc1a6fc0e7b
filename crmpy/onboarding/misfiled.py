"""Finding the spam left among good mail, and the good mail lost in Junk.

Each message is scored by a model that has not seen it (cross-validation). Misfiled mail blurs
those models too, so a second round judges again without what the first one suspected.
"""

from collections.abc import Collection, Iterator

import numpy as np

from crmpy.onboarding.spool import Catalogue, Flags, Spool
from crmpy.onboarding.trial import Scores, Trial, newest_first
from crmpy.settings import Settings

# Of each class. With fewer, a model's mistakes outnumber the user's.
FEWEST = 30
_ROUNDS = 2
_FOLDS = 3
# Of each class, in each model: past this, time grows but hardly any more is found.
_MOST_LEARNED = 2000
# A class's ground is the scores where its members outnumber the other's by this much, and a
# stranger there is a suspect. It is low since learning one misfiled message does more harm than
# leaving out several hard ones (`scripts/bench setup_accuracy`).
_DOMINANCE = 2
# However untidy the account, a class's ground holds this share of it.
_LEAST_SHARE = 0.75
# A folder is doubted if most of its mail scores like spam, given enough to tell.
_FEWEST_IN_A_FOLDER = 10


class MisfiledSearch:
    """After `run`, `suspects` marks the messages, and `doubted` has the folders."""

    def __init__(
        self, settings: Settings, spool: Spool, mail: Catalogue, unproven_folders: Collection[int]
    ) -> None:
        """`unproven_folders` are those taken for good mail only for want of a telling name."""
        self._settings, self._spool, self._mail = settings, spool, mail
        self._unproven_folders = unproven_folders
        self.suspects: Flags = mail.in_both.copy()
        self.doubted: set[int] = set()
        counts = int(mail.spam.sum()), int((~mail.spam).sum())
        self._rounds = _ROUNDS if min(counts) >= FEWEST else 0
        learned = sum(min(count * (_FOLDS - 1), _MOST_LEARNED * _FOLDS) for count in counts)
        # About how often `run` will yield.
        self.steps = self._rounds * (learned + sum(counts))

    def run(self) -> Iterator[None]:
        """It yields for each message handled, for a progress bar."""
        mail = self._mail
        folds = np.zeros(len(mail.ids), np.intp)
        for members in mail.spam, ~mail.spam:
            folds[members] = np.arange(members.sum()) % _FOLDS
        for _ in range(self._rounds):
            scores = np.zeros(len(mail.ids))
            for fold in range(_FOLDS):
                trial = Trial(self._settings, self._spool, mail)
                trial.add_contacts()
                yield from trial.learn(newest_first(mail, self._sample(folds != fold)))
                yield from trial.score(np.flatnonzero(folds == fold), scores)
                border = sum(trial.thresholds) / 2
                del trial
            self._judge(scores, border)

    def _sample(self, available: Flags) -> Flags:
        """Spread evenly over time, since the oldest mail must be recognised too."""
        chosen = np.zeros_like(available)
        for members in self._mail.spam, ~self._mail.spam:
            indexes = np.flatnonzero(available & members & ~self.suspects)
            count = min(len(indexes), _MOST_LEARNED)
            chosen[indexes[np.linspace(0, len(indexes) - 1, count).astype(np.intp)]] = True
        return chosen

    def _judge(self, scores: Scores, border: float) -> None:
        mail = self._mail
        like_spam = scores < min(border, _edge(scores, mail.spam))
        like_ham = scores > max(border, -_edge(-scores, ~mail.spam))
        self.suspects = mail.in_both | np.where(mail.spam, like_ham, like_spam)
        halfway = (np.median(scores[mail.spam]) + np.median(scores[~mail.spam])) / 2
        for folder in self._unproven_folders:
            members = mail.folders == folder
            if members.sum() >= _FEWEST_IN_A_FOLDER and np.median(scores[members]) < halfway:
                self.doubted.add(folder)
        self.suspects |= np.isin(mail.folders, list(self.doubted))


def _edge(scores: Scores, members: Flags) -> float:
    """Where the ground ends of the class that has the low scores."""
    order = np.argsort(scores, kind="stable")
    lead = np.cumsum(np.where(members[order], 1, -_DOMINANCE))
    return float(max(scores[order[lead.argmax()]], np.quantile(scores[members], _LEAST_SHARE)))
