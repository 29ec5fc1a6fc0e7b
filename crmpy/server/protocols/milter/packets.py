"""What we say to the MTA.

kilter.protocol writes our packets. It does not read the MTA's: it fails on a UTF-8 address.
"""

from kilter.protocol import messages
from kilter.protocol.buffer import SimpleBuffer


def pack(message: messages.Message, text_size: int = 0) -> bytes:
    buffer = SimpleBuffer(256 + text_size)
    message.pack(buffer)
    return buffer[:].tobytes()


def refusal(reply: bytes) -> bytes:
    """Has the MTA give its client this SMTP reply."""
    return pack(messages.ReplyCode(reply + b"\0"))


def remove_recipient(address: str) -> bytes:
    return pack(messages.RemoveRecipient(f"<{address}>"), 4 * len(address))


CONTINUE = pack(messages.Continue())
DISCARD = pack(messages.Discard())
