"""CRM114's four classifiers in bulk, against one `crm` process on the same files."""

from benchmarks.harness import Bench, Command, Comparison, race
from benchmarks.harness.tables import US
from benchmarks.large_files import adopted

# The target, and how many messages. `crm` takes milliseconds for each under two of the four.
CONTESTS = {"osb": (8, 20_000), "osbf": (3, 20_000), "markovian": (3, 3000), "winnow": (3, 3000)}


def run(bench: Bench) -> None:
    table = Comparison(
        "CRM114's classifiers",
        "For each message, on one core: the whole `crmpy classify` process, start-up included, "
        "against one `crm` looping over the same messages. Both read files that `crm` trained.",
    )
    for classifier, (target, count) in CONTESTS.items():
        mail, peer = bench.mail("typical", count), bench.crm114(classifier)
        database = adopted(bench, classifier)
        ours = Command(["crmpy", "classify", "--db", database, mail.folder])
        times = race({US: ours, "crm": peer.bulk(mail) if peer else None}, 3, count=len(mail))
        table.add(f"{classifier}, {len(mail):,} messages", times, target)
    table.print()
