"""A verdict on each of the five claims, and a recommendation, from one run's numbers alone."""

from collections.abc import Iterable
from typing import NamedTuple

from crmpy.lab.hashes.accuracy import Accuracy
from crmpy.lab.hashes.avalanche import CONTROL
from crmpy.lab.hashes.collisions import ByVariant
from crmpy.lab.hashes.contrasts import BETTER, WORSE
from crmpy.lab.hashes.scale import PROJECTED_TO, widest_that_hurts
from crmpy.lab.hashes.study import Study
from crmpy.lab.hashes.variants import (
    CRM114,
    H1,
    H1_MMH3,
    H1H2_MMH3,
    H64,
    VARIANTS,
    Variant,
    beyond_chance,
    ideal_loss,
)

TRUE, FALSE, PARTLY, OPEN = "true", "false", "partly true", "undecided"
# A combiner mixes poorly if its bias is this many times the control's.
_POOR_BIAS_RATIO = 5
# An ideal 32-bit hash must be expected to lose this many, for losing none to mean anything.
_FEWEST_EXPECTED_LOSSES = 5


class Claim(NamedTuple):
    text: str
    verdict: str
    evidence: str


class Recommendation(NamedTuple):
    """For a new database. The two names are None when the run cannot tell."""

    hash: str | None
    token_hash: str | None
    headline: str
    reasons: str


def judge_claims(study: Study) -> list[Claim]:
    return [
        Claim("h2 adds no information", *_information(study)),
        Claim("The classifiers do as well with h1 alone", *_h1_alone(study)),
        Claim("Multiply-and-add mixes poorly, and h2 does not mend that", *_mixing(study)),
        Claim("The token hash matters more than the combining step", *_token_hash(study)),
        Claim(
            "64 bits help only on huge input; on hard input, a better token hash helps more",
            *_wide_keys(study),
        ),
    ]


def _information(study: Study) -> tuple[str, str]:
    one, both = study.collisions[H1], study.collisions[CRM114]
    evidence = (
        f"Of {one.features:,} true features, h1 alone loses {one.lost:,} and h1 with h2 loses "
        f"{both.lost:,}. Of single tokens, they lose {one.single_tokens_lost:,} and "
        f"{both.single_tokens_lost:,}."
    )
    if both.lost < one.lost:
        return FALSE, evidence
    if one.ideal < _FEWEST_EXPECTED_LOSSES and not one.lost:
        return OPEN, f"{evidence} This mail is too small for h1 to lose any."
    return TRUE, evidence


def _rows(study: Study, *variants: Variant, outcome: str = "") -> list[Accuracy]:
    """The comparisons at equal bucket counts, where the key is all that differs."""
    return [
        row
        for row in study.accuracy
        if row.arm.variant in variants and not row.arm.buckets
        if row.contrast and outcome in ("", row.contrast.outcome)
    ]


def _listed(rows: Iterable[Accuracy]) -> str:
    return "; ".join(
        f"{row.arm.classifier} ({row.arm}) {row.contrast.difference:+.4f}"
        for row in rows
        if row.contrast
    )


def _h1_alone(study: Study) -> tuple[str, str]:
    if study.no_accuracy:
        return OPEN, "Accuracy was not measured."
    rows = _rows(study, H1, H1_MMH3)
    if worse := _rows(study, H1, H1_MMH3, outcome=WORSE):
        return FALSE, (
            f"h1 is worse than h1h2 in {len(worse)} of {len(rows)} comparisons. "
            f"The change in (1-ROCA)%: {_listed(worse)}."
        )
    loosest = max(rows, key=lambda row: row.contrast.difference.high if row.contrast else 0)
    changed = [row.contrast.changed_verdicts for row in rows if row.contrast]
    return TRUE, (
        f"In none of {len(rows)} comparisons is h1 worse than h1h2 beyond noise. It changes "
        f"{min(changed):.0f} to {max(changed):.0f} of {study.messages:,} verdicts. The interval "
        f"that leaves most room for harm, in (1-ROCA)%: {_listed([loosest])}."
    )


def _mixing(study: Study) -> tuple[str, str]:
    combiners, mail = study.avalanche.combiners, study.collisions[H1]
    one, both, control = (combiners[name].bias for name in ("h1", "h1h2", CONTROL))
    verdict = (
        FALSE
        if one < _POOR_BIAS_RATIO * control
        else PARTLY
        if both < _POOR_BIAS_RATIO * control
        else TRUE
    )
    costly = beyond_chance(mail.lost_in_combining, mail.ideal)
    return verdict, (
        f"The avalanche bias is {one:.2f} for h1 and {both:.2f} for h1h2, against {control:.2f} "
        f"for a well-mixed control. {'It shows' if costly else 'It costs nothing'} on this mail: "
        f"combining into h1 loses {mail.lost_in_combining:,} features after strnhash and "
        f"{study.collisions[H1_MMH3].lost_in_combining:,} after mmh3, where an ideal hash would "
        f"lose {mail.ideal:,.0f}."
    )


def _inputs(study: Study) -> dict[str, ByVariant]:
    hard = {f"{family} tokens": found for family, found in study.hard_tokens.items()}
    return {"this mail": study.collisions, **hard}


def _token_hash(study: Study) -> tuple[str, str]:
    """Under h1 with mmh3 the combiner is the only suspect; what strnhash adds is the hash's."""
    by_hash, by_combiner, details = [], [], []
    for name, found in _inputs(study).items():
        weak, strong, ideal = found[H1].lost, found[H1_MMH3].lost, found[H1].ideal
        hash_excess = weak - strong if beyond_chance(weak, max(strong, ideal)) else 0
        combiner_excess = strong - ideal if beyond_chance(strong, ideal) else 0
        if hash_excess > combiner_excess:
            by_hash.append(name)
        elif combiner_excess:
            by_combiner.append(name)
        details.append(f"{name} {weak:,} / {strong:,} / {ideal:,.0f}")
    evidence = f"Features lost by h1 with strnhash / mmh3 / an ideal hash: {'; '.join(details)}."
    if "this mail" in by_hash:
        return TRUE, f"A better token hash removes most of the excess collisions. {evidence}"
    if "this mail" in by_combiner:
        return FALSE, f"Excess collisions remain under a good token hash. {evidence}"
    if study.collisions[H1].ideal < _FEWEST_EXPECTED_LOSSES:
        return OPEN, f"This mail is too small to show excess collisions. {evidence}"
    if by_hash:
        return PARTLY, (
            f"On this mail neither step falls short of an ideal hash. On {' and '.join(by_hash)} "
            f"the token hash does. {evidence}"
        )
    return FALSE, f"The token hash is nowhere the main cause of excess collisions. {evidence}"


def _wide_keys(study: Study) -> tuple[str, str]:
    hard = study.hard_tokens.values()
    weak, strong, wide = (sum(found[v].lost for found in hard) for v in (CRM114, H1H2_MMH3, H64))
    mail = study.collisions
    evidence = (
        f"On this mail h64 loses {mail[H64].lost:,} features and h1h2 {mail[CRM114].lost:,}. On "
        f"hard tokens, h1h2 loses {weak:,} with strnhash and {strong:,} with mmh3; h64 loses "
        f"{wide:,}."
    )
    if study.no_accuracy:
        return OPEN, f"Accuracy was not measured. {evidence}"
    if better := _rows(study, H64, outcome=BETTER):
        gain = f"h64 already lowers (1-ROCA)% at this size: {_listed(better)}."
    else:
        gain = "h64 makes no classifier more accurate beyond noise."
    halves_true = (not better) + (weak - strong > strong - wide)
    return (FALSE, PARTLY, TRUE)[halves_true], f"{gain} {evidence} {_projection(study)}"


def _projection(study: Study) -> str:
    share = ideal_loss(PROJECTED_TO, 32) / PROJECTED_TO
    projection = f"32-bit keys lose {share:.0%} of a billion features"
    if not (cut := widest_that_hurts(study.cuts)):
        return f"No key tried was short enough to hurt OSB. Projected: {projection}."
    return (
        f"Keys hurt OSB beyond noise at {cut.bits} bits. Projected: {projection}, and hurt "
        f"as much at about {float(f'{cut.projected_features:.1g}'):,.0f} features."
    )


def recommend(study: Study) -> Recommendation:
    """Rule out what is measurably worse, then take the fewest collisions, then the most speed."""
    if study.no_accuracy:
        reason = "Choosing a scheme needs accuracy, measured on enough of both spam and ham."
        return Recommendation(None, None, "none from this corpus", reason)
    defeats = dict.fromkeys(VARIANTS, 0)
    for row in _rows(study, *VARIANTS, outcome=WORSE):
        defeats[row.arm.variant] += 1
    for row in _rows(study, *VARIANTS, outcome=BETTER):
        assert row.against
        defeats[row.against] += 1
    lost = {v: sum(found[v].lost for found in _inputs(study).values()) for v in VARIANTS}
    time = study.hashing_microseconds
    best = min(VARIANTS, key=lambda variant: (defeats[variant], lost[variant], time[variant]))
    reasons = [
        f"It is less accurate in {defeats[best] or 'none'} of the comparisons. It loses "
        f"{lost[best]:,} features on this mail and the hard tokens, against {lost[CRM114]:,} for "
        f"CRM114's scheme, and hashes a message in {time[best]:.0f} µs against "
        f"{time[CRM114]:.0f}.",
        "CRM114's scheme was measurably less accurate, so rebuilding its files may pay."
        if defeats[CRM114]
        else "CRM114's scheme was never measurably less accurate, so keep its files as they are.",
        "Avoid h1 alone."
        if _rows(study, H1, H1_MMH3, outcome=WORSE)
        else "Where space is short, h1 alone is as accurate in a smaller bucket.",
    ]
    headline = f"{best.hash} with {best.token_hash} for a new database"
    return Recommendation(*best, headline, " ".join(reasons))
