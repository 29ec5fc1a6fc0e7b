"""The weights of `decision.py`, in pR. `scripts/fit` writes this file."""

WEIGHTS = {
    "plain": {
        "constant": 0.54,
        "margin": -2.81,
        "scarcity of spam": -1.05,
    },
    "scant": {
        "shortage of ham": 0.3,
        "surplus of spam": 3.09,
    },
    "settled": {
        "experience": 0.71,
    },
    "narrow": {
        "constant": -16.26,
        "margin": -1.19,
        "narrowness": 1.49,
        "origin likeness": -8.02,
        "content likeness": -1.59,
        "spam trained": 3.38,
        "new structure": 1.36,
    },
}
