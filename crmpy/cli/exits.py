"""Turning a command's errors into one line and an exit code."""

import os
import signal
import sys
from collections.abc import Callable

from crmpy.errors import CrmpyError, describe


def exit_code_of(command: Callable[[], int | None]) -> int | None:
    """Runs it, and flushes what it printed."""
    try:
        code = command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 128 + signal.SIGINT
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except (CrmpyError, OSError) as error:
        print(f"crmpy: {describe(error)}", file=sys.stderr, flush=True)
        code = _exit_code(error)
    return code


def _exit_code(error: CrmpyError | OSError) -> int:
    if isinstance(error, CrmpyError):
        return error.exit_code
    if isinstance(error, PermissionError):
        return os.EX_NOPERM
    return os.EX_NOINPUT if isinstance(error, FileNotFoundError) else os.EX_IOERR
