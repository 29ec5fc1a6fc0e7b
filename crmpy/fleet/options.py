"""crmpy.toml's [fleet] table, and the connection that it describes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit

from crmpy.errors import SettingsError, missing_extra
from crmpy.settings.keys import FILE_NAME
from crmpy.settings.secret import read_password
from crmpy.settings.toml import check_table, refusal

try:
    from valkey import Valkey

    from crmpy.fleet.sentinels import Login, find_primary
except ImportError:
    raise missing_extra("fleet") from None

CONNECT_SECONDS = 3  # Long enough for one lost packet to be sent again.
REPLY_SECONDS = 30  # Long enough for a page of entries on a 10 Mbit/s link.

_TLS_FILES = {"ca_file": "ssl_ca_certs", "cert_file": "ssl_certfile", "key_file": "ssl_keyfile"}
_FILES = ("password_file", "sentinel_password_file", *_TLS_FILES)
_KINDS: dict[str, type] = {
    **dict.fromkeys(("url", "name", "sentinel_user", *_FILES), str),
    "stream_megabytes": float,
    "forget_hours": float,
}
_USES_TLS = {"valkey": False, "redis": False, "valkeys": True, "rediss": True, "unix": False}
_FORMS = (
    "valkey://HOST[:PORT][/DB], unix:///PATH or valkey+sentinel://HOST[:PORT],.../SERVICE[/DB]; "
    "valkeys for TLS"
)


@dataclass(frozen=True)
class FleetOptions:
    # The URL without any password, for messages.
    server: str
    name: str
    stream_bytes: int
    forget_seconds: float
    addresses: list[tuple[str, int]]
    # What the sentinels call the primary; empty without them.
    service: str
    link: dict[str, Any]
    login: dict[str, Any] = field(repr=False)
    sentinel_logins: list[Login] = field(repr=False)

    def connect(self) -> Any:
        """A client of the server that is the primary now."""
        if "unix_socket_path" in self.link:
            return Valkey(**self.link, **self.login)
        address = self.addresses[0]
        if self.service:
            link = self.link | {"socket_timeout": CONNECT_SECONDS}
            address = find_primary(self.addresses, self.service, link, self.sentinel_logins)
        return Valkey(address[0], address[1], **self.link, **self.login)


def read_options(directory: str, table: Mapping[str, Any]) -> FleetOptions:
    settings_file = os.path.join(directory, FILE_NAME)
    check_table(table, _KINDS, settings_file, "fleet")
    refuse = partial(refusal, settings_file, "fleet")
    if "url" not in table:
        raise SettingsError(f"{directory}: crmpy.toml has no url in a [fleet] table")
    files = {
        key: os.path.join(directory, os.path.expanduser(table[key]))
        for key in _FILES
        if key in table
    }
    megabytes, hours = table.get("stream_megabytes", 64), table.get("forget_hours", 24)
    if not 0 < megabytes <= 1 << 20:
        raise refuse("stream_megabytes", "stream_megabytes must be above 0, and at most 1048576")
    if hours < 0:
        raise refuse("forget_hours", "forget_hours must be 0 or more")
    try:
        url = urlsplit(table["url"].strip())
        scheme = url.scheme.removesuffix("+sentinel")
        tls, hosts = _USES_TLS[scheme], url.netloc.rpartition("@")[2]
        path = [] if scheme == "unix" else [part for part in url.path.split("/") if part]
        service = unquote(path.pop(0)) if scheme != url.scheme else ""
        addresses = [
            _address(host, 26379 if service else 6379) for host in hosts.split(",") if host
        ]
        if url.query or url.fragment or len(path) > 1 or (len(addresses) > 1 and not service):
            raise ValueError
        if bool(addresses) == (scheme == "unix"):
            raise ValueError
        login = {
            "db": int(path[0]) if path else 0,
            "username": unquote(url.username or "") or None,
            "password": unquote(url.password or "") or None,
        }
    except (ValueError, LookupError):
        raise refuse("url", f"write url as {_FORMS}") from None
    passwords = {key: read_password(files[key]) for key in files.keys() - _TLS_FILES}
    login["password"] = passwords.get("password_file", login["password"])
    tls_files = {key: files[key] for key in _TLS_FILES if key in files}
    for key, file in tls_files.items():
        if not tls:
            raise refuse(key, f"{key} is set, but url asks for no TLS: use valkeys://")
        os.stat(file)  # ssl would not say which file is missing.
    link = _link(tls, tls_files)
    if scheme == "unix":
        link["unix_socket_path"] = unquote(url.path)
    return FleetOptions(
        server=f"{url.scheme}://{hosts}{url.path}",
        name=table.get("name", "crmpy"),
        stream_bytes=int(megabytes * (1 << 20)),
        forget_seconds=hours * 3600,
        addresses=addresses,
        service=service,
        link=link,
        login=login,
        sentinel_logins=_sentinel_logins(
            table.get("sentinel_user"), passwords.get("sentinel_password_file"), login
        ),
    )


def _sentinel_logins(
    user: str | None, password: str | None, servers: dict[str, Any]
) -> list[Login]:
    """Those to try in turn. What is not given for the sentinels may be the same as the server's."""
    if user:
        return [(user, password or servers["password"])]
    return list(
        dict.fromkeys([(None, password), (servers["username"], password or servers["password"])])
    )


def _address(text: str, usual_port: int) -> tuple[str, int]:
    parts = urlsplit(f"//{text.strip()}")
    if not parts.hostname:
        raise ValueError
    return parts.hostname, parts.port or usual_port


def _link(tls: bool, tls_files: dict[str, str]) -> dict[str, Any]:
    link = {"socket_connect_timeout": CONNECT_SECONDS, "socket_timeout": REPLY_SECONDS}
    # Unless told to, the client takes any trusted certificate, whoever it was issued to.
    secure = {"ssl": True, "ssl_check_hostname": True} if tls else {}
    return link | secure | {_TLS_FILES[key]: path for key, path in tls_files.items()}
