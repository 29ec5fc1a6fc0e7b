"""The readers of headers and mail stores, as functions of arbitrary bytes."""

import gzip
from contextlib import suppress

from crmpy import Lesson
from crmpy.errors import InputError
from crmpy.mail.content.banners import without_banner
from crmpy.mail.identity.digest import identity
from crmpy.mail.mime.addresses import named_addresses
from crmpy.mail.mime.dates import parse_date
from crmpy.mail.rules import ruling
from crmpy.mail.stores.uploads import read_upload
from tests.letters import letter, mbox
from tests.mail import stores


def header_fields(data):
    assert all(b"@" in address for _, address in named_addresses(data))
    parse_date(data)
    ruling(data, ("a@b.example", "Subject: x"), ("bücher.example",))


def marked_copies(data):
    assert without_banner(data) in data
    assert Lesson(data, True).identity == identity(data)


def mail_stores(data):
    with suppress(InputError):
        for message in read_upload(data, "box"):
            Lesson(message, True)


_LETTER = letter(0, True)
_BANNER = b"CAUTION: This email came from outside Acme. Do not click links.\n\n"

TARGETS = {
    header_fields: [
        b'Authentication-Results: a; dmarc=fail\nFrom: "A, \\"" (c) <a@b.example>, d@\xc3\xbc\n',
        b"Mon, 2 Mar 02 9:30:00 EST",
        b"Monday 2-March-2026 9.30+0100",
    ],
    marked_copies: [
        stores.wrapped(_LETTER),
        b"Subject: =?utf-8?q?[EXT]_caf=C3=A9?= [EXTERNAL]\n\n" + _BANNER + b"text\n\n" + _BANNER,
        b"Content-Type: multipart/mixed\n\n--b\nContent-Type: text/html\n\n<body><p>%b</p>"
        % _BANNER,
    ],
    mail_stores: [
        stores.thunderbird_entry(_LETTER, 9, b"X-Mozilla-Keys: junk\n") * 2,
        stores.takeout_entry(_LETTER, b'=?UTF-8?Q?Spam,"a,b"?='),
        mbox([b"Status: RO\nX-Status: D\n" + _LETTER] * 2),
        gzip.compress(mbox([_LETTER]), mtime=0),
        stores.emlx(_LETTER),
        b"\1\1\1\1\n%b\1\1\1\1\n" % _LETTER,
        b"2 M1e C1\n\1\2N          %016x\n%b\n\1\3\nR1\n\n" % (len(_LETTER), _LETTER),
    ],
}
