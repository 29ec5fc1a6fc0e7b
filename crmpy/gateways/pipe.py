"""`crmpy filter`: one message from standard input to standard output, with its verdict.

Whatever goes wrong, the message goes out as it came and the exit code is 75, which tells a
delivery agent to keep the original or to try again later.
"""

import os
import sys

from crmpy.errors import InputError, describe
from crmpy.startup import start_quickly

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


def _tagged(message: bytes, arguments: list[str]) -> bytes:
    start_quickly()
    from crmpy.filter import Filter
    from crmpy.mail.splice import header_end, with_verdict

    if not message:
        raise InputError("standard input is empty")
    if len(message) == JUDGED_BYTES == header_end(message):
        raise InputError(f"the header is over {JUDGED_BYTES >> 20} MiB long")
    return with_verdict(message, Filter.open(**_options(arguments)).classify(message))


def _complain(error: BaseException) -> int:
    try:
        os.write(2, f"crmpy: {describe(error)}\n".encode(errors="replace"))
    except OSError:
        pass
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
        try:
            message = _tagged(message, arguments)
        except BaseException as error:
            code = _complain(error)
        sink.write(message)
        while more and (chunk := source.read(_CHUNK)):
            sink.write(chunk)
        sink.flush()
    except BaseException as error:
        return code or _complain(error)
    return code
