"""Passes, which let a released message or a digest through the filter when it comes by again.

A pass is a file in the quarantine's `passes` folder, named by a random token that the message
carries in a header field. It holds digests of the content, the sender and each recipient, so it
lets no other message through, and none to anyone else.

A filter on the way keeps that field only if it honours the pass. So a mailbox's own Sieve or
procmail rule, which may have the message judged again, finds it on that one delivery alone.
"""

import hashlib
import json
import os
import re
import secrets
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from crmpy.database.files import make_subfolder, remove, replace_file
from crmpy.history.outcomes import MAILBOX_GATEWAYS, RETRY_SECONDS
from crmpy.history.spool import open_to_append
from crmpy.mail.mime.addresses import first_address
from crmpy.mail.mime.header import field_spans, field_value, field_values, header_end
from crmpy.mail.splice import STATUS_HEADER, status_value, with_headers, with_verdict
from crmpy.settings.aliases import plain_name
from crmpy.verdict import GOOD, RULE_PR, Verdict

FOLDER = "passes"
FORMAT = 1
PASS_FIELD = b"X-CRM114-Pass"
_STATUS = status_value(Verdict(GOOD, RULE_PR))
_TAKEN_FOR = re.compile(rb"\sfor\s<?([^\s<>;]{1,320})")
_TOKEN = re.compile(rb"[0-9a-f]{32}")


class Pass(NamedTuple):
    """These recipients get the message with this verdict."""

    path: str
    recipients: tuple[str, ...]
    verdict: Verdict

    def spend(self, recipients: Sequence[str]) -> None:
        """End it for these recipients. Call it once the next hop has accepted the message."""
        with suppress(OSError), open(open_to_append(self.path), "wb") as file:
            file.write(
                "".join(f"\n{_digest(self.token, plain_name(it))}" for it in recipients).encode()
            )

    @property
    def token(self) -> str:
        return os.path.basename(self.path)

    def withdraw(self) -> None:
        remove(self.path)


def issue_pass(
    maildir: str,
    message: bytes,
    sender: str,
    recipients: Sequence[str],
    *,
    reason: str,
    resolve_alias: Callable[[str], str],
    spam_headers: bool,
) -> tuple[bytes, Pass]:
    """The message to send, which has a good verdict and the token, and its pass."""
    token, verdict = secrets.token_hex(16), Verdict(GOOD, RULE_PR, reason)
    logins = {}
    for address in map(plain_name, recipients):
        names = {address, resolve_alias(address)}
        names |= {it.partition("@")[0] for it in names}
        logins[_digest(token, address)] = [_digest(token, it) for it in names]
    author = _author(message)
    terms = {
        "format": FORMAT,
        "expires": time.time() + RETRY_SECONDS,
        "reason": reason,
        "content": _content_digest(message),
        "author": author and _digest(token, author),
        "sender": _digest(token, sender.casefold()),
        # Each with the names that their mailbox may ask for a verdict under.
        "recipients": logins,
        "hops": _hops(message),
    }
    make_subfolder(os.path.join(maildir, FOLDER))
    replace_file(path := os.path.join(maildir, FOLDER, token), json.dumps(terms).encode())
    tagged = with_verdict(message, verdict, spam_headers)
    tagged = with_headers(tagged, [b"%b: %b" % (PASS_FIELD, token.encode())])
    return tagged, Pass(path, tuple(recipients), verdict)


def find_pass(
    maildir: str, message: bytes, gateway: str, sender: str | None, recipients: Sequence[str]
) -> Pass | None:
    """The pass of this very delivery, if it has one. Asking does not use it up.

    Only LMTP gives each recipient a copy. Elsewhere the pass must cover them all.
    """
    if not any(_STATUS in message[a:b] for a, b in field_spans(message, STATUS_HEADER, 1)):
        return None
    if not (token := _TOKEN.search(field_value(message, PASS_FIELD))):
        return None
    path = os.path.join(maildir, FOLDER, token[0].decode())
    with suppress(OSError, ValueError, KeyError, TypeError):
        found = _check(path, message, gateway in MAILBOX_GATEWAYS, sender, recipients)
        if found and (gateway == "lmtp" or len(found.recipients) == len(recipients)):
            return found
    return None


def _check(
    path: str, message: bytes, at_mailbox: bool, sender: str | None, recipients: Sequence[str]
) -> Pass | None:
    with open(path, encoding="ascii") as file:
        lines = file.read().split("\n")
    terms, spent, token = json.loads(lines[0]), lines[1:], os.path.basename(path)
    if not _is_for(terms, token, message, None if at_mailbox else sender):
        return None
    if at_mailbox:
        allowed = {it for names in terms["recipients"].values() for it in names}
    else:
        allowed = terms["recipients"].keys() - spent
    # A mail server that has since taken it for one of them may have expanded an alias.
    taken_for = _last_taken_for(message, terms.get("hops", sys.maxsize))
    is_expanded = at_mailbox and _digest(token, taken_for) in terms["recipients"]
    passed = tuple(
        it for it in recipients if is_expanded or _digest(token, plain_name(it)) in allowed
    )
    if not passed and (recipients or not allowed):
        return None
    return Pass(path, passed, Verdict(GOOD, RULE_PR, terms["reason"]))


def _is_for(terms: dict[str, Any], token: str, message: bytes, sender: str | None) -> bool:
    return bool(
        terms["format"] == FORMAT
        and time.time() < terms["expires"]
        and (sender is None or terms["sender"] in (_digest(token, it) for it in _senders(sender)))
        and terms["author"] in ("", _digest(token, _author(message)))
        and terms["content"] == _content_digest(message)
    )


def expire_passes(maildir: str) -> None:
    with suppress(FileNotFoundError), os.scandir(os.path.join(maildir, FOLDER)) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                if time.time() - entry.stat().st_mtime > RETRY_SECONDS:
                    remove(entry.path)


def _content_digest(message: bytes) -> str:
    """Of the subject and the body. On the way, lines may be folded and `From ` lines quoted."""
    subject, body = field_value(message, b"subject"), message[header_end(message) :]
    parts = (it.translate(None, b" \t\r\n>") for it in (subject, body))
    return hashlib.sha256(b"\n".join(parts)).hexdigest()


def _author(message: bytes) -> str:
    """The address in From, or nothing if the mail server may complete it with its own domain."""
    address = first_address(field_value(message, b"from"))[1].decode(errors="replace")
    return address if "." in address.partition("@")[2] else ""


def _senders(sender: str) -> list[str]:
    """The sender and, if it was rewritten as SRS0=hash=time=domain=name@, the original."""
    sender = sender.casefold()
    parts = sender.rpartition("@")[0].split("=", 4)
    return [sender, f"{parts[4]}@{parts[3]}"] if parts[0] == "srs0" and parts[4:] else [sender]


def _digest(token: str, address: str) -> str:
    """A pass holds no address, so removing a user need not touch it."""
    return hashlib.sha256(f"{token} {address}".encode(errors="replace")).hexdigest()[:32]


def _last_taken_for(message: bytes, earlier_hops: int) -> str:
    """The address in the latest Received field that is new, and not of the final delivery."""
    hops = field_values(message, b"received")
    for hop in hops[: max(len(hops) - earlier_hops, 0)]:
        words = b" ".join(hop.lower().split())
        if b" with lmtp" not in words.rpartition(b" by ")[2]:
            found = _TAKEN_FOR.findall(words)
            return plain_name(found[-1].decode(errors="replace")) if found else ""
    return ""


def _hops(message: bytes) -> int:
    return len(field_spans(message, b"received"))
