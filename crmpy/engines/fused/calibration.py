"""From a margin to an honest pR.

A margin says which side a message is on, among the kinds of mail that were trained. "Spam" takes
two things more, and each has a bar that is set from the user's latest training, with every message
measured as if it had not been learned:

- its margin is beyond the reach of good mail;
- its evidence, which adds likeness to known spam to the margin, is as much as spam usually has.

The constants were fitted to the trials in `scripts/bench unfamiliar`.
"""

import cython
from cython.cimports.crmpy.engines.fused.margin import Margin
from cython.cimports.crmpy.native import f64
from cython.cimports.libc.math import sqrt, tanh

# Among familiar mail, the odds of good mail fall a hundredfold with each unit of margin.
PR_PER_MARGIN = -2.0
SPAM_PR = -1.3  # 20 to 1.
# A likeness to known spam beyond this adds nothing: the message is of a known kind.
FAMILIAR = 0.35

# In units of margin. Spam's headers are up to half new, and it is seldom built in a new way.
PER_LIKENESS = cython.declare(f64, 15)
PER_ALIEN_HEADER = cython.declare(f64, 10)
NEW_STRUCTURE = cython.declare(f64, 2)
# However alike the trained spam is, a FAMILIAR message of a known build has evidence enough.
MOST_EVIDENCE_ASKED = cython.declare(f64, 5.4)
# Just past 0.65, where PR_PER_MARGIN puts 20 to 1, the corpora still have too much good mail.
LEAST_MARGIN_BAR = cython.declare(f64, 0.85)
# What only the margin supports follows it down to the first pR, and then never passes the second.
KNEE = cython.declare(f64, -0.7)
NOT_QUITE_SPAM = cython.declare(f64, -1.28)


@cython.ccall
def evidence_of(margin: f64, likeness: f64, measured: Margin) -> f64:
    """`measured` says how much of the message is new."""
    familiar: f64 = FAMILIAR
    strangeness: f64 = measured.novelty + PER_ALIEN_HEADER * max(measured.novelty - 0.5, 0)
    strangeness += NEW_STRUCTURE * measured.has_new_structure
    return margin + PER_LIKENESS * min(likeness, familiar) - strangeness


@cython.ccall
def unsure_pr(margin: f64) -> f64:
    """For a message that is short of a bar. Such messages keep the order of their margins."""
    plain: f64 = PR_PER_MARGIN * margin
    span: f64 = NOT_QUITE_SPAM - KNEE
    return plain if plain > KNEE else KNEE + span * tanh((plain - KNEE) / span)


def honest_pr(margin: f64, evidence: f64, margin_bar: f64, evidence_bar: f64) -> f64:
    """For a positive margin: the mildest of three pRs, each of which is SPAM_PR at its bar."""
    per_margin: f64 = PR_PER_MARGIN
    at_bar: f64 = SPAM_PR
    plain: f64 = per_margin * margin
    beyond_ham: f64 = at_bar + per_margin * (margin - margin_bar)
    # Unfamiliar good mail thins out slowly just past the bar: it takes 1.8 more to reach pR -2.
    surplus: f64 = evidence - evidence_bar
    like_spam: f64 = at_bar - 0.35 * surplus - 0.01 * surplus * surplus * surplus
    return min(max(plain, beyond_ham, like_spam), unsure_pr(margin))


def bars_for(
    ham: list[float], spam: list[float], evidence: list[float], hams: f64
) -> tuple[float, float]:
    """From the margins of some ham and spam, that spam's evidence, and how much ham is trained."""
    ham, spam, evidence = sorted(ham), sorted(spam), sorted(evidence)
    few: f64 = 1 / sqrt(hams)
    # Good mail reaches three deviations above its median, and further while little is known of it.
    # Quantiles bear with a few wrong labels, and 25 imaginary messages steady a small sample.
    middle: f64 = _quantile(ham, 0.5)
    deviation: f64 = (len(ham) * (_quantile(ham, 0.84) - middle) + 25 * 0.2) / (len(ham) + 25)
    reach: f64 = middle + 2.95 * deviation
    wary_reach: f64 = max(reach + 2.95 * deviation * 4 * few, 0.78 + 1.3 * few)
    # Someone who trains only mistakes has ham that reaches far, so the bar may cost only so much
    # of the spam: a tenth with much ham, and under half with the least.
    margin_bar: f64 = min(wary_reach, _quantile(spam, min(0.06 + 1.5 * few, 0.43)))
    # The bar on evidence leaves 1.5% of the spam unsure. It leaves more while there is little ham,
    # or if the ham is so narrow that none comes near the spam, as other good mail surely will.
    narrowness: f64 = max(0, min(-reach / 2, 1))
    given_up: f64 = 0.015 + 0.058 * narrowness + 0.7 / hams
    evidence_bar: f64 = min(_quantile(evidence, given_up), MOST_EVIDENCE_ASKED)
    return max(margin_bar, LEAST_MARGIN_BAR), evidence_bar


@cython.cfunc
def _quantile(ordered: list[float], share: f64) -> f64:
    place = min(share, 1) * (len(ordered) - 1)
    low, high = ordered[int(place)], ordered[min(int(place) + 1, len(ordered) - 1)]
    return low + (high - low) * (place - int(place))
