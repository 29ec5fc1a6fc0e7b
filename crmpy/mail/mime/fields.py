"""The header fields that a message was sent with, without those that it gathered on arrival."""

import cython
from cython.cimports.crmpy.mail.mime.header import (
    colon_of,
    ends_header,
    field_end,
    first_field,
    is_named,
    line_end,
    next_named,
    past_envelope,
    past_mark,
    trimmed,
)
from cython.cimports.crmpy.native import const_u8p, index
from cython.cimports.libc.string import memchr

from crmpy.mail.mime.header import header_end
from crmpy.mail.mime.header import with_line_feeds as with_line_feeds

MOST_FIELDS = cython.declare(index, 400)
MOST_MET = cython.declare(index, 1000)  # With those that are dropped.
LONGEST_NAME = cython.declare(index, 76)
STRAY_LINES = cython.declare(index, 4)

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
# What a mail reader shows, or needs to show the body. No other fields can crowd these out.
_SHOWN = (b"from", b"subject", b"content-type", b"content-transfer-encoding")
_ALWAYS_KEPT = _SHOWN + tuple(
    b"to cc reply-to date message-id content-disposition dkim-signature".split()
)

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
    if len(_names) < _MOST_NAMES_KEPT and len(spelling) < LONGEST_NAME:
        _names[spelling] = name
    return name


@cython.cfunc
@cython.exceptval(check=False)
def _colon(text: const_u8p, size: index, line: index, regular_only: cython.bint) -> index:
    colon: index = colon_of(text, size, line)
    if colon and regular_only:
        odd: cython.bint = colon - line >= LONGEST_NAME or text[line] > 127
        return 0 if odd or memchr(text + line, ord("\t"), colon - line) else colon
    return colon


@cython.cfunc
@cython.exceptval(check=False)
def _fields_resume(
    text: const_u8p, size: index, line: index, regular_only: cython.bint
) -> cython.bint:
    """Whether a stray line is followed closely by more fields, and so is not yet the body."""
    for _ in range(STRAY_LINES):
        line = line_end(text, size, line)
        if ends_header(text, size, line):
            return False
        if _colon(text, size, line, regular_only):
            return True
    return False


@cython.cfunc
def _last_shown(message: bytes, line: index, fields: list[tuple[bytes, bytes]]) -> index:
    """The last field that a mail reader, which reads on to the empty line, would still find."""
    met = {name for name, _ in fields}
    last: index = -1
    for name in _SHOWN:
        if name not in met:
            last = max(last, next_named(message, len(message), line, name))
    return last if last >= 0 and header_end(message, last) < len(message) else -1


def split_message(
    message: bytes, regular_only: cython.bint = False
) -> tuple[list[tuple[bytes, bytes]], int]:
    """The fields as (lower-case name, folded value), and where the body starts.

    A stray line among the fields has the name ":". Text with no header is all body.
    Identities are stored, so what they are made of must never move: `regular_only` reads for them,
    with no allowance for a crowd of fields, for odd names or for long runs of stray lines.
    """
    text: const_u8p = message
    size: index = len(message)
    fields: list[tuple[bytes, bytes]] = []
    awaited: list[bytes] | None = None
    met: index = 0
    shown_at: index = -1
    line: index = first_field(text, size)
    while line < size:
        if ends_header(text, size, line):
            return fields, line_end(text, size, line)
        colon: index = _colon(text, size, line, regular_only)
        stray: cython.bint = not colon and line >= shown_at
        if stray and not (fields and _fields_resume(text, size, line, regular_only)):
            shown_at = -1 if regular_only else _last_shown(message, line, fields)
            if shown_at < 0:
                break
        end: index = field_end(text, size, line)
        met += not regular_only
        if len(fields) < MOST_FIELDS and met < MOST_MET:
            start: index = past_mark(text, size, line)
            name = _names.get(text[start:colon]) if colon else b":"
            if name is None:
                name = _kept_name(text[start:colon])
        else:
            if awaited is None:
                awaited = [] if regular_only else list(_ALWAYS_KEPT)
            name = _take_name(text, size, line, awaited) if colon else b""
        if name:
            fields.append((name, trimmed(text, colon + 1 if colon else line, end)))
        line = end if fields else past_envelope(text, size, end)
    return fields, line


@cython.cfunc
def _take_name(text: const_u8p, size: index, line: index, awaited: list[bytes]) -> bytes:
    """The field's name if it is awaited, which it then no longer is."""
    name: bytes
    for name in awaited:
        if is_named(text, size, line, name):
            awaited.remove(name)
            return name
    return b""
