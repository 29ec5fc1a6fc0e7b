"""Finding each recipient's verdict for a message, and all else that its worker will need."""

import math
import os
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from crmpy.database.location import user_directory
from crmpy.database.read.snapshot import RECHECK_SECONDS
from crmpy.errors import InputError
from crmpy.filter import Filter
from crmpy.history.lines import read_for_history
from crmpy.quarantine.passes import Pass, find_pass
from crmpy.server.options import ServerOptions
from crmpy.server.policy import Envelope, is_own_allow
from crmpy.verdict import UNSURE, Verdict

Classify = Callable[[Filter, list[bytes]], list[Verdict]]
# A record as a plain tuple, which is pickled several times as fast.
Packed = tuple[Any, ...]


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

    def packed(self) -> Packed:
        verdicts = [(it.label, it.pr, it.reason, it.decided_by) for it in self.verdicts]
        return verdicts, self.users, tuple(self.settings), self[3:]

    @staticmethod
    def unpacked(packed: Packed) -> "Findings":
        verdicts, users, settings, rest = packed
        return Findings([Verdict(*it) for it in verdicts], users, CurrentSettings(*settings), *rest)


class Examiner:
    _settings: CurrentSettings

    def __init__(self, shared: Filter, options: ServerOptions) -> None:
        self._shared = shared
        self._options = options
        self._looked_at = -math.inf
        # For each name seen since then: the user whom it stands for, and that user's folder.
        self._users: dict[str, tuple[str | None, str]] = {}

    def examine(self, mail: Sequence[tuple[bytes, Envelope]], classify: Classify) -> list[Findings]:
        settings = self._current_settings()
        asked = [(message, envelope, *self._audience(envelope)) for message, envelope in mail]
        # The shared model's verdicts are found together, which is quicker.
        common = [message for message, _, _, layers in asked if None in layers]
        shared_verdicts = iter(classify(self._shared, common) if common else ())
        found = []
        for message, envelope, users, layers in asked:
            shared = next(shared_verdicts) if None in layers else None
            verdicts, instead = self._verdicts(message, envelope, layers, shared, classify)
            found_pass = excerpt = None
            if maildir := self._options.quarantine:
                verdicts, found_pass = _with_pass(verdicts, maildir, message, envelope)
            if settings.keeps_history:
                excerpt = _excerpt(message, verdicts)
            found.append(Findings(verdicts, users, settings, excerpt, instead, found_pass))
        return found

    def _audience(self, envelope: Envelope) -> tuple[dict[str, str | None], list[str | None]]:
        """Whom each recipient stands for, and whose layer judges for each: None is the shared."""
        # `crmpy filter --user` means that user, whatever the server's options.
        if not (self._options.per_user or envelope.gateway == "pipe"):
            return {}, [None] * (len(envelope.recipients) or 1)
        users, layers = {}, []
        for name in envelope.recipients:
            user, folder = self._users.get(name) or self._look_up(name)
            users[name] = user
            layers.append(user if user and os.access(folder, os.F_OK) else None)
        return users, layers or [None]

    def _verdicts(
        self,
        message: bytes,
        envelope: Envelope,
        layers: list[str | None],
        shared: Verdict | None,
        classify: Classify,
    ) -> tuple[list[Verdict], dict[str, Verdict]]:
        """Each recipient's verdict, and `without_own_allow`."""
        by_layer: dict[str | None, Verdict] = {None: shared} if shared else {}
        without_own_allow = {}
        for name, user in zip(envelope.recipients, layers, strict=False):
            if user:
                theirs = self._shared.for_user(user, exact=True)
                if user not in by_layer:
                    (by_layer[user],) = classify(theirs, [message])
                if len(layers) > 1 and is_own_allow(by_layer[user]):
                    (without_own_allow[name],) = classify(theirs.without_own_rules(), [message])
        return [by_layer[it] for it in layers], without_own_allow

    def _current_settings(self) -> CurrentSettings:
        if (now := time.monotonic()) - self._looked_at > RECHECK_SECONDS:
            found, threshold = self._shared.settings, self._shared.spam_threshold
            self._settings = CurrentSettings(
                found.spam_headers, bool(found.history_days), threshold
            )
            self._looked_at = now
            self._users.clear()
        return self._settings

    def _look_up(self, name: str) -> tuple[str | None, str]:
        try:
            user = self._shared.for_user(name).user
            self._users[name] = user, user_directory(self._shared.directory, user)
        except InputError:
            # Nobody can have trained under an unusable name, but its mail is still mail.
            self._users[name] = None, ""
        return self._users[name]


def _excerpt(message: bytes, verdicts: list[Verdict]) -> list[bytes] | None:
    try:
        return read_for_history(message, UNSURE in [it.label for it in verdicts])
    except Exception:
        return None  # The mail matters, and its history does not.


def _with_pass(
    verdicts: list[Verdict], maildir: str, message: bytes, envelope: Envelope
) -> tuple[list[Verdict], Pass | None]:
    names = envelope.recipients
    if not (found := find_pass(maildir, message, envelope.gateway, envelope.sender, names)):
        return verdicts, None
    pairs = zip(names, verdicts, strict=False)
    passed = [found.verdict if name in found.recipients else it for name, it in pairs]
    return passed or [found.verdict], found
