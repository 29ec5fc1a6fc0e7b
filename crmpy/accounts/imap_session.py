"""A connection to an IMAP server: logging in, and telling passing trouble from lasting."""

import ipaddress
import re
import ssl
from collections.abc import Callable
from contextlib import suppress
from imaplib import IMAP4
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit

from imapclient import IMAPClient  # type: ignore[import-untyped]

from crmpy.accounts.account import Refused
from crmpy.errors import CrmpyError, SettingsError, UnavailableError, describe
from crmpy.retry import Throttled

Answer = TypeVar("Answer")

TIMEOUT_SECONDS = 60
# RFC 5530's codes, and the words of Gmail, Outlook, Yahoo and Dovecot, which often send none.
_LASTING = re.compile(r"\[(AUTH\w+FAILED|EXPIRED)\]|password|credentials", re.I)
_PASSING = re.compile(
    r"\[(UNAVAILABLE|INUSE|LIMIT|SERVERBUG|OVERQUOTA|THROTTLED)\]|too many|maximum number|"
    r"try again|temporar|throttl|exceeded|not connected",
    re.I,
)
# Outlook's answer to every command, both while it throttles and if IMAP is turned off.
_NOT_CONNECTED = "authenticated but not connected"
# With the pauses between them, about six minutes: longer than throttling usually lasts.
_MOST_TRIES_NOT_CONNECTED = 8
# Enough to halve a command's worth of messages down to the one that makes the server hang up.
_MOST_HANG_UPS_IN_A_ROW = 16
# The last two come from answers that the client cannot parse.
_FAILURES = (IMAP4.error, OSError, ValueError, LookupError)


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
    user = unquote(parts.username or "")
    extras = parts.path.strip("/") or parts.query or parts.fragment or not user.isprintable()
    if parts.scheme not in ("imap", "imaps") or not (user and parts.hostname) or extras:
        raise SettingsError("write the account as imaps://USER@HOST or imap://USER@HOST[:PORT]")
    if not tls and (secure or not _is_loopback(parts.hostname)):
        raise SettingsError("--no-tls is only for imap:// on this machine's loopback address")
    try:
        context = ssl.create_default_context(cafile=ca_file) if tls else None
    except OSError as error:
        raise SettingsError(f"{ca_file}: {describe(error)}") from None
    return Login(user, parts.hostname, port, secure, context)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _as_astring(user: str) -> str:
    """imaplib quotes the password, but not the name (RFC 3501, section 9)."""
    if re.search(r'[(){ %*"\\]', user):
        return '"' + re.sub(r'(["\\])', r"\\\1", user) + '"'
    return user


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, IMAP4.error) else describe(error)


class Session:
    """It connects when first asked something, and again after any trouble."""

    def __init__(self, login: Login, password: Callable[[], str], oauth2: bool) -> None:
        self.name = f"{login.user}@{login.host}:{login.port}"
        self.user = login.user
        # The folder that is open read-only, and how many messages it had then.
        self.examined: tuple[str, int] | None = None
        self._login = login
        self._password = password
        self._oauth2 = oauth2
        self._client: Any = None
        self._login_is_unproven = self._has_worked = False
        self._hang_ups = self._tries_not_connected = 0

    def ask(self, request: Callable[[Any], Answer]) -> Answer:
        """For a request that the whole account depends on."""
        try:
            return request(self._client or self._connect())
        except _FAILURES as error:
            raise self._give_up(error) from None

    def ask_about_part(self, request: Callable[[Any], Answer], tries: int = 2) -> Answer:
        """For one folder or some messages, so a failure raises Refused.

        Dovecot answers for a file that it cannot read by hanging up, hence the second try.
        """
        client = self.ask(lambda client: client)
        try:
            answer = request(client)
        except _FAILURES as error:
            hung_up = isinstance(error, IMAP4.abort | OSError)
            hung_up &= not isinstance(error, IMAP4.readonly)
            self._hang_ups += hung_up
            broken = isinstance(error, TimeoutError) or self._hang_ups > _MOST_HANG_UPS_IN_A_ROW
            if broken or _NOT_CONNECTED in str(error):
                raise self._give_up(error) from None
            if hung_up:
                self.close()
                if tries > 1:
                    return self.ask_about_part(request, tries - 1)
            raise Refused(_cause(error)) from None
        self._hang_ups = 0
        return answer

    def note_success(self) -> None:
        """A whole scan has worked, so the next trouble deserves a prompt retry."""
        self._login_is_unproven, self._has_worked = False, True

    def _give_up(self, error: Exception) -> CrmpyError:
        self.close()
        if isinstance(error, ssl.SSLCertVerificationError):
            return SettingsError(
                f"{self.name}: the server's certificate was refused: {error.verify_message} "
                "(--ca-file trusts a private one)"
            )
        text = f"{self.name}: {_cause(error)}"
        self._tries_not_connected += _NOT_CONNECTED in text and not self._has_worked
        if self._tries_not_connected >= _MOST_TRIES_NOT_CONNECTED:
            return SettingsError(f"{text}; check the user's name, and that IMAP is turned on")
        costs_a_login = self._login_is_unproven or _PASSING.search(text)
        self._login_is_unproven, self._hang_ups = False, 0
        return Throttled(text) if costs_a_login else UnavailableError(text)

    def _connect(self) -> Any:
        _, host, port, tls_from_start, tls = self._login
        password = self._password()
        client = self._client = IMAPClient(
            host, port, ssl=tls_from_start, ssl_context=tls, timeout=TIMEOUT_SECONDS
        )
        # One name that it could not decode would spoil the whole list of folders.
        client.folder_encode = False
        if tls and not tls_from_start:
            if not client.has_capability("STARTTLS"):
                self.close()
                raise SettingsError(f"{self.name}: the server offers no STARTTLS: use imaps://")
            client.starttls(tls)
        self._log_in(client, self.user, password)
        return client

    def _log_in(self, client: Any, user: str, password: str) -> None:
        self._login_is_unproven = True
        try:
            if self._oauth2:
                client.oauth2_login(user, password)
            elif (user + password).isascii():
                client.login(_as_astring(user), password)
            else:
                client.plain_login(user, password)
        except IMAP4.error as error:
            passing = _PASSING.search(str(error)) and not _LASTING.search(str(error))
            if passing or "[UNAVAILABLE]" in str(error) or type(error.__context__) is IMAP4.abort:
                raise
            # Trying again would get the account locked.
            self.close()
            raise SettingsError(f"{self.name}: the login was refused: {error}") from None

    def close(self) -> None:
        if self._client is not None:
            with suppress(OSError):
                self._client.shutdown()
        self._client = self.examined = None
