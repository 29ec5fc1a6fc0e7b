"""The one transaction that every training goes through.

The model learns on a private copy of its files. What changed is committed to the ledger together
with the messages, and only then written to the files that readers map.

A layer's trainer only reads the shared model, and takes no lock on it. So users wait neither for
each other nor for a rebuild. If a commit lands meanwhile, the layer learns over a mixture of two
neighbouring states, which does no harm.
"""

from __future__ import annotations

import mmap
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from crmpy.database.batch import REMEMBERED, Batch
from crmpy.database.configuration import fresh_cache, load_settings
from crmpy.database.files import make_directory, map_file, replace_file, write_lock
from crmpy.database.ledger import journal, recovery
from crmpy.database.ledger.file_policy import policy_for
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.location import LEDGER, has_ledger, user_directory
from crmpy.database.model import SharedModel, map_found, map_images, open_model
from crmpy.database.read.committed import CommittedFiles
from crmpy.database.site import reporting
from crmpy.database.state import PUBLISHING, UNSYNCED, StateFile, read_state, write_state
from crmpy.database.upgrade import has_old_model, is_outdated, keeps_all_mail, upgrade
from crmpy.database.write import creation
from crmpy.database.write.guard import UNGUARDED, TrainingGuard
from crmpy.database.write.plan import NO_CHANGE
from crmpy.database.write.teaching import teach
from crmpy.errors import CrmpyError
from crmpy.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Images

# An upgrade writes the model to the ledger, to SQLite's journal and to the new files.
_MODELS_WRITTEN_BY_UPGRADE = 3


def try_to_upgrade(root: str, user: str | None) -> bool:
    """Upgrade the database, then this user's layer. False if that cannot be done right now."""
    try:
        for name in (None, user) if user else (None,):
            files = CommittedFiles(directory := user_directory(root, name))
            if not (files.head and is_outdated(files.head, files.images)):
                continue
            disk = os.statvfs(directory)
            # Or every delivery would try again, and fill a disk that the mail needs.
            needed = _MODELS_WRITTEN_BY_UPGRADE * sum(map(len, files.images.values()))
            if disk.f_bavail * disk.f_frsize < needed:
                return False
            if not os.access(os.path.join(directory, LEDGER), os.W_OK):
                return False
            with closing(Trainer(root, name, wait=False)) as trainer:
                trainer.apply(Batch())
    except (CrmpyError, OSError):
        return False
    return True


def _write_spans(descriptor: int, image: memoryview, spans: journal.Spans) -> None:
    for start, end in spans:
        while part := image[start:end]:
            start += os.pwrite(descriptor, part, start)


class Trainer:
    """The writer of a database, or of one user's layer. It creates or upgrades as needed.

    Without `wait`, it raises BlockingIOError when another writer is at work.
    """

    def __init__(self, root: str, user: str | None = None, wait: bool = True) -> None:
        self._root = root
        self._wait = wait
        self.user = user
        self.directory = user_directory(root, user)
        # The state that this trainer last wrote. Its private copy is valid until another writes.
        self._state: StateFile | None = None
        self._published: Images = {}
        self._private: Images = {}

    def apply(
        self,
        batch: Batch,
        position: str | None = None,
        cores: int = 1,
        guard: TrainingGuard = UNGUARDED,
    ) -> Counter[str]:
        """Apply all of the batch, durably, or none. `position` is recorded with it."""
        with self._transaction() as (ledger, settings, shared):
            head = ledger.head
            before, self._state = self._state, None
            below = shared.images if shared else None
            model = open_model(self.directory, settings, self._private, below)
            outcomes = teach(model, ledger, batch, cores, guard)
            if ledger.has_changes() or position not in (None, head.position):
                if outcomes.keys() - NO_CHANGE - {REMEMBERED}:
                    head.trained_at = time.time()
                head.position = position or head.position
                if shared:
                    reporting.report_spam(ledger, shared)
                ledger.messages.evict(settings.ledger_megabytes << 20)
                if head.files:  # A new database is committed as the transaction ends.
                    before = self._commit(ledger)
            self._state = before
            if self.user:  # Even with no change: an earlier try may have been cut short here.
                reporting.publish_reports(self._root, self.user, ledger)
        return outcomes

    def save_copy(self, path: str) -> None:
        """Copy the whole database, as one file, to `path`."""
        if not has_ledger(self.directory):
            self.apply(Batch())
        with self._transaction() as (ledger, _, _):
            replace_file(path, map_file(ledger.path))

    def flush(self) -> None:
        """Sync the mapped files, which spares later readers from verifying them."""
        if self._state and self._state.phase == UNSYNCED and os.path.isdir(self.directory):
            # If another writer is at work, it will sync them.
            with write_lock(self.directory, wait=False) as locked:
                if locked and self._is_unchanged_on_disk():
                    self._state = recovery.sync_model(self.directory, self._state.head)

    def close(self) -> None:
        self.flush()
        self._state, self._published, self._private = None, {}, {}

    @contextmanager
    def _transaction(self) -> Iterator[tuple[Ledger, Settings, SharedModel | None]]:
        """The ledger, locked, recovered and upgraded; its settings; and what a layer lies over."""
        if self.user and not os.path.isdir(self.directory):
            self._shared_model().layer_settings()  # Refuses a kind that has no layers.
        make_directory(self._root, self.directory if self.user else None)
        with write_lock(self.directory, self._wait) as locked:
            if not locked:
                raise BlockingIOError
            shared = self._shared_model() if self.user else None
            if not (shared or has_ledger(self._root)):
                # Wrong settings must stop us before any file is made.
                settings = load_settings(self._root)
                if not map_found(self._root, settings.recipe):
                    with creation.new_database(self._root, settings.recipe) as (ledger, images):
                        self._state, self._private = None, images
                        yield ledger, settings, None
                    return
            with Ledger(self.directory, create=True) as ledger:
                settings = self._prepare(ledger, shared)
                yield ledger, settings, shared

    def _shared_model(self) -> SharedModel:
        files = CommittedFiles(self._root)
        if not files.head or is_outdated(files.head, files.images):
            with closing(Trainer(self._root, wait=self._wait)) as trainer:
                trainer.apply(Batch())
            files = CommittedFiles(self._root)
        assert files.head, "its trainer has just committed it"
        settings = load_settings(self._root, files.head.recipe, files.head.replacing)
        if fresh_cache(self._root):
            with write_lock(self._root, wait=False) as locked:
                if locked:
                    creation.cache_settings(self._root)
        return SharedModel(self._root, settings, files.images)

    def _prepare(self, ledger: Ledger, shared: SharedModel | None) -> Settings:
        if ledger.blank:
            recipe = (shared.layer_settings() if shared else load_settings(self._root)).recipe
            creation.begin(self.directory, ledger, recipe, layer=bool(shared))
            self._state = None
        self._attach(ledger)
        head = ledger.head
        settings = shared.layer_settings() if shared else load_settings(self._root, head.recipe)
        sequence = head.sequence
        awaits_rebuild = shared and head.recipe != settings.recipe
        if awaits_rebuild or is_outdated(head, self._published):
            # The imports would add 10 ms to all training.
            from crmpy.database.upgrade.screening import set_aside_harmful_mail
            from crmpy.database.write.relearning import relearn

            set_aside_harmful_mail(ledger, settings)
            if awaits_rebuild or (has_old_model(head, self._published) and keeps_all_mail(ledger)):
                relearn(self.directory, ledger, settings, shared)
            else:
                upgrade(self.directory, ledger, settings, shared)
        if head.sequence != sequence:
            self._state = None
            self._attach(ledger)
        if not shared:
            creation.cache_settings(self._root)
        return settings

    def _is_unchanged_on_disk(self) -> bool:
        now = read_state(self.directory)
        ours = now and self._state and now.mark == self._state.mark
        return bool(now and ours and not now.touched(self.directory))

    def _attach(self, ledger: Ledger) -> None:
        head = ledger.head
        unbroken = self._state and self._state.head.sequence == head.sequence
        if unbroken and self._is_unchanged_on_disk() and policy_for(head.recipe).stamps_show_writes:
            return
        self._state = recovery.recover(self.directory, ledger)
        self._published = map_images(self.directory, head.files)
        self._private = map_images(self.directory, head.files, mmap.ACCESS_COPY)

    def _commit(self, ledger: Ledger) -> StateFile:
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
            # Through a mapping, a full disk would be SIGBUS rather than an error.
            for name, spans in changed.items():
                _write_spans(files[name].fileno(), memoryview(self._private[name]), spans)
        state = write_state(self.directory, UNSYNCED, head)
        if policy_for(head.recipe).synced_at_each_commit:
            return recovery.sync_model(self.directory, head)
        return state
