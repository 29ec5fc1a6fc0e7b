"""The steps of `crmpy setup`, in order."""

import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import numpy as np

from crmpy.accounts.imap import Imap
from crmpy.accounts.roles import Role
from crmpy.errors import DatabaseError, InputError, UnavailableError
from crmpy.filter import Filter
from crmpy.mail.stores.skips import OnSkip
from crmpy.onboarding.disk_source import DiskSource
from crmpy.onboarding.downloads import Downloads
from crmpy.onboarding.estimate import AccuracyEstimate, Replay
from crmpy.onboarding.fates import Fate, FolderTally
from crmpy.onboarding.gathering import Gatherer
from crmpy.onboarding.imap_source import ImapSource
from crmpy.onboarding.misfiled import MisfiledSearch
from crmpy.onboarding.own_filing import OwnFiling
from crmpy.onboarding.source import Source
from crmpy.onboarding.spool import Catalogue, Flags, MailSpool
from crmpy.onboarding.suspects import Suspect, describe_suspect
from crmpy.onboarding.teaching import SpoolTeacher
from crmpy.settings import Settings
from crmpy.watch.options import AccountOptions

# Wraps a step's items in a progress bar, given what the step does and how many there are.
Track = Callable[[Iterable[Any], str, int | None], Iterable[Any]]


class SetupResult(NamedTuple):
    sources: list[Source]
    tallies: list[FolderTally]
    suspects: list[Suspect]
    # Of spam, and of good mail: how much there was to go by, and how much of it was learned.
    usable: tuple[int, int]
    learned: tuple[int, int]
    estimate: AccuracyEstimate | None


def set_up(
    spam_filter: Filter,
    accounts: Sequence[AccountOptions],
    on_skip: OnSkip,
    track: Track,
    on_wait: Callable[[str], None] = lambda why: None,
) -> SetupResult:
    """`on_wait` is told why, whenever a server makes it wait."""

    def open_source(options: AccountOptions) -> Source:
        if options.is_imap and isinstance(imap := options.open_account(on_wait=on_wait), Imap):
            downloads = Downloads(spam_filter.directory, imap.name, spam_filter.user)
            return ImapSource(options.account, imap, downloads, own_filing.has_filed, on_skip)
        return DiskSource(options.account, options.chosen, len(accounts) == 1, on_skip)

    own_filing = OwnFiling(spam_filter)
    with ExitStack() as held:
        sources = [held.enter_context(closing(open_source(it))) for it in accounts]
        # As much as the ledger keeps: more would push the newest mail out of it.
        room = max(spam_filter.settings.ledger_megabytes, Settings.ledger_megabytes) << 20
        try:
            spool = held.enter_context(closing(MailSpool(room)))
            steps = _Steps(spam_filter, spool, own_filing, on_skip, track)
            result = steps.learn(sources, steps.read(sources))
        except sqlite3.Error as error:
            raise DatabaseError(f"a temporary file: {error}; $TMPDIR says where it goes") from None
    for source in sources:
        if isinstance(source, ImapSource):
            source.finish()
    return result


class _Steps(NamedTuple):
    spam_filter: Filter
    spool: MailSpool
    own_filing: OwnFiling
    on_skip: OnSkip
    track: Track

    def _finish(self, step: Iterable[None], description: str, total: int | None = None) -> None:
        deque(self.track(step, description, total), maxlen=0)

    def read(self, sources: list[Source]) -> list[FolderTally]:
        gatherer = Gatherer(self.spool, self.own_filing, self.on_skip)
        # A wrong password for the last account should not wait for the first one's download.
        for source, folders in [(source, source.folders()) for source in sources]:
            try:
                self._finish(gatherer.gather(source, folders), "Reading mail")
            except UnavailableError as error:
                raise UnavailableError(
                    f"{error}; run setup again, and it goes on from here"
                ) from None
            source.close()
        self.spool.take_labels(self.spam_filter)
        return gatherer.tallies

    def learn(self, sources: list[Source], tallies: list[FolderTally]) -> SetupResult:
        def name_failure(index: int, why: str) -> None:
            self.on_skip(tallies[mail.folders[index]].name_of(spool.location(mail.ids[index])), why)

        spool, settings = self.spool, self.spam_filter.settings
        mail = spool.catalogue()
        if not (len(mail.ids) or any(it.fates or it.folder.role == Role.IGNORE for it in tallies)):
            raise InputError(f"no mail in {', '.join(source.name for source in sources)}")
        teacher = SpoolTeacher(spool, mail, name_failure)

        search = MisfiledSearch(settings, teacher, _good_for_want_of_a_name(tallies))
        self._finish(search.run(), "Looking for misfiled mail", search.steps)
        doubted = np.isin(mail.folders, list(search.doubted)) & ~mail.labelled
        suspects = search.suspects & ~mail.labelled
        new = ~(suspects | mail.labelled | mail.own | mail.from_known_sender)

        self.own_filing.note_training_begins()
        # First, so that training finds out how much a known correspondent counts.
        for page in spool.contacts():
            self.spam_filter.remember_contacts(page)
        self._finish(teacher.train(self.spam_filter, new), "Learning", int(new.sum()))
        self.spam_filter.close()
        new &= ~teacher.failed

        # With what the filter filed itself, or a later run would be tested on its misses alone.
        replay = Replay(settings, teacher, ~(doubted | mail.in_both | teacher.failed), suspects)
        self._finish(replay.run(), "Testing on the newest mail")

        misfiled = suspects & ~(doubted | teacher.failed)
        fates = {
            Fate.LEARNED: new,
            Fate.LABELLED: mail.labelled,
            Fate.LEFT_OUT: doubted,
            Fate.MISFILED: misfiled,
            Fate.OWN_FILING: mail.own,
            Fate.KNOWN_SENDER: mail.from_known_sender,
        }
        _count_fates(tallies, mail, fates)
        listed = [
            describe_suspect(spool, mail, it, tallies) for it in np.flatnonzero(misfiled)[::-1]
        ]
        counts = _by_class(mail, ~suspects), _by_class(mail, new)
        return SetupResult(sources, tallies, listed, *counts, replay.estimate)


def _good_for_want_of_a_name(tallies: Sequence[FolderTally]) -> list[int]:
    return [
        number
        for number, folder in enumerate(it.folder for it in tallies)
        if folder.role == Role.GOOD and not (folder.is_inbox or folder.is_chosen)
    ]


def _count_fates(tallies: Sequence[FolderTally], mail: Catalogue, fates: dict[Fate, Flags]) -> None:
    """Each message has the first of these fates that marks it."""
    counted = np.zeros_like(mail.spam)
    for fate, marked in fates.items():
        for number, count in enumerate(np.bincount(mail.folders[marked & ~counted]).tolist()):
            tallies[number].fates[fate] += count
            tallies[number].is_doubted |= fate == Fate.LEFT_OUT and count > 0
        counted |= marked


def _by_class(mail: Catalogue, chosen: Flags) -> tuple[int, int]:
    return int((chosen & mail.spam).sum()), int((chosen & ~mail.spam).sum())
