"""The weights of `decision.py`, in pR. `scripts/fit` writes this file."""

WEIGHTS = {
    "plain": {
        "constant": 0.51,
        "margin": -2.81,
        "scarcity of spam": -0.99,
    },
    "scant": {
        "constant": 0.29,
        "margin": -2.5,
        "fewness of ham": 1.09,
        "surplus of spam": 3.4,
    },
    "narrow": {
        "constant": -15.44,
        "margin": -1.17,
        "narrowness": 1.68,
        "origin likeness": -8.13,
        "content likeness": -1.85,
        "spam trained": 3.06,
        "new structure": 1.36,
    },
}
