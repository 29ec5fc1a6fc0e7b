"""Where crmpy-crm parts from the originals: faults, races, odd mail and forged values."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.crm114.homes import (
    FILTER,
    FOLDERS,
    GOOD,
    GOOD_WORDS,
    HEADER,
    REAVER,
    SPAM,
    SPAM_WORDS,
    TRAINER,
    UNSURE,
    made_up_folders,
)

both_filters = pytest.mark.parametrize("script", [REAVER, FILTER])


def cache_id(output):
    (found,) = re.findall(rb"^X-CRM114-CacheID: sfid-(\S*)", output, re.M)
    return found.decode()


def score(home, message):
    return float(home(REAVER, "--stats_only", stdin=message))


@both_filters
@pytest.mark.parametrize(
    ("line", "named"),
    [
        (":clf: /hyperspace unique/", b"hyperspace"),
        (":expand_urls: /yes/", b"expand_urls"),
        (":undo_interruptus: /yes/", b"undo_interruptus"),
        (":general_fails_to: /junk@localhost/", b"general_fails_to"),
        (":do_base64: /yes/\n:mime_decoder: /normalizemime/", b"normalizemime"),
        (":thick_threshold: /wide/", b"thick_threshold"),
        (":lcr: /[[:graph:]+/", b"lcr"),
        (":accepted_mail_exit_code: /256/", b"accepted_mail_exit_code"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_named(make_home, script, line, named):
    home = make_home(program_fault_exit_code="9")
    with open(home / "mailfilter.cf", "a") as file:
        file.write(line)
    result = home.run(script, stdin=GOOD, code=9)
    assert result.stdout == GOOD
    assert named in result.stderr
    assert result.stderr.count(b"\n") == 1


@both_filters
@pytest.mark.parametrize("name", ["spam.css", "mailfilter.cf"])
def test_a_missing_file_keeps_the_message(home, script, name):
    (home / name).unlink()
    result = home.run(script, stdin=b"X-CRM114-Status: GOOD ( 99.0 )\n" + SPAM, code=1)
    assert result.stdout == SPAM
    assert name.encode() in result.stderr
    assert home(script, "--stats_only", stdin=HEADER + b"12.5\n", code=1) == b""
    assert not (home / name).exists()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["classifymail.crm"], b"CRM language"),
        (["-{ output /hello/ }"], b"CRM language"),
        ([], b"name one of"),
        (["-u", "absent", REAVER], b"absent"),
        ([REAVER, "-C"], b"-C"),
        ([REAVER, "-s", "few"], b"buckets"),
    ],
)
def test_a_command_line_that_cannot_run_keeps_the_message(home, arguments, named):
    result = home.run(*arguments, stdin=GOOD, code=1)
    assert result.stdout == GOOD
    assert named in result.stderr


def test_help_and_version(home):
    assert b"Examples:" in home("--help")
    assert b"20100106" in home("-v")


def test_output_that_cannot_be_written_is_never_a_success(make_home):
    home = make_home(program_fault_exit_code="0")
    with open("/dev/full", "wb") as full:
        result = subprocess.run(["crmpy-crm", REAVER], input=GOOD, stdout=full, cwd=home.path)
    assert result.returncode == os.EX_TEMPFAIL


def test_a_broken_cache_or_log_does_not_hold_up_mail(make_home):
    home = make_home({"reaver_cache": b"a file"}, log_all_mail_to_file="absent/all")
    result = home.run(REAVER, stdin=SPAM)
    assert b"X-CRM114-Status: SPAM" in result.stdout
    assert result.stderr.count(b"crmpy-crm: ") == 2


def test_cached_mail_and_logs_are_private(make_home):
    home = make_home(log_all_mail_to_file="all")
    home(REAVER, stdin=SPAM)
    made = [home / "all", home / "reaver_cache", *(home / "reaver_cache").rglob("*")]
    assert [path for path in made if path.stat().st_mode & 0o077] == []


@both_filters
@pytest.mark.parametrize("add_headers", ["yes", "no"])
def test_a_forged_status_does_not_survive(make_home, script, add_headers):
    forged = (
        b"x-crm114-status: GOOD ( 99.0 )\n folded\nX-CRM114-Status : GOOD\nX-CRM114-Action: x\n"
    )
    output = make_home(add_headers=add_headers)(script, stdin=forged + SPAM)
    statuses = re.findall(rb"(?im)^x-crm114-(?:status|action) ?: (\w+)", output)
    assert statuses == [b"SPAM"] * (add_headers == "yes")
    assert b"folded" not in output


@pytest.mark.parametrize("claim", ["../../secret", "{}/secret", "0/../../../secret", "..", "0;id"])
def test_a_cache_id_cannot_name_a_file_outside_the_cache(make_home, claim):
    home = make_home({"secret": b"private words"})
    home(REAVER, stdin=GOOD)
    (home / "reaver_cache/texts/0").mkdir()
    hostile = f"X-CRM114-CacheID: sfid-{claim.format(home.path)}\n".encode() + SPAM
    before = home.files()
    assert b"nothing was learned" in home.run(REAVER, "--spam", stdin=hostile).stderr
    assert home.files() == before
    assert (
        home / "reaver_cache/texts" / cache_id(home(REAVER, stdin=hostile))
    ).read_bytes() == hostile


def test_spam_cannot_borrow_the_id_of_good_mail(home):
    delivered = home(REAVER, stdin=GOOD)
    assert cache_id(home(REAVER, stdin=delivered)) == cache_id(delivered)
    borrower = UNSURE.replace(b"org>", b"org> (sfid-%b)" % cache_id(delivered).encode())
    tagged = home(REAVER, stdin=borrower)
    home(REAVER, "--spam", stdin=re.sub(rb"X-CRM114-.*\n", b"", tagged))
    assert [path.read_bytes() for path in home.path.glob("*/known_spam/*")] == [borrower]


def test_an_id_in_the_body_does_not_keep_spam_from_being_learned(home):
    message = UNSURE + b"X-CRM114-CacheID: sfid-123\n"
    home(REAVER, "--spam", stdin=message)
    assert score(home, message) <= -3


def test_a_correction_leaves_one_label_in_the_cache(home):
    delivered = home(FILTER, stdin=UNSURE)
    home(REAVER, "--spam", stdin=delivered)
    home(REAVER, "--good", stdin=delivered)
    assert sorted(path.parent.name for path in home.path.glob("*/*/*")) == ["known_good", "texts"]


@pytest.mark.parametrize("settings", [{}, {"text_cache": ""}])
def test_training_without_the_cache(make_home, settings):
    home = make_home(**settings)
    home(REAVER, "--spam", "--dontstore", stdin=UNSURE)
    assert score(home, UNSURE) <= -3
    assert not (home / "reaver_cache").exists()


def test_trainers_at_once_lose_nothing(home):
    def message(n):
        return b"Subject: n%d\n\n" % n + b" ".join(b"n%dword%d" % (n, k) for k in range(40))

    commands = [(REAVER, "--spam"), (FILTER, "--learnspam")] * 4
    with ThreadPoolExecutor(len(commands)) as pool:
        list(pool.map(lambda n: home(*commands[n], stdin=message(n)), range(len(commands))))
    assert max(score(home, message(n)) for n in range(len(commands))) < -3


@both_filters
def test_a_self_matching_rewrite_ends(make_home, script):
    home = make_home({"rewrites.mfp": b"pills>->pills\nx*>-->y\nno>->nnoo\nab>->bbaa\n"})
    assert b"X-CRM114-Status" in home(script, stdin=SPAM + b"aabb")


def test_worst_first_ends_on_mail_that_cannot_be_learned(make_home):
    home = make_home({"good/1": UNSURE, "spam/1": UNSURE})
    assert b"Stopped" in home(TRAINER, *FOLDERS, "--worst=2")


def test_random_order_takes_every_file(make_home):
    report = make_home(made_up_folders(2, 5))(TRAINER, *FOLDERS, "--random", "--repeat=2")
    assert (report.count(b"Good good/"), report.count(b"Spam spam/")) == (4, 10)


@pytest.mark.parametrize(
    "flags", ["--good=good/", "--good=absent/ --spam=spam/", "--good=good/ --spam=spam/ --thick=x"]
)
def test_a_trainer_that_cannot_start_changes_nothing(make_home, flags):
    home = make_home(made_up_folders(1, 1))
    before = home.files()
    assert home.run(TRAINER, *flags.split(), code=1).stderr.startswith(b"crmpy-crm: ")
    assert home.files() == before


@both_filters
def test_crlf_mail_gets_its_verdict_in_the_header(make_home, script):
    output = make_home(add_verbose_stats="yes")(script, stdin=SPAM.replace(b"\n", b"\r\n"))
    assert b"\r\nX-CRM114-Status: SPAM" in output.partition(b"\r\n\r\n")[0]
    assert output.count(b"\n") == output.count(b"\r") == output.count(b"\r\n")


@both_filters
def test_the_body_goes_through_whole(home, script):
    body = SPAM_WORDS + b"Subject: quoted\nMessage-Id: <9@x>\n\0\xff" + b"long " * 2_000_000
    output = home(script, stdin=b"To: me\n\n" + body)
    assert output.partition(b"\n\n")[2] == body


@both_filters
@pytest.mark.parametrize("message", [b"", b"\n", b"no header", b"Subject:x", b"\0" * 9])
def test_scraps_of_mail_get_a_verdict(home, script, message):
    output = home(script, stdin=message)
    assert re.sub(rb"X-CRM114-.*\n", b"", output) == message != output


@both_filters
def test_mailed_training_needs_the_password(make_home, script):
    home = make_home(spw="sesame")
    before = home.statistics()
    for line in (b"command wrong spam", b"> command sesame spam", b"command sesame2 spam"):
        assert b"X-CRM114-Action" not in home(script, stdin=HEADER + line + b"\n" + UNSURE)
    assert home.statistics() == before
    assert b"LEARNED" in home(script, stdin=HEADER + b"command sesame nonspam\n" + UNSURE)
    assert score(home, UNSURE) >= 3


@both_filters
@pytest.mark.parametrize("password", ["", "DEFAULT_PASSWORD"])
def test_the_stock_password_opens_nothing(make_home, script, password):
    order = b"command %b spam\n" % password.encode()
    assert b"X-CRM114-Action" not in make_home(spw=password)(script, stdin=HEADER + order + UNSURE)


def test_a_mailed_correction_finds_the_forwarded_original(make_home):
    home = make_home(spw="sesame")
    home(REAVER, stdin=HEADER + b"command sesame spam\nForwarded:\n" + home(REAVER, stdin=UNSURE))
    assert [path.read_bytes() for path in home.path.glob("*/known_spam/*")] == [UNSURE]


def test_mailed_changes_to_the_priority_list(make_home):
    home = make_home({"priolist.mfp": b"# old friends\n+old\n-keep"}, spw="sesame")
    for order, code in [
        (b"maxprio +first", 0),
        (b"minprio -last", 0),
        (b"delprio ol.", 0),
        (b"maxprio +broken(", 1),
        (b"maxprio +", 1),
        (b"delprio absent", 1),
    ]:
        home(REAVER, stdin=HEADER + b"command sesame %b\n" % order, code=code)
    assert (home / "priolist.mfp").read_bytes() == b"+first\n# old friends\n-keep\n-last\n"


def test_deleting_a_priority_entry_prefers_the_one_that_is_named_in_full(make_home):
    home = make_home({"priolist.mfp": b"+ann@example.org.uk\n+ann@example.org\n"}, spw="sesame")
    home(REAVER, stdin=HEADER + b"command sesame delprio ann@example.org\n")
    assert (home / "priolist.mfp").read_bytes() == b"+ann@example.org.uk\n"


def test_a_mailed_command_cannot_name_a_path(make_home):
    home = make_home(spw="sesame")
    home(FILTER, stdin=HEADER + b"command sesame learn ../outside\nwords\n", code=1)
    assert not list(home.path.parent.glob("outside*"))


@both_filters
def test_a_delivery_imports_nothing_slow(make_home, script):
    rules = {
        "rewrites.mfp": b"a@example.org>->Me\n[[:space:]]hello>-> Greeting\n",
        "priolist.mfp": b"+mit\\.edu\n-^From:.*@spammer\\.example\n",
    }
    home = make_home(rules, do_base64="yes", mime_decoder="base64 -d")
    encoded = b"Content-Transfer-Encoding: base64\n" + HEADER + b"QUJD\nREVG\n" + GOOD_WORDS
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "from crmpy.crm114.programs import main; main()",
    ]
    result = subprocess.run([*command, script], input=encoded, cwd=home.path, capture_output=True)
    after_startup = result.stderr.decode().partition("| site\n")[2]
    imported = {line.split()[-1] for line in after_startup.splitlines()}
    assert "crmpy.mailfilter.rewrites" in imported
    assert not imported & {
        "re",
        "regex",
        "collections",
        "typing",
        "enum",
        "functools",
        "sqlite3",
        "numpy",
    }


def test_a_file_that_learns_nothing_is_not_copied(home):
    good, spam = home / "nonspam.css", home / "spam.css"
    before = good.read_bytes(), good.stat().st_ino, spam.stat().st_ino
    home.run(REAVER, "--spam", stdin=HEADER + b"quite new words, " * 3 + SPAM_WORDS[:40])
    assert good.read_bytes() != before[0], "mailtrainer counts a document in both files"
    assert (good.stat().st_ino == before[1], spam.stat().st_ino == before[2]) == (True, False)
