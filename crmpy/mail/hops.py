"""The Received fields that a message had before it reached our own site.

A milter sees a message before the site's server adds its field, and the copy that is trained
later has that one and more. Both must score alike, so only fields that cannot be ours count.
"""

_SENDERS_FIELDS = frozenset((b"from", b"subject", b"date", b"message-id", b"dkim-signature"))
_LOCAL_DELIVERY = (b"lmtp", b"imap", b"pop3", b"dovecot", b"fetchmail", b"getmail")


def senders_hops(fields: list[tuple[bytes, bytes]], by_name: dict[bytes, bytes]) -> list[bytes]:
    """Earliest first: those that stand below a field of the sender's, else the earliest alone."""
    hops: list[bytes] = []
    earliest = b""
    below_senders = False
    for name, value in fields:
        if name == b"received":
            earliest = value
            if below_senders:
                hops.append(value)
        elif not below_senders:
            below_senders = name in _SENDERS_FIELDS
    if hops or not earliest:
        return hops[::-1]
    return [] if _is_ours(earliest.lower(), by_name.get(b"to", b"").lower()) else [earliest]


def _is_ours(hop: bytes, recipients: bytes) -> bool:
    """Whether the only field may be our own, as when the sender spoke to our server directly."""
    words = hop.partition(b";")[0].split()
    host = words[words.index(b"by") + 1] if b"by" in words[:-1] else b""
    domain = b".".join(host.split(b".")[-2:])
    return b"." not in host or domain in recipients or any(word in hop for word in _LOCAL_DELIVERY)
