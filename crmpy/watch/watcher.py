"""One scan of an account: see what moved, train on it, then record it as done."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NoReturn

from crmpy.accounts.account import Account, Folder, MessageRef, Refused
from crmpy.accounts.roles import CHOSEN_RANK, Role
from crmpy.batches import batches
from crmpy.database.lesson import Lesson
from crmpy.errors import DatabaseError, UnavailableError
from crmpy.filter import Filter
from crmpy.mail.identity.correspondents import sent_digests
from crmpy.retry import repeat
from crmpy.watch import moves
from crmpy.watch.filing import Filer, folders_to_file_in
from crmpy.watch.index import PAGE, Index, IndexedFolder
from crmpy.watch.index_file import IndexFile, database_errors
from crmpy.watch.moves import PAIRING_SECONDS, Changes, Move, Trust
from crmpy.watch.options import Options

# People rescue good mail from Junk a message or a thread at a time, and empty it by the dozen.
MOST_RESCUED_AT_ONCE = 5
_MOST_SKIPS_NAMED = 20
_BATCH_BYTES = 8 << 20
_LONGEST_PAUSE = 120

Report = Callable[[str], None]


class Watcher:
    def __init__(
        self,
        account: Account,
        index_file: IndexFile,
        spam_filter: Filter,
        options: Options,
        report: Report,
        warn: Report,
    ) -> None:
        self._account = account
        self._index_file = index_file
        self._filter = spam_filter
        self._options = options
        self._report = report
        self._warn = warn
        self._folders: dict[int, Folder] = {}
        self._done: Counter[str] = Counter()

    @property
    def _index(self) -> Index:
        return Index(self._index_file.sql)

    def follow(self) -> NoReturn:
        """Scan for ever, outlasting any trouble that may pass."""

        def step() -> None:
            self.scan()
            self._account.wait(self._options.interval)

        repeat(step, (UnavailableError, DatabaseError, OSError), self._warn, _LONGEST_PAUSE)

    def scan(self) -> None:
        self._index_file.follow_restore()
        try:
            with database_errors(self._index_file.path):
                # Filed mail is seen in Junk at once, or a quick move back would go unnoticed.
                if self._pass_over_folders():
                    self._pass_over_folders()
                self._name_skipped()
        finally:
            if done := +self._done:
                self._report(", ".join(f"{count} {what}" for what, count in sorted(done.items())))
            self._done.clear()

    def _pass_over_folders(self) -> bool:
        """Whether any mail was filed."""
        now, index, filed_roles = time.time(), self._index, self._options.filed_roles
        folders = folders_to_file_in(self._account, filed_roles)
        folders = [folder for folder in folders if folder.role != Role.IGNORE]
        first_run = index.is_empty()
        index.drop_explained_departures()
        records = index.match_folders(folders, now)
        self._folders = {known.id: folder for known, folder in zip(records, folders, strict=True)}
        for known, folder in zip(records, folders, strict=True):
            if folder.generation is not None and (not folder.stamp or folder.stamp != known.stamp):
                with self._skipping(folder):
                    self._compare(known, folder, now)
        if first_run:
            self._introduce(folders)
        filer = Filer(self._account, index, self._filter, self._folders, filed_roles, self._done)
        trust = self._trust(now)
        for page in index.unsettled(now):
            self._settle(page, trust, filer, now)
        filer.file_waiting()
        index.expire(now)
        return filer.has_filed

    @contextmanager
    def _skipping(self, folder: Folder) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self._account.skipped[folder.name] = str(refusal)

    def _name_skipped(self) -> None:
        skipped = self._account.skipped
        new = self._index.unreported(skipped, time.time())
        for what in new[:_MOST_SKIPS_NAMED]:
            self._warn(f"skipped {what}: {skipped[what]}")
        if unnamed := new[_MOST_SKIPS_NAMED:]:
            self._warn(f"skipped {len(unnamed)} more")
        skipped.clear()

    def _introduce(self, folders: Sequence[Folder]) -> None:
        self._report(f"recorded where {self._index.size()} messages are; moves now train")
        for role in (Role.JUNK, Role.UNSURE, Role.TRASH):
            names = ", ".join(folder.name for folder in folders if folder.role == role)
            self._report(f"{role}: {names or f'no folder found; --{role} names one'}")

    def _compare(self, known: IndexedFolder, folder: Folder, now: float) -> None:
        complete = True
        for page in self._index.compare(known, self._account.listing(folder), now):
            complete &= self._record(known, folder, page, now) == len(page)
        self._index.mark_scanned(known, folder.stamp if complete else None)

    def _record(
        self, known: IndexedFolder, folder: Folder, new: list[MessageRef], now: float
    ) -> int:
        """Add messages to the index, and count those that could be read."""
        refs = {ref.locator: ref for ref in new}
        copies = []
        contacts: list[int] = []
        try:
            for locator, head in self._account.heads(folder, list(refs)):
                contacts += sent_digests(head) if folder.role == Role.SENT else ()
                copies.append((refs[locator], *moves.recognise(head)))
        finally:
            # Also after a failure, so as to get somewhere with a server that keeps hanging up.
            if contacts:
                self._filter.remember_contacts(contacts)
            self._index.add(known, copies, now)
        return len(copies)

    def _trust(self, now: float) -> Trust:
        good = {number: it for number, it in self._folders.items() if it.role == Role.GOOD}
        return Trust(
            {number for number, it in good.items() if it.is_inbox or it.rank == CHOSEN_RANK},
            any(folder.role == Role.TRASH for folder in self._folders.values()),
            self._index.leaving_junk(now) > MOST_RESCUED_AT_ONCE,
        )

    def _settle(self, page: list[Changes], trust: Trust, filer: Filer, now: float) -> None:
        idle: list[Move] = []
        to_learn: list[Move] = []
        to_judge: list[Move] = []
        for changes in page:
            is_new = not (changes.departures or changes.has_older_copy)
            for departure, arrival in moves.pair(changes, trust.surely_good):
                if departure:
                    move = moves.interpret(changes, departure, arrival, trust)
                elif changes.has_older_copy and now < arrival.time + PAIRING_SECONDS:
                    continue  # Copied, and perhaps about to be deleted where it was.
                else:
                    spam = moves.label_of_newcomer(arrival) if is_new else None
                    move = Move(changes.fingerprint, arrival, None, arrival.role, spam)
                if move.spam is not None:
                    to_learn.append(move)
                else:
                    (to_judge if is_new and filer.needs_verdict(arrival) else idle).append(move)
        for batch in self._read_in_batches(to_learn):
            idle += self._learn(batch)
        self._index.settle(idle)
        for batch in self._read_in_batches(to_judge):
            filer.judge(batch)

    def _read_in_batches(self, wanted: Sequence[Move]) -> Iterator[list[tuple[Move, bytes]]]:
        """Gathered first, so that the database is never locked while a server is slow."""
        return batches(self._read(wanted), lambda read: len(read[1]), PAGE, _BATCH_BYTES)

    def _read(self, wanted: Sequence[Move]) -> Iterator[tuple[Move, bytes]]:
        """Mail that has moved on again is left out, and so stays unsettled until the next scan."""
        by_folder: dict[int, dict[bytes, Move]] = {}
        for move in sorted(wanted, key=lambda move: move.arrival.id):
            by_folder.setdefault(move.arrival.folder, {})[move.arrival.locator] = move
        for number, located in by_folder.items():
            if (folder := self._folders[number]).generation is not None:
                with self._skipping(folder):
                    for locator, message in self._account.messages(folder, list(located)):
                        yield located[locator], message

    def _learn(self, batch: Sequence[tuple[Move, bytes]]) -> list[Move]:
        """Train, and give the moves, whose training is now durable."""
        lessons = [Lesson(message, move.spam) for move, message in batch if message.strip()]
        self._filter.submit(lessons)
        self._done.update(f"trained as {'spam' if each.spam else 'ham'}" for each in lessons)
        return [move for move, _ in batch]


@contextmanager
def open_watcher(
    spam_filter: Filter, options: Options, report: Report, warn: Report
) -> Iterator[Watcher]:
    with (
        closing(options.open_account(warn, 360)) as account,
        closing(IndexFile(spam_filter.directory, account.name, spam_filter.user)) as index_file,
    ):
        yield Watcher(account, index_file, spam_filter, options, report, warn)
