"""One look at an account's folders, which brings the index up to date."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from crmpy.accounts.account import Account, Folder, MessageRef, Refused
from crmpy.accounts.fingerprint import recognise
from crmpy.accounts.roles import CHOSEN_RANK, Role
from crmpy.batches import batches
from crmpy.mail.identity.correspondents import sent_digests
from crmpy.mail.stores.marks import Marks
from crmpy.mail.stores.stubs import is_stub
from crmpy.watch.index import PAGE, Index, IndexedFolder
from crmpy.watch.moves import Copy

Part = TypeVar("Part")

_BATCH_BYTES = 8 << 20


class Survey:
    """It knows the folders by their ids in the index, and reads the mail in them.

    Reading leaves out mail that has moved on, which the next survey will find.
    """

    def __init__(self, account: Account, index: Index, folders: Iterable[Folder], now: float):
        self.account, self.now = account, now
        self._index = index
        watched = [folder for folder in folders if folder.role != Role.IGNORE]
        index.drop_explained_departures()
        self._records = index.match_folders(watched, now)
        self.folders = {it.id: folder for it, folder in zip(self._records, watched, strict=True)}
        # Those in which mail or flags may have changed since the last survey.
        self.changed: set[int] = set()

    def update_index(self, on_contacts: Callable[[list[int]], object] | None) -> None:
        """`on_contacts` is given the digests of new sent mail. Without it, Sent is left out."""
        for record in self._records:
            folder = self.folders[record.id]
            is_unchanged = folder.stamp and folder.stamp == record.stamp
            is_left = folder.role == Role.SENT and not on_contacts
            if folder.generation is None or is_unchanged or is_left:
                continue
            self.changed.add(record.id)
            with self.skipping(folder):
                self._index.compare(record, self.account.listing(folder), self.now)
                complete = False
                try:
                    pages = self._index.unrecorded(record)
                    complete = not sum(len(it) - self._add(record, it, on_contacts) for it in pages)
                finally:
                    # Even if it was cut short, the listing tells old mail from what comes later.
                    self._index.mark_scanned(record, folder, complete)

    def _add(
        self,
        record: IndexedFolder,
        new: list[MessageRef],
        on_contacts: Callable[[list[int]], object] | None,
    ) -> int:
        """Add messages to the index, and count those that could be read."""
        folder, refs = self.folders[record.id], {ref.locator: ref for ref in new}
        copies = []
        contacts: list[int] = []
        try:
            for locator, head in self.account.heads(folder, list(refs)):
                contacts += sent_digests(head) if folder.role == Role.SENT else ()
                copies.append((refs[locator], *recognise(head)))
        finally:
            # Also after a failure, so as to get somewhere with a server that keeps hanging up.
            if contacts and on_contacts:
                on_contacts(contacts)
            self._index.add(record, folder, copies, self.now)
        return len(copies)

    @contextmanager
    def skipping(self, folder: Folder) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self.account.skipped[folder.name] = str(refusal)

    @property
    def inboxes(self) -> list[int]:
        """Those that can be opened. A tree of Maildirs may have more than one."""
        return [n for n, it in self.folders.items() if it.is_inbox and it.generation is not None]

    @property
    def surely_good(self) -> set[int]:
        """The inbox, and the folders that the user named as good."""
        return {
            number
            for number, it in self.folders.items()
            if it.role == Role.GOOD and (it.is_inbox or it.rank == CHOSEN_RANK)
        }

    def main_folder(self, role: Role) -> int | None:
        numbers = (number for number, it in self.folders.items() if it.role == role)
        return min(numbers, key=lambda number: self.folders[number].rank, default=None)

    def marks(self, copies: Iterable[Copy]) -> Mapping[Copy, Marks]:
        return dict(self._fetch(copies, self.account.marks))

    def heads(self, copies: Iterable[Copy]) -> Mapping[Copy, bytes]:
        return dict(self._fetch(copies, self.account.heads))

    def messages(self, copies: Iterable[Copy]) -> Iterator[dict[Copy, bytes]]:
        """In batches, so that the database is never locked while a server is slow.

        What is not really mail comes as an empty message.
        """
        read = (
            (copy, b"" if message.isspace() or is_stub(message) else message)
            for copy, message in self._fetch(copies, self.account.messages)
        )
        return map(dict, batches(read, lambda it: len(it[1]), PAGE, _BATCH_BYTES))

    def _fetch(
        self,
        copies: Iterable[Copy],
        fetch: Callable[[Folder, list[bytes]], Iterator[tuple[bytes, Part]]],
    ) -> Iterator[tuple[Copy, Part]]:
        by_folder: dict[int, dict[bytes, Copy]] = {}
        for copy in sorted(copies):
            by_folder.setdefault(copy.folder, {})[copy.locator] = copy
        for number, located in by_folder.items():
            if (folder := self.folders[number]).generation is not None:
                with self.skipping(folder):
                    for locator, part in fetch(folder, list(located)):
                        yield located[locator], part
