"""What `crmpy filter` does when no server takes its message: judge it in this very process."""

from __future__ import annotations

import os
import sys

from crmpy.classifier import Classifier
from crmpy.errors import CrmpyError, InputError
from crmpy.guard import rescue
from crmpy.guard.child import crash_reason, start_timer, stop_timer
from crmpy.mail.mime.header import body_start, header_end
from crmpy.mail.splice import with_verdict
from crmpy.verdict import Verdict, unscored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    # The pieces to write, and what to do once they are written.
    Output = tuple[Sequence[bytes | memoryview], Callable[[], None] | None]


def judge_alone(directory: str, user: str | None, message: bytes, is_cut: bool) -> Output:
    """`is_cut` says that more of the message may be waiting in standard input."""
    classifier = Classifier(directory, user)
    classifier.prepare()  # An upgrade takes as long as it takes.
    settings = classifier.settings
    rescue.arm(b"", message, 0, is_cut, os.EX_TEMPFAIL)
    start_timer(len(message))
    try:
        if is_cut and header_end(message) == len(message):
            raise InputError(f"the header is over {len(message) >> 20} MiB long")
        header = message[: body_start(message)]
        # Rules are tried before the classifier, so none decides a message that breaks it.
        unsure = with_verdict(header, unscored(), settings.spam_headers)
        rescue.arm(unsure, message, len(header), is_cut, os.EX_OK)
        verdict = _classify(classifier, message)
        tagged = with_verdict(header, verdict, settings.spam_headers)
    finally:
        stop_timer()
        rescue.disarm()

    def record() -> None:
        from crmpy import history

        history.record(directory, "pipe", message, verdict, "tagged", user=classifier.user)

    return [tagged, memoryview(message)[len(header) :]], record if settings.history_days else None


def _classify(classifier: Classifier, message: bytes) -> Verdict:
    try:
        return classifier.classify(message)
    except (CrmpyError, OSError):
        raise
    except Exception as error:
        verdict = unscored(crash_reason(error))
        print(f"crmpy: {verdict.reason}", file=sys.stderr, flush=True)
        return verdict
