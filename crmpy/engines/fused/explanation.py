"""Saying why a message got its score: the reason in a sentence, and weights that add up to it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from crmpy.engines.fused.decision import doubts, plain_pr
from crmpy.engines.fused.message_memory import SAME_CAMPAIGN, MessageMemory
from crmpy.engines.fused.ring import CONTENT, ORIGIN
from crmpy.engines.fused.weights import WEIGHTS
from crmpy.verdict import GOOD, SPAM, UNSURE, Evidence, label_for

if TYPE_CHECKING:
    from crmpy.engines.fused.passage_scorer import PassageScorer
    from crmpy.engines.fused.scorer import Scorer

_PR_PER_MARGIN = WEIGHTS["plain"]["margin"]
_LONGEST_QUOTE = 300
_DOUBTS = {
    "scant": "it looks like spam, but too little good mail has been trained to be sure",
    "settled": "it leans to spam, but not by enough to risk losing good mail",
    "narrow": "it is unlike your good mail, but also too unlike your spam to call it spam",
}
# The parts of a message by their sources of evidence. Any other source is a header field.
_PARTS = {
    "text": "its text",
    "subject": "its subject",
    "sender": "its sender",
    "from": "its sender",
    "link": "its links",
    "markup": "its layout",
    "structure": "its layout",
    "measure": "its layout",
    "hiding": "what it hides",
    "hidden text": "what it hides",
    "attachment": "its attachments",
    "attached text": "its attachments",
}
# Unrelated headers seldom pass this likeness.
_LIKE_HEADER = 0.3
# A part that weighs less than this, in pR, is not worth naming in the reason.
_WORTH_NAMING = 0.15


def explain(scorer: Scorer) -> list[Evidence]:
    """Of the message in the extractor, which must have labelled its features."""
    pr = scorer.score()
    label = label_for(pr, scorer.good_threshold, scorer.spam_threshold)
    it, evidence = scorer.measurements, _of_features(scorer)
    if it.domain_prior:
        evidence.append(Evidence("sender", _about_domains(it.domain_prior), it.domain_prior))
    if not evidence:
        return []
    reason = _heaviest_parts(evidence, label)
    plain = plain_pr(it)
    if balance := plain - it.domain_prior - _PR_PER_MARGIN * it.margin:
        text = "what it starts from, given how much spam and good mail has been trained"
        evidence.append(Evidence("familiarity", text, balance))

    def add_step(text: str, before: float, after: float) -> None:
        """A step that changes the verdict is the reason for it."""
        nonlocal reason
        if label_for(before, scorer.good_threshold, scorer.spam_threshold) != label:
            reason = text
        elif label == SPAM:
            text = "an allowance for good mail of kinds that were never trained"
        if after != before:
            evidence.append(Evidence("familiarity", text, after - before))

    if scorer.odds > plain:
        found = doubts(it)
        add_step(_DOUBTS[max(found, key=found.__getitem__)], plain, scorer.odds)
    if scorer.limit:
        add_step(scorer.limit, scorer.odds, scorer.limited)
    if (spam := scorer.memory.label()) is None:
        evidence += _of_likeness(scorer.memory, label)
    else:
        trained = f"this message was trained as {'spam' if spam else 'good mail'}"
        evidence.append(Evidence("familiarity", trained, pr - scorer.limited))
        reason = trained if label == (SPAM if spam else GOOD) else reason
    evidence += _of_passage(scorer.passages, label)
    evidence.sort(key=lambda piece: -abs(piece.weight))
    return [*evidence, Evidence("reason", reason, 0.0)]


def _of_features(scorer: Scorer) -> list[Evidence]:
    """Runs of bytes count towards the word that they are in."""
    weights: dict[tuple[str, str], float] = {}
    labels, shares = scorer.features.keys.labels or (), scorer.passages.decider.shares()
    for (source, text), share in zip(labels, shares, strict=True):
        shown = text.decode(errors="replace")
        label = source.decode(), shown if source == b"sender" else shown.lower()
        weights[label] = weights.get(label, 0.0) + _PR_PER_MARGIN * share
    return [Evidence(*label, weight) for label, weight in weights.items() if weight]


def _about_domains(prior: float) -> str:
    if prior > 0:
        return "its sender or its links are at well-known domains, as spam's seldom are"
    return "its sender and links are at fewer well-known domains than good mail's usually are"


def _heaviest_parts(evidence: list[Evidence], label: str) -> str:
    weights: dict[str, float] = {}
    for piece in evidence:
        part = _PARTS.get(piece.source, "its header")
        weights[part] = weights.get(part, 0.0) + piece.weight
    ranked = sorted(weights, key=lambda part: -abs(weights[part]))
    spam, good = (
        " and ".join([part for part in ranked if sign * weights[part] > _WORTH_NAMING][:2])
        for sign in (-1, 1)
    )
    if label == SPAM:
        return f"it is like the spam that was trained{f', above all in {spam}' * bool(spam)}"
    if label == GOOD:
        return f"it is like good mail, above all in {good}" if good else "little in it is like spam"
    if spam and good:
        return f"it is like spam in {spam}, but like good mail in {good}"
    if spam or good:
        kind = "spam" if spam else "good mail"
        return f"it is somewhat like {kind} in {spam or good}, but not enough to be sure"
    return "too little in it is like anything that was trained"


def _of_passage(passages: PassageScorer, label: str) -> list[Evidence]:
    """Ask last, since a search for a passage drops the features that decided."""
    if passages.passage is None:
        if label == GOOD or not (found := passages.suspect or passages.shown_passage()):
            return []
        return [Evidence("passage", f"most like spam: {_quote(found)}", 0.0)]
    if not passages.passage:
        text = "its text may be padding, so it was judged by its header"
    elif passages.is_aside:
        text = f"it was judged by this hidden or attached text: {_quote(passages.passage)}"
    else:
        text = f"the rest may be padding, so it was judged by this: {_quote(passages.passage)}"
    return [Evidence("passage", text, -_PR_PER_MARGIN * passages.discount)]


def _quote(passage: bytes) -> str:
    text = passage.decode(errors="replace").strip()
    return f'"{text[:_LONGEST_QUOTE]}{"..." * (len(text) > _LONGEST_QUOTE)}"'


def _of_likeness(memory: MessageMemory, label: str) -> list[Evidence]:
    """A likeness to the other class did not decide, so it is not given as if it had."""
    for aspect, part, least in (CONTENT, "text", SAME_CAMPAIGN), (ORIGIN, "header", _LIKE_HEADER):
        classes = {SPAM: [True], GOOD: [False]}.get(label, [False, True])
        likeness, spam = max((memory.likeness(aspect, spam, 1), spam) for spam in classes)
        if likeness >= least:
            kind = "spam" if spam else "good message"
            text = f"its {part} is {likeness:.0%} like a recently trained {kind}'s"
            return [Evidence("familiarity", text, 0.0)]
    text = "it is unfamiliar: no mail that was trained lately resembles it"
    return [Evidence("familiarity", text, 0.0)] if label == UNSURE else []
