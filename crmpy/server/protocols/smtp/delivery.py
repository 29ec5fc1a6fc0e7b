"""Judging a message that has arrived whole, and passing it on.

Nothing is queued here: the client hears 250 only when the next hop has said it, or the message
is on the disk in quarantine.
"""

import copy
import re
import time
from collections.abc import AsyncIterator

from crmpy.mail.mime.header import field_value
from crmpy.server.log import cause
from crmpy.server.policy import Action, Disposition, Envelope
from crmpy.server.protocols.connections import WorkerState
from crmpy.server.protocols.replies import OK, SPAM_REJECTED, TRY_LATER
from crmpy.server.protocols.smtp.transaction import Transaction
from crmpy.server.reporter import DeliveryRecord
from crmpy.server.spool import Spool
from crmpy.transport.envelope import Path

# The MTA writes its Received field first, so it lies within this much.
TOP_BYTES = 4096
_OUTCOMES = {b"2": "relayed", b"4": "deferred", b"5": "refused"}
_COMMENT = re.compile(rb"\([^()]*+\)")
_PROTOCOL = re.compile(
    rb"(?:from\s++\S++\s++)?by\s++\S++\s++(?:via\s++\S++\s++)?with\s++(\w++)", re.I
)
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
    worker: WorkerState, transaction: Transaction, message: Spool, arrival: DeliveryRecord
) -> AsyncIterator[list[bytes]]:
    """LMTP's replies for the recipients in their order, each as soon as it can be given.

    SMTP has one reply, which is the first in the one list that it is given.
    """
    everyone, is_lmtp = transaction.recipients, arrival.gateway == "lmtp"
    try:
        authenticated = came_authenticated(message.read(TOP_BYTES))
        addresses = arrival.sender, arrival.recipients
        envelope = Envelope(arrival.gateway, *addresses, message.size, authenticated)
        dispositions = await worker.judge(message, envelope, arrival)
    except Exception as error:
        arrival.end("deferred", cause(error))
        worker.reporter.report(arrival)
        yield [TRY_LATER] * len(everyone)
        return
    replies: dict[int, bytes] = {}
    answered = 0
    for disposition in dispositions:
        record, wanted = arrival, set(disposition.recipients)
        numbers = [number for number, it in enumerate(everyone) if it.address in wanted]
        if len(dispositions) > 1:
            record, arrival.ended = copy.copy(arrival), time.monotonic()
            record.address(arrival.sender, disposition.recipients)
            record.verdict = disposition.verdict
        chosen = [everyone[number] for number in numbers]
        try:
            given = await _carry_out(disposition, worker, transaction, message, chosen, record)
        except Exception as error:
            record.end("deferred", cause(error))
            given = [TRY_LATER] * len(chosen)
        worker.reporter.report(record)
        if is_lmtp:
            replies.update(zip(numbers, given, strict=True))
            ready = []
            while answered in replies:
                ready.append(replies.pop(answered))
                answered += 1
            if ready:
                yield ready
        elif disposition is dispositions[-1] or not given[0].startswith(b"2"):
            yield given
            return


async def _carry_out(
    disposition: Disposition,
    worker: WorkerState,
    transaction: Transaction,
    message: Spool,
    recipients: list[Path],
    record: DeliveryRecord,
) -> list[bytes]:
    dispatcher, verdict = worker.dispatcher, disposition.verdict
    if disposition.action is Action.REJECT:
        record.end("rejected")
        return [SPAM_REJECTED] * len(recipients)
    if disposition.action is Action.HOLD:
        held_as = await dispatcher.hold(
            message, verdict, record.sender, list(disposition.recipients)
        )
        record.end("quarantined", held_as)
        return [OK] * len(recipients)
    tagged = await dispatcher.tagged(message, verdict, disposition.marks)
    replies = await transaction.send(tagged.blocks(), recipients)
    if record.findings and (found := record.findings.found_pass):
        pairs = zip(recipients, replies, strict=True)
        found.spend([it.address for it, reply in pairs if reply.startswith(b"2")])
    kinds = {reply[:1] for reply in replies}
    outcome = _OUTCOMES[kinds.pop()] if len(kinds) == 1 else "partly-relayed"
    if outcome == "relayed":
        # An acceptance names the next hop's queue file.
        record.end(outcome, replies[0].decode(errors="replace"))
    else:
        # A refusal may quote the message, so the log has only its code.
        record.end(outcome, b" ".join(it[:3] for it in replies).decode())
        record.reply = b"; ".join(dict.fromkeys(replies)).decode(errors="replace")
    return replies
