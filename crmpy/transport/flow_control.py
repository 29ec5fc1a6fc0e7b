"""Writing to a peer no faster than it reads, and without keeping the others waiting."""

import asyncio
from collections.abc import Iterable

# About a millisecond's copying, after which the other connections have their turn.
BYTES_IN_A_TURN = 1 << 20
# What a write costs, in bytes copied.
COST_OF_A_WRITE = 16 << 10


class FlowControlledWriter(asyncio.Protocol):
    wire: asyncio.Transport
    # Set while the peer is not reading what we write.
    congestion: asyncio.Event | None = None

    def pause_writing(self) -> None:
        self.congestion = asyncio.Event()

    def resume_writing(self) -> None:
        if self.congestion:
            self.congestion.set()
            self.congestion = None

    def connection_lost(self, exc: Exception | None) -> None:
        FlowControlledWriter.resume_writing(self)

    async def send_blocks(self, blocks: Iterable[bytes]) -> None:
        """It stops short if the connection closes."""
        spent = 0
        for block in blocks:
            if spent >= BYTES_IN_A_TURN:
                await asyncio.sleep(0)
                spent = 0
            if self.congestion:
                await self.wait_to_write(self.congestion)
            if self.wire.is_closing():
                return
            self.wire.write(block)
            spent += len(block) + COST_OF_A_WRITE

    async def wait_to_write(self, relief: asyncio.Event) -> None:
        await relief.wait()
