"""Keeping a model open on the latest training and settings, for the database and its users."""

from __future__ import annotations

import os
import time
from _thread import allocate_lock, get_ident

from crmpy import engines
from crmpy.database import configuration
from crmpy.database.last_good import LastGood, file_table
from crmpy.database.location import has_ledger, no_database, user_directory
from crmpy.database.model import layer_recipe, map_found, with_recipe
from crmpy.database.read.committed import CommittedFiles
from crmpy.database.read.snapshot import Snapshot, stamps_in
from crmpy.database.state import hold_commits
from crmpy.errors import CrmpyError, DatabaseError, SettingsError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Answer = TypeVar("Answer")
    # Upgrades the database at this root, then this user's layer. False if that must wait.
    Upgrade = Callable[[str, str | None], bool]

# The second try holds commits back, so more are needed only if one comes before the hold does.
MOST_TRIES = 20
# After an upgrade that could not be made, as on a full disk or with a trainer at work.
UPGRADE_RETRY_SECONDS = 10
# How many layers each reader keeps open. A thread takes the first reader that is free, so the
# later ones see little use. With the shared model, that is 89 models, at a few files each.
LAYERS_KEPT_OPEN = (32, 16, 8, 4, 2) + (1,) * 11


class Readers:
    """Lets threads read side by side, within a bound on open files and memory."""

    def __init__(self, root: str, read_only: bool) -> None:
        self._readers = [(allocate_lock(), Reader(root, it, read_only)) for it in LAYERS_KEPT_OPEN]

    def consult(
        self, user: str | None, ask: Callable[[Snapshot], Answer], upgrade: Upgrade | None
    ) -> Answer:
        for in_use, reader in self._readers:  # noqa: B007
            if in_use.acquire(False):
                break
        else:
            in_use, reader = self._readers[hash((get_ident(),)) % len(self._readers)]
            in_use.acquire()
        try:
            return reader.consult(user, ask, upgrade)
        finally:
            in_use.release()

    def close(self) -> None:
        for in_use, reader in self._readers:
            if in_use.acquire(False):
                reader.close()
                in_use.release()


class Reader:
    """For one thread at a time. With `strict`, it never falls back on the last good settings."""

    def __init__(
        self,
        root: str,
        most_layers: int = 1,
        read_only: bool = False,
        strict: bool = False,
    ) -> None:
        self._last_good = None if strict else LastGood.of(root)
        self._read_only = read_only
        self._root = root
        self._most_layers = most_layers
        self._shared: Snapshot | None = None
        self._layers: dict[str, Snapshot] = {}
        self._upgrade_at = 0.0

    def close(self) -> None:
        self._shared, self._layers = None, {}

    def consult(
        self, user: str | None, ask: Callable[[Snapshot], Answer], upgrade: Upgrade | None = None
    ) -> Answer:
        """What `ask` makes of one committed state; it is asked again if a write came between.

        An older release's database is read as it is, unless `upgrade` is given and succeeds.
        """
        for tried in range(MOST_TRIES):
            used: list[CommittedFiles] = []
            try:
                snapshot = self._open(user, used)
                outdated = snapshot.outdated or (snapshot.below or snapshot).outdated
                if upgrade and outdated and self._try(upgrade, user if snapshot.below else None):
                    snapshot = self._open(user, used := [])
                if not tried:
                    answer = ask(snapshot)
                else:
                    with hold_commits([files.directory for files in used]):
                        if not all(files.unchanged() for files in used):
                            continue
                        answer = ask(snapshot)
                        if all(files.unchanged() for files in used):
                            return answer
            except (CrmpyError, OSError):
                if all(files.unchanged() for files in used):
                    raise
            else:
                if used[0].unchanged() and (len(used) == 1 or used[1].unchanged()):
                    return answer
        raise DatabaseError(f"{self._root}: the model keeps changing; try again")

    def _try(self, upgrade: Upgrade, user: str | None) -> bool:
        """Whether it was tried, which may touch the files even if it fails."""
        may_write = not self._read_only and os.access(self._root, os.W_OK)
        if time.monotonic() < self._upgrade_at or not may_write:
            return False
        if not upgrade(self._root, user):
            self._upgrade_at = time.monotonic() + UPGRADE_RETRY_SECONDS
        return True

    def _open(self, user: str | None, used: list[CommittedFiles]) -> Snapshot:
        shared = self._shared
        if shared and shared.is_latest():
            used.append(shared.files)
        else:
            used.append(
                CommittedFiles(self._root, shared.files if shared else None, self._read_only)
            )
            shared = self._shared = self._open_shared(used[0])
            # Or each layer would keep open the shared files that it was last used with.
            self._layers.clear()
        if not user or not engines.has_layers(shared.settings.recipe):
            return shared
        layer = self._layers.pop(user, None)
        if layer and layer.is_latest():
            used.append(layer.files)
        else:
            directory = user_directory(self._root, user)
            if not has_ledger(directory):
                return shared
            files = CommittedFiles(directory, layer.files if layer else None, self._read_only)
            # While a rebuild is under way, a layer made for the old model is left out.
            if not files.head or files.head.recipe != layer_recipe(shared.settings.recipe):
                return shared
            used.append(files)
            settings = with_recipe(shared.settings, files.head.recipe)
            layer = Snapshot(files, settings, files.images, shared, {})
        self._layers[user] = layer
        if len(self._layers) > self._most_layers:
            del self._layers[next(iter(self._layers))]
        return layer

    def _open_shared(self, files: CommittedFiles) -> Snapshot:
        watched = stamps_in(self._root, configuration.FILES)

        def open_with(table: dict[str, Any]) -> Snapshot:
            if head := files.head:
                found = configuration.settings_from(table, self._root, head.recipe, head.replacing)
                return Snapshot(files, found, files.images, None, watched)
            found = configuration.settings_from(table, self._root)
            images = map_found(self._root, found.recipe)
            if not images and not found.script_text:
                raise no_database(self._root)
            return Snapshot(files, found, images, None, watched)

        if not (last_good := self._last_good):
            return open_with(file_table(self._root))
        try:
            snapshot = last_good.use(open_with, proves_good=True)
        except SettingsError:
            # The mistake is not crmpy.toml's but mailfilter.cf's.
            kept = last_good.settings
            if not kept or (files.head and files.head.recipe != kept.recipe):
                raise
            images = files.images if files.head else map_found(self._root, kept.recipe)
            return Snapshot(files, kept, images, None, watched)
        last_good.settings = snapshot.settings
        return snapshot
