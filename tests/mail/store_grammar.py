"""Mail stores made from a grammar, sound and damaged, for the fuzzer."""

import tempfile
from contextlib import suppress
from pathlib import Path

from crmpy.errors import InputError
from crmpy.mail.stores.mailboxes import read_stored
from crmpy.mail.stores.uploads import read_upload
from tests.mail import stores

_FIELDS = [
    *(b"From: a@example.org", b"Subject: x", b"Message-ID: <1@example.org>", b" folded", b"A:"),
    *(b"Status: RO", b"X-Status: D", b"X-Keywords: $Junk, a", b"X-UID: 1", b"X-IMAP: 1 2"),
    *(b"X-Mozilla-Status: 0009", b"X-Mozilla-Keys: junk", b"X-Evolution: 1-0090", b"X-GM-THRID: 1"),
    *(b"Content-Length: 0", b"Content-Length: 70", b"Content-Length: 99999999"),
    *(b"X-Apple-Content-Length: 9", b"Content-Transfer-Encoding: base64"),
    *(b"Subject: DON'T DELETE THIS MESSAGE", b"From: Microsoft Exchange Server"),
]
_LINES = [b"", b" ", b"text", b"--b", b">From me", b">>From ", b"From ", b"\1\1\1\1", b"<?xml"]
_ENVELOPE = [b"- ", b"17@xxx ", b"a ", b"1:11", b" ", b"Mon Mar ", b"2 ", b"+0000 ", b"0" * 40]
_LABELS = [b"Spam", b",", b'"', b"Inbox", b"=?UTF-8?Q?=C3?=", b"\n ", b"\r", b"\0", b"=?"]
_MORK = [
    *(b"<", b">", b"{", b"}", b"[", b"]", b"(", b")", b"-", b"!", b"\\", b"\\\n", b"$4", b"//"),
    *(b"{1:^80 ", b"[-1:^80", b"1 ", b"(^88=81)", b"(^83^100)", b"(100=", b"<(a=c)>", b"^", b"="),
    *(b"@$${1{@", b"@$$}1}@", b"@$$}~~}@", b" ", b"\n", b"(^86=-1)", b"(^83=md5:)"),
]
_LONGEST_RUN = 200_000


def _run(draw, pieces, separator=b""):
    """A few pieces, some of them repeated many times, since repeats are what slows a parser."""
    parts = []
    for _ in range(draw.randrange(5)):
        unit = b"".join(it + separator for it in draw.choices(pieces, k=draw.randint(1, 4)))
        parts.append(_repeated(draw, unit))
    return b"".join(parts)


def _repeated(draw, unit):
    times = draw.choice([1] * 12 + [2, 20, 70, 1000, 50_000])
    return unit * max(1, min(times, _LONGEST_RUN // (len(unit) + 1)))


def _message(draw):
    fields = _run(draw, _FIELDS, b"\n")
    if draw.random() < 0.3:
        fields = b"X-Gmail-Labels: %b\n%b" % (_run(draw, _LABELS), fields)
    return fields + b"Subject: y\n\n" + _run(draw, _LINES + _FIELDS, b"\n")


def _mbox(draw):
    def entry():
        usual = draw.choice([b"- " + stores.DATE, b"17@xxx Mon Mar 02 10:00:00 +0000 2026"])
        return b"From %b\n%b\n" % (draw.choice([usual, _run(draw, _ENVELOPE)]), _message(draw))

    return b"".join(_repeated(draw, entry()) for _ in range(draw.randint(1, 3)))


def _mmdf(draw):
    return _repeated(draw, b"\1\1\1\1\n%b\1\1\1\1\n" % _message(draw))


def _emlx(draw):
    return stores.emlx(_message(draw), draw.getrandbits(26))


def _dbox(draw):
    body = _packed(draw, _message(draw))
    return b"2 M1e C1\n\1\2N          %016x\n%b\n\1\3\nR1\n\n" % (len(body), body)


def _packed(draw, data):
    """Repeats of a whole stream are kept small, since reading costs by what comes out."""
    if draw.random() < 0.7 or len(data) > 20_000:
        return data
    return draw.choice(list(stores.PACKERS.values()))(data) * draw.choice([1, 1, 2, 10])


def _damaged(draw, data):
    at = draw.randrange(len(data) + 1)
    changes = [
        lambda: data[:at],
        lambda: data[:at] + draw.randbytes(1) + data[at + 1 :],
        lambda: data.replace(b"\n", draw.choice([b"\r\n", b"\r"])),
        lambda: draw.choice([b"\xef\xbb\xbf", b"\n \n"]) + data,
    ]
    return draw.choice(changes)() if draw.random() < 0.4 else data


def any_store(draw):
    store = draw.choice([_mbox, _mbox, _mbox, _mmdf, _emlx, _dbox, _message])(draw)
    return _damaged(draw, _packed(draw, _damaged(draw, store)))


def stored_file(data):
    with suppress(InputError):
        list(read_upload(data, "box", 16 << 20))


def _read_among(files):
    """Nothing may be raised for a file on disk."""
    with tempfile.TemporaryDirectory() as folder:
        first, *_ = [stores.write(Path(folder, name), data) for name, data in files.items()]
        list(read_stored([first], lambda *_: None))


def partial_emlx(data):
    _read_among({"Messages/1.partial.emlx": data, "Attachments/1/2/a": b"attached"})


def thunderbird_summary(data):
    _read_among({"INBOX": stores.thunderbird_entry(_FIELDS[2] + b"\n\n"), "INBOX.msf": data})


def mh_sequences(data):
    _read_among({"1": b"Subject: x\n\n", ".mh_sequences": data})


def proton_metadata(data):
    files = {"1.eml": b"Subject: x\n\n", "1.metadata.json": data, "labels.json": data}
    _read_among({f"mail_20260301_100000/{name}": it for name, it in files.items()})


def _summary(draw):
    return _damaged(draw, stores.summary([(b"1@example.org", 1)], _run(draw, _MORK)))


def _sequences(draw):
    return b"unseen: " + _run(
        draw, [b"1", b"-", b" ", b"2-500000 ", b"\n ", b"\nunseen:", b"\xd9\xa3"]
    )


def _metadata(draw):
    values = [b'"4"', b"[", b"]", b"{", b"}", b",", b"1", b"null", b'"ID":', b'"\\ud800"']
    start = draw.choice([b'{"Payload": {"LabelIDs": [%b]}}', b'{"Payload": %b}', b"%b"])
    return _damaged(draw, start % _run(draw, values))


GRAMMARS = {
    stored_file: any_store,
    partial_emlx: lambda draw: _damaged(draw, _emlx(draw)),
    thunderbird_summary: _summary,
    mh_sequences: _sequences,
    proton_metadata: _metadata,
}
