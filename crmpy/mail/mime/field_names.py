"""What a header field's name says of it. Each spelling is worked out once, and then looked up."""

import cython
from cython.cimports.crmpy.mail.scanning import named
from cython.cimports.crmpy.native import const_u8p, index, u32, u64
from cython.cimports.libc.string import memcmp, memcpy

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
# What a mail reader shows, or needs to show the body. No other fields can crowd these out.
SHOWN = (b"from", b"subject", b"content-type", b"content-transfer-encoding")
ALWAYS_KEPT = SHOWN + tuple(
    b"to cc reply-to date message-id content-disposition dkim-signature".split()
)
_SENDERS = (b"from", b"subject", b"date", b"message-id", b"dkim-signature")
# How the text was encoded is no part of what it says, and relays change it.
_ENCODING = (
    b"mime-version",
    b"content-type",
    b"content-transfer-encoding",
    b"x-mime-autoconverted",
)

# What good mail commonly says of its origin.
_USUAL = frozenset(
    b"""from sender reply-to date message-id in-reply-to references organization user-agent
    x-mailer list-id list-unsubscribe precedence errors-to dkim-signature""".split()
)
# These say again what List-Id says.
_LIST_AIDS = (b"list-help", b"list-post", b"list-subscribe", b"list-archive", b"list-owner")
_KNOWN = _USUAL.union(ALWAYS_KEPT, _LIST_AIDS, (b"received", b"mailing-list"))
LONGEST_CACHED = cython.declare(index, 100)
_cache = cython.declare(list, [None] * 4096)


class FieldName:
    """`name` is in lower case, and `key` is its hash: for a name that we know, `named(name)`.

    Each of SHOWN has its own `shown_bit`.
    """

    def __init__(self, spelling: bytes) -> None:
        self._spelling = spelling
        # A cached spelling's size and ends, which are all there is to a short one.
        self._size = self._first = self._last = 0
        self.name = name = spelling.rstrip().lower()
        # A sender can forge a collision in `named`, but not in Python's keyed hash.
        self.key: u64 = named(name) if name in _KNOWN else hash(name) & 0xFFFFFFFFFFFFFFFF
        self.is_from_arrival = (
            name in _ARRIVAL_NAMES
            or name.startswith(_ARRIVAL_PREFIXES)
            or any(map(name.__contains__, _VERDICT_WORDS))
        )
        self.is_senders = name in _SENDERS
        self.is_encoding = name in _ENCODING
        self.is_usual = name in _USUAL
        self.is_list_aid = name in _LIST_AIDS
        self.is_time = name.endswith((b"date", b"time"))
        self.describes_part = name.startswith(b"content-") or name == b"subject"
        self.shown_bit: u32 = 1 << SHOWN.index(name) if name in SHOWN else 0


def field_name(spelling: const_u8p, size: index) -> FieldName:
    first: u64 = 0
    last: u64 = 0
    at: index
    if size >= 8:
        memcpy(cython.address(first), spelling, 8)
        memcpy(cython.address(last), spelling + size - 8, 8)
    else:
        for at in range(size):
            first = first << 8 | spelling[at]
    slot: index = (first + 31 * last + size) * cython.cast(u64, 0x9E3779B97F4A7C15) >> 52
    known: FieldName | None = _cache[slot]
    if (
        known is not None
        and known._size == size
        and known._first == first
        and known._last == last
        and (size <= 16 or not memcmp(cython.cast(const_u8p, known._spelling), spelling, size))
    ):
        return known
    known = FieldName(spelling[:size])
    if size <= LONGEST_CACHED:
        known._size, known._first, known._last = size, first, last
        _cache[slot] = known
    return known
