"""What a server's refusal means, by RFC 5530's codes and the words of those that send none."""

import re
from imaplib import IMAP4

from crmpy.errors import describe

# Outlook's answer to every command, both while it throttles and if IMAP is turned off.
NOT_CONNECTED = "authenticated but not connected"

_LONGEST_REPLY = 400
_WRONG_PASSWORD = re.compile(r"\[(AUTH[A-Z]{1,12}FAILED|EXPIRED)\]|password|credentials", re.I)
# Not OVERQUOTA alone, which is also the code for a full mailbox.
_THROTTLING = re.compile(
    rf"throttl|back-?off|bandwidth|rate.?limit|frequen|too many|maximum number|{NOT_CONNECTED}",
    re.I,
)
_MAY_PASS = re.compile(r"\[(UNAVAILABLE|INUSE)\]|try again|temporar|\bbusy", re.I)
# Dovecot says this as it hangs up on a file that it cannot read.
_UNREADABLE = re.compile(r"FETCH failed|internal error", re.I)
_LOGIN_MAY_PASS = re.compile(r"\[(LIMIT|SERVERBUG|OVERQUOTA)\]|exceeded", re.I)
_WAIT = re.compile(
    r"(?:back-?off time:?|again in|retry after|wait) (\d{1,9}) ?(milli|sec|min|hour)", re.I | re.A
)
_SECONDS_IN = {"milli": 0.001, "sec": 1, "min": 60, "hour": 3600}
_LONGEST_WAIT = 86_400
# imaplib shows some replies as Python shows bytes.
_AS_BYTES = re.compile(r"""\[?\bb(['"])(.*)\1\]?""")


def reply_in(error: Exception) -> str:
    """The server's words, or the cause if it sent none."""
    if not isinstance(error, IMAP4.error):
        return describe(error)
    text = _AS_BYTES.sub(r"\2", str(error)[:_LONGEST_REPLY])
    if isinstance(error, IMAP4.abort):
        text = text.rpartition(" => ")[2]
        return text if text and "socket error" not in text else "the connection was lost"
    return text


def is_connection_lost(error: Exception) -> bool:
    return isinstance(error, IMAP4.abort | OSError) and not isinstance(error, IMAP4.readonly)


def is_throttling(reply: str) -> bool:
    """The trouble is with how much we ask, not with the folder or message that we asked for."""
    return bool(_THROTTLING.search(reply) or seconds_to_wait(reply))


def is_worth_a_retry(reply: str, is_lost: bool) -> bool:
    return bool(_MAY_PASS.search(reply)) or (is_lost and not _UNREADABLE.search(reply))


def login_may_pass(reply: str) -> bool:
    """In doubt it does not: trying a wrong password again and again locks the account."""
    if "[UNAVAILABLE]" in reply:
        return True
    may_pass = is_throttling(reply) or _MAY_PASS.search(reply) or _LOGIN_MAY_PASS.search(reply)
    return bool(may_pass) and not _WRONG_PASSWORD.search(reply)


def seconds_to_wait(reply: str) -> float:
    """How long the server asks us to wait, or 0 if it does not say."""
    found = _WAIT.search(reply)
    return min(int(found[1]) * _SECONDS_IN[found[2].lower()], _LONGEST_WAIT) if found else 0
