"""Moving the spool's lines into the store. Decoding waits until here, off the mail's path."""

import sqlite3
from binascii import a2b_base64, unhexlify
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from math import isfinite

from crmpy.database.configuration import CurrentAliases
from crmpy.database.location import user_name
from crmpy.errors import InputError
from crmpy.history import spool, store
from crmpy.history.lines import LONGEST_FIELD
from crmpy.history.words import searchable
from crmpy.mail.mime.charsets import field_text
from crmpy.verdict import GOOD, SPAM, UNSURE

LONGEST_TEXT = 300


def owner_namer(directory: str) -> Callable[[str], str]:
    """A function from an address to its user's name, which is empty if it cannot be one."""

    aliases = CurrentAliases(directory)

    @cache
    def owner(address: str) -> str:
        try:
            return aliases.resolve(user_name(address)) if address else ""
        except InputError:
            return ""

    return owner


def fold(sql: sqlite3.Connection, directory: str) -> None:
    """Each file goes in once, even if the last fold was cut short before removing it."""
    owner = owner_namer(directory)
    for name, lines in spool.take(f"{directory}/{spool.FOLDER}"):
        if sql.execute("SELECT 1 FROM folded WHERE name = ?", [name]).fetchone():
            continue
        with sql:
            sql.execute("DELETE FROM folded")
            sql.execute("INSERT INTO folded VALUES (?)", [name])
            add_lines(sql, lines, owner)


def add_lines(
    sql: sqlite3.Connection, lines: list[list[bytes]], owner: Callable[[str], str]
) -> None:
    # Verdicts first: a busy server may write one after the training that corrects it.
    verdicts = (it for it in lines if it[:1] == [spool.VERDICT])
    store.summarise(sql, _add_verdicts(sql, verdicts, owner))
    store.recount(sql, _amend(sql, (it for it in lines if it[:1] != [spool.VERDICT])))


def readable(field: bytes) -> str:
    """A header field's value as one short line."""
    text = field[:LONGEST_FIELD].decode("utf-8", "replace")
    if not text.isascii() or "=?" in text or "\x1b" in text:
        # Else it is shown as it came, rather than holding up every line behind it.
        with suppress(Exception):
            text = field_text(field[:LONGEST_FIELD]).decode("utf-8", "replace")
    return (text if text.isprintable() else " ".join(text.split()))[:LONGEST_TEXT]


def _add_verdicts(
    sql: sqlite3.Connection, lines: Iterable[list[bytes]], owner: Callable[[str], str]
) -> range:
    (last,) = sql.execute("SELECT ifnull(max(seq), 0) FROM sqlite_sequence").fetchone()
    rows: list[tuple[object, ...]] = []
    texts, owners = [], []
    for fields in lines:
        try:
            row, text, addresses = _parse(fields, owner)
        except ValueError:
            continue  # A line that a power cut damaged.
        rows.append((number := last + len(rows) + 1, *row))
        owners += [(number, name) for name in set(map(owner, addresses)) if name]
        if text:
            texts.append((number, text))
    sql.executemany(f"INSERT INTO messages VALUES (?{', ?' * 16})", rows)
    sql.executemany("INSERT INTO texts VALUES (?, ?)", texts)
    sql.executemany("INSERT INTO owners VALUES (?, ?)", owners)
    return range(last + 1, last + len(rows) + 1)


def _parse(
    fields: list[bytes], owner: Callable[[str], str]
) -> tuple[tuple[object, ...], bytes, list[str]]:
    """A row of `messages` less its id, the text if it is kept, and whose mail it is."""
    _, when, pr, *facts, identity, author, to, title, encoded = fields
    gateway, verdict, reason, outcome, detail, user, envelope_sender, envelope = (
        b"\t".join(facts).decode(errors="replace").split("\t")
    )
    if verdict not in (GOOD, UNSURE, SPAM) or not isfinite(float(when) + float(pr)):
        raise ValueError(verdict)
    addresses = envelope.split("\0")
    recipients = "\n".join(addresses) or user or readable(to)
    sender, subject, text = readable(author), readable(title), a2b_base64(encoded)
    searched = searchable(sender, envelope_sender, recipients, subject)
    row = (
        *(float(when), verdict, outcome, "", float(pr), len(text), searched, unhexlify(identity)),
        *(gateway, owner(user), sender, envelope_sender, recipients, subject),
        *(reason, detail),
    )
    return row, text, [user, *addresses]


def _amend(sql: sqlite3.Connection, lines: Iterable[list[bytes]]) -> list[int]:
    """Apply what happened to messages later, and give the ids of their rows."""
    changed = []
    for fields in lines:
        with suppress(ValueError):
            kind, when, whose, identity, news = fields
            if kind == spool.TRAINING:
                ids = store.copies(sql, unhexlify(identity), whose.decode())
                change = "UPDATE messages SET trained = :news WHERE id = :id AND time <= :when"
            elif kind == spool.OUTCOME:
                ids = store.copies(sql, unhexlify(identity), None)
                change = "UPDATE messages SET outcome = :news WHERE id = :id AND detail = :whose"
            else:
                continue
            values = {"news": news.decode(), "whose": whose.decode(), "when": float(when)}
            sql.executemany(change, [values | {"id": it} for it in ids])
            changed += ids
    return changed
