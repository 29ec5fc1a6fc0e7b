"""The links that open a user's own page: signed, expiring and revocable.

Each user has a secret of their own, in links/ID. Deleting it revokes every link that they have.
A link names the user only by ID, so that a proxy's log holds no address.
"""

import hashlib
import hmac
import json
import os
import re
import secrets
import time
from typing import NamedTuple

from crmpy.database.files import make_subfolder, remove, replace_file, sync, write_lock
from crmpy.errors import DatabaseError

FOLDER = "links"
FORMAT = 1
LINK_DAYS = 14
# Every address of a user's own pages starts with this, and then the token.
PATH_PREFIX = "/my/"

_ID = re.compile(r"[0-9a-f]{16}")
_TOKEN = re.compile(rf"({_ID.pattern})-([0-9]{{1,12}})-[0-9a-f]{{32}}")


class _Secret(NamedTuple):
    user: str
    key: str

    def token(self, expires: int) -> str:
        signed = f"{_id_of(self.user)}-{expires}"
        signature = hmac.digest(self.key.encode(), signed.encode(), "sha256")
        return f"{signed}-{signature[:16].hex()}"


def _id_of(user: str) -> str:
    return hashlib.sha256(user.encode(errors="surrogateescape")).hexdigest()[:16]


class UserLinks:
    """A `user` is a layer's name, as `Filter.user` gives it."""

    def __init__(self, directory: str) -> None:
        self._folder = os.path.join(directory, FOLDER)

    def url(self, public_url: str, user: str) -> str:
        """A new link, which lasts LINK_DAYS. The user's earlier links go on working."""
        secret = self._read(_id_of(user)) or self._create(user)
        token = secret.token(int(time.time()) + LINK_DAYS * 86_400)
        return public_url.rstrip("/") + PATH_PREFIX + token

    def user_of(self, token: str) -> str | None:
        """Whose link this is, or None if it is altered, expired or revoked."""
        if not (parts := _TOKEN.fullmatch(token)) or (expires := int(parts[2])) < time.time():
            return None
        secret = self._read(parts[1])
        return secret.user if secret and hmac.compare_digest(secret.token(expires), token) else None

    def revoke(self, user: str) -> bool:
        """Refuse every link that the user has been given. False if there was none."""
        path = os.path.join(self._folder, _id_of(user))
        if not os.path.exists(path):
            return False
        remove(path)
        sync(self._folder)
        return True

    def users(self) -> list[str]:
        """Everyone who has been given a link that is not revoked."""
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        return sorted(it.user for it in map(self._read, filter(_ID.fullmatch, names)) if it)

    def _read(self, user_id: str) -> _Secret | None:
        """A damaged secret counts as revoked, and the user's next link replaces it."""
        path = os.path.join(self._folder, user_id)
        try:
            with open(path, "rb") as file:
                stored = json.load(file)
            if stored["format"] > FORMAT:
                raise DatabaseError(f"{path}: format {stored['format']} needs a newer crmpy")
            return _Secret(str(stored["user"]), str(stored["key"]))
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None

    def _create(self, user: str) -> _Secret:
        make_subfolder(self._folder)
        with write_lock(self._folder):
            if not (secret := self._read(_id_of(user))):
                secret = _Secret(user, secrets.token_hex(32))
                text = json.dumps({"format": FORMAT, **secret._asdict()})
                replace_file(os.path.join(self._folder, _id_of(user)), text.encode())
        return secret
