"""What the Python API takes from its callers. A slip is a TypeError, never a guess."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from email.message import Message
    from typing import TypeAlias

    Mail: TypeAlias = bytes | bytearray | memoryview | Message


def as_bytes(message: Mail) -> bytes:
    if type(message) is bytes:
        return message
    if not isinstance(message, bytes | bytearray | memoryview) and hasattr(message, "policy"):
        as_written = message.policy.clone(max_line_length=0)  # Or it would refold the header.
        try:
            return message.as_bytes(policy=as_written)
        except UnicodeEncodeError:  # It was parsed from text.
            return message.as_string(policy=as_written).encode(errors="surrogateescape")
    try:
        return bytes(memoryview(message))  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(
            "a message is bytes, as read from a file opened with 'rb', or an EmailMessage, "
            f"not {type(message).__name__}"
        ) from None


def as_flag(value: object, name: str) -> bool:
    """1, 0 and numpy's booleans will do. "ham", None and 0.7 will not."""
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r:.80}")
    return bool(value)
