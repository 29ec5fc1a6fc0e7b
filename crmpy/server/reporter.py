"""What became of each message, and telling the log, the metrics, the history and `status`."""

import asyncio
import math
import time
from collections.abc import Sequence

from crmpy.errors import describe
from crmpy.history.lines import verdict_line
from crmpy.history.recording import append_if_on
from crmpy.server.examiner import Findings
from crmpy.server.log import log
from crmpy.server.metrics import Metrics
from crmpy.server.state import ActivityWriter
from crmpy.verdict import Verdict

LONGEST_VALUE = 200
# Too short for anyone to notice that a message is not in the log or the history yet.
DELAY_SECONDS = 0.02
# After a pause this long there is time to spare, and nothing waits.
QUIET_SECONDS = 0.005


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
    # When it was reported, by the clock that `began` is from. It must not change after that.
    ended = 0.0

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
    """A busy server reports in batches, which costs half as much. Call `flush` at the end."""

    def __init__(self, directory: str, metrics: Metrics | None) -> None:
        self._directory = directory
        self._metrics = metrics
        self._waiting: list[DeliveryRecord] = []
        self._last_ended = -math.inf
        self.activity = ActivityWriter(directory)

    def report(self, record: DeliveryRecord) -> None:
        self._waiting.append(record)
        record.ended = now = time.monotonic()
        if now - self._last_ended > QUIET_SECONDS:
            self._report_waiting()
        elif len(self._waiting) == 1:
            asyncio.get_running_loop().call_later(DELAY_SECONDS, self._report_waiting)
        self._last_ended = now

    def flush(self) -> None:
        self._report_waiting()
        self.activity.save()

    def _report_waiting(self) -> None:
        records, self._waiting = self._waiting, []
        log(*map(_line, records))
        mail = [it for it in records if it.is_mail and it.outcome != "dropped"]
        for record in mail:
            self._note_activity(record)
        if kept := [it for it in mail if not it.findings or it.findings.settings.keeps_history]:
            clock = time.time() - time.monotonic()
            append_if_on(self._directory, (_history_line(it, clock + it.ended) for it in kept))
        if self._metrics:
            _count(records, self._metrics)

    def _note_activity(self, record: DeliveryRecord) -> None:
        if record.outcome == "deferred":
            reason = f"the next hop answered {record.detail}" if record.reply else record.detail
            self.activity.note_deferred(reason, by_next_hop=bool(record.reply))
        elif record.findings:
            self.activity.note_judged(record.findings.failure)


def _count(records: list[DeliveryRecord], metrics: Metrics) -> None:
    try:
        for it in records:
            label = it.verdict.label if it.verdict else "none"
            metrics.add(it.gateway, label, it.outcome, it.size, it.ended - it.began)
    except OSError as error:
        log(f"cannot count for the metrics: {describe(error)}")


def _history_line(record: DeliveryRecord, at: float) -> Sequence[bytes]:
    user, excerpt = None, record.excerpt
    if findings := record.findings:
        users = {findings.users.get(it) for it in record.recipients or [record.user or ""]}
        user, excerpt = users.pop() if len(users) == 1 else None, findings.excerpt
    return verdict_line(
        record.gateway,
        excerpt or b"",
        record.verdict,
        record.outcome,
        user=user,
        sender=record.sender,
        # So that removing a user finds the rows of mail that was never judged for them.
        recipients=record.recipients or ([record.user] if record.user and not findings else ()),
        detail=record.reply or record.detail or record.queue_id,
        at=at,
    )


def _line(record: DeliveryRecord) -> str:
    line = f"{record.gateway} {record.outcome} client={record.client} bytes={record.size}"
    if record.verdict:
        line += f" verdict={record.verdict.label} pr={record.verdict.pr:.2f}"
    line += f" ms={(record.ended - record.began) * 1000:.1f}"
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
