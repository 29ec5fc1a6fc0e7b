"""`train`, `classify` and `forget` on untidy folders."""

import gzip
import json
import os

import pytest

from crmpy import Filter, Recipe
from crmpy.gateways.bulk import classify_files
from crmpy.mail.stores.mailboxes import read_stored
from crmpy.mail.stores.skips import Unusable
from tests.letters import configure, letter, trained
from tests.mail.stores import takeout_entry, thunderbird_entry, wrapped, write
from tests.support import as_nobody, crmpy


def test_a_damaged_file_is_named_and_all_the_rest_is_done(tmp_path):
    db, folder = trained(tmp_path / "db"), tmp_path / "in"
    for number in range(1100):
        write(folder / f"{number:04}", letter(100 + number, True))
    for number in range(12):
        write(folder / f"0500.{number}.gz", gzip.compress(letter(0, True))[:-9])
    (folder / "0600.link").symlink_to("nowhere")
    for command, done in [
        (["classify", "--jobs", 1], b"in/1099\n"),
        (["classify", "--jobs", 2], b"in/1099\n"),
        (["train", "--spam"], b"1,100 learned, 13 skipped"),
        (["forget"], b"1,100 forgotten, 13 skipped"),
    ]:
        result = crmpy(*command, "--db", db, folder, code=65)
        assert done in result.stdout
        assert "classify" not in command or result.stdout.count(b"\n") == 1100
        assert result.stderr.count(b".gz: damaged gzip") == 12
        assert result.stderr.endswith(b"13 files or messages had to be skipped; the rest is done\n")


def _read_all(*paths):
    skipped = []
    found = read_stored(paths, lambda source, why: skipped.append(why))
    return [stored.message for stored in found], skipped


def test_no_permission_for_a_file_or_a_folder_stops_nothing(open_folder):
    open_folder.chmod(0o755)
    write(open_folder / "in/1", letter(1, True)).chmod(0)
    write(open_folder / "in/2", letter(2, True))
    write(open_folder / "shut/3", letter(3, True)).parent.chmod(0)
    _read_all(open_folder / "shut", write(open_folder / "warm", b"\0"))  # Imports, while we may.
    paths = [open_folder / name for name in ("shut", "shut/3", "in")]
    found, skipped = as_nobody(_read_all, *paths)
    assert found == [letter(2, True)]
    assert [(type(why), why.exit_code) for why in skipped] == [(Unusable, os.EX_NOPERM)] * 3


def test_train_says_what_it_left_out_and_forget_reaches_it(tmp_path):
    labels = [b"Inbox", b"Spam", b"Archived", b"Trash"]
    mail = [letter(number, False) for number in range(4)]
    result = crmpy("train", "--ham", stdin=b"".join(map(takeout_entry, mail, labels)))
    assert b"2 learned, 2 left out" in result.stdout
    assert result.stderr == b"left out 1 message marked as Spam\nleft out 1 message in Trash\n"
    deleted = write(tmp_path / "Inbox", thunderbird_entry(mail[0], 9))
    assert b"no other mail" in crmpy("train", "--spam", deleted, code=65).stderr
    assert b"1 forgotten" in crmpy("forget", deleted).stdout


def test_a_verdict_reads_the_wrapper_and_filter_agrees_with_classify(tmp_path):
    db = trained(tmp_path / "db")
    configure(db, 'deny = ["X-First: junk"]')
    good = letter(99, False)
    forged = wrapped(good, report=letter(99, True).partition(b"\n\n")[2] * 3)
    denied = b"\xef\xbb\xbfX-First: junk\n" + good
    scores = []
    for message in good, forged, denied:
        scores.append(
            json.loads(crmpy("classify", "--json", "--db", db, stdin=message).stdout)["pr"]
        )
        assert b" %.2f " % scores[-1] in crmpy("filter", "--db", db, stdin=message).stdout
    assert scores[0] > scores[1] > scores[2] == -999.99


FILLER = b"".join(letter(number, number > 60).partition(b"\n\n")[2] for number in range(900))
LARGE = {
    "plain": letter(1, True) + FILLER,
    "old verdicts": b"X-CRM114-Notice: %b\n" % (b"x" * 9000) + letter(1, True) + FILLER,
    "long header": b"Received: by a\n" * 2000 + b"X-Late: rule\n" + letter(1, True) + FILLER,
    "late word": letter(1, True) + FILLER + b"password\n",
}


@pytest.mark.parametrize("listed", [b"", b"+password\n"])
def test_reading_less_of_a_large_file_changes_no_verdict(tmp_path, monkeypatch, listed):
    db = trained(tmp_path / "db", Recipe("osb", buckets=60013))
    configure(db, 'deny = ["X-Late: rule"]')
    if listed:
        write(db / "priolist.mfp", listed)
    paths = [str(write(tmp_path / name, message)) for name, message in LARGE.items()]
    with Filter.open(db) as spam_filter:
        whole = spam_filter.classify_many(LARGE.values())
        judge = Filter.classify_many

        def measuring(it, mail):  # It runs in a child.
            with open(tmp_path / "sizes", "a") as sizes:
                print(*map(len, mail), file=sizes)
            return judge(it, mail)

        monkeypatch.setattr(Filter, "classify_many", measuring)
        lines = classify_files(spam_filter, paths, 1, print, lambda _, verdict: repr(verdict))
        assert list(lines) == list(map(repr, whole))
    assert (int((tmp_path / "sizes").read_text().split()[0]) < 20_000) == (not listed)
