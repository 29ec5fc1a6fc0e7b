"""Moving the spool's lines into the store. Only `open_history` does it."""

import sqlite3
from binascii import unhexlify
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter

from crmpy.history import spool, store
from crmpy.history.earlier import first_sightings
from crmpy.history.entry import Entry, OwnerOf, owner_namer, parse_entry
from crmpy.history.held_rows import add_outcome
from crmpy.history.outcomes import RELEASE_REASON, UNJUDGED
from crmpy.history.retries import merge_retry
from crmpy.history.schema import OWNERS_LABEL
from crmpy.history.second_verdicts import merge_second_verdict
from crmpy.history.upgrade import upgraded_line
from crmpy.verdict import GOOD, SPAM


def ingest_spool(sql: sqlite3.Connection, directory: str) -> None:
    """Each file goes in once, even if a crash came between storing it and removing it."""
    owner_of = owner_namer(directory)
    for name, data in spool.take(f"{directory}/{spool.FOLDER}"):
        if sql.execute("SELECT 1 FROM ingested WHERE name = ?", [name]).fetchone():
            continue
        with sql:
            sql.execute("DELETE FROM ingested")
            sql.execute("INSERT INTO ingested VALUES (?)", [name])
            add_lines(sql, data, owner_of)


def add_lines(sql: sqlite3.Connection, data: bytes, owner_of: OwnerOf) -> None:
    """Lines that a power cut damaged are passed over."""
    entries, later = [], []
    for fields in _parse(data):
        if fields[0] == spool.VERDICT:
            try:
                entries.append(parse_entry(fields, owner_of))
            except ValueError:
                continue
        else:
            later.append(fields)
    # A busy server writes its lines a little late, so the spool is not quite in order.
    _add_entries(sql, sorted(entries, key=attrgetter("time")), owner_of)
    for kind, *fields in later:
        with suppress(ValueError):
            if kind == spool.TRAINING:
                _add_training(sql, fields)
            elif kind == spool.OUTCOME:
                add_outcome(sql, fields, owner_of)


def _parse(data: bytes) -> Iterator[list[bytes]]:
    for line in data.split(b"\n"):
        fields = line.split(b"\t")
        if len(fields) > 4 and fields[-1] == spool.END:
            if fields[0] == spool.FORMAT:
                yield fields[1:-1]
            elif fields[0] == b"1":
                yield upgraded_line(fields[1:-1])


def _add_entries(sql: sqlite3.Connection, entries: list[Entry], owner_of: OwnerOf) -> None:
    # A released message has had its row since it was held.
    entries = [it for it in entries if it.reason != RELEASE_REASON]
    new: list[Entry] = []
    for entry, is_first in zip(entries, first_sightings(sql, entries), strict=True):
        if not is_first:
            store.insert(sql, new)
            new = []
            if merge_second_verdict(sql, entry, owner_of) or merge_retry(sql, entry, owner_of):
                continue
        new.append(entry)
    store.insert(sql, new)


def _add_training(sql: sqlite3.Connection, fields: list[bytes]) -> None:
    when, user, listed, header_key, label = (it.decode() for it in fields)
    identities = list(map(unhexlify, listed.split(" ")))
    if label not in ("", GOOD, SPAM):
        raise ValueError(label)
    values = {"when": float(when), "user": user, "identity": identities[0], "label": label}
    row = f"id = :id AND time <= :when AND verdict != '{UNJUDGED}'"
    # A row's only recipient may be its owner twice: by address and by login.
    theirs = "(:user IN ('', owners.user) OR NOT instr(recipients, char(10)))"
    of_owners = f"""UPDATE owners SET trained = :label
        WHERE id = :id AND EXISTS (SELECT 1 FROM messages WHERE {row} AND {theirs})"""
    # With its identity, a large message's text can be found in the ledger.
    of_row = f"""UPDATE messages SET identity = :identity,
        trained = CASE :label WHEN '' THEN ({OWNERS_LABEL}) ELSE :label END WHERE {row}"""
    for number in store.copies(sql, identities, unhexlify(header_key), user):
        for change in of_owners, of_row:
            sql.execute(change, values | {"id": number})
