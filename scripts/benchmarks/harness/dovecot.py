"""The tests' private Dovecot, for the sections that need an IMAP server."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def running_dovecot() -> Iterator[tuple[Any, str]]:
    """The server, on loopback, and its password."""
    sys.path.append(str(Path(__file__).resolve().parents[3]))
    from tests.servers import PASSWORD, Dovecot

    # Dovecot drops root, so it cannot reach into the bench's private folder.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        server: Any = Dovecot(Path(folder))  # type: ignore[no-untyped-call]
        try:
            yield server, PASSWORD
        finally:
            server.stop()
