"""Writes mail as each store does, from the formats' descriptions. Each gives the path to read."""

import bz2
import gzip
import json
import lzma
import mailbox
import plistlib
import re
import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DATE = b"Mon Mar  2 10:00:00 2026"
MORK = b'// <!-- <mdb:mork:z v="1.4"/> -->\n< <(a=c)> // (f=iso-8859-1)\n'
APPLE_DATA = "0F1E2D3C-4B5A-6978-8796-A5B4C3D2E1F0/Data"


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def framed(envelope, message):
    return b"From %b\n%b\n" % (envelope, message.replace(b"\nFrom ", b"\n>From "))


def thunderbird_entry(message, status=1, more=b""):
    fields = b"X-Mozilla-Status: %04x\nX-Mozilla-Status2: 00000000\n%b" % (status, more)
    return framed(b"- " + DATE, fields + message)


def takeout_entry(message, labels=b"Inbox,Opened"):
    fields = b"X-GM-THRID: 17\nX-Gmail-Labels: %b\n" % labels
    return framed(b"17@xxx Mon Mar 02 10:00:00 +0000 2026", fields + message)


def emlx(message, flags=1, date=1772445600):
    properties = plistlib.dumps({"flags": flags, "date-received": date})
    return b"%-10d\n%b%b" % (len(message), message, properties)


def wrapped(message, kind=b"message/rfc822; x-spam-type=original", report=b"Junk, we think."):
    """As SpamAssassin does, with the author's fields copied."""
    lines = message.partition(b"\n\n")[0].split(b"\n")
    copied = [line + b"\n" for line in lines if line.startswith((b"From:", b"To:", b"Message-"))]
    return (
        b"%bSubject: *****SPAM***** see inside\nX-Spam-Flag: YES\n"
        b'Content-Type: multipart/mixed; boundary="--=_%d"\n\nA report.\n\n----=_%d\n'
        b"Content-Type: text/plain\n\n%b\n\n----=_%d\nContent-Type: %b\n\n%b\n----=_%d--\n\n"
    ) % (b"".join(copied), (n := len(message)), n, report, n, kind, message, n)


def _by_python(kind):
    def save(folder, messages):
        box = kind(folder / "box")
        for message in messages:
            box.add(message)
        box.close()
        return folder / "box"

    return save


def _one_file(entry, name="box", pack=bytes):
    return lambda folder, messages: write(folder / name, pack(b"".join(map(entry, messages))))


def _file_each(top, name, entry=bytes, beside=()):
    def save(folder, messages):
        for other, content in beside:
            write(folder / other, content)
        for number, message in enumerate(messages, 1):
            write(folder / top / name.format(number), entry(message))
        return folder / top

    return save


def _plain_entry(message):
    return framed(b"a@example.org " + DATE, message)


def _apple_export(folder, messages):
    write(folder / "In.mbox/table_of_contents", b"\0\r\xba\xbe")
    return _one_file(_plain_entry, "In.mbox/mbox")(folder, messages).parent


PACKERS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd.compress}
STORES = {
    "mbox": _by_python(mailbox.mbox),
    "Maildir": _by_python(mailbox.Maildir),
    "MH": _by_python(mailbox.MH),
    "MMDF": _by_python(mailbox.MMDF),
    "Thunderbird": _one_file(thunderbird_entry),
    "Takeout": _one_file(takeout_entry),
    "Thunderbird's maildir": _file_each(
        "Inbox",
        "cur/{}.eml",
        lambda message: b"X-Mozilla-Status: 0001\n" + message,
        [("Inbox.msf", MORK)],
    ),
    "Apple Mail": _file_each(
        "In.mbox",
        APPLE_DATA + "/{0}/Messages/{0}.emlx",
        emlx,
        [("In.mbox/Info.plist", plistlib.dumps({})), ("In.mbox/Junk.mbox/Messages/9.emlx", b"1")],
    ),
    "Apple Mail's export": _apple_export,
    "Cyrus": _file_each("in", "{}.", beside=[("in/cyrus.header", b"\xa1\x02\x8b\rCyrus mailbox")]),
    "wrapped": _file_each("in", "{}.eml", wrapped),
    **{f"{name} mbox": _one_file(_plain_entry, pack=pack) for name, pack in PACKERS.items()},
    **{f"{name} Maildir": _file_each("in", "cur/{}:2,S", pack) for name, pack in PACKERS.items()},
}


def summary(entries, changes=b""):
    """Thunderbird's summary of an IMAP folder, from (Message-ID, flags), and then these changes."""
    ids = (re.sub(rb"([$)\\])", rb"\\\1", message_id) for message_id, _ in entries)
    values = b"".join(b"(%X\n    =%b)" % pair for pair in enumerate(ids, 0x100))
    rows = (
        b"\n  [%X(^88=%x)(^83^%X)]" % (n + 1, flags, n + 0x100)
        for n, (_, flags) in enumerate(entries)
    )
    return (
        MORK + b"(80=ns:msg:db:row:scope:msgs:all)(83=message-id)(86=date)(88=flags)\n"
        b"(AF=imapFlags)(B8=keywords)>\n<%b>\n{1:^80 {(k^96:c)(s=9)} %b}\n"
        b"{FFFFFFFE:^80 {(k^97:c)(s=9)1:m } 1 }\n%b" % (values, b"".join(rows), changes)
    )


def message_id(message):
    return re.search(rb"Message-ID: <(.*)>", message)[1]


def proton_export(folder, entries, labels=()):
    """From (message, ids of labels, whether it is unread)."""
    folder /= "mail_20260301_100000"
    names = [{"ID": name.lower() * 3, "Name": name, "Path": name, "Type": 3} for name in labels]
    write(folder / "labels.json", json.dumps({"Version": 1, "Payload": names}).encode())
    for number, (message, ids, unread) in enumerate(entries):
        fields = {"LabelIDs": [*ids, "5"], "Unread": int(unread)}
        write(folder / f"{number}==.eml", message)
        write(folder / f"{number}==.metadata.json", json.dumps({"Payload": fields}).encode())
    return folder


EXCHANGE_STUB = (
    b"From: Microsoft Exchange Server\nTo: ann@example.org\n"
    b"Subject: Retrieval using the IMAP4 protocol failed for the following message: 1\n\n"
)
