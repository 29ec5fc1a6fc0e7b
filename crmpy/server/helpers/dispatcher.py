"""Which helpers do each job, and what happens when a message hangs or crashes one."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any
from weakref import WeakValueDictionary

from crmpy.errors import CrmpyError, UnavailableError
from crmpy.guard.child import LIMIT_SECONDS
from crmpy.mail.mime.header import body_start
from crmpy.server.arena import BLOCK
from crmpy.server.examiner import Findings
from crmpy.server.filter_service import FilterService
from crmpy.server.helpers.batcher import Batcher
from crmpy.server.helpers.channel import JobFailedError
from crmpy.server.helpers.pool import HelperPool
from crmpy.server.options import ServerOptions
from crmpy.server.policy import Envelope, ExtraMarks
from crmpy.server.spool import Spool
from crmpy.server.tagging import TaggedMessage, tagged_header
from crmpy.verdict import Verdict, unscored

# The costliest mail of this size takes a few milliseconds.
SMALL_BYTES = 64 << 10
# Opening a user's training costs about as much as this many bytes of such mail.
BYTES_FOR_A_USER = 4 << 10
# Others wait behind a batch, so its limit is short. A message that overruns it is tried again.
BATCH_SECONDS = 0.5
# A lesson that has waited this long, as for a lock, is given up: its client has gone by now.
TRAINING_SECONDS = 60
NOT_IN_TIME = "the training was not done in time"


class Dispatcher:
    def __init__(self, options: ServerOptions) -> None:
        self._max_size = options.max_size
        # Enough of each kind that a costly message or a locked user leaves a helper free.
        small = HelperPool(2, seconds=BATCH_SECONDS)
        self._judging = HelperPool(3)
        self._training = HelperPool(2, trains=True)
        self.pools = small, self._judging, self._training
        self._batcher = Batcher(small)
        self._user_locks: WeakValueDictionary[str | None, asyncio.Lock] = WeakValueDictionary()

    async def examine(self, message: Spool, envelope: Envelope) -> Findings:
        """It raises only if the message should be deferred.

        One that breaks the classifier is not: it would only do so again, until it bounced.
        """
        # A helper may die of other causes, so the message is blamed only if a second one does.
        tries = 2
        cost = (message.size + BYTES_FOR_A_USER) * (len(envelope.recipients) or 1)
        if cost <= SMALL_BYTES + BYTES_FOR_A_USER:
            text = message.read(self._max_size)
            if findings := await self._batcher.examine(text, envelope, cost):
                return findings
            tries = 1
        give_up_at = time.monotonic() + LIMIT_SECONDS
        for _ in range(tries):
            try:
                return await self._examine_alone(message, envelope)
            except JobFailedError as error:
                failure = str(error)
            if time.monotonic() > give_up_at:
                break
        with suppress(JobFailedError):
            return await self._examine_alone(message, envelope, failure)
        # Even the rules, or the history's reading, fail on it. This only finds its users.
        findings = await self._examine_alone(Spool(), envelope, failure)
        return findings._replace(
            verdicts=[unscored(failure)] * len(findings.verdicts), excerpt=None
        )

    async def _examine_alone(
        self, message: Spool, envelope: Envelope, failure: str = ""
    ) -> Findings:
        findings: Findings = await self.run(FilterService.examine, message, envelope, failure)
        return findings

    async def excerpt(self, message: Spool) -> list[bytes] | None:
        """For the history, from the top of a message that is refused unjudged."""
        with suppress(CrmpyError, OSError):
            top = message.for_helper(SMALL_BYTES)
            excerpt: list[bytes] = await self._judging.run(FilterService.excerpt, top)
            return excerpt
        return None

    async def tagged(self, message: Spool, verdict: Verdict, marks: ExtraMarks) -> TaggedMessage:
        top = message.read(BLOCK if message.size <= BLOCK else SMALL_BYTES)
        start = body_start(top)
        if start < len(top) or len(top) == message.size:
            header = Spool()
            header.write(tagged_header(top[:start], verdict, marks))
        else:
            start = await self.run(FilterService.body_start, message)
            header = await self.run(FilterService.tagged_header, message, verdict, marks)
        return TaggedMessage(header, message, start)

    async def hold(self, message: Spool, verdict: Verdict, sender: str, to: list[str]) -> str:
        """Put it in the quarantine, and give its name there."""
        tagged = await self.tagged(message, verdict, ExtraMarks())
        # Sent, not shared: were this cancelled, the helper might store the arena's next message.
        text = tagged.blocks(), tagged.size, ()
        return str(await self._judging.run(FilterService.hold, text, sender, to))

    @asynccontextmanager
    async def turn_to_train(self, user: str | None) -> AsyncIterator[None]:
        """One lesson for each user at a time, so that a user who is locked ties up one helper."""
        try:
            async with (
                asyncio.timeout(TRAINING_SECONDS),
                self._user_locks.setdefault(user, asyncio.Lock()),
            ):
                yield
        except TimeoutError:
            raise UnavailableError(NOT_IN_TIME) from None

    async def train(self, job: Callable[..., Any], message: Spool, *arguments: object) -> Any:
        """Call it within `turn_to_train`."""
        return await self._training.run(job, message.for_helper(message.size), *arguments)

    async def run(self, job: Callable[..., Any], message: Spool, *arguments: object) -> Any:
        return await self._judging.run(job, message.for_helper(self._max_size), *arguments)
