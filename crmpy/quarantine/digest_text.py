"""What a digest says. It is plain text, and the only link in it is ours."""

import email.policy
import re
import time
import unicodedata
from collections.abc import Sequence
from email.message import EmailMessage
from email.utils import formatdate

from crmpy.mail.mime.addresses import first_address
from crmpy.quarantine.files import Held
from crmpy.user_links import LINK_DAYS
from crmpy.wording import counted

LONGEST_SUBJECT = 100
LONGEST_NAME = 50
# An address with no quoting, and none of the characters that route mail on to another host.
PLAIN_ADDRESS = re.compile(r"[\w'&=#$+~-]++(?:\.[\w'&=#$+~-]++)*+@[\w-]++(?:\.[\w-]++)*+")
# What mail readers make links of: a scheme's colon, a dot in a host's name or in an IP address,
# and a Windows share.
_LINK_PARTS = re.compile(
    r"""(?<=[a-z]):(?=\S) | :(?=//) | (?<=\S)\.(?=[^\W\d]) | \u3002(?=[a-z])
    | (?<=\d)\.(?=\d{1,3}\.\d) | \\(?=\\)""",
    re.IGNORECASE | re.VERBOSE,
)
# Seven bits throughout, so that no server on the way has cause to encode it anew.
_POLICY = email.policy.SMTP.clone(cte_type="7bit", max_line_length=998, utf8=True)


def defanged(text: str, longest: int) -> str:
    """Text from mail as part of one line, with https://a.example written https[:]//a[.]example."""
    visible = "".join(
        filter(str.isprintable, " ".join(unicodedata.normalize("NFKC", text).split()))
    )
    short = visible if len(visible) <= longest else visible[:longest] + "..."
    return _LINK_PARTS.sub(r"[\g<0>]", short)


def _sender(held: Held) -> str:
    """The address is always shown, since a display name can claim to be anybody."""
    name, address = (it.decode(errors="replace") for it in first_address(held.sender.encode()))
    address = address or held.envelope_sender
    if not (len(address) <= LONGEST_SUBJECT and PLAIN_ADDRESS.fullmatch(address)):
        address = defanged(address, LONGEST_SUBJECT)
    return f"{defanged(name, LONGEST_NAME)} <{address}>".lstrip()


def _entry(held: Held) -> str:
    return (
        f"From:    {_sender(held)}\n"
        f"Subject: {defanged(held.subject, LONGEST_SUBJECT)}\n"
        f"Held:    {time.strftime('%Y-%m-%d %H:%M %Z', time.localtime(held.time))}\n"
    )


def digest_message(address: str, listed: Sequence[Held], total: int, link: str) -> bytes:
    """`listed` are the least certain of the `total` that are new."""
    paragraphs = [
        f"The spam filter has held {counted(total)} for {address}.\n"
        "To read or release held mail, open your page:\n",
        f"{link}\n",
        f"Keep this link to yourself: it needs no password. It works for {LINK_DAYS} days.\n"
        "If it is all spam, you need do nothing. The least certain come first.\n",
        *map(_entry, listed),
    ]
    if total > len(listed):
        paragraphs.append(f"Your page also has the other {total - len(listed):,}.\n")
    message, body = EmailMessage(_POLICY), "\n".join(paragraphs)
    message["From"] = f"Spam filter <postmaster@{address.partition('@')[2]}>"
    message["To"] = address
    message["Subject"] = f"{counted(total)} held as spam"
    message["Date"] = formatdate(localtime=True)
    message["Auto-Submitted"] = "auto-generated"  # RFC 3834: no vacation reply quotes the link.
    message.set_content(body, cte="7bit" if body.isascii() else "base64")
    return bytes(message)
