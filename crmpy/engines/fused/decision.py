"""From a message's measurements to its pR, as one pure function. `scripts/fit` fits the weights.

A logistic regression on the margin gives the odds that a message is good. But the trained ham may
not cover all the good mail to come, and mail that it does not cover has a margin like spam's. Two
more regressions give the odds of that:

- `scant`: little ham has been trained, or it is all from a few mailings.
- `narrow`: the ham is all of one kind, such as one mailing list. A parcel notice then differs from
  spam only in being less like the spam that was trained.

A last one, `settled`, asks for better odds once much has been trained. There is then little spam
left to gain, and the user no longer looks in Junk.

These doubts can turn spam to unsure, and no further. None depends on how easy the spam is.
"""

import cython
from cython.cimports.crmpy.native import f64
from cython.cimports.libc.math import log10, sqrt

from crmpy.engines.fused.weights import WEIGHTS
from crmpy.verdict import WARM_UP

Terms = dict[str, float]

AMPLE_MAILINGS = 100
# A likeness beyond this tells no more: the message is of a known kind.
FULL_LIKENESS = 0.4
# The default thresholds: about 3 to 1 for good mail, and 20 to 1 for spam.
GOOD_THRESHOLD, SPAM_THRESHOLD = 0.5, -1.3
# A doubt raises the pR at most this far past the threshold, so doubted spam still ranks as spam.
DOUBTED_BAND = 0.1


class Measurements:
    """Of the message:

    - `margin`: how far it lies on the spam side.
    - `origin_likeness`, `content_likeness`: to the nearest trained spam, from 0 to FULL_LIKENESS.
    - `has_new_structure`: whether it has a type of part, or a fault, that was never trained.
    - `domain_prior`: what well-known domains, or the lack of them, add to its pR.

    Of the training:

    - `ham`, `spam`: how many messages were counted.
    - `ham_trained` and `ham_mailings`: the ham with all of its near-copies, and with none.
    - `ham_margin`: the margin that five in six ham stay below, each as if it were not trained.
    """

    def __init__(self) -> None:
        self.margin = self.domain_prior = self.ham = self.spam = 0.0
        self.ham_trained = self.ham_mailings = self.ham_margin = 0.0
        self.origin_likeness = self.content_likeness = FULL_LIKENESS
        self.has_new_structure = False


def plain_terms(it: Measurements) -> Terms:
    # While spam is the rarer class, less of it has been seen, and all margins lean to ham.
    scarcity = min(max(log10((it.ham + 1) / (it.spam + 1)), 0), 1.5)
    return {"constant": 1, "margin": it.margin, "scarcity of spam": scarcity}


def settled_terms(it: Measurements) -> Terms:
    """This is added to the plain pR, and is 0 until both classes have 150 messages."""
    return {"experience": log10(min(max(min(it.ham, it.spam), 150), 600) / 150)}


def scant_terms(it: Measurements) -> Terms:
    """These are added to the plain pR, and are all 0 once there are AMPLE_MAILINGS."""
    shortage = max(1 / sqrt(max(it.ham_mailings, 1)) - 1 / sqrt(AMPLE_MAILINGS), 0)
    surplus = log10((it.spam + 1) / (it.ham + 1))
    return {
        "shortage of ham": shortage,
        "surplus of spam": sqrt(shortage) * surplus,
    }


def narrow_terms(it: Measurements) -> Terms:
    # A varied mailbox's ham lies about this far from spam. One mailing list's lies twice as far.
    usual = 0.5 * log10(it.ham + 1)
    return {
        "constant": 1,
        "margin": it.margin,
        "narrowness": log10(min(max(-it.ham_margin - usual, 0), 1) + 0.01),
        "origin likeness": log10(it.origin_likeness + 0.03),
        "content likeness": log10(it.content_likeness + 0.03),
        # The nearest of many spam is near by chance. Only the latest are searched, hence the cap.
        "spam trained": log10(min(it.spam, 900) + 300),
        "new structure": it.has_new_structure,
    }


def regression(terms: Terms, weights: Terms) -> float:
    total: f64 = 0
    value: f64
    for name, value in terms.items():
        total += cython.cast(f64, weights[name]) * value
    return total


def plain_pr(it: Measurements, weights: dict[str, Terms] = WEIGHTS) -> float:
    if not (it.ham and it.spam):
        return 0.0 + it.domain_prior + weights["plain"]["margin"] * it.margin
    return it.domain_prior + regression(plain_terms(it), weights["plain"])


def scant_pr(it: Measurements, weights: dict[str, Terms] = WEIGHTS) -> float:
    return plain_pr(it, weights) + regression(scant_terms(it), weights["scant"])


def doubts(it: Measurements, weights: dict[str, Terms] = WEIGHTS) -> Terms:
    # Good mail of a new kind need not come from domains like those of the trained ham.
    return {
        "scant": scant_pr(it, weights),
        "settled": plain_pr(it, weights) + regression(settled_terms(it), weights["settled"]),
        "narrow": regression(narrow_terms(it), weights["narrow"]) + max(it.domain_prior, 0),
    }


def decide(it: Measurements, weights: dict[str, Terms] = WEIGHTS) -> float:
    pr = plain_pr(it, weights)
    # Until the warm-up ends every verdict is unsure anyway, and the score only ranks.
    if pr > SPAM_THRESHOLD + DOUBTED_BAND or it.ham_trained < WARM_UP:
        return pr
    doubt = max(doubts(it, weights).values())
    return max(pr, squeezed(doubt, SPAM_THRESHOLD + DOUBTED_BAND, DOUBTED_BAND))


def squeezed(pr: float, ceiling: float, width: float) -> float:
    """Scores that come within `width` of the ceiling, or pass it, stay under it and in order."""
    excess = pr - (ceiling - width)
    return pr if excess <= 0 else ceiling - width * width / (width + excess)
