"""`setup` against mocks of the big providers."""

import pytest

from crmpy import Filter
from crmpy.database.location import SETUP_DOWNLOADS
from crmpy.errors import UnavailableError
from crmpy.onboarding import imap_source
from tests.accounts import providers
from tests.mail.stores import EXCHANGE_STUB
from tests.onboarding.accounts import dated, fates, labels, run, totals
from tests.watch.scans import Watch

SEEN = [r"\Seen"]


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(imap_source, "_PAGE", 5)


def fill(server, count=12, header=""):
    provider = server.provider
    for number in range(count):
        server.deliver(dated(number, True, header), provider.junk, arrived=1_700_000_000)
        server.deliver(dated(number, False), "INBOX" if number % 2 else provider.archive, SEEN)
    server.deliver(dated(90, False), "INBOX")
    server.deliver(dated(91, False), provider.trash, SEEN)
    server.deliver(dated(92, False, "Cc: friend@example.net\n"), provider.sent, SEEN)
    return server


def set_up(db, server, **options):
    return run(db, **server.options, **options)


def test_trouble_is_waited_out_and_changes_nothing(each_provider, db, tmp_path):
    server = fill(each_provider)
    calm = set_up(tmp_path / "calm", server)
    assert calm["learned"] == {"spam": 12, "ham": 12}
    assert sorted(filter(None, server.downloads.values())) == [1] * 24
    server.throttle("BODY.PEEK[]", after=1, seconds=300)
    server.fail("FETCH", after=3)
    server.fail("LOGIN", "NO [UNAVAILABLE] Try later", after=1)
    server.fail("BODY.PEEK[]", after=6, times=12)
    server.fail("SEARCH", after=2)
    assert set_up(db, server) == calm
    assert (server.most_logins_in_a_minute() <= 10, server.too_early) == (True, 0)
    assert not any(word in command for command in server.commands for word in ("STORE", "SELECT"))


def test_a_run_that_is_cut_off_for_a_day_goes_on_where_it_stopped(each_provider, db, clock):
    server = fill(each_provider)
    server.throttle("BODY.PEEK[]", after=4, seconds=86_400)
    if "{" in server.provider.throttled:  # It would be waited for, however long.
        server.provider = server.provider._replace(throttled="BAD Request is throttled.")
    with pytest.raises(UnavailableError, match="run setup again"):
        set_up(db, server)
    (kept,) = (db / SETUP_DOWNLOADS).iterdir()
    assert kept.stat().st_mode & 0o077 == 0
    clock.append(86_400)
    assert set_up(db, server)["learned"] == {"spam": 12, "ham": 12}
    assert max(server.downloads.values()) == 1
    assert not kept.parent.exists()


def interrupted(db, server):
    def interrupt_learning(items, description, _):
        if description == "Learning":
            raise KeyboardInterrupt
        return items

    with pytest.raises(KeyboardInterrupt):
        set_up(db, server, track=interrupt_learning)


def test_what_was_downloaded_counts_only_if_it_is_still_there(mock_server, db):
    server = fill(mock_server(providers.FASTMAIL))
    interrupted(db, server)
    server.move(server.contents("Spam")[0], "Spam", "Trash")
    inbox = server.folders["INBOX"]
    inbox.uidvalidity += 1000
    inbox.messages[1].text = dated(50, False)
    assert set_up(db, server)["learned"] == {"spam": 11, "ham": 12}
    assert labels(db, [dated(0, True), dated(1, False), dated(50, False)]) == [None, None, False]


def test_damaged_downloads_are_made_again(mock_server, db):
    server = fill(mock_server(providers.GMX))
    interrupted(db, server)
    (kept,) = (db / SETUP_DOWNLOADS).iterdir()
    kept.write_bytes(kept.read_bytes()[:20_000])
    assert set_up(db, server)["learned"] == {"spam": 12, "ham": 12}


@pytest.mark.parametrize(
    ("provider", "prefix"), [(providers.GMAIL, ""), (providers.PROTON, "Labels/")], ids=["g", "p"]
)
def test_a_label_that_is_left_out_stays_out_and_mail_comes_once(mock_server, db, provider, prefix):
    server = fill(mock_server(provider))
    starred = next(name for name in provider.folders if name.endswith("Starred"))
    for message in server.contents("INBOX"):
        for label in f"{prefix}Work", f"{prefix}Family", starred:
            server.put(message, label)
    left_out = [dated(number, False) for number in (50, 51)]
    for text, label in zip(left_out, ["Old spam", "Private"], strict=True):
        message = server.deliver(text, provider.archive, SEEN)
        server.put(message, prefix + label)
        server.put(message, f"{prefix}Work")
    data = set_up(db, server, ignore=[f"{prefix}Private"])
    assert fates(data)[f"{prefix}Old spam"] == {"left_out": 1}
    assert (totals(db), labels(db, [*left_out, dated(90, False)])) == ((12, 12), [None] * 3)
    assert sum(server.downloads.values()) == 24


def test_leaving_out_all_mail_leaves_the_inbox_in(mock_server, db):
    set_up(db, fill(mock_server(providers.GMAIL)), ignore=["[Gmail]/All Mail"])
    assert totals(db) == (12, 6)


def test_exchanges_calendar_and_stubs_are_not_mail(mock_server, db):
    server = fill(mock_server(providers.MICROSOFT))
    for number, folder in enumerate(["Calendar/Birthdays", "Contacts", "Sync Issues"], 50):
        server.deliver(dated(number, False), folder, SEEN)
    server.create("Kalendarium")
    for folder in "INBOX", "Junk Email", "Kalendarium":
        server.deliver(EXCHANGE_STUB, folder, SEEN)
    assert fates(set_up(db, server))["Kalendarium"] == {"not_mail": 1}
    assert totals(db) == (12, 12)


def test_what_watch_filed_on_yahoo_is_never_learned(mock_server, db):
    """Not even once the filter has changed its mind, so that only `watch`'s record can tell."""
    server = fill(mock_server(providers.YAHOO), 25)
    set_up(db, server)
    filed = dated(40, True).replace(b"From: ", b"From: =?utf-8?q?Zo=C3=AB?= ")
    with Filter.open(db) as spam_filter:
        spam_filter.add_rule("deny", "example.org")
        Watch(server, spam_filter)(file_spam=True)
        message = server.deliver(filed)
        Watch(server, spam_filter)(file_spam=True)
        spam_filter.remove_rule("deny", "example.org")
    assert message in server.contents("Bulk")
    message.arrived = 1_700_000_000
    assert fates(set_up(db, server))["Bulk"] == {"labelled": 25, "own_filing": 1}


def test_after_a_folder_was_refused_the_next_run_fetches_only_the_rest(mock_server, db):
    server = fill(mock_server(providers.ICLOUD))
    usual = server.trouble

    def refuse_the_archive(command):
        is_in_archive = 'EXAMINE "Archive"' in server.commands
        return "NO Cannot" if is_in_archive and "FETCH" in command else usual(command)

    server.trouble = refuse_the_archive
    assert [what for what, _ in set_up(db, server)["skipped"]] == ["Archive"]
    server.trouble = usual
    assert set_up(db, server)["learned"] == {"spam": 0, "ham": 6}
    assert (max(server.downloads.values()), (db / SETUP_DOWNLOADS).exists()) == (1, False)
