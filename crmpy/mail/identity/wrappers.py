"""The message inside another filter's report, for learning and identity.

A sender can forge a report, so a verdict is never taken from this: it reads the wrapper too.
"""

from binascii import Error, a2b_base64, a2b_qp

from crmpy.mail.mime.addresses import first_address
from crmpy.mail.mime.fields import split_message
from crmpy.mail.mime.header import field_value, field_values, header_start

# A message may pass a filter at each site that forwards it.
_MOST_WRAPPERS = 4
_LONGEST_REPORT = 64 << 10


def unwrapped(message: bytes) -> bytes:
    """The original, if SpamAssassin or the like made it an attachment; else the message itself."""
    for _ in range(_MOST_WRAPPERS):
        kind = field_value(message, b"content-type")
        original = _attached(message, kind) if kind[:15].lower() == b"multipart/mixed" else b""
        if not original or not _same_origin(message, original):
            break
        message = original
    return message


def _attached(message: bytes, kind: bytes) -> bytes:
    """The second of just two parts, if the first is a report on it."""
    at = kind.lower().find(b"boundary=") + len(b"boundary=")
    rest = kind[at:]
    boundary = rest[1:].partition(b'"')[0] if rest[:1] == b'"' else rest.partition(b";")[0].strip()
    delimiter = b"\n--" + boundary
    report = message.find(delimiter, header_start(message), _LONGEST_REPORT)
    second = message.find(delimiter, report + 1, report + _LONGEST_REPORT)
    if report < 0 or second < 0:
        return b""
    start = message.find(b"\n", second + 1) + 1
    listed, body = split_message(message[start : start + 2048])
    fields = dict(listed)
    if not _holds_original(message, fields):
        return b""
    end = message.find(delimiter, start)
    if end >= 0 and not message.startswith(b"--", end + len(delimiter)):
        return b""
    content = message[start + body : end if end >= 0 else None].removesuffix(b"\r")
    encoding = fields.get(b"content-transfer-encoding", b"").lower()
    try:
        return a2b_base64(content) if encoding == b"base64" else _unquoted(content, encoding)
    except Error:
        return b""


def _unquoted(content: bytes, encoding: bytes) -> bytes:
    return a2b_qp(content) if encoding == b"quoted-printable" else content


def _holds_original(wrapper: bytes, fields: dict[bytes, bytes]) -> bool:
    """SpamAssassin and amavis say so on the part. Others only flag the wrapper."""
    kind = fields.get(b"content-type", b"").lower()
    if b"x-spam-type=original" in kind.translate(None, b'" '):
        return True
    if not kind.startswith(b"message/rfc822"):
        return False
    if b"original message before" in fields.get(b"content-description", b"").lower():
        return True
    # A forward that was flagged is no wrapper: it has a Message-ID of its own.
    flags = field_values(wrapper, b"x-spam-flag") + field_values(wrapper, b"x-spam-status")
    named = field_value(wrapper, b"message-id")
    return any(flag[:3].lower() == b"yes" for flag in flags) and _is_repeated(wrapper, named)


def _is_repeated(wrapper: bytes, message_id: bytes) -> bool:
    return bool(message_id) and any(
        wrapper.count(name + message_id, 0, 2 * _LONGEST_REPORT) > 1
        for name in (b"\nMessage-ID: ", b"\nMessage-Id: ")
    )


def _same_origin(wrapper: bytes, original: bytes) -> bool:
    """A filter copies From and Message-ID. Spam that attaches someone else's good mail does not."""
    sender = first_address(field_value(wrapper, b"from"))[1]
    if not sender or sender == first_address(field_value(original, b"from"))[1]:
        return True
    named = field_value(wrapper, b"message-id")
    return bool(named) and named == field_value(original, b"message-id")
