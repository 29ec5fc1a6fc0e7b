"""The server's one door to the filter, and what the options say to do with a verdict."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from crmpy.engines import has_layers
from crmpy.errors import DatabaseError, InputError, SettingsError
from crmpy.filter import Filter
from crmpy.gateways.server.journal import Entry, fault
from crmpy.gateways.server.options import Options
from crmpy.mail.splice import with_subject_tag, with_verdict
from crmpy.verdict import SPAM, UNSURE, Verdict

Result = TypeVar("Result")

# Below this size, handing a message to a thread takes longer than judging it.
LARGE = 128 << 10


class Judge:
    def __init__(self, shared: Filter, options: Options) -> None:
        self._shared = shared
        self._options = options
        self.subject_tag = (options.subject_tag or "").encode()
        self.threads = ThreadPoolExecutor(4, "large-mail")
        # Training may wait long for the database's lock, so it never takes the threads above.
        self.training_thread = ThreadPoolExecutor(1, "training")

    async def run(self, size: int, job: Callable[..., Result], *arguments: object) -> Result:
        """Do a job on `size` bytes of mail without holding up the other connections."""
        if size < LARGE:
            return job(*arguments)
        return await asyncio.get_running_loop().run_in_executor(self.threads, job, *arguments)

    def classify(self, message: bytes, entry: Entry) -> Verdict:
        """It raises only when the database is unavailable, and the message should wait."""
        try:
            entry.verdict = self._reader(entry.user).classify(message)
        except (DatabaseError, SettingsError, OSError):
            raise
        except Exception as error:
            # Deferring would only break the classifier again, until the message bounced.
            entry.verdict = Verdict(UNSURE, 0.0, "the classifier failed")
            entry.detail = f"the classifier failed: {fault(error)}"
        return entry.verdict

    def teach(self, message: bytes, user: str | None, spam: bool | None) -> bool:
        """Train, or with None forget. The result says whether anything changed."""
        chosen = self._shared
        chosen.totals()  # Fails if the database has gone, where training would make a new one.
        if user and self._options.per_user and has_layers(chosen.settings.recipe):
            chosen = chosen.for_user(user)
        return chosen.forget(message) if spam is None else chosen.train(message, spam=spam)

    def spam_threshold(self) -> float:
        return self._shared.spam_threshold

    def tagged(self, message: bytes, verdict: Verdict) -> bytes:
        if self.subject_tag and verdict.label == SPAM:
            message = with_subject_tag(message, self.subject_tag)
        return with_verdict(message, verdict)

    def rejects(self, verdict: Verdict) -> bool:
        limit = self._options.reject_below
        return limit is not None and verdict.label == SPAM and verdict.pr < limit

    def quarantine_for(self, verdict: Verdict) -> str | None:
        return self._options.quarantine if verdict.label == SPAM else None

    def close(self) -> None:
        self.training_thread.shutdown(cancel_futures=True)
        self.threads.shutdown(cancel_futures=True)
        self._shared.close()

    def _reader(self, user: str | None) -> Filter:
        shared = self._shared
        try:
            return shared.for_user(user) if user and self._options.per_user else shared
        except InputError:
            # Nobody can have trained under an unusable name, but its mail is still mail.
            return shared
