"""One class's store under a CRM114 classifier: what it must do, and which one a recipe means."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mmap import mmap
    from typing import Protocol, TypeAlias

    from crmpy.features.batch import Features

    Image: TypeAlias = bytes | bytearray | mmap | memoryview

    class Store(Protocol):
        """It keeps everything in its image, and writes there only in `learn`."""

        @property
        def name(self) -> str: ...

        def look_up(self, features: Features) -> bytearray:
            """One 32-bit value for each feature, in order. An unknown feature has -1 or 0."""

        def learn(self, features: Features, step: int) -> None:
            """Count one document and each of its features, with a step of 1, or -1 to refute."""

        def documents(self) -> int:
            """How many texts it holds."""

        def total(self) -> float:
            """The figure that the statistics text calls `features`."""

        def fullness(self) -> float: ...
