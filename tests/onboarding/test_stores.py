"""The same mail teaches the same, whatever holds it."""

import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from crmpy import Filter
from crmpy.errors import InputError
from crmpy.mail.identity.correspondents import sent_digests
from crmpy.onboarding.downloads import Downloads
from crmpy.onboarding.imap_source import ImapSource
from crmpy.watch.options import AccountOptions
from tests.letters import mbox
from tests.mail.stores import write
from tests.onboarding import accounts
from tests.onboarding.accounts import Item, dated, fates, labels, run, tidy

SENT = dated(30, False, "Cc: friend@example.net\n")
LEARNED = [
    *tidy(6),
    Item(dated(10, True), "Junk", seen=False),
    Item(dated(11, False), "Archive", seen=False),
]
NOT_LEARNED = [
    Item(dated(20, False), "INBOX", seen=False),
    Item(dated(21, True), "INBOX", deleted=True),
    Item(dated(22, False), "Junk", deleted=True),
    Item(dated(23, True), "Trash"),
    Item(dated(24, False), "Trash"),
    Item(dated(25, False), "Unsure"),
    Item(dated(26, False), "Drafts"),
    Item(SENT, "Sent"),
]
EVERYTHING = LEARNED + NOT_LEARNED
ON_DISK = [
    accounts.as_maildir,
    accounts.as_takeout,
    accounts.as_thunderbird,
    accounts.as_thunderbird_offline,
    accounts.as_proton_export,
    accounts.as_apple_mail,
    accounts.as_mh,
]


def check_taught(db):
    expected = [item.folder == "Junk" for item in LEARNED] + [None] * len(NOT_LEARNED)
    assert labels(db, [item.message for item in EVERYTHING]) == expected
    with Filter.open(db) as spam_filter:
        assert spam_filter.totals()[:2] == (7, 7)
        assert spam_filter.remember_contacts(sent_digests(SENT)) == 0


def files_in(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("store", ON_DISK)
def test_each_store_on_disk(store, db, tmp_path):
    account = store(tmp_path / "mail", EVERYTHING)
    before = files_in(tmp_path / "mail")
    assert run(db, account)["skipped"] == []
    check_taught(db)
    assert files_in(tmp_path / "mail") == before


@pytest.mark.parametrize("store", [it for it in ON_DISK if it is not accounts.as_apple_mail])
@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: b"\n\n%s\n\n" % data,
    ],
    ids=["windows", "blank lines"],
)
def test_files_as_people_save_them(store, resave, db, tmp_path):
    account = store(tmp_path / "mail", EVERYTHING)
    for path, data in files_in(tmp_path / "mail").items():
        path.write_bytes(resave(data))
    run(db, account)
    check_taught(db)


def test_an_imap_account(imap, db):
    account = accounts.on_server(imap, EVERYTHING)
    folders = dict.fromkeys(item.folder for item in EVERYTHING)
    before = [imap.client.folder_status(folder) for folder in folders]
    run(db, account, ca_file=imap.options["ca_file"])
    check_taught(db)
    assert [imap.client.folder_status(folder) for folder in folders] == before


@pytest.fixture
def zone_with_summer_time():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("short_cut", [True, False])
def test_arrival_times_are_right_in_both_winter_and_summer(
    imap, db, zone_with_summer_time, monkeypatch, short_cut
):
    if not short_cut:
        monkeypatch.setattr("crmpy.accounts.imap_client.usual_answers", lambda _: None)
    arrivals = [datetime(2024, month, 15, 12, tzinfo=UTC) for month in (1, 7)]
    for when in arrivals:
        imap.client.append("INBOX", dated(when.month, False), msg_time=when)
    options = AccountOptions(imap.options["account"], ca_file=imap.options["ca_file"])
    account = options.open_account()
    downloads = Downloads(str(db), account.name, None)
    with closing(ImapSource(options.account, account, downloads, False, print)) as source:
        (inbox,) = [folder for folder in source.folders() if folder.is_inbox]
        found = [it.placement.arrived for it in source.read(inbox, lambda _: True)]
    assert sorted(found) == [when.timestamp() for when in arrivals]


@pytest.mark.parametrize("on_server", [True, False])
def test_gmails_all_mail_gives_only_what_was_archived(on_server, request, db, tmp_path):
    """A simulation, in which All Mail even shows Junk and Trash, as Dovecot's may."""
    labelled = [item for item in EVERYTHING if item.folder not in ("Archive", "Drafts")]
    shown = [it._replace(folder="All Mail") for it in EVERYTHING if it.folder != "Drafts"]
    items = [*labelled, *shown, LEARNED[-1], shown[1]._replace(folder="Important")]
    if on_server:
        imap = request.getfixturevalue("imap")
        run(db, accounts.on_server(imap, items), ca_file=imap.options["ca_file"])
    else:
        run(db, accounts.as_maildir(tmp_path / "mail", items))
    check_taught(db)


@pytest.mark.parametrize(
    "store", [accounts.as_takeout, accounts.as_thunderbird, accounts.as_proton_export]
)
def test_a_folder_or_label_that_the_user_names(store, db, tmp_path):
    items = [*tidy(2), Item(dated(5, True), "Nonsense"), Item(dated(6, False), "Private")]
    run(db, store(tmp_path / "mail", items), junk=["nonsense"], ignore=["Private"])
    assert labels(db, [item.message for item in items[-2:]]) == [True, None]


def test_a_senders_marks_count_for_nothing(db, tmp_path):
    forged = dated(1, True, "X-Gmail-Labels: Sent\nX-Mozilla-Status: 0009\n")
    run(db, accounts.as_maildir(tmp_path / "mail", [Item(forged, "Junk")]))
    assert labels(db, [forged]) == [True]


def test_what_is_not_mail_is_named_and_never_learned(db, tmp_path):
    items = [*tidy(1), Item(b"\x89PNG\r\n\x1a\n\0\0", "INBOX"), Item(b"\x1f\x8b damaged", "Junk")]
    data = run(db, accounts.as_maildir(tmp_path / "mail", items))
    assert fates(data) == {"INBOX": {"learned": 1}, ".Junk": {"learned": 1}}
    assert sum("/cur/" in source for source, _ in data["skipped"]) == 2
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="no folder of mail"):
        run(db, tmp_path / "empty")


@pytest.mark.parametrize(
    ("store", "path"),
    [
        (accounts.as_maildir, ".Junk"),
        (accounts.as_mh, "Junk"),
        (accounts.as_thunderbird, "*/Mail/*/INBOX.sbd/Junk"),
        (accounts.as_apple_mail, "V10/*/Junk.mbox"),
    ],
)
def test_junk_named_by_itself_is_still_junk(store, path, db, tmp_path):
    (junk,) = store(tmp_path / "mail", tidy(2)).glob(path)
    assert run(db, junk)["learned"] == {"spam": 2, "ham": 0}


def test_an_offline_folder_with_no_summary_is_not_taken_as_read_or_kept(db, tmp_path):
    root = accounts.as_thunderbird_offline(tmp_path / "mail", tidy(3))
    next(root.rglob("INBOX.msf")).unlink()
    (inbox,) = (it for name, it in fates(run(db, root)).items() if name.endswith("INBOX"))
    assert inbox == {"may_have_left": 1}


@pytest.mark.parametrize(
    ("name", "is_learned"),
    [
        *[(name, True) for name in ("ham.mbox", "Good-2024.mbox.gz", "easy_ham/1.eml", "Inbox")],
        *[(name, False) for name in ("export.mbox", "All Mail.mbox", "backup/1.eml", "Hamburg")],
    ],
)
def test_a_folder_with_no_sign_of_what_it_holds_is_not_assumed_good(name, is_learned, db, tmp_path):
    write(tmp_path / name, mbox([dated(1, False)]))
    path = tmp_path / name.partition("/")[0]
    assert run(db, path)["learned"] == {"spam": 0, "ham": is_learned}
    run(db, path, good=[path.name.partition(".")[0]])
    assert labels(db, [dated(1, False)]) == [False]


def test_a_bare_address_is_told_how_to_name_an_account(db):
    with pytest.raises(InputError, match=r"imaps://ann@example\.org@HOST"):
        run(db, "ann@example.org")
