"""Spam that is padded or forged, and good mail that hides text or quotes a spam."""

import random
from collections.abc import Sequence

from benchmarks.harness import Bench, print_table
from benchmarks.harness.tables import outcome
from benchmarks.mailmaking import sets
from benchmarks.mailmaking.editing import as_text
from benchmarks.mailmaking.sets import Mail
from benchmarks.mailmaking.tricks import HAM_TRICKS, SPAM_TRICKS, Disguise
from crmpy.database.memory import MemoryDatabase
from crmpy.verdict import GOOD, SPAM

SLOW = True

PADDING_CHARACTERS = 4750
MOST_OF_A_CLASS = 600
LEAST_CAUGHT, MOST_GOOD = 0.9, 0.03


def run(bench: Bench) -> None:
    old = sets.labelled(bench, "spamassassin", 1)
    good = sets.good_mail(bench)
    modern = [(message, False) for message in good["notices"] + good["newsletters"]]
    modern += [(message, True) for message in sets.recent_spam(bench)]
    random.Random(1).shuffle(modern)
    first, second = len(old) * 2 // 3, len(modern) * 3 // 5
    mixed = old[: first // 2] + modern[:second]
    random.Random(2).shuffle(mixed)
    _trial(
        "Old mail",
        "Trained on two thirds of spamassassin, and tried on the rest.",
        old[:first],
        old[first:],
    )
    _trial(
        "Recent mail",
        "Trained on a third of spamassassin and three fifths of the recent spam, notices and "
        "newsletters, and tried on the rest of those.",
        mixed,
        modern[second:],
    )


def _trial(title: str, method: str, training: Mail, later: Mail) -> None:
    database, draw = sets.trained(training), random.Random(1)
    ham, spam = (sets.of_class(later, label)[:MOST_OF_A_CLASS] for label in (False, True))
    texts, friends = [as_text(message) for message in ham], sets.of_class(training, False)

    def padding() -> str:
        return "\n\n".join(draw.choices(texts, k=40))[:PADDING_CHARACTERS]

    disguises = [Disguise(message, padding(), draw.choice(friends)) for message in spam]
    caught, good = _shares(database, spam)
    rows: list[tuple[str, ...]] = [("None", f"{caught:.1%}", "", f"{good:.1%}", "")]
    for name, trick in SPAM_TRICKS.items():
        still, good = _shares(database, [trick(disguise) for disguise in disguises])
        met = outcome(still >= LEAST_CAUGHT * caught and good <= MOST_GOOD)
        rows.append((name, f"{still:.1%}", f"{still / (caught or 1):.0%}", f"{good:.1%}", met))
    print_table(
        f"{title}: spam",
        ["The added text", "Marked spam", "Of the unpadded", "Marked good", "90% and 3%"],
        rows,
        f"{method} {len(spam)} spam each keep their header, and gain {PADDING_CHARACTERS:,} "
        "characters of later ham's text.",
    )
    short = [text for text in map(as_text, spam) if 200 < len(text) < 1500] or ["Buy now!"]
    quoting = [Disguise(message, draw.choice(short)) for message in ham]
    kinds = {"As it came": ham} | {name: list(map(t, quoting)) for name, t in HAM_TRICKS.items()}
    print_table(
        f"{title}: good mail",
        ["Ham", "Marked spam", "Marked good"],
        [(name, *(f"{s:.1%}" for s in _shares(database, mail))) for name, mail in kinds.items()],
        f"{len(ham)} later ham. The spam in them is a later one of 200 to 1,500 characters.",
    )


def _shares(database: MemoryDatabase, messages: Sequence[bytes]) -> tuple[float, float]:
    labels = [database.classify(message).label for message in messages]
    return labels.count(SPAM) / len(labels), labels.count(GOOD) / len(labels)
