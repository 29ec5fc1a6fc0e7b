"""Where in a database `watch` keeps what it knows of each account."""

import glob
import os
from hashlib import blake2b

_FOLDER = "watch"


def account_folder(directory: str, account: str, user: str | None) -> str:
    digest = blake2b(os.fsencode(f"{account}\0{user or ''}"), digest_size=8).hexdigest()
    return os.path.join(directory, _FOLDER, digest)


def account_folders(directory: str) -> list[str]:
    paths = glob.glob(os.path.join(glob.escape(directory), _FOLDER, "*"))
    return sorted(filter(os.path.isdir, paths))
