"""The commands: parse, call, print."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["filter"] and "--help" not in arguments:
        # Importing click takes longer than the whole of a delivery.
        from crmpy.gateways.pipe import run_and_exit

        run_and_exit(arguments[1:])
    from crmpy.cli.group import run

    run(arguments)
