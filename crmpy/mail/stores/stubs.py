"""The notes that a server or a synchroniser keeps in place of a message that it does not give."""

from crmpy.mail.mime.header import field_value, header_end

_EXCHANGE = b"Microsoft Exchange Server"
_MBSYNC = b"over the MaxSize limit"
_LONGEST_PLACEHOLDER_BODY = 300


def is_stub(message: bytes) -> bool:
    """Such a note is neither spam nor good mail."""
    return _is_exchange_stub(message) or _is_mbsync_placeholder(message)


def _is_exchange_stub(message: bytes) -> bool:
    """It stands for a contact, a meeting or a damaged message, in the mailbox's language.

    A sender cannot pass for one, since delivered mail has a Received field.
    """
    if message.find(_EXCHANGE, 0, 1024) < 0 or field_value(message, b"received"):
        return False
    sender = field_value(message, b"from").strip(b'" ')
    return sender.startswith(_EXCHANGE) and b"@" not in sender


def _is_mbsync_placeholder(message: bytes) -> bool:
    """It has the real message's header, and a few lines for a body, whose wording varies.

    A sender can imitate one, but not with a link or an address in it.
    """
    if message.find(_MBSYNC, -200) < 0:
        return False
    body = message[header_end(message) :]
    return (
        field_value(message, b"subject").startswith(b"[placeholder]")
        and len(body) <= _LONGEST_PLACEHOLDER_BODY
        and not any(after_dot[:1].isalpha() for after_dot in body.split(b".")[1:])
        and b"/" not in body
    )
