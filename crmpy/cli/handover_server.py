"""A server's helper running `train` or `forget` for a client. See handover_client.py."""

import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import BytesIO, TextIOWrapper
from tempfile import TemporaryFile

from crmpy.cli import forget, train
from crmpy.cli.reading import Skips
from crmpy.cli.teaching import lessons_from, submit_and_report
from crmpy.filter import Filter


class _KeptOpen(Filter):
    """Shares all that `shared` has open, and leaves it open when a command is done."""

    def __init__(self, shared: Filter) -> None:
        vars(self).update(vars(shared))

    def close(self) -> None:
        pass


def run(shared: Filter, arguments: list[str], message: bytes) -> tuple[bytes, bytes] | None:
    """The command's output and its errors, if it succeeded. The message is its standard input."""
    output, errors = BytesIO(), BytesIO()
    streams = [TextIOWrapper(it, "utf-8", write_through=True) for it in (output, errors)]
    with TemporaryFile() as source, redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        source.write(message)
        source.seek(0)
        sys.stdin = TextIOWrapper(source)
        verb, *options = arguments
        if verb == "train":
            code = _train(shared, **train.command.make_context(verb, options).params)
        else:
            code = forget.command.main([*options, "--db", shared.directory], standalone_mode=False)
    return None if code else (output.getvalue(), errors.getvalue())


def _train(
    shared: Filter, spam: bool, ham: bool, attached: bool, user: str | None, **_: object
) -> int:
    """On the helper's own Filter: opening and closing one takes twice as long as training."""
    if spam == ham:
        return os.EX_USAGE
    shared.totals()  # Fails if the database has gone, and only the client may make a new one.
    skips = Skips()
    chosen = _KeptOpen(shared.for_user(user) if user else shared)
    submit_and_report(chosen, lessons_from((), spam, attached, skips), skips, ())
    return os.EX_OK
