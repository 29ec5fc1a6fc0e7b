"""The SMTP replies that the proxy gives itself, and that the milter has the MTA give."""

OK = b"250 2.0.0 Ok"
TRY_LATER = b"451 4.3.0 The mail cannot be handled now, try again later"
SPAM_REJECTED = b"550 5.7.1 Rejected as spam"
TOO_LARGE = b"552 5.3.4 The message is over the size limit"
