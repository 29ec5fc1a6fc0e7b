"""Judging a message that has arrived whole, and passing it on.

Nothing is queued here: the client hears 250 only when the next hop has said it, or the message
is on the disk in quarantine.
"""

import copy
import re
from collections.abc import AsyncIterator

from crmpy.mail.mime.header import field_value
from crmpy.server.handling import Handling
from crmpy.server.judge import Findings
from crmpy.server.log import cause
from crmpy.server.protocols.connections import Service
from crmpy.server.protocols.replies import OK, SPAM_REJECTED, TRY_LATER
from crmpy.server.protocols.smtp.transaction import Transaction
from crmpy.server.spool import Spool
from crmpy.transport.envelope import Path
from crmpy.verdict import Verdict

# The MTA writes its Received field first, so it lies within this much.
TOP_BYTES = 4096
_OUTCOMES = {b"2": "relayed", b"4": "deferred", b"5": "refused"}
_COMMENT = re.compile(rb"\([^()]*\)")
_PROTOCOL = re.compile(rb"(?:from\s+\S+\s+)?by\s+\S+\s+(?:via\s+\S+\s+)?with\s+(\w+)", re.I)
_AUTHENTICATED = re.compile(rb"(?:ESMTP|LMTP|UTF8SMTP|UTF8LMTP)S?A", re.I)


def came_authenticated(top: bytes) -> bool:
    """Whether the last server says that its client had logged in (RFC 3848, RFC 6531).

    A sender can forge AUTH= on the MAIL command, and every Received field but this one.
    """
    received = field_value(top, b"received")
    # Exim nests a comment in a comment.
    protocol = _PROTOCOL.match(_COMMENT.sub(b" ", _COMMENT.sub(b" ", received)))
    return bool(protocol and _AUTHENTICATED.fullmatch(protocol[1]))


async def deliver(
    service: Service, transaction: Transaction, message: Spool, arrival: Handling
) -> AsyncIterator[list[bytes]]:
    """The replies for the recipients in their order, each as soon as it can be given.

    LMTP answers for each recipient, so each gets a copy with their own verdict. SMTP has one
    answer: were one copy taken and another not, it would either lose or double a message.
    """
    recipients, dispatcher = transaction.recipients, service.dispatcher
    try:
        findings = await dispatcher.examine(message, dispatcher.users_of(arrival.recipients))
    except Exception as error:
        arrival.end("deferred", cause(error))
        service.reporter.report(arrival)
        yield [TRY_LATER] * len(recipients)
        return
    replies: dict[int, bytes] = {}
    answered = 0
    for verdict, numbers in _copies(findings, for_each=arrival.gateway == "lmtp"):
        handling, chosen = arrival, [recipients[number] for number in numbers]
        if len(chosen) < len(recipients):
            handling = copy.copy(arrival)
            handling.address(arrival.sender, [it.address for it in chosen])
        handling.findings, handling.verdict = findings, verdict
        try:
            given = await _deliver_copy(service, transaction, message, chosen, handling)
        except Exception as error:
            handling.end("deferred", cause(error))
            given = [TRY_LATER] * len(chosen)
        service.reporter.report(handling)
        replies.update(zip(numbers, given, strict=True))
        ready = []
        while answered in replies:
            ready.append(replies.pop(answered))
            answered += 1
        yield ready


def _copies(findings: Findings, for_each: bool) -> list[tuple[Verdict, list[int]]]:
    """Each verdict that is to be written, with the numbers of those who get it."""
    if not for_each:
        return [(findings.mildest, list(range(len(findings.verdicts))))]
    copies: dict[tuple[str, float], tuple[Verdict, list[int]]] = {}
    for number, verdict in enumerate(findings.verdicts):
        copies.setdefault((verdict.label, round(verdict.pr, 2)), (verdict, []))[1].append(number)
    return list(copies.values())


async def _deliver_copy(
    service: Service,
    transaction: Transaction,
    message: Spool,
    recipients: list[Path],
    handling: Handling,
) -> list[bytes]:
    dispatcher, findings, verdict = service.dispatcher, handling.findings, handling.verdict
    assert findings
    assert verdict
    matters = findings.spam_headers or service.options.acts_on_spam
    authenticated = matters and came_authenticated(message.read(TOP_BYTES))
    if await dispatcher.stop_spam(message, handling, authenticated):
        return [SPAM_REJECTED if handling.outcome == "rejected" else OK] * len(recipients)
    tagged = await dispatcher.tagged(message, verdict, dispatcher.marks(findings, authenticated))
    replies = await transaction.send(tagged.blocks(), recipients)
    kinds = {reply[:1] for reply in replies}
    outcome = _OUTCOMES[kinds.pop()] if len(kinds) == 1 else "partly-relayed"
    # An acceptance names the next hop's queue file. A refusal may quote the message.
    said = replies[0] if outcome == "relayed" else b" ".join(it[:3] for it in replies)
    handling.end(outcome, said.decode(errors="replace"))
    return replies
