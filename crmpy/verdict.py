"""What the filter says about a message."""

GOOD, UNSURE, SPAM = "good", "unsure", "spam"
RULE_PR = 999.99
# A database begun empty answers unsure until it has learned this many of each class.
WARM_UP = 10

# What can decide a verdict.
BY_SCORE, BY_RULE, BY_USER_RULE, BY_GTUBE = "score", "rule", "user rule", "gtube"
BY_WARM_UP, BY_REPORTS, BY_FAILURE = "warm-up", "reports", "failure"


class Verdict:
    """`label` is good, unsure or spam. `pr` is the score: positive is good mail.

    `decided_by` names what decided the label. Unless that is the score, `reason` says it in words.
    `note` says why an allow rule that names the sender was skipped.
    """

    __slots__ = ("decided_by", "label", "note", "pr", "reason")

    def __init__(self, label: str, pr: float, reason: str = "", decided_by: str = BY_SCORE) -> None:
        self.label = label
        self.pr = pr
        self.reason = reason
        self.decided_by = decided_by
        self.note = ""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Verdict) and repr(self) == repr(other)

    def __repr__(self) -> str:
        return f"Verdict({self.label!r}, {self.pr!r}, {self.reason!r})"


class Evidence:
    """A word or property of a message, where it stood, and its share of the pR.

    For the sources `sender`, `passage`, `familiarity` and `site`, `text` is a sentence.
    `text` comes from mail: escape it before showing it.
    """

    __slots__ = ("source", "text", "weight")

    def __init__(self, source: str, text: str, weight: float) -> None:
        self.source = source
        self.text = text
        self.weight = weight

    def __repr__(self) -> str:
        return f"Evidence({self.source!r}, {self.text!r}, {self.weight!r})"


def unscored(why: str = "") -> Verdict:
    """For a message that broke the classifier. Deferring it would only break it again."""
    return Verdict(UNSURE, 0.0, "the classifier failed" + (why and f": {why}"), BY_FAILURE)


def label_for(pr: float, good_threshold: float, spam_threshold: float) -> str:
    """As in mailreaver, the score counts as it is printed: to two decimals."""
    # Rounding is slow, and matters only beside a threshold.
    is_near = -0.01 < pr - spam_threshold < 0.01 or -0.01 < pr - good_threshold < 0.01
    shown = round(pr, 2) if is_near else pr
    if shown <= spam_threshold:
        return SPAM
    return GOOD if shown >= good_threshold else UNSURE
