"""What a site learns from its users' reports, and users' aliases."""

import shutil
import subprocess
import sys

import pytest

from crmpy import CrmpyError, Filter, Lesson
from crmpy.database.ledger import reports
from crmpy.database.maintenance.backup import back_up
from crmpy.database.maintenance.rebuild import rebuild
from crmpy.database.site import reporting
from tests.campaigns import variant
from tests.letters import configure, letter, scores, trained

USERS = ["ann", "bob", "cy", "di", "ed"]
NEXT = variant(99)


def report(site, users=USERS, **kind):
    for number, user in enumerate(users):
        site.for_user(user).train(variant(number, **kind), spam=True)


def is_junked(site, message=NEXT, user="flo"):
    return site.for_user(user).classify(message).label == "spam"


def edit(site, old, new):
    path = f"{site.directory}/crmpy.toml"
    with open(path) as file:
        text = file.read()
    assert old in text
    with open(path, "w") as file:
        file.write(text.replace(old, new))
    site.close()


@pytest.fixture
def site(tmp_path):
    with Filter.open(trained(tmp_path / "db")) as opened:
        assert not is_junked(opened)
        yield opened


def test_five_users_protect_a_sixth_from_the_next_variant(site, tmp_path):
    before = scores(site.directory)
    report(site, USERS[:4])
    assert not is_junked(site)
    report(site)
    verdict = site.for_user("flo").classify(NEXT)
    assert (verdict.label, verdict.reason) == ("spam", "5 users reported mail like this as spam")
    assert site.classify(NEXT) == verdict
    assert not is_junked(site, variant(99, campaign=1))
    assert scores(site.directory) == before
    evidence = site.for_user("flo").explain(NEXT)
    assert sum(piece.weight for piece in evidence) == pytest.approx(verdict.pr, abs=0.01)
    assert [piece.text for piece in evidence if piece.source == "site"] == [verdict.reason]
    words = variant(0).split()[-5:]
    shared = [path.read_bytes() for path in (tmp_path / "db").iterdir() if path.is_file()]
    assert not [word for word in words for data in shared if word in data]


def test_one_user_never_does_under_any_number_of_names(site, tmp_path):
    site.for_user("ann").submit(Lesson(variant(number), True) for number in range(60))
    report(site, [f"ann+{number}" for number in range(5)])
    assert not is_junked(site)
    report(site)
    assert is_junked(site)
    configure(tmp_path / "db", 'aliases = {ann = ["Bob"]}')
    site.close()
    assert not is_junked(site)


def test_it_is_off_where_the_setting_is_absent(site):
    report(site)
    edit(site, "site_reports = 5", "")
    assert not is_junked(site)


def test_a_users_own_training_wins_for_them(site):
    site.for_user("gus").train(variant(50), spam=False)
    report(site)
    assert is_junked(site)
    assert not is_junked(site, user="gus")


def test_reports_against_a_known_good_sender_do_not_count(site):
    sender = "news@club.example"
    site.submit(Lesson(letter(number, False, sender), False) for number in range(100, 120))
    report(site, sender=sender)
    assert not is_junked(site, variant(99, sender=sender))
    assert not is_junked(site)
    assert is_junked(site, variant(0, sender=sender), "ann")


@pytest.mark.parametrize("how", ["relabel", "forget", "forget everywhere", "remove"])
def test_a_report_can_be_withdrawn(site, how):
    report(site)
    assert is_junked(site)
    assert {
        "relabel": lambda: site.for_user("ann").train(variant(0), spam=False),
        "forget": lambda: site.for_user("ann").forget(variant(0)),
        "forget everywhere": lambda: site.forget(variant(0), everywhere=True),
        "remove": lambda: site.remove_user("ann"),
    }[how]()
    assert not is_junked(site)


def test_a_withdrawal_that_was_cut_short_is_finished_when_repeated(site, monkeypatch):
    report(site)
    with monkeypatch.context() as patch:
        patch.setattr(reporting, "publish_reports", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            site.for_user("ann").forget(variant(0))
    assert is_junked(site)
    site.for_user("ann").forget(variant(0))
    assert not is_junked(site)


def test_a_flood_pushes_out_only_its_own_users_reports(site, monkeypatch):
    monkeypatch.setattr(reports, "REPORTS_KEPT", 4)
    report(site)
    flood = [Lesson(variant(number, campaign=1), True) for number in range(8)]
    site.for_user("gus").submit(flood)
    assert is_junked(site)
    site.for_user("ann").submit(flood)
    assert not is_junked(site)


def test_reports_outlast_a_backup_a_rebuild_and_damage(site, tmp_path):
    report(site)
    back_up(site.directory, str(tmp_path / "copy"))
    assert is_junked(Filter.open(tmp_path / "copy"))
    rebuild(site.directory, {"hash": "h1"})
    assert is_junked(site)
    (tmp_path / "db/site-reports").unlink()
    (tmp_path / "db/site-reports").write_bytes(b"rubbish" * 99)
    assert not is_junked(site)
    site.for_user("gus").train(letter(70, False), spam=False)
    assert is_junked(site)


def test_a_delivery_reads_reports_without_sqlite(site):
    report(site)
    site.close()
    command = [sys.executable, "-X", "importtime", shutil.which("crmpy"), "filter"]
    command += ["--db", site.directory, "--user", "flo"]
    done = subprocess.run(command, input=NEXT, capture_output=True, check=True)
    assert b"X-CRM114-Status: SPAM" in done.stdout
    assert b"sqlite3" not in done.stderr


def test_training_applies_to_a_users_aliases(site, tmp_path):
    with (tmp_path / "db/crmpy.toml").open("a") as file:
        file.write('[aliases]\n"Ann@example.org" = ["sales@example.org", "ann"]\n')
        file.write('"@example.org" = ["@Example.net"]\n')
    site.for_user("Sales+x@example.net").train(letter(700, True), spam=False)
    assert site.users() == ["ann@example.org"]
    for name in "ann", "ann@example.net", "sales@example.org":
        assert Filter.open(site.directory, name).user == "ann@example.org"
        assert site.for_user(name).classify(letter(700, True)).label == "good"
    assert site.for_user("bob@example.net").user == "bob@example.org"
    assert not site.remove_user("ann")
    assert site.remove_user("ann@example.org")
    assert site.users() == []


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('{a = ["x"], b = ["X"]}', "stands for two users"),
        ('{a = ["b"], b = ["c"]}', "stands for two users"),
        ('{a = ["@example.org"]}', "both be users or @domains"),
        ('{a = "b"}', "write each line as"),
        ('{"../a" = ["b"]}', "cannot be a user's name"),
    ],
)
def test_mistaken_aliases_are_named(tmp_path, table, complaint):
    (tmp_path / "crmpy.toml").write_text(f"aliases = {table}\n")
    with pytest.raises(CrmpyError, match=complaint):
        Filter.open(tmp_path, "b").train(NEXT, spam=True)
