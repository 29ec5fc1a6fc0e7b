"""An IMAP account as a source. It only ever examines folders and peeks at mail."""

from collections.abc import Callable, Iterator
from itertools import islice

from crmpy.accounts.account import Folder, Refused
from crmpy.accounts.fingerprint import recognise
from crmpy.accounts.imap import Imap, marks_of
from crmpy.accounts.layouts import is_view
from crmpy.accounts.roles import CHOSEN_RANK, Role
from crmpy.mail.stores.skips import OnSkip, Unusable
from crmpy.onboarding.downloads import Downloads
from crmpy.onboarding.source import FoundMessage, Placement, SourceFolder

_PAGE = 500
_GMAIL_ID = "X-GM-MSGID"


class ImapSource:
    kind = "an IMAP account"
    can_be_watched = True

    def __init__(
        self, account: str, imap: Imap, downloads: Downloads, was_watched: bool, on_skip: OnSkip
    ) -> None:
        self.account, self.name = account, imap.name
        self.inner_accounts: list[str] = []
        self.downloads = downloads
        self.shows_copies = self._is_gmail = self._was_cut_short = False
        self._imap = imap
        self._was_watched = was_watched
        self._on_skip = on_skip
        self._folders: dict[SourceFolder, Folder] = {}

    def close(self) -> None:
        self._imap.close()
        self.downloads.close()

    def finish(self) -> None:
        """Its mail has been learned. The downloads stay only if another run has more to fetch."""
        if not self._was_cut_short:
            self.downloads.delete()

    def folders(self) -> list[SourceFolder]:
        for it in self._imap.folders():
            is_chosen = it.rank == CHOSEN_RANK
            view = is_view(it.name, it.attributes)
            self._folders[SourceFolder(it.name, it.role, it.is_inbox, is_chosen, view)] = it
        # A folder that was refused is named if it is wanted, and refused again.
        self._imap.skipped.clear()
        self._is_gmail = self._imap.has_capability("X-GM-EXT-1")
        self.shows_copies = self._is_gmail or any(it.role == Role.ALL for it in self._folders)
        return list(self._folders)

    def read(
        self, folder: SourceFolder, wanted: Callable[[Placement], bool]
    ) -> Iterator[FoundMessage]:
        has_opened = False
        try:
            opened = self._imap.status(self._folders[folder])
            listing = self._imap.listing(opened) if opened.generation is not None else iter(())
            while page := [ref.locator for ref in islice(listing, _PAGE)]:
                has_opened = True
                placements = self._placements(folder, opened, page)
                yield from self._download(opened, {uid: it for uid, it in placements if wanted(it)})
        except Refused as refusal:
            self._imap.skipped[folder.name] = str(refusal)
            self._was_cut_short |= has_opened
        for what, why in self._imap.skipped.items():
            self._on_skip(what, Unusable(why))
        self._imap.skipped.clear()

    def _placements(
        self, folder: SourceFolder, opened: Folder, uids: list[bytes]
    ) -> Iterator[tuple[bytes, Placement]]:
        keys = {}
        # `watch` knows what it filed by this very fingerprint, which on Yahoo the text lacks.
        may_be_filed = self._was_watched and folder.role == Role.JUNK
        if not self._is_gmail and (self.shows_copies or may_be_filed):
            keys = {uid: recognise(head)[0] for uid, head in self._imap.heads(opened, uids)}
        items = ["FLAGS", "INTERNALDATE", "RFC822.SIZE", *[_GMAIL_ID] * self._is_gmail]
        for uid, parts in self._imap.fetch(opened, uids, items):
            marks, location = marks_of(parts), f"UID {uid.decode()}"
            key = keys.get(uid) or str(parts.get(_GMAIL_ID.encode(), "")).encode()
            # With the role, since what is kept of a message depends on it.
            download_key = f"{opened.generation} {location} {folder.role} {folder.name}"
            size = parts.get(b"RFC822.SIZE") or 0
            yield uid, Placement(folder, location, marks, marks.date, key, download_key, size)

    def _download(self, opened: Folder, wanted: dict[bytes, Placement]) -> Iterator[FoundMessage]:
        missing = {}
        for uid, placement in wanted.items():
            if earlier := self.downloads.get(placement.download_key):
                yield FoundMessage(placement, earlier[1], examined=earlier[0])
            else:
                missing[uid] = placement.size
        if opened.role == Role.SENT:
            fetched = self._imap.heads(opened, list(missing))
        else:
            fetched = self._imap.messages(opened, list(missing), missing)
        for uid, message in fetched:
            yield FoundMessage(wanted[uid], message)
