"""Judging mail in the inbox, and moving it to Junk or Unsure if asked."""

from collections.abc import Mapping

from crmpy import history
from crmpy.accounts.account import Account, Folder, Refused, Transfer
from crmpy.accounts.fingerprint import recognise
from crmpy.accounts.guessing import is_vouched_for
from crmpy.accounts.roles import Role
from crmpy.mail.stores.marks import Marks
from crmpy.verdict import SPAM, UNSURE, Verdict
from crmpy.watch.activity import describe_mail
from crmpy.watch.filing_log import FilingLog
from crmpy.watch.moves import Arrival, Copy, Move
from crmpy.watch.options import AccountOptions
from crmpy.watch.scan import AccountScan

_NEW_UNSURE_FOLDER = "Unsure"
FILING_TROUBLE = "filing in "


class Filer:
    def __init__(self, scan: AccountScan) -> None:
        self._scan = scan
        self._survey = scan.survey
        self._log = FilingLog(scan.sql)
        self._roles = scan.options.filed_roles
        self.has_filed = False

    def needs_verdict(self, arrival: Arrival) -> bool:
        return arrival.role == Role.GOOD and (self._may_file(arrival) or arrival.tag == "spam")

    def _may_file(self, arrival: Arrival) -> bool:
        is_in_inbox = self._survey.folders[arrival.folder].is_inbox
        return bool(self._roles) and is_in_inbox and not arrival.is_old

    def judge(self, newcomers: Mapping[Copy, Move]) -> None:
        """The verdicts are on disk before any mail moves, lest our move pass for the user's."""
        for messages in self._survey.messages(newcomers):
            opinions = self._scan.filter.opinions(messages)
            verdicts = {copy: opinion.verdict for copy, opinion in opinions.items()}
            self._scan.index.settle(
                [self._judged(newcomers[it], messages[it], verdicts.get(it)) for it in messages]
            )
            filed = self.file_queued()
            for copy, verdict in verdicts.items():
                if self._may_file(newcomers[copy].arrival):
                    self._record(copy, messages[copy], verdict, filed.get(copy))

    def _judged(self, move: Move, message: bytes, verdict: Verdict | None) -> Move:
        role = _role_for(verdict)
        if role == Role.JUNK:
            move = move._replace(judged_spam=recognise(message)[0], guess=None)
        may_file = role in self._roles and self._may_file(move.arrival)
        return move._replace(file_in=role if may_file else None)

    def sweep(self, seconds: float) -> int:
        """Judge and file the unread mail that is no older than that, and count what was judged."""
        count = 0
        for messages in self._survey.messages(self._untouched_since(self._survey.now - seconds)):
            opinions = self._scan.filter.opinions(messages)
            count += len(opinions)
            self._log.queue(
                [
                    (copy, role, recognise(messages[copy])[0] if role == Role.JUNK else None)
                    for copy, opinion in opinions.items()
                    if (role := _role_for(opinion.verdict)) and role in self._roles
                    if opinion.label is not False
                ]
            )
            for copy, target in self.file_queued().items():
                if copy in opinions:
                    self._record(copy, messages[copy], opinions[copy].verdict, target)
        return count

    def _untouched_since(self, start: float) -> list[Copy]:
        copies: list[Copy] = []
        for number in self._survey.inboxes:
            with self._survey.skipping(inbox := self._survey.folders[number]):
                unread = self._survey.account.unread_since(inbox, start)
                copies += self._scan.index.settled_copies(number, unread)
        return [
            copy
            for copy, marks in self._survey.marks(copies).items()
            if _is_untouched(marks) and (marks.date or 0) >= start
            if not self._log.is_kept(copy.fingerprint)
        ]

    def _record(self, copy: Copy, message: bytes, verdict: Verdict, target: str | None) -> None:
        if not self._scan.options.dry_run:
            history.record(
                self._scan.filter.directory,
                "watch",
                message,
                verdict,
                "filed" if target else "left",
                user=self._scan.filter.user,
                recipients=[self._survey.account.recipient],
                detail=target or self._survey.folders[copy.folder].name,
            )

    def file_queued(self) -> dict[Copy, str]:
        """Move what has been judged, and give the new folder of each."""
        filed: dict[Copy, str] = {}
        for role in self._roles:
            target = self._survey.main_folder(role)
            # Only a dry run lacks one, since it does not make the Unsure folder.
            name = _NEW_UNSURE_FOLDER if target is None else self._survey.folders[target].name
            try:
                for inbox in self._survey.inboxes:
                    for page in self._log.queued(inbox, role):
                        filed |= dict.fromkeys(self._file(page, role, target, name), name)
            except Refused as refusal:
                self._survey.account.skipped[FILING_TROUBLE + name] = str(refusal)
        self.has_filed |= bool(filed) and not self._scan.options.dry_run
        return filed

    def _file(self, page: list[Copy], role: Role, target: int | None, name: str) -> list[Copy]:
        survey = self._survey
        marks = survey.marks(page)
        heads = survey.heads(copy for copy in marks if _is_untouched(marks[copy]))
        copies = list(heads)
        if copies and target is not None and not self._scan.options.dry_run:
            mail = [Transfer(it.locator, self._log.half_moved_copy(it, target)) for it in copies]
            self._log.note_filing(copies, role, survey.now)
            inbox = survey.folders[copies[0].folder]
            moved = set(survey.account.move_unread(inbox, mail, survey.folders[target]))
            copies = [copy for copy in copies if copy.locator in moved]
        self._scan.activity.name(f"filed in {name}", (describe_mail(heads[it]) for it in copies))
        return copies


def _is_untouched(marks: Marks) -> bool:
    return not (marks.seen or is_vouched_for(marks))


def _role_for(verdict: Verdict | None) -> Role | None:
    if verdict and verdict.label == SPAM:
        return Role.JUNK
    # With a reason, it is the untrained filter's answer to everything.
    return Role.UNSURE if verdict and verdict.label == UNSURE and not verdict.reason else None


def folders_to_file_in(account: Account, options: AccountOptions) -> list[Folder]:
    """All the account's folders, with an Unsure folder made if one is needed."""
    options.check_can_file(folders := account.folders())
    lacks_unsure = options.file_unsure and not any(it.can_take(Role.UNSURE) for it in folders)
    if lacks_unsure and not options.dry_run:
        account.create_folder(_NEW_UNSURE_FOLDER)
        return account.folders()
    return folders
