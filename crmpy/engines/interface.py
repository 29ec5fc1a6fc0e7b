"""All that the rest of crmpy may know of an engine. Import it for type checking only."""

from collections.abc import Iterable, Mapping
from mmap import mmap
from typing import Protocol, TypeAlias

from crmpy.settings import Recipe, Settings
from crmpy.verdict import Evidence

# Named, fixed-size buffers that hold all that a model has learned: mapped files or plain memory.
Images: TypeAlias = Mapping[str, bytearray | mmap]
# A trained message, whether it is spam, and the receipt that learning it gave.
Kept: TypeAlias = tuple[bytes, bool, int]


class Model(Protocol):
    """A classifier at work on its images. It serves one thread at a time.

    It keeps all that it learns in them, because another process may learn between two calls. It
    survives any content, because a reader may see a write in progress (that score is thrown away).
    """

    good_threshold: float
    spam_threshold: float

    def score(self, message: bytes) -> float:
        """The pR of any bytes. It needs only read access to the images."""

    def extract(self, message: bytes) -> bytes:
        """The work of `learn` that needs no training, for another process to do. May be empty."""

    def learn(self, message: bytes, spam: bool, extracted: bytes = b"") -> int:
        """Learn, the same way on every run. The result is a receipt, below 2**63."""

    def unlearn(self, message: bytes, spam: bool, receipt: int) -> None:
        """Compensate for the `learn` that gave this receipt."""

    def explain(self, message: bytes) -> list[Evidence]:
        """What decided the score, heaviest first. A piece from the source "reason" sums it up."""

    def fullness(self) -> float:
        """The share of the store that is in use."""

    def remember_contacts(self, digests: Iterable[int]) -> None:
        """Note the `sent_digests` of the user's own mail. A model may have no use for them."""

    def sketch(self, message: bytes) -> bytes:
        """A code of fixed size and with no text. It is empty if the engine has no layers."""

    def same_campaign(self, sketch: bytes, others: bytes | memoryview) -> list[int]:
        """Which of these sketches, laid end to end, are of variants of the same mailing."""

    def trusts_sender(self, message: bytes) -> bool:
        """Whether the message's sender has a record of good mail, or is a correspondent."""

    def own_label(self, message: bytes) -> bool | None:
        """Whether these images, not the shared ones, were taught that such mail is spam."""


class Engine(Protocol):
    """A package under `crmpy.engines`."""

    HAS_LAYERS: bool
    """Whether a user's own images can lie over the shared ones."""

    def file_names(self, recipe: Recipe) -> tuple[str, ...]: ...

    def blank_images(self, recipe: Recipe) -> dict[str, bytearray]:
        """The images of a model that has learned nothing, by file name."""

    def open_model(self, settings: Settings, images: Images, shared: Images | None) -> Model:
        """A model on `images`, over the `shared` ones if it is one user's.

        An image that is not of the recipe's kind raises DatabaseError, starting with its name.
        """

    def bytes_read(self, settings: Settings) -> int | None:
        """How much of a message, its X-CRM114 fields apart, can affect a score. None is all."""

    def has_outside_writers(self, recipe: Recipe) -> bool:
        """Whether other programs may write to its files, which no digest of ours then covers."""

    def faults(self, recipe: Recipe, images: Images) -> list[str]:
        """What a scan finds wrong in files with outside writers. Each starts with a file's name."""

    def is_current(self, recipe: Recipe, images: Images) -> bool:
        """False if these are of an older format, which only `upgrade` reads."""

    def upgrade(
        self, settings: Settings, old: Images, shared: Images | None, kept: Iterable[Kept]
    ) -> tuple[dict[str, bytearray], list[int]]:
        """Images that are not current, in today's format, and a new receipt for each of `kept`.

        `shared` has been upgraded already. `kept` is oldest first. With nothing kept, this is
        quick, and the result is for scoring only.
        """
