"""The server's one door to the filter. It is used only in helper processes.

Each method whose first argument is a message is a job that a helper can be given.
"""

import math
import os
import time
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any, NamedTuple

from crmpy.child import start_timer, stop_timer
from crmpy.database.location import user_directory
from crmpy.database.read.snapshot import RECHECK_SECONDS
from crmpy.errors import CrmpyError, InputError, UnavailableError
from crmpy.filter import Filter
from crmpy.gateways import teaching
from crmpy.gateways.teaching_terms import TeachingReply, TeachingRequest
from crmpy.history.lines import read_for_history
from crmpy.mail.mime.charsets import field_text
from crmpy.mail.mime.header import field_value
from crmpy.mail.stores.directories import Directory
from crmpy.mail.stores.mailboxes import STANDARD_INPUT, Stored
from crmpy.mail.stores.stubs import is_stub
from crmpy.mail.stores.unframing import messages_in
from crmpy.quarantine import storing
from crmpy.quarantine.passes import Pass, find_pass
from crmpy.server.log import cause, fault
from crmpy.server.options import Options
from crmpy.server.policy import Envelope, Marks, is_own_allow
from crmpy.server.tagging import find_body, tagged_header
from crmpy.verdict import UNSURE, Verdict

LONGEST_SUBJECT = 4096


class CurrentSettings(NamedTuple):
    """What the server needs of the database's settings, which may change while it runs."""

    spam_headers: bool = False
    keeps_history: bool = False
    spam_threshold: float = -1.0


class Findings(NamedTuple):
    """What judging one message found."""

    # One for each recipient, or one in all if none is known.
    verdicts: list[Verdict]
    # The user whom each recipient stands for, if that is anyone.
    users: dict[str, str | None]
    settings: CurrentSettings
    # What the history keeps of the message, if it is on.
    excerpt: list[bytes] | None = None
    # See `policy.decide`.
    without_own_allow: dict[str, Verdict] | None = None
    # Set if it is a released message or a digest, on its way back.
    found_pass: Pass | None = None
    # Why it has no score, if the classifier failed.
    failure: str = ""


class FilterService:
    def __init__(self, shared: Filter, options: Options) -> None:
        self.shared = shared
        self._options = options
        self._settings = CurrentSettings()
        self._looked_at = -math.inf
        # For each name seen since then: the user whom it stands for, and that user's folder.
        self._users: dict[str, tuple[str | None, str]] = {}

    def examine_batch(
        self, _: bytes, batch: Sequence[tuple[bytes, Envelope]]
    ) -> list[Findings | CrmpyError]:
        """Small messages, under the one time limit that the caller has set."""
        results: list[Findings | CrmpyError] = []
        for message, envelope in batch:
            try:
                results.append(self._examine(message, envelope, Filter.classify))
            except (CrmpyError, OSError) as error:
                results.append(UnavailableError(cause(error)))
        return results

    def examine(self, message: bytes, envelope: Envelope, failure: str = "") -> Findings:
        """It raises only when the database is unavailable, and the message should wait.

        With `failure`, which says how the classifier failed on it before, only rules are applied.
        """

        def classify(reader: Filter, message: bytes) -> Verdict:
            # Opening may mend the model or wait for a lock, which is not the message's fault.
            stop_timer()
            reader.prepare()
            start_timer(len(message))
            return (
                reader.classify_unscored(message, failure) if failure else reader.classify(message)
            )

        findings = self._examine(message, envelope, classify)
        return findings._replace(failure=failure) if failure else findings

    def excerpt(self, message: bytes) -> list[bytes]:
        start_timer(len(message))
        return read_for_history(message, False, is_whole=False)

    def subject(self, message: bytes) -> str:
        start_timer(len(message))
        text = field_text(field_value(message, b"subject")[:LONGEST_SUBJECT])
        return " ".join(text.decode(errors="replace").split())

    def find_body(self, message: bytes) -> int:
        return find_body(message)

    def tagged_header(self, message: bytes, verdict: Verdict, marks: Marks) -> bytes:
        return tagged_header(message[: find_body(message)], verdict, marks)

    def hold(self, tagged: bytes, sender: str, recipients: list[str]) -> str:
        return storing.keep(self._options.quarantine or "", tagged, sender, recipients)

    def teach(self, message: bytes, user: str | None, spam: bool | None) -> bool:
        """Train, or with None forget. The result says whether anything changed."""
        if user:
            self.shared.for_user(user)  # An unusable name must not train the shared model.
        chosen = self.shared.taught_by(user, own_layer=self._options.per_user)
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

    def _examine(
        self, message: bytes, envelope: Envelope, classify: Callable[[Filter, bytes], Verdict]
    ) -> Findings:
        names, failure = envelope.recipients, ""
        # `crmpy filter --user` means that user, whatever the server's options.
        per_user = self._options.per_user or envelope.gateway == "pipe"
        users: dict[str, str | None] = {}
        by_layer: dict[str | None, Verdict] = {}
        without_own_allow: dict[str, Verdict] = {}
        verdicts = []
        settings, excerpt = self._current_settings(), None
        for name in names or [""]:
            reader, users[name] = self._reader(name) if per_user and name else (self.shared, None)
            # All who have neither training nor rules get one verdict, which is worked out once.
            layer = None if reader is self.shared else users[name]
            try:
                if layer not in by_layer:
                    by_layer[layer] = classify(reader, message)
                if len(names) > 1 and is_own_allow(by_layer[layer]):
                    without_own_allow[name] = classify(reader.without_own_rules(), message)
            except (CrmpyError, OSError):
                raise
            except Exception as error:
                failure = fault(error)
                by_layer[layer] = reader.classify_unscored(message, failure)
            verdicts.append(by_layer[layer])
        found = None
        if maildir := self._options.quarantine:
            found = find_pass(maildir, message, envelope.gateway, envelope.sender, names)
        if found:
            passed = {*found.recipients, ""}
            pairs = zip(names or [""], verdicts, strict=True)
            verdicts = [found.verdict if name in passed else it for name, it in pairs]
        if settings.keeps_history:
            excerpt = read_for_history(message, any(it.label == UNSURE for it in verdicts))
        return Findings(verdicts, users, settings, excerpt, without_own_allow, found, failure)

    def _current_settings(self) -> CurrentSettings:
        if (now := time.monotonic()) - self._looked_at > RECHECK_SECONDS:
            found, threshold = self.shared.settings, self.shared.spam_threshold
            self._settings = CurrentSettings(
                found.spam_headers, bool(found.history_days), threshold
            )
            self._looked_at = now
            self._users.clear()
        return self._settings

    def _reader(self, name: str) -> tuple[Filter, str | None]:
        """The filter that judges for this name, and the user whom the name stands for."""
        if name not in self._users:
            try:
                user = self.shared.for_user(name).user
                self._users[name] = user, user_directory(self.shared.directory, user)
            except InputError:
                # Nobody can have trained under an unusable name, but its mail is still mail.
                self._users[name] = None, ""
        user, folder = self._users[name]
        has_own = user and os.access(folder, os.F_OK)
        return self.shared.for_user(name) if has_own else self.shared, user


def _may_be_left_out(stored: Stored) -> bool:
    marks = stored.marks
    return marks.deleted or marks.spam or marks.trash or marks.mixed or is_stub(stored.message)
