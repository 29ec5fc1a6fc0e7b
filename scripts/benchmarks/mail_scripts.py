"""crmpy-crm against CRM114's mail scripts."""

import shutil
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Bench, Command, Comparison, Workload, race
from benchmarks.harness.tables import US
from crmpy.database.files import sync
from crmpy.lab.corpus import read_corpus

REAVER, FILTER, TRAINER = "mailreaver.crm", "mailfilter.crm", "mailtrainer.crm"
STATISTICS = "nonspam.css", "spam.css"
# Like the examples that CRM114 suggests: one's own names, and a few senders.
USUAL_RULES = {
    "rewrites.mfp": "localhost>->MyHost\n[[:space:]]zzzz>-> MyName\n127.0.0.1>->MyRouter\n",
    "priolist.mfp": "+example\\.edu\n-^From:.*@spammer\\.example\n",
}


def run(bench: Bench) -> None:
    table = Comparison(
        "The mail scripts",
        "One core, under Debian's mailfilter.cf. mailtrainer starts from no files, on "
        "equal numbers of good mail and spam, since it stops when either runs out.",
    )
    homes = {"crmpy-crm": bench.mailreaver(), "crm": bench.mailreaver()}
    if not (trained := bench.crm114()) or not all(homes.values()):
        return

    def compare(
        job: str,
        arguments: list[str],
        target: float | None,
        rounds: int,
        stdin: Path | None = None,
        prepare: Callable[[Path], None] = lambda _: None,
    ) -> None:
        def command(program: str) -> Command:
            home = homes[program]
            assert home
            return Command([program, *arguments], stdin, home, prepare=lambda: prepare(home))

        rivals = {US: command("crmpy-crm"), arguments[0]: command("crm")}
        table.add(job, race(rivals, bench.scaled(rounds)), target)

    def add_rules(home: Path) -> None:
        for name, rules in USUAL_RULES.items():
            (home / name).write_text(rules)

    def restore(home: Path) -> None:
        for name in STATISTICS:
            # As a user's files are. Else whoever flushes them would be timed writing this copy.
            sync(shutil.copy(trained.folder / name, str(home)))

    def forget_everything(home: Path) -> None:
        for name in STATISTICS:
            (home / name).unlink(missing_ok=True)

    folders = [
        f"--{name}={_equal_share(bench, spam).folder}/"
        for name, spam in (("good", False), ("spam", True))
    ]
    compare("mailtrainer, 3,000 messages", [TRAINER, *folders], 10, 1, None, forget_everything)
    message = bench.mail("typical").median()
    compare("mailreaver, one message", [REAVER], 1, 30, message, restore)
    compare("mailfilter, one message", [FILTER], 1, 30, message)
    compare("mailreaver with rewrites and a priority list", [REAVER], 1, 30, message, add_rules)
    for flag in "--spam", "--good":
        compare(f"mailreaver {flag}", [REAVER, flag], 1, 10, message, restore)
    table.print()


def _equal_share(bench: Bench, spam: bool) -> Workload:
    mail = read_corpus(bench.corpus("spamassassin")).in_order(1)
    messages = [item.message for item in mail if item.spam == spam]
    return Workload(bench.folder("trainer"), messages, bench.scaled(1500))
