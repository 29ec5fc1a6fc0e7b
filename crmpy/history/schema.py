"""The store's tables."""

from crmpy.history.outcomes import (
    DEFERRED,
    PARTLY_PURGED,
    PARTLY_RELEASED,
    PURGED,
    QUARANTINED,
    VERDICTS,
)
from crmpy.verdict import GOOD, SPAM

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"crmh", "big")
# `whole_pr` is the pR rounded down, and no further from 0 than this.
WIDEST_PR = 100
# Rows whose `detail` is an id in the quarantine, and whose outcome may still change.
WAS_HELD = f"outcome IN {QUARANTINED, PARTLY_RELEASED, PURGED, PARTLY_PURGED}"
# Always true. With them, SQLite can use `by_verdict` for a range of times.
ANY_VERDICT = f"verdict IN {VERDICTS}"
ANY_TRAINING = f"trained IN {'', GOOD, SPAM}"
# The label that any owner has given the row :id.
OWNERS_LABEL = "SELECT ifnull(max(trained), '') FROM owners WHERE id = :id"

# `trained` is the label of later training: anyone's in `messages`, that user's in `owners`.
SCHEMA = f"""
CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL,
    verdict TEXT NOT NULL, outcome TEXT NOT NULL, trained TEXT NOT NULL, searched BLOB NOT NULL,
    pr REAL NOT NULL, whole_pr INTEGER NOT NULL, text_size INTEGER NOT NULL,
    attempts INTEGER NOT NULL, identity BLOB NOT NULL, header_key BLOB NOT NULL,
    gateway TEXT NOT NULL, user TEXT NOT NULL, sender TEXT NOT NULL, envelope_sender TEXT NOT NULL,
    recipients TEXT NOT NULL, subject TEXT NOT NULL, reason TEXT NOT NULL, detail TEXT NOT NULL);
CREATE INDEX by_identity ON messages (identity, outcome);
CREATE INDEX by_header_key ON messages (header_key, outcome) WHERE header_key != x'';
CREATE INDEX by_verdict ON messages (verdict, trained, time);
CREATE INDEX by_score ON messages (whole_pr, verdict, time);
CREATE INDEX by_held_id ON messages (detail) WHERE {WAS_HELD};
CREATE INDEX by_envelope ON messages (envelope_sender, recipients, subject)
    WHERE outcome = '{DEFERRED}';
CREATE INDEX with_text ON messages (id, text_size) WHERE text_size > 0;
CREATE INDEX waiting ON messages (abs(pr), text_size, trained, searched)
    WHERE text_size > 0 AND trained = '';
CREATE TABLE IF NOT EXISTS texts (id INTEGER PRIMARY KEY, message BLOB NOT NULL);
CREATE TABLE owners (id INTEGER, user TEXT, trained TEXT NOT NULL, PRIMARY KEY (id, user))
    WITHOUT ROWID;
CREATE INDEX by_user ON owners (user);
CREATE TABLE ingested (name TEXT NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
"""
