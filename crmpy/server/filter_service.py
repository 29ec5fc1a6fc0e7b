"""The server's one door to the filter. It is used only in helper processes.

Each method whose first argument is a message is a job that a helper can be given.
"""

import math
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BytesIO
from typing import Any

from crmpy.database.files import write_lock
from crmpy.database.location import user_directory
from crmpy.errors import CrmpyError, DatabaseError, SettingsError
from crmpy.filter import Filter
from crmpy.gateways import teaching
from crmpy.gateways.teaching_terms import TeachingReply, TeachingRequest
from crmpy.guard.child import start_timer, stop_timer
from crmpy.history.lines import read_for_history
from crmpy.mail.mime.charsets import field_text
from crmpy.mail.mime.header import body_start, field_value
from crmpy.mail.stores.directories import Directory
from crmpy.mail.stores.mailboxes import STANDARD_INPUT, Stored
from crmpy.mail.stores.stubs import is_stub
from crmpy.mail.stores.unframing import messages_in
from crmpy.quarantine import storing
from crmpy.server.examiner import Examiner, Findings, Packed
from crmpy.server.options import ServerOptions
from crmpy.server.policy import Envelope, ExtraMarks
from crmpy.server.tagging import tagged_header
from crmpy.verdict import Verdict

LONGEST_SUBJECT = 4096


class FilterService:
    def __init__(self, shared: Filter, options: ServerOptions) -> None:
        self.shared = shared
        self._options = options
        self._examiner = Examiner(shared, options)

    def pid(self, _: bytes) -> int:
        return os.getpid()

    def examine_batch(self, _: bytes, batch: Sequence[tuple[bytes, Packed]]) -> list[Packed]:
        """Small messages and their envelopes, under the one time limit that the caller has set."""
        mail = [(message, Envelope._make(envelope)) for message, envelope in batch]
        return [it.packed() for it in self._examiner.examine(mail, Filter.classify_many)]

    def examine(self, message: bytes, envelope: Envelope, failure: str = "") -> Findings:
        """With `failure`, which says how the classifier failed on it before, only rules count."""

        def classify(reader: Filter, messages: list[bytes]) -> list[Verdict]:
            # Opening may mend the model or wait for a lock, which is not the message's fault.
            stop_timer()
            reader.prepare()
            start_timer(len(message))
            try:
                if failure:
                    return [reader.classify_unscored(message, failure)]
                return reader.classify_many(messages)
            except (DatabaseError, SettingsError):
                raise
            except CrmpyError as error:
                raise RuntimeError from error  # It would be taken for a reason to defer the mail.

        (findings,) = self._examiner.examine([(message, envelope)], classify)
        return findings._replace(failure=failure)

    def excerpt(self, message: bytes) -> list[bytes]:
        start_timer(len(message))
        return read_for_history(message, False, is_whole=False)

    def subject(self, message: bytes) -> str:
        start_timer(len(message))
        text = field_text(field_value(message, b"subject")[:LONGEST_SUBJECT])
        return " ".join(text.decode(errors="replace").split())

    def body_start(self, message: bytes) -> int:
        return body_start(message)

    def tagged_header(self, message: bytes, verdict: Verdict, marks: ExtraMarks) -> bytes:
        return tagged_header(message[: body_start(message)], verdict, marks)

    def hold(self, tagged: bytes, sender: str, recipients: list[str]) -> str:
        return storing.keep(self._options.quarantine or "", tagged, sender, recipients)

    def teach(
        self, message: bytes, user: str | None, spam: bool | None, start_by: float = math.inf
    ) -> bool | None:
        """Train, or with None forget. The result says whether anything changed.

        It is None, with nothing done, if the layer was not free by the monotonic time `start_by`.
        """
        if user:
            self.shared.for_user(user)  # An unusable name must not train the shared model.
        chosen = self.shared.taught_by(user, own_layer=self._options.per_user)
        with suppress(FileNotFoundError), write_lock(user_directory(chosen.directory, chosen.user)):
            pass  # Any long wait is here, before the time is checked.
        if time.monotonic() > start_by:
            return None
        if spam is None:
            return chosen.forget(message)
        self._try_out(message)
        return chosen.train(message, spam)

    def teach_as_command(self, message: bytes, request: TeachingRequest) -> TeachingReply | None:
        """None if the command would have something to say about its input."""
        start_timer(len(message))
        skipped: list[str] = []
        mail = list(messages_in(BytesIO(message).read, STANDARD_INPUT, Directory(os.devnull)))
        lessons = list(teaching.lessons_from(mail, request, lambda _, why: skipped.append(why)))
        if skipped or len(mail) != 1 or _may_be_left_out(mail[0]):
            return None
        stop_timer()
        self.shared.prepare()  # Fails if the database has gone: only the client may make one.
        if request.spam is None:
            return teaching.forget(self.shared, lessons, request)
        for lesson in lessons:
            self._try_out(lesson.message)
        chosen = self.shared.for_user(request.user) if request.user else self.shared
        return teaching.train(chosen, lessons)

    def call(self, message: bytes, function: Callable[..., Any], *arguments: object) -> Any:
        """For the pages: `function(shared, message, *arguments)`, within the time limit."""
        start_timer(len(message))
        return function(self.shared, message, *arguments)

    def _try_out(self, message: bytes) -> None:
        """Training may wait for a lock, so it has no short limit. This finds a hang before it."""
        self.shared.prepare()
        start_timer(len(message))
        self.shared.classify(message)
        stop_timer()


def _may_be_left_out(stored: Stored) -> bool:
    marks = stored.marks
    return marks.deleted or marks.spam or marks.trash or marks.mixed or is_stub(stored.message)
