"""Recognising a move in what left and what arrived, and deciding what it teaches."""

from collections.abc import Container
from typing import NamedTuple

from crmpy.accounts.roles import Role

# How long one half of a move waits for the other. The halves of consecutive scans always meet.
PAIRING_SECONDS = 3600


class Copy(NamedTuple):
    """A message in one folder."""

    id: int
    folder: int
    locator: bytes
    fingerprint: bytes


class Departure(NamedTuple):
    id: int
    role: str
    # The role of the last folder that held the message, not counting Trash or a folder that may be.
    origin: str


class Arrival(NamedTuple):
    id: int
    role: str
    folder: int
    locator: bytes
    # The verdict in its X-CRM114-Status, in lower case.
    tag: str
    time: float
    # It may have been in the folder before we first saw it there, so it is no new delivery.
    is_old: bool


class Changes(NamedTuple):
    """What has happened to the copies of one message."""

    fingerprint: bytes
    departures: list[Departure]
    arrivals: list[Arrival]
    has_older_copy: bool
    # The filter called it spam while it lay among good mail, so filing it is the filter's doing.
    judged_spam: bool


class Move(NamedTuple):
    """An arrival, and what has been made of it."""

    fingerprint: bytes
    arrival: Arrival
    departure: Departure | None
    origin: str
    # What it teaches: True for spam, False for ham, None for neither.
    spam: bool | None = None
    # If the filter calls it spam, the fingerprint of the whole message. That of its head may
    # differ, since Yahoo decodes the fields that it is asked for.
    judged_spam: bytes | None = None
    # The role of the folder that the message is to be filed in.
    file_in: Role | None = None
    # The label that it may be given if it stays where it is.
    guess: bool | None = None

    @property
    def copy(self) -> Copy:
        return Copy(self.arrival.id, self.arrival.folder, self.arrival.locator, self.fingerprint)


def pair(changes: Changes, surely_good: Container[int]) -> list[tuple[Departure | None, Arrival]]:
    """Each arrival of one message, with the departure that explains it, if any does.

    With several copies about, the explanation that teaches least wins.
    """

    def stays(departure: Departure, arrival: Arrival) -> bool:
        return departure.role == arrival.role

    def could_explain(departure: Departure, arrival: Arrival) -> bool:
        # Mail leaves All Mail only for Junk or Trash.
        return departure.role != Role.ALL or arrival.role in (Role.JUNK, Role.TRASH)

    def teaches_nothing(departure: Departure, arrival: Arrival) -> bool:
        teaches = _label_of_move(departure.origin, arrival.role) is not None
        return could_explain(departure, arrival) and not teaches

    leaving: dict[tuple[str, str], list[Departure]] = {}
    for departure in changes.departures:
        leaving.setdefault((departure.role, departure.origin), []).append(departure)
    pairs: list[tuple[Departure | None, Arrival]] = []
    arrivals = changes.arrivals
    for test in (stays, teaches_nothing, could_explain):
        unexplained = []
        # Of a rescued message's copies, the one in the inbox should get to teach.
        last_round = test is could_explain
        for arrival in sorted(arrivals, key=lambda it: (it.folder in surely_good) != last_round):
            for group in leaving.values():
                if group and test(group[-1], arrival):
                    pairs.append((group.pop(), arrival))
                    break
            else:
                unexplained.append(arrival)
        arrivals = unexplained
    return pairs + [(None, arrival) for arrival in arrivals]


def _label_of_move(origin: str, role: str) -> bool | None:
    if role == Role.JUNK and origin not in (Role.JUNK, Role.SENT):
        return True
    if role == Role.GOOD and origin in (Role.JUNK, Role.UNSURE):
        return False
    return None


class Trust(NamedTuple):
    """Which moves out of Junk and Unsure mean good mail. A folder of unknown name may be a bin."""

    # The inbox, and the folders that the user named as good.
    surely_good: Container[int]
    trash_is_known: bool
    junk_is_being_emptied: bool

    def means_good(self, departure: Departure, arrival: Arrival) -> bool:
        if arrival.folder in self.surely_good:
            return True
        in_bulk = self.junk_is_being_emptied and departure.origin == Role.JUNK
        return self.trash_is_known and not in_bulk and departure.role != Role.GOOD


def interpret(changes: Changes, departure: Departure, arrival: Arrival, trust: Trust) -> Move:
    spam = _label_of_move(departure.origin, arrival.role)
    origin = departure.origin if arrival.role == Role.TRASH else arrival.role
    if spam is False and not trust.means_good(departure, arrival):
        spam, origin = None, departure.origin
    # All Mail's copies are never judged, so there the tag has to tell.
    judged_spam = changes.judged_spam or (departure.origin == Role.ALL and arrival.tag == "spam")
    if spam and judged_spam and departure.origin != Role.UNSURE:
        spam = None
    return Move(changes.fingerprint, arrival, departure, origin, spam)


def label_of_newcomer(arrival: Arrival) -> bool | None:
    """Mail that the filter passed as good can only be in Junk because it was moved unseen.

    The reverse does not hold: many sites tag spam and leave it in the inbox.
    """
    return True if arrival.role == Role.JUNK and arrival.tag == "good" else None
