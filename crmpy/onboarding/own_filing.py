"""Telling mail that this database filed from mail that the user did.

A filter that learns its own verdicts only grows surer of its mistakes.
"""

import json
import os
import time

from crmpy.accounts import guessing
from crmpy.accounts.guessing import Objection
from crmpy.accounts.roles import Role
from crmpy.database.files import make_directory, replace_file, write_lock
from crmpy.database.location import has_ledger
from crmpy.errors import DatabaseError
from crmpy.filter import Filter
from crmpy.onboarding.examining import Examined
from crmpy.onboarding.source import Placement, Source
from crmpy.verdict import GOOD, SPAM
from crmpy.watch.configuration import same_account, stored_accounts
from crmpy.watch.index_file import judged_spam

FILE_NAME = "setup.json"
FORMAT = 1


class OwnFiling:
    """There are three signs: `watch`'s record, a verdict in the header, and the verdict now.

    The last finds what a copy of this database filed on another computer. Mail that is older than
    the database is spared the last two, so someone who comes from CRM114, with all of Junk tagged
    by it, still has spam to learn from.
    """

    def __init__(self, spam_filter: Filter) -> None:
        self._filter = spam_filter
        self._accounts = [it["account"] for it in stored_accounts(spam_filter.directory)]
        self._path = os.path.join(spam_filter.directory, FILE_NAME)
        self._layer = spam_filter.user or ""
        self._is_new = not _gives_verdicts(spam_filter)
        self._first_verdict = self._stored_times().get(self._layer, 0)
        self._filed = {it for it, is_certain in judged_spam(spam_filter.directory) if is_certain}
        self.has_filed = bool(self._filed)
        if not self._is_new:
            spam_filter.prepare()
            self._thresholds = spam_filter.spam_threshold, spam_filter.good_threshold

    def objection(
        self, source: Source, placement: Placement, examined: Examined, message: bytes
    ) -> Objection | None:
        """What the database has against learning a message in Junk, by `watch`'s rules."""
        # A sweep files unread mail of any age.
        may_be_swept = not (self._is_new or placement.marks.seen) and self._is_watched(source)
        if not (may_be_swept or self._may_have_judged(placement, examined)):
            return None
        verdict, knows_sender = self._filter.classify(message), self._filter.trusts_sender(message)
        found = guessing.objection(True, verdict, self._thresholds, knows_sender)
        if found == Objection.OWN_VERDICT and examined.tag == GOOD:
            return None  # It passed as good then, so only the user can have moved it.
        # The search for misfiled mail says better what looks good, since it knows the mailbox.
        return None if found == Objection.LOOKS_GOOD else found

    def includes(self, placement: Placement, examined: Examined) -> bool:
        """Whether the message is in Junk, or still in the inbox, by this filter's own verdict."""
        in_junk = placement.folder.role == Role.JUNK
        if in_junk and not self._filed.isdisjoint((examined.fingerprint, placement.key)):
            return True
        is_tagged_so = examined.tag == (SPAM if in_junk else GOOD)
        is_our_tag = is_tagged_so and self._may_have_judged(placement, examined)
        return is_our_tag or examined.objection == Objection.OWN_VERDICT

    def _is_watched(self, source: Source) -> bool:
        names = [source.account, *(os.path.join(source.name, it) for it in source.inner_accounts)]
        return any(same_account(name, it) for name in names for it in self._accounts)

    def _may_have_judged(self, placement: Placement, examined: Examined) -> bool:
        arrived = max(examined.date, placement.arrived or 0)
        return not self._is_new and arrived >= self._first_verdict

    def note_training_begins(self) -> None:
        """Before the first lesson, so that a run that is cut short can be taken up again."""
        if self._is_new:
            make_directory(self._filter.directory)
            with write_lock(self._filter.directory):
                times = self._stored_times() | {self._layer: int(time.time())}
                record = {"format": FORMAT, "untrained_until": times}
                replace_file(self._path, json.dumps(record).encode())

    def _stored_times(self) -> dict[str, int]:
        try:
            with open(self._path, "rb") as file:
                record = json.load(file)
            if record["format"] > FORMAT:
                raise DatabaseError(f"{self._path}: format {record['format']} needs a newer crmpy")
            return {layer: int(when) for layer, when in record["untrained_until"].items()}
        except FileNotFoundError:
            return {}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise DatabaseError(f"{self._path}: it is damaged; delete it") from None


def _gives_verdicts(spam_filter: Filter) -> bool:
    try:
        return not spam_filter.totals()[2]
    except DatabaseError:
        if has_ledger(spam_filter.directory):
            raise
        return False
