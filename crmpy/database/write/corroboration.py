"""Whether other users' reports bear out a report, so that nobody's word alone trains the site.

One good message that the shared model learns as spam can junk all mail of its kind. So a trial
layer learns the others' latest reports, and a report is shared only if that layer then catches it.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from crmpy import engines
from crmpy.database.files import stamp
from crmpy.database.ledger.ledger import labels_in, ledger_in
from crmpy.database.lesson import Lesson
from crmpy.database.location import LEDGER, user_directory, users
from crmpy.database.model import SharedModel, open_model
from crmpy.database.read.snapshot import Snapshot
from crmpy.errors import DatabaseError
from crmpy.verdict import GOOD

# A user is doubted if this many of their latest reports look like good mail.
LATEST_REPORTS, DOUBTED_FROM = 20, 3
# The trial learns so many reports from each of the users who trained most recently.
MOST_WITNESSES, REPORTS_EACH = 25, 5
# In pR past the spam threshold. Any new spam tips some unfamiliar good mail just over it.
CLEARLY_SPAM = 0.7


def is_doubted(labels: Sequence[str]) -> bool:
    """`labels` are the shared model's verdicts on a user's reports, oldest first."""
    return labels[-LATEST_REPORTS:].count(GOOD) >= DOUBTED_FROM


def corroborated(root: str, user: str, reports: Sequence[Lesson], shared: Snapshot) -> list[Lesson]:
    if shared.too_young:  # It cannot tell one kind of mail from another.
        return []
    evidence = dict(_others_reports(root, user, shared))
    for identity in labels_in(root, evidence):
        del evidence[identity]
    if not evidence:
        return []
    settings = SharedModel(root, shared.settings, shared.images).layer_settings()
    trial = open_model(root, settings, engines.blank_images(settings.recipe), shared.images)
    for message in reversed(evidence.values()):
        trial.learn(message, True)
    limit = trial.spam_threshold - CLEARLY_SPAM
    return [it for it in reports if trial.own_label(it.message) or trial.score(it.message) <= limit]


def _others_reports(root: str, user: str, shared: Snapshot) -> Iterator[tuple[bytes, bytes]]:
    """Each one's identity and text, the newest first."""

    def last_trained(name: str) -> int:
        return stamp(os.path.join(user_directory(root, name), LEDGER))[2]

    # A layer may be older than the setting that made its name an alias.
    person = shared.settings.aliases.resolve
    others = [name for name in users(root) if person(name) != person(user)]
    witnesses = 0
    for name in sorted(others, key=last_trained, reverse=True):
        latest = []
        # Another user's damaged layer must not stop this one's training.
        with suppress(DatabaseError), ledger_in(user_directory(root, name)) as ledger:
            latest = ledger.reports.latest_spam(LATEST_REPORTS) if ledger else []
        if latest and not is_doubted([shared.policy.classify(text).label for _, text in latest]):
            yield from reversed(latest[-REPORTS_EACH:])
            if (witnesses := witnesses + 1) == MOST_WITNESSES:
                return
