"""Where each job is done: at once if it is sure to be quick, else by a helper process."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any, cast
from weakref import WeakValueDictionary

from crmpy.server.handling import Handling
from crmpy.server.judge import UNJUDGED, Findings, Judge, Marks
from crmpy.server.options import Options
from crmpy.server.processes.helpers import HelperDied, HelperPool
from crmpy.server.spool import BLOCK, Spool
from crmpy.verdict import SPAM, Verdict

# The costliest mail of this size takes a few milliseconds. Typical mail takes less than the
# trip to a helper.
QUICK_BYTES = 64 << 10
# Opening a user's training costs about as much as this many bytes of such mail.
BYTES_FOR_A_USER = 4 << 10
# A helper needs up to four times its message in memory, so larger ones go one at a time.
HUGE_BYTES = 10 << 20


class Tagged:
    """A message with its new header. The body is not copied."""

    __slots__ = ("body_start", "header", "message")

    def __init__(self, header: Spool, message: Spool, body_start: int) -> None:
        self.header = header
        self.message = message
        self.body_start = body_start

    @property
    def size(self) -> int:
        return self.header.size + self.message.size - self.body_start

    def blocks(self) -> Iterator[bytes]:
        if self.size <= BLOCK:
            yield b"".join([*self.header.blocks(), *self.message.blocks(self.body_start)])
        else:
            yield from self.header.blocks()
            yield from self.message.blocks(self.body_start)


class Dispatcher:
    def __init__(
        self, judge: Judge, options: Options, judging: HelperPool, training: HelperPool
    ) -> None:
        self.judge = judge
        self._options = options
        self._judging = judging
        # Training may wait long for a lock, so it has helpers of its own.
        self._training = training
        self._huge = {judging: asyncio.Lock(), training: asyncio.Lock()}
        self._user_locks: WeakValueDictionary[str | None, asyncio.Lock] = WeakValueDictionary()

    def users_of(self, names: Sequence[str | None]) -> Sequence[str | None]:
        return names if self._options.per_user else [None] * len(names)

    async def examine(
        self, message: Spool, users: Sequence[str | None], from_mta: bool = True
    ) -> Findings:
        if (message.size + BYTES_FOR_A_USER) * len(set(users)) <= QUICK_BYTES + BYTES_FOR_A_USER:
            return self.judge.examine(message.read(self._options.max_size), users, from_mta)
        # Once may be the system's doing. Twice, it is the message's.
        for _ in range(2):
            try:
                found = await self._help(self._judging, Judge.examine, message, users, from_mta)
                return cast(Findings, found)
            except HelperDied as error:
                failure = f"{UNJUDGED.reason}: {error}"
        findings = Findings([UNJUDGED] * len(users), failure)
        findings.spam_headers = self.judge.settings.spam_headers
        return findings

    def marks(self, findings: Findings, authenticated: bool = False) -> Marks:
        """A user's outgoing mail is not branded as spam for its recipients to junk."""
        if authenticated and not self._options.include_authenticated:
            return Marks()
        return Marks(findings.spam_headers, (self._options.subject_tag or "").encode())

    async def tagged(self, message: Spool, verdict: Verdict, marks: Marks) -> Tagged:
        start = message.read(BLOCK if message.size <= BLOCK else QUICK_BYTES)
        body_start = self.judge.body_start(start)
        if body_start < len(start) or len(start) == message.size:
            header = Spool()
            header.write(self.judge.tagged_header(start, verdict, marks))
        else:
            body_start = await self._help(self._judging, Judge.body_start, message)
            header = await self._help(self._judging, Judge.tagged_header, message, verdict, marks)
        return Tagged(header, message, body_start)

    async def stop_spam(self, message: Spool, handling: Handling, authenticated: bool) -> bool:
        """Reject or hold the message if the options say so. `handling` then has its outcome."""
        options, verdict = self._options, handling.verdict
        if not verdict or verdict.label != SPAM:
            return False
        if authenticated and not options.include_authenticated:
            return False
        if options.reject_below is not None and verdict.pr < options.reject_below:
            handling.end("rejected")
            return True
        if not options.quarantine or message.size > options.max_size:
            return False
        tagged = await self.tagged(message, verdict, Marks())
        envelope = handling.sender, list(handling.recipients)
        handling.end("quarantined", await self._help(self._judging, Judge.hold, tagged, *envelope))
        return True

    async def train(
        self, user: str | None, job: Callable[..., Any], message: Spool, *arguments: object
    ) -> Any:
        """One job for each user at a time, so that a user who is locked ties up one helper."""
        async with self._user_locks.setdefault(user, asyncio.Lock()):
            return await self._help(self._training, job, message, *arguments)

    async def _help(
        self, pool: HelperPool, job: Callable[..., Any], text: Spool | Tagged, *arguments: object
    ) -> Any:
        if isinstance(text, Spool):
            size = min(text.size, self._options.max_size)
            blocks = text.blocks(0, size)
        else:
            size, blocks = text.size, text.blocks()
        async with self._huge[pool] if size > HUGE_BYTES else nullcontext():
            return await pool.run(job, blocks, size, *arguments)
