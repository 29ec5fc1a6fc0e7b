"""Keeping what a rebuild or a repair replaces."""

import os
import time

from crmpy.database.files import make_subfolder, map_file, replace_file


class OldFiles:
    """A dated folder inside the database for what a rebuild replaces, made when first used."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self.path: str | None = None

    def keep(self, name: str) -> None:
        source = os.path.join(self._directory, name)
        if not os.path.exists(source):
            return
        if not self.path:
            stem = os.path.join(self._directory, time.strftime("before-rebuild-%Y%m%d-%H%M%S"))
            self.path = stem
            while os.path.exists(self.path):
                self.path += "+"
            make_subfolder(self.path)
        replace_file(os.path.join(self.path, name), map_file(source))
