"""A connection to an IMAP server that waits out passing trouble, and then carries on."""

import math
import time
from collections import deque
from collections.abc import Callable
from imaplib import IMAP4
from typing import Any, TypeVar

from crmpy.accounts import imap_replies as replies
from crmpy.accounts.account import AccountError, Refused
from crmpy.accounts.imap_login import Login, disconnect
from crmpy.errors import UnavailableError

Answer = TypeVar("Answer")

MOST_LOGINS_IN_A_MINUTE = 10
# With some to spare, since the server's clock counts and ours does not.
_MINUTE = 62
_FIRST_PAUSE_IF_THROTTLED, _LONGEST_PAUSE = 4, 120
# With the pauses between them, about a minute.
_TRIES = 8
# About six minutes: longer than Outlook's throttling usually lasts.
_MOST_TRIES_NOT_CONNECTED = 8
# The last two come from answers that the client cannot parse.
_FAILURES = (IMAP4.error, OSError, ValueError, LookupError)


class Session:
    """It connects when first asked something, and again after any trouble.

    A request may be made several times. After `patience` seconds of waiting for one, it raises
    UnavailableError. `on_wait` is told why it waits.
    """

    def __init__(self, login: Login, patience: float, on_wait: Callable[[str], None]) -> None:
        self.name, self.user = login.address.name, login.address.user
        # The folder that is open read-only, and how many messages it had then.
        self.examined: tuple[str, int] | None = None
        self._login = login
        self._patience = patience
        self._on_wait = on_wait
        self._client: Any = None
        self._logins: deque[float] = deque(maxlen=MOST_LOGINS_IN_A_MINUTE)
        self._has_worked = False
        self._tries_not_connected = 0
        # Of the trouble since the last answer.
        self._pause = self._waited = self._resume_at = 0.0
        self._failures = 0

    @property
    def is_connected(self) -> bool:
        return self._client is not None

    def ask(self, request: Callable[[Any], Answer]) -> Answer:
        """For a request that the whole account depends on."""
        try:
            return self.ask_about_part(request, math.inf)
        except Refused as refusal:
            self.close()
            raise UnavailableError(f"{self.name}: {refusal}") from None

    def ask_about_part(self, request: Callable[[Any], Answer], tries: float = _TRIES) -> Answer:
        """For one folder or some messages. Raises Refused if the trouble may be with those.

        A lost connection or a vague refusal uses up a try. Throttling does not.
        """
        while True:
            client = self._connected()
            try:
                answer = request(client)
            except _FAILURES as error:
                reply, is_lost = replies.reply_in(error), replies.is_connection_lost(error)
                if is_lost or replies.NOT_CONNECTED in reply:
                    self.close()
                if not replies.is_throttling(reply):
                    tries -= 1
                    if not tries or not replies.is_worth_a_retry(reply, is_lost):
                        self._pause = self._waited = self._failures = 0
                        raise Refused(reply) from None
                self._back_off(reply, replies.is_throttling(reply))
            else:
                self._has_worked = True
                self._pause = self._waited = self._failures = 0
                return answer

    def ask_once(self, request: Callable[[Any], Answer]) -> Answer:
        """For a request that must not be carried out twice, as it may be if the answer is lost."""

        def unless_lost(client: Any) -> Answer:
            try:
                return request(client)
            except _FAILURES as error:
                if not replies.is_connection_lost(error):
                    raise
                self.close()
                raise UnavailableError(f"{self.name}: {replies.reply_in(error)}") from None

        return self.ask_about_part(unless_lost, tries=1)

    def _connected(self) -> Any:
        while True:
            _sleep_until(self._resume_at)
            if self._client:
                return self._client
            if len(self._logins) == MOST_LOGINS_IN_A_MINUTE:
                _sleep_until(self._logins[0] + _MINUTE)
            try:
                self._client = self._login.connect()
            except _FAILURES as error:
                reply = replies.reply_in(error)
                # A server that has never answered is more likely a wrong address.
                if not (self._has_worked or isinstance(error, IMAP4.error)):
                    raise UnavailableError(f"{self.name}: {reply}") from None
                self._back_off(reply, not replies.is_connection_lost(error))
            finally:
                self._logins.append(time.monotonic())

    def _back_off(self, reply: str, is_throttled: bool) -> None:
        """Set when the next try may come: at once after one hitch, then later and later."""
        self._tries_not_connected += replies.NOT_CONNECTED in reply and not self._has_worked
        if self._tries_not_connected >= _MOST_TRIES_NOT_CONNECTED:
            raise AccountError(
                self.name, reply, "check the user's name, and that IMAP is turned on"
            )
        least = _FIRST_PAUSE_IF_THROTTLED if is_throttled else min(self._failures, 1)
        self._failures += 1
        self._pause = min(max(2 * self._pause, least), _LONGEST_PAUSE)
        seconds = replies.seconds_to_wait(reply) or self._pause
        self._resume_at = time.monotonic() + seconds
        if self._waited >= self._patience:
            self._waited = 0
            raise UnavailableError(f"{self.name}: {reply}")
        self._waited += seconds
        if seconds:
            self._on_wait(f"{self.name}: {reply}; trying again in {math.ceil(seconds)} s")

    def close(self) -> None:
        disconnect(self._client)
        self._client = self.examined = None


def _sleep_until(deadline: float) -> None:
    if (seconds := deadline - time.monotonic()) > 0:
        time.sleep(seconds)
