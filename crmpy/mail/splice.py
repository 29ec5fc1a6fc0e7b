"""Adding and removing header fields as bytes, leaving every other byte alone.

Readers disagree on where a malformed header ends: procmail reads to the first empty line, most
others stop at the first line that is not a field. So fields are removed up to the empty line,
and added before the first line that is not a field.
"""

import cython
from cython.cimports.crmpy.mail.mime.header import colon_of, field_end, next_named
from cython.cimports.crmpy.native import const_u8p, index

from crmpy.mail.mime.header import field_spans as field_spans
from crmpy.mail.mime.header import header_end as header_end
from crmpy.verdict import GOOD, RULE_PR, SPAM, UNSURE, Verdict

STATUS_HEADER = b"X-CRM114-Status"
VERDICT_PREFIX = b"x-crm114-"
_STATUS_WORDS = {GOOD: "GOOD", UNSURE: "UNSURE", SPAM: "SPAM "}
_ENVELOPE = (b"From ", b"\xef\xbb\xbfFrom ")


def without_headers(message: bytes, name: bytes) -> bytes:
    """The message less every field of that name. A name that ends in `-` is a prefix."""
    text: const_u8p = message
    size: index = len(message)
    name = name.lower()
    start: index = next_named(text, size, 0, name)
    if start < 0:
        return message
    header = bytearray()
    end: index = 0
    while start >= 0:
        if start > end:
            header += message[end:start]
        end = field_end(text, size, start)
        start = next_named(text, size, end, name)
    return b"".join([header, memoryview(message)[end:]])


def without_verdict(message: bytes) -> bytes:
    return without_headers(message, VERDICT_PREFIX)


def line_ending(message: bytes) -> bytes:
    """That of the first line, not counting an mbox `From ` line, which procmail adds with LF."""
    end = message.find(b"\n")
    if message.startswith(_ENVELOPE) and (second := message.find(b"\n", end + 1)) >= 0:
        end = second
    return b"\r\n" if end > 0 and message[end - 1] == ord("\r") else b"\n"


def with_headers(message: bytes, lines: list[bytes]) -> bytes:
    """The message with these lines, given without endings, after its last whole field."""
    text: const_u8p = message
    size: index = len(message)
    at: index = 0
    # Put first, our line would take an indented first line as its own continuation.
    opener: cython.bint = message.startswith((*_ENVELOPE, b" ", b"\t"))
    while at < size and (colon_of(text, size, at) or (at == 0 and opener)):
        end: index = field_end(text, size, at)
        if text[end - 1] != ord("\n"):
            break
        at = end
    ending = line_ending(message)
    whole = memoryview(message)
    return b"".join([whole[:at], *(line + ending for line in lines), whole[at:]])


def with_subject_tag(message: bytes, tag: bytes) -> bytes:
    """The message with `tag` in front of its subject, once."""
    spans = field_spans(message, b"subject", 1)
    if not spans:
        return with_headers(message, [b"Subject: " + tag])
    start, end = spans[0]
    value = message.index(b":", start) + 1
    if message[value:end].lstrip().startswith(tag):
        return message
    gap = b"" if message[value : value + 1].isspace() else b" "
    whole = memoryview(message)
    return b"".join([whole[:value], b" ", tag, gap, whole[value:]])


def status_value(verdict: Verdict) -> bytes:
    """X-CRM114-Status as mailreaver spaces it: SpamAssassin and amavis match on the spaces."""
    shown = f"{verdict.pr:.2f}" if abs(verdict.pr) == RULE_PR else f"{verdict.pr:6.2f} "
    return f"{_STATUS_WORDS[verdict.label]} ( {shown} )".encode()


def verdict_fields(verdict: Verdict, spam_headers: bool = False) -> list[tuple[bytes, bytes]]:
    """The names and values of the fields that say the verdict.

    As from SpamAssassin, only spam has X-Spam-Flag, since rules often test that it exists, and
    the score is higher for spam. Rules also look for "yes" anywhere in the status.
    """
    fields = [(STATUS_HEADER, status_value(verdict))]
    if spam_headers:
        spam = verdict.label == SPAM
        if spam:
            fields.append((b"X-Spam-Flag", b"YES"))
        answer, score = "Yes" if spam else "No", round(-verdict.pr, 2) + 0.0
        status = f"{answer}, score={score:.2f} tests=CRM114_{verdict.label.upper()}"
        fields.append((b"X-Spam-Status", status.encode()))
    return fields


def forged_names(spam_headers: bool = False) -> tuple[bytes, ...]:
    """The fields that only we may write, as `field_spans` takes their names."""
    return (VERDICT_PREFIX, b"x-spam-flag", b"x-spam-status") if spam_headers else (VERDICT_PREFIX,)


def with_verdict(message: bytes, verdict: Verdict, spam_headers: bool = False) -> bytes:
    """The message with our fields in place of any such that it came with."""
    for name in forged_names(bool(spam_headers)):
        message = without_headers(message, name)
    fields = verdict_fields(verdict, bool(spam_headers))
    return with_headers(message, [b"%b: %b" % field for field in fields])
