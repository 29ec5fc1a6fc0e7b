"""The reaver cache: each message as it arrived, under an ID that its headers then carry."""

import os
import time

from crmpy.crm114.programs.installation import warn, write_private
from crmpy.engines.hashing import Scheme
from crmpy.mail.splice import field_spans

MARK = "sfid-"
_FOLDERS = ("texts", "prob_good", "prob_spam", "known_good", "known_spam", "empty")
_ID_CHARACTERS = "0123456789ABCDEFabcdef_"
_LONGEST_ID = 64  # Twice the length of any that the scripts make.


def claimed_id(message: bytes) -> str:
    """The cache ID in the header. A sender may have forged it."""
    for name in (b"x-crm114-cacheid", b"message-id"):
        for start, end in field_spans(message, name, 1):
            if claim := _id_in(message[start:end]):
                return claim
    return ""


def _id_in(field: bytes) -> str:
    # The last one, since ours is appended after any that a sender made up.
    _, marked, rest = field.decode("latin-1").rpartition(MARK)
    return rest.partition(")")[0].partition(" ")[0].strip() if marked else ""


class Cache:
    """With no directory it holds nothing and every ID is empty."""

    def __init__(self, directory: str) -> None:
        self._directory = directory

    def path(self, folder: str, name: str = "") -> str:
        return os.path.join(self._directory, folder, name)

    def find(self, claim: str) -> tuple[str, bytes] | None:
        """The file name and content under an ID, whether mailreaver or mailfilter stored it."""
        if self._directory and 0 < len(claim) <= _LONGEST_ID and not claim.strip(_ID_CHARACTERS):
            for name in (claim, MARK + claim):
                try:
                    with open(self.path("texts", name), "rb") as file:
                        return name, file.read()
                except FileNotFoundError:
                    pass
        return None

    def forwarded_id(self, text: bytes) -> str:
        """The ID of a cached message whose header is quoted somewhere in `text`."""
        lowered = b"\n" + text.lower()
        for name in (b"\nx-crm114-cacheid:", b"\nmessage-id:"):
            start = lowered.find(name)
            if start >= 0 and self.find(claim := _id_in(text[start:].partition(b"\n")[0])):
                return claim
        return ""

    def store(self, message: bytes, mark: str = "") -> str:
        """The new file's name. If the cache fails, the mail goes on without one."""
        if not self._directory:
            return ""
        seconds, microseconds = divmod(time.time_ns() // 1000, 1_000_000)
        arrival = time.strftime("%Y%m%d_%H%M%S", time.localtime(seconds))
        digest = Scheme("h1h2", "strnhash").hash_of(message)
        name = f"{mark}{arrival}_{microseconds:06d}_{digest:08X}"
        return name if self._put("texts", name, message) else ""

    def file_under(self, folder: str, name: str, message: bytes) -> None:
        """Link a stored text into prob_good, prob_spam, known_good or known_spam."""
        if not name:
            return
        try:
            os.link(self.path("texts", name), self.path(folder, name))
        except FileExistsError:
            pass
        except OSError:
            self._put(folder, name, message)

    def relabel(self, folder: str, name: str, message: bytes) -> None:
        """File a text under `folder` and under no other label."""
        self.file_under(folder, name, message)
        for other in _FOLDERS:
            if name and other not in (folder, "texts"):
                self._remove(other, name)

    def _remove(self, folder: str, name: str) -> None:
        from crmpy.database.files import remove  # Nothing else of a delivery needs the module.

        remove(self.path(folder, name))

    def _put(self, folder: str, name: str, message: bytes) -> bool:
        path = self.path(folder, name)
        try:
            if not os.path.isdir(self.path(folder)):
                for each in ("", *_FOLDERS):
                    os.makedirs(self.path(each), 0o700, exist_ok=True)
            write_private(path, message, os.O_EXCL)
        except OSError as error:
            if error.filename == path and isinstance(error, FileExistsError):
                return True
            warn(error)
            if os.path.isfile(path):
                self._remove(folder, name)
            return False
        return True
