"""What `share_reports` gives a site's other users, and what one careless user can cost them."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Bench, print_table
from benchmarks.mailmaking.sets import shuffled_files
from crmpy import Filter, Lesson
from crmpy.database.editing import set_setting
from crmpy.lab.corpus import read_corpus
from crmpy.mail.mime.addresses import addresses
from crmpy.mail.mime.header import field_value

USERS = 20
DELIVERED, JUNKED, TESTED = 600, 200, 2000


class Case(NamedTuple):
    """A site's database, and mail that it has not seen."""

    name: str
    database: Path
    senders: set[bytes]
    spam: list[bytes]
    good: list[bytes]


def run(bench: Bench) -> None:
    young = [_case(bench, name, 300) for name in ("spamassassin", "enron2", "list-driverdev")]
    mature = _case(bench, "spamassassin", 3000)
    recent = mature._replace(
        name=f"{mature.name}, then recent mail",
        spam=shuffled_files(bench, "recent-spam", "modern-spam"),
        good=shuffled_files(bench, "good-mail"),
    )
    gains = []
    harms: list[list[str]] = []
    for case in *young, mature, recent:
        row, busy_site = _gain(bench, case)
        gains.append(row)
        harms += _harm(bench, case, case.database, "No"), _harm(bench, case, busy_site, "Yes")
    print_table(
        f"A 21st user, after {USERS} have corrected their misses",
        [
            "The shared model knows",
            "Misses",
            "Caught, not shared",
            "With `share_reports`",
            "Trained by the admin",
            "Share of the gain",
            "Good mail lost, in each",
        ],
        gains,
        f"Up to {DELIVERED} spam are dealt out to the users. The target is 75% of the gain.",
    )
    print_table(
        f"The others, after one user junks {JUNKED} good messages from senders new to the site",
        [
            "The shared model knows",
            "Others report",
            "Shared",
            "Good mail lost before",
            "Worst meanwhile",
            "After",
            "Of",
        ],
        harms,
        "Each is junked in turn, with a look whenever that changes the shared model. The target "
        "is at most 0.1% more lost.",
    )


def _case(bench: Bench, corpus: str, trained: int) -> Case:
    mail = list(read_corpus(bench.corpus(corpus)).in_order(1))
    known, later = mail[: bench.scaled(trained)], mail[trained:]
    with Filter.create(database := bench.folder("site")) as site:
        site.submit(Lesson(item.message, item.spam) for item in known)
    spam, good = ([it.message for it in later if it.spam == label] for label in (True, False))
    senders = {_sender(item.message) for item in known}
    return Case(f"{trained:,} of {corpus}", database, senders, spam, good)


def _sender(message: bytes) -> bytes:
    return next(iter(addresses(field_value(message, b"from"))), b"")


def _open_copy(bench: Bench, original: Path, shares: bool) -> Filter:
    database = shutil.copytree(original, bench.folder("site") / "db")
    set_setting(str(database), "share_reports", shares)
    return Filter.open(database)


def _junked(site: Filter, messages: Sequence[bytes]) -> int:
    return sum(it.label == "spam" for it in site.for_user("other").classify_many(messages))


def _gain(bench: Bench, case: Case) -> tuple[list[str], Path]:
    """The row, and the site whose users shared their reports."""
    count = bench.scaled(min(DELIVERED, len(case.spam) // 2))
    delivered, later = case.spam[:count], case.spam[count:][: bench.scaled(TESTED)]
    caught, lost, misses = [], [], 0
    sites: dict[bool, Path] = {}
    for shares, by_admin in (False, False), (True, False), (False, True):
        with _open_copy(bench, case.database, shares) as site:
            sites[shares] = Path(site.directory)
            for number, message in enumerate(delivered):
                user = site.for_user(f"user{number % USERS}")
                if user.classify(message).label != "spam":
                    (site if by_admin else user).train(message, spam=True)
                    misses += shares
            caught.append(_junked(site, later) / len(later))
            lost.append(_junked(site, good := case.good[: bench.scaled(TESTED)]))
    alone, shared, best = caught
    gain = f"{(shared - alone) / (best - alone):.0%}" if best > alone else "no gain"
    losses = f"{', '.join(map(str, lost))} of {len(good):,}"
    return [case.name, f"{misses:,}", *(f"{it:.1%}" for it in caught), gain, losses], sites[True]


def _harm(bench: Bench, case: Case, database: Path, others_report: str) -> list[str]:
    """Where a corpus has no senders, all count as new."""
    strangers = [it for it in case.good if not (who := _sender(it)) or who not in case.senders]
    junked = strangers[: bench.scaled(JUNKED)]
    others = [it for it in case.good if it not in junked][: bench.scaled(TESTED)]
    with _open_copy(bench, database, True) as site:
        before, trained = _junked(site, others), site.totals()[0]
        meanwhile = before
        for message in junked:
            was = site.totals()
            site.for_user("careless").train(message, spam=True)
            if site.totals() != was:
                meanwhile = max(meanwhile, _junked(site, others))
        counts = site.totals()[0] - trained, before, meanwhile, _junked(site, others), len(others)
    return [case.name, others_report, *(f"{count:,}" for count in counts)]
