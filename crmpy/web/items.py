"""A message that the pages can show and act on, wherever it is kept.

Its key is `h` and its id in the history, or `q` and its id in the quarantine.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from crmpy.errors import InputError
from crmpy.filter import Filter
from crmpy.history import search
from crmpy.history.housekeeping import open_history
from crmpy.history.search import Row
from crmpy.mail.splice import without_verdict
from crmpy.quarantine.held import Held, NotHeld
from crmpy.quarantine.release import layers_for
from crmpy.verdict import SPAM
from crmpy.web.context import Context
from crmpy.web.forms import whole_number

PASTED = "pasted"


class Gone(InputError):
    """Also for another user's message, which must look no different from a missing one."""

    def __init__(self) -> None:
        super().__init__("that message is no longer here: it was released, purged or erased")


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
    # Empty unless it is still kept and has been read. Held mail is whole; other mail is abridged.
    message: bytes = b""
    # Of an abridged message, the identity of the whole.
    identity: bytes = b""

    @classmethod
    def of_row(cls, row: Row, user: str = "") -> "Item":
        """With a `user`, the other recipients are left out."""
        recipients = (user,) if user else tuple(row.addresses)
        facts = (row.time, row.sender or row.envelope_sender, recipients, row.subject)
        users = (user or row.user,) if user or row.user else ()
        return cls(f"h{row.id}", *facts, row.verdict, row.pr, users, row, identity=row.identity)

    @classmethod
    def of_held(cls, held: Held) -> "Item":
        facts = (held.time, held.sender or held.envelope_sender, held.recipients, held.subject)
        return cls(f"q{held.id}", *facts, SPAM, held.pr, held.recipients, held=held)

    @property
    def exact_key(self) -> str:
        """For a form. A history that was started afresh gives its old ids to other mail."""
        return f"{self.key}-{self.row.identity[:4].hex()}" if self.row else self.key


def layers_of(context: Context, owners: Iterable[str], user: str) -> list[Filter]:
    """What correcting these owners' mail trains. A `user` trains their own layer or nothing."""
    per_user = context.site.per_user if context.site else context.options.per_user
    layers = layers_for(context.shared, per_user, (user,) if user else owners)
    return [it for it in layers if it.user == user] if user else layers


def find_item(context: Context, key: str, user: str) -> Item:
    """With its text, if that is still kept. With a `user`, only a message of theirs is found."""
    if key.startswith("q") and (held := _held(context, key[1:], user)):
        item = Item.of_held(held)
    elif key.startswith("h"):
        item = _from_history(context, key, user)
    else:
        raise Gone
    if item.held:
        try:
            item.message, item.identity = without_verdict(item.held.read()), b""
        except FileNotFoundError:
            raise Gone from None
    elif item.identity:
        for layer in layers_of(context, item.users, user) + ([] if user else [context.shared]):
            item.message = item.message or layer.trained_text(item.identity) or b""
    return item


def _from_history(context: Context, key: str, user: str) -> Item:
    with open_history(context.directory) as sql:
        row = search.row_with(sql, whole_number(key[1:].partition("-")[0]), user)
        if not row or key not in ((item := Item.of_row(row, user)).key, item.exact_key):
            raise Gone
        item.message = search.text_of(sql, row.id) or b""
    if row.verdict == SPAM and (held := _held(context, row.detail, user)):
        item.held, item.users, item.recipients = held, held.recipients, held.recipients
    return item


def _held(context: Context, held_id: str, user: str) -> Held | None:
    with suppress(NotHeld):
        return context.quarantine.find(held_id, user) if context.quarantine and held_id else None
    return None
