"""Where to listen and where to connect: a TCP port or a Unix socket."""

import os
import socket
import stat
from dataclasses import dataclass
from ipaddress import ip_address

from crmpy.errors import SettingsError, UnavailableError

LOOPBACK = "127.0.0.1"
BACKLOG = 1024
PROBE_SECONDS = 2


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

    def connection_problem(self) -> str:
        """Why a connection to it fails, or nothing if one can be made."""
        try:
            if self.path:
                with socket.socket(socket.AF_UNIX) as probe:
                    probe.settimeout(PROBE_SECONDS)
                    probe.connect(self.path)
            else:
                host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(self.host, self.host)
                socket.create_connection((host, self.port), PROBE_SECONDS).close()
        except PermissionError:
            pass  # Closed to this account, which says nothing of its server.
        except (OSError, UnicodeError) as error:
            return str(getattr(error, "strerror", None) or error).lower()
        return ""


class Listener:
    """A listening socket for one protocol.

    `mode` is a Unix socket's permissions, and `short_path` is another way to its path.
    """

    def __init__(self, protocol: str, address: Address, mode: int, short_path: str = "") -> None:
        self.protocol = protocol
        path = short_path or address.path
        try:
            self.socket = _listen_unix(path, mode) if path else _listen(address)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise UnavailableError(f"cannot listen on {address}: {cause}") from None
        self._inode = _socket_inode(path)
        self.address = address if address.path else Address(*self.socket.getsockname()[:2])

    def close(self) -> None:
        # If the folder has been replaced, a socket there now is another server's.
        if self._inode and _socket_inode(self.address.path) == self._inode:
            os.unlink(self.address.path)
        self.socket.close()


def _listen(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    return socket.create_server((address.host, address.port), family=family, backlog=BACKLOG)


def _listen_unix(path: str, mode: int) -> socket.socket:
    if _socket_inode(path):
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


def _socket_inode(path: str) -> int:
    """0 if no socket is there."""
    status = os.lstat(path) if os.path.lexists(path) else None
    return status.st_ino if status and stat.S_ISSOCK(status.st_mode) else 0
