"""A reader's hold on the last committed state of one directory. It needs no write access."""

from __future__ import annotations

import os
import time

from crmpy.database.files import stamp, write_lock
from crmpy.database.location import LEDGER, has_ledger
from crmpy.database.model import map_images
from crmpy.database.state import MARK_SIZE, PUBLISHING, STATE, SYNCED, Head, StateFile, parse_state
from crmpy.errors import DatabaseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Images

# How long to wait for a writer before taking the model from the ledger instead. Copying a
# commit into place takes milliseconds, so one that takes this long has probably been stopped.
PATIENCE_SECONDS = 0.5


def _match(images: Images, head: Head) -> bool:
    from crmpy.database.ledger.patch import (
        digest,  # Like sqlite3 below, a delivery seldom needs it.
    )

    return head.files == {name: [len(image), digest(image)] for name, image in images.items()}


class CommittedFiles:
    """`images` are whole for as long as `unchanged()`. With no ledger, `head` is None.

    `earlier` is what this reader had before, whose mappings are kept for the same files.
    With `read_only`, what a crash left is mended in memory only.
    """

    def __init__(
        self, directory: str, earlier: CommittedFiles | None = None, read_only: bool = False
    ) -> None:
        self._read_only = read_only
        self.directory = directory
        self.head: Head | None = None
        self.images: Images = {}
        self._descriptor = -1
        self._state_path = os.path.join(directory, STATE)
        self._inodes: dict[str, tuple[int, int]] = {}
        give_up = time.monotonic() + PATIENCE_SECONDS
        while not self._attach(earlier, patient=time.monotonic() < give_up):
            time.sleep(0.001)

    def __del__(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)

    def unchanged(self) -> bool:
        if self._descriptor < 0:
            return not os.access(self._state_path, os.F_OK)
        return os.pread(self._descriptor, MARK_SIZE, 0) == self._mark

    def _read_state(self) -> StateFile | None:
        self.__del__()
        self._descriptor, self._mark = -1, b""
        try:
            self._descriptor = os.open(self._state_path, os.O_RDONLY)
        except (FileNotFoundError, NotADirectoryError):
            return None
        data = os.read(self._descriptor, 1 << 16)
        self._mark = data[:MARK_SIZE]
        return parse_state(data)

    def _attach(self, earlier: CommittedFiles | None, patient: bool) -> bool:
        state = self._read_state()
        if not has_ledger(self.directory):
            return True
        if state and not state.touched(self.directory) and self._take(state, earlier):
            return True
        with write_lock(self.directory, wait=False) as no_writer:
            if no_writer:
                self._recover()
                return True
        # A writer at work changes the ledger long before it changes the files.
        if state and self._take(state, earlier):
            return True
        if not patient:
            self._take_from_ledger()
        return not patient

    def _take(self, state: StateFile, earlier: CommittedFiles | None) -> bool:
        """Map the files, if they are as `state` describes them."""
        if state.phase == PUBLISHING:
            return False
        now = {name: stamp(os.path.join(self.directory, name)) for name in state.head.files}
        inodes = {name: found[:2] for name, found in now.items()}
        untouched = all(found == state.stamps[name] for name, found in now.items())
        if earlier and untouched and earlier._inodes == inodes:
            images = earlier.images
        else:
            try:
                images = map_images(self.directory, now)
            except FileNotFoundError:
                return False
            # Unsynced files may have been torn by a power cut since.
            if not (untouched and state.phase == SYNCED) and not _match(images, state.head):
                return False
        self.head, self.images, self._inodes = state.head, images, inodes
        return True

    def _recover(self) -> None:
        from crmpy.database.ledger.ledger import Ledger
        from crmpy.database.ledger.recovery import recover

        try:
            with Ledger(self.directory) as ledger:
                if ledger.blank:
                    return
                if not self._read_only and os.access(f"{self.directory}/{LEDGER}", os.W_OK):
                    recover(self.directory, ledger)
                    state = self._read_state()
                    if state and self._take(state, None):
                        return
        except (OSError, DatabaseError):
            pass  # Read-only, or a full disk. If it is worse than that, reading will say so.
        self._take_from_ledger()

    def _take_from_ledger(self) -> None:
        from crmpy.database.ledger.ledger import Ledger
        from crmpy.database.ledger.recovery import committed_images, survey

        state = self._read_state()
        try:
            with Ledger(self.directory) as ledger:
                if not ledger.blank:
                    conditions = survey(self.directory, ledger)
                    self.images = committed_images(self.directory, ledger, conditions)
                    self.head = ledger.head
        except (OSError, DatabaseError):
            # Mail keeps flowing past an unreadable ledger while the files are provably whole.
            if not (state and self._take(state, None)):
                raise
