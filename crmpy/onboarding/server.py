"""An IMAP account as a source. It only ever examines folders and peeks at mail."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from crmpy.accounts.account import Folder, Refused
from crmpy.accounts.imap import Imap
from crmpy.accounts.roles import CHOSEN_RANK
from crmpy.mail.stores.skips import Failure, OnSkip
from crmpy.onboarding.source import Filed, Mail, Place

_PAGE = 500
_JUNK_KEYWORDS, _NOT_JUNK_KEYWORDS = {b"$junk", b"junk"}, {b"$notjunk", b"notjunk", b"nonjunk"}


class Server:
    kind = "an IMAP account"
    can_be_watched = True

    def __init__(self, account: Imap, on_skip: OnSkip) -> None:
        self.name = account.name
        self._account = account
        self._on_skip = on_skip
        self._folders: dict[Place, Folder] = {}

    def close(self) -> None:
        self._account.close()

    def places(self) -> list[Place]:
        self._folders = {
            Place(it.name, it.role, it.is_inbox, it.rank == CHOSEN_RANK): it
            for it in self._account.folders()
        }
        # A folder that was refused is named if it is wanted, and refused again.
        self._account.skipped.clear()
        return list(self._folders)

    @contextmanager
    def _opened(self, place: Place) -> Iterator[Folder]:
        try:
            yield self._account.status(self._folders[place])
        except Refused as refusal:
            self._account.skipped[place.name] = str(refusal)
        for what, why in self._account.skipped.items():
            self._on_skip(what, Failure(why))
        self._account.skipped.clear()

    def _pages(self, folder: Folder) -> Iterator[list[bytes]]:
        listing = self._account.listing(folder) if folder.generation is not None else iter(())
        while page := [ref.locator for ref in islice(listing, _PAGE)]:
            yield page

    def heads(self, place: Place) -> Iterator[bytes]:
        with self._opened(place) as folder:
            for page in self._pages(folder):
                yield from (head for _, head in self._account.heads(folder, page))

    def read(self, place: Place, wanted: Callable[[Filed], bool]) -> Iterator[Mail]:
        with self._opened(place) as folder:
            for page in self._pages(folder):
                flags = self._account.fetch(folder, page, ["FLAGS", "INTERNALDATE"])
                found = {uid: _filed(place, uid, parts) for uid, parts in flags}
                chosen = [uid for uid, filed in found.items() if wanted(filed)]
                for uid, message in self._account.messages(folder, chosen):
                    yield Mail(found[uid], message)


def _filed(place: Place, uid: bytes, parts: dict[bytes, Any]) -> Filed:
    flags = {flag.lower() for flag in parts.get(b"FLAGS") or () if isinstance(flag, bytes)}
    arrived = parts.get(b"INTERNALDATE")
    return Filed(
        place,
        f"UID {uid.decode()}",
        seen=rb"\seen" in flags,
        arrived=arrived.timestamp() if arrived else None,
        draft=rb"\draft" in flags,
        marked_spam=bool(flags & _JUNK_KEYWORDS and not flags & _NOT_JUNK_KEYWORDS),
    )
