"""Inflating a request's body a block at a time, as rspamd's clients send it in zstd."""

import asyncio
import sys

from crmpy.server.arena import BLOCK
from crmpy.server.protocols.http.protocol import HttpRefusal, HttpRequest, too_large
from crmpy.server.spool import Spool

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# A window of up to 32 MiB. RFC 9659 asks for 8 MiB.
_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 25}
# Clients send one frame, and each costs a new decompressor.
MOST_FRAMES = 1000
# One at a time, so that a worker has only one such window.
_inflating = asyncio.Lock()


def is_compressed(request: HttpRequest) -> bool:
    named = (request.header(b"compression") or request.header(b"content-encoding")).lower()
    if named not in (b"", b"identity", b"zstd"):
        raise HttpRefusal(415, "The only compression that is understood is zstd.")
    return named == b"zstd"


async def inflated(body: Spool, limit: int) -> Spool:
    message, inflater, frames = Spool(), None, 0
    async with _inflating:
        for data in body.blocks():
            while data or (inflater and not inflater.needs_input):
                if not inflater:
                    if (frames := frames + 1) > MOST_FRAMES:
                        raise HttpRefusal(400, f"the body has over {MOST_FRAMES:,} zstd frames")
                    inflater = zstd.ZstdDecompressor(options=_OPTIONS)
                try:
                    message.write(inflater.decompress(data, BLOCK))
                except zstd.ZstdError:
                    raise _damaged() from None
                if message.size > limit:
                    message.close()
                    raise too_large(limit)
                data, inflater = (inflater.unused_data, None) if inflater.eof else (b"", inflater)
                await asyncio.sleep(0)
    if inflater:
        raise _damaged()
    body.close()
    return message


def _damaged() -> HttpRefusal:
    return HttpRefusal(400, "the message is not compressed with zstd, or is damaged")
