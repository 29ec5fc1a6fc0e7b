"""Spam caught and good mail lost, in mailboxes as people have them."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Bench, print_table
from benchmarks.harness.peers import Bogofilter, Crm114
from benchmarks.harness.tables import US, outcome
from benchmarks.mailmaking import lives
from benchmarks.mailmaking.lives import Life
from benchmarks.mailmaking.mailboxes import VARIED, mailbox
from benchmarks.mailmaking.sets import GOOD_KINDS, LISTS, Mail, junked, of_class, trained
from crmpy.cli.progress import track
from crmpy.lab.jobs import run_jobs
from crmpy.verdict import SPAM

SLOW = True

OSB, BOGOFILTER = "CRM114 OSB", "bogofilter"
# Scores run as pR does. bogofilter's is minus its spamicity, and 0.99 is its default cut-off.
SPAM_AT = {OSB: -5, BOGOFILTER: -0.99}
DRAWS_OF_TEN = 20


class Result(NamedTuple):
    """The scores of the later mail, and the shares of it that were marked spam."""

    ham: list[float]
    spam: list[float]
    caught: float
    lost: float


def run(bench: Bench) -> None:
    peers = [
        name for name, path in ((OSB, "crm"), (BOGOFILTER, "bogofilter")) if bench.program(path)
    ]
    names, seeds = (VARIED[:1], range(1)) if bench.quick else (VARIED, lives.SEEDS)
    weeks = [life for name in names for it in seeds for life in lives.first_weeks(bench, name, it)]
    _first_week(bench, weeks, [US, *peers])
    _with_corrections(bench, names, [US, *peers])
    _troubles(bench, names, seeds[:3], [US, *peers])
    _ten_ham(bench, names if bench.quick else VARIED + LISTS)
    _one_list(bench, LISTS[:1] if bench.quick else LISTS)


def _results(bench: Bench, name: str, some: Sequence[Life], corrects: bool = False) -> list[Result]:
    live = _ours if name == US else partial(_theirs, bench, name)
    jobs = {at: partial(live, life, corrects) for at, life in enumerate(some)}
    return list(run_jobs(jobs, name, track).values())


def _result(later: Mail, scores: Sequence[float], is_junked: Sequence[bool]) -> Result:
    spam = np.array([label for _, label in later])
    ham_scores, spam_scores = (np.array(scores)[which].tolist() for which in (~spam, spam))
    caught, lost = (float(np.array(is_junked)[which].mean()) for which in (spam, ~spam))
    return Result(ham_scores, spam_scores, caught, lost)


def _ours(life: Life, corrects: bool) -> Result:
    """A user who corrects moves the spam that was not junked, and the good mail that was."""
    database, verdicts = trained(life.training), []
    for message, spam in life.later:
        verdicts.append(verdict := database.classify(message))
        if corrects and (verdict.label == SPAM) != spam:
            database.train(message, spam)
    return _result(life.later, [it.pr for it in verdicts], [it.label == SPAM for it in verdicts])


def _theirs(bench: Bench, name: str, life: Life, corrects: bool) -> Result:
    def labelled(mail: Mail) -> list[tuple[Path, bool]]:
        paths = bench.written([message for message, _ in mail]).paths
        return [(path, spam) for path, (_, spam) in zip(paths, mail, strict=True)]

    def is_wrong(score: float, spam: bool) -> bool:
        return corrects and (score <= SPAM_AT[name]) != spam

    if name == OSB:
        crm = Crm114(bench.folder("peer"), "osb")
        # Its training on errors needs the classes mixed, as mailtrainer mixes them.
        crm.online(sorted(labelled(life.training), key=lambda lesson: lesson[0].name[::-1]))
        scores = crm.online(labelled(life.later), is_wrong)
    else:
        bogofilter = Bogofilter(bench.folder("peer"))
        classes = {spam: of_class(life.training, spam) for spam in (True, False)}
        bogofilter.train({spam: bench.written(mail) for spam, mail in classes.items() if mail})
        if corrects:
            scores = bogofilter.online(labelled(life.later), is_wrong)
        else:
            scores = bogofilter.scores(bench.written([message for message, _ in life.later]))
    return _result(life.later, scores, [score <= SPAM_AT[name] for score in scores])


def _cell(results: Iterable[Result]) -> str:
    results = list(results)
    return f"{mean(it.caught for it in results):.1%}, {mean(it.lost for it in results):.2%}"


def _caught_at_loss(results: Sequence[Result], loss: float) -> float:
    """With the one threshold, chosen with hindsight, that loses this share of the ham."""
    ham = np.concatenate([it.ham for it in results])
    shares = np.concatenate([np.full(len(it.ham), 1 / len(it.ham)) for it in results])
    order = np.argsort(ham)
    threshold = ham[order][np.searchsorted(np.cumsum(shares[order]) / len(results), loss, "right")]
    return mean(float(np.mean(np.array(it.spam) < threshold)) for it in results)


def _first_week(bench: Bench, weeks: Sequence[Life], filters: Sequence[str]) -> None:
    results = {name: _results(bench, name, weeks) for name in filters}
    sizes = sorted({life.size[1] for life in weeks})

    def by_size(name: str, box: str = "") -> list[list[Result]]:
        return [
            [
                result
                for life, result in zip(weeks, results[name], strict=True)
                if life.size[1] == size and box in ("", life.mailbox.name)
            ]
            for size in sizes
        ]

    rows = [(name, *map(_cell, by_size(name))) for name in filters]
    losses = [mean(it.lost for it in ours) for ours in by_size(US)]
    for name in filters[1:]:
        shares = map(_caught_at_loss, by_size(name), losses)
        rows.append((f"{name}, at our loss", *(f"{share:.1%}" for share in shares)))
    for box in dict.fromkeys(life.mailbox.name for life in weeks):
        rows.append((f"{US} on {box}", *map(_cell, by_size(US, box))))
    print_table(
        "The first week, with no more training",
        ["Filter", *(f"{size} spam trained" for size in sizes)],
        rows,
        f"Spam caught and good mail lost, after {lives.HAM} ham, as a mean over the draws.",
    )


def _with_corrections(bench: Bench, names: Sequence[str], filters: Sequence[str]) -> None:
    sizes = (0, *lives.SPAM_COUNTS)
    starts = [
        lives.start(lives.FIRST_WEEK, mailbox(bench, name).shuffled(0), lives.HAM, size, 0)
        for name in names
        for size in sizes
    ]
    starts = [life._replace(later=life.later[:600]) for life in starts]
    rows = []
    for name in filters:
        results = _results(bench, name, starts, corrects=True)
        rows.append((name, *(_cell(results[at :: len(sizes)]) for at in range(len(sizes)))))
    print_table(
        "With corrections",
        ["Filter", *(f"{size} spam trained" for size in sizes)],
        rows,
        "Over the next 600 messages. Only missed spam and junked good mail are trained.",
    )


def _troubles(bench: Bench, names: Sequence[str], seeds: range, filters: Sequence[str]) -> None:
    some = [life for name in names for it in seeds for life in lives.troubles(bench, name, it)]
    some += [list(lives.first_weeks(bench, name, it))[-1] for name in names for it in seeds]
    results = {name: _results(bench, name, some) for name in filters}

    def of_kind(name: str, kind: str) -> list[Result]:
        return [it for life, it in zip(some, results[name], strict=True) if life.kind == kind]

    before = mean(it.caught for it in of_kind(US, lives.FIRST_WEEK)) or 1
    rows = []
    for kind, title, least in (
        (lives.FIRST_WEEK, "Nothing", None),
        (lives.FLOOD, f"{lives.COPIES} copies of a campaign", 0.9),
        (lives.HAM_FLOOD, f"{lives.COPIES} copies of a notice", 0.9),
        (lives.ELSEWHERE, f"{lives.FROM_ELSEWHERE} spam from another source", 0.75),
        (lives.WRONG, "2% of the labels wrong", None),
    ):
        kept = mean(it.caught for it in of_kind(US, kind)) / before
        target = least and f"{least:.0%}: {outcome(kept >= least)}"
        rows.append((title, *(_cell(of_kind(it, kind)) for it in filters), f"{kept:.0%}", target))
    print_table(
        "Training that should do no harm",
        ["With 150 spam trained, and then", *filters, "Our catch, against before", "Target"],
        rows,
        "The copies differ in sender, links and 5 to 35% of their words.",
    )


def _ten_ham(bench: Bench, names: Sequence[str]) -> None:
    rows = []
    for name in names:
        seeds = range(1 if bench.quick else DRAWS_OF_TEN)
        some = [life for seed in seeds for life in lives.little_ham(bench, name, seed)]
        results, cells, met = _results(bench, US, some), [], True
        for draws in results[::2], results[1::2]:
            worst = max(it.lost for it in draws)
            cells.append(f"{_cell(draws)}, {worst:.1%}")
            met &= mean(it.lost for it in draws) <= 0.01 and worst <= 0.05
        rows.append((name, *cells, outcome(met)))
    print_table(
        "Ten ham, and 40 to 500 spam",
        ["Mailbox", "Assorted ham", "Eight of one template", "1% and 5% lost"],
        rows,
        f"Spam caught and good mail lost over {DRAWS_OF_TEN} draws, and the loss in the worst.",
    )


def _one_list(bench: Bench, names: Sequence[str]) -> None:
    rows = []
    for name in names:
        for order, seed in ("shuffled", 1), ("shuffled again", 2), ("in order", None):
            life = lives.narrow(bench, name, seed)
            database = trained(life.training)
            caught = junked(database, of_class(life.later, True))
            lost = [junked(database, mail) for mail in life.strangers.values()]
            cells = [f"{a:.1%}, {b:.1%}" for a, b in zip(lost[:4], lost[4:], strict=True)]
            met = outcome(max(lost) <= 0.05 and (caught >= 0.9 or not seed))
            rows.append((f"{name}, {order}", *cells, f"{caught:.1%}", met))
    print_table(
        "Good mail of a new kind, after training on one list",
        ["Two thirds of", *GOOD_KINDS, "Its later spam", "5%, and 90% shuffled"],
        rows,
        "The share marked spam: as it is, and addressed as the spam is from an unlisted domain.",
    )
