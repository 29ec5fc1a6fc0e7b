"""The header fields that a message was sent with, without those that it gathered on arrival."""

import cython
from cython.cimports.crmpy.native import const_u8p, const_u8s, index, u8
from cython.cimports.libc.string import memchr

MOST_FIELDS = cython.declare(index, 400)
LONGEST_NAME = cython.declare(index, 76)
NEWLINE = cython.declare(u8, 10)
SPACE = cython.declare(u8, 32)
COLON = cython.declare(u8, 58)

# Written by delivery agents, mail stores, mail readers and other filters.
_ARRIVAL_NAMES = frozenset(
    b"""return-path delivered-to delivery-date envelope-to envelope-from apparently-to
    original-recipient content-length lines status received-spf
    dkim-filter dmarc-filter x-status x-keywords x-label x-uid x-uidl x-imap x-imapbase x-flags
    x-original-to x-delivered-to x-apparently-to x-resolved-to x-mail-from x-mailfrom
    x-peer x-account-key x-tuid x-folder x-gm-thrid x-gm-labels x-gm-msgid x-bogosity x-scanned-by
    x-quarantine-id x-policyd-weight x-filtered-by x-resolved-path""".split()
)
_ARRIVAL_PREFIXES = tuple(
    b"""x-crm114 x-crmpy x-rspamd x-amavis x-clamav x-envelope- x-mozilla- x-evolution x-kmail-
    x-gmail- x-gnus- x-sieve x-fetchmail x-getmail x-offlineimap x-procmail x-dovecot x-greylist
    x-barracuda x-proofpoint x-forefront x-microsoft-antispam x-sa-
    x-pyzor x-razor x-dcc x-text-classification x-popfile arc- authentication-results resent-
    x-ms-exchange- x-ms-office365- x-ms-traffic x-ms-publictraffic x-eop x-sid- x-incoming
    x-received x-forwarded- x-google-smtp- x-ironport x-mimecast x-pmx x-cmae x-vade x-tm-as x-bayes
    x-mutt- x-notmuch x-pop3 x-rcpt- x-sender-ip x-message-delivery x-message-info old-""".split()
)
_VERDICT_WORDS = (b"spam", b"virus", b"junk", b"scanner", b"phish")
_MOST_NAMES_KEPT = 4096

# Each spelling of a name that we have met, as its lower case, or empty if it is dropped.
_names = cython.declare(dict, {})


def _kept_name(spelling: bytes) -> bytes:
    name = spelling.rstrip().lower()
    if (
        name in _ARRIVAL_NAMES
        or name.startswith(_ARRIVAL_PREFIXES)
        or any(word in name for word in _VERDICT_WORDS)
    ):
        name = b""
    if len(_names) < _MOST_NAMES_KEPT:
        _names[spelling] = name
    return name


@cython.cfunc
@cython.exceptval(check=False)
def _next_line(text: const_u8s, at: index) -> index:
    if at >= len(text):
        return len(text)
    start = cython.address(text[at])
    found = cython.cast("const unsigned char *", memchr(start, NEWLINE, len(text) - at))
    return at + (found - start) + 1 if found else len(text)


@cython.cfunc
@cython.exceptval(check=False)
def _colon(text: const_u8s, line: index) -> index:
    """Where the name of the field that starts at `line` ends, or 0 if none starts there."""
    end: index = min(len(text), line + LONGEST_NAME)
    at: index = line
    while at < end and SPACE < text[at] < 127 and text[at] != COLON:
        at += 1
    while line < at < end and text[at] == SPACE:
        at += 1
    return at if line < at < end and text[at] == COLON else 0


@cython.cfunc
@cython.exceptval(check=False)
def _is_blank(text: const_u8s, line: index) -> cython.bint:
    return text[line] == NEWLINE or (text[line] == 13 and _next_line(text, line) <= line + 2)


@cython.cfunc
@cython.exceptval(check=False)
def _fields_resume(text: const_u8s, line: index) -> cython.bint:
    """Whether a stray line is followed closely by more fields, and so is not yet the body."""
    for _ in range(4):
        line = _next_line(text, line)
        if line == len(text) or _is_blank(text, line):
            return False
        if _colon(text, line):
            return True
    return False


@cython.cfunc
def _past_framing(message: bytes, text: const_u8s, line: index) -> index:
    """Skip a byte-order mark and a mailbox's From lines."""
    if message.startswith(b"\xef\xbb\xbf", line):
        line += 3
    while message.startswith((b"From ", b">From "), line) and not _colon(text, line):
        line = _next_line(text, line)
    return line


def with_line_feeds(message: bytes) -> bytes:
    """A message that was saved with bare carriage returns gets line feeds instead."""
    return message if NEWLINE in message else message.replace(b"\r", b"\n")


def split_message(message: bytes) -> tuple[list[tuple[bytes, bytes]], int]:
    """The fields as (lower-case name, folded value), and where the body starts.

    A stray line among the fields has the name ":". Text with no header is all body.
    """
    text: const_u8s = message
    data: const_u8p = message
    fields: list[tuple[bytes, bytes]] = []
    line: index = _past_framing(message, text, 0)
    while line < len(text) and _is_blank(text, line):
        line = _past_framing(message, text, _next_line(text, line))
    while line < len(text):
        if _is_blank(text, line):
            return fields, _next_line(text, line)
        colon: index = _colon(text, line)
        if not colon and not (fields and _fields_resume(text, line)):
            break
        end: index = _next_line(text, line)
        while end < len(text) and (text[end] == SPACE or text[end] == 9):
            end = _next_line(text, end)
        if len(fields) < MOST_FIELDS:
            name = _names.get(data[line:colon]) if colon else b":"
            if name is None:
                name = _kept_name(message[line:colon])
            if name:
                fields.append((name, _trimmed(data, colon + 1 if colon else line, end)))
        line = end if fields else _past_framing(message, text, end)
    return fields, line


@cython.cfunc
def _trimmed(text: const_u8p, start: index, end: index) -> bytes:
    while start < end and text[start] <= SPACE and text[start] != 27:
        start += 1
    while start < end and text[end - 1] <= SPACE:
        end -= 1
    value: bytes = text[start:end]
    return value
