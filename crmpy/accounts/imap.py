"""An IMAP account. Folders are opened read-only and mail is fetched with PEEK, except to file."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from crmpy.accounts.account import Folder, Refused, Transfer
from crmpy.accounts.fingerprint import FINGERPRINT_BODY_BYTES, FINGERPRINT_FIELDS
from crmpy.accounts.imap_folders import ImapFolders
from crmpy.accounts.imap_session import Session
from crmpy.accounts.roles import Chosen, Role
from crmpy.errors import UnavailableError
from crmpy.mail.splice import STATUS_HEADER
from crmpy.mail.stores.marks import Marks

# RFC 7162 asks for commands of under 8 KB.
_UIDS_PER_COMMAND = 500
_FETCH_BYTES = 2 << 20
# Asking for a message that was refused may cost a new login, so not at every scan.
_REFUSAL_SECONDS = 600
# Each message that makes the server hang up costs logins, so after this many the folder is left.
_MOST_HANG_UPS_IN_A_ROW = 8
_BODY_START = f"BODY.PEEK[TEXT]<0.{FINGERPRINT_BODY_BYTES}>"
_FIELDS = f"BODY.PEEK[HEADER.FIELDS ({b' '.join((*FINGERPRINT_FIELDS, STATUS_HEADER)).decode()})]"

Fetched = Iterator[tuple[bytes, dict[bytes, Any]]]


class Imap(ImapFolders):
    def __init__(self, session: Session, chosen: Chosen) -> None:
        super().__init__(session, chosen)
        self._refused_until: dict[tuple[str, int], float] = {}
        # The folder and UID of the last message whose text the server sent.
        self._last_served: tuple[Folder, int] | None = None
        self._hang_ups = 0

    def fetch(self, folder: Folder, locators: Sequence[bytes], items: Sequence[str]) -> Fetched:
        now = time.monotonic()
        for uids in _commandfuls(locators):
            due = [uid for uid in uids if self._refused_until.get((folder.name, uid), 0) <= now]
            yield from self._fetch_around_refusals(folder, due, items) if due else ()

    def _fetch(self, folder: Folder, uids: list[int], items: Sequence[str], tries: float) -> Any:
        def request(client: Any) -> Any:
            self._examine(folder, client)
            return client.fetch(uids, items)

        answers = self._session.ask_about_part(request, tries)
        if any(item.startswith("BODY") for item in items):
            self._last_served = folder, uids[-1]
        return answers

    def _fetch_around_refusals(
        self, folder: Folder, uids: list[int], items: Sequence[str]
    ) -> Fetched:
        """One bad message fails the whole command, so halve that until the message is alone."""
        # Outside the `try`, so that a folder that cannot be opened is not blamed on its mail.
        self._session.ask_about_part(partial(self._examine, folder))
        try:
            answers = self._fetch(folder, uids, items, tries=1)
            self._hang_ups = 0
        except Refused:
            if half := len(uids) // 2:
                yield from self._fetch_around_refusals(folder, uids[half:], items)
                yield from self._fetch_around_refusals(folder, uids[:half], items)
                return
            answers = self._fetch_suspect(folder, uids[0], items)
        # A server may add news of other messages.
        yield from ((b"%d" % uid, answers[uid]) for uid in uids if uid in answers)

    def _fetch_suspect(self, folder: Folder, uid: int, items: Sequence[str]) -> Any:
        """Blame a message only if it fails again just after the server has sent another.

        The reply cannot tell. Yahoo's is the same for throttling and for a damaged message, and
        Dovecot answers for a file that it cannot read by hanging up.
        """
        # Twice, since an outage may begin between the two.
        for _ in range(2):
            if not self._wait_until_served(folder, uid, items):
                return self._fetch_patiently(folder, uid, items)
            try:
                return self._fetch(folder, [uid], items, tries=1)
            except Refused as refusal:
                why = str(refusal)
        self._refused_until[folder.name, uid] = time.monotonic() + _REFUSAL_SECONDS
        self.skipped[f"message {uid} of {folder.name}"] = why
        self._hang_ups += not self._session.is_connected
        if self._hang_ups >= _MOST_HANG_UPS_IN_A_ROW:
            self._hang_ups = 0
            raise Refused(why)
        return {}

    def _wait_until_served(self, folder: Folder, suspect: int, items: Sequence[str]) -> bool:
        """Fetch some other message. False if there is none; Refused if none is served."""
        served, self._last_served = self._last_served, None
        if served and (served[0].name, served[1]) != (folder.name, suspect):
            with suppress(Refused):
                self._fetch(served[0], [served[1]], items, math.inf)
                return True

        def first_and_last(client: Any) -> Any:
            return client.search(["1,*"]) if self._examine(folder, client) else []

        others = sorted(set(self._session.ask_about_part(first_and_last)) - {suspect})
        for other in others[:-1]:
            with suppress(Refused):
                self._fetch(folder, [other], items, tries=1)
                return True
        if others:
            self._fetch_patiently(folder, others[-1], items)
        return bool(others)

    def _fetch_patiently(self, folder: Folder, uid: int, items: Sequence[str]) -> Any:
        """Nothing shows that the server is well. If it stays so, only this folder is given up."""
        try:
            return self._fetch(folder, [uid], items, math.inf)
        except UnavailableError as error:
            raise Refused(str(error).removeprefix(f"{self.name}: ")) from None

    def marks(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, Marks]]:
        for locator, parts in self.fetch(folder, locators, ("FLAGS", "INTERNALDATE")):
            yield locator, marks_of(parts)

    def heads(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        fields = "BODY.PEEK[HEADER]" if folder.role == Role.SENT else _FIELDS
        for locator, parts in self.fetch(folder, locators, (fields, _BODY_START)):
            # Servers differ in how they spell the list of fields back.
            header = next((parts[item] for item in parts if item.startswith(b"BODY[HEADER")), None)
            if header is not None:
                yield locator, header + (parts.get(b"BODY[TEXT]<0>") or b"")

    def messages(
        self, folder: Folder, locators: Sequence[bytes], sizes: Mapping[bytes, int] | None = None
    ) -> Iterator[tuple[bytes, bytes]]:
        """Their `sizes`, if the caller has them, save asking for those."""
        if sizes is None:
            answers = self.fetch(folder, locators, ["RFC822.SIZE"])
            sizes = {locator: parts.get(b"RFC822.SIZE") or 0 for locator, parts in answers}
        groups: dict[int, list[bytes]] = {}
        total = 0
        for locator in filter(sizes.__contains__, locators):
            total += sizes[locator]
            groups.setdefault(total // _FETCH_BYTES, []).append(locator)
        for group in groups.values():
            for locator, parts in self.fetch(folder, group, ["BODY.PEEK[]"]):
                if parts.get(b"BODY[]") is not None:
                    yield locator, parts[b"BODY[]"]

    def move_unread(self, folder: Folder, mail: Sequence[Transfer], target: Folder) -> list[bytes]:
        def move(uids: list[int], client: Any) -> list[int]:
            self._select(client, folder, readonly=False)
            unread = client.search(["UID", ",".join(map(str, uids)), "UNSEEN", "UNDELETED"])
            if unread and can_move:
                client.move(unread, self._spellings[target.name])
            elif uncopied := [uid for uid in unread if uid not in copied]:
                client.copy(uncopied, self._spellings[target.name])
            return list(unread)

        can_move = self.has_capability("MOVE")
        copied = set() if can_move else self._already_copied(folder, mail, target)
        moved = []
        for uids in _commandfuls([it.locator for it in mail]):
            unread = self._session.ask_once(partial(move, uids))
            if unread and not can_move:
                self._delete(folder, unread, target)
            moved += [b"%d" % uid for uid in unread]
        self._session.ask_about_part(partial(self._examine, folder))
        return moved

    def _already_copied(self, folder: Folder, mail: Sequence[Transfer], target: Folder) -> set[int]:
        """Those whose copy is the same to the last byte, since the original will be deleted."""

        def text(place: Folder, locator: bytes) -> bytes | None:
            return next((message for _, message in self.messages(place, [locator])), None)

        return {
            int(locator)
            for locator, copy, _ in mail
            if copy and (original := text(folder, locator)) and original == text(target, copy)
        }

    def _delete(self, folder: Folder, uids: list[int], target: Folder) -> None:
        def request(client: Any) -> None:
            self._select(client, folder, readonly=False)
            client.delete_messages(uids, silent=True)
            # A plain EXPUNGE would also destroy whatever the user has flagged.
            if client.has_capability("UIDPLUS"):
                client.uid_expunge(uids)

        try:
            self._session.ask_about_part(request)
        except Refused as refusal:
            # Not raised, since the mail is in the target folder, and trying again will not help.
            self.skipped[f"deleting what was copied to {target.name}"] = str(refusal)


def marks_of(parts: dict[bytes, Any]) -> Marks:
    """From a message's fetched FLAGS and INTERNALDATE."""
    flags = [it.decode("latin-1") for it in parts.get(b"FLAGS") or () if isinstance(it, bytes)]
    system_flags = {flag[1:].lower() for flag in flags if flag.startswith("\\")}
    marks = Marks()
    for name in ("seen", "answered", "flagged", "draft", "deleted"):
        setattr(marks, name, name in system_flags)
    marks.set_keywords([flag for flag in flags if not flag.startswith("\\")])
    marks.date = int(arrived.timestamp()) if (arrived := parts.get(b"INTERNALDATE")) else None
    return marks


def _commandfuls(locators: Sequence[bytes]) -> Iterator[list[int]]:
    for start in range(0, len(locators), _UIDS_PER_COMMAND):
        yield [int(locator) for locator in locators[start : start + _UIDS_PER_COMMAND]]
