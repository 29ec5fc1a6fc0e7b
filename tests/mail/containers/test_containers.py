"""The text in TNEF, RTF and opaque S/MIME is read, and no header's text is broken Unicode."""

import email
import random
import struct
import subprocess

import compressed_rtf
import pytest
from tnefparse import TNEF

from crmpy.mail.containers.rtf import decompressed
from crmpy.mail.containers.tnef import tnef_parts
from crmpy.mail.content.reading import Reading
from crmpy.mail.identity.abridge import abridge
from crmpy.mail.mime.charsets import field_text
from crmpy.mail.work import Work
from tests.mail.containers import attribute, signed, tnef
from tests.mail.mime import attachment, multipart, page, part, seen, split
from tests.support import program

WORDS = ["cheap", "часы", "<here>"]
RUSSIAN = rb"\'f7\'e0\'f1\'fb"
RTF = rb"{\rtf1\ansi\ansicpg1251{\fonttbl{\f0 Arial;}}{\*\generator x;}ch{\b eap}\par %b <here>}"
WRAPPED = (
    rb"{\rtf1\fromhtml1{\*\htmltag64 <p>}\htmlrtf {\b no\htmlrtf0 cheap \u1095?\u1072?\uc0\u1089"
    rb"\u1099\htmlrtf }\htmlrtf0 {\*\htmltag <br><i hidden>}padding{\*\htmltag </i>}<here>}"
)
HTML = "<p>cheap часы &lt;here><i hidden>padding"
BODIES = {
    "HTML": tnef((0x102, 0x1013, HTML.encode("koi8-r")), (3, 0x3FDE, struct.pack("<I", 20866))),
    "Unicode": tnef((0x0B, 0x8001, b"\1\0"), (0x1F, 0x1000, " ".join(WORDS).encode("utf-16-le"))),
    "old text": tnef(more=attribute(0x2800C, " ".join(WORDS).encode("cp1251") + b"\0")),
    "RTF": tnef((0x102, 0x1009, compressed_rtf.compress(RTF % RUSSIAN))),
    "HTML in RTF": tnef((0x102, 0x1009, compressed_rtf.compress(WRAPPED, compressed=False))),
}


def outlook(stream, text=b""):
    return multipart(part(text), attachment(stream, "winmail.dat", "application/ms-tnef"))


@pytest.mark.parametrize("form", BODIES)
def test_a_tnef_body_is_the_text_unless_the_message_has_another(form):
    assert seen(outlook(BODIES[form])) == WORDS
    assert seen(attachment(BODIES[form], "WINMAIL.DAT")) == WORDS
    reading = Reading(outlook(BODIES[form], b"hello"))
    assert (split(reading.texts), split(reading.attached)) == (["hello"], WORDS)


def test_files_and_messages_inside_tnef_are_attachments():
    files = [("счёт.html", b"<p>pay"), ("a.eml", b"\nnow"), ("b", BODIES["RTF"]), ("c.exe", b"MZ")]
    reading = Reading(outlook(tnef((0x1E, 0x1000, b"hello\0"), files=files)))
    assert (split(reading.texts), split(reading.attached)) == (["hello"], ["pay", "now", *WORDS])
    assert {"счёт.html", "c.exe"} <= set(split(reading.attachments))


def test_rtf_gives_its_links_and_hides_its_hidden_text():
    link = rb'{\field{\*\fldinst{HYPERLINK "http://shop.example/"}}{\fldrslt buy}}'
    reading = Reading(part(rb"{\rtf1 {\v one} %b {\fs2 two}\bin2 }} now}" % link, "text/rtf"))
    assert (split(reading.texts), split(reading.unseen)) == (["buy", "now"], ["one", "two"])
    assert reading.link_hosts == [b"shop.example"]


def test_compressed_rtf_comes_back_as_it_was():
    draw = random.Random(1)
    pieces = [rb"\par \pard", b"Arial", b"aaaaaaaaaaaaaaaaaaaaaa", b"{", b"\0", b"word "]
    for count in 0, 1, 9, 700:
        rtf = b"".join(draw.choices(pieces, k=count))
        packed = compressed_rtf.compress(rtf)
        assert decompressed(packed, Work()) == compressed_rtf.decompress(packed)


def test_real_tnef_has_the_files_and_rtf_that_tnefparse_finds(corpus):
    streams = [
        inner.get_payload(decode=True)
        for path in [*corpus("good-mail").rglob("*.eml"), *corpus("spamassassin").glob("data/*")]
        if b"application/ms-tnef" in (message := path.read_bytes())
        for inner in email.message_from_bytes(message).walk()
        if inner.get_content_type() == "application/ms-tnef"
    ]
    streams = [stream for stream in streams if stream.startswith(b"\x78\x9f")]
    assert len(streams) >= 3
    for stream in streams:
        theirs = TNEF(stream)
        files = tnef_parts(stream, Work())[theirs.has_body() :]
        assert [file.source for file in files] == [file.data for file in theirs.attachments]


@pytest.mark.parametrize("how", [[], ["-stream"], ["-noattr", "-nocerts"]])
def test_what_openssl_signs_opaquely_is_read_and_what_it_encrypts_is_not(tmp_path, how):
    def openssl(*words, given=b""):
        command = [program("openssl"), *words]
        return subprocess.run(command, input=given, cwd=tmp_path, capture_output=True, check=True)

    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key"]
    openssl("req", "-x509", *key, "-subj", "/CN=a", "-out", "cert")
    letter = multipart(page(HTML + " filler" * 2000), attachment(b"pay", "a.txt"))
    sign = ["cms", "-sign", "-nodetach", "-signer", "cert", "-inkey", "key", *how]
    reading = Reading(openssl(*sign, given=letter).stdout)
    assert (split(reading.texts), split(reading.attached)) == (WORDS, ["pay"])
    assert seen(openssl("cms", "-encrypt", "cert", given=letter).stdout) == []


def test_a_large_container_keeps_its_text_when_it_is_abridged():
    text, file = b"word " * 20_000 + b"last", bytes(900_000)
    entity = multipart(part(text), attachment(file, "a.pdf"))
    for message in (
        outlook(tnef((0x1E, 0x1000, text), files=[("a.pdf", file)])),
        part(signed(entity), "application/pkcs7-mime", "base64"),
    ):
        assert seen(abridge(message)) == seen(message) == text.decode().split()


def test_large_attachments_leave_the_message_within_the_limit_of_work():
    file = attachment(rb"{\rtf1 minutes{\pict %b}}" % (b"00" * 1_000_000), "a.rtf")
    reading = Reading(multipart(part(b"hello"), *[file] * 4))
    assert (split(reading.attached), reading.hiding) == (["minutes"] * 4, [])


def test_a_name_does_not_make_a_container_of_a_text():
    assert seen(part(b"offer", "text/plain; name=a.p7m")) == ["offer"]


def test_counts_and_lengths_that_lie_cost_nothing():
    stream = tnef(more=attribute(0x69003, b"\xff" * 4 + b"\x1e\x10\0\x10" + b"\xff" * 8 + b"hi"))
    assert seen(outlook(stream)) == ["hi"]


@pytest.mark.parametrize("charset", ["utf-7", "utf-16", "utf-16be", "utf-32", "utf-8", "gb18030"])
def test_a_decoded_field_is_always_sound_unicode(charset):
    for word in "+2AA-", "+3AA-a", "=00=D8", "=D8=00=00=41", "=00=D8=00=00", "=ED=A0=80", "=FF":
        text = field_text(f"=?{charset}?q?{word}?=".encode()).decode()
        assert text.encode()
