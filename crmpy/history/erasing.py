"""Erasing a message's or a user's history, at once. Unlike recording, a failure is an error."""

from collections.abc import Iterable

from crmpy.history import store
from crmpy.history.folding import owner_namer
from crmpy.history.housekeeping import open_history
from crmpy.history.words import searchable


def forget(directory: str, user: str | None, identities: Iterable[bytes]) -> int:
    """Erase these messages: one user's copies, or with None everyone's. Gives how many rows."""
    with open_history(directory) as sql, sql:
        ids = [it for identity in set(identities) for it in store.copies(sql, identity, user)]
        store.delete(sql, ids)
    return len(ids)


def remove_user(directory: str, user: str) -> int:
    """Erase a user's mail, and their address from mail that others got too. Gives how many rows."""
    owner = owner_namer(directory)
    with open_history(directory) as sql, sql:
        theirs = [it for (it,) in sql.execute("SELECT id FROM owners WHERE user = ?", [user])]
        sql.execute("DELETE FROM owners WHERE user = ?", [user])
        shared = """SELECT sender, envelope_sender, recipients, subject FROM messages
            WHERE id = ? AND user != ? AND EXISTS (SELECT 1 FROM owners WHERE id = messages.id)"""
        alone = set(theirs)
        for number in theirs:
            if row := sql.execute(shared, [number, user]).fetchone():
                sender, envelope_sender, recipients, subject = row
                others = "\n".join(it for it in recipients.split("\n") if owner(it) != user)
                sql.execute(
                    "UPDATE messages SET recipients = ?, searched = ? WHERE id = ?",
                    [others, searchable(sender, envelope_sender, others, subject), number],
                )
                alone.remove(number)
        store.delete(sql, list(alone))
        store.summarise(sql, set(theirs) - alone)
    return len(theirs)
