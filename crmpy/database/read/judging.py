"""From a message to its verdict: the rules, then the score, once there is training enough."""

from __future__ import annotations

from crmpy.verdict import GOOD, SPAM, UNSURE, WARM_UP, Verdict, label_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Model
    from crmpy.settings import Settings


def by_rule(settings: Settings, message: bytes) -> Verdict | None:
    # Most databases have no rules, and a delivery would feel these imports.
    if settings.allow or settings.deny:
        from crmpy.mail.rules import ruling

        if verdict := ruling(message, settings.allow, settings.deny):
            return verdict
    if settings.priority_list:
        from crmpy.mailfilter.priority import priority_pr

        if (listed := priority_pr(message, settings.priority_list)) is not None:
            return Verdict(GOOD if listed > 0 else SPAM, listed, "on the priority list")
    return None


def by_score(model: Model, message: bytes, too_young: str) -> Verdict:
    pr = model.score(message)
    if too_young:
        return Verdict(UNSURE, pr, too_young)
    return Verdict(label_for(pr, model.good_threshold, model.spam_threshold), pr)


def why_too_young(spam: int, ham: int) -> str:
    """Empty if these totals are enough for verdicts."""
    short = [
        f"{WARM_UP - n} more {name}" for name, n in (("spam", spam), ("ham", ham)) if n < WARM_UP
    ]
    return f"too little training: it needs {' and '.join(short)}" if short else ""
