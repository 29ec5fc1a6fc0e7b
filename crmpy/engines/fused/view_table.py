"""The views in which `fused` sees a message. Each is a bounded set of features."""

# What a view is made from, which decides how far it may speak for a message.
CLAIM_ROLE, HEADER_ROLE, BODY_ROLE, TEXT_ROLE, AGAINST_ROLE = range(5)


class View:
    """`id` salts the view's keys, so stored models depend on it. `room` is its most features.

    `share` is its part in the vote, and `length` its length as a vector for the learned weights.
    Both came from a search over the corpora and orders in docs/studies/accuracy.md.
    """

    def __init__(self, id: int, role: int, room: int, share: float, length: float) -> None:
        self.id = id
        self.role = role
        self.room = room
        self.share = share
        self.length = length


VIEWS: list[View] = []


def _declare(id: int, role: int, room: int, share: float, length: float) -> int:
    """A view's position among a message's features. The text comes last, to be replaced."""
    VIEWS.append(View(id, role, room, share, length))
    return len(VIEWS) - 1


SENDER = _declare(0, CLAIM_ROLE, room=60, share=0.3, length=0.6)
STRUCTURE = _declare(1, BODY_ROLE, room=60, share=0.1, length=0.6)
HEADER = _declare(2, HEADER_ROLE, room=250, share=0.5, length=1.5)
HEADER_GRAMS = _declare(3, HEADER_ROLE, room=250, share=1.0, length=1.5)
LINKS = _declare(4, BODY_ROLE, room=100, share=0.2, length=0.4)
MARKUP = _declare(5, BODY_ROLE, room=120, share=0.4, length=0.25)
NUMERIC = _declare(6, BODY_ROLE, room=88, share=0.3, length=0.5)
SUBJECT = _declare(7, HEADER_ROLE, room=60, share=0.65, length=0.8)
RELATIONS = _declare(11, CLAIM_ROLE, room=24, share=0.3, length=2.2)
UNSEEN = _declare(12, AGAINST_ROLE, room=32, share=0.1, length=0.5)
ATTACHED = _declare(13, AGAINST_ROLE, room=80, share=0.5, length=0.8)
GRAMS = _declare(8, TEXT_ROLE, room=400, share=0.6, length=0.9)
WORDS = _declare(9, TEXT_ROLE, room=500, share=1.0, length=1.35)
PAIRS = _declare(10, TEXT_ROLE, room=800, share=1.4, length=0.5)

# With the views' ends, this fills a rehearsal record of 8 KB. Every view but the pairs fits whole.
MOST_FEATURES = 2033
