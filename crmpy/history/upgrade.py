"""Carrying a history of format 1 to format 2: its store, and the lines left in its spool."""

import sqlite3

from crmpy.history import spool
from crmpy.history.schema import SCHEMA, WIDEST_PR
from crmpy.history.text import searchable

_KEPT = """id, time, verdict, outcome, trained, pr, text_size, identity, gateway, user, sender,
    envelope_sender, recipients, subject, reason, detail"""
_FROM_FORMAT_1 = f"""
BEGIN;
DROP TABLE blocks; DROP TABLE tallies; DROP TABLE scores;
DROP INDEX by_identity; DROP INDEX with_text; DROP INDEX waiting; DROP INDEX by_user;
ALTER TABLE messages RENAME TO old_messages;
ALTER TABLE owners RENAME TO old_owners;
{SCHEMA}
INSERT INTO sqlite_sequence SELECT 'messages', seq FROM sqlite_sequence WHERE name = 'old_messages';
INSERT INTO messages ({_KEPT}, attempts, header_key, searched, whole_pr)
    SELECT {_KEPT}, 1, x'', searchable(sender, envelope_sender, recipients, subject),
    CAST(min(max(pr, -{WIDEST_PR}), {WIDEST_PR}) + {WIDEST_PR} AS INTEGER) - {WIDEST_PR}
    FROM old_messages;
INSERT INTO owners SELECT id, o.user, trained FROM old_owners o JOIN messages USING (id);
INSERT INTO ingested SELECT name FROM folded;
DROP TABLE old_messages; DROP TABLE old_owners; DROP TABLE folded;
COMMIT;
"""


def upgrade_store(sql: sqlite3.Connection) -> None:
    """In one transaction, so that a crash leaves the old store whole."""
    sql.create_function("searchable", 4, searchable, deterministic=True)
    # In memory, what SQLite keeps to undo a statement would grow with the store.
    sql.executescript(f"PRAGMA temp_store = FILE; {_FROM_FORMAT_1} PRAGMA temp_store = MEMORY")


def upgraded_line(fields: list[bytes]) -> list[bytes]:
    """The fields of a line of format 1, as format 2 has them. It knew no header keys."""
    if fields[:1] == [spool.VERDICT]:
        return [*fields[:-4], b"", b"", *fields[-4:]]
    if fields[:1] == [spool.TRAINING]:
        return [*fields[:-1], b"", *fields[-1:]]
    return [*fields[:-2], *fields[-1:]]
