"""The command lines of CRM114's mail scripts and utilities."""

import os
import sys


def main() -> None:
    """`crmpy-crm`."""
    from crmpy.startup import start_quickly

    start_quickly()
    from crmpy.crm114.programs.dispatch import run

    code = run(sys.argv)
    # Everything is written and closed by now, and a tidy shutdown costs a tenth of a delivery.
    os._exit(code)
