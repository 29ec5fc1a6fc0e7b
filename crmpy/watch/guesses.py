"""Learning without being told: from mail that stays in Junk, and from mail that is kept."""

from collections.abc import Collection, Mapping

from crmpy.accounts.guessing import Objection, is_kept, is_vouched_for, objection
from crmpy.accounts.roles import Role
from crmpy.durations import DAY
from crmpy.verdict import GOOD
from crmpy.watch.activity import describe_mail
from crmpy.watch.guarded_filter import Opinion
from crmpy.watch.guess_queue import Candidate, GuessQueue
from crmpy.watch.moves import Copy, Move
from crmpy.watch.scan import AccountScan

# Of each label. A flood of mail must not remake the filter before the user has looked at it.
MOST_IN_A_DAY = 100
# How long a message may stay unread, or wait for its turn.
_LONGEST_WAIT = 30 * DAY
_SEEMS_LOST = (Objection.KNOWN_SENDER, Objection.LOOKS_GOOD)


class Guesser:
    def __init__(self, scan: AccountScan) -> None:
        self._scan = scan
        self._queue = GuessQueue(scan.sql)
        self.is_on = scan.options.learn_after is not None

    def _objects(self, spam: bool, copy: Copy, message: bytes, opinion: Opinion) -> bool:
        """Whether the filter objects to that guess. Mail in Junk that seems good is named."""
        if opinion.broke_classifier:
            return True
        # Another computer, or a filter at delivery, may have filed it without our caution.
        verdict = opinion.plain_verdict if spam else opinion.verdict
        found = objection(spam, verdict, opinion.thresholds, opinion.knows_sender)
        if found in _SEEMS_LOST and not opinion.label:
            folder = self._scan.survey.folders[copy.folder]
            self._scan.activity.note_lost(copy, message, folder.name)
        # Even mail that is only just good: one wrong guess can send all its sender's mail to Junk.
        return bool(found) or (spam and verdict.label == GOOD)

    def examine_junk(self, delivered: Mapping[Copy, Move]) -> None:
        """Judge it as it comes, since only then can we tell whether we would have filed it."""
        for messages in self._scan.survey.messages(delivered):
            opinions = self._scan.filter.opinions(messages)
            moves = []
            for copy, message in messages.items():
                move, opinion = delivered[copy], opinions.get(copy)
                # A filter at delivery that tagged it may well be this one.
                if opinion and not self._objects(True, copy, message, opinion):
                    is_candidate = self.is_on and move.arrival.tag != "spam"
                    move = move._replace(guess=True if is_candidate else None)
                moves.append(move)
            self._scan.index.settle(moves)

    def learn(self, changed: Collection[int]) -> None:
        """Guess at what has stayed long enough. Flags are read anew in the `changed` folders."""
        wait, now = self._scan.options.learn_after, self._scan.survey.now
        if wait is None:
            return
        self._queue.expire(now - wait - _LONGEST_WAIT)
        candidates = self._candidates()
        for spam, label in (False, "ham"), (True, "spam"):
            what = f"guessed to be {label}"
            room = max(0, MOST_IN_A_DAY - self._scan.activity.today(what))
            ours = [it for it in candidates if it.spam is spam]
            # With no room, only reading them is news.
            ripe = self._ripe(ours, changed, now - wait if room else 0)
            self._guess(ripe[:room], spam, what)

    def _candidates(self) -> list[Candidate]:
        """One copy of each. A folder of unknown name may be the bin, unless another one is."""
        survey = self._scan.survey
        knows_trash, surely_good = survey.main_folder(Role.TRASH) is not None, survey.surely_good
        usable = (
            it
            for it in self._queue.candidates()
            if it.spam or knows_trash or it.copy.folder in surely_good
        )
        return list({it.copy.fingerprint: it for it in usable}.values())

    def _ripe(
        self, candidates: list[Candidate], changed: Collection[int], deadline: float
    ) -> list[Copy]:
        """Those in Junk, or read, since before `deadline`, and those answered or flagged."""
        now = self._scan.survey.now
        looked_at = [
            it
            for it in candidates
            if (it.since is not None and it.since <= deadline)
            or (not it.spam and it.copy.folder in changed)
        ]
        found = self._scan.survey.marks(it.copy for it in looked_at)
        ripe, news = [], []
        for copy, spam, before in looked_at:
            if not (marks := found.get(copy)):
                continue
            since = before
            if spam:
                since = None if marks.answered else before
            elif not is_kept(marks):
                since = None
            else:
                # Counted from the reading, or spam read after a holiday would pass as kept.
                since = 1 if is_vouched_for(marks) else before or now
            if since != before:
                news.append((since, copy.fingerprint))
            if since is not None and since <= deadline:
                ripe.append(copy)
        self._queue.note_read(news)
        return ripe

    def _guess(self, ripe: list[Copy], spam: bool, what: str) -> None:
        for messages in self._scan.survey.messages(ripe):
            chosen = {
                copy: messages[copy]
                for copy, opinion in self._scan.filter.opinions(messages).items()
                if opinion.label is None
                if not self._objects(spam, copy, messages[copy], opinion)
            }
            taught = self._scan.filter.teach(chosen, spam, guess=True)
            if spam and not self._scan.options.dry_run:
                self._queue.count_learned_spam(len(taught))
            if self._scan.options.dry_run:
                self._scan.activity.name(what, (describe_mail(chosen[it]) for it in taught))
            else:
                self._scan.activity.count(what, len(taught))
            self._queue.remove(copy.fingerprint for copy in messages)
