"""`crmpy filter`: one message from standard input to standard output, with its verdict.

A message that breaks the classifier passes as unsure, unless a rule decides. Whatever else goes
wrong, the message goes out as it came and the exit code is 75, which tells a delivery agent to keep
the original or to try again later.
"""

from __future__ import annotations

import os
import sys

from crmpy.database.location import locate
from crmpy.errors import InputError, describe
from crmpy.gateways import handover
from crmpy.startup import start_quickly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Of a longer message this much is judged, and the rest is passed on unread.
JUDGED_BYTES = 128 << 20
_CHUNK = 1 << 20


def _options(arguments: list[str]) -> dict[str, str]:
    options = {}
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name not in ("--db", "--user"):
            raise InputError(f"filter takes only --db DIR and --user NAME, not {word!r}")
        if not (value := value if equals else next(words, "")):
            raise InputError(f"{name} needs a value")
        options[name[2:]] = value
    return options


def _judge(message: bytes, arguments: list[str]) -> tuple[list[bytes], Callable[[], None] | None]:
    """What to write, and what is then left to do."""
    options = _options(arguments)
    if not message:
        raise InputError("standard input is empty")
    directory = locate(options.get("db"))
    request = ["filter", options.get("user", "")]
    if answer := handover.ask(directory, request, message, handover.VERDICT_SECONDS):
        (body_start,), header = answer
        return [header, message[body_start:]], None
    return _judge_here(message, options)


def _judge_here(
    message: bytes, options: dict[str, str]
) -> tuple[list[bytes], Callable[[], None] | None]:
    start_quickly()
    from crmpy.filter import Filter
    from crmpy.gateways.guarded import classify_guarded
    from crmpy.mail.splice import header_end, with_verdict
    from crmpy.verdict import BY_FAILURE

    if len(message) == JUDGED_BYTES == header_end(message):
        raise InputError(f"the header is over {JUDGED_BYTES >> 20} MiB long")
    spam_filter = Filter.open(options.get("db"), options.get("user"))
    verdict = classify_guarded(spam_filter, message)
    settings, user = spam_filter.settings, spam_filter.user

    if verdict.decided_by == BY_FAILURE:
        _say(verdict.reason)

    def record() -> None:
        from crmpy import history

        history.record(spam_filter.directory, "pipe", message, verdict, "tagged", user=user)

    tagged = with_verdict(message, verdict, settings.spam_headers)
    return [tagged], record if settings.history_days else None


def _say(text: str) -> None:
    try:
        os.write(2, f"crmpy: {text}\n".encode(errors="replace"))
    except OSError:
        pass


def _complain(error: BaseException) -> int:
    _say(describe(error))
    return os.EX_TEMPFAIL


def run(arguments: list[str]) -> int:
    code = os.EX_OK
    try:
        source, sink = sys.stdin.buffer, sys.stdout.buffer
        chunks: list[bytes] = []
        while len(chunks) * _CHUNK < JUDGED_BYTES and (chunk := source.read(_CHUNK)):
            chunks.append(chunk)
        message = b"".join(chunks)
        chunks.clear()
        more = len(message) == JUDGED_BYTES
        output, afterwards = [message], None
        try:
            output, afterwards = _judge(message, arguments)
        except BaseException as error:
            code = _complain(error)
        sink.writelines(output)
        while more and (chunk := source.read(_CHUNK)):
            sink.write(chunk)
        sink.flush()
        if afterwards:
            afterwards()
    except BaseException as error:
        return code or _complain(error)
    return code
