"""`watch` against mocks of the big providers, since none of their servers can be installed."""

import random
import time

import pytest

from crmpy import Filter
from crmpy.accounts import imap_replies
from crmpy.accounts.account import AccountError
from crmpy.accounts.fingerprint import recognise
from crmpy.errors import UnavailableError
from crmpy.watch import health
from crmpy.watch.index_file import judged_spam
from tests.accounts import providers
from tests.accounts.mock_server import DROP
from tests.watch.mailboxes import DAY, HAMMY, SEEN, SPAMMY, mail, subject_of
from tests.watch.scans import Watch


@pytest.fixture
def watching(tmp_path):
    with Filter.open(tmp_path / "db") as learner:
        Watch(None, learner).educate()
        yield lambda server: Watch(server, learner)


def subjects(server, folder):
    return sorted(subject_of(it.text) for it in server.contents(folder))


def scan_until_it_works(watch, **options):
    """As `follow` does, in one session."""
    watch.lessons = []
    with watch.open(**options) as watcher:
        for _ in range(10):
            try:
                watcher.scan()
                return sorted(watch.lessons)
            except UnavailableError:
                time.sleep(1)
    pytest.fail("it never got through")


def test_the_whole_job_under_throttling_and_dropped_connections(each_provider, watching):
    server, provider = each_provider, each_provider.provider
    watch = watching(server)
    old = [f"old{number:02}" for number in range(30)]
    for subject in old:
        server.deliver(mail(subject, SPAMMY))
    rescued = server.deliver(mail("rescued", HAMMY), provider.junk)
    server.throttle(after=0)
    server.fail("FETCH", DROP, after=9, times=12)
    assert scan_until_it_works(watch, file_spam=True) == []
    server.deliver(mail("new", SPAMMY))
    server.deliver(mail("kept", HAMMY), flags=[SEEN])
    binned = server.deliver(mail("binned", HAMMY), flags=[SEEN])
    server.move(rescued, provider.junk, "INBOX")
    server.throttle("BODY.PEEK[]")
    server.fail("SEARCH", DROP, after=1, times=2)
    assert scan_until_it_works(watch, file_spam=True) == [("rescued", "ham")]
    assert subjects(server, provider.junk) == ["new"]
    assert not [it for it in watch.warnings if it.startswith("skipped message")]
    assert (server.too_early, server.most_logins_in_a_minute() <= 10) == (0, True)

    server.move(binned, "INBOX", provider.trash)
    time.sleep(3 * DAY)
    assert watch(file_spam=True) == [("kept", "ham?")]
    watch.unfile()
    assert watch(file_spam=True) == []
    assert subjects(server, "INBOX") == ["kept", "new", *old, "rescued"]
    assert subjects(server, provider.junk) == []


def test_it_waits_as_long_as_it_is_asked(mock_server, watching, clock):
    server = mock_server(providers.MICROSOFT)
    server.deliver(mail("a"))
    server.throttle(seconds=1000)
    watch = watching(server)
    watch()
    assert 999 < sum(clock) < 1010
    assert server.too_early == 0
    assert len(server.logins) == 1
    assert "trying again in 1001 s" in watch.warnings[0]


def test_a_server_that_always_hangs_up_is_not_stormed(mock_server, watching):
    server = mock_server(providers.GMX)
    for number in range(200):
        server.deliver(mail(f"m{number}"))
    server.fail("FETCH", DROP, times=10_000)
    watch = watching(server)
    scan_until_it_works(watch)
    assert 10 < len(server.logins) < 30
    assert server.most_logins_in_a_minute() <= 10
    assert "skipped INBOX" in health.problems(watch.directory)[0].text


@pytest.mark.parametrize("provider", [providers.YAHOO, providers.NETEASE])
def test_mail_that_the_first_scan_missed_is_never_new(mock_server, watching, provider):
    server = mock_server(provider._replace(window=4))
    old = [server.deliver(mail(f"old{number}", SPAMMY)) for number in range(8)]
    watch = watching(server)
    for command in "FETCH 5,", "FETCH 5 ":
        server.fail(command, "NO Cannot read it", times=3)
    watch(file_spam=True)
    assert watch.warnings == ["skipped message 5 of INBOX: fetch failed: Cannot read it"]
    for message in old[-3:]:
        server.delete(message)
    server.deliver(mail("new", SPAMMY))
    for _ in range(2):
        watch(file_spam=True)
    assert subjects(server, provider.junk) == ["new"]


def test_a_file_that_the_first_scan_missed_is_never_new(maildir, watching):
    maildir.deliver(mail("old", SPAMMY))
    (file,) = maildir.root.glob("new/*")
    hidden = file.rename(maildir.root.parent / "hidden")
    file.symlink_to(file)
    (watch := watching(maildir))(file_spam=True)
    hidden.rename(file)
    maildir.deliver(mail("new", SPAMMY))
    watch(file_spam=True)
    assert maildir.contents("Junk").keys() == {"new"}


def test_a_long_folder_is_listed_whole_under_a_message_limit(mock_server, watching):
    server = mock_server(providers.YAHOO)
    for number in range(1100):
        server.deliver(mail(f"m{number}"))
    (watch := watching(server))()
    assert "recorded where 1100 messages" in watch.said[0]


def test_its_filing_is_known_by_the_whole_message_too(mock_server, watching):
    server = mock_server(providers.YAHOO)
    (watch := watching(server))(file_spam=True)
    message = server.deliver(mail("a", SPAMMY, sender="=?utf-8?q?Zo=C3=AB?= <ann@example.org>"))
    watch(file_spam=True)
    assert subjects(server, "Bulk") == ["a"]
    assert (recognise(message.text)[0], True) in judged_spam(watch.directory)


def test_exchanges_stubs_and_calendars_are_not_mail(mock_server, watching):
    server = mock_server(providers.MICROSOFT)
    (watch := watching(server))()
    stub = b"From: Microsoft Exchange Server\nSubject: Retrieval failed\n\nIt cannot be shown.\n"
    server.deliver(stub, flags=[SEEN])
    for folder in "Calendar", "Sync Issues/Conflicts":
        server.deliver(mail(folder, HAMMY), folder, flags=[SEEN])
    for _ in range(2):
        assert watch() == []
        time.sleep(3 * DAY)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("gmail", "Gmail needs an app password"),
        ("microsoft", "use --oauth2"),
        ("yahoo", "Yahoo and AOL need an app password"),
        ("icloud", "app-specific password"),
        ("fastmail", "app password"),
        ("gmx", "turn IMAP off"),
        ("netease", "authorisation code"),
        ("proton", "password of its own"),
    ],
)
def test_a_changed_password_stops_it_and_status_says_why(mock_server, watching, name, advice):
    server = mock_server(providers.PROVIDERS[name])
    (watch := watching(server))()
    server.password, logins = "changed", len(server.logins)
    with pytest.raises(AccountError) as refusal, watch.open(False, oauth2=False) as watcher:
        watcher.follow()
    assert len(server.logins) == logins + 1
    assert advice in str(refusal.value)
    assert "b'" not in str(refusal.value)
    (problem,) = health.problems(watch.directory)
    assert "login was refused" in problem.text
    assert advice in problem.next_step


def test_a_mailbox_that_never_connects_is_given_up_slowly(mock_server, watching, clock):
    server = mock_server(providers.MICROSOFT)
    server.fail("NAMESPACE", "BAD User is authenticated but not connected.", times=100)
    with pytest.raises(AccountError, match="IMAP is turned on"), watching(server).open() as watcher:
        watcher.follow()
    assert list(map(round, clock)) == [4, 8, 16, 32, 64, 120, 120]


def test_a_full_mailbox_is_no_throttling(mock_server, watching, clock):
    server = mock_server(providers.FASTMAIL)
    (watch := watching(server))(file_spam=True)
    server.deliver(mail("a", SPAMMY))
    server.fail("MOVE", "NO [OVERQUOTA] Quota exceeded", times=2)
    watch(file_spam=True)
    assert (clock, subjects(server, "INBOX")) == ([], ["a"])
    assert "filing in Spam" in health.problems(watch.directory)[0].text
    watch(file_spam=True)
    assert (subjects(server, "Spam"), health.problems(watch.directory)) == (["a"], [])


def test_any_reply_is_read_in_bounded_time():
    chance = random.Random(1)
    pieces = ["b'", 'b"', "[AUTH", "wait 9", "9", " ", "Backoff Time: ", "=> ", "[", "min"]
    assert imap_replies.seconds_to_wait("wait 5 \u017fec") == 0
    for _ in range(200):
        error = imap_replies.IMAP4.error("".join(chance.choices(pieces, k=5000)))
        assert len(reply := imap_replies.reply_in(error)) <= 400
        assert 0 <= imap_replies.seconds_to_wait(reply) <= DAY
