"""The Received fields that a message had before it reached our own site.

A milter sees a message before the site's server adds its field, and the copy that is trained
later has that one and more. Both must score alike, so only fields that cannot be ours count.
"""

_LOCAL_DELIVERY = (b"lmtp", b"imap", b"pop3")


def senders_hops(received: list[bytes], on_top: int, recipients: bytes) -> list[bytes]:
    """Earliest first: those below the sender's own fields, else the earliest of those `on_top`."""
    if len(received) > on_top:
        return received[on_top:][::-1]
    return received[-1:] if received and not _may_be_ours(received[-1], recipients) else []


def _may_be_ours(hop: bytes, recipients: bytes) -> bool:
    """The earliest field is our own when the sender spoke to our server directly."""
    hop = hop.lower().replace(b"\t", b" ")
    host = (b" " + hop).partition(b" by ")[2].partition(b";")[0].split(None, 1)[:1]
    labels = b"".join(host).rsplit(b".", 2)[-2:]
    return (
        len(labels) < 2
        or recipients.lower().find(b".".join(labels)) >= 0
        or hop.partition(b" with ")[2].startswith(_LOCAL_DELIVERY)
    )
