"""Watching one account: its scans, and the record of how they went."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import NoReturn

from crmpy.accounts.account import Account
from crmpy.database.files import make_directory
from crmpy.errors import DatabaseError, UnavailableError
from crmpy.filter import Filter
from crmpy.retry import repeat
from crmpy.watch.activity import Say, ScanActivity
from crmpy.watch.filing import Filer, folders_to_file_in
from crmpy.watch.guarded_filter import GuardedFilter
from crmpy.watch.guess_queue import GuessQueue
from crmpy.watch.guesses import Guesser
from crmpy.watch.index import Index
from crmpy.watch.index_file import IndexCopy, IndexFile, is_running
from crmpy.watch.location import account_folder
from crmpy.watch.options import AccountOptions
from crmpy.watch.reporter import AccountReporter
from crmpy.watch.scan import AccountScan
from crmpy.watch.settling import settle_arrivals
from crmpy.watch.status_file import AccountStatus, StatusWriter
from crmpy.watch.survey import Survey

_LONGEST_PAUSE = 120
# How long one request waits for a server before the scan is given up. Outlook asks for 5 minutes.
_PATIENCE = 360
# Looking for mail to guess at reads flags, which is too much to ask of a server at every scan.
_SECONDS_BETWEEN_GUESSES = 600


class Watcher:
    def __init__(
        self,
        account: Account,
        index_file: IndexFile | IndexCopy,
        spam_filter: GuardedFilter,
        options: AccountOptions,
        reporter: AccountReporter,
    ) -> None:
        self._account = account
        self._index_file = index_file
        self._filter = spam_filter
        self._options = options
        self._reporter = reporter
        self._to_sweep = options.sweep
        # When it last looked for mail to guess at, and the folders that have changed since.
        self._guessed_at = 0.0
        self._changed: set[int] = set()

    def follow(self) -> NoReturn:
        """Scan for ever, outlasting any trouble that may pass."""

        def step() -> None:
            with self._reporter.noting_failure():
                self.scan()
                self._account.wait(self._options.interval)

        passing = UnavailableError, DatabaseError, OSError
        repeat(step, passing, self._reporter.warn, _LONGEST_PAUSE)

    def scan(self) -> None:
        with self._index_file.in_use() as sql:
            activity = ScanActivity(sql, time.time(), self._reporter.say, self._options.dry_run)
            is_first = Index(sql).is_empty()
            try:
                scan = self._survey(sql, activity)
                if is_first:
                    self._reporter.introduce(scan)
                # Filed mail is seen in Junk at once, or a quick move back would go unnoticed.
                if self._act_on(scan):
                    self._act_on(scan := self._survey(sql, activity))
            finally:
                activity.say_summary()
            activity.expire()
            self._reporter.note_scan(scan, is_first)

    def _survey(self, sql: sqlite3.Connection, activity: ScanActivity) -> AccountScan:
        folders = folders_to_file_in(self._account, self._options)
        survey = Survey(self._account, Index(sql), folders, time.time())
        survey.update_index(self._filter.remember_contacts)
        self._changed |= survey.changed
        return AccountScan(self._options, self._filter, sql, survey, activity)

    def _act_on(self, scan: AccountScan) -> bool:
        """Whether any mail was filed."""
        now, filer, guesser = scan.survey.now, Filer(scan), Guesser(scan)
        self._filter.guessed_spam = GuessQueue(scan.sql).learned_spam()
        settle_arrivals(scan, filer, guesser)
        filer.file_queued()
        if now - self._guessed_at >= min(_SECONDS_BETWEEN_GUESSES, scan.options.learn_after or 0):
            guesser.learn(self._changed)
            self._guessed_at, self._changed = now, set()
        if self._to_sweep is not None and not self._filter.too_young():
            self._reporter.say(f"swept the inbox: {filer.sweep(self._to_sweep)} unread judged")
            self._to_sweep = None
        scan.index.expire(now)
        return filer.has_filed


@contextmanager
def open_watcher(
    spam_filter: Filter, options: AccountOptions, once: bool, say: Say, warn: Say
) -> Iterator[Watcher]:
    """`once` says, for `status`, that the process is not meant to keep running."""
    directory, name, user = spam_filter.directory, options.name, spam_filter.user
    folder = account_folder(directory, name, user)
    fresh = AccountStatus(name, user, options.is_listed, None if once else options.interval)
    reporter = AccountReporter(say, warn, StatusWriter(None if options.dry_run else folder, fresh))
    with ExitStack() as held:
        # A mistyped account leaves no trace, but `status` should know of a listed one's trouble.
        if options.is_listed and not options.dry_run:
            make_directory(directory, folder)
        # The status is another process's to write while that one is at work.
        with nullcontext() if is_running(folder) else reporter.noting_failure():
            account = options.open_account(reporter.note_wait, _PATIENCE)
            held.callback(account.close)
            index_file = (
                IndexCopy(folder)
                if options.dry_run
                else IndexFile(directory, name, user, exclusive=True)
            )
            held.callback(index_file.close)
        with reporter.noting_failure():
            reporter.status.note_start()
            guarded = GuardedFilter(spam_filter, options.dry_run, warn)
            yield Watcher(account, index_file, guarded, options, reporter)
