"""A message that the pages can show and act on, wherever it is kept.

Its key is `h` and its id in the history, or `q` and its id in the quarantine.
"""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass

from crmpy.database.lesson import Lesson
from crmpy.errors import InputError
from crmpy.filter import Filter
from crmpy.gateways.quarantine.held import Held, NotHeld
from crmpy.gateways.quarantine.release import layers_for
from crmpy.history import search
from crmpy.history.housekeeping import open_history
from crmpy.history.search import Row
from crmpy.mail.splice import without_verdict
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
    # Its text, if that is held and has been read.
    lesson: Lesson | None = None

    @classmethod
    def of_row(cls, row: Row) -> "Item":
        sender, recipients = row.sender or row.envelope_sender, tuple(row.recipients.splitlines())
        facts = (row.time, sender, recipients, row.subject, row.verdict, row.pr)
        return cls(f"h{row.id}", *facts, (row.user,) if row.user else (), row=row)

    @classmethod
    def of_held(cls, held: Held) -> "Item":
        facts = (held.time, held.sender or held.envelope_sender, held.recipients, held.subject)
        return cls(f"q{held.id}", *facts, SPAM, held.pr, held.recipients, held=held)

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
        item.lesson = Lesson(without_verdict(item.held.read()), None)
    elif item.row and not item.lesson:
        for layer in (*item.layers(context), context.shared):
            if not item.lesson and (text := layer.trained_text(item.row.identity)):
                item.lesson = Lesson(text, None, item.row.identity)
    return item


def _from_history(context: Context, sql: sqlite3.Connection, number: int) -> Item:
    if not (row := search.row_with(sql, number)):
        raise Gone
    item = Item.of_row(row)
    if text := search.text_of(sql, number):
        item.lesson = Lesson(text, None, row.identity)
    elif row.verdict == SPAM and (held := _held(context, row.detail)):
        item.held, item.users = held, held.recipients
    return item


def _held(context: Context, name: str) -> Held | None:
    with suppress(NotHeld):
        return context.quarantine.find(name) if context.quarantine and name else None
    return None
