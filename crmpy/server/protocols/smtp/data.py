"""Reading the message that follows the DATA command."""

import asyncio
from collections.abc import AsyncIterator

from crmpy.transport.smtp_wire import END_OF_DATA, Unstuffer


async def read_data(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    """A message's text, from after the DATA command up to the final dot."""
    unstuffer = Unstuffer()
    # The CRLF that ended the DATA command is also the start of an empty message's end.
    reader._buffer[:0] = b"\r\n"  # type: ignore[attr-defined]
    last = False
    while not last:
        try:
            block, last = (await reader.readuntil(END_OF_DATA))[:-3], True
        except asyncio.LimitOverrunError as overrun:
            block = await reader.readexactly(overrun.consumed)
        yield unstuffer.feed(block, last)
