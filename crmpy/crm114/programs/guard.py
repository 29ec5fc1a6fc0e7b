"""What a delivery prints if its message hangs or crashes the classifier."""

from __future__ import annotations

from crmpy.crm114.programs.installation import warn
from crmpy.errors import CrmpyError
from crmpy.guard import rescue
from crmpy.guard.child import crash_reason, start_timer, stop_timer
from crmpy.mail.mime.header import body_start
from crmpy.verdict import unscored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    # What to print, and the exit code.
    Output = tuple[bytes, int]


class time_limit:
    """For work on `size` bytes of one message. Waiting for a lock or a commit stays outside it."""

    def __init__(self, size: int) -> None:
        self._size = size

    def __enter__(self) -> None:
        start_timer(self._size)

    def __exit__(self, *_: object) -> None:
        stop_timer()


def judged_or_unsure(
    message: bytes, judge: Callable[[], Output], unsure: Callable[[bytes], Output], has_body: bool
) -> Output:
    """`judge()`, or if that hangs or crashes, `unsure(header)` and, if `has_body`, the body."""
    with time_limit(len(message)):
        start = body_start(message)
        header, code = unsure(message[:start])
        start = start if has_body else len(message)
        rescue.arm(header, message, start, False, code)
        try:
            return judge()
        except (CrmpyError, OSError):
            raise
        except Exception as error:
            warn(CrmpyError(unscored(crash_reason(error)).reason))
            return header + message[start:], code
