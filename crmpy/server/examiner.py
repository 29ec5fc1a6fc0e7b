"""Finding each recipient's verdict for a message, and all else that its worker will need."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from crmpy.database.location import user_directory
from crmpy.database.read.snapshot import RECHECK_SECONDS
from crmpy.errors import DatabaseError, InputError, SettingsError
from crmpy.filter import Filter
from crmpy.history.lines import read_for_history
from crmpy.quarantine.passes import Pass, find_pass
from crmpy.server.log import fault
from crmpy.server.options import ServerOptions
from crmpy.server.policy import Envelope, is_own_allow
from crmpy.verdict import UNSURE, Verdict

Classify = Callable[[Filter, bytes], Verdict]


class CurrentSettings(NamedTuple):
    """What the server needs of the database's settings, which may change while it runs."""

    spam_headers: bool
    keeps_history: bool
    spam_threshold: float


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


class Examiner:
    _settings: CurrentSettings

    def __init__(self, shared: Filter, options: ServerOptions) -> None:
        self._shared = shared
        self._options = options
        self._looked_at = -math.inf
        # For each name seen since then: the user whom it stands for, and that user's folder.
        self._users: dict[str, tuple[str | None, str]] = {}

    def examine(self, message: bytes, envelope: Envelope, classify: Classify) -> Findings:
        """It raises only when the database is unavailable, and the message should wait."""
        findings = self._verdicts(message, envelope, classify)
        if maildir := self._options.quarantine:
            findings = _with_pass(findings, maildir, message, envelope)
        if findings.settings.keeps_history:
            is_unsure = any(verdict.label == UNSURE for verdict in findings.verdicts)
            with suppress(Exception):  # The mail matters, and its history does not.
                return findings._replace(excerpt=read_for_history(message, is_unsure))
        return findings

    def _verdicts(self, message: bytes, envelope: Envelope, classify: Classify) -> Findings:
        settings, names, failure = self._current_settings(), envelope.recipients, ""
        # `crmpy filter --user` means that user, whatever the server's options.
        per_user = self._options.per_user or envelope.gateway == "pipe"
        users: dict[str, str | None] = {}
        by_layer: dict[str | None, Verdict] = {}
        without_own_allow: dict[str, Verdict] = {}
        verdicts = []
        for name in names or [""]:
            reader, users[name] = self._reader(name) if per_user and name else (self._shared, None)
            # All who have neither training nor rules get one verdict, which is worked out once.
            layer = None if reader is self._shared else users[name]
            try:
                if layer not in by_layer:
                    by_layer[layer] = classify(reader, message)
                if len(names) > 1 and is_own_allow(by_layer[layer]):
                    without_own_allow[name] = classify(reader.without_own_rules(), message)
            except (DatabaseError, SettingsError, OSError):
                raise
            except Exception as error:
                failure = fault(error)
                by_layer[layer] = reader.classify_unscored(message, failure)
            verdicts.append(by_layer[layer])
        return Findings(verdicts, users, settings, None, without_own_allow, None, failure)

    def _current_settings(self) -> CurrentSettings:
        if (now := time.monotonic()) - self._looked_at > RECHECK_SECONDS:
            found, threshold = self._shared.settings, self._shared.spam_threshold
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
                user = self._shared.for_user(name).user
                self._users[name] = user, user_directory(self._shared.directory, user)
            except InputError:
                # Nobody can have trained under an unusable name, but its mail is still mail.
                self._users[name] = None, ""
        user, folder = self._users[name]
        has_own = user and os.access(folder, os.F_OK)
        return self._shared.for_user(name) if has_own else self._shared, user


def _with_pass(findings: Findings, maildir: str, message: bytes, envelope: Envelope) -> Findings:
    names = envelope.recipients
    if not (found := find_pass(maildir, message, envelope.gateway, envelope.sender, names)):
        return findings
    pairs = zip(names, findings.verdicts, strict=False)
    verdicts = [found.verdict if name in found.recipients else it for name, it in pairs]
    return findings._replace(verdicts=verdicts or [found.verdict], found_pass=found)
