import gzip
import io
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy.mail.stores import mbox as mbox_module
from crmpy.mail.stores.mailboxes import read_mail
from tests.letters import letter, mbox

MESSAGES = [letter(number, False) for number in range(3)]
SEPARATOR = b"From x@example.org Mon Mar  2 10:00:00 2026\n"


def read(*paths):
    skipped = {}
    found = [m.removeprefix(SEPARATOR) for _, m in read_mail(paths, skipped.__setitem__)]
    return found, {source.rsplit("/", 1)[1]: why for source, why in skipped.items()}


def read_bytes(tmp_path, data):
    (tmp_path / "box").write_bytes(data)
    return read(tmp_path / "box")[0]


@pytest.mark.parametrize(
    "saved",
    [bytes, gzip.compress, b"\xef\xbb\xbf".__add__, b"\n\n".__add__],
    ids=["plain", "gzip", "bom", "blank lines"],
)
def test_mbox_as_users_save_it(tmp_path, saved):
    assert read_bytes(tmp_path, saved(mbox(MESSAGES))) == MESSAGES


def test_crlf_mbox(tmp_path):
    found = read_bytes(tmp_path, mbox(MESSAGES).replace(b"\n", b"\r\n"))
    assert [m.replace(b"\r\n", b"\n").removeprefix(SEPARATOR) for m in found] == MESSAGES


def test_from_in_a_body_quoted_or_not(tmp_path):
    message = b"A: 1\n\ntext\n\nFrom here on it is easy\nNote: really\n"
    quoted = message.replace(b"\nFrom", b"\n>From")
    assert read_bytes(tmp_path, mbox([message, quoted])) == [message, message]


def test_content_length_keeps_a_pasted_message_inside(tmp_path):
    body = b"see:\n\n" + SEPARATOR + MESSAGES[0]
    outer = b"Content-Length: %d\n\n%s" % (len(body), body)
    assert read_bytes(tmp_path, mbox([outer, MESSAGES[1], outer])) == [outer, MESSAGES[1], outer]


@pytest.mark.parametrize("length", [b"0", b"40", b"99999", b"9" * 5000, b"-1"], ids=len)
def test_a_wrong_content_length_swallows_nothing(tmp_path, length):
    liar = b"Content-Length: %s\n\nshort\n" % length
    assert read_bytes(tmp_path, mbox([liar, *MESSAGES])) == [liar, *MESSAGES]


BODY_LINES = st.sampled_from([b"\n", b"text\n", b"From me\n", b">From me\n", SEPARATOR, b"A: b\n"])


@given(st.lists(st.lists(BODY_LINES).map(b"".join), min_size=2), st.integers(1, 90))
def test_mboxrd_round_trip_at_any_chunk_size(bodies, chunk):
    messages = [b"Subject: s\n\n" + body for body in bodies]
    quoted = [m.replace(b"\n>From", b"\n>>From").replace(b"\nFrom", b"\n>From") for m in messages]
    stream = io.BytesIO(mbox(quoted))
    found = mbox_module.split_mbox(stream.read(5), lambda _: stream.read(chunk))
    assert [m.removeprefix(SEPARATOR) for m in found] == messages


@pytest.mark.parametrize("start", [b"", SEPARATOR, b"\xef\xbb\xbf"])
def test_a_large_message_is_read_whole(tmp_path, start):
    message = MESSAGES[0] + b"filler\n" * 100_000
    assert read_bytes(tmp_path, start + message) == [message]


def test_an_mbox_is_streamed(tmp_path):
    (tmp_path / "box").write_bytes(mbox([MESSAGES[0] + b"filler\n" * 1000] * 4000))
    tracemalloc.start()
    count = sum(1 for _ in read_mail([tmp_path / "box"], print))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 4000
    assert peak < 4 << 20


def test_maildir_gives_only_cur_and_new(tmp_path):
    for name in ("cur/1:2,S", "new/2", "tmp/3", ".Junk/cur/4"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(b"Subject: %s\n\n" % name.encode())
    (tmp_path / "dovecot.index.cache").write_bytes(b"\1\0\0\0")
    found, skipped = read(tmp_path)
    assert found == [b"Subject: cur/1:2,S\n\n", b"Subject: new/2\n\n"]
    assert skipped.keys() == {".Junk", "dovecot.index.cache"}


def test_a_folder_says_why_it_skips(tmp_path):
    files = {"a": MESSAGES[0], "b": b"", "c": b"\x89PNG\0\0", "d": "A: b".encode("utf-16")}
    files["f"] = mbox(MESSAGES).replace(b"\n", b"\r")
    for name, data in (files | {"e": b"no header here\n"}).items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "sub").mkdir()
    found, skipped = read(tmp_path)
    assert found == [MESSAGES[0]]
    assert "name the file" in skipped["e"]
    assert read(tmp_path / "e") == ([b"no header here\n"], {})
    assert [skipped[name].split()[-1] for name in "bcdf"] == ["empty", "mail", "UTF-8", "CRLF"]
    assert "subfolder" in skipped["sub"]


def test_a_missing_path_stops_everything_first(tmp_path):
    (tmp_path / "a").write_bytes(MESSAGES[0])
    with pytest.raises(FileNotFoundError):
        next(read_mail([tmp_path / "a", tmp_path / "b"], print))


def test_damaged_gzip_is_named(tmp_path):
    (tmp_path / "box").write_bytes(gzip.compress(mbox(MESSAGES))[:-20])
    assert read(tmp_path / "box")[1]["box"].startswith("damaged gzip")


def test_a_message_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(mbox_module, "LARGEST_MESSAGE", 1 << 20)
    (tmp_path / "box").write_bytes(
        gzip.compress(mbox([MESSAGES[0], b"A: b\n\n" + b"x" * (4 << 20)]))
    )
    found, skipped = read(tmp_path / "box")
    assert found == MESSAGES[:1]
    assert "a message of over" in skipped["box"]


def test_real_mail_survives_an_mbox_with_no_quoting(tmp_path, real_mail):
    framed = (m if m.startswith(b"From ") else SEPARATOR + m for m, _ in real_mail)
    assert len(read_bytes(tmp_path, b"\n".join(framed))) == len(real_mail)
