"""The administrator's password for --http, which is kept in the database's folder."""

import os
import secrets
import stat

from crmpy.database.files import replace_file, write_lock
from crmpy.errors import SettingsError

FILE_NAME = "http-token"


def read_token(directory: str) -> bytes:
    """If there is none, one is made."""
    path = os.path.join(directory, FILE_NAME)
    if not os.path.exists(path):
        with write_lock(directory):
            if not os.path.exists(path):
                replace_file(path, secrets.token_hex(24).encode() + b"\n")
                os.chmod(path, 0o600)
    elif os.stat(path).st_mode & stat.S_IRWXO:
        os.chmod(path, 0o600)
    return token_in(path)


def token_in(path: str) -> bytes:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        token = file.read().strip()
    if not (token and token.isascii() and token.isprintable()):
        raise SettingsError(f"{path}: it must hold one line of ASCII; remove it to get a new token")
    return token.encode()
