"""The public API: the ledger's promises, for every classifier and store."""

import email
import email.policy
import os
import random
import shutil
import threading
import time
from collections import Counter
from email.message import EmailMessage
from pathlib import Path

import pytest

from crmpy import CrmpyError, Filter, Lesson, Recipe
from crmpy.database.batch import Batch
from crmpy.database.maintenance.check import check
from crmpy.engines.fused.model import FusedModel
from crmpy.mail.gtube import GTUBE
from tests.letters import SMALL, configure, lessons, letter, scores, trained

every_recipe = pytest.mark.parametrize("recipe", SMALL.values(), ids=SMALL)


def model_files(directory):
    ours = ("ledger", "state", "crmpy.toml", ".")
    return {p.name: p.read_bytes() for p in directory.iterdir() if not p.name.startswith(ours)}


def test_the_first_training_creates_the_database_and_classifying_never_does(tmp_path):
    with Filter.open(tmp_path / "db") as spam_filter:
        with pytest.raises(CrmpyError, match="db: no database"):
            spam_filter.classify(letter(0, True))
        assert not spam_filter.forget(letter(0, True))
        assert not (tmp_path / "db").exists()
        assert spam_filter.train(letter(0, True), spam=True)
        assert spam_filter.status()["classifier"] == "fused"
    assert {p.stat().st_mode & 0o077 for p in [tmp_path / "db", *tmp_path.glob("db/*")]} == {0}


@every_recipe
def test_it_sorts_unseen_mail(tmp_path, recipe):
    found = scores(trained(tmp_path, recipe))
    assert min(found[0::2]) > 0 > max(found[1::2])


def test_unsure_with_a_real_score_until_ten_of_each(tmp_path):
    with Filter.create(tmp_path, SMALL["fused"]) as spam_filter:
        spam_filter.submit(lessons(10)[:-1])
        young = spam_filter.classify(letter(0, False))
        assert (young.label, young.pr > 0) == ("unsure", True)
        assert "1 more spam" in young.reason
        spam_filter.submit(lessons(10))
        assert spam_filter.classify(letter(9, True)).label == "spam"


@every_recipe
def test_training_twice_changes_nothing(tmp_path, recipe):
    before = model_files(trained(tmp_path, recipe))
    delivered = b"Delivered-To: me\nX-CRM114-Status: GOOD\n" + letter(3, True)
    with Filter.open(tmp_path) as spam_filter:
        assert not spam_filter.train(delivered.replace(b"\n", b"\r\n"), spam=True)
        assert spam_filter.totals()[:2] == (25, 25)
    assert model_files(tmp_path) == before


@every_recipe
@pytest.mark.parametrize("spam", [True, False])
def test_a_correction_sticks_and_counts_once(tmp_path, recipe, spam):
    message = letter(3, not spam)
    with Filter.open(trained(tmp_path, recipe)) as spam_filter:
        assert spam_filter.train(message, spam=spam)
        assert not spam_filter.train(message, spam=spam)
        assert spam_filter.classify(message).label == ("spam" if spam else "good")
        assert spam_filter.totals()[:2] == ((26, 24) if spam else (24, 26))


@every_recipe
def test_forgetting_takes_the_effect_and_the_content_away(tmp_path, recipe):
    secret = b"Subject: zanzibar\n\n" + b" ".join(b"quokka%d" % n for n in range(300))
    with Filter.open(trained(tmp_path, recipe)) as spam_filter:
        before = spam_filter.classify(secret).pr
        spam_filter.train(secret, spam=True)
        learned = spam_filter.classify(secret).pr
        assert b"quokka7" in (tmp_path / "ledger.sqlite").read_bytes()
        assert spam_filter.forget(secret)
        assert not spam_filter.forget(secret)
        assert abs(spam_filter.classify(secret).pr - before) < abs(learned - before) / 4
    assert not any(b"quokka" in path.read_bytes() for path in tmp_path.iterdir())


def test_a_failed_batch_leaves_no_trace(tmp_path):
    broken = Lesson(letter(99, True), True)
    broken.features = 1
    trained(tmp_path / "clean")
    with Filter.open(trained(tmp_path / "db")) as spam_filter:
        with pytest.raises((TypeError, AttributeError)):
            spam_filter._training._apply(None, Batch([*lessons(5, start=50), broken]))
        spam_filter.submit(lessons(1, start=70))
    with Filter.open(tmp_path / "clean") as spam_filter:
        spam_filter.submit(lessons(1, start=70))
    assert model_files(tmp_path / "db") == model_files(tmp_path / "clean")


def test_the_ledger_is_bounded_and_still_knows_what_it_evicted(tmp_path):
    configure(trained(tmp_path), "ledger_megabytes = 1")
    bulky = [Lesson(letter(n, True) + b"filler " * 5000, True) for n in range(100, 200)]
    with Filter.open(tmp_path) as spam_filter:
        spam_filter.submit(bulky)
        assert 900_000 < spam_filter.status()["kept_mail_bytes"] <= 1 << 20
        assert not spam_filter.train(bulky[0].message, spam=True)
        assert spam_filter.forget(bulky[0].message)
    assert letter(0, False) in (tmp_path / "ledger.sqlite").read_bytes()
    assert check(str(tmp_path)) == []


def test_patches_are_folded_into_checkpoints(tmp_path):
    with Filter.create(tmp_path, Recipe("osb", buckets=2003)) as spam_filter:
        for lesson in lessons(200):
            spam_filter.train(lesson.message, spam=hash(lesson.identity) % 2)
    assert (tmp_path / "ledger.sqlite").stat().st_size < 900_000
    assert check(str(tmp_path)) == []


def test_an_open_filter_follows_training_and_settings(tmp_path):
    message = letter(500, False)
    with Filter.open(trained(tmp_path)) as reader, Filter.open(tmp_path) as writer:
        assert reader.classify(message).label == "good"
        writer.train(message, spam=True)
        assert reader.classify(message).label == "spam"
        configure(tmp_path, "spam_threshold = -500")
        time.sleep(0.02)
        assert reader.classify(message).label == "unsure"


def test_threads_share_a_filter(tmp_path):
    with Filter.open(trained(tmp_path)) as spam_filter:
        labels = []

        def work(start):
            for lesson in lessons(10, start):
                spam_filter.train(lesson.message, lesson.spam)
                labels.append(spam_filter.classify(letter(0, True)).pr < 0)

        threads = [threading.Thread(target=work, args=[100 * n]) for n in range(1, 5)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert labels == [True] * 80
        assert spam_filter.totals()[:2] == (65, 65)


def test_a_user_starts_from_the_shared_model_and_changes_only_their_own(tmp_path):
    shared = scores(trained(tmp_path))
    message = letter(700, True)
    assert scores(tmp_path, "ann@example.org") == shared
    assert not (tmp_path / "users").exists()
    with Filter.open(tmp_path) as site:
        site.for_user("Ann+lists@Example.org").train(message, spam=False)
        assert site.for_user("ann@example.org").classify(message).label == "good"
        assert site.for_user("bob@example.org").classify(message).label == "spam"
        for user, own in ("ann@example.org", 1), ("bob", 0):
            status = site.for_user(user).status()
            assert (status["ham"], status["shared"]["ham"]) == (own, 25)
    assert scores(tmp_path) == shared
    assert [path.name for path in tmp_path.glob("users/*")] == ["ann@example.org"]


@pytest.mark.parametrize("name", ["", "..", "../x", "a/b", ".hidden", "a\0", "a\nb", "x" * 300])
def test_a_user_name_cannot_name_a_path(tmp_path, name):
    with pytest.raises(CrmpyError, match="cannot be a user's name"):
        Filter.open(tmp_path, name)


def test_users_need_fused(tmp_path):
    with Filter.open(trained(tmp_path, SMALL["osb"]), "ann") as spam_filter:
        assert spam_filter.classify(letter(0, True)).pr < 0
        with pytest.raises(CrmpyError, match="needs fused"):
            spam_filter.train(letter(0, True), spam=False)


@pytest.mark.parametrize(
    ("header", "pr"),
    [
        ("From: Pat <PAT@bad.example>", 999.99),
        ("From: other@mail.bad.example", -999.99),
        ("From: other@notbad.example", None),
        ('From: "pat@bad.example" <x@elsewhere.example>', None),
        ("From: pat@bad.example\nFrom: x@elsewhere.example", -999.99),
        ("List-Id: =?utf-8?q?Club_news?= <club.example>", 999.99),
        ("Subject: club news", None),
    ],
)
def test_allow_and_deny_rules(tmp_path, header, pr):
    rules = 'allow = ["pat@bad.example", "list-id: club news"]\ndeny = ["@bad.example"]'
    configure(trained(tmp_path, count=1), rules)
    verdict = Filter.open(tmp_path).classify(f"{header}\n\nFrom: pat@bad.example\n".encode())
    assert verdict.label == {999.99: "good", -999.99: "spam", None: "unsure"}[pr]
    assert verdict.pr == pr or pr is None


@pytest.mark.parametrize(
    ("slip", "hint"),
    [
        (lambda it: it.classify("Subject: text"), "bytes"),
        (lambda it: it.classify(Path("message.eml")), "'rb'"),
        (lambda it: it.classify_many(letter(0, True)), "for one, use classify"),
        (lambda it: it.train(letter(0, True), spam="ham"), "True or False"),
        (lambda it: it.train(letter(0, True), spam=None), "True or False"),
        (lambda it: it.forget(letter(0, True), "ann"), "everywhere must be"),
        (lambda it: it.submit([(letter(0, True), True)]), "Lesson"),
        (lambda it: it.submit([Lesson(letter(0, True), "good")]), "True or False"),
        (lambda it: it.for_user(None), "is a str"),
        (lambda it: it.create(it.directory, "osb"), "Recipe"),
    ],
)
def test_a_slip_is_refused_with_a_hint(tmp_path, slip, hint):
    with pytest.raises(TypeError, match=hint):
        slip(Filter.open(tmp_path / "db"))
    assert not (tmp_path / "db").exists()


def test_creating_a_database_can_be_forbidden(tmp_path):
    with pytest.raises(CrmpyError, match="typo: no database"):
        Filter.open(tmp_path / "typo", create=False)
    with Filter.open(trained(tmp_path / "db"), create=False) as spam_filter:
        assert spam_filter.train(letter(99, True), spam=True)
        shutil.rmtree(tmp_path / "db")
        time.sleep(0.02)
        with pytest.raises(CrmpyError, match="no database"):
            spam_filter.train(letter(98, True), spam=True)
    assert not any(tmp_path.iterdir())


def test_a_read_only_filter_refuses_every_change(tmp_path):
    with Filter.open(trained(tmp_path), read_only=True) as spam_filter:
        assert spam_filter.classify(letter(0, True)).label == "spam"
        for change in lambda it: it.train(b"A: b", True), lambda it: it.add_rule("deny", "ru"):
            with pytest.raises(CrmpyError, match="read-only"):
                change(spam_filter)


@pytest.mark.parametrize("policy", [email.policy.compat32, email.policy.default])
def test_a_parsed_message_is_that_message(tmp_path, policy):
    raw = b"X-Long: " + b"word " * 40 + b"end\n" + letter(99, True) + "From caf\u00e9\n".encode()
    with Filter.open(trained(tmp_path)) as spam_filter:
        for parsed in (
            email.message_from_bytes(raw, policy=policy),
            email.message_from_string(raw.decode(), policy=policy),
        ):
            assert spam_filter.classify(parsed) == spam_filter.classify(raw)
            assert spam_filter.train(parsed, spam=True)
            assert spam_filter.forget(raw)


@pytest.mark.parametrize("encoding", ["7bit", "quoted-printable", "base64"])
@pytest.mark.parametrize("lead", ["", "a\n", "ab\n"])
def test_gtube_is_spam_before_any_training(tmp_path, encoding, lead):
    message = EmailMessage()
    message.set_content(lead + GTUBE, cte=encoding)
    verdict = Filter.create(tmp_path, SMALL["fused"]).classify(message)
    assert (verdict.label, verdict.pr, verdict.decided_by) == ("spam", -999.99, "gtube")


def test_crm114s_classifiers_do_not_know_gtube(tmp_path):
    message = letter(1, False) + GTUBE.encode()
    assert Filter.open(trained(tmp_path, SMALL["osb"])).classify(message).decided_by == "score"


@pytest.mark.parametrize(
    ("kind", "name", "own_layer", "user"),
    [
        ("fused", "Ann", True, "ann"),
        ("fused", "Ann", False, None),
        ("fused", "../x", True, None),
        ("osb", "Ann", True, None),
    ],
)
def test_a_persons_training_goes_to_their_layer_if_it_can(tmp_path, kind, name, own_layer, user):
    with Filter.open(trained(tmp_path, SMALL[kind], count=1)) as site:
        lesson = Lesson(letter(99, True), True)
        site.taught_by(name, own_layer=own_layer).submit([lesson])
        assert site.holders([lesson.identity]).keys() == {user}


@every_recipe
def test_one_batch_teaches_what_its_lessons_teach_one_by_one(tmp_path, recipe):
    draw = random.Random(5)
    mail = [lesson.message for lesson in lessons(8)]
    taught = [Lesson(draw.choice(mail), draw.choice([True, False, None])) for _ in range(60)]
    with Filter.create(tmp_path / "a", recipe) as a, Filter.create(tmp_path / "b", recipe) as b:
        outcomes = a.submit(taught)
        assert outcomes == sum((b.submit([lesson]) for lesson in taught), Counter())
        assert len(outcomes) == 5
        assert a.totals() == b.totals()
    assert model_files(tmp_path / "a") == model_files(tmp_path / "b")


@pytest.mark.parametrize("trouble", [None, "a helper dies", "no processes"])
def test_the_model_does_not_depend_on_the_number_of_cores(tmp_path, monkeypatch, trouble):
    taught = [*lessons(150), *(Lesson(it.message, not it.spam) for it in lessons(9)), *lessons(2)]
    parent, fork, extract, forks = os.getpid(), os.fork, FusedModel.extract, []

    def counted_fork():
        forks.append(trouble)
        if trouble == "no processes" and len(forks) > 1:
            raise BlockingIOError
        return fork()

    def extract_or_die(model, message):
        if trouble == "a helper dies" and os.getpid() != parent and message == taught[99].message:
            os._exit(1)
        return extract(model, message)

    monkeypatch.setattr(os, "fork", counted_fork)
    monkeypatch.setattr(FusedModel, "extract", extract_or_die)
    for cores in 1, 3:  # One learns, and two help.
        with Filter.create(tmp_path / str(cores), SMALL["fused"]) as spam_filter:
            assert spam_filter.submit(taught, cores=cores) == {"learned": 300, "relabelled": 22}
    assert len(forks) == 2 or (trouble and len(forks) > 2)
    assert model_files(tmp_path / "1") == model_files(tmp_path / "3")
