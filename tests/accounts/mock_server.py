"""An IMAP server on loopback that acts as one of `providers`, and makes trouble on request."""

import socketserver
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import pytest

from tests.accounts.mock_account import MockAccount
from tests.accounts.mock_session import MockSession
from tests.accounts.providers import PROVIDERS

PASSWORD = "open sesame"
DROP = "DROP"


@dataclass
class _Fault:
    pattern: str
    reply: str | None
    after: int
    times: int
    seconds: float = 0


class MockServer(MockAccount):
    """`options` and `arguments` name its account. The password goes in the environment."""

    def __init__(self, provider):
        super().__init__(provider)
        self.password = PASSWORD
        # When each login was tried, each command, and how often each message was sent whole.
        self.logins, self.commands, self.downloads = [], [], Counter()
        # How many commands came before the time that the server had asked the client to wait.
        self.too_early = 0
        self._faults, self._throttled_until = [], 0
        self._listener = socketserver.ThreadingTCPServer(("127.0.0.1", 0), self._serve)
        self._listener.daemon_threads = True
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()
        self.port = self._listener.server_address[1]
        url, oauth = f"imap://ann@127.0.0.1:{self.port}", provider.needs_oauth
        self.options = {"account": url, "tls": False, "oauth2": oauth}
        self.arguments = [url, "--no-tls", *["--oauth2"] * oauth]

    def _serve(self, connection, *_):
        with suppress(OSError):
            MockSession(self, connection).run()

    def close(self):
        self._listener.shutdown()
        self._listener.server_close()

    def fail(self, pattern, reply=DROP, after=0, times=1):
        """Give commands that hold `pattern` this reply, once `after` of them have passed.

        DROP hangs up without a word, and so does a BYE after its word. Every kind of login
        matches "LOGIN".
        """
        self._faults.append(_Fault(pattern, reply, after, times))

    def throttle(self, pattern="FETCH", after=0, seconds=300):
        """From such a command on, refuse every FETCH and login for a time, as the provider does."""
        self._faults.append(_Fault(pattern, None, after, 1, seconds))

    def trouble(self, command):
        """The reply that this command gets in place of its own, if any."""
        self.commands.append(command)
        now, reply = time.monotonic(), None
        if command == "LOGIN":
            self.logins.append(now)
        was_throttled = now < self._throttled_until
        for fault in self._faults:
            if fault.pattern in command and fault.times:
                fault.after -= 1
                if fault.after < 0:
                    fault.times -= 1
                    self._throttled_until = max(self._throttled_until, now + fault.seconds)
                    reply = reply or fault.reply
        if now < self._throttled_until and (command == "LOGIN" or "FETCH" in command):
            self.too_early += was_throttled and "{" in self.provider.throttled
            text = self.provider.throttled_login if command == "LOGIN" else self.provider.throttled
            return text.format(milliseconds=int(1000 * (self._throttled_until - now)) + 1)
        return reply

    def most_logins_in_a_minute(self):
        return max(sum(0 <= it - start < 60 for it in self.logins) for start in [0, *self.logins])


@pytest.fixture
def clock(monkeypatch):
    """Sleeping takes no time, but moves the clocks on. `time.sleep(86400)` lets a day pass."""
    slept = []
    sleep, monotonic, now = time.sleep, time.monotonic, time.time
    monkeypatch.setattr(time, "sleep", lambda it: slept.append(it) if it >= 0.2 else sleep(it))
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + sum(slept))
    monkeypatch.setattr(time, "time", lambda: now() + sum(slept))
    return slept


@pytest.fixture
def mock_server(monkeypatch, clock):
    """Call it with a Provider to start a server."""
    monkeypatch.setenv("CRMPY_IMAP_PASSWORD", PASSWORD)
    servers = []

    def start(provider):
        servers.append(MockServer(provider))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture(params=PROVIDERS)
def each_provider(request, mock_server):
    return mock_server(PROVIDERS[request.param])
