"""Connecting to an IMAP server and logging in."""

import re
import ssl
from collections.abc import Callable
from contextlib import suppress
from imaplib import IMAP4
from typing import Any

from crmpy.accounts.account import AccountError
from crmpy.accounts.imap_address import ImapAddress
from crmpy.accounts.imap_client import Client
from crmpy.accounts.imap_replies import login_may_pass, reply_in
from crmpy.accounts.providers import advice_on_refusal
from crmpy.errors import SettingsError, describe

TIMEOUT_SECONDS = 60


class Login:
    def __init__(
        self,
        address: ImapAddress,
        password: Callable[[], str],
        oauth2: bool,
        tls: bool,
        ca_file: str | None,
    ) -> None:
        self.address = address
        self._password = password
        self._oauth2 = oauth2
        try:
            self._tls = ssl.create_default_context(cafile=ca_file) if tls else None
        except OSError as error:
            raise SettingsError(f"{ca_file}: {describe(error)}") from None

    def connect(self) -> Any:
        """A client that is logged in. Trouble that will not pass raises AccountError."""
        _, host, port, tls_from_start = self.address
        password, client = self._password(), None
        try:
            client = Client(
                host, port, ssl=tls_from_start, ssl_context=self._tls, timeout=TIMEOUT_SECONDS
            )
            # One name that it could not decode would spoil the whole list of folders.
            client.folder_encode = False
            if self._tls and not tls_from_start:
                self._start_tls(client)
            self._log_in(client, password)
            _introduce(client)
        except BaseException as error:
            disconnect(client)
            if isinstance(error, ssl.SSLCertVerificationError):
                raise AccountError(
                    self.address.name,
                    f"the server's certificate was refused: {error.verify_message}",
                    "check the host's name, or trust a private certificate with --ca-file",
                ) from None
            raise
        return client

    def _start_tls(self, client: Any) -> None:
        if not client.has_capability("STARTTLS"):
            raise AccountError(self.address.name, "the server offers no STARTTLS", "use imaps://")
        client.starttls(self._tls)

    def _log_in(self, client: Any, password: str) -> None:
        user = self.address.user
        try:
            if self._oauth2:
                client.oauth2_login(user, password)
            elif (user + password).isascii():
                client.login(_as_astring(user), password)
            else:
                client.plain_login(user, password)
        except IMAP4.error as error:
            # imapclient reports a lost connection as a refused login.
            if isinstance(error.__context__, IMAP4.abort):
                raise error.__context__ from None
            if login_may_pass(reply := reply_in(error)):
                raise
            greeting = client.welcome.decode(errors="replace")
            raise AccountError(
                self.address.name,
                f'the login was refused ("{reply}")',
                advice_on_refusal(self.address.host, greeting, self._oauth2),
            ) from None


def _introduce(client: Any) -> None:
    """NetEase opens no folder for a client that has not given its name (RFC 2971)."""
    try:
        if client.has_capability("ID"):
            client.id_({"name": "crmpy"})
    except IMAP4.abort:
        raise
    except IMAP4.error:
        pass  # Other servers work without it.


def _as_astring(user: str) -> str:
    """imaplib quotes the password, but not the name (RFC 3501, section 9)."""
    if re.search(r'[(){ %*"\\]', user):
        return '"' + re.sub(r'(["\\])', r"\\\1", user) + '"'
    return user


def disconnect(client: Any) -> None:
    if client is not None:
        with suppress(OSError):
            client.shutdown()
