"""The token, and what is signed with it."""

import hmac
import os
import secrets
import stat
import time

from crmpy.database.files import replace_file, write_lock
from crmpy.errors import SettingsError

FILE_NAME = "http-token"
SESSION_SECONDS = 30 * 86_400


def _read_token(directory: str) -> bytes:
    path = os.path.join(directory, FILE_NAME)
    if not os.path.exists(path):
        with write_lock(directory):
            if not os.path.exists(path):
                replace_file(path, secrets.token_hex(24).encode() + b"\n")
                os.chmod(path, 0o600)
    elif os.stat(path).st_mode & stat.S_IRWXO:
        os.chmod(path, 0o600)
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        token = file.read().strip()
    if not (token and token.isascii() and token.isprintable()):
        raise SettingsError(f"{path}: it must hold one line of ASCII; remove it to get a new token")
    return token.encode()


class Access:
    """A browser holds a session and never the token, since it shows its cookies to every port."""

    def __init__(self, directory: str) -> None:
        self._token = _read_token(directory)
        # Two servers on one host must not share a cookie.
        self.cookie_name = f"crmpy-{self.signature('cookie', '')[:6]}"

    def is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.strip().encode(errors="replace"), self._token)

    def signature(self, purpose: str, text: str) -> str:
        signed = f"{purpose}:{text}".encode(errors="replace")
        return hmac.digest(self._token, signed, "sha256")[:16].hex()

    def is_signature(self, purpose: str, text: str, given: str) -> bool:
        return given.isascii() and hmac.compare_digest(self.signature(purpose, text), given)

    def sign(self, purpose: str, text: str) -> str:
        return f"{text}.{self.signature(purpose, text)}"

    def verified(self, purpose: str, signed: str) -> str | None:
        """The text, if `sign` made this of it."""
        text, _, given = signed.rpartition(".")
        return text if self.is_signature(purpose, text, given) else None

    def new_session(self) -> str:
        return self.sign("session", str(int(time.time())))

    def is_session(self, cookie: str) -> bool:
        began = self.verified("session", cookie)
        return began is not None and time.time() - int(began) < SESSION_SECONDS
