"""Reading the accounts, and choosing the mail whose place says what it is."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from crmpy.accounts.guessing import is_kept
from crmpy.accounts.roles import Role
from crmpy.batches import usable_cores
from crmpy.database.write.guard import why_skipped
from crmpy.errors import CrmpyError
from crmpy.guard.isolation import Failure, isolated
from crmpy.mail.stores.skips import OnSkip
from crmpy.onboarding.examining import Examined, examine
from crmpy.onboarding.fates import Fate, FolderTally
from crmpy.onboarding.imap_source import ImapSource
from crmpy.onboarding.own_filing import OwnFiling
from crmpy.onboarding.source import FoundMessage, Placement, Source, SourceFolder
from crmpy.onboarding.spool import MailSpool

_LEARNED_ROLES = (Role.JUNK, Role.GOOD, Role.ALL)
# Of a message's copies, the one that is read first counts. So whatever speaks against good mail
# comes first, and All Mail comes last.
_READING_ORDER = (Role.SENT, Role.TRASH, Role.UNSURE, Role.JUNK, Role.IGNORE, Role.GOOD, Role.ALL)
# Examining is quicker than reading, so more children would only wait.
_MOST_CHILDREN = 2


class Gatherer:
    def __init__(self, spool: MailSpool, own_filing: OwnFiling, on_skip: OnSkip) -> None:
        self.tallies: list[FolderTally] = []
        self._numbers: dict[tuple[Source, SourceFolder], int] = {}
        self._spool = spool
        self._own_filing = own_filing
        self._on_skip = on_skip

    def gather(self, source: Source, folders: list[SourceFolder]) -> Iterator[None]:
        """Fill the spool. It yields for each message read, for a progress bar."""
        errors = []

        def until_error() -> Iterator[FoundMessage]:
            # Raised later, so that what has been downloaded is examined and kept first.
            try:
                yield from self._wanted_mail(source, folders)
            except CrmpyError as error:
                errors.append(error)

        work, jobs = partial(self._examine_all, source), min(usable_cores(), _MOST_CHILDREN)
        with closing(isolated(work, until_error(), lambda it: len(it.message), jobs)) as results:
            for found, result in results:
                if isinstance(result, Failure):
                    tally = self.tallies[self._number(source, found.placement.folder)]
                    self._on_skip(
                        tally.name_of(found.placement.location), why_skipped(result.reason)
                    )
                else:
                    self._take(source, found, *result)
                yield
        if errors:
            raise errors[0]

    def _wanted_mail(self, source: Source, folders: list[SourceFolder]) -> Iterator[FoundMessage]:
        def wanted(placement: Placement) -> bool:
            if fate := self._fate_by_placement(source, placement):
                self._count(source, placement.folder, fate)
            return not fate

        self._spool.forget_keys()
        for folder in sorted(
            folders, key=lambda it: (_READING_ORDER.index(it.role), not it.is_inbox)
        ):
            self._number(source, folder)
            # A folder that is left out must be listed, or its mail would be learned from a copy.
            hides_mail = source.shows_copies and not folder.is_view
            if hides_mail or folder.role in (Role.SENT, *_LEARNED_ROLES):
                yield from source.read(folder, wanted)

    def _fate_by_placement(self, source: Source, placement: Placement) -> Fate | None:
        """None if the message is wanted."""
        folder, marks = placement.folder, placement.marks
        if marks.deleted:
            return Fate.DELETED
        is_copy = source.shows_copies and placement.key and not self._spool.add_key(placement.key)
        if folder.role not in _LEARNED_ROLES:
            return None if folder.role == Role.SENT else Fate.LEFT_OUT
        if is_copy:
            return Fate.COPY
        if marks.draft or marks.may_have_left:
            return Fate.DRAFT if marks.draft else Fate.MAY_HAVE_LEFT
        if folder.role != Role.JUNK and marks.spam:
            return Fate.MARKED_SPAM
        # Elsewhere, that the user filed it there will do. Some stores do not say what was read.
        must_be_read = (folder.is_inbox or folder.role == Role.ALL) and marks.seen is not None
        if must_be_read and not is_kept(marks):
            return Fate.UNREAD
        if placement.arrived and placement.arrived < self._spool.too_old[folder.role == Role.JUNK]:
            return Fate.TOO_OLD
        return None

    def _examine_all(
        self, source: Source, batch: list[FoundMessage]
    ) -> Iterator[tuple[Examined, bytes | None]]:
        for placement, message, v1_bytes, earlier in batch:
            if earlier:
                yield earlier, None
                continue
            folder = placement.folder
            examined, text = examine(
                message, v1_bytes, folder.role, folder.is_inbox, placement.arrived
            )
            if folder.role == Role.JUNK and examined.identities:
                objection = self._own_filing.objection(source, placement, examined, message)
                examined = examined._replace(objection=objection or "")
            yield examined, text

    def _take(
        self, source: Source, found: FoundMessage, examined: Examined, text: bytes | None
    ) -> None:
        placement, text = found.placement, found.message if text is None else text
        if isinstance(source, ImapSource) and not found.examined:
            source.downloads.add(placement.download_key, examined, text)
        folder = placement.folder
        if folder.role == Role.SENT:
            self._spool.add_contacts(examined.contacts, examined.date)
            self._count(source, folder, Fate.CONTACTS)
        elif not examined.identities:
            self._count(source, folder, Fate.NOT_MAIL)
        else:
            is_own = self._own_filing.includes(placement, examined)
            where = self._number(source, folder), placement.location
            if not self._spool.add(text, examined, folder.role == Role.JUNK, is_own, *where):
                self._count(source, folder, Fate.COPY)
            for number in self._spool.make_room():
                self.tallies[number].fates[Fate.TOO_OLD] += 1

    def _number(self, source: Source, folder: SourceFolder) -> int:
        if (source, folder) not in self._numbers:
            self._numbers[source, folder] = len(self.tallies)
            self.tallies.append(FolderTally(source, folder))
        return self._numbers[source, folder]

    def _count(self, source: Source, folder: SourceFolder, fate: Fate) -> None:
        self.tallies[self._number(source, folder)].fates[fate] += 1
