"""A verdict as the fields of a line of the spool. `entry.py` reads them back."""

from __future__ import annotations

import time
from binascii import b2a_base64, hexlify

from crmpy.history import spool
from crmpy.history.keys import LONGEST_DIGESTED, SHORTEST_KEYED, header_key
from crmpy.history.outcomes import UNJUDGED
from crmpy.mail.identity.abridge import abridge
from crmpy.mail.identity.digest import identity
from crmpy.mail.mime.header import field_spans, field_value, header_end
from crmpy.mail.splice import STATUS_HEADER
from crmpy.verdict import UNSURE, Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

LONGEST_FIELD = 1000
MOST_RECIPIENTS = 100
_NO_VERDICT = Verdict(UNJUDGED, 0.0)


def read_for_history(message: bytes, unsure: bool, is_whole: bool = True) -> list[bytes]:
    """The identity, the header key, whether it has our verdict already, From, To and Subject.

    Last comes the text of unsure mail: as much as a classifier reads, so that it can be trained.
    """
    is_keyed = len(message) >= SHORTEST_KEYED if is_whole else bool(message)
    key = header_key(message) if is_keyed else b""
    is_digested = is_whole and (unsure or not key or len(message) <= LONGEST_DIGESTED)
    header = message[: header_end(message)]
    return [
        hexlify(identity(message)) if is_digested else b"",
        hexlify(key),
        b"1" if field_spans(header, STATUS_HEADER, 1) else b"",
        field_value(header, b"from")[:LONGEST_FIELD],
        field_value(header, b"to")[:LONGEST_FIELD],
        field_value(header, b"subject")[:LONGEST_FIELD],
        b2a_base64(abridge(message), newline=False) if unsure else b"",
    ]


def verdict_line(
    gateway: str,
    message: bytes | list[bytes],
    verdict: Verdict | None,
    outcome: str,
    *,
    user: str | None = None,
    sender: str = "",
    recipients: Sequence[str] = (),
    detail: str = "",
    at: float | None = None,
) -> Sequence[bytes]:
    """`message` is as it arrived, or from `read_for_history`. With no verdict, its start will do.

    `user` is whose training judged it, and `sender` and `recipients` are its envelope. `detail` is
    the next hop's reply, the reason for a refusal, or its id in the quarantine. `at` is its time,
    if that is not now.
    """
    said = verdict or _NO_VERDICT
    unsure = said.label == UNSURE
    if not isinstance(message, list):
        message = read_for_history(message, unsure, is_whole=bool(verdict))
    envelope = "\0".join([it[:LONGEST_FIELD] for it in recipients[:MOST_RECIPIENTS]])
    facts = (gateway, said.label, said.reason, outcome, detail, user or "", sender)
    return (
        spool.VERDICT,
        b"%.3f" % (at or time.time()),
        b"%.2f" % said.pr,
        *[it[:LONGEST_FIELD].encode("utf-8", "replace") for it in facts],
        envelope.encode(errors="replace"),
        *message[:-1],
        message[-1] if unsure else b"",
    )
