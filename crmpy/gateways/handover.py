"""Handing one message to a `crmpy serve` that already has the database open.

The server greets with its release and its directory. The client then sends a frame, and gets one
back. A frame is two sizes, some fields in `marshal`'s form, and a text: both ends are one release,
run by one account. Without a whole answer, whatever the reason, the client does the work itself.
This module is on the one-message path.
"""

from __future__ import annotations

import marshal
import os
import sys

import crmpy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket
    from typing import Any

SOCKET_NAME = "socket"
LARGEST_MESSAGE = 10 << 20
# A server that is slower than this to greet, to judge or to learn is busy.
GREETING_SECONDS = 0.25
VERDICT_SECONDS = 2.0
TEACHING_SECONDS = 5.0
SIZES_BYTES = 8
FILTER, TEACH = "filter", "teach"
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


def frame_head(fields: Any, text_size: int) -> bytes:
    packed = marshal.dumps(fields)
    return len(packed).to_bytes(4) + text_size.to_bytes(4) + packed


def frame_sizes(frame: bytes) -> tuple[int, int]:
    """Where its text starts, and the text's size."""
    return SIZES_BYTES + int.from_bytes(frame[:4]), int.from_bytes(frame[4:SIZES_BYTES])


def tagged(directory: str, user: str | None, message: bytes) -> list[bytes] | None:
    """The message with its verdict, in two pieces, if a server gives one."""
    answer = exchange(directory, (FILTER, {"user": user}), message, VERDICT_SECONDS)
    return [answer[1], message[answer[0] :]] if answer else None


def exchange(
    directory: str, fields: tuple[str, dict[str, Any]], message: bytes, seconds: float
) -> tuple[Any, bytes] | None:
    """The answer's fields and text. Giving up, or being killed, cancels the request."""
    if not (0 < len(message) <= LARGEST_MESSAGE and os.path.exists(socket_path(directory))):
        return None
    import _socket

    try:
        server = _socket.socket(_socket.AF_UNIX)
        try:
            server.settimeout(GREETING_SECONDS)
            server.connect(short_socket_path(directory))
            if not is_own_account(server) or server.recv(8192) != greeting(directory):
                return None
            server.settimeout(seconds)
            server.sendall(frame_head(fields, len(message)))
            server.sendall(message)
            return _read_frame(server)
        finally:
            server.close()
    except (OSError, ValueError, EOFError):
        return None


def _read_frame(server: socket) -> tuple[Any, bytes] | None:
    pieces = []
    while piece := server.recv(1 << 16):
        pieces.append(piece)
    start, size = frame_sizes(frame := b"".join(pieces))
    if len(frame) != start + size:
        return None
    return marshal.loads(frame[SIZES_BYTES:start]), frame[start:]
