"""Where to listen and where to connect: a TCP port or a Unix socket."""

import os
import socket
import stat
from dataclasses import dataclass
from ipaddress import ip_address

from crmpy.errors import SettingsError, UnavailableError

LOOPBACK = "127.0.0.1"
BACKLOG = 1024


@dataclass(frozen=True)
class Address:
    host: str = ""
    port: int = 0
    path: str = ""

    @classmethod
    def parse(cls, text: str) -> "Address":
        """PORT, HOST:PORT, [IPV6]:PORT, or a path that holds a slash or follows `unix:`."""
        path = text.removeprefix("unix:")
        if path and (path != text or "/" in path) and "://" not in path:
            return cls(path=os.path.abspath(os.path.expanduser(path)))
        host, _, port = text.removeprefix("inet:").rpartition(":")
        bare_colon = ":" in host and not host.startswith("[")
        if bare_colon or not (port.isdecimal() and len(port) <= 5 and int(port) < 1 << 16):
            raise SettingsError(
                f"{text!r} is not PORT, HOST:PORT, [IPV6]:PORT or a socket's path, like ./socket"
            )
        return cls(host.strip("[]").lower() or LOOPBACK, int(port))

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return self.path or f"{host}:{self.port}"

    @property
    def is_local(self) -> bool:
        try:
            return bool(self.path) or self.host == "localhost" or ip_address(self.host).is_loopback
        except ValueError:
            return False

    def receives(self, other: "Address") -> bool:
        """Whether a listener here plainly gets the connections made to `other`."""
        if self.path or other.path:
            return self == other
        hosts = {LOOPBACK if host == "localhost" else host for host in (self.host, other.host)}
        everywhere = self.host in ("0.0.0.0", "::") and other.is_local
        return self.port == other.port and (len(hosts) == 1 or everywhere)


class Listener:
    """A listening socket for one protocol. `mode` is a Unix socket's permissions."""

    def __init__(self, protocol: str, address: Address, mode: int) -> None:
        self.protocol = protocol
        try:
            self.socket = _listen_unix(address.path, mode) if address.path else _listen(address)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise UnavailableError(f"cannot listen on {address}: {cause}") from None
        self.address = address if address.path else Address(*self.socket.getsockname()[:2])

    def close(self) -> None:
        if self.address.path and _is_socket(self.address.path):
            os.unlink(self.address.path)
        self.socket.close()


def _listen(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    return socket.create_server((address.host, address.port), family=family, backlog=BACKLOG)


def _listen_unix(path: str, mode: int) -> socket.socket:
    if _is_socket(path):
        with socket.socket(socket.AF_UNIX) as probe:
            try:
                probe.connect(path)
            except ConnectionRefusedError:
                os.unlink(path)  # left by a server that was killed
    umask = os.umask(0o777 & ~mode)
    try:
        return socket.create_server(path, family=socket.AF_UNIX, backlog=BACKLOG)
    finally:
        os.umask(umask)


def _is_socket(path: str) -> bool:
    return os.path.lexists(path) and stat.S_ISSOCK(os.lstat(path).st_mode)
