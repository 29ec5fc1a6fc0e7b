"""Cutting a large message down to what any classifier reads of it."""

from crmpy.mail.fields import split_message

LONGEST = 256 * 1024
VERBATIM = 32 * 1024
_TEXT_KEPT = 64 * 1024
_BLOB_KEPT = 2048
_MOST_PIECES = 2000
_HYPHENS_IN_A_HEADER = 100


def abridge(message: bytes) -> bytes:
    """At most LONGEST bytes: the start of the message, then the start of each later part.

    A message that is no longer than that comes back unchanged, so abridging twice changes nothing.
    The cuts need no MIME parser: any line that starts with `--` may open a part.
    """
    if len(message) <= LONGEST:
        return message
    kept: list[bytes] = []
    room = LONGEST
    start, end = 0, split_message(message)[1]
    while start < len(message) and room > 1 and (start < VERBATIM or len(kept) < _MOST_PIECES):
        share = _BLOB_KEPT if start and _is_blob(message, start) else min(_TEXT_KEPT, room // 2)
        piece = _first_lines(message, start, end, min(share, room - 1))
        kept.append(piece)
        room -= len(piece)
        start, end = end, _next_piece(message, end)
    return b"".join(kept)


def _next_piece(message: bytes, start: int) -> int:
    """Base64 has no hyphens, and looking for one byte is far quicker than looking for three."""
    for _ in range(_HYPHENS_IN_A_HEADER):
        start = message.find(b"-", start + 1)
        if start < 0:
            return len(message)
        if message.startswith(b"\n--", start - 1):
            return start
    return message.find(b"\n--", start) + 1 or len(message)


def _is_blob(message: bytes, start: int) -> bool:
    opening = message[start : start + _BLOB_KEPT].lower()
    return b"base64" in opening and b"text/" not in opening


def _first_lines(message: bytes, start: int, end: int, share: int) -> bytes:
    """About `share` bytes of the piece, cut where base64 still decodes."""
    cut = max(start + share, VERBATIM + 4)
    if end <= cut:
        return message[start:end]
    line = max(start, message.rfind(b"\n", start, cut) + 1)
    if line >= max(VERBATIM, start + share // 2):
        return message[start:line]
    return message[start : cut - (cut - line) % 4] + b"\n"
