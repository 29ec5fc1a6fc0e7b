"""Keeping a model open on the latest training and settings, for the database and its users."""

from __future__ import annotations

import os
import time

from crmpy import engines
from crmpy.database import configuration
from crmpy.database.committed import CommittedFiles
from crmpy.database.files import Stamp, stamp, write_lock
from crmpy.database.location import has_ledger, no_database, user_directory
from crmpy.database.model import layer_recipe, map_images, open_model, with_recipe
from crmpy.database.state import STATE
from crmpy.errors import CrmpyError
from crmpy.settings import Settings
from crmpy.verdict import WARM_UP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from crmpy.engines.interface import Images

    Answer = TypeVar("Answer")

# Our own commits are seen at once; edits and writes by other programs, within this time.
RECHECK_SECONDS = 0.01
TRIES_WITHOUT_LOCK = 8
LAYERS_KEPT_OPEN = 64


class OpenModel:
    """A model, with the settings and the state that it was opened on."""

    def __init__(
        self, view: CommittedFiles, settings: Settings, images: Images, below: OpenModel | None
    ):
        self.view = view
        self.settings = settings
        self.images = images
        self.below = below
        self.model = open_model(view.directory, settings, images, below.images if below else None)
        head = view.head
        self.spam: int = (head.spam if head else 0) + (below.spam if below else 0)
        self.ham: int = (head.ham if head else 0) + (below.ham if below else 0)
        self.adopted: bool = below.adopted if below else not head or head.adopted
        self.too_young = "" if self.adopted else _too_young(self.spam, self.ham)
        self._watched: dict[str, Stamp] = {}
        self._recheck_at = 0.0

    def watch(self, stamps: dict[str, Stamp]) -> None:
        names = (STATE, *self.images)
        self._watched = stamps | _stamps(self.view.directory, names)
        self._recheck_at = time.monotonic() + RECHECK_SECONDS

    def touched(self) -> bool:
        """Whether a file was changed other than by a commit."""
        if (now := time.monotonic()) < self._recheck_at:
            return False
        if any(stamp(path) != then for path, then in self._watched.items()):
            return True
        self._recheck_at = now + RECHECK_SECONDS
        return False


def _stamps(directory: str, names: tuple[str, ...]) -> dict[str, Stamp]:
    return {(path := os.path.join(directory, name)): stamp(path) for name in names}


def _too_young(spam: int, ham: int) -> str:
    short = [
        f"{WARM_UP - n} more {name}" for name, n in (("spam", spam), ("ham", ham)) if n < WARM_UP
    ]
    return f"too little training: it needs {' and '.join(short)}" if short else ""


class Reader:
    """For one thread at a time."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._shared: OpenModel | None = None
        self._layers: dict[str, OpenModel] = {}

    def consult(self, user: str | None, ask: Callable[[OpenModel], Answer]) -> Answer:
        """What `ask` makes of one committed state; it is asked again if a write came between."""
        for attempt in range(TRIES_WITHOUT_LOCK):
            views: list[CommittedFiles] = []
            try:
                answer = ask(self._open(user, views, stale=attempt > 0))
            except (CrmpyError, OSError):
                if all(view.unchanged() for view in views):
                    raise
            else:
                if views[0].unchanged() and (len(views) == 1 or views[1].unchanged()):
                    return answer
        # A message too slow to fit between commits. A layer's trainer takes this lock too.
        with write_lock(self._root):
            return ask(self._open(user, [], stale=True))

    def _open(self, user: str | None, views: list[CommittedFiles], stale: bool) -> OpenModel:
        shared = self._shared
        if not shared or shared.touched() or (stale and not shared.view.unchanged()):
            views.append(CommittedFiles(self._root, shared.view if shared else None))
            shared = self._shared = self._open_shared(views[0])
        else:
            views.append(shared.view)
        if not user or not engines.has_layers(shared.settings.recipe):
            return shared
        layer = self._layers.pop(user, None)
        if not layer or layer.below is not shared or layer.touched() or not layer.view.unchanged():
            directory = user_directory(self._root, user)
            if not has_ledger(directory):
                return shared
            view = CommittedFiles(directory, layer.view if layer else None)
            # While a rebuild is under way, a layer made for the old model is left out.
            if not view.head or view.head.recipe != layer_recipe(shared.settings.recipe):
                return shared
            views.append(view)
            layer = OpenModel(
                view, with_recipe(shared.settings, view.head.recipe), view.images, shared
            )
            layer.watch({})
        else:
            views.append(layer.view)
        self._layers[user] = layer
        if len(self._layers) > LAYERS_KEPT_OPEN:
            del self._layers[next(iter(self._layers))]
        return layer

    def _open_shared(self, view: CommittedFiles) -> OpenModel:
        stamps = _stamps(self._root, configuration.FILES)
        if view.head:
            settings = configuration.load_settings(
                self._root, view.head.recipe, view.head.replacing
            )
            images = view.images
        else:
            settings = configuration.load_settings(self._root)
            names = engines.file_names(settings.recipe)
            found = any(os.path.exists(os.path.join(self._root, name)) for name in names)
            if not found and not settings.script_text:
                raise no_database(self._root)
            images = map_images(self._root, names)
        opened = OpenModel(view, settings, images, None)
        opened.watch(stamps)
        return opened
