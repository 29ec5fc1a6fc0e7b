"""Labelled mail: a TREC index, a folder of spam and ham folders, or a user's own mailboxes."""

import os
import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from crmpy.errors import InputError
from crmpy.mail.stores.mailboxes import STANDARD_INPUT, OnSkip, list_files, read_file
from crmpy.mail.stores.skips import LARGEST_MESSAGE, Unusable, failure, too_large

_INDEX_PLACES = ("full/index", "index")
_INDEX_LINE = re.compile(r"(spam|ham)[ \t]+([^\0]+)", re.IGNORECASE)
_LONGEST_LINE = 8192
# Such as spam, spam_2, 20030228_easy_ham, known_good and ham.mbox.gz.
_CLASS_NAME = re.compile(
    r"(?:\d+_)?(?:easy_|hard_|known_)?(?:(spam|junk)|ham|good|nonspam)(?:[_-]?\d+)?(?:\.mbox)?(?:\.gz)?",
    re.IGNORECASE,
)
_ENRON_NAME = re.compile(r"(\d+)\..*\.(?:spam|ham)\.txt")
# SpamAssassin's folders each hold the shell commands that named their files.
_NOT_MAIL = "cmds"


class Labelled(NamedTuple):
    """`source` often gives the label away, so it must never reach a classifier."""

    source: str
    message: bytes
    spam: bool


class Corpus:
    """Labelled messages, read from disk anew on each pass. `labels` is True for spam."""

    def __init__(
        self, name: str, labels: Sequence[bool], read: Callable[[], Iterator[Labelled]]
    ) -> None:
        self.name = name
        self.labels = labels
        self._read = read

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Labelled]:
        return self._read()

    def readable(self, on_skip: OnSkip) -> Iterator[Labelled]:
        """The messages in their own order, passing over a file that cannot be read."""
        return iter(self)

    def in_order(self, seed: int | None) -> Iterator[Labelled]:
        """The messages after a shuffle, or in their own order for None."""
        if seed is None:
            return iter(self)
        messages = list(self)
        return (messages[place] for place in shuffled(len(messages), seed))


class _FileCorpus(Corpus):
    """One message a file, so that even a shuffled pass holds one message at a time."""

    def __init__(self, name: str, files: Sequence[tuple[str, bool]]) -> None:
        super().__init__(name, [spam for _, spam in files], lambda: self.in_order(None))
        self._files = files

    def in_order(self, seed: int | None) -> Iterator[Labelled]:
        return _labelled(
            (self._files[place] for place in shuffled(len(self), seed)), _raise_on_failure
        )

    def readable(self, on_skip: OnSkip) -> Iterator[Labelled]:
        return _labelled(self._files, on_skip)


def _labelled(files: Iterable[tuple[str, bool]], on_skip: OnSkip) -> Iterator[Labelled]:
    for path, spam in files:
        try:
            with open(path, "rb") as file:
                if os.fstat(file.fileno()).st_size > LARGEST_MESSAGE:
                    raise too_large()
                message = file.read()
        except (OSError, InputError) as error:
            on_skip(path, failure(error))
        else:
            yield Labelled(path, message, spam)


def shuffled(count: int, seed: int | None) -> list[int]:
    """The places 0 to count - 1 as "seed N" orders them; None leaves them in order."""
    places = list(range(count))
    if seed is not None:
        random.Random(seed).shuffle(places)
    return places


def _raise_on_failure(source: str, why: str) -> None:
    """Leave out what is not mail without a word, but stop at mail that cannot be read."""
    if isinstance(why, Unusable):
        raise InputError(f"{source}: {why}")


def _ignore_skip(source: str, why: str) -> None:
    """For a second pass, since the first has reported every skip."""


def read_corpus(path: str | os.PathLike[str], on_skip: OnSkip = _raise_on_failure) -> Corpus:
    """The corpus at `path`. A bad layout or index raises here, before any message is given."""
    root = Path(path)
    name = root.resolve().name
    if not root.is_dir():
        return _FileCorpus(os.fspath(path), _index_entries(root))
    for place in _INDEX_PLACES:
        if (root / place).is_file():
            return _FileCorpus(name, _index_entries(root / place))
    spam: list[Path] = []
    ham: list[Path] = []
    for child in sorted(root.iterdir()):
        if found := _CLASS_NAME.fullmatch(child.name):
            (spam if found[1] else ham).append(child)
        elif child.is_dir() or ".mbox" in child.suffixes:
            on_skip(str(child), "its name does not say spam or ham")
    if not spam and not ham:
        raise InputError(
            f"{root}: not a corpus: it has no full/index, and no folder or mbox named spam or ham"
        )
    return read_mailboxes(spam, ham, on_skip, name)


def _index_entries(index: Path) -> list[tuple[str, bool]]:
    entries = []
    with index.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, raw in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            line = raw.strip()
            if not line or line.startswith("#"):
                continue
            where = f"{index}, line {number}"
            if "\0" in line:
                raise InputError(f"{where}: UTF-16 or binary data; an index is plain UTF-8 text")
            if not (found := _INDEX_LINE.fullmatch(line)):
                raise InputError(f"{where}: expected 'spam PATH' or 'ham PATH', not {line[:60]!r}")
            path = os.path.join(index.parent, found[2])
            if not os.path.isfile(path):
                raise InputError(f"{where}: there is no file {path}")
            entries.append((path, found[1].lower() == "spam"))
    if not entries:
        raise InputError(f"{index}: the index lists no messages")
    return entries


def read_mailboxes(
    spam: Sequence[str | os.PathLike[str]],
    ham: Sequence[str | os.PathLike[str]],
    on_skip: OnSkip = _raise_on_failure,
    name: str = "your mailboxes",
) -> Corpus:
    """Two sets of mailboxes, interleaved at random but in the same way each time.

    Each class keeps its own order. Enron-Spam's files are numbered by arrival, and come so.
    """
    files = {True: _mail_files(spam, on_skip), False: _mail_files(ham, on_skip)}
    entries = [(path, label) for label, paths in files.items() for path in paths]
    numbers = [_ENRON_NAME.fullmatch(os.path.basename(path)) for path, _ in entries]
    if entries and all(numbers):
        arrivals = [int(number[1]) for number in numbers if number]
        return _FileCorpus(
            name, [entry for _, entry in sorted(zip(arrivals, entries, strict=True))]
        )
    labels = [label for path, label in entries for _ in read_file(path, on_skip, label)]
    if not labels:
        raise InputError(f"{name}: there are no messages")
    random.Random(0).shuffle(labels)
    return Corpus(name, labels, lambda: _interleaved(labels, files))


def _mail_files(paths: Sequence[str | os.PathLike[str]], on_skip: OnSkip) -> list[str]:
    files = list(list_files(paths, on_skip)) if paths else []
    for path in files:
        if path == STANDARD_INPUT or (os.path.exists(path) and not os.path.isfile(path)):
            raise InputError(f"{path}: a corpus is read twice, so it cannot come from a pipe")
    return [path for path in files if os.path.basename(path) != _NOT_MAIL]


def _interleaved(labels: Iterable[bool], files: dict[bool, list[str]]) -> Iterator[Labelled]:
    def messages_of(label: bool) -> Iterator[Labelled]:
        for path in files[label]:
            for stored in read_file(path, _ignore_skip, label):
                yield Labelled(stored.source, stored.message, label)

    by_label = {label: messages_of(label) for label in files}
    for label in labels:
        # A live mailbox may have shrunk since it was counted.
        if mail := next(by_label[label], None):
            yield mail
