"""One verdict under the guard, for the one-message path, where `pickle` is too slow to load."""

from __future__ import annotations

import marshal

from crmpy.child import Channel, Child, crash_reason, start_timer
from crmpy.errors import CrmpyError, describe
from crmpy.verdict import Verdict, unscored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from crmpy.filter import Filter


def classify_guarded(spam_filter: Filter, message: bytes) -> Verdict:
    """A message that breaks the classifier gets its rule's verdict, or else is unsure."""
    spam_filter.prepare()
    verdict = _in_child(lambda: spam_filter.classify(message), len(message))
    return verdict if isinstance(verdict, Verdict) else by_rules(spam_filter, message, verdict)


def by_rules(spam_filter: Filter, message: bytes, why: str) -> Verdict:
    """For a message that broke the classifier. Reading its header may break the rules too."""
    verdict = _in_child(lambda: spam_filter.classify_unscored(message, why), len(message))
    return verdict if isinstance(verdict, Verdict) else unscored(why)


def _in_child(judge: Callable[[], Verdict], size: int) -> Verdict | str:
    """The verdict, or why the message has none."""

    def main(parent: Channel) -> None:
        start_timer(size)
        try:
            it = judge()
            answer: tuple[str | float, ...] = "verdict", it.label, it.pr, it.reason, it.decided_by
        except (CrmpyError, OSError) as error:
            answer = "error", describe(error)
        except Exception as error:
            answer = "failure", crash_reason(error)
        parent.send(marshal.dumps(answer))

    child = Child(main)
    try:
        answer = child.channel.receive()
    finally:
        death = child.end()
    kind, *parts = marshal.loads(answer) if answer else ("failure", death)
    if kind == "error":
        raise CrmpyError(*parts)
    return Verdict(*parts) if kind == "verdict" else str(parts[0])
