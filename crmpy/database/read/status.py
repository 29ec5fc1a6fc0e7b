"""The answer to "is it working?"."""

from datetime import UTC, datetime
from typing import Any

from crmpy.database.read.snapshot import Snapshot


def describe(snapshot: Snapshot, for_user: bool) -> dict[str, Any]:
    """For a user, the totals are their own, which are none until they have a layer."""
    model, shared = snapshot.model, snapshot.below or snapshot
    head = None if for_user and not snapshot.below else snapshot.files.head
    trained_at = datetime.fromtimestamp(head.trained_at, UTC) if head and head.trained_at else None
    report = {
        **vars(shared.settings.recipe),
        "ready": not snapshot.too_young,
        "why_not_ready": snapshot.too_young or None,
        "spam": head.spam if head else 0,
        "ham": head.ham if head else 0,
        "trained_elsewhere": snapshot.adopted,
        "last_trained": trained_at and trained_at.isoformat(timespec="seconds"),
        "fullness": round(model.fullness(), 4),
        "kept_mail_bytes": head.kept_spam_bytes + head.kept_ham_bytes if head else 0,
        "awaits_upgrade": snapshot.outdated or shared.outdated,
        "good_threshold": model.good_threshold,
        "spam_threshold": model.spam_threshold,
    }
    if for_user:
        report["shared"] = {"spam": shared.spam, "ham": shared.ham}
    return report
