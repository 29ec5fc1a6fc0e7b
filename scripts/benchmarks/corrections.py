"""How far a confident score can be trusted, and how far a user's corrections reach."""

import re
from collections import Counter

from benchmarks.harness import Bench, print_table
from benchmarks.harness.tables import outcome
from benchmarks.mailmaking import editing, sets
from benchmarks.mailmaking.sets import LISTS, OLD, junked, of_class, trained
from crmpy.database.memory import MemoryDatabase
from crmpy.settings import Settings
from crmpy.verdict import SPAM, UNSURE

SLOW = True

SURE = -2


def run(bench: Bench) -> None:
    good = sets.good_mail(bench)
    _sure_verdicts(bench, [message for kind in good.values() for message in kind])
    _corrections(bench)


def _sure_verdicts(bench: Bench, strangers: list[bytes]) -> None:
    rows = []
    for name in OLD + LISTS:
        mail = sets.labelled(bench, name, 1)
        database, sure, unsure = MemoryDatabase(Settings()), Counter[bool](), 0
        for at, (message, spam) in enumerate(mail):
            verdict = database.classify(message)
            sure[spam] += verdict.pr <= SURE
            unsure += verdict.label == UNSURE
            database.train(message, spam)
            first, last = (len(strangers) * place // len(mail) for place in (at, at + 1))
            sure[False] += sum(database.classify(m).pr <= SURE for m in strangers[first:last])
        wrong, undecided = sure[False] / (sure.total() or 1), unsure / len(mail)
        met = outcome(wrong <= 0.01 and (undecided < 0.05 or name != "spamassassin"))
        rows.append((name, sure[True], sure[False], f"{wrong:.2%}", f"{undecided:.1%}", met))
    print_table(
        f"Mail at pR {SURE} or below",
        ["Corpus", "Spam", "Ham", "Ham's share", "Unsure", "1%, and 5% on spamassassin"],
        rows,
        "Learning online, shuffled, with all the good mail spread through it and never trained. "
        "The unsure share is of the corpus's own messages.",
    )


def _corrections(bench: Bench) -> None:
    mail = sets.labelled(bench, "spamassassin", 1)
    cut = len(mail) * 2 // 3
    site, ham = trained(mail[:cut]), of_class(mail[cut:], False)
    ham = [message for message in ham if site.classify(message).label != SPAM]
    lists: dict[str, list[bytes]] = {}
    for message in ham:
        if found := re.search(rb"<([\w.-]+)>", editing.field(message, b"list-id")):
            lists.setdefault(found[1].decode(), []).append(message)
    rows: list[tuple[object, ...]] = []
    for name, own in sorted(lists.items(), key=lambda item: -len(item[1]))[:4]:
        user = trained([(message, True) for message in own[:20]], site.layer())
        moved, others = junked(user, own[20:]), junked(user, list(set(ham) - set(own)))
        met = outcome(moved >= 0.8 and others <= 0.001)
        rows.append((f"20 of {name}", f"{moved:.0%}", f"{others:.2%}", met))
    for first in 0, 20, 40:
        user = trained([(message, True) for message in ham[first : first + 20]], site.layer())
        others = junked(user, ham[:first] + ham[first + 20 :])
        rows.append(("20 assorted ham", None, f"{others:.2%}", outcome(others <= 0.03)))
    print_table(
        "A user's corrections",
        ["The user junks", "That list, then spam", "Other ham, then spam", "80% and 0.1%; 3%"],
        rows,
        f"Over a shared model of {cut:,} spamassassin messages, tried on {len(ham):,} later ham.",
    )
