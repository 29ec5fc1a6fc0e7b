"""From a message to its verdict, on any model, in files or in memory."""

from __future__ import annotations

from crmpy.database.user_rules import NO_RULES, RuleLists
from crmpy.mail.gtube import holds_gtube
from crmpy.verdict import (
    BY_GTUBE,
    BY_REPORTS,
    BY_RULE,
    BY_USER_RULE,
    BY_WARM_UP,
    GOOD,
    RULE_PR,
    SPAM,
    UNSURE,
    WARM_UP,
    Evidence,
    Verdict,
    label_for,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from crmpy.engines.interface import Model
    from crmpy.settings import Settings

    # The users who reported this message's campaign, if at least so many can have.
    Reporters = Callable[[bytes, int], Iterable[str]]


class VerdictPolicy:
    """GTUBE, the rules, the score once there is training enough, and other users' reports.

    `too_young` is from `why_too_young`. `shared` is the site's model, if `model` is a user's layer.
    """

    def __init__(
        self,
        settings: Settings,
        model: Model,
        too_young: str = "",
        shared: Model | None = None,
        reporters: Reporters | None = None,
    ) -> None:
        self._settings = settings
        self._model = model
        self._too_young = too_young
        self._shared = shared or model
        self._reporters = reporters if settings.site_reports else None
        self._has_rules = bool(settings.allow or settings.deny or settings.priority_list)
        # CRM114's classifiers give CRM114's results.
        self._knows_gtube = settings.recipe.engine != "classic"
        if settings.priority_list:
            _by_rules(settings, b"", NO_RULES)  # A mistake in it is found now, not at each message.

    def classify(
        self, message: bytes, own_rules: RuleLists = NO_RULES, instead: Verdict | None = None
    ) -> Verdict:
        """With `instead`, the model is not used, and that is the verdict where no rule decides."""
        if self._knows_gtube and holds_gtube(message):
            return Verdict(SPAM, -RULE_PR, "it holds the GTUBE test string", BY_GTUBE)
        verdict, note = None, ""
        if self._has_rules or own_rules is not NO_RULES:
            verdict, note = _by_rules(self._settings, message, own_rules)
        if not (verdict := verdict or instead):
            verdict = by_score(self._model, message, self._too_young)
            if self._reporters:
                verdict = self._by_reports(message, verdict) or verdict
        verdict.note = note
        return verdict

    def explain(self, message: bytes) -> list[Evidence]:
        evidence = self._model.explain(message)
        if self._reporters:
            scored = by_score(self._model, message, self._too_young)
            if reported := self._by_reports(message, scored):
                evidence.append(Evidence("site", reported.reason, reported.pr - scored.pr))
                evidence.sort(key=lambda piece: -abs(piece.weight))
        return evidence

    def _by_reports(self, message: bytes, scored: Verdict) -> Verdict | None:
        """Spam, if enough users say so, and neither the site nor this user knows better."""
        if not self._reporters or scored.label == SPAM:
            return None
        needed = self._settings.site_reports
        # A layer may be older than the setting that made its name an alias.
        count = len(set(map(self._settings.aliases.resolve, self._reporters(message, needed))))
        if count < needed or self._shared.trusts_sender(message):
            return None
        own = self._model.own_label(message)
        if (self._shared.own_label(message) if own is None else own) is False:
            return None
        # Only just spam: the count says nothing of the odds, so it is no cause to refuse mail.
        pr = min(scored.pr, self._model.spam_threshold)
        users = "1 user" if count == 1 else f"{count} users"
        return Verdict(SPAM, pr, f"{users} reported mail like this as spam", BY_REPORTS)


def _by_rules(settings: Settings, message: bytes, own: RuleLists) -> tuple[Verdict | None, str]:
    """The site's deny, the user's own rule, then the site's allow. And why one was skipped."""
    verdict, skipped = None, ""
    # Most databases have no rules, and a delivery would feel these imports.
    if settings.allow or settings.deny or any(own):
        from crmpy.mail.rules import best_match

        site = best_match(message, settings.allow, settings.deny)
        verdict, skipped = site.verdict(), site.skipped
    if settings.priority_list and not verdict:
        from crmpy.mailfilter.priority import priority_pr

        if (pr := priority_pr(message, settings.priority_list)) is not None:
            verdict = Verdict(GOOD if pr > 0 else SPAM, pr, "on the priority list", BY_RULE)
    if any(own) and not (verdict and verdict.label == SPAM):
        theirs = best_match(message, *own)
        verdict, skipped = theirs.verdict(BY_USER_RULE) or verdict, theirs.skipped or skipped
    return verdict, "" if verdict and verdict.label == GOOD else skipped


def by_score(model: Model, message: bytes, too_young: str) -> Verdict:
    pr = model.score(message)
    if too_young:
        return Verdict(UNSURE, pr, too_young, BY_WARM_UP)
    return Verdict(label_for(pr, model.good_threshold, model.spam_threshold), pr)


def why_too_young(spam: int, ham: int) -> str:
    """Empty if these totals are enough for verdicts."""
    short = [
        f"{WARM_UP - n} more {name}" for name, n in (("spam", spam), ("ham", ham)) if n < WARM_UP
    ]
    return f"too little training: it needs {' and '.join(short)}" if short else ""
