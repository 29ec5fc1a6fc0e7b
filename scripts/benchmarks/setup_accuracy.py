"""What `crmpy setup` makes of an untidy account, and whether its estimate holds."""

import os
import random
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Bench, print_table
from benchmarks.mailmaking.sets import LISTS
from crmpy import Filter, Lesson
from crmpy.lab.corpus import Labelled, read_corpus
from crmpy.lab.metrics import ranking_error
from crmpy.onboarding.run import SetupResult, set_up
from crmpy.watch.options import AccountOptions

SLOW = True
CORPORA = ("enron1", "enron2", "enron3", "spamassassin", *LISTS)
_ACCOUNT_SIZES = (500, 1000, 2000)
_LATER = 500
_MISFILED, _IN_TRASH = 0.02, 0.1
_RATES = ("spam_caught", "spam_unsure", "good_lost", "good_unsure")
_FIRST_ARRIVAL = 1_700_000_000


class Later(NamedTuple):
    """How a database did on the mail that came next."""

    wrong: int
    unsure: int
    ranking_error: float
    rates: tuple[float, ...]


def wrapped(message: bytes) -> bytes:
    """As SpamAssassin delivers spam."""
    return (
        b"X-Spam-Flag: YES\nSubject: [SPAM] Report\nMIME-Version: 1.0\n"
        b'Content-Type: multipart/mixed; boundary="=_report"\n\n--=_report\n'
        b"Content-Type: text/plain\n\nThe filter on this host took the attached mail for spam.\n"
        b"\n--=_report\nContent-Type: message/rfc822; x-spam-type=original\n\n"
        + message
        + b"\n--=_report--\n"
    )


def write_account(root: Path, mail: Sequence[Labelled], seed: int, untidy: bool) -> list[Labelled]:
    """A Maildir of this mail, in its order. Gives the mail that is not in Trash."""
    chance, kept = random.Random(seed), []
    for folder in ("", ".Junk", ".Trash"):
        for part in ("cur", "new"):
            (root / folder / part).mkdir(parents=True)
    for number, item in enumerate(mail):
        in_trash, misfiled, wrap = (chance.random() < it for it in (_IN_TRASH, _MISFILED, 0.5))
        folder = ".Trash" if in_trash else ".Junk" if item.spam != (misfiled and untidy) else ""
        path = root / folder / "cur" / f"{number}:2,S"
        wrap &= untidy and folder == ".Junk"
        path.write_bytes(wrapped(item.message) if wrap else item.message)
        os.utime(path, (_FIRST_ARRIVAL + 600 * number,) * 2)
        kept += [item] * (not in_trash)
    return kept


def judge(spam_filter: Filter, mail: Sequence[Labelled]) -> Later:
    verdicts = spam_filter.classify_many(item.message for item in mail)
    labels, spam = np.array([it.label for it in verdicts]), np.array([it.spam for it in mail])
    return Later(
        int((labels == np.where(spam, "good", "spam")).sum()),
        int((labels == "unsure").sum()),
        ranking_error([it.pr for it in verdicts], spam),
        tuple((labels[of] == label).mean() for of in (spam, ~spam) for label in ("spam", "unsure")),
    )


def trials(bench: Bench) -> Iterator[tuple[str, list[Labelled], list[Labelled]]]:
    """Stretches of each corpus in its own order: an account, and the mail that came after it."""
    for name in CORPORA[: 1 if bench.quick else None]:
        mail = list(read_corpus(bench.corpus(name)))
        for size in _ACCOUNT_SIZES[: 1 if bench.quick else None]:
            for start in range(0, len(mail) - size - _LATER + 1, 2 * size + _LATER)[:2]:
                account, later = mail[start : start + size], mail[start + size :][:_LATER]
                if _rarer_class(account) >= 50 and _rarer_class(later) >= 20:
                    yield name, account, later


def _rarer_class(mail: Sequence[Labelled]) -> int:
    spam = sum(item.spam for item in mail)
    return min(spam, len(mail) - spam)


def after_setup(
    bench: Bench, account: list[Labelled], later: list[Labelled], seed: int, untidy: bool
) -> tuple[SetupResult, Later, list[Labelled]]:
    root = bench.folder("account")
    kept = write_account(root / "Maildir", account, seed, untidy)
    with Filter.open(root / "db") as spam_filter:
        accounts = [AccountOptions(str(root / "Maildir"))]
        outcome = set_up(spam_filter, accounts, lambda *_: None, lambda items, *_: items)
        result = judge(spam_filter, later)
    shutil.rmtree(root)
    return outcome, result, kept


def after_clean_training(bench: Bench, mail: list[Labelled], later: list[Labelled]) -> Later:
    with Filter.open(folder := bench.folder("db")) as spam_filter:
        spam_filter.submit(Lesson(item.message, item.spam) for item in mail)
        result = judge(spam_filter, later)
    shutil.rmtree(folder)
    return result


def run(bench: Bench) -> None:
    pairs: dict[str, list[tuple[Later, Later]]] = {}
    held: dict[bool, list[list[bool]]] = {True: [], False: []}
    widths: dict[bool, list[list[float]]] = {True: [], False: []}
    for seed, (name, account, later) in enumerate(trials(bench)):
        for untidy in True, False:
            outcome, result, kept = after_setup(bench, account, later, seed, untidy)
            if outcome.estimate:
                ranges = [getattr(outcome.estimate, rate)[1:] for rate in _RATES]
                found = zip(ranges, result.rates, strict=True)
                held[untidy].append([low <= true <= high for (low, high), true in found])
                widths[untidy].append([high - low for low, high in ranges])
            if untidy:
                pairs.setdefault(name, []).append(
                    (result, after_clean_training(bench, kept, later))
                )
    pairs["All"] = [pair for of_corpus in pairs.values() for pair in of_corpus]
    print_table(
        "Later errors after setup on an untidy account, and after clean training",
        ["Corpus", "Trials", "Wrong", "Wrong or unsure", "Ratio", "Ranking errors, %"],
        [_errors_row(name, of_corpus) for name, of_corpus in pairs.items()],
        f"2% of each class is misfiled, half of Junk is wrapped, and Trash holds both kinds. Each "
        f"trial judges the next {_LATER} messages, untrained. Target: 1.25x at most.",
    )
    print_table(
        "How often the printed range held the later rate",
        ["Account", "Trials", *(rate.replace("_", " ") for rate in _RATES)],
        [_coverage_row(untidy, held[untidy], widths[untidy]) for untidy in held],
        "With the range's median width, in points. Target: 90%.",
    )


def _errors_row(name: str, pairs: list[tuple[Later, Later]]) -> list[object]:
    ours, clean = np.array([[side[:3] for side in pair] for pair in pairs]).sum(axis=0)
    errors = ours[:2].sum(), clean[:2].sum()
    return [
        name,
        len(pairs),
        f"{ours[0]:.0f} against {clean[0]:.0f}",
        "{:.0f} against {:.0f}".format(*errors),
        f"{errors[0] / max(errors[1], 1):.2f}x",
        f"{ours[2] / len(pairs):.3f} against {clean[2] / len(pairs):.3f}",
    ]


def _coverage_row(untidy: bool, held: list[list[bool]], widths: list[list[float]]) -> list[object]:
    cells = zip(np.mean(held, axis=0), np.median(widths, axis=0), strict=True)
    shown = [f"{share:.0%} ({100 * width:.0f})" for share, width in cells]
    return ["untidy" if untidy else "tidy", len(held), *shown]
