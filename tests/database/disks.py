"""What the tests of kills and full disks share."""

import os
from multiprocessing import get_context

SOAK = bool(os.environ.get("CRMPY_SOAK"))
FORK = get_context("fork")


def fill(disk, spare):
    """Leave so many bytes free, until the file `ballast` is removed."""
    room = os.statvfs(disk)
    with open(disk / "ballast", "wb") as ballast:
        os.posix_fallocate(ballast.fileno(), 0, room.f_bavail * room.f_frsize - spare)
