"""Seeded, made-up mail for tests that need many messages but no real ones."""

import random

from crmpy import Filter, Lesson, Recipe

_SPAM_WORDS = [
    "free",
    "cash",
    "prize",
    "winner",
    "click",
    "offer",
    "pills",
    "bonus",
    "urgent",
    "claim",
    "cheap",
    "guarantee",
]
_HAM_WORDS = [
    "meeting",
    "patch",
    "review",
    "lunch",
    "notes",
    "agenda",
    "release",
    "thanks",
    "draft",
    "server",
    "wiki",
    "plan",
]
_ANY_WORDS = [
    "the",
    "a",
    "to",
    "of",
    "and",
    "in",
    "for",
    "you",
    "we",
    "it",
    "is",
    "on",
    "with",
    "this",
    "that",
]

# Small files keep tests that commit thousands of times quick.
SMALL = {
    "fused": Recipe("fused", buckets=1 << 15),
    "fused-sdm": Recipe("fused", store="sdm", buckets=1 << 15),
    "osb": Recipe("osb", buckets=60013),
    "osb-sdm": Recipe("osb", store="sdm", buckets=1 << 15),
    "osb-h1": Recipe("osb", hash="h1", buckets=60013),
    "markovian": Recipe("markovian", buckets=200003),
    "osbf": Recipe("osbf", buckets=40009),
    "winnow": Recipe("winnow", buckets=60013),
}


def letter(number, spam, sender=None):
    """Message `number` of its class; every call gives the same bytes."""
    draw = random.Random(2 * number + spam)
    words = (_SPAM_WORDS if spam else _HAM_WORDS) * 2 + _ANY_WORDS
    sender = sender or f"writer{draw.randrange(50)}@example.org"
    lines = [" ".join(draw.choices(words, k=10)) for _ in range(4)]
    return (
        f"From: {sender}\nTo: reader@example.org\nSubject: {' '.join(draw.choices(words, k=3))}\n"
        f"Message-ID: <{draw.getrandbits(64):x}@example.org>\n\n" + "\n".join(lines) + "\n"
    ).encode()


def lessons(count, start=0):
    """`count` of each class, interleaved."""
    return [
        Lesson(letter(number, spam), spam)
        for number in range(start, start + count)
        for spam in (False, True)
    ]


def trained(directory, recipe=SMALL["fused"], count=25):
    with Filter.create(directory, recipe) as spam_filter:
        spam_filter.submit(lessons(count))
    return directory


def scores(directory, user=None):
    """The pR of some unseen mail: equal for equal models."""
    with Filter.open(directory, user) as spam_filter:
        return [spam_filter.classify(lesson.message).pr for lesson in lessons(5, start=10**6)]


def mbox(messages):
    return b"".join(b"From x@example.org Mon Mar  2 10:00:00 2026\n%s\n" % m for m in messages)


def configure(directory, text):
    """Put these lines at the top of crmpy.toml."""
    path = directory / "crmpy.toml"
    path.write_text(text + "\n" + path.read_text())
