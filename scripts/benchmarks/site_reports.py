"""What a site learns from its users' reports, and what looking at them costs."""

import random
from collections.abc import Sequence

from benchmarks.harness import Bench, duration, print_table, time_call
from benchmarks.mailmaking.sets import shuffled_files
from crmpy import Filter, Lesson
from crmpy.database.files import replace_file
from crmpy.database.ledger.reports import REPORTS_KEPT
from crmpy.database.site import report_file

USERS = ("ann", "bob", "cy", "di", "ed")
CAMPAIGNS = 100


def run(bench: Bench) -> None:
    recent = shuffled_files(bench, "recent-spam")[: bench.scaled(1000)]
    good = [item.message for item in bench.unseen if not item.spam][: bench.scaled(2000)]
    good += shuffled_files(bench, "good-mail")[: bench.scaled(1000)]
    before = Filter.open(bench.database())
    missed = [it for it in recent if before.classify(it).label != "spam"][:CAMPAIGNS]
    following = [_variant(message, 99) for message in missed]

    def row(name: str, reporters: Sequence[str]) -> tuple[str, str, str]:
        with Filter.open(bench.copy_database(bench.folder("site") / "db")) as shared:
            for number, user in enumerate(reporters):
                shared.for_user(user).submit(Lesson(_variant(it, number), True) for it in missed)
            sixth = shared.for_user("flo")
            return name, _junked(sixth, following), _junked(sixth, good)

    print_table(
        "A sixth user, after others' reports",
        ["Reports of each campaign", "Its next variant is spam", "Good mail is spam"],
        [
            row("None", []),
            row("One user's, five times", USERS[:1] * 5),
            row("Four users'", USERS[:4]),
            row("Five users'", USERS),
        ],
        "Each campaign is a recent spam that the shared model does not catch. Each variant has its "
        "own sender, recipient and Message-ID, and one long word in thirty replaced.",
    )
    _cost(bench, recent, good[:500])


def _junked(spam_filter: Filter, messages: Sequence[bytes]) -> str:
    verdicts = spam_filter.classify_many(messages)
    return f"{sum(it.label == 'spam' for it in verdicts):,} of {len(messages):,}"


def _variant(message: bytes, number: int) -> bytes:
    draw = random.Random(message[:2000] + b"%d" % number)
    header, _, body = message.replace(b"\r\n", b"\n").partition(b"\n\n")
    for name in b"From", b"To", b"Message-ID", b"Message-Id":
        own = b"<%x@%x.test>" % (draw.getrandbits(32), draw.getrandbits(32))
        header = (b"\n" + header).replace(b"\n%s:" % name, b"\n%s: %s\nX-Was:" % (name, own))[1:]
    words = [
        bytes(draw.sample(b"abcdefghijklmnopqrstuvwxyz", 6))
        if len(word) > 4 and word.isalpha() and not draw.randrange(30)
        else word
        for word in body.split(b" ")
    ]
    return header + b"\n\n" + b" ".join(words)


def _cost(bench: Bench, spam: Sequence[bytes], good: Sequence[bytes]) -> None:
    with Filter.open(db := bench.copy_database(bench.folder("site") / "db")) as shared:
        shared.for_user("ann").submit(Lesson(it, True) for it in spam[:REPORTS_KEPT])
        full = report_file.SiteReports(str(db)).sections()["ann"]
        rows = []
        for users in 0, 10, 100, 1000:
            sections = dict.fromkeys(map(str, range(users)), full)
            replace_file(report_file.reports_path(str(db)), report_file.encode(sections))
            timing = time_call(lambda: shared.classify_many(good), count=len(good))
            rows.append((f"{users:,}", duration(timing.seconds)))
    note = f"In a warm process. Each of these users has all {REPORTS_KEPT} reports that are kept."
    print_table("Judging good mail beside reports", ["Users", "For each message"], rows, note)
