"""Handing one message to a `crmpy serve` that already has the database open.

The server greets with its release and its directory. The client then sends one line, of the
message's size and some words between NULs, and the message. The answer is a line of numbers,
the first being the size of the text that follows. Without a whole answer, whatever the reason,
the client does the work itself. This module is on the one-message path.
"""

from __future__ import annotations

import os
import sys

import crmpy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket

SOCKET_NAME = "socket"
LARGEST_MESSAGE = 10 << 20
# The commands that a server will run, each with the flags that it may have.
TEACHING_FLAGS = {
    "train": {"--spam", "--ham", "--attached"},
    "forget": {"--attached", "--everywhere"},
}
# A server that is slower than this to greet, or to judge, is busy.
GREETING_SECONDS = 0.25
VERDICT_SECONDS = 2.0
# sockaddr_un has room for 104 bytes on macOS, and 108 on Linux.
_LONGEST_PATH = 103


def greeting(directory: str) -> bytes:
    """The installed file's time tells apart two builds of one version."""
    built = os.stat(crmpy.__file__).st_mtime_ns
    return os.fsencode(f"crmpy {crmpy.__version__} {built} {directory!a}\n")


def socket_path(directory: str) -> str:
    return f"{directory}/{SOCKET_NAME}"


def short_socket_path(directory: str) -> str:
    """A name for the socket that fits an address. For a long one, a descriptor stays open."""
    if len(os.fsencode(path := socket_path(directory))) <= _LONGEST_PATH:
        return path
    return socket_path(f"/proc/self/fd/{os.open(directory, os.O_RDONLY)}")


def is_own_account(connection: socket) -> bool:
    """Each end asks this of the other, so that neither gains the other's rights or mail."""
    import _socket

    # BSD's LOCAL_PEERCRED, like SO_PEERCRED, has the user's id as its second word.
    option = (_socket.SOL_SOCKET, _socket.SO_PEERCRED) if sys.platform == "linux" else (0, 1)
    credentials = connection.getsockopt(*option, 128)
    return int.from_bytes(credentials[4:8], sys.byteorder) == os.geteuid()


def ask(
    directory: str, words: list[str], message: bytes, seconds: float | None
) -> tuple[list[int], bytes] | None:
    """The answer's other numbers and its text, if a server gives one within `seconds`."""
    if not 0 < len(message) <= LARGEST_MESSAGE or not all(map(str.isprintable, words)):
        return None
    if not os.path.exists(socket_path(directory)):
        return None
    import _socket

    try:
        server = _socket.socket(_socket.AF_UNIX)
        try:
            return _converse(server, directory, words, message, seconds)
        finally:
            server.close()
    except (OSError, ValueError):
        return None


def _converse(
    server: socket, directory: str, words: list[str], message: bytes, seconds: float | None
) -> tuple[list[int], bytes] | None:
    server.settimeout(GREETING_SECONDS)
    server.connect(short_socket_path(directory))
    if not is_own_account(server) or server.recv(8192) != greeting(directory):
        return None
    # Nothing was asked until now, so a server that wakes later has no stale work to do.
    server.settimeout(seconds)
    server.sendall("\0".join([str(len(message)), *words]).encode() + b"\n")
    server.sendall(message)
    pieces = []
    while piece := server.recv(1 << 16):
        pieces.append(piece)
    line, whole, text = b"".join(pieces).partition(b"\n")
    size, *numbers = map(int, line.split())
    return (numbers, text) if whole and len(text) == size else None
