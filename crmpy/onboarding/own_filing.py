"""Telling mail that this database filed from mail that the user did.

A filter that learns its own verdicts only grows surer of its mistakes.
"""

import json
import os
import time

from crmpy.accounts.roles import Role
from crmpy.database.files import replace_file, write_lock
from crmpy.database.location import has_ledger
from crmpy.database.write.creation import make_directory
from crmpy.errors import DatabaseError
from crmpy.filter import Filter
from crmpy.onboarding.source import Filed
from crmpy.onboarding.spool import Spool
from crmpy.verdict import GOOD, SPAM
from crmpy.watch.index_file import judged_spam
from crmpy.watch.moves import recognise

FILE_NAME = "setup.json"
FORMAT = 1


class OwnFiling:
    """A verdict in a header is taken for this database's, unless the mail is older than that is.

    So someone who comes from CRM114, with all of Junk tagged by it, still has spam to learn from.
    """

    def __init__(self, spam_filter: Filter, spool: Spool) -> None:
        self._filter = spam_filter
        self._spool = spool
        self._path = os.path.join(spam_filter.directory, FILE_NAME)
        self._layer = spam_filter.user or ""
        self._is_new = not _gives_verdicts(spam_filter)
        self._first_verdict = self._stored_times().get(self._layer, 0)
        spool.note_judged_spam(judged_spam(spam_filter.directory))

    def includes(self, filed: Filed, message: bytes, date: float) -> bool:
        in_junk = filed.place.role == Role.JUNK
        if not (in_junk or filed.place.is_inbox):
            return False
        fingerprint, tag = recognise(message)
        if in_junk and (judged := self._spool.judged_spam(fingerprint)):
            return True
        if self._is_new or max(date, filed.arrived or 0) < self._first_verdict:
            return False
        if in_junk and judged is None and self._filter.classify(message).label == SPAM:
            return True
        return tag == (SPAM if in_junk else GOOD)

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
