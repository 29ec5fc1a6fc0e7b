"""crmpy-crm beside Debian's scripts: the same output, exit code and files."""

import os
import re

import pytest

from crmpy.mail.splice import field_spans
from tests.crm114.homes import (
    FILTER,
    FOLDERS,
    GOOD,
    HEADER,
    NARROW,
    REAVER,
    SPAM,
    SPAM_WORDS,
    TRAINER,
    UNSURE,
    Twins,
    comparable,
    in_folders,
    made_up_folders,
)

SOAK = bool(os.environ.get("CRMPY_SOAK"))
NO_SUBJECT = b"From someone Mon Jan  1 00:00:00 2001\nMessage-ID: <2@example>\n\n\n" + SPAM_WORDS
# The original mailtrainer logs a separator with no message after it.
NO_LOG = {"log_to_allmail.txt": "no"}
REWRITES = (
    b"yahoo.com>->Portal\n[[:space:]]the>-> THE\n<[^>]*>>-->Tag\n[0-9]+\\.[0-9]+>->Number\n"
    b"^Received>->Hop\nfree|freed>-->gratis\n"
)


@pytest.mark.parametrize("script", [REAVER, FILTER])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"add_headers": "no", "log_to_allmail.txt": "no", "log_rejections": "no"},
        {"add_verbose_stats": "no", "good_flag_subject_string": "OK:", "text_cache": ""},
        {"add_extra_stuff": "text", "spam_flag_subject_string": "[junk]"},
        {"log_all_mail_to_file": "all.txt", "log_rejections_to_file": "rejected.txt"},
        {
            "accepted_mail_exit_code": "4",
            "rejected_mail_exit_code": "3",
            "unsure_mail_exit_code": "5",
        },
        {"clf": "osbf microgroom", "lcr": "[[:alpha:]]+|[0-9]", "decision_length": "120"},
    ],
    ids=lambda settings: next(iter(settings), "stock"),
)
def test_delivery(tmp_path, script, settings):
    twins = Twins(tmp_path, NARROW | settings)
    for message in (GOOD, SPAM, UNSURE, NO_SUBJECT):
        twins.agree(script, stdin=message)
    twins.agree(script, "--stats_only", stdin=SPAM)
    twins.have_the_same_files()


def test_reaver_flags(tmp_path):
    twins = Twins(tmp_path)
    for flags in ("--report_only", "--dontstore", "--good_threshold=10 --spam_threshold=-10"):
        twins.agree(REAVER, *flags.split(), stdin=SPAM)
    twins.agree(REAVER, "--undo", "--cache", "--outbound", "--verbose", stdin=UNSURE)
    twins.have_the_same_files()


@pytest.mark.parametrize(
    "files",
    [
        {"priolist.mfp": b"# note\n +known\n-KNOWN\n+kno.n$\n-known\n"},
        {"priolist.mfp": b"-^noth(ing|er)\n", "whitelist.mfp": b"known\n"},
        {"whitelist.mfp": b"\nabsent\nkno[uvw]n\n", "blacklist.mfp": b"known"},
        {"blacklist.mfp": b"^nothing"},
    ],
)
def test_lists(tmp_path, files):
    twins = Twins(tmp_path, files=files)
    for arguments in ([REAVER], [FILTER], [FILTER, "--stats_only"]):
        twins.agree(*arguments, stdin=UNSURE)
    twins.have_the_same_files()


def test_a_prefix_and_another_settings_file(tmp_path):
    twins = Twins(tmp_path, NARROW | {"log_all_mail_to_file": "a", "log_rejections_to_file": "r"})
    for home in twins.both:
        (home / "mailfilter.cf").rename(home / "other.cf")
        (home / "sub").mkdir()
        for path in [*home.path.glob("*.mfp"), *home.path.glob("*.css")]:
            path.rename(home / "sub" / path.name)
    for script in (REAVER, FILTER):
        twins.agree(script, "--fileprefix=sub/", "--config=other.cf", stdin=SPAM)
    twins.have_the_same_files()


def test_reaver_learns_the_cached_original(tmp_path):
    twins = Twins(tmp_path, NARROW | {"accepted_mail_exit_code": "4"})
    outputs = []
    for home in twins.both:
        delivered = home(REAVER, stdin=GOOD, code=4)
        outputs.append(comparable(home(REAVER, "--spam", stdin=delivered, code=4)))
    assert outputs[0] == outputs[1]
    twins.agree(REAVER, "--good", stdin=UNSURE)
    twins.agree(REAVER, "--good", stdin=NO_SUBJECT)
    twins.have_the_same_files()


def test_filter_learns(tmp_path):
    twins = Twins(tmp_path, files={"rewrites.mfp": b"known>->KNOWN\n"})
    for flags, message in [
        ("--learnspam", UNSURE),
        ("--learnspam", UNSURE),
        ("--learnspam --force", UNSURE),
        ("--learnnonspam", UNSURE),
        ("--learnnonspam", GOOD),
        ("--learnnonspam --force", GOOD),
        ("--learnspam --unlearn", UNSURE),
        ("--learnspam --unlearn --force", SPAM),
        ("--stats_only --nonspamcss=spam.css --spamcss=nonspam.css", SPAM),
    ]:
        twins.agree(FILTER, *flags.split(), stdin=message)
    twins.have_the_same_files()
    twins.agree(FILTER, "--learnfile=other", "-s", "4001", stdin=UNSURE)
    for name in ("other.css", "othertext.txt"):
        assert (twins.ours / name).read_bytes() == (twins.theirs / name).read_bytes()


@pytest.mark.parametrize(
    ("script", "order"),
    [(FILTER, b"whitelist a b"), (FILTER, b"blacklist c"), (REAVER, b"minprio -d")],
)
def test_mailed_list_commands(tmp_path, script, order):
    twins = Twins(tmp_path, NARROW | {"spw": "sesame"})
    twins.agree(script, stdin=HEADER + b"before\ncommand sesame %b\nafter\n" % order)
    for name in ("whitelist.mfp", "blacklist.mfp", "priolist.mfp"):
        ours, theirs = ((home / name).read_bytes().strip() for home in twins.both)
        assert ours == theirs


@pytest.mark.parametrize(
    ("flags", "good", "spam"),
    [
        ("--report_header=Nightly --verbose", 3, 3),
        ("--repeat=2 --thick=14.5", 2, 4),
        ("--repeat=9 --streak=2 --collapse", 3, 3),
        ("--repeat=0", 1, 1),
        ("--reload", 3, 3),
        ("--reload --repeat=2", 2, 5),
        ("--reload --repeat=3 --validate=0001", 5, 2),
        ("--reload --repeat=9 --streak=3", 2, 2),
        ("--validate=[0235]$", 3, 3),
        ("--goodcss=a.css --spamcss=b.css -S 4000", 2, 2),
        ("--good=good/*[12] --spam=spam/0004", 3, 3),
    ],
)
def test_trainer_flags(tmp_path, flags, good, spam):
    twins = Twins(tmp_path, NARROW | NO_LOG, files=made_up_folders(good, spam))
    twins.agree(TRAINER, *FOLDERS, *flags.split())
    twins.have_the_same_files()


@pytest.mark.parametrize("trained", [True, False])
def test_training_the_worst_first(tmp_path, trained):
    twins = Twins(tmp_path, NARROW | NO_LOG, made_up_folders(4, 4), trained)
    for home in twins.both:
        assert b"Looks good" in home(TRAINER, *FOLDERS, "--worst=2")
    twins.have_the_same_files()


@pytest.mark.parametrize(
    "clf", ["osb unique microgroom", "microgroom", "osbf microgroom", "winnow unique microgroom"]
)
def test_trainer_on_real_mail(tmp_path, real_mail, clf):
    files = in_folders(real_mail[: 1500 if SOAK else 60]) | {"rewrites.mfp": REWRITES}
    twins = Twins(tmp_path, NO_LOG | {"clf": clf}, files, trained=False)
    assert b") train" in twins.agree(TRAINER, *FOLDERS)
    twins.have_the_same_files()
    for script in (REAVER, FILTER):
        twins.agree(script, "--stats_only", stdin=real_mail[-1][0])


def is_plain(message):
    """Whether the originals find the header fields that a mail reader would."""
    subjects = [message[start:end] for start, end in field_spans(message, b"subject")]
    return b"\r" not in message and subjects and subjects[0][8:9] == b" "


@pytest.mark.parametrize(("script", "count"), [(REAVER, 500), (FILTER, 500 if SOAK else 40)])
def test_real_mail_gets_the_same_verdicts_and_edits(tmp_path, real_mail, script, count):
    files = in_folders(real_mail[:400]) | {"rewrites.mfp": b"yahoo.com>->Portal\n"}
    twins = Twins(tmp_path, {}, files, trained=False)
    twins.ours(TRAINER, *FOLDERS)
    for name in ("nonspam.css", "spam.css"):
        (twins.theirs / name).write_bytes((twins.ours / name).read_bytes())
    status = re.compile(rb"^X-CRM114-Status: (\w+)[^\r\n]*", re.MULTILINE)
    seen = set()
    for message, _ in real_mail[-count:]:
        ours, theirs = (comparable(home(script, stdin=message)) for home in twins.both)
        assert status.search(ours)[0] == status.search(theirs)[0]
        assert ours == theirs or not is_plain(message)
        seen.add(status.search(ours)[1].upper())
    assert seen >= {b"GOOD", b"SPAM"}
    twins.have_the_same_files()
