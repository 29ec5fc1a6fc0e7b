"""The server's one door to the filter. Workers and helpers each have their own copy.

The methods whose first argument is a message can be given to a helper as jobs.
"""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from crmpy import history
from crmpy.database.location import has_ledger, user_directory
from crmpy.database.read.snapshot import RECHECK_SECONDS
from crmpy.engines import has_layers
from crmpy.errors import DatabaseError, InputError, SettingsError
from crmpy.filter import Filter
from crmpy.mail.splice import header_end, with_subject_tag, with_verdict
from crmpy.quarantine import storing as quarantine
from crmpy.server.log import fault
from crmpy.server.options import Options
from crmpy.verdict import GOOD, RULE_PR, SPAM, UNSURE, Verdict

# Deferring such a message would only break the classifier again, until the message bounced.
UNJUDGED = Verdict(UNSURE, 0.0, "the classifier failed")
RELEASED = Verdict(GOOD, RULE_PR, "released from the quarantine")
_MILDNESS = {SPAM: 0, UNSURE: 1, GOOD: 2}

# Runs a command line with a message as its input: its output and its errors, if it succeeds.
CommandRunner = Callable[[list[str], bytes], tuple[bytes, bytes] | None]


class Marks(NamedTuple):
    """What is added to a message, besides X-CRM114-Status."""

    spam_headers: bool = False
    subject_tag: bytes = b""


class CurrentSettings(NamedTuple):
    """What the server needs of the database's settings, which may change while it runs."""

    spam_headers: bool
    keeps_history: bool
    spam_threshold: float


class Findings:
    """What judging one message found."""

    __slots__ = ("excerpt", "failure", "spam_headers", "users", "verdicts")

    def __init__(self, verdicts: list[Verdict], failure: str = "") -> None:
        # One for each name that was asked about.
        self.verdicts = verdicts
        # The user whom each name stands for.
        self.users: dict[str | None, str | None] = {}
        self.failure = failure
        self.spam_headers = False
        # What the history keeps of the message, if it is on.
        self.excerpt: list[bytes] = []

    @property
    def mildest(self) -> Verdict:
        """For recipients who must share one copy: nobody's mail is junked for another's sake."""
        return max(self.verdicts, key=lambda verdict: (_MILDNESS[verdict.label], verdict.pr))


class Judge:
    def __init__(
        self, shared: Filter, options: Options, run_command: CommandRunner | None = None
    ) -> None:
        self.shared = shared
        self._options = options
        self._run_command = run_command
        self._looked_at = -math.inf

    @property
    def settings(self) -> CurrentSettings:
        if (now := time.monotonic()) - self._looked_at > RECHECK_SECONDS:
            found = self.shared.settings
            self._settings = CurrentSettings(
                found.spam_headers, bool(found.history_days), self.shared.spam_threshold
            )
            self._looked_at = now
        return self._settings

    def examine(self, message: bytes, names: Sequence[str | None], from_mta: bool) -> Findings:
        """It raises only when the database is unavailable, and the message should wait."""
        findings = Findings([])
        by_layer: dict[str | None, Verdict] = {}
        for name in names:
            reader = self._reader(name)
            layer = findings.users[name] = reader.user
            if len(names) > 1 and not has_ledger(user_directory(reader.directory, layer)):
                layer = None
            if layer not in by_layer:
                by_layer[layer] = self._classify(reader, message, findings)
            findings.verdicts.append(by_layer[layer])
        labels = {verdict.label for verdict in by_layer.values()}
        maildir = self._options.quarantine
        if from_mta and maildir and SPAM in labels and quarantine.was_released(maildir, message):
            findings.verdicts = [RELEASED] * len(names)
        settings = self.settings
        findings.spam_headers = settings.spam_headers
        if settings.keeps_history:
            findings.excerpt = history.excerpt(message, UNSURE in labels)
        return findings

    def tagged_header(self, message: bytes, verdict: Verdict, marks: Marks) -> bytes:
        """What takes the place of all before `body_start`."""
        header = message[: self.body_start(message)]
        if marks.subject_tag and verdict.label == SPAM:
            header = with_subject_tag(header, marks.subject_tag)
        return with_verdict(header, verdict, marks.spam_headers)

    def body_start(self, message: bytes) -> int:
        return message.find(b"\n", header_end(message)) + 1 or len(message)

    def hold(self, tagged: bytes, sender: str, recipients: list[str]) -> str:
        return quarantine.keep(self._options.quarantine or "", tagged, sender, recipients)

    def teach(self, message: bytes, user: str | None, spam: bool | None) -> bool:
        """Train, or with None forget. The result says whether anything changed."""
        chosen = self.shared
        chosen.totals()  # Fails if the database has gone, where training would make a new one.
        by = self._reader(user).user
        if user and self._options.per_user and has_layers(chosen.settings.recipe):
            chosen, by = chosen.for_user(user), None
        return chosen.forget(message) if spam is None else chosen.train(message, spam, by=by)

    def run_command(self, message: bytes, arguments: list[str]) -> tuple[bytes, bytes] | None:
        return self._run_command(arguments, message) if self._run_command else None

    def _classify(self, reader: Filter, message: bytes, findings: Findings) -> Verdict:
        try:
            return reader.classify(message)
        except (DatabaseError, SettingsError, OSError):
            raise
        except Exception as error:
            findings.failure = f"{UNJUDGED.reason}: {fault(error)}"
            return UNJUDGED

    def _reader(self, user: str | None) -> Filter:
        try:
            return self.shared.for_user(user) if user else self.shared
        except InputError:
            # Nobody can have trained under an unusable name, but its mail is still mail.
            return self.shared
