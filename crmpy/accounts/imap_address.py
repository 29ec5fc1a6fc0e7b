"""An IMAP account's address, as in imaps://USER@HOST."""

import ipaddress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from crmpy.errors import SettingsError


class ImapAddress(NamedTuple):
    user: str
    host: str
    port: int
    tls_from_start: bool

    @property
    def name(self) -> str:
        return f"{self.user}@{self.host}:{self.port}"


def parse_address(url: str, tls: bool) -> ImapAddress:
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
    return ImapAddress(user, parts.hostname, port, secure)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
