"""The ledger's record of trained messages: each one's label and, while there is room, its text."""

from collections.abc import Iterable, Iterator, Sequence
from sqlite3 import Connection, DataError
from typing import NamedTuple

from crmpy.database.batch import NO_TEACHER
from crmpy.database.ledger import patch
from crmpy.database.lesson import Lesson
from crmpy.database.state import Head

# Of each class. At about 70 bytes each, both classes take half of what the mail does by default.
IDENTITIES_KEPT = 1_000_000
# Dropping the oldest scans them all, so it waits until there are 1% too many.
_IDENTITY_SLACK = 1.01
# Below the 999 values that SQLite before 3.32 allows in one statement.
_ASKED_AT_ONCE = 900
# The teacher of the reports that users share, whose text is never evicted.
_REPORTERS = -1

_ENTRIES = "SELECT id, identity, messages.spam, receipt, digest, message FROM messages "


class Label(NamedTuple):
    """`reporter` is the user whose report gave it to the shared model, if one did."""

    spam: bool
    guess: bool = False
    reporter: str | None = None


class TrainedMessage:
    """`message` is None once it has been evicted, or if it is damaged."""

    __slots__ = ("id", "identity", "message", "receipt", "spam")

    def __init__(
        self, id: int, identity: bytes, spam: int, receipt: int, digest: int, message: object
    ) -> None:
        self.id = id
        self.identity = identity
        self.spam = bool(spam)
        self.receipt = receipt
        self.message = message if type(message) is bytes and _digest(message) == digest else None


def _digest(message: bytes) -> int:
    return signed(patch.digest(message))


def signed(word: int) -> int:
    """A 64-bit word in the range of SQLite's integers."""
    return word - (1 << 63)


class Messages:
    """It raises SQLite's errors, which the ledger reports as damage."""

    def __init__(self, sql: Connection, head: Head) -> None:
        self._sql = sql
        self._head = head
        # Rows whose text `kept` withholds, as if it were damaged.
        self.set_aside: set[int] = set()

    def labels(self, identities: Iterable[bytes]) -> dict[bytes, bool]:
        """Whether each is spam, for those that were trained."""
        return {identity: label.spam for identity, label in self.full_labels(identities).items()}

    def full_labels(self, identities: Iterable[bytes]) -> dict[bytes, Label]:
        wanted, found = list(identities), {}
        for start in range(0, len(wanted), _ASKED_AT_ONCE):
            some = wanted[start : start + _ASKED_AT_ONCE]
            query = f"""SELECT identity, spam, guesses.id, reporter FROM messages
                LEFT JOIN guesses USING (id) WHERE identity IN ({",".join("?" * len(some))})"""
            for identity, spam, guess, reporter in self._sql.execute(query, some):
                found[identity] = Label(bool(spam), bool(guess), reporter)
        return found

    def find(self, identity: bytes) -> TrainedMessage | None:
        query = _ENTRIES + "LEFT JOIN contents USING (id) WHERE identity = ?"
        row = self._sql.execute(query, [identity]).fetchone()
        return TrainedMessage(*row) if row else None

    def kept(self) -> Iterator[TrainedMessage]:
        """The messages whose text is kept, in the order of training."""
        for row in self._sql.execute(_ENTRIES + "JOIN contents USING (id) ORDER BY id"):
            entry = TrainedMessage(*row)
            if entry.id in self.set_aside:
                entry.message = None
            yield entry

    def not_kept(self, spam: bool) -> int:
        """How many trained messages of a class could not be learned again."""
        query = "SELECT count(*) FROM contents WHERE spam = ?"
        kept: int = self._sql.execute(query, [spam]).fetchone()[0]
        return max(0, self._head.trained(spam) - kept)

    def kept_lessons(self) -> Iterator[tuple[Lesson, TrainedMessage, Label]]:
        """Those of the kept messages that are whole, each as the lesson that gave its label."""
        guesses = dict(self._sql.execute("SELECT id, reporter FROM guesses"))
        for entry in self.kept():
            if entry.message is not None:
                label = Label(entry.spam, entry.id in guesses, guesses.get(entry.id))
                lesson = Lesson(entry.message, entry.spam, entry.identity, guess=label.guess)
                yield lesson, entry, label

    def add(
        self,
        learned: Sequence[tuple[Lesson, int]],
        teacher: int = NO_TEACHER,
        reporter: str | None = None,
    ) -> None:
        """Keep these new lessons, each with its receipt."""
        if not learned:
            return
        if reporter:
            teacher, self._head.has_shared_reports = _REPORTERS, True
        (last,) = self._sql.execute("SELECT ifnull(max(id), 0) FROM messages").fetchone()
        messages, contents, guesses = [], [], []
        counts, sizes = [0, 0], [0, 0]
        for row, (lesson, receipt) in enumerate(learned, last + 1):
            # sqlite3 is slow to bind a bool.
            spam, message = 1 if lesson.spam else 0, lesson.message
            messages.append((row, lesson.identity, spam, receipt))
            contents.append((row, spam, _digest(message), message, teacher))
            if lesson.guess:
                guesses.append((row, reporter))
            counts[spam] += 1
            sizes[spam] += len(message)
        for label in False, True:
            if counts[label]:
                self._count(label, counts[label])
                self._count_bytes(label, teacher, sizes[label])
        self._sql.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", messages)
        self._sql.executemany("INSERT INTO contents VALUES (?, ?, ?, ?, ?)", contents)
        self._sql.executemany("INSERT INTO guesses VALUES (?, ?)", guesses)

    def confirm(self, row: int, teacher: int) -> None:
        """A guessed label becomes this teacher's own."""
        self._sql.execute("DELETE FROM guesses WHERE id = ?", [row])
        query = "SELECT spam, teacher, length(message) FROM contents WHERE id = ?"
        for spam, before, size in self._sql.execute(query, [row]).fetchall():
            self._count_bytes(spam, before, -size)
            self._count_bytes(spam, teacher, size)
            self._sql.execute("UPDATE contents SET teacher = ? WHERE id = ?", [teacher, row])

    def drop(self, entry: TrainedMessage) -> None:
        self._drop(entry.id)
        self._count(entry.spam, -1)

    def reidentify(self, older: bytes, identity: bytes) -> None:
        query = "UPDATE messages SET identity = ? WHERE identity = ?"
        self._sql.execute(query, [identity, older])

    def replace_text(self, row: int, message: bytes) -> None:
        query = "SELECT spam, teacher, ? - length(message) FROM contents WHERE id = ?"
        self._count_bytes(*self._sql.execute(query, [len(message), row]).fetchone())
        query = "UPDATE contents SET digest = ?, message = ? WHERE id = ?"
        self._sql.execute(query, [_digest(message), message, row])

    def set_receipts(self, receipts: dict[int, int]) -> None:
        rows = zip(receipts.values(), receipts, strict=True)
        self._sql.executemany("UPDATE messages SET receipt = ? WHERE id = ?", rows)

    def keep_only(self, receipts: dict[int, int]) -> None:
        """Keep the messages with these ids, under their new receipts, and no others."""
        head = self._head
        head.spam = head.ham = head.spam_unlisted = head.ham_unlisted = 0
        for row, spam in self._sql.execute("SELECT id, spam FROM messages").fetchall():
            if row in receipts:
                self._count(spam, 1)
            else:
                self._drop(row)
        self.set_receipts(receipts)

    def evict(self, byte_limit: int) -> None:
        """Drop the oldest text of whichever class has more, and in it of whoever taught most.

        So a flood pushes out only its own, and a rebuild still sees everyone's mail.
        """
        head = self._head
        query = "SELECT total(bytes) FROM shares WHERE spam AND teacher = ?"
        (reports,) = self._sql.execute(query, [_REPORTERS]).fetchone()
        while head.kept_spam_bytes - reports + head.kept_ham_bytes > byte_limit:
            spam = head.kept_spam_bytes - reports > head.kept_ham_bytes
            query = "SELECT min(id) FROM contents WHERE spam = ? AND teacher = ?"
            (oldest,) = self._sql.execute(query, [spam, self._main_teacher(spam)]).fetchone()
            if not oldest:
                raise DataError("it holds less mail than it counts")
            self._drop_text(oldest)
        if head.spam - head.spam_unlisted > IDENTITIES_KEPT * _IDENTITY_SLACK:
            head.spam_unlisted = head.spam - self._drop_oldest_identities(True)
        if head.ham - head.ham_unlisted > IDENTITIES_KEPT * _IDENTITY_SLACK:
            head.ham_unlisted = head.ham - self._drop_oldest_identities(False)

    def _main_teacher(self, spam: bool) -> int:
        """Only named teachers have a row in `shares`: the rest of the class is nobody's."""
        query = """SELECT teacher, max(bytes * (teacher != ?)), total(bytes)
            FROM shares WHERE spam = ?"""
        teacher, most, named = self._sql.execute(query, [_REPORTERS, spam]).fetchone()
        kept = self._head.kept_spam_bytes if spam else self._head.kept_ham_bytes
        return int(teacher) if most and most > kept - named else NO_TEACHER

    def _drop_oldest_identities(self, spam: bool) -> int:
        """Gives the number that are left."""
        rows = self._sql.execute("SELECT id FROM messages WHERE spam = ? ORDER BY id", [spam])
        listed = [row for (row,) in rows]
        for row in listed[:-IDENTITIES_KEPT]:
            self._drop(row)
        return min(len(listed), IDENTITIES_KEPT)

    def _drop(self, row: int) -> None:
        self._drop_text(row)
        self._sql.execute("DELETE FROM messages WHERE id = ?", [row])

    def _drop_text(self, row: int) -> None:
        query = "SELECT spam, teacher, -length(message) FROM contents WHERE id = ?"
        if found := self._sql.execute(query, [row]).fetchone():
            self._sql.execute("DELETE FROM contents WHERE id = ?", [row])
            self._count_bytes(*found)

    def _count(self, spam: bool, messages: int) -> None:
        if spam:
            self._head.spam += messages
        else:
            self._head.ham += messages

    def _count_bytes(self, spam: bool, teacher: int, size: int) -> None:
        if spam:
            self._head.kept_spam_bytes += size
        else:
            self._head.kept_ham_bytes += size
        if teacher != NO_TEACHER:
            self._sql.execute(
                "INSERT INTO shares VALUES (?, ?, ?) "
                "ON CONFLICT (spam, teacher) DO UPDATE SET bytes = bytes + excluded.bytes",
                [spam, teacher, size],
            )
            if size < 0:
                query = "DELETE FROM shares WHERE spam = ? AND teacher = ? AND bytes <= 0"
                self._sql.execute(query, [spam, teacher])
