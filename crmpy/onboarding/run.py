"""The steps of `crmpy setup`, in order."""

import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import numpy as np

from crmpy.accounts.imap import Imap
from crmpy.accounts.roles import Role
from crmpy.batches import batches
from crmpy.errors import DatabaseError, InputError
from crmpy.filter import Filter
from crmpy.mail.stores.skips import OnSkip
from crmpy.onboarding.disk import Disk
from crmpy.onboarding.estimate import Estimate, Replay
from crmpy.onboarding.gathering import Fate, FolderTally, Gatherer
from crmpy.onboarding.misfiled import MisfiledSearch
from crmpy.onboarding.own_filing import OwnFiling
from crmpy.onboarding.server import Server
from crmpy.onboarding.source import Source
from crmpy.onboarding.spool import Catalogue, Flags, Spool
from crmpy.onboarding.suspects import Suspect, describe_suspect
from crmpy.onboarding.trial import newest_first
from crmpy.settings import Settings
from crmpy.watch.options import Options

# Wraps a step's items in a progress bar, given what the step does and how many there are.
Track = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

# A commit of this much takes about a second, which is all that an interruption then undoes.
_LESSONS_AT_ONCE, _BYTES_AT_ONCE = 2000, 16 << 20


class Outcome(NamedTuple):
    sources: list[Source]
    folders: list[FolderTally]
    suspects: list[Suspect]
    # Of spam, and of good mail: how much there was to go by, and how much of it was new.
    usable: tuple[int, int]
    learned: tuple[int, int]
    estimate: Estimate | None


def set_up(
    spam_filter: Filter, accounts: Sequence[Options], on_skip: OnSkip, track: Track
) -> Outcome:
    with ExitStack() as held:
        sources = [held.enter_context(closing(_open(it, on_skip))) for it in accounts]
        # As much as the ledger keeps: more would push the newest mail out of it.
        room = max(spam_filter.settings.ledger_megabytes, Settings.ledger_megabytes) << 20
        try:
            return _set_up(spam_filter, sources, held.enter_context(closing(Spool(room))), track)
        except sqlite3.Error as error:
            raise DatabaseError(f"a temporary file: {error}; $TMPDIR says where it goes") from None


def _open(options: Options, on_skip: OnSkip) -> Source:
    account = options.open_account() if options.is_imap else None
    if isinstance(account, Imap):
        return Server(account, on_skip)
    return Disk(options.account, options.chosen, on_skip)


def _set_up(spam_filter: Filter, sources: list[Source], spool: Spool, track: Track) -> Outcome:
    def finish(step: Iterable[None], description: str, total: int | None = None) -> None:
        deque(track(step, description, total), maxlen=0)

    settings = spam_filter.settings
    own_filing = OwnFiling(spam_filter, spool)
    gatherer = Gatherer(spool, own_filing)
    # A wrong password for the last account should not wait for the first one's download.
    for source, places in [(source, source.places()) for source in sources]:
        finish(gatherer.gather(source, places), "Reading mail")
        source.close()
    folders = gatherer.folders
    spool.take_labels(spam_filter)
    mail = spool.catalogue()
    if not (len(mail.ids) or any(it.fates or it.place.role == Role.IGNORE for it in folders)):
        raise InputError(f"no mail in {', '.join(source.name for source in sources)}")

    search = MisfiledSearch(settings, spool, mail, _good_for_want_of_a_name(folders))
    finish(search.run(), "Looking for misfiled mail", search.steps)
    in_doubted_folder = np.isin(mail.folders, list(search.doubted)) & ~mail.labelled
    suspects = search.suspects & ~mail.labelled
    new = ~(suspects | mail.labelled)

    own_filing.note_training_begins()
    _train(spam_filter, spool, mail, new, track)

    replay = Replay(settings, spool, mail, ~(in_doubted_folder | mail.in_both), suspects)
    finish(replay.run(), "Testing on the newest mail")

    misfiled = suspects & ~in_doubted_folder
    fates = {Fate.LEARNED: new, Fate.LABELLED: mail.labelled, Fate.MISFILED: misfiled}
    for fate, chosen in (fates | {Fate.LEFT_OUT: in_doubted_folder}).items():
        for number, count in enumerate(np.bincount(mail.folders[chosen]).tolist()):
            folders[number].fates[fate] += count
            folders[number].is_doubted |= fate == Fate.LEFT_OUT and count > 0
    listed = [describe_suspect(spool, mail, it, folders) for it in np.flatnonzero(misfiled)[::-1]]
    counts = _by_class(mail, ~suspects), _by_class(mail, new)
    return Outcome(sources, folders, listed, *counts, replay.estimate)


def _good_for_want_of_a_name(folders: Sequence[FolderTally]) -> list[int]:
    return [
        number
        for number, (_, role, is_inbox, is_chosen) in enumerate(it.place for it in folders)
        if role == Role.GOOD and not (is_inbox or is_chosen)
    ]


def _train(spam_filter: Filter, spool: Spool, mail: Catalogue, new: Flags, track: Track) -> None:
    # First, so that training finds out how much a known correspondent counts.
    for page in spool.contacts():
        spam_filter.remember_contacts(page)
    lessons = map(
        spool.lesson, track(mail.ids[newest_first(mail, new)], "Learning", int(new.sum()))
    )
    for batch in batches(lessons, lambda it: len(it.message), _LESSONS_AT_ONCE, _BYTES_AT_ONCE):
        # The user may have labelled one of these since we looked.
        spam_filter.submit(batch, relabel=False)
    spam_filter.close()


def _by_class(mail: Catalogue, chosen: Flags) -> tuple[int, int]:
    return int((chosen & mail.spam).sum()), int((chosen & ~mail.spam).sum())
