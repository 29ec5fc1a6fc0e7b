"""The commands: parse, call, print."""

import gc
import os
import sys


def _filter_options(arguments: list[str]) -> list[str] | None:
    """The options, if the command is `filter`. The group's --db may come before it."""
    first = arguments[0] if arguments else ""
    at = 2 if first == "--db" else 1 if first.startswith("--db=") else 0
    if arguments[at : at + 1] != ["filter"] or {"-h", "--help"} & set(arguments):
        return None
    return arguments[:at] + arguments[at + 1 :]


def main() -> None:
    if (options := _filter_options(sys.argv[1:])) is not None:
        # Importing click takes longer than a whole delivery, and tidying up is no use either.
        from crmpy.gateways import pipe

        os._exit(pipe.run(options))
    # The collector would walk all that is imported, many times on the way in and once at exit.
    gc.set_threshold(50_000)
    from crmpy.cli.group import run

    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
