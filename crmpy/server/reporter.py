"""What became of each message, and telling the log, the metrics, the history and `status`."""

import time
from collections.abc import Sequence

from crmpy.errors import describe
from crmpy.history.backlog import Backlog
from crmpy.server.examiner import Findings
from crmpy.server.log import log
from crmpy.server.metrics import Metrics
from crmpy.server.state import ActivityWriter
from crmpy.verdict import Verdict

LONGEST_VALUE = 200


class DeliveryRecord:
    """One message, for the recipients who share its verdict and its outcome."""

    findings: Findings | None = None
    verdict: Verdict | None = None
    outcome = "deferred"
    sender = ""
    recipients: Sequence[str] = ()
    # Whose training was asked for, if that is one person.
    user: str | None = None
    queue_id = ""
    # For the log, so it never quotes mail.
    detail = ""
    # The next hop's own words, which may.
    reply = ""
    # False for training and for bad requests, which have no place in the history.
    is_mail = True
    # For the history, of a message that was not judged.
    excerpt: list[bytes] | None = None
    reported = False

    def __init__(self, gateway: str, client: str, size: int = 0) -> None:
        self.gateway = gateway
        self.client = client
        self.size = size
        self.began = time.monotonic()

    def address(self, sender: str, recipients: Sequence[str]) -> None:
        self.sender, self.recipients = sender, recipients
        self.user = recipients[0] if len(recipients) == 1 else None

    def end(self, outcome: str, detail: str = "") -> None:
        self.outcome, self.detail = outcome, detail


class DeliveryReporter:
    def __init__(self, directory: str, metrics: Metrics | None) -> None:
        self._backlog = Backlog(directory)
        self._metrics = metrics
        self.activity = ActivityWriter(directory)

    def flush(self) -> None:
        self._backlog.flush()
        self.activity.save()

    def report(self, record: DeliveryRecord) -> None:
        seconds, record.reported = time.monotonic() - record.began, True
        log(_line(record, seconds))
        if record.is_mail and record.outcome != "dropped":
            self._note_activity(record)
            self._add_to_history(record)
        if self._metrics:
            label = record.verdict.label if record.verdict else "none"
            try:
                self._metrics.add(record.gateway, label, record.outcome, record.size, seconds)
            except OSError as error:
                log(f"cannot count for the metrics: {describe(error)}")

    def _note_activity(self, record: DeliveryRecord) -> None:
        if record.outcome == "deferred":
            reason = f"the next hop answered {record.detail}" if record.reply else record.detail
            self.activity.note_deferred(reason, by_next_hop=bool(record.reply))
        elif record.findings:
            self.activity.note_judged(record.findings.failure)

    def _add_to_history(self, record: DeliveryRecord) -> None:
        user, excerpt = None, record.excerpt
        if findings := record.findings:
            if not findings.settings.keeps_history:
                return
            users = {findings.users.get(it) for it in record.recipients or [record.user or ""]}
            user, excerpt = users.pop() if len(users) == 1 else None, findings.excerpt
        self._backlog.record(
            record.gateway,
            excerpt or b"",
            record.verdict,
            record.outcome,
            user=user,
            sender=record.sender,
            # So that removing a user finds the rows of mail that was never judged for them.
            recipients=record.recipients or ([record.user] if record.user and not findings else ()),
            detail=record.reply or record.detail or record.queue_id,
        )


def _line(record: DeliveryRecord, seconds: float) -> str:
    line = f"{record.gateway} {record.outcome} client={record.client} bytes={record.size}"
    if record.verdict:
        line += f" verdict={record.verdict.label} pr={record.verdict.pr:.2f}"
    line += f" ms={seconds * 1000:.1f}"
    if record.user:
        line += f" user={_quoted(record.user)}"
    if record.queue_id:
        line += f" queue_id={_quoted(record.queue_id)}"
    if record.findings and record.findings.failure:
        line += f" detail={_quoted('the classifier failed: ' + record.findings.failure)}"
    elif record.detail:
        line += f" detail={_quoted(record.detail)}"
    return line


def _quoted(value: str) -> str:
    return '"' + value[:LONGEST_VALUE].replace("\\", "\\\\").replace('"', '\\"') + '"'
