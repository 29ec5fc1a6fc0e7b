"""Moving back to the inbox what `watch` filed, and the user has not touched since."""

import sqlite3
import time
from contextlib import closing
from dataclasses import replace

from crmpy.accounts.account import Account, Refused, Transfer
from crmpy.accounts.roles import Role
from crmpy.batches import batches
from crmpy.errors import InputError, UnavailableError, printable
from crmpy.mail.stores.marks import Marks
from crmpy.watch.activity import Activity, Say, describe_mail
from crmpy.watch.filing_log import FiledCopy, FilingLog
from crmpy.watch.index import PAGE, Index
from crmpy.watch.index_file import IndexCopy, IndexFile, has_index
from crmpy.watch.location import account_folder
from crmpy.watch.moves import Copy
from crmpy.watch.options import Options
from crmpy.watch.survey import Survey

_FILED_ROLES = (Role.JUNK, Role.UNSURE)


def unfile(
    directory: str, user: str | None, options: Options, since: float, say: Say, warn: Say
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
    with closing(index_file), index_file.in_use() as sql:
        # The folders keep the roles that `watch` was told of, perhaps on its command line.
        roles = Index(sql).roles()
        junk, unsure = ([it for it in roles if roles[it] == role] for role in _FILED_ROLES)
        options = replace(options, junk=junk, unsure=unsure, ignore=())
        with closing(options.open_account(warn)) as account:
            _move_back(account, sql, since, options.dry_run, say)
    for name in account.skipped.keys() & {*junk, *unsure}:
        raise UnavailableError(f"{account.name}: {name} cannot be read: {account.skipped[name]}")


def _survey(account: Account, sql: sqlite3.Connection) -> Survey:
    roles = Index(sql).roles()
    folders = [
        folder._replace(role=roles.get(printable(folder.name), Role.IGNORE))
        for folder in account.folders()
    ]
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
    activity = Activity(sql, survey.now, say, is_dry)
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
