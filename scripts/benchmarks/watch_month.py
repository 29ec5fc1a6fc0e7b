"""A month of `crmpy watch --file-spam` on Dovecot, from an empty database and an empty Junk."""

import random
import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple
from unittest import mock

from imapclient import IMAPClient  # type: ignore[import-untyped]

from benchmarks.harness import Bench, print_table
from benchmarks.harness.dovecot import running_dovecot
from benchmarks.harness.tables import outcome
from crmpy import Filter, Lesson
from crmpy.durations import DAY
from crmpy.lab.corpus import Labelled, read_corpus
from crmpy.watch.options import AccountOptions
from crmpy.watch.watcher import open_watcher

SLOW = True
_DAYS, _MESSAGES = 28, 2800
# Each corpus, and the seed of its order. Enron's mail is in the order of its arrival.
_CORPORA = {"spamassassin": 1, "enron1": None}
# The share of the spam, and of the good mail, that the provider puts in Junk.
_PROVIDER_FILES = {True: 0.7, False: 0.005}
_GOOD_MAIL_READ = 0.9
# A message is known by its time of arrival, which moves with it and which no classifier sees.
_EPOCH = 1_000_000_000


class _User(NamedTuple):
    name: str
    learn_after: float | None
    corrects: bool = False
    reads_spam: bool = False


_USERS = (
    _User("`never`, corrects all", None, corrects=True),
    _User("Deletes spam unread", 3 * DAY),
    _User("Reads spam, deletes it next day", 3 * DAY, reads_spam=True),
)


class _Month:
    """`counts` has what became of the mail, in the last week and in the whole month."""

    def __init__(self, client: Any, mail: Sequence[Labelled], user: _User) -> None:
        self._client, self._mail, self._user = client, mail, user
        self._chance = random.Random(1)
        self._read_spam: list[int] = []
        # The numbers of today's mail, and of what the provider left in the inbox.
        self._delivered: set[int] = set()
        self._passed: set[int] = set()
        self.counts: Counter[str] = Counter()
        for folder in "Junk", "Trash":
            client.create_folder(folder)

    def _uids(self, folder: str) -> dict[int, int]:
        """Today's messages that are in a folder, by their numbers. It is left selected."""
        self._client.select_folder(folder)
        newest = self._client.search()[-2 * len(self._delivered) :]
        found = self._client.fetch(newest, ["INTERNALDATE"]) if newest else {}
        uids = {int(it[b"INTERNALDATE"].timestamp()) - _EPOCH: uid for uid, it in found.items()}
        return {number: uids[number] for number in uids.keys() & self._delivered}

    def deliver(self, day: int) -> None:
        size = len(self._mail)
        self._delivered = set(range(day * size // _DAYS, (day + 1) * size // _DAYS))
        self._passed = set()
        for number in sorted(self._delivered):
            _, message, spam = self._mail[number]
            is_filed = self._chance.random() < _PROVIDER_FILES[spam]
            arrived = datetime.fromtimestamp(_EPOCH + number, UTC)
            self._client.append("Junk" if is_filed else "INBOX", message, msg_time=arrived)
            if not is_filed:
                self._passed.add(number)

    def read_mail(self, day: int) -> None:
        client, mail = self._client, self._mail
        in_junk = self._uids("Junk")
        for number in self._passed:
            kind = "spam" if mail[number].spam else "good"
            for span in ["month", "week"][: 1 + (day >= _DAYS - 7)]:
                self.counts[f"{kind} {span}"] += 1
                self.counts[f"{kind} filed {span}"] += number in in_junk
        if self._user.corrects and (lost := [in_junk[n] for n in in_junk if not mail[n].spam]):
            client.move(lost, "INBOX")
            self.counts["corrections"] += len(lost)
        in_inbox = sorted(self._uids("INBOX").items())
        spam = [uid for number, uid in in_inbox if mail[number].spam]
        good = [uid for number, uid in in_inbox if not mail[number].spam]
        reading = random.Random(day)
        read = [uid for uid in good if reading.random() < _GOOD_MAIL_READ]
        if self._user.reads_spam:
            read += spam
            spam, self._read_spam = self._read_spam, spam
        client.add_flags(read, [r"\Seen"], silent=True)
        if spam:
            client.move(spam, "Junk" if self._user.corrects else "Trash")
            self.counts["corrections"] += len(spam) * self._user.corrects


def _live(
    bench: Bench, client: Any, options: AccountOptions, mail: list[Labelled], user: _User
) -> Counter[str]:
    month, start = _Month(client, mail, user), time.time()
    with (
        mock.patch.object(time, "time", return_value=start) as clock,
        Filter.open(bench.folder("month")) as learner,
        open_watcher(learner, options, False, lambda _: None, print) as watcher,
    ):
        watcher.scan()
        for day in range(_DAYS - 5 if bench.quick else 0, _DAYS):
            for step in month.deliver, month.read_mail:
                clock.return_value += DAY / 2
                step(day)
                watcher.scan()
        truth = {Lesson(it.message, None).identity: it.spam for it in mail}
        for identity, spam in learner.labels_of(truth).items():
            month.counts[f"wrongly {'spam' if spam else 'good'}"] += spam != truth[identity]
    return month.counts


def run(bench: Bench) -> None:
    if not bench.program("dovecot"):
        return
    rows = []
    with running_dovecot() as (server, password):
        for corpus, seed in islice(_CORPORA.items(), 1 if bench.quick else None):
            ordered = read_corpus(bench.corpus(corpus)).in_order(seed)
            mail = list(islice(ordered, bench.scaled(_MESSAGES)))
            most_lost = 0
            for number, user in enumerate(_USERS):
                options = AccountOptions(
                    f"imap://{corpus}-{number}@127.0.0.1:{server.port}",
                    file_spam=True,
                    learn_after=user.learn_after,
                    typed_password=password,
                    tls=False,
                )
                with IMAPClient("127.0.0.1", server.port, ssl=False) as client:
                    client.login(f"{corpus}-{number}", password)
                    counts = _live(bench, client, options, mail, user)
                if user.corrects:
                    most_lost = counts["good filed week"]
                met = 2 * counts["spam filed week"] >= counts["spam week"]
                met &= counts["good filed week"] <= most_lost and not counts["wrongly good"]
                shares = (
                    f"{counts[f'{kind} filed {span}']} of {counts[f'{kind} {span}']:,}"
                    for kind, span in (("spam", "week"), ("good", "week"), ("good", "month"))
                )
                mistakes = f"{counts['wrongly good']}, {counts['wrongly spam']}"
                target = None if user.corrects else outcome(met)
                rows.append(
                    (corpus, user.name, str(counts["corrections"]), *shares, mistakes, target)
                )
    titles = ["Corpus", "User", "Corrections", "Missed spam filed, last week"]
    titles += ["Good mail filed, last week", "All month", "Wrongly learned as good, spam", "Target"]
    note = (
        f"{bench.scaled(_MESSAGES):,} messages in {_DAYS} days. The provider puts 70% of the spam "
        "and 0.5% of the good mail in Junk, and the counts are of the rest. The target is half of "
        "that spam, no more good mail lost than with `never`, and no spam learned as good."
    )
    print_table("Learning without being told", titles, rows, note)
