"""The options of one account."""

import os
import subprocess
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from crmpy.accounts.account import Account, Folder
from crmpy.accounts.imap_address import parse_address
from crmpy.accounts.roles import Chosen, Role
from crmpy.durations import DAY, seconds_in
from crmpy.errors import SettingsError, UnavailableError
from crmpy.settings.secret import first_line, read_password

PASSWORD_VARIABLE = "CRMPY_IMAP_PASSWORD"
NAMED_ROLES = (Role.JUNK, Role.UNSURE, Role.TRASH, Role.SENT, Role.GOOD, Role.IGNORE)


def parse_duration(text: str) -> float:
    if (seconds := seconds_in(text)) is not None:
        return seconds
    raise SettingsError(f"{text!r} is not a length of time, like 90m, 12h, 3d or 2w")


@dataclass(frozen=True)
class AccountOptions:
    account: str
    user: str | None = None
    interval: float = 30
    file_spam: bool = False
    file_unsure: bool = False
    # Seconds until the place of a message is taken for its label. None never guesses.
    learn_after: float | None = 3 * DAY
    # Unread mail that came to the inbox within so many seconds is judged too.
    sweep: float | None = None
    dry_run: bool = False
    # Whether the settings name the account, so that it is expected to be watched.
    is_listed: bool = False
    junk: Sequence[str] = ()
    unsure: Sequence[str] = ()
    trash: Sequence[str] = ()
    sent: Sequence[str] = ()
    good: Sequence[str] = ()
    ignore: Sequence[str] = ()
    password_file: str | None = None
    password_command: str | None = None
    typed_password: str | None = field(default=None, repr=False)
    oauth2: bool = False
    ca_file: str | None = None
    tls: bool = True

    @property
    def is_imap(self) -> bool:
        return "://" in self.account

    @property
    def has_stored_password(self) -> bool:
        return bool(self.password_file or self.password_command)

    @property
    def chosen(self) -> Chosen:
        return {role: getattr(self, role) for role in NAMED_ROLES}

    @property
    def filed_roles(self) -> list[Role]:
        return [Role.JUNK] * self.file_spam + [Role.UNSURE] * self.file_unsure

    @property
    def name(self) -> str:
        """The account's, which is the same however it is spelt. It never holds a password."""
        if self.is_imap:
            return parse_address(self.account, self.tls).name
        return os.path.realpath(os.path.expanduser(self.account))

    def open_account(
        self, on_wait: Callable[[str], None] = lambda _: None, patience: float = 3600
    ) -> Account:
        """A server's trouble is waited out for `patience` seconds, and `on_wait` is told why."""
        # Imports are most of the time of `watch --once`, so each kind of account has only its own.
        if not self.is_imap:
            from crmpy.accounts.maildir import Maildir

            return Maildir(self.name, self.chosen)
        from crmpy.accounts.imap import Imap
        from crmpy.accounts.imap_login import Login
        from crmpy.accounts.imap_session import Session

        address = parse_address(self.account, self.tls)
        login = Login(address, self.password, self.oauth2, self.tls, self.ca_file)
        return Imap(Session(login, patience, on_wait), self.chosen)

    def check_files(self) -> None:
        """Raise what watching it would, short of running a command or connecting."""
        with closing(self.open_account()) as account:
            if not self.is_imap:
                self.check_can_file(account.folders())
            elif self.password_file:
                self.password()

    def check_can_file(self, folders: Sequence[Folder]) -> None:
        # A server always has an inbox, even if it leaves it out of its list for a while.
        if self.filed_roles and not (self.is_imap or any(it.is_inbox for it in folders)):
            raise SettingsError(
                f"{self.name}: there is no INBOX at its top to file mail from: "
                "name each account's own folder, which holds its INBOX"
            )
        if self.file_spam and not any(it.can_take(Role.JUNK) for it in folders):
            raise SettingsError(
                f"{self.name}: there is no Junk folder to file spam in: name it with --junk"
            )

    def password(self) -> str:
        """Asked for at each login, so that a command can hand out a fresh token."""
        if self.password_file:
            return read_password(self.password_file)
        if self.password_command:
            result = subprocess.run(self.password_command, shell=True, stdout=subprocess.PIPE)
            if result.returncode:
                raise UnavailableError(f"the password command exited with {result.returncode}")
            return first_line(result.stdout, "the password command")
        if self.typed_password:
            return self.typed_password
        if PASSWORD_VARIABLE in os.environ:
            return first_line(os.environb[PASSWORD_VARIABLE.encode()], PASSWORD_VARIABLE)
        raise SettingsError(
            f"give the password with --password-file, --password-command or ${PASSWORD_VARIABLE}"
        )
