"""Copies that another filter has wrapped, or a gateway has marked."""

import base64
import quopri

import pytest

from crmpy import Lesson
from crmpy.mail.content.banners import without_banner
from crmpy.mail.identity.digest import identity
from tests.mail.stores import emlx, wrapped

HEADER = b"From: win@example.com\nSubject: Your prize\nMessage-ID: <s@example.org>\n"
TEXT = b"Click this link.\n\nClaim it today, or it goes to somebody who lives outside.\n"
MESSAGE = HEADER + b"\n" + TEXT
BANNER = (
    b"CAUTION: This email originated from outside of the organization. Do not click links or open"
    b" attachments unless you recognize the sender and know the content is safe."
)


def subject(text):
    return MESSAGE.replace(b"Your prize", text)


COPIES = {
    "SpamAssassin": wrapped(MESSAGE),
    "report_safe 2": wrapped(MESSAGE, b"text/plain; x-spam-type=original"),
    "only flagged": wrapped(MESSAGE, b"message/rfc822"),
    "twice": wrapped(wrapped(MESSAGE)),
    "with CRLF": wrapped(MESSAGE).replace(b"\n", b"\r\n"),
    "tagged after": subject(b"Your prize [EXTERNAL]"),
    "encoded tag": subject(b"=?utf-8?b?%b?=" % base64.b64encode(b"[EXT] Your prize")),
    "banner": HEADER + b"\n" + BANNER + b"\n\n" + TEXT,
    "footer": MESSAGE + b"\n" + BANNER + b"\n",
    **{
        tag: subject(tag.encode() + b" Your prize")
        for tag in ("[EXTERNAL]", "EXT:", "[External Sender]:", "**EXTERN**", "[SPAM] [EXT] ADV:")
    },
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_marked_copy_is_the_same_message_and_knows_its_older_identity(copy):
    lesson = Lesson(COPIES[copy], True)
    assert lesson.identity == identity(COPIES[copy]) == identity(MESSAGE)
    assert lesson.older_identities
    assert lesson.identity not in lesson.older_identities
    assert b"we think" not in lesson.message


def test_identities_are_those_of_the_first_release():
    assert Lesson(MESSAGE, True).older_identities == ()
    assert identity(MESSAGE).hex() == "8b8b597addfa74200615e2846e585d6c"
    assert (
        Lesson(COPIES["[EXTERNAL]"], True).older_identities[-1].hex()
        == "340290a5cfc87d288cbc814be094ca5a"
    )
    assert (
        Lesson(COPIES["SpamAssassin"], True).older_identities[-1].hex()
        == "7febc89248afb722bc5156d712409fa7"
    )
    assert (
        Lesson(MESSAGE, True, v1_bytes=emlx(MESSAGE)).older_identities[-1].hex()
        == "b503dc57ac0ef241e020a471ae3736b4"
    )
    crowded = b"X-%b: y\n" % (b"n" * 99) + b"A: b\n" * 500 + MESSAGE
    assert identity(crowded).hex() == "9a2977097fec0e3ec1ff70140d8cc081"


@pytest.mark.parametrize("tag", [b"[ext4]", b"[External storage]", b"Extra:", b"Re: [EXTERNAL]"])
def test_the_authors_own_tags_stay(tag):
    assert identity(subject(tag + b" Your prize")) != identity(MESSAGE)


@pytest.mark.parametrize(
    "message",
    [
        wrapped(MESSAGE).replace(b"win@", b"spammer@", 1).replace(b"<s@", b"<t@", 1),
        wrapped(MESSAGE, b"message/rfc822").replace(b"<s@", b"<forward@", 1),
        wrapped(MESSAGE).replace(b"--\n\n", b"\n\nBuy now!\n"),
    ],
    ids=["another sender's mail", "a flagged forward", "a third part"],
)
def test_not_every_attached_message_is_the_original(message):
    assert Lesson(message, True).message == message


def test_a_wrapper_can_be_learned_verbatim():
    assert Lesson(wrapped(MESSAGE), True, verbatim=True).message == wrapped(MESSAGE)


@pytest.mark.parametrize(
    "banner",
    [
        BANNER,
        BANNER.replace(b" or open", b"\r\nor open"),
        b"[EXTERNAL EMAIL]",
        b"*** External sender ***\n\nUse caution with links and attachments.\n________",
        b"WARNING: This message was sent from outside Acme Widgets. Be careful with links.",
        b"You don't often get email from win@example.com. Learn why this is important",
    ],
)
def test_banners_go_and_the_text_stays(banner):
    assert without_banner(banner + b"\n\n" + TEXT) == TEXT


@pytest.mark.parametrize("words", [b"buy cheap pills", b"prize.example", b"call 5550100"])
def test_nothing_hides_in_a_banner(words):
    for place in b"Do not", b"CAUTION:", b"is safe":
        assert words in without_banner(BANNER.replace(place, words + b" " + place) + b"\n\n" + TEXT)


@pytest.mark.parametrize(
    ("name", "encode"),
    [(b"7bit", bytes), (b"base64", base64.encodebytes), (b"quoted-printable", quopri.encodestring)],
)
def test_a_banner_in_each_part_makes_no_other_message(name, encode):
    def both(text, page):
        part = b"--b\nContent-Type: text/%b\nContent-Transfer-Encoding: %b\n\n%b\n"
        page = b"<html><body>\n%b<p>Hi</p></body></html>\n" % page
        parts = part % (b"plain", name, encode(text + TEXT)) + part % (b"html", name, encode(page))
        return HEADER + b"Content-Type: multipart/alternative; boundary=b\n\n%b--b--\n" % parts

    marked = both(BANNER + b"\n\n", b'<div style="color:red"><b>%b</b></div>\n' % BANNER)
    assert identity(marked) == identity(both(b"", b""))
