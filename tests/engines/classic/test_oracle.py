"""The four classifiers against the real `crm`: the same files, and the same statistics text."""

import os
import random
import struct

import pytest

from tests.crm_oracle import Crm, Ours, lessons_from

USUAL = ["osb unique microgroom", "markovian microgroom", "osbf microgroom", "winnow microgroom"]
UNUSUAL = [
    "osb",
    "osb unigram",
    "osb unique unigram",
    "markovian",
    "markovian unique",
    "markovian unigram unique",
    "osbf unique unigram",
    "winnow unigram",
]
CROWDED = [
    ("osb unique microgroom", 8009),
    ("osb microgroom", 8009),
    ("markovian microgroom", 30011),
    ("markovian unique microgroom", 30011),
    ("osbf microgroom", 5003),
    ("winnow microgroom", 8009),
]
SCALE = 5 if os.environ.get("CRMPY_SOAK") else 1


def assert_alike(crm, ours, lessons, texts, files="a | b"):
    crm.learn(lessons)
    ours.learn(lessons)
    for name in files.replace("|", " ").split():
        assert first_difference(ours.image(name), crm.image(name)) is None, name
    assert ours.classify(texts, files) == crm.classify(texts, files)


def first_difference(one, other):
    if one == other:
        return None
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (byte, twin) in pairs if byte != twin), "size")


def texts_from(mail):
    return [message[:16_000] for message, _ in mail]


@pytest.mark.parametrize("flags", USUAL)
def test_real_mail(flags, real_mail, tmp_path):
    learned = real_mail[:200]
    assert sum(not message.isascii() for message, _ in learned) >= 10
    texts = texts_from(real_mail[200 : 200 + 500 * SCALE])
    assert_alike(Crm(tmp_path, flags), Ours(flags), lessons_from(learned), texts)


@pytest.mark.parametrize("flags", UNUSUAL)
def test_other_flags(flags, real_mail, tmp_path):
    pair = Crm(tmp_path, flags, 400_009), Ours(flags, buckets=400_009)
    assert_alike(*pair, lessons_from(real_mail[:40]), texts_from(real_mail[30:60]))


@pytest.mark.parametrize(("flags", "buckets"), CROWDED)
def test_tables_small_enough_to_groom(flags, buckets, real_mail, tmp_path):
    # Some 430 learns make one of Winnow's weights infinite, and crm's scores meaningless.
    count = 200 * (min(SCALE, 2) if "winnow" in flags else SCALE)
    lessons = lessons_from(real_mail[:count], 1500)
    ours = Ours(flags, buckets=buckets)
    assert_alike(Crm(tmp_path, flags, buckets), ours, lessons, texts_from(real_mail[190:240]))
    roomy = Ours(flags, buckets=buckets * 100)
    roomy.learn(lessons)
    assert roomy.store("a").fullness() * 100 > 2, "the features should not have fitted"


@pytest.mark.parametrize("flags", USUAL)
@pytest.mark.parametrize("files", ["a | b c", "a b | c d", "a b c", "c"])
def test_any_number_of_classes(flags, files, real_mail, tmp_path):
    names = random.Random(1).choices("aabbbcd", k=30)
    lessons = [
        (text, name, False) for text, name in zip(texts_from(real_mail[:30]), names, strict=True)
    ]
    pair = Crm(tmp_path, flags, 200_003), Ours(flags, buckets=200_003)
    assert_alike(*pair, lessons, texts_from(real_mail[25:45]), files)


@pytest.mark.parametrize(("flags", "buckets"), CROWDED)
def test_each_carries_on_with_the_others_files(flags, buckets, real_mail, tmp_path):
    lessons = lessons_from(real_mail[:60], 1500)
    crm, ours = Crm(tmp_path, flags, buckets), Ours(flags, buckets=buckets)
    crm.learn(lessons[:20])
    ours.images = {name: bytearray(crm.image(name)) for name in "ab"}
    ours.learn(lessons[20:40])
    for name in "ab":
        (tmp_path / name).write_bytes(ours.image(name))
    assert_alike(crm, ours, lessons[40:], texts_from(real_mail[60:65]))


def arbitrary_text(rng):
    words = [rng.randbytes(rng.choice([1, 1, 2, 5, 30])) for _ in range(6)]
    words += [b"", b" ", b"\0", b"to be ", b"or not ", b"x" * 60 + b" ", b"y" * 61 + b"\n"]
    return b"".join(rng.choices(words, k=rng.choice([0, 1, 2, 10, 60])))


@pytest.mark.parametrize("flags", sorted({*USUAL, *UNUSUAL, *dict(CROWDED)}))
def test_arbitrary_bytes(flags, tmp_path):
    rng = random.Random(flags)
    buckets = 3001 if "microgroom" in flags else 100_003
    lessons = [(arbitrary_text(rng), name, False) for name in "ab" * 10]
    for _ in range(150):
        text = rng.choice(lessons)[0] if rng.random() < 0.4 else arbitrary_text(rng)
        lessons.append((text, rng.choice("ab"), rng.random() < 0.25))
    texts = [arbitrary_text(rng) for _ in range(40)] + [text for text, _, _ in lessons[-20:]]
    assert_alike(Crm(tmp_path, flags, buckets), Ours(flags, buckets=buckets), lessons, texts)


@pytest.mark.parametrize("flags", USUAL)
@pytest.mark.parametrize(
    "pattern", ["[[:alpha:]]+", "[a-z]+|[a-z]+@[[:alnum:].]+", "^.[^ ]*|[A-Z]+"]
)
def test_token_patterns(flags, pattern, real_mail, tmp_path):
    crm = Crm(tmp_path, flags, 100_003, pattern)
    ours = Ours(flags, buckets=100_003, token_pattern=pattern)
    texts = [text[:2000] for text in texts_from(real_mail[15:25])]
    assert_alike(crm, ours, lessons_from(real_mail[:20], 2000), texts)


@pytest.mark.parametrize("flags", ["osb", "winnow"])
def test_the_limit_on_tokens(flags, tmp_path):
    text = b"".join(b"%d " % (number // 100) for number in range(270_000))
    lessons = [(text, "a", False), (b"1 2 3", "b", False)]
    assert_alike(Crm(tmp_path, flags), Ours(flags), lessons, [text])


def test_osbf_ends_a_run_of_long_tokens(tmp_path):
    text = b"".join(b"%061d " % number for number in range(2500))
    lessons = [(text, "a", False), (text[:70_000] + b" end", "b", False)]
    assert_alike(Crm(tmp_path, "osbf"), Ours("osbf"), lessons, [text])


def test_osbf_halves_everything_at_its_largest_count(tmp_path):
    crm, ours = Crm(tmp_path, "osbf", warning=b"rescaling"), Ours("osbf")
    ours.learn([(b"one two three", "a", False)] * 5 + [(b"two four", "b", False)])
    struct.pack_into("<Q", ours.image("a"), 32, 65_532)
    for name in "ab":
        (tmp_path / name).write_bytes(ours.image(name))
    for each in crm, ours:
        each.learn([(b"one two five", "a", False)] * 3)
    assert first_difference(ours.image("a"), crm.image("a")) is None
    assert ours.store("a").documents() < 40_000


def test_winnow_weights_too_far_apart_to_add_exactly(real_mail, tmp_path):
    one, two, three = texts_from(real_mail[:3])
    lessons = [(one, "a", False)] * 150 + [(two, "a", True)] * 60 + [(three, "b", False)]
    assert_alike(Crm(tmp_path, "winnow"), Ours("winnow"), lessons, [one + two, two + three])


@pytest.mark.parametrize("flags", ["markovian microgroom", "markovian", "markovian unique"])
def test_a_long_text_is_taken_in_parts(flags, real_mail, tmp_path):
    start, end = b"".join(texts_from(real_mail[:4])), b"".join(texts_from(real_mail[2:6]))
    text = start + b" " * 140_000 + end
    lessons = [(text, "a", False), (real_mail[3][0][:3000], "b", False), (text, "b", True)]
    lessons += [(end, "b", False)] * 2
    assert_alike(Crm(tmp_path, flags), Ours(flags), lessons, [text, text[1500:] + start])
