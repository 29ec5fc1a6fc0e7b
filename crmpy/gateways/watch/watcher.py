"""One scan of an account: see what moved, train on it, then record it as done."""

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import blake2b
from typing import NoReturn

from crmpy.batches import batches
from crmpy.database.creation import make_directory
from crmpy.database.files import write_lock
from crmpy.database.lesson import Lesson
from crmpy.errors import DatabaseError, SettingsError, UnavailableError
from crmpy.filter import Filter
from crmpy.gateways.watch import moves
from crmpy.gateways.watch.account import Account, Folder
from crmpy.gateways.watch.options import Options
from crmpy.gateways.watch.roles import Role
from crmpy.gateways.watch.state import Changes, Known, Settled, State
from crmpy.retry import repeat
from crmpy.verdict import SPAM

# How long one half of a move waits for the other. The halves of consecutive scans always meet.
PAIRING_SECONDS = 3600
_BATCH_BYTES = 8 << 20
_LONGEST_PAUSE = 120

Report = Callable[[str], None]


class Watcher:
    def __init__(
        self, account: Account, state: State, spam_filter: Filter, file_spam: bool, report: Report
    ) -> None:
        self._account = account
        self._state = state
        self._filter = spam_filter
        self._file_spam = file_spam
        self._report = report
        self._folders: dict[int, Folder] = {}
        self._done: Counter[str] = Counter()

    def follow(self, interval: float, warn: Report) -> NoReturn:
        """Scan for ever, outlasting any trouble that may pass."""

        def step() -> None:
            self.scan()
            self._account.wait(interval)

        repeat(step, (UnavailableError, DatabaseError, OSError), warn, _LONGEST_PAUSE)

    def scan(self) -> None:
        try:
            self._learn_from_moves()
            # Seen in Junk at once, or a quick move back would pass for never having left.
            if self._file_spam and self._file():
                self._learn_from_moves()
        finally:
            if done := +self._done:
                self._report(", ".join(f"{count} {what}" for what, count in sorted(done.items())))
            self._done.clear()

    def _learn_from_moves(self) -> None:
        now = time.time()
        folders = [folder for folder in self._account.folders() if folder.role != Role.IGNORE]
        first_run = self._state.is_empty()
        records = self._state.match_folders(folders, now)
        self._folders = {known.id: folder for known, folder in zip(records, folders, strict=True)}
        for known in records:
            self._compare(known, self._folders[known.id], now)
        if first_run:
            self._introduce(folders)
        for page in self._state.unsettled():
            self._settle(page, now)
        self._state.expire_departures(now - PAIRING_SECONDS)

    def _introduce(self, folders: Sequence[Folder]) -> None:
        self._report(f"recorded where {self._state.size()} messages are; moves now train")
        for role in (Role.JUNK, Role.UNSURE, Role.TRASH):
            names = ", ".join(folder.name for folder in folders if folder.role == role)
            self._report(f"{role}: {names or f'no folder found; --{role} names one'}")

    def _compare(self, known: Known, folder: Folder, now: float) -> None:
        if folder.stamp is not None and folder.stamp == known.stamp:
            return
        complete = True
        for page in self._state.compare(known, self._account.entries(folder), now):
            entries = {entry.locator: entry for entry in page}
            heads = self._account.heads(folder, list(entries))
            copies = [(entries[locator], *moves.recognise(head)) for locator, head in heads]
            self._state.add(known, copies, now)
            complete &= len(copies) == len(page)
        self._state.mark_scanned(known, folder.stamp if complete else None)

    def _settle(self, page: list[Changes], now: float) -> None:
        settled: list[Settled] = []
        to_learn: dict[Settled, bool] = {}
        to_judge: list[Settled] = []
        for changes in page:
            for departure, arrival in moves.pair(changes.departures, changes.arrivals):
                origin = departure.origin if departure else arrival.role
                move = Settled(arrival, departure, moves.origin_after(origin, arrival.role))
                is_new = not (departure or changes.has_older_copy)
                if departure:
                    spam = moves.label_of_move(origin, arrival.role)
                elif is_new:
                    spam = moves.label_of_newcomer(arrival)
                elif now < arrival.time + PAIRING_SECONDS:
                    continue  # Copied, and perhaps about to be deleted where it was.
                else:
                    spam = None
                if spam is not None:
                    to_learn[move] = spam
                elif is_new and self._needs_verdict(arrival):
                    to_judge.append(move)
                else:
                    settled.append(move)
        settled += self._learn(to_learn)
        settled += self._judge(to_judge)
        self._state.settle(settled)

    def _needs_verdict(self, arrival: moves.Arrival) -> bool:
        may_file = self._file_spam and self._folders[arrival.folder].is_inbox
        return arrival.role == Role.GOOD and (may_file or arrival.tag == "spam")

    def _read(self, wanted: Sequence[Settled]) -> Iterator[tuple[Settled, bytes]]:
        """Mail that has moved on again is left out, and so stays unsettled until the next scan."""
        by_folder: dict[int, dict[bytes, Settled]] = {}
        for move in sorted(wanted, key=lambda move: move.arrival.id):
            by_folder.setdefault(move.arrival.folder, {})[move.arrival.locator] = move
        for folder, located in by_folder.items():
            for locator, message in self._account.messages(self._folders[folder], list(located)):
                yield located[locator], message

    def _learn(self, labels: dict[Settled, bool]) -> list[Settled]:
        """Train, and give the moves whose training is now durable."""
        learned = []
        # Gathered first, so that the database is never locked while a server is slow.
        mail = self._read(list(labels))
        for batch in batches(mail, lambda read: len(read[1]), len(labels), _BATCH_BYTES):
            lessons = [Lesson(message, labels[move]) for move, message in batch if message.strip()]
            self._filter.submit(lessons)
            self._done.update(f"trained as {'spam' if each.spam else 'ham'}" for each in lessons)
            learned += [move for move, _ in batch]
        return learned

    def _judge(self, newcomers: list[Settled]) -> Iterator[Settled]:
        for move, message in self._read(newcomers):
            if self._is_spam(message):
                to_file = self._file_spam and self._folders[move.arrival.folder].is_inbox
                move = move._replace(origin=moves.CONDEMNED, to_file=to_file)
            yield move

    def _is_spam(self, message: bytes) -> bool:
        try:
            return self._filter.classify(message).label == SPAM
        except DatabaseError as error:
            # There may be no database until the first move makes one.
            self._done[f"not judged ({error})"] += 1
            return False

    def _file(self) -> int:
        junk_folders = [folder for folder in self._folders.values() if folder.role == Role.JUNK]
        if not junk_folders:
            raise SettingsError("there is no Junk folder to file spam in: name it with --junk")
        junk = min(junk_folders, key=lambda folder: folder.rank)
        filed = f"filed in {junk.name}"
        for number, folder in self._folders.items():
            for locators in self._state.to_file(number):
                self._done[filed] += self._account.move_unread(folder, locators, junk)
        return self._done[filed]


@contextmanager
def open_watcher(spam_filter: Filter, options: Options, report: Report) -> Iterator[Watcher]:
    """A watcher on its account's state file, which one process holds at a time."""
    account = options.open_account()
    owner = os.fsencode(f"{account.name}\0{spam_filter.user or ''}")
    digest = blake2b(owner, digest_size=8).hexdigest()
    folder = os.path.join(spam_filter.directory, "watch", digest)
    make_directory(spam_filter.directory, folder)
    path = os.path.join(folder, "state.sqlite")
    with write_lock(folder, wait=False) as held, closing(account):
        if not held:
            raise UnavailableError(f"{account.name}: another crmpy watch is already at work on it")
        try:
            with closing(State(path)) as state:
                yield Watcher(account, state, spam_filter, options.file_spam, report)
        except sqlite3.OperationalError as error:
            raise DatabaseError(f"{path}: {error}") from None
        except sqlite3.DatabaseError as error:
            raise DatabaseError(f"{path}: {error}; delete it to start afresh") from None
