"""One class's store under a CRM114 classifier: what it must do, and which one a recipe means.

Each kind of store is imported where it is chosen, so that a delivery loads only its own.
"""

from __future__ import annotations

from mmap import mmap

from crmpy.engines.classic.stores import is_crm114_format
from crmpy.errors import DatabaseError, printable

Image = bytes | bytearray | mmap | memoryview

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from crmpy.engines.batch import Features
    from crmpy.settings import Recipe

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


# CRM114's own sizes.
DEFAULT_BUCKETS = {"osb": 524_287, "markovian": 1_048_577, "osbf": 94_321, "winnow": 1_048_577}

# A file that CRM114 could not read begins with one line, padded to HEADER_BYTES with zeros:
#     crmpy-css VERSION CLASSIFIER HASH TOKEN_HASH STORE (numeric | plain) BYTES_THAT_FOLLOW
MAGIC = b"crmpy-css "
VERSION = "1"
HEADER_BYTES = 64


def blank_image(recipe: Recipe) -> bytearray:
    """A file that has learned nothing."""
    size = recipe.buckets or DEFAULT_BUCKETS[recipe.classifier]
    if recipe.store == "sdm":
        from crmpy.engines.classic.stores.sdm import blank_counts

        body = blank_counts(size)
    elif recipe.classifier == "osbf":
        from crmpy.engines.classic.stores.osbf import blank_table

        body = blank_table(recipe, size)
    else:
        from crmpy.engines.classic.stores.css import COUNTER_BYTES, bucket_bytes

        body = bytearray(
            size * bucket_bytes(recipe) + COUNTER_BYTES * (not is_crm114_format(recipe))
        )
    return body if is_crm114_format(recipe) else bytearray(header(recipe, len(body))) + body


def open_store(recipe: Recipe, name: str, image: Image) -> Store:
    """The store in an image. If it is not of the recipe's kind, DatabaseError says so."""
    body = _body(recipe, name, memoryview(image))
    if recipe.store == "sdm":
        from crmpy.engines.classic.stores.sdm import SdmCounts

        return SdmCounts(name, body)
    if recipe.classifier == "osbf":
        from crmpy.engines.classic.stores.osbf import OsbfTable

        return OsbfTable(name, body, recipe)
    if has_osbf_header(body):
        raise DatabaseError(f"{name}: a file for osbf, not for {recipe.classifier}")
    from crmpy.engines.classic.stores.css import Table

    if body.readonly:
        table = Table(name, body, recipe)
    else:
        from crmpy.engines.classic.stores.css_learning import LearningTable

        table = LearningTable(name, body, recipe)
    table.check()
    return table


def has_osbf_header(image: Image) -> bool:
    return image[:24] == b"".join(word.to_bytes(8, "little") for word in (5, 0, 170))


def header(recipe: Recipe, body_bytes: int) -> bytes:
    line = " ".join([VERSION, *_kind(recipe), str(body_bytes)])
    return (MAGIC + line.encode() + b"\n").ljust(HEADER_BYTES, b"\0")


def header_words(name: str, image: Image) -> list[str]:
    """What follows the version in a file's header. Nothing, for one of CRM114's own files."""
    line = bytes(image[:HEADER_BYTES]).partition(b"\n")[0]
    if not line.startswith(MAGIC):
        return []
    words = printable(line.decode("latin-1")).split(" ")[1:]
    if words[0] != VERSION and words[0].isdecimal():
        raise DatabaseError(f"{name}: its format is version {words[0]}, which needs a newer crmpy")
    if words[0] != VERSION or len(words) != 7:
        raise DatabaseError(f"{name}: its header is damaged")
    return words[1:]


def _kind(recipe: Recipe) -> list[str]:
    numeric = "numeric" if recipe.numeric else "plain"
    return [recipe.classifier, recipe.hash, recipe.token_hash, recipe.store, numeric]


def _body(recipe: Recipe, name: str, image: memoryview) -> memoryview:
    if not len(image):
        raise DatabaseError(f"{name}: the file is empty")
    words = header_words(name, image)
    if not words and is_crm114_format(recipe):
        return image
    if words[:-1] != _kind(recipe) or is_crm114_format(recipe):
        found = f"made for {' '.join(words[:-1])}" if words else "CRM114's own file, or no CSS file"
        raise DatabaseError(f"{name}: {found}, so it cannot be read as {' '.join(_kind(recipe))}")
    body = image[HEADER_BYTES:]
    if words[-1] != str(len(body)):
        raise DatabaseError(f"{name}: cut short or damaged: {len(body)} bytes, not {words[-1]}")
    return body
