"""The one transaction that every training goes through.

The model learns on a private copy of its files. What changed is committed to the ledger together
with the messages, and only then written to the files that readers map.
"""

from __future__ import annotations

import mmap
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from crmpy import engines
from crmpy.batches import batches
from crmpy.database import creation, journal, recovery
from crmpy.database.configuration import load_settings
from crmpy.database.files import map_file, replace_file, write_lock
from crmpy.database.ledger import DamagedLedger, Ledger
from crmpy.database.lesson import FORGOTTEN, KNOWN, LEARNED, RELABELLED, UNKNOWN, Lesson
from crmpy.database.location import has_ledger, user_directory
from crmpy.database.model import layer_recipe, map_images, open_model, with_recipe
from crmpy.database.state import PUBLISHING, UNSYNCED, Head, State, read_state, write_state
from crmpy.errors import DatabaseError
from crmpy.settings import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Images, Model

# A bulk run lets other trainers in between batches.
BATCH_LESSONS = 8192
BATCH_BYTES = 32 << 20


def in_batches(lessons: Iterable[Lesson]) -> Iterator[list[Lesson]]:
    return batches(lessons, lambda lesson: len(lesson.message), BATCH_LESSONS, BATCH_BYTES)


def lessons_in(snapshot: str) -> Iterator[Lesson]:
    """The mail that a snapshot keeps, oldest first."""
    folder, name = os.path.split(snapshot)
    with Ledger(folder, name=name) as ledger:
        for entry in ledger.kept_entries():
            if entry.message is not None:
                yield Lesson(entry.message, entry.spam, entry.identity)


def teach(model: Model, ledger: Ledger, lessons: Sequence[Lesson]) -> Counter[str]:
    """The model and the ledger each work through long runs, which is faster than taking turns."""
    outcomes: Counter[str] = Counter()
    labels = {lesson.identity: ledger.label(lesson.identity) for lesson in lessons}
    learned: list[tuple[Lesson, int]] = []
    for lesson in lessons:
        label, labels[lesson.identity] = labels[lesson.identity], lesson.spam
        if label == lesson.spam:
            outcomes[UNKNOWN if label is None else KNOWN] += 1
            continue
        if label is not None:
            # The entry to undo may be among those still waiting.
            ledger.add(learned)
            learned, entry = [], ledger.find(lesson.identity)
            if not entry:
                raise DamagedLedger(ledger.path, "it lists a message that it does not hold")
            model.unlearn(entry.message or lesson.message, entry.spam, entry.receipt)
            ledger.drop(entry)
        if lesson.spam is None:
            outcomes[FORGOTTEN] += 1
        else:
            learned.append((lesson, model.learn(lesson.message, lesson.spam)))
            outcomes[LEARNED if label is None else RELABELLED] += 1
    ledger.add(learned)
    return outcomes


class Trainer:
    """The writer of a database, or of one user's layer. It creates what is not there yet."""

    def __init__(self, root: str, user: str | None = None) -> None:
        self._root = root
        self.directory = user_directory(root, user)
        self._is_layer = self.directory != root
        # What this trainer last left on disk. While that stands, so does its private copy.
        self._state: State | None = None
        self._published: Images = {}
        self._private: Images = {}

    def apply(self, lessons: Sequence[Lesson], position: str | None = None) -> Counter[str]:
        """Apply all the lessons, durably, or none. `position` is recorded with them."""
        with self._transaction() as (ledger, shared):
            head = ledger.head
            settings = load_settings(self._root, (shared or head).recipe)
            if shared:
                settings = with_recipe(settings, head.recipe)
            below = map_images(self._root, shared.files) if shared else None
            before, self._state = self._state, None
            model = open_model(self.directory, settings, self._private, below)
            outcomes = teach(model, ledger, lessons)
            changed = outcomes.keys() - {KNOWN, UNKNOWN}
            if not changed and position in (None, head.position):
                self._state = before
                return outcomes
            head.trained_at = time.time() if changed else head.trained_at
            head.position = position or head.position
            ledger.evict(settings.ledger_megabytes << 20)
            self._state = self._commit(ledger)
        return outcomes

    def snapshot(self, path: str) -> None:
        """Copy the whole database, as one file, to `path`."""
        with self._transaction() as (ledger, _):
            replace_file(path, map_file(ledger.path))

    def restore(self, path: str) -> None:
        """Become the database that `snapshot` saved, dropping all that was here."""
        from crmpy.database.restore import restore

        creation.make_directory(self._root, self.directory if self._is_layer else None)
        with write_lock(self.directory):
            restore(self.directory, path)

    def close(self) -> None:
        """Flush the mapped files, which spares later readers from verifying them."""
        if self._state and self._state.phase == UNSYNCED and os.path.isdir(self.directory):
            with write_lock(self.directory):
                if self._still_stands():
                    recovery.settle(self.directory, self._state.head)
        self._state, self._published, self._private = None, {}, {}

    @contextmanager
    def _transaction(self) -> Iterator[tuple[Ledger, Head | None]]:
        """The locked and recovered ledger, and the head of the shared one if this is a layer."""
        with ExitStack() as held:
            creation.make_directory(self._root)
            held.enter_context(write_lock(self._root))
            shared = recipe = None
            if self._is_layer:
                with self._ledger(self._root, None) as below:
                    state = read_state(self._root)
                    if not state or state.phase == PUBLISHING or state.touched(self._root):
                        recovery.recover(self._root, below)
                    shared, recipe = below.head, layer_recipe(below.head.recipe)
                creation.make_directory(self._root, self.directory)
                held.enter_context(write_lock(self.directory))
            ledger = held.enter_context(self._ledger(self.directory, recipe))
            if recipe and ledger.head.recipe != recipe:
                raise DatabaseError(f"{self.directory}: a rebuild did not finish; run it again")
            self._attach(ledger)
            creation.cache_settings(self._root)
            yield ledger, shared

    @contextmanager
    def _ledger(self, directory: str, layer: Recipe | None) -> Iterator[Ledger]:
        # Wrong settings must stop us before any file is made.
        recipe = layer or (None if has_ledger(directory) else load_settings(directory).recipe)
        with Ledger(directory, create=True) as ledger:
            if ledger.blank:
                recipe = recipe or load_settings(directory).recipe
                creation.begin(directory, ledger, recipe, layer=bool(layer))
                self._state = None
            yield ledger

    def _still_stands(self) -> bool:
        now = read_state(self.directory)
        ours = now and self._state and now.mark == self._state.mark
        return bool(now and ours and not now.touched(self.directory))

    def _attach(self, ledger: Ledger) -> None:
        head = ledger.head
        unbroken = self._state and self._state.head.sequence == head.sequence
        # `crm` writes through a mapping, which need not move a file's time stamp.
        if unbroken and self._still_stands() and not engines.has_outside_writers(head.recipe):
            return
        self._state = recovery.recover(self.directory, ledger)
        self._published = map_images(self.directory, head.files)
        self._private = map_images(self.directory, head.files, mmap.ACCESS_COPY)

    def _commit(self, ledger: Ledger) -> State:
        head = ledger.head
        if journal.checkpoint_is_due(ledger):
            journal.checkpoint(ledger, self._published)
        changed = journal.record_changes(ledger, self._published, self._private)
        with ExitStack() as held:
            files = {
                name: held.enter_context(open(os.path.join(self.directory, name), "r+b"))
                for name in changed
            }
            ledger.commit()
            write_state(self.directory, PUBLISHING, head)
            # Not through a mapping, where a full disk is SIGBUS rather than an error.
            for name, spans in changed.items():
                image = memoryview(self._private[name])
                for start, end in spans:
                    while start < min(end, len(image)):
                        start += os.pwrite(files[name].fileno(), image[start:end], start)
        state = write_state(self.directory, UNSYNCED, head)
        # Left unsynced, a power cut in CRM114's files would pass for a write by CRM114.
        return (
            recovery.settle(self.directory, head)
            if engines.has_outside_writers(head.recipe)
            else state
        )
