"""Databases that stand for the hosts of a fleet."""

import io
import json
import zipfile

from crmpy import Filter, Lesson, fleet
from crmpy.database.ledger.ledger import ledger_head
from crmpy.database.location import users


class Host:
    def __init__(self, folder, url=None, top="buckets = 30011", **table):
        self.folder, self.db, self.notices = folder, str(folder), []
        folder.mkdir()
        (folder / "crmpy.toml").write_text(top + "\n")
        if url:
            self.join(url, **table)

    def join(self, url, **table):
        lines = [f"{key} = {json.dumps(value, default=str)}\n" for key, value in table.items()]
        with (self.folder / "crmpy.toml").open("a") as file:
            file.writelines([f'\n[fleet]\nurl = "{url}"\n', *lines])

    def set(self, line):
        path = self.folder / "crmpy.toml"
        path.write_text(f"{line}\n{path.read_text()}")

    def teach(self, pairs, user=None):
        with Filter.open(self.db, user) as spam_filter:
            return spam_filter.submit(Lesson(*pair) for pair in pairs)

    def sync(self, **options):
        return fleet.sync(self.db, self.notices.append, **options)

    def scores(self, pairs, user=None):
        with Filter.open(self.db, user) as spam_filter:
            return [spam_filter.classify(message).pr for message, _ in pairs]

    def status(self):
        with Filter.open(self.db) as spam_filter:
            return spam_filter.status()

    def trained(self):
        head = ledger_head(self.db)
        return head.spam + head.ham if head else 0

    def model(self):
        """Every byte that scores depend on, for every user."""
        folders = [self.folder, *(self.folder / "users" / user for user in users(self.db))]
        return {
            (folder / name).relative_to(self.folder): hash((folder / name).read_bytes())
            for folder in folders
            for name in ledger_head(str(folder)).files
        }


def settle(*hosts):
    """Sync until all that any host had to send has reached all; they must then be the same."""
    for host in (*hosts, *hosts):
        host.sync()
    assert all(host.model() == hosts[0].model() for host in hosts)


def server_contents(redis):
    """All the stream's entries and the checkpoint's files, unpacked."""
    entries = [parts[b"lessons"] for _, parts in redis.ask("XRANGE", "{crmpy}:stream", "-", "+")]
    archive = io.BytesIO(b"".join(redis.ask("LRANGE", "{crmpy}:checkpoint", 0, -1)))
    with zipfile.ZipFile(archive) as packed:
        return b"".join([*entries, *map(packed.read, packed.namelist())])
