"""Moving back to the inbox what `watch` filed, and the user has not touched since."""

import sqlite3
import time
from contextlib import closing

from crmpy.accounts.account import Account, Refused, Transfer
from crmpy.accounts.roles import Role
from crmpy.batches import batches
from crmpy.errors import InputError, UnavailableError, printable
from crmpy.mail.stores.marks import Marks
from crmpy.watch.activity import Say, ScanActivity, describe_mail
from crmpy.watch.filing_log import FiledCopy, FilingLog
from crmpy.watch.index import PAGE, Index
from crmpy.watch.index_file import IndexCopy, IndexFile, has_index
from crmpy.watch.location import account_folder
from crmpy.watch.moves import Copy
from crmpy.watch.options import AccountOptions
from crmpy.watch.survey import Survey

_FILED_ROLES = (Role.JUNK, Role.UNSURE)


def unfile(
    directory: str, user: str | None, options: AccountOptions, since: float, say: Say, warn: Say
) -> None:
    """It trains nothing, and can run beside `watch`, or again after it was cut short."""
    folder = account_folder(directory, options.name, user)
    if not has_index(folder):
        whose = f" for {user}" if user else ""
        raise InputError(f"{options.name}: this database has never watched it{whose}")
    index_file = (
        IndexCopy(folder)
        if options.dry_run
        else IndexFile(directory, options.name, user, exclusive=False)
    )
    with (
        closing(index_file),
        closing(options.open_account(warn)) as account,
        index_file.in_use() as sql,
    ):
        _move_back(account, sql, since, options.dry_run, say)
        roles = Index(sql).roles()
    for what, why in account.skipped.items():
        warn(f"skipped {what}: {why}")
    if any(roles.get(printable(what)) in _FILED_ROLES for what in account.skipped):
        raise UnavailableError(f"{account.name}: some mail may still be filed: run it again later")


def _survey(account: Account, sql: sqlite3.Connection) -> Survey:
    """The folders keep the roles that `watch` gave them, perhaps by its command line."""
    roles, folders = Index(sql).roles(), []
    for folder in account.folders():
        if role := roles.get(printable(folder.name)):
            opened = account.status(folder) if folder.role == Role.IGNORE else folder
            folders.append(opened._replace(role=role))
    survey = Survey(account, Index(sql), folders, time.time())
    survey.update_index(None)
    FilingLog(sql).settle_returns()
    return survey


def _move_back(
    account: Account, sql: sqlite3.Connection, since: float, is_dry: bool, say: Say
) -> None:
    survey, log = _survey(account, sql), FilingLog(sql)
    if not survey.inboxes:
        raise UnavailableError(f"{account.name}: the inbox cannot be opened")
    activity = ScanActivity(sql, survey.now, say, is_dry)
    filed = log.filed_since(since)
    marks = survey.marks(it.copy for it in filed)
    untouched = [it for it in filed if it.copy in marks and _is_untouched(it, marks[it.copy])]
    for source in sorted({it.copy.folder for it in untouched}):
        in_source = (it for it in untouched if it.copy.folder == source)
        for page in batches(in_source, lambda _: 0, PAGE, 1):
            heads = survey.heads(it.copy for it in page)
            moved = list(heads) if is_dry else _move(survey, log, page)
            what = f"moved back from {survey.folders[source].name}"
            activity.name(what, (describe_mail(heads.get(copy, b"")) for copy in moved))
    activity.say_summary()
    if touched := len(marks) - len(untouched):
        say(f"{touched} left in place, having been read or flagged there")
    elif not untouched:
        say("nothing to move back")
    if untouched and not is_dry:
        _survey(account, sql)


def _move(survey: Survey, log: FilingLog, page: list[FiledCopy]) -> list[Copy]:
    """They are all in one folder. Gives those that went."""
    inbox, copies = survey.inboxes[0], [it.copy for it in page]
    mail = [
        Transfer(copy.locator, log.half_moved_copy(copy, inbox), old_locator)
        for copy, old_locator, _ in page
    ]
    log.note_returning(copies)
    source, target = survey.folders[copies[0].folder], survey.folders[inbox]
    try:
        moved = set(survey.account.move_unread(source, mail, target))
    except Refused as refusal:
        text = f"{survey.account.name}: mail cannot be moved to {target.name}: {refusal}"
        raise UnavailableError(text) from None
    return [copy for copy in copies if copy.locator in moved]


def _is_untouched(filed: FiledCopy, marks: Marks) -> bool:
    return not (marks.seen or marks.answered) and marks.flagged == filed.was_flagged
