"""`crmpy setup` on a large account on Dovecot: its time, and whether its memory stays flat.

To compare, $CRMPY_RELEASED must be the last release's `crmpy` command.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, Command, duration, print_table
from benchmarks.harness.tables import memory

SLOW = True
_SIZES = (10_000, 50_000)


@contextmanager
def _dovecot() -> Iterator[tuple[Any, str]]:
    """The tests' private server on loopback, and its password."""
    sys.path.append(str(Path(__file__).resolve().parents[2]))
    from tests.servers import PASSWORD, Dovecot

    # Dovecot drops root, so it cannot reach into the bench's private folder.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        server: Any = Dovecot(Path(folder))  # type: ignore[no-untyped-call]
        try:
            yield server, PASSWORD
        finally:
            server.stop()


def _fill(server: Any, user: str, bench: Bench, count: int) -> None:
    """SpamAssassin's corpus over and over, with a last line that makes each copy a new message."""
    home = server.folder / "mail" / user
    for folder in ("", ".Junk", ".Archive"):
        for part in ("cur", "new", "tmp"):
            (home / "Maildir" / folder / part).mkdir(parents=True)
    for folder in home, *home.rglob("*"):
        os.chown(folder, server.owner.pw_uid, server.owner.pw_gid)
    mail = [*bench.training, *bench.unseen]
    for number in range(count):
        _, message, spam = mail[number % len(mail)]
        folder = home / "Maildir" / (".Junk" if spam else ".Archive" if number % 4 else "")
        (folder / "cur" / f"{number}.bench:2,S").write_bytes(message + b"\n%d\n" % number)


def run(bench: Bench) -> None:
    if not bench.program("dovecot"):
        return
    runs = [("This one", "crmpy", bench.scaled(count)) for count in _SIZES]
    if released := os.environ.get("CRMPY_RELEASED"):
        runs.append(("The last release", released, runs[-1][2]))
    else:
        bench.missing.add("the last release ($CRMPY_RELEASED)")
    rows = []
    with _dovecot() as (server, password):
        (secret := bench.folder("secret") / "password").write_text(password)
        for number, (version, program, count) in enumerate(runs):
            _fill(server, f"user{number}", bench, count)
            db = bench.folder("set-up")
            account = f"imaps://user{number}@127.0.0.1:{server.tls_port}"
            login = ["--ca-file", server.certificate, "--password-file", secret]
            timing = Command([program, "setup", account, "--db", db, *login]).with_memory()
            rows.append((version, f"{count:,}", duration(timing.seconds), memory(timing)))
    note = "Over TLS on loopback, from a Maildir that Dovecot has not indexed yet. One run each."
    print_table("Setting up from IMAP", ["Version", "Messages", "Time", "Memory"], rows, note)
