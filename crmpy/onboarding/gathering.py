"""Reading the accounts, and choosing the mail whose place says what it is."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from crmpy.accounts.roles import Role
from crmpy.database.lesson import Lesson
from crmpy.mail.identity.correspondents import sent_digests
from crmpy.mail.mime.dates import moment
from crmpy.mail.mime.header import field_value
from crmpy.onboarding.own_filing import OwnFiling
from crmpy.onboarding.source import Filed, Mail, Place, Source
from crmpy.onboarding.spool import Spool
from crmpy.watch.moves import recognise

_LEARNED_ROLES = (Role.JUNK, Role.GOOD, Role.ALL)
# All Mail comes last, since it shows the others' mail too.
_READING_ORDER = (Role.SENT, Role.TRASH, Role.UNSURE, Role.IGNORE, *_LEARNED_ROLES)
# A clock may be a time zone out. Dates beyond that are forged, to stay at the top of a list.
_MOST_SECONDS_AHEAD = 86_400


class Fate(StrEnum):
    """What became of a message."""

    LEARNED = "learned"
    LABELLED = "already trained"
    CONTACTS = "read for correspondents"
    LEFT_OUT = "left out"
    DELETED = "deleted"
    DRAFT = "draft"
    UNREAD = "unread"
    MARKED_SPAM = "marked as spam"
    OWN_FILING = "filed by this filter"
    COPY = "also elsewhere"
    TOO_OLD = "too old to fit"
    MISFILED = "probably misfiled"


@dataclass
class FolderTally:
    source: Source
    place: Place
    fates: Counter[Fate] = field(default_factory=Counter)
    # Its name said good mail, but its contents do not.
    is_doubted: bool = False


def date_of(message: bytes, stored: float | None) -> float:
    """By the header first, so that the same mail sorts alike in every store."""
    for value in (
        field_value(message, b"received").rpartition(b";")[2],
        field_value(message, b"date"),
    ):
        if (found := moment(value)) and found[0] < time.time() + _MOST_SECONDS_AHEAD:
            return found[0]
    return stored or 0


class Gatherer:
    def __init__(self, spool: Spool, own_filing: OwnFiling) -> None:
        self.folders: list[FolderTally] = []
        self._numbers: dict[tuple[Source, Place], int] = {}
        self._spool = spool
        self._own_filing = own_filing

    def gather(self, source: Source, places: list[Place]) -> Iterator[None]:
        """Fill the spool. It yields for each message read, for a progress bar."""
        has_all_mail = any(place.role == Role.ALL for place in places)
        for place in sorted(
            places, key=lambda it: (_READING_ORDER.index(it.role), not it.is_inbox)
        ):
            self._number(source, place)
            # Not Gmail's Starred and Important, whose mail is good.
            hides_mail = has_all_mail and (place.role != Role.IGNORE or place.is_chosen)
            if place.role in _LEARNED_ROLES:
                yield from self._read(source, place, has_all_mail)
            elif place.role == Role.SENT or hides_mail:
                for head in source.heads(place):
                    if has_all_mail:
                        self._spool.note_elsewhere(recognise(head)[0])
                    if place.role == Role.SENT:
                        self._count(source, place, self._take_contacts(head, None))
                    yield

    def _read(self, source: Source, place: Place, has_all_mail: bool) -> Iterator[None]:
        def wanted(filed: Filed) -> bool:
            if fate := self._fate_by_marks(filed):
                self._count(source, filed.place, fate)
            return not fate

        for mail in source.read(place, wanted):
            if fate := self._take(source, mail, has_all_mail):
                self._count(source, mail.filed.place, fate)
            yield

    def _fate_by_marks(self, filed: Filed) -> Fate | None:
        role = filed.place.role
        if role not in _LEARNED_ROLES:
            return None if role == Role.SENT else Fate.LEFT_OUT
        if filed.deleted or filed.draft:
            return Fate.DELETED if filed.deleted else Fate.DRAFT
        if role != Role.JUNK and filed.marked_spam:
            return Fate.MARKED_SPAM
        if filed.seen is False and (filed.place.is_inbox or role == Role.ALL):
            return Fate.UNREAD
        too_old = filed.arrived and filed.arrived < self._spool.too_old[role == Role.JUNK]
        return Fate.TOO_OLD if too_old else None

    def _take(self, source: Source, mail: Mail, has_all_mail: bool) -> Fate | None:
        """Its fate, or None if it went into the spool."""
        filed, message, former = mail
        if filed.place.role == Role.SENT:
            return self._take_contacts(message, filed.arrived)
        if not message.strip():
            return Fate.LEFT_OUT
        if filed.place.role == Role.ALL and self._spool.is_elsewhere(recognise(message)[0]):
            return Fate.COPY
        if has_all_mail and filed.place.role != Role.ALL:
            self._spool.note_elsewhere(recognise(message)[0])
        lesson = Lesson(message, filed.place.role == Role.JUNK, former=former)
        date = date_of(lesson.message, filed.arrived)
        if self._own_filing.includes(filed, message, date):
            return Fate.OWN_FILING
        if not self._spool.add(lesson, date, self._number(source, filed.place), filed.source):
            return Fate.COPY
        for folder in self._spool.make_room():
            self.folders[folder].fates[Fate.TOO_OLD] += 1
        return None

    def _take_contacts(self, sent: bytes, stored: float | None) -> Fate:
        self._spool.add_contacts(sent_digests(sent), date_of(sent, stored))
        return Fate.CONTACTS

    def _number(self, source: Source, place: Place) -> int:
        if (source, place) not in self._numbers:
            self._numbers[source, place] = len(self.folders)
            self.folders.append(FolderTally(source, place))
        return self._numbers[source, place]

    def _count(self, source: Source, place: Place, fate: Fate) -> None:
        self.folders[self._number(source, place)].fates[fate] += 1
