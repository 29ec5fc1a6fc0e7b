"""The weights of `decision.py`, in pR. `scripts/fit` writes this file."""

WEIGHTS = {
    "plain": {
        "constant": 0.5,
        "margin": -2.83,
        "scarcity of spam": -1.15,
    },
    "scant": {
        "shortage of ham": 0.29,
        "surplus of spam": 3.1,
    },
    "narrow": {
        "constant": -16.11,
        "margin": -1.16,
        "narrowness": 1.55,
        "origin likeness": -8.11,
        "content likeness": -1.84,
        "spam trained": 3.29,
        "new structure": 1.33,
    },
}
