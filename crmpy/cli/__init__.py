"""The commands: parse, call, print."""

import gc
import os
import sys

from crmpy.errors import InputError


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
    if command in ("train", "forget"):
        from crmpy.cli import handover_client

        try:
            if handover_client.teach(command, options):
                os._exit(os.EX_OK)
        except InputError:
            pass  # The command itself meets it next, and reports it.
        except KeyboardInterrupt:
            os._exit(130)  # As a shell reports SIGINT.
    # The collector would walk all that is imported, many times on the way in and once at exit.
    gc.set_threshold(50_000)
    from crmpy.cli.group import run

    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
