"""What earlier releases wrote, from made-up mail. These archives are never rewritten.

format-1.tar.xz has a database for each recipe of `letters.SMALL`, trained on `lessons(12)`, and
their scores.json. site-1 (from 0.1.0) and site-2 (from 0.2.0) are from make_site.py:

    fused, fused-sdm, osb    evicted and kept mail; the layers of ann and bob; contacts (site-2)
    ahead, behind            two hosts of a fleet, whose server's keys are in server.json
    office (site-2)          all mail kept; reports, aliases, and a history as in office-log.jsonl
    quarantine (site-2)      the office's: two held messages, and the mark of one release
    home (site-2)            `setup` and `watch` on the Maildir, with accounts.toml
"""

import json
import os
import sqlite3
import tarfile
from contextlib import closing
from hashlib import blake2b
from pathlib import Path

from tests.letters import letter


def unpack(name, folder):
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as packed:
        packed.extractall(folder, filter="data")
    if name == "site-2":
        _relocate(folder)
    return folder


def _relocate(site):
    """Make it as if it had been written here."""
    made_in = json.loads((site / "made.json").read_text())["folder"]
    for path in site / "home/accounts.toml", site / "office/quarantine.json":
        path.write_text(path.read_text().replace(made_in, str(site)))
    account = blake2b(os.fsencode(f"{site}/Maildir\0"), digest_size=8).hexdigest()
    next(site.glob("home/watch/*")).rename(site / "home/watch" / account)


def format_of(db):
    with closing(sqlite3.connect(db / "ledger.sqlite")) as ledger:
        return ledger.execute("PRAGMA user_version").fetchone()[0]


def tagged(number):
    """Ham as a gateway marks it. In the site, 500 was evicted and 501 is kept."""
    return letter(number, False).replace(b"Subject: ", b"Subject: [EXTERNAL] ")
