"""The commands: parse, call, print."""

import gc
import os
import sys


def _command_and_options(arguments: list[str]) -> tuple[str, list[str]]:
    """The group's --db may come before the command. A request for help names no command."""
    first = arguments[0] if arguments else ""
    at = 2 if first == "--db" else 1 if first.startswith("--db=") else 0
    if len(arguments) <= at or {"-h", "--help"} & set(arguments):
        return "", []
    return arguments[at], arguments[:at] + arguments[at + 1 :]


def main() -> None:
    # Importing click takes longer than a whole delivery, and tidying up is no use either.
    command, options = _command_and_options(sys.argv[1:])
    if command == "filter":
        from crmpy.gateways import pipe

        os._exit(pipe.run(options))
    # The collector would walk all that is imported, many times on the way in and once at exit.
    gc.set_threshold(50_000)
    if command in ("train", "forget"):
        from crmpy.cli import quick_teaching

        if (code := quick_teaching.run(command, options)) is not None:
            os._exit(code)
    from crmpy.cli.group import run

    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
