"""When the place of a message, and what its reader did with it, stand in for a label.

Mail in Junk is taken for spam, and mail that was read and kept for good. Neither is sure, since
providers misfile mail and people leave spam lying about, so the filter may object.
"""

from enum import StrEnum

from crmpy.mail.stores.marks import Marks
from crmpy.verdict import GOOD, SPAM, Verdict


class Objection(StrEnum):
    """Why a guess is not to be learned."""

    # This filter, on any computer, may have filed it. Learning that would harden its mistakes.
    OWN_VERDICT = "the filter calls it spam itself"
    KNOWN_SENDER = "its sender is known"
    LOOKS_GOOD = "it looks like good mail"
    LOOKS_SPAM = "it looks like spam"


def is_kept(marks: Marks) -> bool:
    """Whether the reader has seen it and let it stay."""
    is_unwanted = marks.deleted or marks.draft or marks.spam
    return not is_unwanted and bool(marks.seen or is_vouched_for(marks))


def is_vouched_for(marks: Marks) -> bool:
    """People read spam, but do not answer or flag it."""
    return marks.answered or marks.flagged


def objection(
    spam: bool, verdict: Verdict, thresholds: tuple[float, float], knows_sender: bool
) -> Objection | None:
    """What speaks against guessing `spam`, if anything. `thresholds` are spam's, then good's."""
    if verdict.label == SPAM:
        return Objection.OWN_VERDICT if spam else Objection.LOOKS_SPAM
    if not spam:
        return None
    if knows_sender:
        return Objection.KNOWN_SENDER
    # Some spam just passes as good, so plainly good means passing by the unsure band's width.
    spam_threshold, good_threshold = thresholds
    is_plainly_good = verdict.pr >= good_threshold + (good_threshold - spam_threshold)
    return Objection.LOOKS_GOOD if verdict.label == GOOD and is_plainly_good else None
