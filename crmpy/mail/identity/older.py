"""The author's fields as earlier releases digested them. What those stored must still be found."""

from binascii import Error, a2b_base64, a2b_qp, b2a_base64, b2a_qp

from cython.cimports.crmpy.mail.text import byte_set, without_bytes

from crmpy.mail.mime.tags import without_cache_id, without_filter_tags, without_verdict_tags

_BLANKS = byte_set(b" \t\r\n")


def older_fields(fields: list[tuple[bytes, bytes]], version: int) -> bytes:
    """For a ledger of format 1 or 2. Encoded words and quotes counted as they were written."""
    lines: list[bytes] = []
    name: bytes
    value: bytes
    for name, value in sorted(fields):
        if name == b"subject":
            value = without_filter_tags(value) if version == 1 else _bare_subject(value)
        elif name == b"message-id":
            value = without_cache_id(value)
        if value:
            lines.append(b"".join((name, b":", without_bytes(value, _BLANKS), b"\n")))
    return b"".join(lines)


def has_gateway_tag(fields: list[tuple[bytes, bytes]]) -> bool:
    """Whether the two formats differ on the subject."""
    name: bytes
    value: bytes
    for name, value in fields:
        if name == b"subject" and _bare_subject(value) != without_filter_tags(value):
            return True
    return False


def _bare_subject(subject: bytes) -> bytes:
    """A gateway may put its tag inside the first encoded word."""
    subject = without_verdict_tags(subject)
    if not subject.startswith(b"=?") or len(parts := subject.split(b"?", 4)) < 5:
        return subject
    _, charset, coding, word, rest = parts
    base64 = coding in (b"b", b"B")
    try:
        text = a2b_base64(word) if base64 else a2b_qp(word, header=True)
    except Error:
        return subject
    bare = without_verdict_tags(text)
    if bare == without_filter_tags(text):
        return subject
    if bare.isascii():
        return bare + rest[1:]
    word = b2a_base64(bare) if base64 else b2a_qp(bare, header=True).replace(b"=\n", b"")
    return b"=?%b?%b?%b?%b" % (charset, coding, word, rest)
