"""Recording a model's images in the ledger, as a checkpoint or as what changed."""

from __future__ import annotations

from collections.abc import Iterator

from crmpy.database.ledger import patch
from crmpy.database.ledger.ledger import Ledger

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    from crmpy.engines.interface import Images

Spans = list[tuple[int, int]]

# Patches, the checkpoint included, are replaced by a new one at this multiple of the model's size.
# A checkpoint is at most one model, so that adds at most half to what is written.
PATCH_ALLOWANCE = 3
_WORDS = 1 << 64


def _patches(old: ReadableBuffer | None, new: ReadableBuffer) -> Iterator[tuple[memoryview, int]]:
    """A patch for each window that differs (from zeros, with no `old`), and its digest share."""
    scratch = memoryview(bytearray(patch.WINDOW + 8))
    after = memoryview(new)
    before = memoryview(bytes(patch.WINDOW) if old is None else old)
    for offset in range(0, len(after), patch.WINDOW):
        window = after[offset : offset + patch.WINDOW]
        start = 0 if old is None else offset
        size, added = patch.diff(
            before[start : start + len(window)], window, offset, scratch.cast("Q")
        )
        if size:
            yield scratch[:size], added


def checkpoint(ledger: Ledger, images: Images) -> None:
    """Make these images the model, in place of all that came before."""
    ledger.clear_patches()
    ledger.head.files = {}
    for name, image in images.items():
        digest = 0
        for data, added in _patches(None, image):
            ledger.add_patch(name, data)
            digest += added
        ledger.record_file(name, len(image), digest % _WORDS)


def checkpoint_is_due(ledger: Ledger) -> bool:
    model_bytes = sum(size for size, _ in ledger.head.files.values())
    return ledger.head.patch_bytes > PATCH_ALLOWANCE * model_bytes


def record_changes(ledger: Ledger, old: Images, new: Images) -> dict[str, Spans]:
    """Log how `new` differs from the committed `old`. Gives the byte ranges to publish."""
    changed: dict[str, Spans] = {}
    for name, (size, digest) in ledger.head.files.items():
        for data, added in _patches(old[name], new[name]):
            ledger.add_patch(name, data)
            changed.setdefault(name, []).extend(patch.spans(data))
            digest += added
        if name in changed:
            ledger.record_file(name, size, digest % _WORDS)
    return changed
