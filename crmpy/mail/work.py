"""The limit on what one message may cost, counted in steps so that every host reads it alike."""

from cython.cimports.crmpy.native import index

# A step is priced at about a nanosecond. Passes that are linear in the message's size are free.
MOST_STEPS = 14_000_000


class Work:
    """Whatever is met once `left` is below zero is read plainly, and counts as unseen."""

    def __init__(self) -> None:
        self.left: index = MOST_STEPS
