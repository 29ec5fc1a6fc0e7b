"""The marks that filters leave inside Subject and Message-ID."""

_CRM114_TAGS = (b"ADV:", b"UNS:", b"TCF:", b"SPAM:", b"Spam:", b"UNSURE:", b"JUNK:")
_NO_SUBJECT = b"( none supplied in original message )"
_CLOSERS = {b"[": b"]", b"{": b"}", b"(": b")", b"<": b">", b"*": b"*"}
_VERDICTS = (b"spam", b"junk", b"unsure", b"bulk", b"phish", b"virus", b"suspect", b"crm114")
_LONGEST_TAG = 40
_MOST_TAGS = 8


def without_verdict_tags(subject: bytes) -> bytes:
    """The subject without a leading `ADV:`, `[SPAM]`, `*** SPAM ***` or the like."""
    for _ in range(_MOST_TAGS):
        length = _tag_length(subject)
        if not length:
            break
        subject = subject[length:].lstrip()
    return b"" if subject == _NO_SUBJECT else subject


def _tag_length(subject: bytes) -> int:
    if subject.startswith(_CRM114_TAGS):
        return subject.index(b":") + 1
    closer = _CLOSERS.get(subject[:1])
    if closer is None:
        return 0
    inside, closed, rest = subject[:_LONGEST_TAG].lstrip(subject[:1]).partition(closer)
    words = inside.lower().split()
    if not closed or len(words) > 3 or not any(word.startswith(_VERDICTS) for word in words):
        return 0
    return min(len(subject), _LONGEST_TAG) - len(rest.lstrip(closer))


def without_cache_id(message_id: bytes) -> bytes:
    """The Message-ID without the `(sfid-...)` that mailreaver appends."""
    return message_id.partition(b"(sfid-")[0].rstrip()
