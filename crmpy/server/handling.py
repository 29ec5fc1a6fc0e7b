"""What became of each message, and telling the log, the metrics and the history."""

import time
from collections.abc import Callable, Sequence

from crmpy.errors import describe
from crmpy.history.backlog import Backlog
from crmpy.server.judge import Findings
from crmpy.server.log import log
from crmpy.server.state import ActivityWriter
from crmpy.verdict import Verdict

LONGEST_VALUE = 200

# Counts a message by its gateway, its verdict, its outcome, its size and its seconds.
Count = Callable[[str, str, str, int, float], None]


class Handling:
    """One message, for the recipients who share its verdict and its outcome."""

    findings: Findings | None = None
    verdict: Verdict | None = None
    outcome = "deferred"
    sender = ""
    recipients: Sequence[str] = ()
    # Whose training was asked for, if that is one person.
    user: str | None = None
    queue_id = ""
    detail = ""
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


class Reporter:
    def __init__(self, directory: str, count: Count | None) -> None:
        self.backlog = Backlog(directory)
        self.activity = ActivityWriter(directory)
        self._count = count

    def flush(self) -> None:
        self.backlog.flush()
        self.activity.save()

    def report(self, handling: Handling) -> None:
        seconds, handling.reported = time.monotonic() - handling.began, True
        log(_line(handling, seconds))
        self._record(handling)
        if handling.outcome == "deferred":
            self.activity.note_deferred(handling.detail, handling.detail[:1] == "4")
        elif handling.verdict:
            self.activity.note_judged()
        if self._count:
            label = handling.verdict.label if handling.verdict else "none"
            try:
                self._count(handling.gateway, label, handling.outcome, handling.size, seconds)
            except OSError as error:
                log(f"cannot count for the metrics: {describe(error)}")

    def _record(self, handling: Handling) -> None:
        findings = handling.findings
        if not (findings and findings.excerpt and handling.verdict):
            return
        users = {findings.users.get(name) for name in handling.recipients}
        users = users or {findings.users.get(handling.user)}
        self.backlog.record(
            handling.gateway,
            findings.excerpt,
            handling.verdict,
            handling.outcome,
            user=users.pop() if len(users) == 1 else None,
            sender=handling.sender,
            recipients=handling.recipients,
            detail=handling.detail or handling.queue_id,
        )


def _line(handling: Handling, seconds: float) -> str:
    line = f"{handling.gateway} {handling.outcome} client={handling.client} bytes={handling.size}"
    if handling.verdict:
        line += f" verdict={handling.verdict.label} pr={handling.verdict.pr:.2f}"
    line += f" ms={seconds * 1000:.1f}"
    if handling.user:
        line += f" user={_quoted(handling.user)}"
    if handling.queue_id:
        line += f" queue_id={_quoted(handling.queue_id)}"
    if detail := (handling.findings and handling.findings.failure) or handling.detail:
        line += f" detail={_quoted(detail)}"
    return line


def _quoted(value: str) -> str:
    return '"' + value[:LONGEST_VALUE].replace("\\", "\\\\").replace('"', '\\"') + '"'
