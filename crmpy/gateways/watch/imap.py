"""An IMAP account. Folders are opened read-only and mail is fetched with PEEK, except to file."""

import ipaddress
import ssl
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from imaplib import IMAP4
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from crmpy.errors import SettingsError, UnavailableError, describe, missing_extra
from crmpy.gateways.watch.account import Entry, Folder
from crmpy.gateways.watch.moves import FINGERPRINT_BODY_BYTES, FINGERPRINT_FIELDS
from crmpy.gateways.watch.roles import Listed, Role, assign_roles
from crmpy.mail.splice import STATUS_HEADER

try:
    from imapclient import IMAPClient  # type: ignore[import-untyped]
except ImportError:
    raise missing_extra("imap") from None

TIMEOUT_SECONDS = 60
# RFC 2177 lets a server drop a client that idles for 30 minutes.
_LONGEST_IDLE = 25 * 60
# imaplib refuses a line of over a megabyte, and a search answers in one line.
_SEARCH_PAGE = 20_000
# RFC 7162 asks for commands of under 8 KB.
_UIDS_PER_COMMAND = 500
_FETCH_BYTES = 2 << 20
_HEAD_ITEMS = (
    f"BODY.PEEK[HEADER.FIELDS ({b' '.join((*FINGERPRINT_FIELDS, STATUS_HEADER)).decode()})]",
    f"BODY.PEEK[TEXT]<0.{FINGERPRINT_BODY_BYTES}>",
)


class Login(NamedTuple):
    user: str
    host: str
    port: int
    tls_from_start: bool
    # None for no TLS at all.
    tls: ssl.SSLContext | None


def parse_login(url: str, ca_file: str | None, tls: bool) -> Login:
    try:
        parts = urlsplit(url)
        secure = parts.scheme == "imaps"
        port = parts.port or (993 if secure else 143)
    except ValueError:
        raise SettingsError("the IMAP address has a bad host or port") from None
    if parts.password is not None:
        raise SettingsError("a password in the address would show in `ps`: use --password-file")
    extras = parts.path.strip("/") or parts.query or parts.fragment
    if parts.scheme not in ("imap", "imaps") or not (parts.username and parts.hostname) or extras:
        raise SettingsError("write the account as imaps://USER@HOST or imap://USER@HOST[:PORT]")
    if not tls and (secure or not _is_loopback(parts.hostname)):
        raise SettingsError("--no-tls is only for imap:// on this machine's loopback address")
    try:
        context = ssl.create_default_context(cafile=ca_file) if tls else None
    except OSError as error:
        raise SettingsError(f"{ca_file}: {describe(error)}") from None
    return Login(unquote(parts.username), parts.hostname, port, secure, context)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Imap:
    def __init__(
        self,
        login: Login,
        password: Callable[[], str],
        oauth2: bool,
        chosen: Mapping[Role, Sequence[str]],
    ) -> None:
        self.name = f"{login.user}@{login.host}:{login.port}"
        self._login = login
        self._password = password
        self._oauth2 = oauth2
        self._chosen = chosen
        self._client: Any = None
        self._foreign: tuple[str, ...] = ()
        self._examined: Folder | None = None
        self._inbox_as_scanned: tuple[int, int] | None = None

    @contextmanager
    def _connected(self, folder_name: str = "") -> Iterator[Any]:
        try:
            if self._client is None:
                self._connect()
            yield self._client
        # The last two come from answers that the client cannot parse.
        except (IMAP4.error, OSError, ValueError, LookupError) as error:
            self.close()
            where = f"{self.name}: {folder_name}" if folder_name else self.name
            if isinstance(error, ssl.SSLCertVerificationError):
                raise SettingsError(
                    f"{where}: the server's certificate was refused: {error.verify_message} "
                    "(--ca-file trusts a private one)"
                ) from None
            cause = str(error) if isinstance(error, IMAP4.error) else describe(error)
            raise UnavailableError(f"{where}: {cause}") from None

    def _connect(self) -> None:
        user, host, port, tls_from_start, tls = self._login
        password = self._password()
        client = self._client = IMAPClient(
            host, port, ssl=tls_from_start, ssl_context=tls, timeout=TIMEOUT_SECONDS
        )
        if tls and not tls_from_start:
            if not client.has_capability("STARTTLS"):
                raise SettingsError(f"{self.name}: the server offers no STARTTLS: use imaps://")
            client.starttls(tls)
        try:
            if self._oauth2:
                client.oauth2_login(user, password)
            elif (user + password).isascii():
                client.login(user, password)
            else:
                client.plain_login(user, password)
        except IMAP4.error as error:
            if isinstance(error.__context__, IMAP4.abort) or "[UNAVAILABLE]" in str(error):
                raise
            # Trying again would get the account locked.
            raise SettingsError(f"{self.name}: the login was refused: {error}") from None
        if client.has_capability("NAMESPACE"):
            _, others, shared = client.namespace()
            self._foreign = tuple(name for name, _ in (*(others or ()), *(shared or ())) if name)

    def close(self) -> None:
        if self._client is not None:
            with suppress(OSError):
                self._client.shutdown()
        self._client = self._examined = None

    def folders(self) -> list[Folder]:
        with self._connected() as client:
            if self._examined:
                # STATUS may be stale for the open folder. Closing expunges nothing after EXAMINE.
                client.close_folder()
                self._examined = None
            found = [
                Listed(
                    name,
                    tuple(name.split(separator.decode())) if separator else (name,),
                    {mark.lower() for mark in marks},
                )
                for marks, separator, name in client.list_folders()
                if not name.startswith(self._foreign)
            ]
        return [
            self._status(listed.name, role, rank)
            for listed, (role, rank) in zip(found, assign_roles(found, self._chosen), strict=True)
            if role != Role.IGNORE and not {rb"\noselect", rb"\nonexistent"} & {*listed.marks}
        ]

    def _status(self, name: str, role: Role, rank: int) -> Folder:
        with self._connected(name) as client:
            items = ["UIDVALIDITY", "UIDNEXT", "MESSAGES"]
            if client.has_capability("CONDSTORE"):
                items.append("HIGHESTMODSEQ")
            status = client.folder_status(name, items)
            # Without modification sequences, flagging a message as deleted changes no number.
            stamp = str(sorted(status.items())) if status.get(b"HIGHESTMODSEQ") else None
            folder = Folder(name, role, rank, status[b"UIDVALIDITY"], stamp)
            if folder.is_inbox:
                self._inbox_as_scanned = status[b"UIDNEXT"], status[b"MESSAGES"]
        return folder

    def _open(self, folder: Folder, readonly: bool = True) -> int:
        """Open the folder, and count its messages."""
        opened = self._client.select_folder(folder.name, readonly)
        if opened[b"UIDVALIDITY"] != folder.generation:
            raise IMAP4.abort("the folder was renumbered during the scan")
        self._examined = folder if readonly else None
        return int(opened[b"EXISTS"])

    def entries(self, folder: Folder) -> Iterator[Entry]:
        with self._connected(folder.name) as client:
            # Downwards, since an expunge meanwhile then causes a repeat and not a gap.
            for last in range(self._open(folder), 0, -_SEARCH_PAGE):
                for uid in client.search(
                    [f"{max(1, last - _SEARCH_PAGE + 1)}:{last}", "UNDELETED"]
                ):
                    # Padded, so that keys sort as the server stores the mail.
                    yield Entry(b"%010d" % uid, b"%d" % uid)

    def _fetch(
        self, folder: Folder, locators: Sequence[bytes], items: Sequence[str]
    ) -> Iterator[tuple[bytes, dict[bytes, Any]]]:
        with self._connected(folder.name) as client:
            if self._examined != folder:
                self._open(folder)
            for uids in _commandfuls(locators):
                for uid, parts in client.fetch(uids, items).items():
                    yield b"%d" % uid, parts

    def heads(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        for locator, parts in self._fetch(folder, locators, _HEAD_ITEMS):
            # Servers differ in how they spell the list of fields back.
            header = next((parts[item] for item in parts if item.startswith(b"BODY[HEADER")), None)
            if header is not None:
                yield locator, header + (parts.get(b"BODY[TEXT]<0>") or b"")

    def messages(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        groups: dict[int, list[bytes]] = {}
        total = 0
        for locator, parts in self._fetch(folder, locators, ["RFC822.SIZE"]):
            total += parts.get(b"RFC822.SIZE", 0)
            groups.setdefault(total // _FETCH_BYTES, []).append(locator)
        for group in groups.values():
            for locator, parts in self._fetch(folder, group, ["BODY.PEEK[]"]):
                if parts.get(b"BODY[]") is not None:
                    yield locator, parts[b"BODY[]"]

    def move_unread(self, folder: Folder, locators: Sequence[bytes], target: Folder) -> int:
        moved = 0
        with self._connected(folder.name) as client:
            self._open(folder, readonly=False)
            for uids in _commandfuls(locators):
                wanted = ["UID", ",".join(map(str, uids)), "UNSEEN", "UNDELETED"]
                if unread := client.search(wanted):
                    self._move(unread, target)
                    moved += len(unread)
            self._open(folder)
        return moved

    def _move(self, uids: list[int], target: Folder) -> None:
        if self._client.has_capability("MOVE"):
            self._client.move(uids, target.name)
            return
        self._client.copy(uids, target.name)
        self._client.delete_messages(uids, silent=True)
        # A plain EXPUNGE would also destroy whatever the user has flagged.
        if self._client.has_capability("UIDPLUS"):
            self._client.uid_expunge(uids)

    def wait(self, seconds: float) -> None:
        earliest = time.monotonic() + seconds
        with self._connected() as client:
            if client.has_capability("IDLE"):
                # A floor under the rate of scans, however much the server has to say.
                earliest -= max(0, seconds - 1)
                opened = client.select_folder("INBOX", readonly=True)
                now = (opened.get(b"UIDNEXT"), opened[b"EXISTS"])
                # IDLE does not report what happened between the scan and now.
                if self._inbox_as_scanned in (None, now) or None in now:
                    client.idle()
                    client.idle_check(min(seconds, _LONGEST_IDLE))
                    client.idle_done()
                client.close_folder()
                self._examined = None
        time.sleep(max(0, earliest - time.monotonic()))


def _commandfuls(locators: Sequence[bytes]) -> Iterator[list[int]]:
    for start in range(0, len(locators), _UIDS_PER_COMMAND):
        yield [int(locator) for locator in locators[start : start + _UIDS_PER_COMMAND]]
