"""A verdict as the fields of a line of the spool."""

from __future__ import annotations

import time
from binascii import b2a_base64, hexlify

from crmpy.history import spool
from crmpy.mail.identity.abridge import abridge
from crmpy.mail.identity.digest import identity
from crmpy.mail.mime.header import field_value
from crmpy.verdict import UNSURE, Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

LONGEST_FIELD = 1000
MOST_RECIPIENTS = 100


def read_for_history(message: bytes, unsure: bool) -> list[bytes]:
    """The identity, From, To and Subject, and of unsure mail as much as a classifier reads."""
    fields = [field_value(message, name)[:LONGEST_FIELD] for name in (b"from", b"to", b"subject")]
    text = b2a_base64(abridge(message), newline=False) if unsure else b""
    return [hexlify(identity(message)), *fields, text]


def verdict_line(
    gateway: str,
    message: bytes | list[bytes],
    verdict: Verdict,
    outcome: str,
    *,
    user: str | None = None,
    sender: str = "",
    recipients: Sequence[str] = (),
    detail: str = "",
    at: float | None = None,
) -> Sequence[bytes]:
    """`message` is as it arrived, or its `excerpt`.

    `user` is whose training judged it, `sender` and `recipients` are its envelope, and `detail`
    is the next hop's reply or its id in the quarantine. `at` is its time, if that is not now.
    """
    unsure = verdict.label == UNSURE
    taken = message if isinstance(message, list) else [message]
    *read, text = read_for_history(taken[0], unsure) if len(taken) == 1 else taken
    envelope = "\0".join([it[:LONGEST_FIELD] for it in recipients[:MOST_RECIPIENTS]])
    facts = (gateway, verdict.label, verdict.reason, outcome, detail, user or "", sender)
    return (
        spool.VERDICT,
        b"%.3f" % (at or time.time()),
        b"%.2f" % verdict.pr,
        *[it[:LONGEST_FIELD].encode("utf-8", "replace") for it in facts],
        envelope.encode(errors="replace"),
        *read,
        text if unsure else b"",
    )
