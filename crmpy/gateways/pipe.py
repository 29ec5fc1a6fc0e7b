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
    from crmpy.gateways.standalone import Output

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


def _judge(message: bytes, arguments: list[str]) -> Output:
    options = _options(arguments)
    if not message:
        raise InputError("standard input is empty")
    directory, user = locate(options.get("db")), options.get("user")
    if pieces := handover.tagged(directory, user, message):
        return pieces, None
    start_quickly()
    from crmpy.gateways.standalone import judge_alone

    return judge_alone(directory, user, message, len(message) == JUDGED_BYTES)


def _complain(error: BaseException) -> int:
    try:
        os.write(2, f"crmpy: {describe(error)}\n".encode(errors="replace"))
    except OSError:
        pass
    return os.EX_TEMPFAIL


def _read_up_to(most: int) -> bytes:
    """Unbuffered, so that whatever is past the limit is still in standard input."""
    chunks = []
    while most and (chunk := os.read(0, min(most, _CHUNK))):
        chunks.append(chunk)
        most -= len(chunk)
    return b"".join(chunks)


def run(arguments: list[str]) -> int:
    code = os.EX_OK
    try:
        sink, message = sys.stdout.buffer, _read_up_to(JUDGED_BYTES)
        output: Output = [message], None
        try:
            output = _judge(message, arguments)
        except BaseException as error:
            code = _complain(error)
        pieces, afterwards = output
        sink.writelines(pieces)
        while len(message) == JUDGED_BYTES and (chunk := _read_up_to(_CHUNK)):
            sink.write(chunk)
        sink.flush()
        if afterwards:
            afterwards()
    except BaseException as error:
        return code or _complain(error)
    return code
