"""Turning stored numbers into a score.

A model is a classifier at work on its images: named, fixed-size buffers, which may be mapped
files or plain memory. It keeps all that it learns in them, because another process may learn
between two calls, and it survives any content, because a reader may see a write in progress
(that score is thrown away). One model serves one thread at a time.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from mmap import mmap
    from typing import Protocol, TypeAlias

    from crmpy.settings import Recipe, Settings
    from crmpy.verdict import Evidence

    Images: TypeAlias = Mapping[str, bytearray | mmap]

    class Model(Protocol):
        good_threshold: float
        spam_threshold: float

        def score(self, message: bytes) -> float:
            """The pR of any bytes. It needs only read access to the images."""

        def learn(self, message: bytes, spam: bool) -> int:
            """Learn, the same way on every run. The result is a receipt, below 2**63."""

        def unlearn(self, message: bytes, spam: bool, receipt: int) -> None:
            """Compensate for the `learn` that gave this receipt."""

        def explain(self, message: bytes) -> list[Evidence]:
            """What decided the score, heaviest first."""

        def fullness(self) -> float:
            """The share of the store that is in use."""

    class Family(Protocol):
        def file_names(self, recipe: Recipe) -> tuple[str, ...]: ...

        def blank_images(self, recipe: Recipe) -> dict[str, bytearray]: ...

        def open_model(
            self, settings: Settings, images: Images, shared: Images | None
        ) -> Model: ...


def _family(recipe: Recipe) -> Family:
    # Imported late, so that a delivery loads only the classifier that it uses.
    if recipe.classifier == "fused":
        import crmpy.classifiers.fused as fused

        return fused
    import crmpy.classifiers.classic as classic

    return classic


def file_names(recipe: Recipe) -> tuple[str, ...]:
    return _family(recipe).file_names(recipe)


def blank_images(recipe: Recipe) -> dict[str, bytearray]:
    """The images of a model that has learned nothing, by file name."""
    return _family(recipe).blank_images(recipe)


def open_model(settings: Settings, images: Images, shared: Images | None = None) -> Model:
    """A model on `images`, over the `shared` ones if it is one user's.

    An image that is not of the recipe's kind raises DatabaseError, starting with its file name.
    """
    return _family(settings.recipe).open_model(settings, images, shared)
