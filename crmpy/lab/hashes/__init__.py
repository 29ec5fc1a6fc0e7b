"""`crmpy report hashes`: whether h2 is needed, and what 64 bits would buy."""

from crmpy.lab.corpus import Corpus
from crmpy.lab.hashes import accuracy, avalanche, collisions, cost, lookups, scale
from crmpy.lab.hashes.claims import judge_claims, recommend
from crmpy.lab.hashes.study import run_study
from crmpy.lab.hashes.variants import H1
from crmpy.lab.jobs import Track
from crmpy.lab.page import Page


def report(
    page: Page, corpus: Corpus, track: Track, shuffles: int, most_messages: int
) -> dict[str, object]:
    study = run_study(corpus, track, shuffles, most_messages)
    claims, advice = judge_claims(study), recommend(study)
    if study.no_accuracy:
        page.finding("Accuracy was not measured", study.no_accuracy)
    for number, claim in enumerate(claims, 1):
        page.finding(f"{number}. “{claim.text}”: {claim.verdict}", claim.evidence)
    page.finding(f"Recommendation: {advice.headline}", advice.reasons)
    sample = study.messages < study.messages_in_corpus
    page.paragraph(
        "CRM114 hashes each token to 32 bits, then combines the tokens of a feature twice, into h1 "
        "and h2. The scheme h1 keeps the first alone, h1h2 keeps both, and h64 combines 64-bit "
        "token hashes once. The five claims are Ger Hobbelt's, from 2009. This run measures "
        + (f"a random {study.messages:,} of " if sample else "")
        + f"the {study.messages_in_corpus:,} messages of {study.corpus}."
    )
    features = study.collisions[H1].features
    collisions.show_mail(page, study.collisions)
    collisions.show_hard(page, study.collisions, study.hard_tokens)
    lookups.show(page, study.lookups)
    avalanche.show(page, study.avalanche)
    if study.accuracy:
        accuracy.show(page, study.accuracy, shuffles)
    cost.show(page, study.hashing_microseconds, study.accuracy)
    if features:
        scale.show_collisions(page, study.crowding, features)
    if study.cuts:
        scale.show_cuts(page, study.cuts)
    return {
        "claims": claims,
        "recommendation": advice,
        **study._asdict(),
        "projected_features_lost": scale.projected_losses(),
    }
