"""Handing a released message or a digest to the next hop, or to sendmail."""

import asyncio
import os
import re
import shutil
import subprocess
from collections.abc import Sequence

from crmpy.database.configuration import CurrentAliases
from crmpy.errors import CrmpyError, UnavailableError
from crmpy.filter import Filter
from crmpy.quarantine.passes import issue_pass
from crmpy.quarantine.release_settings import ReleaseSettings
from crmpy.transport.addresses import Address
from crmpy.transport.envelope import as_sent
from crmpy.transport.relay import own_name
from crmpy.transport.smtp_client import SmtpClient
from crmpy.transport.tls import tls_for_next_hop


def send_with_pass(
    shared: Filter,
    settings: ReleaseSettings,
    message: bytes,
    sender: str,
    recipients: Sequence[str],
    reason: str,
) -> dict[str, str]:
    """The recipients who were refused, each with the reply. It raises if nobody was asked.

    `reason` is what the filter says of the message, if it comes by.
    """
    tagged, issued = issue_pass(
        settings.quarantine,
        message,
        sender,
        recipients,
        reason=reason,
        resolve_alias=CurrentAliases(shared.directory).resolve,
        spam_headers=shared.settings.spam_headers,
    )
    try:
        refused = _send(settings, tagged, sender, recipients)
    except (CrmpyError, OSError):
        issued.withdraw()
        raise
    if refused.keys() == set(recipients):
        issued.withdraw()
    elif refused:
        issued.spend(list(refused))
    return refused


def _send(
    settings: ReleaseSettings, message: bytes, sender: str, recipients: Sequence[str]
) -> dict[str, str]:
    if not settings.relay:
        _sendmail(message.replace(b"\r\n", b"\n"), sender, recipients, settings.relay_timeout)
        return {}
    lines = re.sub(rb"\r\n|\r|\n", b"\r\n", message if message.endswith(b"\n") else message + b"\n")
    replies = asyncio.run(_relay(settings, lines, sender, recipients))
    return {to: it.decode(errors="replace") for to, it in replies.items() if it[:1] != b"2"}


def _sendmail(message: bytes, sender: str, recipients: Sequence[str], timeout: float) -> None:
    program = shutil.which("sendmail", path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin")
    if not program:
        raise UnavailableError("there is no sendmail here: give --relay")
    command = [program, "-i", "-f", sender or "<>", "--", *recipients]
    try:
        done = subprocess.run(command, input=message, capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise UnavailableError("sendmail did not finish in time") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise UnavailableError(f"sendmail failed with exit code {done.returncode}: {said}")


async def _relay(
    settings: ReleaseSettings, message: bytes, sender: str, recipients: Sequence[str]
) -> dict[str, bytes]:
    address = Address.parse(str(settings.relay))
    link = SmtpClient(address, settings.relay_timeout)
    await link.open(
        own_name().encode(), tls_for_next_hop(address, settings.relay_tls, settings.relay_ca)
    )
    try:
        opening = b"MAIL FROM:<%b>" % as_sent(sender)
        if b"8BITMIME" in link.extensions and not message.isascii():
            opening += b" BODY=8BITMIME"
        if b"SMTPUTF8" in link.extensions and not "".join([sender, *recipients]).isascii():
            opening += b" SMTPUTF8"
        if (reply := await link.ask(opening))[:1] != b"2":
            return dict.fromkeys(recipients, reply)
        replies = {
            to: await link.ask(b"RCPT TO:<%b>" % as_sent(to)) for to in dict.fromkeys(recipients)
        }
        if taken := [to for to, reply in replies.items() if reply[:1] == b"2"]:
            answers = [await link.ask(b"DATA", b"3")] * len(taken)
            if answers[0][:1] == b"3":
                answers = await link.send([message], len(taken))
            replies.update(zip(taken, answers, strict=True))
        return replies
    finally:
        link.quit()
        await asyncio.sleep(0)  # Lets the connection close.
