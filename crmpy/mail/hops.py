"""The Received fields that a message had before it reached our own site.

A milter sees a message before the site's server adds its field, and the copy that is trained
later has that one and more. Both must score alike, so only fields that cannot be ours count.
"""

_LOCAL_DELIVERY = frozenset((b"lmtp", b"lmtpa", b"lmtps", b"imap", b"pop3", b"(dovecot)"))


def senders_hops(received: list[bytes], on_top: int, recipients: bytes) -> list[bytes]:
    """Earliest first: those below the sender's own fields, else the earliest of those `on_top`."""
    if len(received) > on_top:
        return received[on_top:][::-1]
    return received[-1:] if received and not _may_be_ours(received[-1], recipients) else []


def _may_be_ours(hop: bytes, recipients: bytes) -> bool:
    """The earliest field is our own when the sender spoke to our server directly."""
    words = hop.partition(b";")[0].lower().split()
    host = words[words.index(b"by") + 1] if b"by" in words[:-1] else b""
    labels = host.split(b".")[-2:]
    return (
        len(labels) < 2
        or recipients.lower().find(b".".join(labels)) >= 0
        or not _LOCAL_DELIVERY.isdisjoint(words)
    )
