"""A database directory: the ledger that is its truth, and the mapped files that mirror it.

docs/formats.md describes the files, and docs/architecture.md the order of a commit.
"""

from crmpy.database.files import replace_file, write_lock

__all__ = ["replace_file", "write_lock"]
