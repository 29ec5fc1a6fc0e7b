"""What we parse ourselves, as functions of arbitrary bytes. `scripts/fuzz` drives them.

Each may refuse its input with the error that it documents, and must otherwise return.
"""

import functools
import io
import tempfile
from contextlib import suppress
from pathlib import Path

from crmpy import CrmpyError, Verdict, engines
from crmpy.database.batch import Batch
from crmpy.database.ledger import patch
from crmpy.fleet import entries
from crmpy.mail import splice
from crmpy.mail.identity.abridge import abridge
from crmpy.mail.identity.digest import identity
from crmpy.mail.stores.mbox import split_mbox
from crmpy.mailfilter.mailfilter_cf import read_crm114_settings
from crmpy.mailfilter.priority import priority_pr
from crmpy.mailfilter.script_text import reaver_text
from crmpy.server.protocols.milter.protocol import Conversation, ProtocolError
from crmpy.server.protocols.spamd.protocol import Parser, Refusal
from crmpy.settings import Settings
from tests.history import fuzz_targets as history
from tests.letters import SMALL, lessons, letter
from tests.letters import mbox as framed
from tests.mail import fuzz_targets as mail
from tests.mail.html import fuzz_targets as rendering
from tests.server import fuzz_targets as server

RECIPES = [recipe.replace(buckets=613) for recipe in SMALL.values()]


@functools.cache
def _trained_images(number):
    images = engines.blank_images(RECIPES[number])
    model = engines.open_model(Settings(RECIPES[number]), images)
    for lesson in lessons(2):
        model.learn(lesson.message[:150], lesson.spam)
    return images


def model_files(data):
    """A byte picks the recipe; then each seven bytes overwrite a word of one of its files."""
    number = data[0] % len(RECIPES) if data else 0
    images = {name: bytearray(image) for name, image in _trained_images(number).items()}
    files = list(images.values())
    for at in range(1, len(data) - 6, 7):
        image = files[data[at] % len(files)]
        start = int.from_bytes(data[at + 1 : at + 3]) * 4 % (len(image) - 4)
        run = data[at + 3 : at + 7] * (1 + (data[at] >> 4) ** 3)
        image[start : start + len(run)] = run[: len(image) - start]
    with suppress(CrmpyError):
        model = engines.open_model(Settings(RECIPES[number]), images)
        text = letter(0, True)
        model.score(text)
        model.explain(text)
        model.fullness()
        model.unlearn(text, False, model.learn(text, False))


@functools.cache
def default_model():
    return engines.open_model(Settings(RECIPES[0]), _trained_images(0))


def message(data):
    assert abs(default_model().score(data)) < 1000
    default_model().explain(data)
    identity(data)
    abridge(data)


def mailfilter_cf(data):
    """The settings, the rewrites and the priority list, parted by NULs."""
    with tempfile.TemporaryDirectory() as folder, suppress(CrmpyError):
        names = ("mailfilter.cf", "rewrites.mfp", "priolist.mfp")
        for name, part in zip(names, data.split(b"\0"), strict=False):
            Path(folder, name).write_bytes(part)
        settings = read_crm114_settings(folder)
        reaver_text(letter(0, True), settings)
        priority_pr(letter(0, True), settings.priority_list)


def mbox(data):
    stream = io.BytesIO(data)
    found = list(split_mbox(stream.read(7), lambda _: stream.read(61)))
    assert b"".join(found).translate(None, b">\r\n") == data.translate(None, b">\r\n")


def splicing(data):
    tagged = splice.with_verdict(data, Verdict("spam", -1.0))
    ((start, _),) = splice.field_spans(tagged, b"x-crm114-")
    end = tagged.index(b"\n", start) + 1
    assert tagged[:start] + tagged[end:] == splice.without_verdict(data)
    assert tagged.endswith(data[splice.header_end(data) :])
    assert b"[tag]" in splice.with_subject_tag(data, b"[tag]")


def spamd(data):
    parser = Parser(1000)
    with suppress(Refusal):
        request = parser.feed(data[:30]) or parser.feed(data[30:]) or parser.finish()
        if request:
            assert len(request.message(1000)) <= 1000
            request.lesson()


def milter(data):
    with suppress(ProtocolError):
        list(Conversation(1000).feed(data))


def patches(data):
    with suppress(ValueError):
        patch.apply(data, bytearray(1001))


def fleet_entry(data):
    with suppress(CrmpyError):
        entries.decode(data)


_MIME = (
    b'Subject: =?utf-8?b?aMOp?=\nContent-Type: multipart/mixed; boundary="b"\n'
    b"Received: from a.example by b.example; Mon, 2 Mar 2026 10:00:00 +0000\n\n--b\n"
    b"Content-Type: text/html; charset=koi8-r\nContent-Transfer-Encoding: quoted-printable\n\n"
    b'<a href=3D"http://a.example/x" style=3D"display:none">=E4&amp;</a>\n--b\n'
    b"Content-Disposition: attachment; filename=a.zip\nContent-Transfer-Encoding: base64\n\n"
    b"aGVsbG8=\n--b--\n"
)

# Each target, with well-formed inputs to start from.
TARGETS = {
    model_files: [bytes([number]) + b"\0\0\x40abcd" for number in range(len(RECIPES))],
    message: [letter(0, True), _MIME],
    mailfilter_cf: [
        b":clf: /osb unique/\n:lcr: /[[:graph:]]+/\n:rewrites_enabled: /yes/\n"
        b":decision_length: /160/\n:good_threshold: /5/\n\0f(r|e){1,2}>->x\n\0+^From: [a-z]+\n"
    ],
    mbox: [framed([b"Content-Length: 8\n\n>From x\n", letter(0, True)])],
    splicing: [
        b" indented, with no line end",
        b"From x\nX-CRM114-Status: GOOD\n b\nSubject: c\r\n\r\nbody",
    ],
    spamd: [b"TELL SPAMC/1.5\r\nContent-length: 2\r\nSet: local\r\nMessage-class: ham\r\n\r\nab"],
    milter: [b"\0\0\0\x0dO\0\0\0\6\0\0\1\xff\0\x1f\xff\xff\0\0\0\5La\0b\0\0\0\0\2Bx\0\0\0\1E"],
    fleet_entry: [
        entries.encode("ann", Batch(lessons(1), contacts=[7], reporter="bob")),
        b"\2\0\0" + bytes(11 + 17) + b"\2\0\0\0" + bytes(16) + b"a\n",
    ],
    patches: [(5 << 20 | 1).to_bytes(8, "little") + b"12345678"],
}
for _module in server, history, mail, rendering:
    TARGETS |= _module.TARGETS
