import gzip
import os
import random

import pytest

from crmpy.errors import InputError
from crmpy.lab.corpus import read_corpus, read_mailboxes

LABELS = [True, False, False, True, False, False, False, True]


def mail(number):
    return b"Subject: note %d\n\nbody %d\n" % (number, number)


def mbox(numbers):
    return b"".join(b"From a@b Mon Jan  1 10:00:00 2024\n" + mail(n) + b"\n" for n in numbers)


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def contents(messages):
    return [(int(item.message.split()[-1]), item.spam) for item in messages]


@pytest.fixture
def index(tmp_path):
    lines = []
    for number, spam in enumerate(LABELS):
        put(tmp_path / "data" / f"in mail.{number}", mail(number))
        lines.append(f"{'spam' if spam else 'ham'} ../data/in mail.{number}\n")
    return put(tmp_path / "full" / "index", "".join(lines).encode())


def test_an_index_and_its_folders_give_the_messages_in_order(index):
    for path in index, index.parent, index.parent.parent:
        corpus = read_corpus(path)
        assert len(corpus) == len(LABELS)
        assert contents(corpus) == contents(corpus) == list(enumerate(LABELS))


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"spam ", b"Spam\t").replace(b"ham ", b"  HAM   "),
        lambda text: b"# my mail\n\n" + text.replace(b"\n", b" \n\n").rstrip(),
    ],
)
def test_an_index_may_be_saved_as_editors_save_it(index, resave):
    index.write_bytes(resave(index.read_bytes()))
    assert contents(read_corpus(index)) == list(enumerate(LABELS))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b"", "lists no messages"),
        (b"ham ../data/in mail.0\nunsure x\n", "line 2: expected 'spam PATH'"),
        (b"spam\n", "line 1: expected"),
        (b"spam ../data/absent\n", "line 1: there is no file"),
        (b"spam ../data\n", "there is no file"),
        ("spam ../data/in mail.0\n".encode("utf-16"), "UTF-16"),
        (b"x" * 10_000_000, "line 1: expected"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_index_is_refused_before_any_message_is_read(index, text, complaint):
    index.write_bytes(text)
    with pytest.raises(InputError, match=complaint):
        read_corpus(index)


def test_messages_are_read_only_when_reached(index):
    messages = iter(read_corpus(index))
    next(messages)
    put(index.parent.parent / "data" / "in mail.1", mail(99))
    assert next(messages).message == mail(99)


def test_a_seed_is_pythons_shuffle_of_the_index_lines(index):
    expected = list(enumerate(LABELS))
    random.Random(3).shuffle(expected)
    assert contents(read_corpus(index).in_order(3)) == expected


def test_spamassassins_folders(tmp_path):
    folders = {
        "easy_ham": False,
        "easy_ham_2": False,
        "hard_ham": False,
        "spam": True,
        "spam_2": True,
    }
    for number, name in enumerate(folders):
        put(tmp_path / name / "00001.7c53336b", mail(number))
        put(tmp_path / name / "cmds", b"mv 00001.7c53 00001.7c53336b\n")
    put(tmp_path / "not spam" / "1", mail(9))
    skipped = []
    corpus = read_corpus(tmp_path, lambda source, why: skipped.append(source))
    assert sorted(contents(corpus)) == list(enumerate(folders.values()))
    assert skipped == [str(tmp_path / "not spam")]


def test_enron_spams_folders_come_in_arrival_order(tmp_path):
    for number, spam in enumerate(LABELS):
        label = "spam" if spam else "ham"
        put(tmp_path / label / f"{number + 9998}.2001-02-07.x.{label}.txt", mail(number))
    assert contents(read_corpus(tmp_path)) == list(enumerate(LABELS))


def test_mailboxes_are_dealt_together_and_keep_their_own_order(tmp_path):
    junk = put(tmp_path / "Junk.mbox.gz", gzip.compress(mbox(range(30))))
    for number in range(100, 160):
        put(tmp_path / "Maildir" / "cur" / f"{number}:2,S", mail(number))
    corpus = read_mailboxes([junk], [tmp_path / "Maildir"])
    found = contents(corpus)
    assert [number for number, spam in found if spam] == list(range(30))
    assert [number for number, spam in found if not spam] == list(range(100, 160))
    assert [spam for _, spam in found] == corpus.labels
    assert 8 < sum(corpus.labels[:45]) < 22
    random.Random(2).shuffle(found)
    assert contents(corpus.in_order(2)) == found


def test_what_is_no_corpus_says_why(tmp_path):
    with pytest.raises(InputError, match="not a corpus"):
        read_corpus(tmp_path)
    (tmp_path / "spam").mkdir()
    with pytest.raises(InputError, match="no messages"):
        read_corpus(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="from a pipe"):
        read_mailboxes([tmp_path / "pipe"], [])
    (tmp_path / "spam" / "link").symlink_to("nowhere")
    with pytest.raises(InputError, match="link: No such file"):
        read_corpus(tmp_path)
