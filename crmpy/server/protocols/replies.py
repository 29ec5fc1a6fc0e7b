"""The SMTP replies that the proxy gives itself, and that the milter has the MTA give."""

import re

OK = b"250 2.0.0 Ok"
TRY_LATER = b"451 4.3.0 The mail cannot be handled now, try again later"
SPAM_REJECTED = b"550 5.7.1 Rejected as spam"
TOO_LARGE = b"552 5.3.4 The message is over the size limit"

_WITHOUT_CODE = re.compile(rb"^(([245])\d\d)(?:([ -])(?!\2\.\d{1,3}\.\d{1,3}\b)|(?=\r?$))", re.M)


def with_status_codes(reply: bytes) -> bytes:
    """Each line that has no enhanced status code gets the plainest of its class (RFC 3463)."""
    return _WITHOUT_CODE.sub(lambda it: b"%b%b%b.0.0 " % (it[1], it[3] or b" ", it[2]), reply)
