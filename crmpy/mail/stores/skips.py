"""Why a reader of mailboxes passed something over. It tells `on_skip(source, why)`, and goes on."""

import os
from collections.abc import Callable

from crmpy.errors import InputError

OnSkip = Callable[[str, str], None]

LARGEST_MESSAGE = 256 << 20


class LeftOut(str):
    """A `why` for mail that is sound, but that its store marks as not wanted for this job."""


class Unusable(str):
    """A `why` for mail that could not be read or learned. It sets the exit code."""

    exit_code = os.EX_DATAERR


class NotMail(InputError):
    """A file holds no mail, so nothing is lost by passing it over."""


def failure(error: OSError | InputError) -> Unusable:
    if isinstance(error, InputError):
        return Unusable(error)
    why = Unusable(error.strerror or error)
    why.exit_code = os.EX_NOPERM if isinstance(error, PermissionError) else os.EX_IOERR
    return why


def too_large() -> InputError:
    return InputError(f"it holds a message of over {LARGEST_MESSAGE >> 20} MiB")
