import hashlib
import json
import os
import random
from collections import Counter

import pytest

from crmpy import Filter, Lesson, Recipe
from crmpy.database.memory import MemoryDatabase
from crmpy.engines import blank_images, open_model
from crmpy.engines.batch import Features
from crmpy.engines.classic.stores import sdm
from crmpy.engines.fused.stores import sdm_tally
from crmpy.engines.fused.stores.tally import Tallies
from crmpy.errors import DatabaseError
from crmpy.lab.corpus import Labelled
from crmpy.lab.metrics import ranking_error
from crmpy.lab.online import run_online
from crmpy.settings import Settings
from tests.support import crmpy

CLASSIFIERS = ("fused", "osb", "markovian")


def features_of(keys):
    batch = Features()
    batch.reserve(len(keys))
    for at, key in enumerate(keys):
        batch.h1[at], batch.h2[at] = key, 3 * key
    batch.count = len(keys)
    return batch


def counts(store, keys):
    return list(memoryview(store.look_up(features_of(keys))).cast("i"))


def counting_store(buckets):
    image = sdm.blank_counts(buckets)
    return image, sdm.SdmCounts("test.css", memoryview(image))


def tally_store(buckets, keys, value=1.0):
    image = bytearray(sdm_tally.size_for(buckets))
    store, tallies = sdm_tally.SdmTallies(memoryview(image)), Tallies()
    tallies.resize(len(keys))
    packed = b"".join(hashlib.sha256(b"%d" % key).digest()[:8] for key in keys)
    store.locate(memoryview(bytearray(packed)).cast("Q"), tallies, True)
    for at in range(len(keys)):
        tallies.value[at] = value
    return image, store, tallies


def read(store, tallies):
    store.read(tallies)
    return list(zip(tallies.spam, tallies.ham, tallies.weight, strict=True))[: tallies.count]


@pytest.mark.parametrize(("buckets", "least_exact"), [(20_000, 0.999), (100, 0)])
def test_counts_are_never_too_low_and_refuting_undoes_them(buckets, least_exact):
    image, store = counting_store(buckets)
    generator = random.Random(1)
    texts = [generator.choices(range(3000), k=200) for _ in range(20)]
    for text in texts:
        store.learn(features_of(text), 1)
    true = Counter(key for text in texts for key in text)
    excess = [count - true[key] for key, count in enumerate(counts(store, range(4000)))]
    assert min(excess) >= 0
    assert excess.count(0) >= least_exact * len(excess)
    assert (store.documents(), store.total()) == (20, 4000)
    for text in texts:
        store.learn(features_of(text), -1)
    assert not any(image)


def test_counts_stop_at_both_ends():
    image, store = counting_store(1000)
    store.learn(features_of([1, 2]), -1)
    assert not any(image)
    store.learn(features_of([1] * 70_000), 1)
    assert counts(store, [1, 2]) == [65535, 0]
    assert store.look_up(features_of([])) == b""


def test_tallies_read_back_and_undo():
    image, store, tallies = tally_store(1 << 20, range(20))
    for spam in True, True, False:
        store.tally(tallies, spam, 1)
    store.adjust(tallies, -0.25)
    assert read(store, tallies) == [(2, 1, -0.25)] * 20
    store.halve(True)
    assert read(store, tallies) == [(1, 1, -0.25)] * 20
    assert 0 < store.fullness() < 0.001
    store.adjust(tallies, 0.25)
    for spam in True, True, False:
        store.tally(tallies, spam, -1)
    assert not any(image)


def test_tallies_saturate():
    _, store, tallies = tally_store(1000, [1], value=1e30)
    for _ in range(65540):
        store.tally(tallies, True, 1)
    store.adjust(tallies, 1)
    assert read(store, tallies) == [(65535, 0, pytest.approx(4, abs=0.001))]


def test_the_layouts_that_stored_models_depend_on():
    counted, store = counting_store(100)
    store.learn(features_of(range(50)), 1)
    tallied, store, tallies = tally_store(100, range(50))
    store.tally(tallies, True, 1)
    store.adjust(tallies, -0.1)
    assert hashlib.sha256(counted + tallied).hexdigest()[:16] == "010a38e0d6383cb3"


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_it_ranks_mail_about_as_well_as_css(classifier, real_mail):
    soak = os.environ.get("CRMPY_SOAK")
    mail = [Labelled("", message, spam) for message, spam in real_mail[: None if soak else 500]]
    errors = {}
    for store in "css", "sdm":
        run = run_online(MemoryDatabase(Settings(Recipe(classifier, store=store))), mail)
        errors[store] = ranking_error(run.scores, run.spam)
    assert errors["sdm"] < (1.15 if soak else 1.3) * errors["css"] < 10


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_the_smallest_store_takes_any_load_and_the_same_way_each_time(classifier, real_mail):
    learners = [
        MemoryDatabase(Settings(Recipe(classifier, store="sdm", buckets=16))) for _ in range(2)
    ]
    for database in learners:
        for message, spam in real_mail[:40]:
            database.train(message, spam)
    assert learners[0].images == learners[1].images
    assert learners[0].model.fullness() > 0.9


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_damaged_images(classifier, real_mail):
    recipe = Recipe(classifier, store="sdm", buckets=999)
    images, noise = blank_images(recipe), random.Random(1)
    with pytest.raises(DatabaseError):
        open_model(Settings(recipe), {name: image[:-2] for name, image in images.items()})
    with pytest.raises(DatabaseError, match="sdm"):
        open_model(Settings(recipe.replace(store="css")), images)
    for image in images.values():
        image[64:] = noise.randbytes(len(image) - 64)
    model = open_model(Settings(recipe), images)
    for message, spam in real_mail[:5]:
        assert abs(model.score(message)) < 1e6
        model.unlearn(message, spam, model.learn(message, spam))


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_the_commands_and_rebuilding_either_way(classifier, real_mail, tmp_path):
    def run(*arguments, stdin=b""):
        return crmpy(*arguments, "--db", tmp_path / "db", stdin=stdin).stdout

    def pr():
        return json.loads(run("classify", "--json", stdin=message))["pr"]

    run("init", "--classifier", classifier, "--store", "sdm", "--buckets", 100_000)
    with Filter.open(tmp_path / "db") as database:
        database.submit(Lesson(*lesson) for lesson in real_mail[:60])
        message = min((m for m, _ in real_mail[60:90]), key=lambda m: abs(database.classify(m).pr))
    before = pr()
    run("train", "--spam", stdin=message)
    trained = pr()
    run("forget", stdin=message)
    assert abs(pr() - before) < (before - trained) / 10
    timed = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    delivery = crmpy("filter", "--db", tmp_path / "db", stdin=message, env=timed)
    assert b"X-CRM114-Status: " in delivery.stdout
    assert b"stores.sdm" in delivery.stderr
    assert b"numpy" not in delivery.stderr
    assert run("explain", stdin=message).count(b"\n") > 3
    for store in "css", "sdm":
        run("rebuild", "--store", store)
        run("check")
        assert store.encode() in run("status")
    assert pr() == before


def test_a_users_layer_changes_only_that_users_scores(real_mail, tmp_path):
    with Filter.create(tmp_path / "db", Recipe(store="sdm", buckets=1 << 18)) as shared:
        shared.submit(Lesson(*lesson) for lesson in real_mail[:100])
        message = next(message for message, spam in real_mail[100:] if spam)
        before, ann = shared.classify(message).pr, shared.for_user("ann")
        ann.train(message, spam=False)
        assert ann.classify(message).pr > 0 > before == shared.classify(message).pr
        ann.forget(message)
        assert ann.classify(message).pr == pytest.approx(before, rel=0.1)
