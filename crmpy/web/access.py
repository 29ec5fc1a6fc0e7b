"""The administrator's token, and the browser sessions that it opens."""

import hmac
import json
import os
import secrets
import time

from crmpy.database.configuration import read_or_empty
from crmpy.database.files import replace_file, write_lock
from crmpy.errors import DatabaseError
from crmpy.server.token import read_token

SESSION_SECONDS = 30 * 86_400
SIGNED_OUT_FILE = "http-signed-out"
SIGNED_OUT_FORMAT = 1


class Access:
    """A browser holds a session and never the token, since it shows its cookies to every port.

    A session's cookie is EXPIRES-ID.SIGNATURE. Only those that were signed out are stored, so
    signing in writes nothing.
    """

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._token = read_token(directory)
        # Two servers on one host must not share a cookie.
        self.cookie_name = f"crmpy-{self.signature('cookie', '')[:6]}"

    def is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.strip().encode(errors="replace"), self._token)

    def signature(self, purpose: str, text: str) -> str:
        signed = f"{purpose}:{text}".encode(errors="replace")
        return hmac.digest(self._token, signed, "sha256")[:16].hex()

    def is_signature(self, purpose: str, text: str, given: str) -> bool:
        return given.isascii() and hmac.compare_digest(self.signature(purpose, text), given)

    def new_session(self) -> str:
        session = f"{int(time.time()) + SESSION_SECONDS}-{secrets.token_hex(12)}"
        return f"{session}.{self.signature('signed in', session)}"

    def is_session(self, cookie: str) -> bool:
        session, _, signature = cookie.rpartition(".")
        if not self.is_signature("signed in", session, signature):
            return False
        expires, _, session_id = session.partition("-")
        return time.time() < int(expires) and session_id not in self._signed_out()

    def end_session(self, cookie: str) -> None:
        """Refuse every copy of a cookie that `is_session` accepts, also after a restart."""
        expires, _, session_id = cookie.rpartition(".")[0].partition("-")
        with write_lock(self._directory):
            sessions = {it: end for it, end in self._signed_out().items() if end > time.time()}
            sessions[session_id] = int(expires)
            text = json.dumps({"format": SIGNED_OUT_FORMAT, "sessions": sessions})
            replace_file(os.path.join(self._directory, SIGNED_OUT_FILE), text.encode())

    def _signed_out(self) -> dict[str, int]:
        """Each session's id, and when it would have expired."""
        path = os.path.join(self._directory, SIGNED_OUT_FILE)
        if not (text := read_or_empty(self._directory, SIGNED_OUT_FILE)):
            return {}
        try:
            stored = json.loads(text)
            if stored["format"] > SIGNED_OUT_FORMAT:
                raise DatabaseError(f"{path}: format {stored['format']} needs a newer crmpy")
            return dict(stored["sessions"])
        except (ValueError, TypeError, KeyError):
            raise DatabaseError(
                f"{path}: it is damaged; remove it and http-token, and restart the server"
            ) from None
