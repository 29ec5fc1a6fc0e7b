"""The files of `fused`. Scoring reads the store and what was seen; learning also rehearses.

Each starts with a 64-byte header: 48 bytes of text that name the format and the recipe, the image's
size in 8 bytes, and in the store how many ham and spam it has counted, in 4 bytes each.
"""

from __future__ import annotations

import sys

from crmpy.engines.fused import message_index
from crmpy.errors import DatabaseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from crmpy.engines.fused.stores.tally import TallyStore
    from crmpy.engines.interface import Images
    from crmpy.settings import Recipe

FORMAT = 3
DEFAULT_BUCKETS = 1 << 20
STORE, MEMORY, SEEN = "fused.store", "fused.memory", "fused.seen"
LABEL_SIZE, HEADER_SIZE = 48, 64
_STORE_MODULES = {"css": "buckets", "sdm": "sdm_tally"}


def blank_images(recipe: Recipe) -> dict[str, bytearray]:
    from crmpy.engines.fused import rehearsal

    buckets = recipe.buckets or DEFAULT_BUCKETS
    modules = {STORE: _store_module(recipe), MEMORY: rehearsal, SEEN: message_index}
    images = {name: bytearray(HEADER_SIZE + modules[name].size_for(buckets)) for name in modules}
    for name, image in images.items():
        image[:LABEL_SIZE] = label(name, recipe)
        image[LABEL_SIZE : LABEL_SIZE + 8] = len(image).to_bytes(8, "little")
    return images


class Layer:
    """The parts of one set of images: a database's, or one user's over it.

    `totals` says how many ham and spam the store has counted.
    """

    def __init__(self, images: Images, recipe: Recipe) -> None:
        store = checked(images, STORE, recipe)
        self.totals = store[HEADER_SIZE - 8 : HEADER_SIZE].cast("I")
        self.store: TallyStore = _store_module(recipe).open_store(store[HEADER_SIZE:])
        self.memory = checked(images, MEMORY, recipe)[HEADER_SIZE:]
        try:
            self.index = message_index.MessageIndex(checked(images, SEEN, recipe)[HEADER_SIZE:])
        except ValueError as error:
            raise DatabaseError(f"{SEEN} has the wrong size: run crmpy rebuild") from error


def _store_module(recipe: Recipe) -> ModuleType:
    """Imported on first use, so that a delivery loads only one."""
    name = f"crmpy.engines.fused.stores.{_STORE_MODULES[recipe.store]}"
    __import__(name)
    return sys.modules[name]


def label(name: str, recipe: Recipe, format: int = FORMAT) -> bytes:
    text = f"crmpy {name} {format} {recipe.hash} {recipe.token_hash} {recipe.store}"
    return f"{text} {'num' * recipe.numeric}".encode().ljust(LABEL_SIZE)


def format_of(images: Images) -> int:
    """Of the store, or 0 if that is not one of ours."""
    words = bytes(images.get(STORE, b"")[:LABEL_SIZE]).split()
    ours = len(words) > 2 and words[:2] == [b"crmpy", STORE.encode()] and words[2].isdigit()
    return int(words[2]) if ours else 0


def checked(images: Images, name: str, recipe: Recipe, format: int = FORMAT) -> memoryview:
    if (found_format := format_of(images)) > FORMAT:
        raise DatabaseError(f"{STORE}: format {found_format} needs a newer crmpy")
    image = memoryview(images.get(name, b""))
    expected, found = label(name, recipe, format), bytes(image[:LABEL_SIZE])
    if found.split()[:2] != expected.split()[:2]:
        raise DatabaseError(f"{name} is not a file of the fused classifier")
    if found != expected:
        written = b" ".join(found.split()[2:]).decode("ascii", "replace")
        wanted = b" ".join(expected.split()[2:]).decode()
        raise DatabaseError(f"{name} has the format '{written}', not '{wanted}': run crmpy rebuild")
    size = int.from_bytes(image[LABEL_SIZE : LABEL_SIZE + 8], "little")
    if size != len(image) or size % 8 or size < 2 * HEADER_SIZE:
        raise DatabaseError(f"{name} has the wrong size: run crmpy rebuild")
    return image
