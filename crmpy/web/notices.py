"""What a page says after a form was sent, and what its Undo needs.

A notice stays in memory and only its id travels in the address. So a reload repeats nothing, no
link can put words on a page, and no subject reaches a proxy's log.
"""

import secrets
import time
from dataclasses import dataclass, field
from threading import Lock

from crmpy.undo import Change

KEPT_SECONDS = 3600
# For the administrators together, and for each user.
MOST_KEPT = 500


@dataclass
class ActionResult:
    """What one action did to one message."""

    key: str
    # The subject, in quotation marks. It is empty if the message was not found.
    name: str = ""
    identity: bytes = b""
    # By the user whose layer was trained. None is the shared model.
    changes: dict[str | None, Change] = field(default_factory=dict)
    # The history's marks that it changed: by row and user, the label before and after.
    marks: dict[tuple[int, str], tuple[str, str]] = field(default_factory=dict)
    # The id of the held message that it moved to "Marked spam".
    confirmed: str = ""
    released: bool = False
    # After a release, the recipients for whom it is still held, each with the reason.
    refused: dict[str, str] = field(default_factory=dict)
    problem: str = ""
    undone: bool = False


@dataclass
class Notice:
    text: str = ""
    problem: str = ""
    # A link to show, for copying.
    link: str = ""
    results: list[ActionResult] = field(default_factory=list)
    # The keys of the messages that need no more review, each with the words for its row.
    settled: dict[str, str] = field(default_factory=dict)
    # The key of the message to highlight.
    focus: str = ""
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    created: float = field(default_factory=time.monotonic)


class Notices:
    """Threads may share it. An `owner` is a user, or "" for the administrators."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._kept: list[tuple[str, Notice]] = []

    def add(self, owner: str, notice: Notice) -> None:
        with self._lock:
            theirs = [it for it in self._kept if it[0] == owner]
            surplus = theirs[0][1] if len(theirs) >= MOST_KEPT else None
            self._kept = [*(it for it in self._fresh() if it[1] is not surplus), (owner, notice)]

    def find(self, owner: str, notice_id: str) -> Notice | None:
        return next((it for who, it in self._fresh() if (who, it.id) == (owner, notice_id)), None)

    def is_overruled(self, notice: Notice, result: ActionResult) -> bool:
        """Whether a later action that still stands gave the message a label in the same layer."""
        return any(
            later.identity == result.identity
            and not later.undone
            and later.changes.keys() & result.changes.keys()
            for _, it in self._fresh()
            if it.created > notice.created
            for later in it.results
        )

    def _fresh(self) -> list[tuple[str, Notice]]:
        return [it for it in self._kept if time.monotonic() - it[1].created < KEPT_SECONDS]
