"""What earlier releases wrote, from made-up mail. These archives are never rewritten.

format-N.tar.xz has a database for each recipe of `letters.SMALL`, trained on `lessons(12)`, and
their scores.json. site-N.tar.xz is from make_site.py.
"""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

from tests.letters import letter


def unpack(name, folder):
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as packed:
        packed.extractall(folder, filter="data")
    return folder


def format_of(db):
    with closing(sqlite3.connect(db / "ledger.sqlite")) as ledger:
        return ledger.execute("PRAGMA user_version").fetchone()[0]


def tagged(number):
    """Ham as a gateway marks it. In the site, 500 was evicted and 501 is kept."""
    return letter(number, False).replace(b"Subject: ", b"Subject: [EXTERNAL] ")
