"""`share_reports`: which of a user's lessons also teach the shared model, and withdrawing them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from crmpy.database.batch import Batch
from crmpy.database.ledger.ledger import ledger_in
from crmpy.database.ledger.shared_reports import MOST_PER_USER
from crmpy.database.lesson import Lesson
from crmpy.database.location import has_ledger, user_directory, user_folders
from crmpy.database.read.reader import Reader
from crmpy.database.read.snapshot import Snapshot
from crmpy.database.user_rules import NO_RULES, RuleLists, read_user_rules
from crmpy.database.write.guard import Guard
from crmpy.database.write.plan import NO_CHANGE, plan
from crmpy.database.write.trainer import try_to_upgrade
from crmpy.mail.mime.header import field_value, header_end
from crmpy.mail.splice import STATUS_HEADER
from crmpy.verdict import GOOD, SPAM, unscored


def reports_to_share(root: str, user: str, batch: Batch, guard: Guard) -> list[Lesson]:
    """Ask before the user's layer learns the batch, which changes what it knows of the senders."""
    told = [it for it in batch.lessons if it.spam and not it.guess][-MOST_PER_USER:]
    for lesson in told:
        guard.start(lesson)
        lesson.digest()
    guard.stop()
    with ledger_in(user_directory(root, user)) as ledger:
        news = [
            it for it, outcome in plan(ledger, batch.with_only(told)) if outcome not in NO_CHANGE
        ]
    if not (news and has_ledger(root)):
        return news
    reader = Reader(root)
    reports = reader.consult(None, lambda shared: _missed(shared, news, guard), try_to_upgrade)
    for name in user_folders(root):
        if reports:
            known = partial(_from_strangers, reports, read_user_rules(root, name))
            reports = reader.consult(name, known)
    return reports


def _missed(shared: Snapshot, lessons: Sequence[Lesson], guard: Guard) -> list[Lesson]:
    missed = []
    for lesson in lessons:
        guard.start(lesson)
        filed = field_value(lesson.message, STATUS_HEADER).lstrip().upper().startswith(b"SPAM")
        if not filed and shared.policy.classify(lesson.message).label not in (GOOD, SPAM):
            missed.append(lesson)
    guard.stop()
    return _from_strangers(missed, NO_RULES, shared)


def _from_strangers(lessons: Sequence[Lesson], rules: RuleLists, layer: Snapshot) -> list[Lesson]:
    def is_known(header: bytes) -> bool:
        allowed = layer.policy.classify(header, rules, instead=unscored("")).label == GOOD
        return allowed or layer.model.trusts_sender(header)

    return [it for it in lessons if not is_known(it.message[: header_end(it.message)])]


def as_reports(user: str, lessons: Sequence[Lesson], spam: bool | None = True) -> Batch:
    """The shared model's batch that teaches it these or, with None, withdraws them."""
    return Batch([_guess(lesson, spam) for lesson in lessons], reporter=user)


def withdrawals(user: str, batch: Batch) -> Batch:
    """The shared model's batch that takes back the reports which a user's batch undoes."""
    undone = [it for it in batch.lessons if not (it.spam or it.guess) and batch.relabel]
    lessons = [_guess(lesson, None) for lesson in undone]
    return Batch(lessons, removes_user=batch.removes_user, reporter=user)


def _guess(lesson: Lesson, spam: bool | None) -> Lesson:
    return Lesson(lesson.message, spam, lesson.identity, guess=True, source=lesson.source)
