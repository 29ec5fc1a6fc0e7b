"""The weights of `decision.py`, in pR. `scripts/fit` writes this file."""

WEIGHTS = {
    "plain": {
        "constant": 0.53,
        "margin": -2.81,
        "scarcity of spam": -1.04,
    },
    "scant": {
        "shortage of ham": 0.33,
        "surplus of spam": 3.08,
    },
    "settled": {
        "experience": 0.62,
    },
    "narrow": {
        "constant": -16.0,
        "margin": -1.18,
        "narrowness": 1.52,
        "origin likeness": -7.99,
        "content likeness": -1.59,
        "spam trained": 3.29,
        "new structure": 1.36,
    },
}
