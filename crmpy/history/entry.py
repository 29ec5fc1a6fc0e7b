"""A verdict's line of the spool, decoded. Decoding waits until here, off the mail's path."""

from binascii import a2b_base64, unhexlify
from collections.abc import Callable
from functools import cache
from math import isfinite
from typing import NamedTuple

from crmpy.database.configuration import CurrentAliases
from crmpy.database.location import user_name
from crmpy.errors import InputError
from crmpy.history.outcomes import VERDICTS
from crmpy.history.text import readable

# From an address to its user's name, which is empty if it cannot be one.
OwnerOf = Callable[[str], str]


class Entry(NamedTuple):
    """What a row is made from. The texts are as in `search.Row`."""

    time: float
    verdict: str
    outcome: str
    pr: float
    identity: bytes
    header_key: bytes
    gateway: str
    user: str
    sender: str
    envelope_sender: str
    recipients: str
    subject: str
    reason: str
    detail: str
    text: bytes
    owners: set[str]
    # It arrived with our verdict in its header.
    was_judged: bool


def owner_namer(directory: str) -> OwnerOf:
    aliases = CurrentAliases(directory)

    @cache
    def owner_of(address: str) -> str:
        try:
            return aliases.resolve(user_name(address)) if address else ""
        except InputError:
            return ""

    return owner_of


def parse_entry(fields: list[bytes], owner_of: OwnerOf) -> Entry:
    """It raises ValueError for a line that a power cut damaged."""
    _, when, pr, *facts, identity, header_key, was_judged, author, to, subject, text = fields
    gateway, verdict, reason, outcome, detail, user, envelope_sender, envelope = (
        b"\t".join(facts).decode(errors="replace").split("\t")
    )
    if verdict not in VERDICTS or not isfinite(float(when) + float(pr)):
        raise ValueError(verdict)
    addresses = envelope.split("\0")
    return Entry(
        float(when),
        verdict,
        outcome,
        float(pr),
        unhexlify(identity),
        unhexlify(header_key),
        gateway,
        owner_of(user),
        readable(author),
        envelope_sender,
        "\n".join(addresses) or user or readable(to),
        readable(subject),
        reason,
        detail,
        a2b_base64(text),
        {owner_of(user), *map(owner_of, addresses)} - {""},
        bool(was_judged),
    )
