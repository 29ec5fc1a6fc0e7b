"""An IMAP account's folders: listing them, opening them, and searching them."""

import time
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from typing import Any

from crmpy.accounts.account import Folder, MessageRef, Refused, from_modified_utf7
from crmpy.accounts.imap_session import Session
from crmpy.accounts.roles import Chosen, ListedFolder, Role, assign_roles
from crmpy.durations import DAY
from crmpy.errors import SettingsError, UnavailableError

# RFC 2177 lets a server drop a client that idles for 30 minutes.
_LONGEST_IDLE = 25 * 60
# imaplib refuses a line of over a megabyte, and a search answers in one line.
_SEARCH_PAGE = 20_000
_NO_MAILBOX = {rb"\noselect", rb"\nonexistent"}


class ImapFolders:
    """The half of an IMAP account that touches no message."""

    def __init__(self, session: Session, chosen: Chosen) -> None:
        self.name, self.recipient = session.name, session.user
        self.skipped: dict[str, str] = {}
        self._session = session
        self._chosen = chosen
        # Each folder's name as the server spells it.
        self._spellings: dict[str, str] = {}
        # The prefixes of the user's own folders, and of other people's.
        self._namespaces: tuple[str, tuple[str, ...]] | None = None
        self._inbox_as_scanned: tuple[int | None, int | None] | None = None

    def close(self) -> None:
        self._session.close()

    def has_capability(self, name: str) -> bool:
        return bool(self._session.ask(lambda client: client.has_capability(name)))

    def folders(self) -> list[Folder]:
        found = self._session.ask(self._list)
        folders = (
            Folder(listed.name, *role, None, None, attributes=listed.marks)
            for listed, role in zip(found, assign_roles(found, self._chosen), strict=True)
            if not _NO_MAILBOX.intersection(listed.marks)
        )
        return [it if it.role == Role.IGNORE else self.status(it) for it in folders]

    def _list(self, client: Any) -> list[ListedFolder]:
        # STATUS may be stale for the open folder.
        self._close_folder(client)
        _, foreign = self._namespaces = self._namespaces or _namespaces(client)
        found = []
        for marks, separator, spelt in client.list_folders():
            if not (spelling := _text(spelt)).startswith(foreign):
                name = from_modified_utf7(spelling)
                self._spellings[name] = spelling
                path = tuple(name.split(_text(separator))) if separator else (name,)
                found.append(ListedFolder(name, path, {mark.lower() for mark in marks}))
        return found

    def _close_folder(self, client: Any) -> None:
        """Only ever one that is open read-only: closing any other would expunge it."""
        if self._session.examined:
            self._session.examined = None
            client.close_folder()

    def status(self, folder: Folder) -> Folder:
        def request(client: Any) -> Folder:
            items = ["UIDVALIDITY", "UIDNEXT", "MESSAGES"]
            if client.has_capability("CONDSTORE"):
                items.append("HIGHESTMODSEQ")
            status = client.folder_status(self._spellings[folder.name], items)
            if folder.is_inbox:
                self._inbox_as_scanned = status.get(b"UIDNEXT"), status.get(b"MESSAGES")
            # Without modification sequences, flagging a message as deleted changes no number.
            stamp = str(sorted(status.items())) if status.get(b"HIGHESTMODSEQ") else None
            # NetEase gives no UIDNEXT. The highest key in its listing then serves.
            last_key = _reference((status.get(b"UIDNEXT") or 1) - 1).key
            return folder._replace(
                generation=status[b"UIDVALIDITY"], stamp=stamp, last_key=last_key
            )

        try:
            return self._session.ask_about_part(request)
        except Refused as refusal:
            self.skipped[folder.name] = str(refusal)
            return folder._replace(generation=None, stamp=None)

    def _select(self, client: Any, folder: Folder, readonly: bool) -> int:
        self._session.examined = None
        opened = client.select_folder(self._spellings[folder.name], readonly)
        if opened[b"UIDVALIDITY"] != folder.generation:
            self.close()
            raise UnavailableError(f"{self.name}: {folder.name} was renumbered during the scan")
        return int(opened[b"EXISTS"])

    def _examine(self, folder: Folder, client: Any) -> int:
        """Have the folder open read-only, and count its messages."""
        examined = self._session.examined
        if not examined or examined[0] != folder.name:
            examined = self._session.examined = folder.name, self._select(client, folder, True)
        return examined[1]

    def listing(self, folder: Folder) -> Iterator[MessageRef]:
        return self._search(folder, ["UNDELETED"])

    def unread_since(self, folder: Folder, start: float) -> Iterator[MessageRef]:
        # A day sooner, since the server counts whole days in its own time zone.
        day = date.fromtimestamp(max(0, start - DAY))
        return self._search(folder, ["UNDELETED", "UNSEEN", "SINCE", day])

    def _search(self, folder: Folder, criteria: Sequence[object]) -> Iterator[MessageRef]:
        """The newest first."""

        def search(last: int, client: Any) -> list[int]:
            if not (last := min(last, self._examine(folder, client))):
                return []
            return sorted(client.search([f"{max(1, last - page + 1)}:{last}", *criteria]))

        page = min(_SEARCH_PAGE, self._session.ask(_message_limit))
        count = self._session.ask_about_part(partial(self._examine, folder))
        # Downwards, since an expunge meanwhile then causes a repeat and not a gap.
        for last in range(count, 0, -page):
            yield from map(
                _reference, reversed(self._session.ask_about_part(partial(search, last)))
            )

    def create_folder(self, name: str) -> None:
        def request(client: Any) -> None:
            own, _ = _namespaces(client)
            client.create_folder(own + name)
            # Many mail readers show only these.
            client.subscribe_folder(own + name)

        try:
            self._session.ask_once(request)
        except Refused as refusal:
            raise SettingsError(f"{self.name}: cannot make a folder {name}: {refusal}") from None

    def wait(self, seconds: float) -> None:
        start = time.monotonic()
        try:
            idled = self._session.ask_about_part(partial(self._idle, seconds), tries=1)
        except Refused:
            idled = False
        # A floor under the rate of scans, however much the server has to say.
        time.sleep(max(0, start + (min(seconds, 1) if idled else seconds) - time.monotonic()))

    def _idle(self, seconds: float, client: Any) -> bool:
        if not (self._inbox_as_scanned and client.has_capability("IDLE")):
            return False
        self._session.examined = None
        opened = client.select_folder("INBOX", readonly=True)
        self._session.examined = "INBOX", opened[b"EXISTS"]
        now = (opened.get(b"UIDNEXT"), opened[b"EXISTS"])
        # IDLE does not report what happened between the scan and now.
        if self._inbox_as_scanned == now or None in (*now, *self._inbox_as_scanned):
            client.idle()
            client.idle_check(min(seconds, _LONGEST_IDLE))
            client.idle_done()
        self._close_folder(client)
        return True


def _reference(uid: int) -> MessageRef:
    # Padded, so that keys sort as the server stores the mail.
    return MessageRef(b"%010d" % uid, b"%d" % uid)


def _text(name: bytes | str) -> str:
    return name if isinstance(name, str) else name.decode(errors="replace")


def _namespaces(client: Any) -> tuple[str, tuple[str, ...]]:
    if not client.has_capability("NAMESPACE"):
        return "", ()
    own, others, shared = ([_text(name) for name, _ in kind or ()] for kind in client.namespace())
    return own[0] if own else "", tuple(filter(None, others + shared))


def _message_limit(client: Any) -> int:
    """How many messages one search may cover (RFC 9738). Yahoo drops the rest of the answer."""
    for name, _, value in (it.partition(b"=") for it in client.capabilities()):
        if name == b"MESSAGELIMIT" and value.isdigit():
            return max(1, int(value))
    return _SEARCH_PAGE
