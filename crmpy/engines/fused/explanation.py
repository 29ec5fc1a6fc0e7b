"""Saying why a message got its score, in weights that add up to it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from crmpy.engines.fused.calibration import FAMILIAR, PR_PER_MARGIN, SPAM_PR
from crmpy.engines.fused.memory import SAME_CAMPAIGN, MessageMemory
from crmpy.engines.fused.ring import CONTENT, ORIGIN
from crmpy.verdict import Evidence

if TYPE_CHECKING:
    from crmpy.engines.fused.judge import Judge
    from crmpy.engines.fused.views import Extractor

_LONGEST_QUOTE = 300
_ONLY_CLAIMS = "sender", "a sender can be forged, so that alone does not make it good mail"
_UNRENDERED = "passage", "it is too intricate to tell what it shows, so it is not called good"


def of_features(features: Extractor, judge: Judge) -> list[Evidence]:
    """Runs of bytes count towards the word that they are in."""
    weights: dict[tuple[str, str], float] = {}
    for (source, text), share in zip(
        features.keys.labels or (), judge.decider.shares(), strict=True
    ):
        shown = text.decode(errors="replace")
        label = source.decode(), shown if source == b"sender" else shown.lower()
        weights[label] = weights.get(label, 0.0) + PR_PER_MARGIN * share
    evidence = [Evidence(*label, weight) for label, weight in weights.items() if weight]
    if judge.withheld and judge.suspect is None:
        source, caution = _UNRENDERED if features.is_partly_unrendered else _ONLY_CLAIMS
        evidence.append(Evidence(source, caution, PR_PER_MARGIN * judge.withheld))
    return evidence


def of_passage(judge: Judge) -> list[Evidence]:
    """Ask last, since this may drop what the judge holds."""
    if judge.withheld and judge.suspect is not None:
        what = _quote(judge.suspect) if judge.suspect else "its header"
        weight = PR_PER_MARGIN * (judge.withheld - judge.discount)
        return [Evidence("passage", f"this is too like spam to call it good: {what}", weight)]
    if judge.passage is None:
        found = judge.shown_passage() if judge.margin > 0 else b""
        return [Evidence("passage", f"most like spam: {_quote(found)}", 0.0)] if found else []
    if not judge.passage:
        text = "its text may be padding, so it was judged by its header"
    elif judge.is_aside:
        text = f"it was judged by this hidden or attached text: {_quote(judge.passage)}"
    else:
        text = f"the rest may be padding, so it was judged by this: {_quote(judge.passage)}"
    return [Evidence("passage", text, -PR_PER_MARGIN * judge.discount)]


def _quote(passage: bytes) -> str:
    text = passage.decode(errors="replace").strip()
    return f'"{text[:_LONGEST_QUOTE]}{"..." * (len(text) > _LONGEST_QUOTE)}"'


def calibrated(evidence: list[Evidence], plain: float, honest: float) -> list[Evidence]:
    """The evidence for the `plain` pR, made to add up to the `honest` one."""
    if plain <= SPAM_PR < honest:
        caution = "it is not called spam, as it is too little like known spam or too near good mail"
        return [*evidence, Evidence("familiarity", caution, honest - plain)]
    scale = honest / plain if plain else 1
    return [Evidence(piece.source, piece.text, scale * piece.weight) for piece in evidence]


def of_familiarity(memory: MessageMemory, moved: float) -> Evidence:
    """`moved` is what the message's own label, if it was trained, has added to its pR."""
    if (spam := memory.label()) is None:
        return Evidence("familiarity", _resemblance(memory), 0.0)
    label = "spam" if spam else "good mail"
    return Evidence("familiarity", f"this message was trained as {label}", moved)


def _resemblance(memory: MessageMemory) -> str:
    for aspect, part, least in (CONTENT, "text", SAME_CAMPAIGN), (ORIGIN, "header", FAMILIAR):
        likeness, spam, later = memory.nearest(aspect)
        if likeness >= least:
            kind = "spam" if spam else "good message"
            which = (
                f"a {kind} trained {later:,} before the last"
                if later
                else f"the last {kind} trained"
            )
            return f"its {part} resembles that of {which} ({likeness:.0%} alike)"
    return "it is unfamiliar: no mail that was trained lately resembles it"
