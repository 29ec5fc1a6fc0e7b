"""With `share_reports`, the spam that a user reports also trains the shared model."""

import pytest

from crmpy import Filter, Lesson
from crmpy.database.editing import set_setting
from crmpy.database.ledger import shared_reports
from crmpy.database.maintenance.check import check
from crmpy.database.maintenance.rebuild import rebuild
from crmpy.database.write import sharing
from crmpy.undo import take_back, train_with_undo
from tests.campaigns import variant
from tests.letters import letter, trained

SENDER = "news@club.example"
MISS = variant(0, sender=SENDER)


@pytest.fixture
def site(tmp_path):
    """One user has reported the campaign of MISS, so the next report of it is borne out."""
    set_setting(str(trained(tmp_path / "db")), "share_reports", True)
    with Filter.open(tmp_path / "db") as opened:
        opened.for_user("witness").train(variant(9), spam=True)
        assert opened.classify(MISS).label != "spam"
        yield opened


@pytest.fixture
def all_are_missed(monkeypatch):
    monkeypatch.setattr(sharing, "_judge", lambda new, *_: (["unsure"] * len(new), []))
    monkeypatch.setattr(sharing, "corroborated", lambda root, user, reports, _: reports)


def shared(site):
    return site.totals()[0] - 25


def misses(user, count):
    return [Lesson(variant(0, campaign=100 * user + number), True) for number in range(count)]


def test_a_report_trains_everyone_but_a_user_who_knows_better(site):
    site.for_user("ann").train(MISS, spam=True)
    assert site.for_user("bob").classify(MISS).label == "spam"
    site.for_user("bob").train(MISS, spam=False)
    assert [site.for_user(it).classify(MISS).label for it in ("bob", "cy")] == ["good", "spam"]


def test_one_users_reports_alone_are_never_shared(site):
    site.for_user("witness").train(MISS, spam=True)
    site.for_user("ann").train(variant(0, campaign=1), spam=True)
    site.for_user("ann").train(variant(1, campaign=1), spam=True)
    assert shared(site) == 0
    site.for_user("bob").train(variant(2, campaign=1), spam=True)
    assert shared(site) == 1


@pytest.mark.parametrize("why", ["is an alias", "is doubted", "only guessed", "took it back"])
def test_a_witness_does_not_count_who(site, why):
    witness = site.for_user("witness")
    if why == "is an alias":
        set_setting(site.directory, "aliases", {"ann": ["witness"]})
    elif why == "is doubted":
        witness.submit(Lesson(letter(it, False, f"x@new{it}.example"), True) for it in (70, 71, 72))
    else:
        witness.forget(variant(9))
        witness.submit([Lesson(variant(9), True, guess=True)] * (why == "only guessed"))
    site.for_user("ann").train(MISS, spam=True)
    assert shared(site) == 0


def test_it_is_off_unless_it_is_set(site):
    set_setting(site.directory, "share_reports", False)
    site.for_user("ann").train(MISS, spam=True)
    assert shared(site) == 0


def test_guesses_and_the_filters_own_verdicts_are_not_reports(site):
    ann = site.for_user("ann")
    ann.submit([Lesson(MISS, True, guess=True)])
    ann.train(b"X-CRM114-Status: SPAM  ( pR: -999.99 )\n" + variant(1), spam=True)
    ann.train(letter(70, True, "new@caught.example"), spam=True)
    assert shared(site) == 0
    ann.train(MISS, spam=True)
    assert shared(site) == 1


@pytest.mark.parametrize("who", [None, "ann", "bob"])
@pytest.mark.parametrize("how", ["trained", "allowed"])
def test_a_sender_whom_anyone_knows_as_good_is_not_shared(site, who, how):
    layer = site.for_user(who) if who else site
    if how == "trained":
        layer.train(letter(70, False, SENDER), spam=False)
    else:
        layer.add_rule("allow", SENDER)
    site.for_user("ann").train(MISS, spam=True)
    assert shared(site) == 0


@pytest.mark.parametrize("how", ["relabel", "forget", "everywhere", "remove", "undo"])
def test_it_is_withdrawn_with_its_text(site, tmp_path, how):
    ann = site.for_user("ann")
    change = train_with_undo(ann, Lesson(MISS, True))
    site.for_user("bob").train(MISS, spam=True)
    site.remove_user("bob")
    set_setting(site.directory, "share_reports", False)
    rebuild(site.directory, {})
    assert shared(site) == 1
    {
        "relabel": lambda: ann.train(MISS, spam=False),
        "forget": lambda: ann.forget(MISS),
        "everywhere": lambda: site.forget(MISS, everywhere=True),
        "remove": lambda: site.remove_user("ann"),
        "undo": lambda: take_back(ann, change, MISS),
    }[how]()
    assert (shared(site), check(site.directory)) == (0, [])
    assert site.classify(MISS).label != "spam"
    assert MISS[-40:] not in (tmp_path / "db/ledger.sqlite").read_bytes()


def test_a_report_that_its_own_batch_takes_back_is_not_shared(site):
    site.for_user("ann").submit([Lesson(MISS, True), Lesson(MISS, None)])
    assert shared(site) == 0


@pytest.mark.parametrize("spam", [True, False])
def test_the_admins_label_stands(site, spam):
    site.for_user("ann").train(MISS, spam=True)
    site.train(MISS, spam=spam)
    site.remove_user("ann")
    assert site.label_of(Lesson(MISS, None).identity) is spam


def test_its_text_outlasts_a_full_ledger(site):
    site.for_user("ann").train(MISS, spam=True)
    set_setting(site.directory, "ledger_megabytes", 0)
    site.train(letter(70, False), spam=False)
    assert site.status(history=False)["kept_mail_bytes"] == len(MISS)
    site.remove_user("ann")
    assert site.classify(MISS).label != "spam"


def test_one_users_share_and_the_total_are_bounded(site, all_are_missed, monkeypatch):
    site.for_user("ann").submit(misses(0, 20))
    assert shared(site) == shared_reports.ABOVE_THE_USUAL
    monkeypatch.setattr(shared_reports, "MOST_IN_ALL", 12)
    for number in 1, 2:
        site.for_user(f"user{number}").submit(latest := misses(number, 5))
    assert shared(site) == 12
    assert len(site.labels_of(it.identity for it in latest)) == 5


def test_a_user_who_floods_loses_their_share(site, all_are_missed):
    site.for_user("ann").submit(misses(0, 2))
    site.for_user("bob").submit(misses(1, 3))
    site.for_user("bob").submit(misses(2, sharing.FLOOD))
    assert shared(site) == 2


def test_a_user_who_junks_good_mail_loses_their_share(site):
    site.for_user("ann").train(MISS, spam=True)
    assert shared(site) == 1
    for number in range(70, 80):
        site.for_user("ann").train(letter(number, False, f"x@new{number}.example"), spam=True)
    assert shared(site) == 0


def test_another_users_damage_stops_no_report(site, tmp_path):
    site.for_user("bob").train(letter(70, False), spam=False)
    site.close()
    for name in "ledger.sqlite", "state":
        (tmp_path / "db/users/bob" / name).write_bytes(b"rubbish" * 999)
    assert site.for_user("ann").train(MISS, spam=True)
    assert shared(site) == 1


def test_a_shared_model_that_gives_no_verdicts_yet_takes_no_reports(tmp_path):
    (tmp_path / "crmpy.toml").write_text("share_reports = true\n")
    with Filter.open(tmp_path) as site:
        for user in "ann", "bob":
            assert site.for_user(user).train(MISS, spam=True)
        assert site.totals()[0] == 0
