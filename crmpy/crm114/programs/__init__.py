"""The command lines of CRM114's mail scripts and utilities."""

import os
import sys

from crmpy.startup import start_quickly


def main() -> None:
    """`crmpy-crm`."""
    start_quickly()  # Before any compiled module is loaded.
    from crmpy.crm114.programs.dispatch import run

    code = run(sys.argv)
    # Everything is written and closed by now, and a tidy shutdown costs a tenth of a delivery.
    os._exit(code)
