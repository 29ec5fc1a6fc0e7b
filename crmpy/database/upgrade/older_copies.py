"""Mail as older releases stored it. Format 1 kept a store's framing and another filter's wrapper,
and gave a tagged, wrapped or framed copy an identity of its own. Format 2 did so for a copy that a
program had parsed and saved again.
"""

from __future__ import annotations

from crmpy.database.ledger.ledger import Ledger
from crmpy.database.lesson import Lesson
from crmpy.mail.identity.wrappers import unwrapped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Model


def bare_message(kept: bytes) -> bytes:
    """Kept mail without its framing or wrapper."""
    from crmpy.mail.stores.unframing import without_framing  # Its patterns are slow to compile.

    return unwrapped(without_framing(kept))


def reidentify_kept_mail(ledger: Ledger) -> None:
    """Give kept mail today's identities. Other mail gets its own when it is next taught."""
    changed = []
    for entry in ledger.messages.kept():
        if entry.message is not None:
            lesson = Lesson(bare_message(entry.message), entry.spam, v1_bytes=entry.message)
            # Of an abridged message, no identity can be worked out again.
            if entry.identity in lesson.older_identities:
                changed.append((entry.identity, lesson.identity))
    for older, identity in changed:
        # Two copies may now be one message. The later training stands, as in a relabelling.
        copies = [it for it in map(ledger.messages.find, (older, identity)) if it]
        if len(copies) == 2:
            ledger.messages.drop(min(copies, key=lambda it: it.id))
        ledger.messages.reidentify(older, identity)


def merge_older_copies(model: Model, ledger: Ledger, lesson: Lesson, keeps_label: bool) -> None:
    """Leave at most one entry for the lesson's message, under today's identity."""
    messages = ledger.messages
    if not (entries := [it for it in map(messages.find, lesson.identities) if it]):
        return
    entry, *duplicates = entries
    for duplicate in duplicates:
        model.unlearn(duplicate.message or lesson.message, duplicate.spam, duplicate.receipt)
        messages.drop(duplicate)
    if is_older := entry.identity != lesson.identity:
        messages.reidentify(entry.identity, lesson.identity)
    kept = entry.message or lesson.message
    if keeps_label and kept != lesson.message and (is_older or bare_message(kept) != kept):
        # What was learned was the wrapper or the framing.
        model.unlearn(kept, entry.spam, entry.receipt)
        messages.set_receipts({entry.id: model.learn(lesson.message, entry.spam)})
        messages.replace_text(entry.id, lesson.message)
