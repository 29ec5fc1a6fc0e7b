"""`fused`, the default classifier. docs/accuracy.md says how it works and how well.

It has two images. Scoring reads only the store; learning also rehearses from the memory. Each
starts with a 64-byte header: 48 bytes of text that name the format and the recipe, the image's
size in 8 bytes, and in the store how many ham and spam it has counted, in 4 bytes each.
"""

from __future__ import annotations

from crmpy.engines.fused.model import FusedModel
from crmpy.errors import DatabaseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from crmpy.engines.fused.stores.tally import TallyStore
    from crmpy.engines.interface import Images
    from crmpy.settings import Recipe, Settings

HAS_LAYERS = True
FORMAT = 1
DEFAULT_BUCKETS = 1 << 20
STORE, MEMORY = "fused.store", "fused.memory"
_LABEL_SIZE, _HEADER_SIZE = 48, 64


def file_names(recipe: Recipe) -> tuple[str, ...]:
    return STORE, MEMORY


def blank_images(recipe: Recipe) -> dict[str, bytearray]:
    from crmpy.engines.fused import rehearsal

    buckets = recipe.buckets or DEFAULT_BUCKETS
    sizes = {STORE: _store_module(recipe)[1](buckets), MEMORY: rehearsal.size_for(buckets)}
    images = {name: bytearray(_HEADER_SIZE + size) for name, size in sizes.items()}
    for name, image in images.items():
        image[:_LABEL_SIZE] = _label(name, recipe)
        image[_LABEL_SIZE : _LABEL_SIZE + 8] = len(image).to_bytes(8, "little")
    return images


def open_model(settings: Settings, images: Images, shared: Images | None) -> FusedModel:
    recipe = settings.recipe
    own = _open_store(images, recipe)
    memory = _checked(images, MEMORY, recipe)[_HEADER_SIZE:]
    return FusedModel(settings, own, memory, _open_store(shared, recipe) if shared else None)


def has_outside_writers(recipe: Recipe) -> bool:
    return False


def faults(recipe: Recipe, images: Images) -> list[str]:
    return []


def _store_module(
    recipe: Recipe,
) -> tuple[Callable[[memoryview], TallyStore], Callable[[int], int]]:
    if recipe.store == "sdm":
        from crmpy.engines.fused.stores import sdm_tally

        return sdm_tally.SdmTallies, sdm_tally.size_for
    from crmpy.engines.fused.stores import buckets

    return buckets.BucketTallies, buckets.size_for


def _open_store(images: Images, recipe: Recipe) -> tuple[TallyStore, memoryview]:
    """The store, and how many ham and spam it has counted."""
    image = _checked(images, STORE, recipe)
    totals = image[_HEADER_SIZE - 8 : _HEADER_SIZE].cast("I")
    return _store_module(recipe)[0](image[_HEADER_SIZE:]), totals


def _label(name: str, recipe: Recipe) -> bytes:
    text = f"crmpy {name} {FORMAT} {recipe.hash} {recipe.token_hash} {recipe.store}"
    return f"{text} {'num' * recipe.numeric}".encode().ljust(_LABEL_SIZE)


def _checked(images: Images, name: str, recipe: Recipe) -> memoryview:
    image = memoryview(images[name])
    expected, found = _label(name, recipe), bytes(image[:_LABEL_SIZE])
    if found.split()[:2] != expected.split()[:2]:
        raise DatabaseError(f"{name} is not a file of the fused classifier")
    if found != expected:
        written = b" ".join(found.split()[2:]).decode("ascii", "replace")
        wanted = b" ".join(expected.split()[2:]).decode()
        raise DatabaseError(f"{name} has the format '{written}', not '{wanted}': run crmpy rebuild")
    size = int.from_bytes(image[_LABEL_SIZE : _LABEL_SIZE + 8], "little")
    if size != len(image) or size % 8 or size < 2 * _HEADER_SIZE:
        raise DatabaseError(f"{name} has the wrong size: run crmpy rebuild")
    return image
