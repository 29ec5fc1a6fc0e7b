"""The changes that the mail scripts make to a message."""

from crmpy.mail.mime.header import body_start, header_end
from crmpy.mail.splice import (
    STATUS_HEADER,
    field_spans,
    line_ending,
    with_headers,
    without_headers,
)

NO_SUBJECT = b"( none supplied in original message )"


def with_action(message: bytes, action: bytes, status: bytes = b"") -> bytes:
    """Saying what training did, in place of the verdict that it corrects."""
    values = {b"X-CRM114-Action": action, STATUS_HEADER: status}
    fields = [b"%b: %b" % (name, value) for name, value in values.items() if value]
    for name in values:
        message = without_headers(message, name)
    return with_headers(message, fields)


def with_tag(message: bytes, tag: bytes, no_subject: bytes = NO_SUBJECT) -> bytes:
    """With `tag` before the subject, even if it is there already, as in CRM114."""
    if not tag:
        return message
    spans = field_spans(message, b"subject", 1)
    if not spans:
        return with_headers(message, [b"Subject: %b %b" % (tag, no_subject)])
    value = message.index(b":", spans[0][0]) + 1
    return b"%b %b %b" % (message[:value], tag, message[value:].removeprefix(b" "))


def with_id_comment(message: bytes, comment: bytes) -> bytes:
    """With `(comment)` at the end of the Message-Id field's first line."""
    for start, end in field_spans(message, b"message-id", 1):
        line = message[start:end].partition(b"\n")[0].removesuffix(b"\r")
        if line.partition(b":")[2].startswith(b" "):
            at = start + len(line)
            return b"%b (%b)%b" % (message[:at], comment, message[at:])
    return message


def with_preface(message: bytes, text: bytes) -> bytes:
    """With `text` at the top of the body."""
    message, text = _ready_for(message, text)
    at = body_start(message)
    return message[:at] + text + message[at:]


def with_postscript(message: bytes, text: bytes) -> bytes:
    return b"".join(_ready_for(message, text))


def _ready_for(message: bytes, text: bytes) -> tuple[bytes, bytes]:
    """The message with a body to add to, and the text with the message's line endings."""
    ending = line_ending(message)
    if header_end(message) == len(message):
        message += ending if message.endswith(b"\n") else ending * 2
    if ending != b"\n":
        text = text.replace(ending, b"\n").replace(b"\n", ending)
    return message, text
