"""The ledger: a database's SQLite record of all its training."""
