"""Recognising a move in what left and what arrived, and deciding what it teaches."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from crmpy.gateways.watch.roles import Role
from crmpy.mail.fields import split_message
from crmpy.mail.splice import STATUS_HEADER, field_spans

# No mail reader rewrites these. Received tells two deliveries of the same text apart, so that a
# second one, which the filter files elsewhere, does not look like the first one moving.
FINGERPRINT_FIELDS = (b"received", b"message-id", b"date", b"from", b"to", b"subject")
FINGERPRINT_BODY_BYTES = 1024

# An origin is the role of the last folder other than Trash that held a message, or this: the
# message is among good mail although the filter calls it spam, so filing it is the filter's doing.
CONDEMNED = "condemned"


class Departure(NamedTuple):
    id: int
    role: str
    origin: str


class Arrival(NamedTuple):
    id: int
    role: str
    folder: int
    locator: bytes
    # The verdict in its X-CRM114-Status, in lower case.
    tag: str
    time: float


def recognise(head: bytes) -> tuple[bytes, str]:
    """What identifies one delivery of a message, and the verdict that it was tagged with."""
    fields, start = split_message(head)
    status = b"".join(head[a:b].partition(b":")[2] for a, b in field_spans(head, STATUS_HEADER))
    digest = blake2b(digest_size=16)
    body = head[start : start + FINGERPRINT_BODY_BYTES]
    for part in (*sorted(value for name, value in fields if name in FINGERPRINT_FIELDS), status):
        digest.update(b"".join(part.split()) + b"\n")
    # Cut short, so that line endings make no difference.
    digest.update(b"".join(body.split())[: FINGERPRINT_BODY_BYTES // 4])
    tag = status.lstrip()[:4].lower()
    return digest.digest(), tag.decode() if tag in (b"good", b"spam") else ""


def pair(
    departures: Sequence[Departure], arrivals: Sequence[Arrival]
) -> list[tuple[Departure | None, Arrival]]:
    """Each arrival of one message, with the departure that explains it, if any does.

    With several copies about, the explanation that teaches least wins.
    """
    leaving: dict[tuple[str, str], list[Departure]] = {}
    for departure in departures:
        leaving.setdefault((departure.role, departure.origin), []).append(departure)
    pairs: list[tuple[Departure | None, Arrival]] = []
    for test in (_stays, _teaches_nothing, None):
        unexplained = []
        for arrival in arrivals:
            for group in leaving.values():
                if group and (test is None or test(group[-1], arrival)):
                    pairs.append((group.pop(), arrival))
                    break
            else:
                unexplained.append(arrival)
        arrivals = unexplained
    return pairs + [(None, arrival) for arrival in arrivals]


def _stays(departure: Departure, arrival: Arrival) -> bool:
    return departure.role == arrival.role


def _teaches_nothing(departure: Departure, arrival: Arrival) -> bool:
    return label_of_move(departure.origin, arrival.role) is None


def label_of_move(origin: str, role: str) -> bool | None:
    """True if going from `origin` to a folder of that role means spam, False ham, None neither."""
    if role == Role.JUNK and origin not in (Role.JUNK, CONDEMNED):
        return True
    if role == Role.GOOD and origin in (Role.JUNK, Role.UNSURE):
        return False
    return None


def label_of_newcomer(arrival: Arrival) -> bool | None:
    """Mail that the filter passed as good can only be in Junk because it was moved unseen.

    The reverse does not hold: many sites tag spam and leave it in the inbox.
    """
    return True if arrival.role == Role.JUNK and arrival.tag == "good" else None


def origin_after(origin: str, role: str) -> str:
    keeps = role == Role.TRASH or (role == Role.GOOD and origin == CONDEMNED)
    return origin if keeps else role
