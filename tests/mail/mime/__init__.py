"""Small messages for the tests of reading."""

import base64
import binascii
import itertools
import quopri

from crmpy.mail.content.reading import Reading

_boundaries = itertools.count()


def uuencoded(content, name=b"file"):
    lines = [binascii.b2a_uu(content[at : at + 45]) for at in range(0, len(content), 45)]
    return b"begin 644 %b\n%b`\nend\n" % (name, b"".join(lines))


ENCODERS = {
    "8bit": bytes,
    "base64": base64.encodebytes,
    "quoted-printable": quopri.encodestring,
    "x-uuencode": uuencoded,
}


def part(content, kind="text/plain", encoding="8bit", more=""):
    header = f"Content-Type: {kind}\nContent-Transfer-Encoding: {encoding}\n{more}\n"
    return header.encode() + ENCODERS.get(encoding, bytes)(content)


def multipart(*parts, kind="mixed", encoding="8bit"):
    boundary = f"=_edge{next(_boundaries)}"
    delimiter = f"--{boundary}".encode()
    body = b"".join(b"%b\n%b\n" % (delimiter, inner) for inner in parts) + delimiter + b"--\n"
    return part(body, f'multipart/{kind}; boundary="{boundary}"', encoding)


def page(html, encoding="8bit"):
    return part(html.encode(), "text/html", encoding)


def attachment(content, name, kind="application/octet-stream"):
    return part(content, kind, "base64", f'Content-Disposition: attachment; filename="{name}"\n')


def split(texts):
    return b" ".join(texts).decode().split()


def seen(message):
    return split(Reading(message).texts)
