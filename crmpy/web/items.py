"""A message that the pages can show and act on, wherever it is kept.

Its key is `h` and its id in the history, or `q` and its id in the quarantine.
"""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass

from crmpy.database.lesson import Lesson
from crmpy.errors import InputError
from crmpy.filter import Filter
from crmpy.history import search
from crmpy.history.housekeeping import open_history
from crmpy.history.search import Row
from crmpy.mail.identity.abridge import abridge
from crmpy.mail.identity.digest import identity
from crmpy.mail.splice import without_verdict
from crmpy.quarantine.held import Held, NotHeld
from crmpy.quarantine.release import layers_for
from crmpy.verdict import SPAM
from crmpy.web.context import Context
from crmpy.web.forms import whole_number


class Gone(InputError):
    def __init__(self) -> None:
        super().__init__("That message is no longer here: it was released, purged or erased.")


@dataclass
class Item:
    key: str
    time: float = 0.0
    sender: str = ""
    recipients: tuple[str, ...] = ()
    subject: str = ""
    verdict: str = ""
    pr: float = 0.0
    # Whose training a correction goes to. With nobody, it goes to the shared model.
    users: tuple[str, ...] = ()
    row: Row | None = None
    held: Held | None = None
    # As much of it as a classifier reads, if that is still held and has been read.
    text: bytes | None = None
    identity: bytes = b""

    @classmethod
    def of_row(cls, row: Row) -> "Item":
        sender, recipients = row.sender or row.envelope_sender, tuple(row.addresses)
        facts = (row.time, sender, recipients, row.subject, row.verdict, row.pr)
        return cls(
            f"h{row.id}", *facts, (row.user,) if row.user else (), row=row, identity=row.identity
        )

    @classmethod
    def of_held(cls, held: Held) -> "Item":
        facts = (held.time, held.sender or held.envelope_sender, held.recipients, held.subject)
        return cls(f"q{held.id}", *facts, SPAM, held.pr, held.recipients, held=held)

    def take_text(self, message: bytes) -> None:
        self.text, self.identity = abridge(message), identity(message)

    def lesson(self, spam: bool | None) -> Lesson:
        if not self.text:
            raise InputError("that message's text is no longer held, so it cannot be trained")
        lesson = Lesson(self.text, spam)
        # Abridging a large message gave it another identity.
        return (
            lesson
            if lesson.identity == self.identity
            else Lesson(lesson.message, spam, self.identity)
        )

    def layers(self, context: Context) -> list[Filter]:
        per_user = context.site.per_user if self.held and context.site else context.options.per_user
        return layers_for(context.shared, per_user, self.users)


def find_item(context: Context, key: str) -> Item:
    """With its text, if the history, the quarantine or the training still holds that."""
    if key.startswith("q") and (held := _held(context, key[1:])):
        item = Item.of_held(held)
    elif key.startswith("h"):
        with open_history(context.shared.directory) as sql:
            item = _from_history(context, sql, whole_number(key[1:]))
    else:
        raise Gone
    if item.held:
        item.take_text(without_verdict(item.held.read()))
    elif not item.text:
        for layer in (*item.layers(context), context.shared):
            item.text = item.text or layer.trained_text(item.identity)
    return item


def _from_history(context: Context, sql: sqlite3.Connection, number: int) -> Item:
    if not (row := search.row_with(sql, number)):
        raise Gone
    item = Item.of_row(row)
    item.text = search.text_of(sql, number)
    if row.verdict == SPAM and (held := _held(context, row.detail)):
        item.held, item.users = held, held.recipients
    return item


def _held(context: Context, name: str) -> Held | None:
    with suppress(NotHeld):
        return context.quarantine.find(name) if context.quarantine and name else None
    return None
