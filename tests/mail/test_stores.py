import base64
import gzip
import lzma
import os
import random
import shutil
import subprocess
import zlib

import pytest

from crmpy import Lesson
from crmpy.errors import InputError
from crmpy.mail.identity.digest import identity
from crmpy.mail.stores.compression import unpacked
from crmpy.mail.stores.mailboxes import list_files, read_file, read_stored
from crmpy.mail.stores.skips import Unusable
from crmpy.mail.stores.unframing import without_framing
from crmpy.mail.stores.uploads import read_upload
from tests.letters import letter, mbox
from tests.mail import stores
from tests.mail.stores import PACKERS, STORES, emlx, takeout_entry, thunderbird_entry, write
from tests.support import NOBODY, program

MESSAGES = [letter(number, False) for number in range(4)]
MESSAGES[1] += b"\nFrom here on, caf\xc3\xa9.\n\n"
IDENTITIES = [identity(message) for message in MESSAGES]
A, B, C, D = MESSAGES


def taken(path, spam=False):
    """Which of MESSAGES would be learned, and what is said of the rest."""
    said = []
    files = list_files([path], lambda _, why: said.append(why))
    found = [
        one for file in files for one in read_file(file, lambda _, why: said.append(why), spam)
    ]
    return sorted(IDENTITIES.index(Lesson(one.message, spam).identity) for one in found), said


def marks_in(path):
    return [one.marks for one in read_stored([path], print)]


SAVED = {
    "clean": bytes,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "BOM": b"\xef\xbb\xbf".__add__,
    "blank lines": lambda data: b"\n \n\r\n" + data + b"\n\n",
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("store", STORES)
def test_every_store_gives_the_same_mail(tmp_path, store, saved):
    path = STORES[store](tmp_path, MESSAGES)
    pack = PACKERS.get(store.split()[0], bytes)
    for file in tmp_path.rglob("*"):
        if file.is_file() and b"Subject: " in (data := unpacked(file.read_bytes())):
            file.write_bytes(pack(SAVED[saved](data)))
    found, said = taken(path)
    assert found == [0, 1, 2, 3]
    assert not any(isinstance(why, Unusable) for why in said)


@pytest.mark.parametrize(
    ("location", "packing"), [("maildir", "zstd"), ("sdbox", "gz"), ("mbox", ""), ("mdbox", "")]
)
def test_what_dovecot_itself_writes(open_folder, location, packing):
    home = open_folder
    home.chmod(0o770)
    settings = f"mail_location = {location}:{home}/mail\nssl = no\nbase_dir = {home}/run\n"
    if packing:
        settings += f"mail_plugins = zlib\nplugin {{\n zlib_save = {packing}\n}}\n"
    write(home / "conf", f"{settings}stats_writer_socket_path =\n".encode())

    def doveadm(*words, stdin=b""):
        command = [program("doveadm"), "-c", home / "conf", *words]
        account = {"user": NOBODY, "group": NOBODY, "env": {"USER": "nobody", "HOME": str(home)}}
        subprocess.run(command, input=stdin, check=True, cwd=home, **account)

    for message in MESSAGES:
        doveadm("save", stdin=message)
    doveadm("flags", "add", r"\Deleted", "mailbox", "INBOX", "uid", "3")
    doveadm("flags", "add", "$Junk", "mailbox", "INBOX", "uid", "4")
    doveadm("force-resync", "INBOX")
    place = {"maildir": "", "sdbox": "mailboxes/INBOX", "mbox": "inbox", "mdbox": "storage"}
    found, said = taken(home / "mail" / place[location])
    # A dbox keeps its flags in the index.
    assert found == {"sdbox": [0, 1, 2, 3], "mdbox": []}.get(location, [0, 1])
    assert any(isinstance(why, Unusable) for why in said) == (location == "mdbox")


def _status(message, fields):
    return message.replace(b"\n\n", b"\n%b\n\n" % fields, 1)


# Each has A kept, B deleted and C marked as spam.
MARKED = {
    "Thunderbird": {
        "in": thunderbird_entry(A)
        + thunderbird_entry(B, 9)
        + thunderbird_entry(C, 1, b"X-Mozilla-Keys: junk   \n")
    },
    "mutt": {
        "in": mbox(
            [
                _status(A, b"Status: RO\nX-Status: F\nX-Keywords: Junk NonJunk"),
                _status(B, b"Status: O\nX-Status: AD"),
                _status(C, b"Status: RO\nX-Keywords: $Junk"),
            ]
        )
    },
    "KMail": {
        ".in.index": b"",
        "in": mbox(
            _status(message, b"Status: RO\nX-Status: " + letters)
            for message, letters in [(A, b"RT"), (B, b"D"), (C, b"RP")]
        ),
    },
    "Evolution": {
        "in.cmeta": b"",
        "in": mbox(
            _status(message, b"X-Evolution: 00000001-" + bits)
            for message, bits in [(A, b"0010"), (B, b"0012"), (C, b"0090")]
        ),
    },
    "Maildir": {
        "in/dovecot-keywords": b"0 work\n \n1 $Junk \n",
        "in/cur/1.T,S=9:2,Sa": A,
        "in/cur/2!2,ST": B,
        "in/cur/3:2,Sb": C,
    },
    "Apple Mail": {
        "in/1.emlx": emlx(A, 3 << 24 | 1),
        "in/2.emlx": emlx(B, 3),
        "in/3.emlx": emlx(C, 1 << 24),
    },
}


@pytest.mark.parametrize("store", MARKED)
def test_deleted_mail_is_never_learned_nor_spam_as_ham(tmp_path, store):
    for name, data in MARKED[store].items():
        write(tmp_path / name, data)
    found, said = taken(tmp_path / "in")
    assert (found, said[-2:]) == ([0], ["marked as deleted", "marked as Spam"])
    assert taken(tmp_path / "in", spam=True)[0] == [0, 2]
    assert marks_in(tmp_path / "in")[0].seen


def test_mh_has_removed_and_unseen_mail(tmp_path):
    for name, data in {"1": A, "2": B, ",3": C, "#4": D, ".mh_sequences": b"unseen: 2-3\n"}.items():
        write(tmp_path / name, data)
    assert taken(tmp_path)[0] == [0, 1]
    assert [marks.seen for marks in marks_in(tmp_path)][2:] == [True, False]


def test_a_message_that_is_named_alone_is_taken_whatever_its_marks(tmp_path):
    assert taken(write(tmp_path / "1.emlx", emlx(A, 1 << 24)))[0] == [0]
    assert taken(write(tmp_path / "Inbox", thunderbird_entry(A, 9)))[0] == []


@pytest.mark.parametrize(
    "labels",
    [
        (b"Inbox,Opened", b"Spam,Unread", b"Trash", b'Sent,"Not, Spam"'),
        (
            b"Posteingang",
            b"Ungelesen,Spam",
            b"Papierkorb",
            b"=?UTF-8?Q?Archiv=C3=A9s,\n Envoy=C3=A9?=",
        ),
    ],
)
def test_takeout_labels(tmp_path, labels):
    labels = [label.replace(b",\n ", b",?=\n =?UTF-8?Q?") for label in labels]
    box = write(tmp_path / "All.mbox", b"".join(map(takeout_entry, MESSAGES, labels)))
    assert taken(box) == ([0, 3], ["marked as Spam", "in Trash"])
    assert taken(box, spam=True)[0] == [1]
    first, second, _, last = marks_in(box)
    assert (first.inbox, first.seen, second.seen, last.sent) == (True, True, False, True)
    assert first.date == 1772445600
    assert not any(b"X-Gmail" in one.message for one in read_stored([box], print))


def test_the_export_of_a_users_own_label_may_be_spam(tmp_path):
    box = write(tmp_path / "Scams.mbox", takeout_entry(A, b"Archived,Scams"))
    assert taken(box, spam=True)[0] == [0]


FORGED = b"X-Mozilla-Status: 0009\nX-Gmail-Labels: Trash\nX-Evolution: 00000001-0082\nX-Status: D\n"


@pytest.mark.parametrize("store", [name for name in STORES if name != "wrapped"])
def test_a_sender_cannot_mark_mail(tmp_path, store):
    assert taken(STORES[store](tmp_path, [FORGED + A, FORGED + B]))[0] == [0, 1]


def test_apple_mails_date_is_read_and_never_past_what_sqlite_holds(tmp_path):
    write(tmp_path / "1.emlx", emlx(A))
    write(tmp_path / "2.emlx", emlx(B, date=2**64 - 1))
    usual, huge = marks_in(tmp_path)
    assert usual.date == 1772445600
    assert (huge.date or 0) < 2**63


def test_attachments_go_back_into_a_partial_emlx(tmp_path):
    content = random.Random(1).randbytes(500)
    start = b'From: a@example.org\nContent-Type: multipart/mixed; boundary="b"\n\n--b\n\nHi.\n--b\n'
    part = b"Content-Transfer-Encoding: base64\n%bContent-Type: image/png\n\n%b\n--b--\n"
    write(tmp_path / "Attachments/7/2/a.png", content)
    stub = start + part % (b"X-Apple-Content-Length: 677\n", b"")
    (stored,) = read_stored([write(tmp_path / "Messages/7.partial.emlx", emlx(stub))], print)
    assert identity(stored.message) == identity(start + part % (b"", base64.encodebytes(content)))
    shutil.rmtree(tmp_path / "Attachments")
    assert next(read_stored([tmp_path / "Messages"], print)).message == stub


PATCH = b"From %b Mon Sep 17 00:00:00 2001\nFrom: pat@example.org\nSubject: [PATCH] x\n\n---\n" % (
    b"0123456789" * 4
)


@pytest.mark.parametrize(
    "quoted",
    [PATCH, b"From 9:00 to 17:00\n\nwe are open\n", b"From Ann\n\n", b"From 10:30 on\nRoom: 4\n"],
)
def test_an_mbox_is_not_split_at_what_a_message_quotes(tmp_path, quoted):
    box = write(tmp_path / "box", mbox([A + b"\n" + quoted, B]))
    first, _ = read_stored([box], print)
    assert first.message.endswith(quoted)
    assert IDENTITIES[0] in Lesson(first.message, True, v1_bytes=first.v1_bytes).older_identities


@pytest.mark.parametrize(
    "line",
    [b"From ", b"From -", b"From ???@??? Mon Mar 02 10:00:00 2026", b"From a 2026-03-02 1:00"],
)
def test_an_mbox_is_split_at_odd_separators(tmp_path, line):
    assert taken(write(tmp_path / "box", b"%b\r\n%b\n%b\r\n%b" % (line, A, line, C)))[0] == [0, 2]


def test_a_file_of_patches_holds_a_message_for_each(tmp_path):
    assert len(marks_in(write(tmp_path / "box", PATCH * 3))) == 3


NOT_MAIL = {
    "Inbox.msf": stores.MORK,
    "dovecot-uidlist": b"3 V1 N2\n1 :1.host\n",
    "popstate.dat": b"# POP3 State File\n",
    "a.pdf": b"%PDF-1.4\n1 0 obj\n",
    "card": b"BEGIN:VCARD\nFN:Ann\n",
    "page.html": b"<p>Hello</p>\n",
    "cr.emlx": emlx(A).replace(b"\n", b"\r"),
    "noise": bytes(range(1, 256)),
    "takeout.tgz": gzip.compress(bytes(257) + b"ustar"),
}
UNREADABLE = {
    "mail.pst": b"!BDN\0\0",
    "a.msg": b"\xd0\xcf\x11\xe0\0",
    "RMAIL": b"BABYL OPTIONS:\nVersion: 5\n",
    "lz4": b"Dovecot-LZ4\r*\x9b\xc5",
    "secret": b"CRYPTED\x03\x07",
    "cut.emlx": emlx(A)[:100],
    **{f"cut.{name}": pack(A)[:60] for name, pack in PACKERS.items()},
    **{f"bent.{name}": pack(A)[:12] + bytes(range(99)) for name, pack in PACKERS.items()},
}


@pytest.mark.parametrize("name", NOT_MAIL | UNREADABLE)
def test_other_files_are_named_and_never_learned(tmp_path, name):
    file = write(tmp_path / name, (NOT_MAIL | UNREADABLE)[name])
    for path in file, tmp_path:
        found, (why,) = taken(path)
        assert (found, isinstance(why, Unusable)) == ([], name in UNREADABLE)


@pytest.mark.parametrize("name", PACKERS)
def test_the_start_of_a_packed_file_gives_the_start_of_its_message(name):
    message = A + base64.encodebytes(random.Random(0).randbytes(1_000_000))
    assert unpacked(PACKERS[name](message)[:-5000], 300) == message[:300]


def test_a_pipe_is_read_once():
    reading, writing = os.pipe()
    os.write(writing, mbox([A, C]))
    os.close(writing)
    assert taken(f"/dev/fd/{reading}")[0] == [0, 2]
    os.close(reading)


@pytest.mark.parametrize("frame", [emlx, PACKERS["bzip2"]])
def test_a_file_that_the_first_release_learned_whole_is_known_again(tmp_path, frame):
    (stored,) = read_stored([write(tmp_path / "1", frame(A))], print)
    assert (stored.message, stored.v1_bytes) == (A, frame(A))
    assert without_framing(frame(A)) == without_framing(A) == A


@pytest.mark.timeout(60)
def test_a_partial_emlx_with_no_emptied_part_is_read(tmp_path):
    message = b"X-Apple-Content-Length: 12\n" + b"Received: from one host or another\n" * 15 + A
    write(tmp_path / "Attachments/1/2/a.png", b"picture")
    assert taken(write(tmp_path / "Messages/1.partial.emlx", emlx(message)))[0] == [0]


@pytest.mark.timeout(60)
def test_mh_sequences_may_be_long_and_overlap(tmp_path):
    unseen = b"unseen: 3 2-1" + b" 2-500000" * 100_000
    for name, data in {"1": A, "2": B, "500001": C, ".mh_sequences": unseen}.items():
        write(tmp_path / name, data)
    assert [marks.seen for marks in marks_in(tmp_path)] == [True, False, True]


def test_a_file_that_needs_gigabytes_to_unpack_is_refused_by_name(tmp_path):
    xz = bytearray(lzma.compress(A))
    xz[16] = 40  # The block header's code for a dictionary of 4 GiB; its checksum follows.
    xz[20:24] = zlib.crc32(xz[12:20]).to_bytes(4, "little")
    zstd_with_window_of_2_gib = b"(\xb5/\xfd\0\xa8" + (len(A) << 3 | 1).to_bytes(3, "little") + A
    for data in xz, zstd_with_window_of_2_gib:
        found, (why,) = taken(write(tmp_path / "box", data))
        assert (found, type(why), "needs too much memory" in why) == ([], Unusable, True)


@pytest.mark.parametrize("name", PACKERS)
def test_packed_files_may_be_joined(tmp_path, name):
    padding = bytes(20_000 * (name == "xz"))
    data = padding.join(PACKERS[name](mbox([it])) for it in (A, C, D)) + padding
    assert taken(write(tmp_path / "box", data)) == ([0, 2, 3], [])


def test_a_proton_export_is_sorted_by_its_labels(tmp_path):
    entries = zip(MESSAGES, [["0"], ["4"], ["3"], ["6"]], [False] * 4, strict=True)
    folder = stores.proton_export(tmp_path, entries)
    assert taken(folder) == ([0, 3], ["marked as Spam", "in Trash"])
    assert taken(folder, spam=True)[0] == [1]
    (folder / "labels.json").unlink()
    (folder / "1==.metadata.json").write_text('{"Payload": []}')
    found, said = taken(folder)
    assert (found, type(said[0]), "1==.metadata.json" in said[0]) == ([0, 3], Unusable, True)


def test_other_json_beside_mail_does_not_make_it_protons(tmp_path):
    write(tmp_path / "labels.json", b'{"1.eml": "ham"}')
    assert taken(write(tmp_path / "1.eml", A).parent)[0] == [0]


def test_what_stands_in_for_a_message_is_not_learned(tmp_path):
    placeholder = (
        b"From: a@example.org\nSubject: [placeholder] x\n\n2.2MiB is over the MaxSize limit.\n"
    )
    pitches = b"Buy " * 99, b"pills.example", b"http://192.0.2.1"
    forged = [placeholder.replace(b"2.2MiB", pitch) for pitch in pitches]
    forged.append(b"Received: by mx\n" + stores.EXCHANGE_STUB)
    box = write(tmp_path / "box", mbox([stores.EXCHANGE_STUB, placeholder, *forged]))
    learned = read_file(str(box), lambda *_: None, False)
    assert [one.message.partition(b"\n")[2] for one in learned] == forged


def offline_folder(tmp_path, messages, summary):
    write(tmp_path / "ImapMail/host/INBOX.msf", summary)
    return write(tmp_path / "ImapMail/host/INBOX", b"".join(map(thunderbird_entry, messages)))


@pytest.mark.parametrize("saved", SAVED)
def test_thunderbirds_summary_says_what_an_imap_folder_holds(tmp_path, saved):
    """The changes are written as Thunderbird writes them."""
    changes = (
        b"@$${4{@\n[-1:^80(^88=84)(^83^100)]\n@$$}4}@\n"
        b"@$${5{@\n<(D2=junk)>[2:^80(^B8^D2)]\n{1:^80 {(k^96:c)(s=9)} -\n  [-3]}\n@$$}5}@\n"
        b"@$${6{@\n{1:^80 -4 }\n@$$}~~}@\n@$${7{@\n{-1:^80 }"
    )
    entries = [(stores.message_id(it), 0x81) for it in MESSAGES]
    box = offline_folder(tmp_path, MESSAGES, SAVED[saved](stores.summary(entries, changes)))
    assert taken(box) == ([0, 3], ["marked as Spam", "marked as deleted"])
    assert [(it.seen, it.flagged) for it in marks_in(box)[::3]] == [(False, True), (True, False)]


def test_a_summary_knows_mail_with_an_odd_id_or_none(tmp_path):
    odd = b"Message-ID:\n <a$b)c@example.org> (x)\nSubject: odd\n\n"
    dated, bare = b"Date: 2 Mar 2026 10:00 +0000\nSubject: dated\n\n", b"Subject: bare\n\n"
    text = stores.summary([(b"a$b)c@example.org", 1), (b"md5:x", 0)], b"[2:^80(^86=69a55fa0)]")
    box = offline_folder(tmp_path, [odd, dated, bare], text.replace(b"c@exa", b"c$40e\\\nxa"))
    found = [(it.seen, it.may_have_left) for it in marks_in(box)]
    assert found == [(True, False), (False, False), (None, True)]


def test_without_its_summary_an_imap_folder_does_not_say_what_was_read_or_kept(tmp_path):
    box = offline_folder(tmp_path, [A, C], b"")
    assert [(it.seen, it.may_have_left) for it in marks_in(box)] == [(None, True)] * 2


def test_an_upload_is_read_as_the_file_would_be():
    box = gzip.compress(thunderbird_entry(A) + thunderbird_entry(B, 9) + thunderbird_entry(C))
    assert [identity(it) for it in read_upload(box, "../\0\ud800")] == IDENTITIES[::2]
    assert list(read_upload(emlx(A, 2), "1.partial.emlx")) == [A]
    assert list(read_upload(b"only some text")) == [b"only some text"]
    for name in "a.msg", "a.pdf":
        with pytest.raises(InputError, match=name[2:].upper()):
            list(read_upload((NOT_MAIL | UNREADABLE)[name], name))
    with pytest.raises(InputError, match="unpacks to over 1 MiB"):
        list(read_upload(gzip.compress(A + b"x" * 2**20), "", 2**20))


def test_an_upload_for_training_leaves_out_what_train_would():
    skipped = {}
    box = takeout_entry(A) + takeout_entry(C, b"Spam")
    (kept,) = read_upload(box, "All.mbox", spam=False, on_skip=skipped.__setitem__)
    assert (identity(kept), skipped) == (IDENTITIES[0], {"All.mbox:2": "marked as Spam"})
