"""index.sqlite in the Maildir: each held message's header, so that a listing need not read them.

The Maildir is the truth, and the index catches up with it. All that it knows by itself is what
each recipient has marked, and what their digests have listed.
"""

import json
import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress

from crmpy.errors import printable
from crmpy.history.erasable import open_erasable
from crmpy.history.keys import header_key
from crmpy.history.text import searchable
from crmpy.quarantine.files import SUBFOLDERS, NotHeld, read_held, scan
from crmpy.settings.aliases import plain_name

FILE_NAME = "index.sqlite"
FORMAT = 1
APPLICATION_ID = int.from_bytes(b"crmq", "big")

# Ids and paths are bytes, as a file's name need not be UTF-8.
_SCHEMA = f"""
BEGIN;
CREATE TABLE held (number INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, path BLOB NOT NULL,
    inode INTEGER NOT NULL, time REAL NOT NULL, size INTEGER NOT NULL, pr REAL NOT NULL,
    flagged INTEGER NOT NULL, header_key BLOB NOT NULL, searched BLOB NOT NULL,
    sender TEXT NOT NULL, subject TEXT NOT NULL, envelope TEXT NOT NULL);
CREATE INDEX by_path ON held (path, inode);
CREATE INDEX by_header_key ON held (header_key);
CREATE TABLE recipients (number INTEGER REFERENCES held ON DELETE CASCADE, name TEXT,
    confirmed INTEGER NOT NULL DEFAULT 0, listed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (number, name)) WITHOUT ROWID;
CREATE INDEX by_name ON recipients (name);
CREATE TABLE scanned (stamps TEXT NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_COLUMNS = "path, inode, time, size, pr, flagged, header_key, searched, sender, subject, envelope"
_UPSERT = f"""INSERT INTO held (id, {_COLUMNS}) VALUES (?{", ?" * 11}) ON CONFLICT (id)
    DO UPDATE SET ({_COLUMNS}) = (excluded.{_COLUMNS.replace(", ", ", excluded.")})"""


def recipient_name(address: str) -> str:
    """What the index calls a recipient. Aliases are resolved later, since they may change."""
    return printable(plain_name(address))


@contextmanager
def open_index(maildir: str) -> Iterator[sqlite3.Connection]:
    """One transaction. Hold the Maildir's lock. Who may not write there gets one in memory."""
    path = os.path.join(maildir, FILE_NAME) if os.access(maildir, os.W_OK) else None
    advice = "remove it, and the next digest lists all held mail again"
    with open_erasable(path, FORMAT, advice) as (sql, found):
        sql.executescript(f"PRAGMA foreign_keys = ON; {'' if found else _SCHEMA}")
        with sql:
            yield sql


def catch_up(sql: sqlite3.Connection, maildir: str) -> list[str]:
    """Bring the index up to date. Gives the ids of the messages that have gone."""
    stamps = [os.stat(f"{maildir}/{it}").st_mtime_ns for it in SUBFOLDERS]
    if sql.execute("SELECT 1 FROM scanned WHERE stamps = ?", [str(stamps)]).fetchone():
        return []
    # A second change within one tick of the file system's clock leaves the stamp as it was.
    tick = 10**8 if max(stamps) % 10**9 else 2 * 10**9
    is_settled = time.time_ns() - max(stamps) > tick
    sql.execute("CREATE TEMP TABLE files (path BLOB, inode INTEGER)")
    # A scan can miss a file that a mail reader renames meanwhile, so look twice before dropping it.
    gone = _scan(sql, maildir) and _scan(sql, maildir)
    sql.execute("DROP TABLE files")
    drop(sql, gone)
    sql.execute("DELETE FROM scanned")
    if is_settled:
        sql.execute("INSERT INTO scanned VALUES (?)", [str(stamps)])
    return gone


def _scan(sql: sqlite3.Connection, maildir: str) -> list[str]:
    """Add the files that are new or changed, and give the ids that no scan has found."""
    found = ((os.fsencode(name), _signed(inode)) for name, inode in scan(maildir))
    sql.executemany("INSERT INTO files VALUES (?, ?)", found)
    changed = """SELECT path, inode FROM files
        WHERE NOT EXISTS (SELECT 1 FROM held WHERE path = files.path AND inode = files.inode)"""
    for name, inode in sql.execute(changed):
        with suppress(NotHeld):
            _add(sql, maildir, os.fsdecode(name), inode)
    missing = "SELECT id FROM held WHERE path NOT IN (SELECT path FROM files)"
    return [os.fsdecode(it) for (it,) in sql.execute(missing)]


def _signed(inode: int) -> int:
    """SQLite's integers have 63 bits and a sign."""
    return inode & ((1 << 63) - 1)


def refresh(sql: sqlite3.Connection, maildir: str, path: str) -> None:
    """Catch up with one file."""
    name, inode = os.path.relpath(path, maildir), _signed(os.stat(path).st_ino)
    known = "SELECT 1 FROM held WHERE path = ? AND inode = ?"
    if not sql.execute(known, [os.fsencode(name), inode]).fetchone():
        _add(sql, maildir, name, inode)


def _add(sql: sqlite3.Connection, maildir: str, name: str, inode: int) -> None:
    """Read a file, given by its path within the Maildir. Its recipients keep their marks."""
    held, start = read_held(f"{maildir}/{name}")
    key = os.fsencode(held.id)
    searched = searchable(held.sender, held.envelope_sender, *held.recipients, held.subject)
    facts = (held.time, held.size, held.pr, held.confirmed, header_key(start), searched)
    envelope = json.dumps([held.envelope_sender, *held.recipients])
    sql.execute(
        _UPSERT, [key, os.fsencode(name), inode, *facts, held.sender, held.subject, envelope]
    )
    (number,) = sql.execute("SELECT number FROM held WHERE id = ?", [key]).fetchone()
    names = set(map(recipient_name, held.recipients))
    known = {it for (it,) in sql.execute("SELECT name FROM recipients WHERE number = ?", [number])}
    for change, which in (
        ("DELETE FROM recipients WHERE number = ? AND name = ?", known - names),
        ("INSERT INTO recipients (number, name) VALUES (?, ?)", names - known),
    ):
        sql.executemany(change, [(number, it) for it in which])


def drop(sql: sqlite3.Connection, ids: Iterable[str]) -> None:
    sql.executemany("DELETE FROM held WHERE id = ?", ([os.fsencode(it)] for it in ids))


def names_with(sql: sqlite3.Connection, local_parts: Iterable[str]) -> Iterator[str]:
    """The recipients that have one of these before their @, or that are just that."""
    # "A" is the character after "@".
    query = """SELECT DISTINCT name FROM recipients
        WHERE name = :local OR (name >= :local || '@' AND name < :local || 'A')"""
    return (name for it in local_parts for (name,) in sql.execute(query, {"local": it}))


def mark_listed(sql: sqlite3.Connection, ids: Iterable[str], names: Collection[str]) -> None:
    """Note that a digest has told these recipients of these messages."""
    change = """UPDATE recipients SET listed = 1
        WHERE number = (SELECT number FROM held WHERE id = ?) AND name = ?"""
    sql.executemany(change, ((os.fsencode(it), name) for it in ids for name in names))
