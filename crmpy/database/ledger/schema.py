"""The ledger's tables, as what each format added. A released format's entry never changes."""

ADDED_BY_FORMAT = {
    1: (
        "CREATE TABLE head (only INTEGER PRIMARY KEY, json TEXT NOT NULL)",
        """CREATE TABLE messages (id INTEGER PRIMARY KEY, identity BLOB NOT NULL UNIQUE,
            spam INTEGER NOT NULL, receipt INTEGER NOT NULL)""",
        """CREATE TABLE contents (id INTEGER PRIMARY KEY, spam INTEGER NOT NULL,
            digest INTEGER NOT NULL, message BLOB NOT NULL)""",
        "CREATE INDEX contents_by_class ON contents (spam)",
        """CREATE TABLE patches (id INTEGER PRIMARY KEY, sequence INTEGER NOT NULL,
            file TEXT NOT NULL, patch BLOB NOT NULL)""",
        """CREATE TABLE history (id INTEGER PRIMARY KEY, file TEXT NOT NULL,
            digest INTEGER NOT NULL)""",
    ),
    2: (
        "ALTER TABLE contents ADD COLUMN teacher INTEGER NOT NULL DEFAULT 0",
        "DROP INDEX contents_by_class",
        "CREATE INDEX contents_by_teacher ON contents (spam, teacher)",
        """CREATE TABLE shares (spam INTEGER, teacher INTEGER, bytes INTEGER NOT NULL,
            PRIMARY KEY (spam, teacher)) WITHOUT ROWID""",
        "CREATE TABLE contacts (id INTEGER PRIMARY KEY, digest INTEGER NOT NULL UNIQUE)",
        "CREATE TABLE reports (id INTEGER PRIMARY KEY, sketch BLOB)",
        """CREATE TRIGGER withdraw_report AFTER DELETE ON messages
            BEGIN DELETE FROM reports WHERE id = old.id; END""",
    ),
    3: (
        "CREATE TABLE guesses (id INTEGER PRIMARY KEY, reporter TEXT)",
        "CREATE INDEX shared_reports ON guesses (id, reporter) WHERE reporter NOT NULL",
        """CREATE TRIGGER withdraw_guess AFTER DELETE ON messages
            BEGIN DELETE FROM guesses WHERE id = old.id; END""",
    ),
}


def stand_in_tables(format: int) -> dict[str, str]:
    """By name, empty temporary tables with which an older ledger reads as today's does."""
    later = (it for number in ADDED_BY_FORMAT if number > format for it in ADDED_BY_FORMAT[number])
    tables = (it for it in later if it.startswith("CREATE TABLE"))
    return {it.split()[2]: it.replace("CREATE", "CREATE TEMP", 1) for it in tables}
