"""An IMAP account. Folders are opened read-only and mail is fetched with PEEK, except to file."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from imaplib import IMAP4
from typing import Any

from crmpy.accounts.account import Folder, MessageRef, Refused, from_modified_utf7
from crmpy.accounts.imap_session import Session
from crmpy.accounts.roles import Chosen, ListedFolder, Role, assign_roles
from crmpy.errors import SettingsError, UnavailableError
from crmpy.mail.splice import STATUS_HEADER
from crmpy.watch.moves import FINGERPRINT_BODY_BYTES, FINGERPRINT_FIELDS

# RFC 2177 lets a server drop a client that idles for 30 minutes.
_LONGEST_IDLE = 25 * 60
# imaplib refuses a line of over a megabyte, and a search answers in one line.
_SEARCH_PAGE = 20_000
# RFC 7162 asks for commands of under 8 KB.
_UIDS_PER_COMMAND = 500
_FETCH_BYTES = 2 << 20
# Asking for a message that was refused may cost a new login, so not at every scan.
_REFUSAL_SECONDS = 600
_BODY_START = f"BODY.PEEK[TEXT]<0.{FINGERPRINT_BODY_BYTES}>"
_FIELDS = f"BODY.PEEK[HEADER.FIELDS ({b' '.join((*FINGERPRINT_FIELDS, STATUS_HEADER)).decode()})]"
_NO_MAILBOX = {rb"\noselect", rb"\nonexistent"}

Fetched = Iterator[tuple[bytes, dict[bytes, Any]]]


class Imap:
    def __init__(self, session: Session, chosen: Chosen) -> None:
        self.name, self.recipient = session.name, session.user
        self.skipped: dict[str, str] = {}
        self._session = session
        self._chosen = chosen
        # Each folder's name as the server spells it.
        self._spellings: dict[str, str] = {}
        # The prefixes of the user's own folders, and of other people's.
        self._namespaces: tuple[str, tuple[str, ...]] | None = None
        self._refused_until: dict[tuple[str, int], float] = {}
        self._inbox_as_scanned: tuple[int, int] | None = None

    def close(self) -> None:
        self._session.close()

    def folders(self) -> list[Folder]:
        found = self._session.ask(self._list)
        folders = (
            Folder(listed.name, *role, None, None)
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
        """The folder with its generation and stamp as they are now."""

        def request(client: Any) -> Folder:
            items = ["UIDVALIDITY", "UIDNEXT", "MESSAGES"]
            if client.has_capability("CONDSTORE"):
                items.append("HIGHESTMODSEQ")
            status = client.folder_status(self._spellings[folder.name], items)
            if folder.is_inbox:
                self._inbox_as_scanned = status[b"UIDNEXT"], status[b"MESSAGES"]
            # Without modification sequences, flagging a message as deleted changes no number.
            stamp = str(sorted(status.items())) if status.get(b"HIGHESTMODSEQ") else None
            return folder._replace(generation=status[b"UIDVALIDITY"], stamp=stamp)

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
        def search(last: int, client: Any) -> list[int]:
            if not (last := min(last, self._examine(folder, client))):
                return []
            return sorted(client.search([f"{max(1, last - _SEARCH_PAGE + 1)}:{last}", "UNDELETED"]))

        count = self._session.ask_about_part(partial(self._examine, folder))
        # Downwards, since an expunge meanwhile then causes a repeat and not a gap.
        for last in range(count, 0, -_SEARCH_PAGE):
            for uid in reversed(self._session.ask_about_part(partial(search, last))):
                # Padded, so that keys sort as the server stores the mail.
                yield MessageRef(b"%010d" % uid, b"%d" % uid)

    def fetch(self, folder: Folder, locators: Sequence[bytes], items: Sequence[str]) -> Fetched:
        now = time.monotonic()
        for uids in _commandfuls(locators):
            due = [uid for uid in uids if self._refused_until.get((folder.name, uid), 0) <= now]
            yield from self._fetch_around_refusals(folder, due, items) if due else ()

    def _fetch_around_refusals(
        self, folder: Folder, uids: list[int], items: Sequence[str]
    ) -> Fetched:
        """One bad message fails the whole command, so halve that until the message is alone."""

        def request(client: Any) -> Any:
            self._examine(folder, client)
            return client.fetch(uids, items)

        # Outside the `try`, so that a folder that cannot be opened is not blamed on its mail.
        self._session.ask_about_part(partial(self._examine, folder))
        try:
            answers = self._session.ask_about_part(request, tries=1 if len(uids) > 1 else 2)
        except Refused as refusal:
            if half := len(uids) // 2:
                yield from self._fetch_around_refusals(folder, uids[half:], items)
                yield from self._fetch_around_refusals(folder, uids[:half], items)
            else:
                self._refused_until[folder.name, uids[0]] = time.monotonic() + _REFUSAL_SECONDS
                self.skipped[f"message {uids[0]} of {folder.name}"] = str(refusal)
        else:
            # A server may add news of other messages.
            yield from ((b"%d" % uid, answers[uid]) for uid in uids if uid in answers)

    def heads(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        fields = "BODY.PEEK[HEADER]" if folder.role == Role.SENT else _FIELDS
        for locator, parts in self.fetch(folder, locators, (fields, _BODY_START)):
            # Servers differ in how they spell the list of fields back.
            header = next((parts[item] for item in parts if item.startswith(b"BODY[HEADER")), None)
            if header is not None:
                yield locator, header + (parts.get(b"BODY[TEXT]<0>") or b"")

    def messages(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        groups: dict[int, list[bytes]] = {}
        total = 0
        for locator, parts in self.fetch(folder, locators, ["RFC822.SIZE"]):
            total += parts.get(b"RFC822.SIZE") or 0
            groups.setdefault(total // _FETCH_BYTES, []).append(locator)
        for group in groups.values():
            for locator, parts in self.fetch(folder, group, ["BODY.PEEK[]"]):
                if parts.get(b"BODY[]") is not None:
                    yield locator, parts[b"BODY[]"]

    def move_unread(self, folder: Folder, locators: Sequence[bytes], target: Folder) -> list[bytes]:
        def request(uids: list[int], client: Any) -> list[int]:
            self._select(client, folder, readonly=False)
            unread = client.search(["UID", ",".join(map(str, uids)), "UNSEEN", "UNDELETED"])
            if unread:
                self._move(client, unread, target)
            self._examine(folder, client)
            return list(unread)

        return [
            b"%d" % uid
            for uids in _commandfuls(locators)
            for uid in self._session.ask_about_part(partial(request, uids), tries=1)
        ]

    def _move(self, client: Any, uids: list[int], target: Folder) -> None:
        if client.has_capability("MOVE"):
            client.move(uids, self._spellings[target.name])
            return
        client.copy(uids, self._spellings[target.name])
        try:
            client.delete_messages(uids, silent=True)
            # A plain EXPUNGE would also destroy whatever the user has flagged.
            if client.has_capability("UIDPLUS"):
                client.uid_expunge(uids)
        except IMAP4.abort:
            raise
        except IMAP4.error as error:
            # Not raised, since each new try would make another copy.
            self.skipped[f"deleting what was copied to {target.name}"] = str(error)

    def create_folder(self, name: str) -> None:
        def request(client: Any) -> None:
            own, _ = _namespaces(client)
            client.create_folder(own + name)
            # Many mail readers show only these.
            client.subscribe_folder(own + name)

        try:
            self._session.ask_about_part(request, tries=1)
        except Refused as refusal:
            raise SettingsError(f"{self.name}: cannot make a folder {name}: {refusal}") from None

    def wait(self, seconds: float) -> None:
        self._session.note_success()
        start = time.monotonic()
        idled = self._session.ask(partial(self._idle, seconds))
        # A floor under the rate of scans, however much the server has to say.
        time.sleep(max(0, start + (min(seconds, 1) if idled else seconds) - time.monotonic()))

    def _idle(self, seconds: float, client: Any) -> bool:
        if not (self._inbox_as_scanned and client.has_capability("IDLE")):
            return False
        try:
            self._session.examined = None
            opened = client.select_folder("INBOX", readonly=True)
            self._session.examined = "INBOX", opened[b"EXISTS"]
            now = (opened.get(b"UIDNEXT"), opened[b"EXISTS"])
            # IDLE does not report what happened between the scan and now.
            if self._inbox_as_scanned == now or None in now:
                client.idle()
                client.idle_check(min(seconds, _LONGEST_IDLE))
                client.idle_done()
        except IMAP4.abort:
            raise
        except IMAP4.error:
            return False
        self._close_folder(client)
        return True


def _text(name: bytes | str) -> str:
    return name if isinstance(name, str) else name.decode(errors="replace")


def _namespaces(client: Any) -> tuple[str, tuple[str, ...]]:
    if not client.has_capability("NAMESPACE"):
        return "", ()
    own, others, shared = ([_text(name) for name, _ in kind or ()] for kind in client.namespace())
    return own[0] if own else "", tuple(filter(None, others + shared))


def _commandfuls(locators: Sequence[bytes]) -> Iterator[list[int]]:
    for start in range(0, len(locators), _UIDS_PER_COMMAND):
        yield [int(locator) for locator in locators[start : start + _UIDS_PER_COMMAND]]
