"""A verdict in rspamd's terms, by HTTP or by its older protocol. The score is minus the pR."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from crmpy.errors import CrmpyError
from crmpy.mail.mime.header import field_value
from crmpy.mail.splice import STATUS_HEADER, status_value, verdict_fields
from crmpy.server.filter_service import FilterService
from crmpy.server.helpers.dispatcher import SMALL_BYTES
from crmpy.server.policy import Action, Disposition, Envelope, is_spared
from crmpy.server.protocols.connections import WorkerState
from crmpy.server.reporter import DeliveryRecord
from crmpy.server.spool import Spool
from crmpy.verdict import SPAM

GATEWAY = "http"
LONGEST_MESSAGE_ID = 1000


def read_envelope(headers: Iterable[tuple[str, str]], size: int) -> Envelope:
    """From a request's headers, whose names are in lower case."""
    given: dict[str, list[str]] = {"from": [], "rcpt": [], "deliver-to": [], "user": []}
    for name, value in headers:
        if name in given:
            given[name].append(value.strip(" <>"))
    recipients = [*filter(None, given["deliver-to"][:1] or given["rcpt"])]
    # `User` is the name under which the sender logged in.
    return Envelope(GATEWAY, next(iter(given["from"]), None), recipients, size, any(given["user"]))


class ScanResult(NamedTuple):
    disposition: Disposition
    threshold: float
    action: str
    subject: str | None = None

    @property
    def score(self) -> float:
        """Kept on the verdict's side of the threshold, since some clients only compare the two."""
        score = round(-self.disposition.verdict.pr, 2) + 0.0
        if self.disposition.verdict.label == SPAM:
            return max(score, self.threshold)
        return min(score, round(self.threshold - 0.01, 2))

    @property
    def symbol(self) -> str:
        return f"CRM114_{self.disposition.verdict.label.upper()}"

    def as_json(self, message: Spool) -> dict[str, Any]:
        verdict, score, symbol = self.disposition.verdict, self.score, self.symbol
        fields = verdict_fields(verdict, self.disposition.marks.spam_headers)
        message_id = field_value(message.read(SMALL_BYTES), b"message-id")[:LONGEST_MESSAGE_ID]
        return {
            "is_skipped": False,
            "score": score,
            "required_score": self.threshold,
            "action": self.action,
            **({} if self.subject is None else {"subject": self.subject}),
            "symbols": {
                symbol: {"name": symbol, "score": score, "options": [f"pR {verdict.pr:.2f}"]}
            },
            "messages": {},
            "message-id": _one_line(message_id.decode(errors="replace")).strip("<>") or "undef",
            "milter": {
                "remove_headers": {name.decode(): 0 for name, _ in fields},
                # Plain text: OpenSMTPD's filter drops a header that is given as an object.
                "add_headers": {name.decode(): value.decode() for name, value in fields},
            },
        }

    def as_legacy_reply(self) -> bytes:
        """For Exim's `variant=rspamd`, whose $spam_report has the lines after the first two."""
        verdict = self.disposition.verdict
        lines = [
            "RSPAMD/1.3 0 EX_OK",
            f"Metric: default; {verdict.label == SPAM}; "
            f"{self.score:.2f} / {self.threshold:.2f} / 0.0",
            f"Action: {self.action}",
            f"Symbol: {self.symbol}({self.score:.2f})",
            f"Message: {STATUS_HEADER.decode()}: {status_value(verdict).decode()}",
        ]
        return "".join(f"{line}\r\n" for line in lines).encode()


async def scan(
    worker: WorkerState, message: Spool, envelope: Envelope, record: DeliveryRecord
) -> ScanResult:
    (disposition,) = await worker.judge(message, envelope, record)
    assert record.findings
    result = ScanResult(
        disposition, round(-record.findings.settings.spam_threshold, 2) + 0.0, "no action"
    )
    record.end("rejected" if disposition.action is Action.REJECT else "judged")
    if disposition.action is Action.REJECT:
        return result._replace(action="reject")
    if disposition.verdict.label != SPAM or is_spared(envelope, worker.options):
        return result
    if tag := disposition.marks.subject_tag.decode():
        with suppress(CrmpyError):
            subject = _one_line(await worker.dispatcher.run(FilterService.subject, message))
            subject = subject if subject.startswith(tag) else f"{tag} {subject}".rstrip()
            return result._replace(action="rewrite subject", subject=subject)
    return result._replace(action="add header")


def _one_line(text: str) -> str:
    """A client may write it into a header or onto a terminal."""
    words = " ".join(text.split())
    return "".join(it for it in words if it >= " " and not "\x7f" <= it <= "\x9f")
