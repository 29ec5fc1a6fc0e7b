"""`crmpy css`, beside crm, cssutil, osbf-util, cssdiff and cssmerge."""

import hashlib
import io
import os
import random
import re
import resource
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from crmpy.crm114.programs.utilities import dumps, tables
from crmpy.crm114.programs.utilities.report import report
from crmpy.errors import DatabaseError, InputError
from tests.crm_oracle import Crm, Ours, lessons_from
from tests.support import crmpy, program

OSB = "osb unique microgroom"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def theirs(name, *arguments):
    return subprocess.run([program(name), *arguments], capture_output=True, check=True).stdout


def learn(flags, name, text, *options, **run):
    return crmpy("css", "learn", "--flags", flags, *options, name, stdin=text, **run)


def trained(flags, mail, buckets=30_011, **options):
    """Write the files a and b."""
    ours = Ours(flags, buckets=buckets, **options)
    ours.learn(lessons_from(mail[:40], 1500))
    for name in "ab":
        Path(name).write_bytes(ours.image(name))


def dumped(name):
    return b"".join(dumps.dump(name))


@pytest.mark.parametrize(
    ("flags", "pr", "line", "digest"),
    [
        (OSB, "1.0801", "features: 17, hits: 147, prob: 9.23e-01", "6e1b0cf3d98aab0c"),
        ("", "4.5308", "features: 66, hits: 1875, prob: 1.00e+00", "9df7063bbf032a92"),
        ("OSBF", "0.4348", "hits: 12, ufeats: 12, prob: 7.31e-01", "c66b813826026aa3"),
        ("winnow", "0.6291", "features: 19.68, unseen: 4.00e+00", "0e61b3f677ea1cd9"),
    ],
)
def test_known_answers(flags, pr, line, digest):
    learn(flags, "a", b"the quick brown fox")
    learn(flags, "b", b"buy cheap pills now")
    arguments = "css", "classify", "--flags", flags, "a", "--against", "b"
    lines = crmpy(*arguments, stdin=b"the quick brown pills").stdout.decode().splitlines()
    assert lines[0].endswith(f"pR: {pr}")
    assert lines[3].startswith(f"#0 (a): {line}")
    assert hashlib.sha256(Path("a").read_bytes()).hexdigest().startswith(digest)
    assert Path("a").stat().st_mode & 0o777 == 0o600


def test_the_options_reach_the_classifier(real_mail, tmp_path):
    (tmp_path / "crm").mkdir()
    crm = Crm(tmp_path / "crm", OSB, 8009, "[[:alpha:]]+")
    one, two, three = (message[:3000] for message, _ in real_mail[:3])
    lessons = [(one, "a", False), (two, "a", False), (two, "b", False), (one, "a", True)]
    lessons += [(three, "a", False), (b"", "c", False)]
    pattern = "--token-pattern", "[[:alpha:]]+"
    crm.learn(lessons)
    for text, name, refute in lessons:
        learn(OSB + " refute" * refute, name, text, "--buckets", 8009, *pattern)
    assert [Path(name).read_bytes() for name in "abc"] == [crm.image(name) for name in "abc"]
    files = "a", "--against", "b", "--against", "c"
    printed = crmpy("css", "classify", "--flags", OSB, *pattern, *files, stdin=one).stdout
    assert [printed.decode()] == crm.classify([one], "a | b c")


@pytest.mark.parametrize(
    ("flags", "utility", "buckets"),
    [
        (OSB, "cssutil", 30_011),
        (OSB, "cssutil", 4001),
        ("markovian microgroom", "cssutil", 30_011),
        ("osbf microgroom", "osbf-util", 30_011),
        ("osbf microgroom", "osbf-util", 3001),
        ("osbf microgroom", "osbf-util", 1009),
    ],
)
def test_reports_and_dumps_are_the_utilities_own(flags, utility, buckets, real_mail):
    trained(flags, real_mail, buckets)
    for name in "ab":
        image, stamp = Path(name).read_bytes(), Path(name).stat().st_mtime_ns
        reports = [report(name, histogram).encode() for histogram in (True, False)]
        dump = dumped(name)
        assert Path(name).stat().st_mtime_ns == stamp
        assert reports == [theirs(utility, "-r", name), theirs(utility, "-b", "-r", name)]
        assert dump == theirs(utility, "-D", name)
        Path("dump").write_bytes(dump)
        theirs(utility, "-R", "dump", f"{name}.theirs")
        dumps.restore(f"{name}.ours", io.BytesIO(dump), "dump")
        assert Path(f"{name}.theirs").read_bytes() == Path(f"{name}.ours").read_bytes() == image


def test_a_report_on_a_blank_file_does_not_start_its_counters():
    Path("a").write_bytes(bytes(12 * 1009))
    printed = crmpy("css", "info", "a").stdout
    assert Path("a").read_bytes() == bytes(12 * 1009)
    assert printed == theirs("cssutil", "-r", "a")


@pytest.mark.parametrize("flags", [OSB, "markovian microgroom", "osbf microgroom", "winnow"])
@pytest.mark.parametrize("scheme", ["h1", "h1h2", "h64"])
def test_our_own_files_survive_a_dump(flags, scheme, real_mail):
    trained(flags, real_mail, hash=scheme, token_hash="mmh3")
    dumps.restore("copy", io.BytesIO(dumped("a")), "dump")
    assert Path("copy").read_bytes() == Path("a").read_bytes()
    assert f"{flags.split()[0]} ({scheme}, mmh3, css)" in report("copy", True)


def test_winnow_is_recognised():
    learn("winnow", "a", b"one two three", "--buckets", 101)
    assert re.search(rb"weights above 1 +: +12\n", crmpy("css", "info", "a").stdout)
    assert b"not winnow" in crmpy("css", "diff", "a", "a", code=os.EX_IOERR).stderr


def test_restore_takes_a_dump_as_an_editor_saves_it_and_never_overwrites(real_mail):
    trained("osbf microgroom", real_mail, 1009)
    dump = crmpy("css", "dump", "a").stdout
    Path("dump").write_bytes(b"\xef\xbb\xbf" + dump.replace(b"\n", b"\r\n") + b"\r\n")
    crmpy("css", "restore", "copy", "dump")
    assert Path("copy").read_bytes() == Path("a").read_bytes()
    before = Path("b").read_bytes()
    assert b"b: exists" in crmpy("css", "restore", "b", stdin=dump, code=os.EX_IOERR).stderr
    assert Path("b").read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda dump: b"\n", "is empty"),
        (lambda dump: dump[: dump.index(b"\n", len(dump) // 2)], "cut short"),
        (lambda dump: b"0;0;0\n1;2\n" + dump, "line 2: expected 3"),
        (lambda dump: b"0;0;-1\n" + dump, "line 1: expected 3 unsigned 32-bit"),
        (lambda dump: b"0;4294967296;1\n" + dump, "line 1: expected 3 unsigned 32-bit"),
        (lambda dump: bytes(10**6), "line 1: too long"),
        (lambda dump: b"crmpy-css 1 osb h9 mmh3 css plain 12\n0;0;0\n", "header is damaged"),
    ],
)
def test_a_bad_dump_makes_no_file(spoil, complaint, real_mail):
    trained(OSB, real_mail)
    with pytest.raises(InputError, match=f"^dump.*{complaint}"):
        dumps.restore("copy", io.BytesIO(spoil(dumped("a"))), "dump")
    assert not Path("copy").exists()


@pytest.mark.parametrize("flags", [OSB, "markovian microgroom"])
@pytest.mark.parametrize("size", [[], ["100003"]])
def test_merge_is_cssmerge(flags, size, real_mail):
    trained(flags, real_mail)
    for name in "ab":
        theirs("cssmerge", "theirs", name, *["-s"] * len(size), *size)
        crmpy("css", "merge", *["--buckets"] * len(size), *size, "ours", name)
        assert Path("ours").read_bytes() == Path("theirs").read_bytes()


def test_merge_says_what_it_changed_and_never_doubles_a_file(real_mail):
    trained(OSB, real_mail)
    os.symlink("a", "link")
    os.symlink("elsewhere", "dangling")
    before = Path("a").read_bytes()
    with pytest.raises(InputError, match="same file"):
        tables.merge("a", "link")
    with pytest.raises(FileNotFoundError):
        tables.merge("dangling", "a")
    assert b"counts of a to b (30,011 buckets)" in crmpy("css", "merge", "b", "a").stderr
    assert Path("a").read_bytes() == before
    assert not Path("elsewhere").exists()


def test_merging_our_own_files_adds_up_their_counters(real_mail):
    trained(OSB, real_mail, hash="h1")
    for name in "ab":
        tables.merge("both", name, 200_003)
    a, b, both = (tables.open_table(n, Path(n).read_bytes())[1] for n in ("a", "b", "both"))
    assert both.documents() == a.documents() + b.documents()
    features = Ours(OSB, hash="h1").classifier.extract(real_mail[0][0][:1500])
    counts = [[max(n, 0) for n in memoryview(t.look_up(features)).cast("i")] for t in (a, b, both)]
    assert counts[2] == [one + other for one, other in zip(*counts[:2], strict=True)]


def test_a_merge_that_cannot_work_changes_nothing(real_mail):
    trained(OSB, real_mail)
    learn(OSB, "small", b"word", "--buckets", 101)
    learn(OSB, "narrow", b"word", "--hash", "h1")
    for name, complaint in ("small", "is full"), ("narrow", "made for osb h1"):
        before = Path(name).read_bytes()
        with pytest.raises(DatabaseError, match=f"^{name}: .*{complaint}"):
            tables.merge(name, "a")
        assert Path(name).read_bytes() == before


def figures(report):
    return [int(number) for number in re.findall(rb": +(\d+)\n", report)]


def test_diff_is_cssdiff_without_its_wrapping(real_mail):
    trained(OSB, real_mail, 200_003)
    ours = figures(crmpy("css", "diff", "a", "b").stdout)
    assert ours[:3] == figures(theirs("cssdiff", "a", "b"))[:3]
    a, b = (
        {
            (h1, h2): n
            for h1, h2, n in struct.iter_unpack("<III", Path(name).read_bytes()[12:])
            if h2
        }
        for name in "ab"
    )
    gaps = [[n - other.get(key, 0) for key, n in one.items()] for one, other in ((a, b), (b, a))]
    expected = [sum(map(abs, gaps[0] + gaps[1])) // 2, *(sum(n for n in g if n > 0) for g in gaps)]
    # A refuted feature leaves a bucket that ends cssdiff's walk, so a few are not found.
    assert ours[3:] == pytest.approx(expected, rel=0.01)
    assert tables.differences("a", "a").encode().endswith(theirs("cssdiff", "a", "a"))


def test_trainers_at_once_lose_nothing():
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: learn(OSB, "a", b"word%d" % n, "--buckets", 1009), range(6)))
    store = Ours(OSB).classifier.open("a", Path("a").read_bytes())
    assert (store.documents(), store.total()) == (6, 1 + 6 * 4)


def test_a_link_and_a_mode_are_kept():
    Path("real").mkdir()
    learn(OSB, "real/a", b"one", "--buckets", 101)
    Path("real/a").chmod(0o640)
    Path("a").symlink_to("real/a")
    before = Path("a").read_bytes()
    learn(OSB, "a", b"two")
    assert Path("a").is_symlink()
    assert Path("real/a").read_bytes() != before
    assert Path("real/a").stat().st_mode & 0o777 == 0o640


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


@pytest.mark.parametrize(
    ("flags", "words", "limit", "complaint"),
    [
        ("osb", 400, None, b"a: the table is full: use more buckets, or the flag microgroom"),
        ("markovian", 400, None, b"a: the table is full"),
        ("osbf", 400, None, b"a: the table is full"),
        ("winnow", 400, None, b"a: the table is full"),
        ("osb", 4, small_disk, b"a: File too large"),
    ],
)
def test_a_learn_that_fails_changes_nothing(flags, words, limit, complaint):
    learn(flags, "a", b"one", "--buckets", 1009)
    before = Path("a").read_bytes()
    text = b" ".join(b"%d" % number for number in range(words))
    assert complaint in learn(flags, "a", text, code=os.EX_IOERR, preexec_fn=limit).stderr
    assert Path("a").read_bytes() == before
    assert os.listdir() == ["a"]


def test_a_read_only_file_classifies_but_does_not_learn():
    learn(OSB, "a", b"one", "--buckets", 101)
    Path("a").chmod(0o400)
    # Without these two capabilities, root heeds permissions too.
    heed = [program("setpriv"), "--bounding-set=-dac_override,-dac_read_search"]
    command = [*heed * (os.geteuid() == 0), "crmpy", "css"]
    results = [
        subprocess.run([*command, job, "--flags", OSB, "a"], input=b"one", capture_output=True)
        for job in ("classify", "learn")
    ]
    assert [result.returncode for result in results] == [0, os.EX_NOPERM]
    assert results[1].stderr == b"crmpy: a: Permission denied\n"


@pytest.mark.parametrize(
    ("arguments", "code", "complaint"),
    [
        (["classify", "--flags", "osb", "gone"], os.EX_NOINPUT, "gone: No such file"),
        (["learn", "--flags", "osb", "gone/a"], os.EX_NOINPUT, "gone: No such file"),
        (["info", "gone"], os.EX_NOINPUT, "gone: No such file"),
        (["dump", "."], os.EX_IOERR, ".: not a regular file"),
        (["learn", "--flags", "osb", "junk"], os.EX_IOERR, "junk: cut short, damaged or not a"),
        (["info", "junk"], os.EX_IOERR, "junk: cut short, damaged or not a"),
        (["learn", "--flags", "osb winnow", "a"], os.EX_CONFIG, "more than one classifier"),
        (["learn", "--flags", "hyperspace", "a"], os.EX_CONFIG, "'hyperspace' is not one of"),
        (["learn", "--flags", "osb", "--token-pattern", "(", "a"], os.EX_CONFIG, "token pattern"),
    ],
)
def test_errors_name_the_thing_and_the_cause(arguments, code, complaint):
    Path("junk").write_bytes(random.Random(1).randbytes(12_000))
    assert complaint in crmpy("css", *arguments, code=code).stderr.decode()
    assert os.listdir() == ["junk"]


def test_markov_is_crm114s_word_for_markovian():
    for name in "markov", "markovian":
        learn(name, name, b"one two three", "--buckets", "1009")
    assert Path("markov").read_bytes() == Path("markovian").read_bytes()


def test_a_text_over_the_limit_is_refused():
    assert b"8,388,607" in learn(OSB, "a", bytes(1 << 23), code=os.EX_DATAERR).stderr
