"""A database directory: the ledger that is its truth, and the mapped files that mirror it.

Its packages import one way: maintenance, write, upgrade, read, site, ledger.
docs/reference/formats.md describes the files, and docs/architecture.md the order of a commit.
Five words have one meaning each here:

- recovery finishes what a crash left, unasked;
- repair makes good damage, from what is still whole;
- restoring puts a copy in a database's place;
- a rebuild learns the kept mail again;
- an upgrade carries an older release's database, whole, to today's format.
"""

from crmpy.database.files import replace_file, write_lock

__all__ = ["replace_file", "write_lock"]
