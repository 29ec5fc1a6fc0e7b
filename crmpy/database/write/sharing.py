"""`share_reports`: which of a user's lessons also teach the shared model, and withdrawing them.

A few good messages learned as spam cost everyone dearly. So a report needs other users' reports to
bear it out. And a user who keeps reporting mail that looks good, or who reports far more than the
others do, loses their whole share while that lasts.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from crmpy.database.batch import Batch
from crmpy.database.ledger.ledger import ledger_in
from crmpy.database.ledger.shared_reports import MOST_PER_USER
from crmpy.database.lesson import Lesson
from crmpy.database.location import has_ledger, user_directory, user_folders
from crmpy.database.read.reader import Reader
from crmpy.database.read.snapshot import Snapshot
from crmpy.database.site.report_file import SiteReports
from crmpy.database.user_rules import NO_RULES, RuleLists, read_user_rules
from crmpy.database.write.corroboration import LATEST_REPORTS, corroborated, is_doubted
from crmpy.database.write.guard import TrainingGuard
from crmpy.database.write.plan import NO_CHANGE, plan
from crmpy.database.write.trainer import try_to_upgrade
from crmpy.errors import DatabaseError
from crmpy.mail.mime.header import field_value, header_end
from crmpy.mail.splice import STATUS_HEADER
from crmpy.verdict import GOOD, SPAM, unscored

# A user floods with more reports than this, and so many times the mean of the others who report.
FLOOD, FLOOD_FACTOR = 30, 8


def change_to_share(root: str, user: str, batch: Batch, guard: TrainingGuard) -> Batch | None:
    """The shared model's batch that follows from the reports in a user's.

    Ask before the user's layer learns it, which changes what the layer knows of the senders.
    """
    told = [it for it in batch.lessons if it.spam and not it.guess][-MOST_PER_USER:]
    guard.digest(told)
    with ledger_in(user_directory(root, user)) as ledger:
        new = [
            it for it, outcome in plan(ledger, batch.with_only(told)) if outcome not in NO_CHANGE
        ]
        earlier = ledger.reports.latest_spam(LATEST_REPORTS) if ledger and new else []
    if not (new and has_ledger(root)):
        return None
    reader = Reader(root)
    judge = partial(_judge, new, [text for _, text in earlier], guard)
    labels, earlier_labels = reader.consult(None, judge, try_to_upgrade)
    if is_doubted([*earlier_labels, *labels]) or _floods(root, user, len(new)):
        with ledger_in(root) as ledger:
            has_shared = ledger and ledger.shared_reports.count(user)
        return Batch(removes_user=True, reporter=user) if has_shared else None
    missed = (lesson for lesson, label in zip(new, labels, strict=True) if label != SPAM)
    if reports := [it for it in missed if not _was_called_spam(it.message)]:
        reports = reader.consult(None, partial(corroborated, root, user, reports))
    for name in (None, *user_folders(root)) if reports else ():
        # Another user's damaged layer must not stop this one's training.
        with suppress(DatabaseError):
            rules = read_user_rules(root, name) if name else NO_RULES
            if not (reports := reader.consult(name, partial(_from_strangers, reports, rules))):
                break
    return as_reports(user, reports) if reports else None


def _judge(
    new: Sequence[Lesson], earlier: Sequence[bytes], guard: TrainingGuard, shared: Snapshot
) -> tuple[list[str], list[str]]:
    labels = []
    for lesson in new:
        guard.start(lesson)
        labels.append(shared.policy.classify(lesson.message).label)
    guard.stop()
    return labels, [shared.policy.classify(message).label for message in earlier]


def _floods(root: str, user: str, new: int) -> bool:
    counts = {name: count for name, (count, _) in SiteReports(root).sections().items()}
    theirs = counts.pop(user, 0) + new
    return bool(counts) and theirs > max(FLOOD, FLOOD_FACTOR * sum(counts.values()) / len(counts))


def _was_called_spam(message: bytes) -> bool:
    """At its delivery. Training it then only repeats the filter's own verdict."""
    return field_value(message, STATUS_HEADER).lstrip().upper().startswith(b"SPAM")


def _from_strangers(lessons: Sequence[Lesson], rules: RuleLists, layer: Snapshot) -> list[Lesson]:
    def is_known(header: bytes) -> bool:
        allowed = layer.policy.classify(header, rules, instead=unscored("")).label == GOOD
        return allowed or layer.model.trusts_sender(header)

    return [it for it in lessons if not is_known(it.message[: header_end(it.message)])]


def as_reports(user: str, lessons: Sequence[Lesson], spam: bool | None = True) -> Batch:
    """The shared model's batch that teaches it these or, with None, withdraws them."""
    guesses = [Lesson(it.message, spam, it.identity, guess=True) for it in lessons]
    return Batch(guesses, reporter=user)


def withdrawals(user: str, batch: Batch) -> Batch:
    """The shared model's batch that takes back the reports which a user's batch undoes."""
    undone = [it for it in batch.lessons if not (it.spam or it.guess) and batch.relabel]
    change = as_reports(user, undone, None)
    change.removes_user = batch.removes_user
    return change
