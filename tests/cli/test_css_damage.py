"""Files that are cut short, overwritten or of another kind."""

import itertools
import math
import random

import pytest

from crmpy.engines import has_outside_writers
from crmpy.engines.classic.stores.css_faults import fault
from crmpy.engines.classic.stores.store import blank_image, open_store
from crmpy.errors import DatabaseError
from crmpy.settings import Recipe
from tests.crm_oracle import Crm, Ours, lessons_from

FLAGS = ["osb unique microgroom", "markovian microgroom", "osbf microgroom", "winnow microgroom"]
SCHEMES = [("h1", "strnhash"), ("h1h2", "strnhash"), ("h1h2", "mmh3"), ("h64", "mmh3")]


def trained(flags, mail, buckets=30_011, **options):
    ours = Ours(flags, buckets=buckets, **options)
    ours.learn(lessons_from(mail[:10], 1500))
    return ours


@pytest.mark.parametrize(
    ("scheme", "osb", "osbf"), [("h1", 8, 16), ("h1h2", 12, 24), ("h64", 12, 16)]
)
def test_the_size_of_a_bucket(scheme, osb, osbf):
    for classifier, expected in ("osb", osb), ("osbf", osbf):
        small, large = (len(blank_image(Recipe(classifier, scheme, buckets=n))) for n in (99, 100))
        assert large - small == expected


def test_a_file_is_never_read_under_another_recipe(real_mail):
    pairs = itertools.product(FLAGS, SCHEMES)
    kinds = [
        trained(flags, real_mail, hash=name, token_hash=token) for flags, (name, token) in pairs
    ]
    kinds += [trained(FLAGS[0], real_mail, store="sdm"), trained(FLAGS[0], real_mail, numeric=True)]
    for writer, reader in itertools.permutations(kinds, 2):
        recipes = writer.classifier.recipe, reader.classifier.recipe
        if all(has_outside_writers(r) and r.classifier in ("osb", "markovian") for r in recipes):
            continue  # CRM114 gives these two the same layout.
        with pytest.raises(DatabaseError, match=r"^a: "):
            reader.classifier.open("a", writer.image("a"))


def test_a_later_version_is_refused():
    recipe = Recipe("osb", "h1", buckets=101)
    image = blank_image(recipe).replace(b"crmpy-css 1", b"crmpy-css 2")
    with pytest.raises(DatabaseError, match="version 2, which needs a newer crmpy"):
        open_store(recipe, "a", image)


@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize("scheme", ["h1", "h1h2"])
def test_cut_and_foreign_files_are_refused_at_once(flags, scheme, real_mail):
    ours = trained(flags, real_mail, hash=scheme)
    image = bytes(ours.image("a"))
    cut = [image[:size] for size in (0, 1, 24, -1, -12, -24, 48_000)]
    foreign = [b"\xff" * len(image), random.Random(1).randbytes(len(image)), b"some text\n" * 1200]
    for bad in [*cut, image + bytes(24), *foreign]:
        with pytest.raises(DatabaseError, match=r"^a: "):
            ours.classifier.open("a", bad)


@pytest.mark.parametrize("flags", FLAGS)
def test_a_scan_finds_overwritten_bytes(flags, real_mail):
    ours, rng = trained(flags, real_mail), random.Random(2)
    for filler in rng.randbytes(100), b"\xff" * 100, b"From: someone\n" * 8:
        image = bytearray(ours.image("a"))
        at = rng.randrange(5000, len(image) - 200)
        image[at : at + len(filler)] = filler
        assert fault(ours.classifier.recipe, "a", image).startswith("a: damaged")


@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize("buckets", [2003, 20_011])
def test_a_scan_passes_what_crm_writes(flags, buckets, real_mail, tmp_path):
    crm = Crm(tmp_path, flags, buckets)
    crm.learn(lessons_from(real_mail[:100], buckets // 8))
    recipe = Ours(flags).classifier.recipe
    assert [fault(recipe, name, crm.image(name)) for name in "ab"] == [
        "",
        "",
    ]


@pytest.mark.parametrize("flags", [*FLAGS, "osb", "markovian unique microgroom", "osbf", "winnow"])
@pytest.mark.parametrize("scheme", ["h1", "h1h2"])
def test_damage_after_opening_gives_a_score_or_an_error(flags, scheme, real_mail):
    rng = random.Random(flags)
    text = real_mail[0][0][:600]
    for _ in range(25):
        ours = Ours(flags, buckets=rng.choice([16, 300, 2003]), hash=scheme)
        stores = [ours.store(name) for name in "ab"]
        for store, image in zip(stores, ours.images.values(), strict=True):
            try:
                ours.classifier.learn(text, store)
            except DatabaseError:
                pass
            words = memoryview(image).cast("I")
            gap = rng.choice([1, 3, 3, 6, 50])
            fillers = rng.sample([0, 1, 2**31 - 1, 2**31, 2**32 - 1, 0x7F800000, None], 2)
            for at in range(rng.randrange(gap), len(words), gap):
                filler = rng.choice(fillers)
                words[at] = rng.getrandbits(32) if filler is None else filler
        for refute in False, True, False:
            scores = ours.classifier.classify(text, stores)
            assert math.isfinite(scores.pr())
            assert scores.text().startswith("CLASSIFY")
            try:
                ours.classifier.learn(text[::-1] + text, stores[0], refute)
            except DatabaseError:
                pass
